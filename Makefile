PYTHON ?= python3
BIN = .venv/bin
INSTALL = $(BIN)/python -m pip install --quiet --no-compile --disable-pip-version-check

# Without cached bytecode, every process would compile torch's source again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test checks tests docs bench bench-speed bench-accuracy bench-smoke dgl

demo: .venv/runs
	$(BIN)/edgewise fit node digits --budget 15 -o demo/digits.ew --predictions demo/predictions.csv
	@$(BIN)/python -c "import polars as pl; print(pl.read_csv('demo/predictions.csv', n_rows=5))"
	$(BIN)/edgewise study perturb digits --percent=-100,-80,-50,0,50,100 --repeats 5 -o demo
	@echo "Open demo/report.html, or demo/figure.png."

test: .venv/tests
	$(MAKE) --jobs 2 --no-print-directory checks tests

checks:
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	$(BIN)/mypy
	$(BIN)/mkdocs build --quiet

tests:
	OMP_NUM_THREADS=1 $(BIN)/pytest -q -n auto --maxprocesses 4 --dist worksteal

docs: .venv/tests
	$(BIN)/mkdocs build
	@echo "Open site/index.html."

# See benchmarks/README.md. These need EDGEWISE_DATA. `bench` and `bench-accuracy` each take over an hour.
SPEED = "shapes.py --threads 2 1" epochs.py perturbation.py embeddings.py tasks.py startup.py reading.py \
	limits.py "sampled.py loaders" "simulation.py step" "products.py build/products --model sage --memory 4GB"
ACCURACY = accuracy.py auto.py links.py graphs.py clusters.py forecasting.py "simulation.py accuracy" \
	generation.py solving.py explanations.py "sampled.py accuracy"
each = for script in $(1); do echo "== $$script"; $(BIN)/python benchmarks/$$script || exit; done

bench: export BENCH_RESULTS = benchmarks/results
bench: bench-speed
	$(BIN)/python benchmarks/products.py build/tenth --scale 0.1 --model sage --memory 400MB
	$(BIN)/python benchmarks/shapes.py --compiled 10
	$(BIN)/python benchmarks/page.py

bench-speed: .venv/tests dgl
	@$(call each,$(SPEED))

bench-accuracy: .venv/tests
	@$(call each,$(ACCURACY))

bench-smoke: export BENCH_SCALE = 0.01
bench-smoke: bench-speed bench-accuracy

# DGL has no wheel for a current torch, so it gets an environment of its own if micromamba is at hand.
dgl:
	@test -n "$$DGL_PYTHON" -o -d .peers/dgl || micromamba create -y -q -p .peers/dgl -c conda-forge \
		python=3.11 dgl pytorch-cpu scipy pandas pydantic || echo "No micromamba: DGL is left out."

.venv/runs: pyproject.toml
	$(PYTHON) -m venv .venv
	$(INSTALL) -c requirements-dev.txt -e .
	@touch $@

.venv/tests: .venv/runs requirements-dev.txt
	$(INSTALL) -r requirements-dev.txt -e ".[all]"
	@touch $@
