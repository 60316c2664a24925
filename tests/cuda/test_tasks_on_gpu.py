"""Every task with `device="cuda"`, and its model on the other device."""

import re

import networkx as nx
import numpy as np
import pytest
import torch

pytest.importorskip("polars")

import polars as pl
from polars.testing import assert_frame_equal

import communities
import edgewise as ew
from edgewise.checkup import checkup
from edgewise.graph import EdgeTable
from edgewise.sparse.checks import as_features
from edgewise.tasks.simulate import springs
from planted import planted
from rivers import RIVER, levels

QUICK = {"epochs": 2, "device": "cuda"}
NETWORK = QUICK | {"baselines": False, "hidden": 8}
ONCE = {"epochs": 1, "device": "cuda", "hidden": 8, "layers": 1}


def nodes():
    return planted(30)


def petersen():
    return nx.Graph(nx.petersen_graph().edges)


def words():
    graph = communities.planted(size=8, signal=1.0)
    return graph.with_features(as_features((graph.x * (graph.x > 1.5)).repeat(1, 40).float().to_sparse()))


def payments():
    src, dst, fee = np.random.default_rng(0).integers(12, size=(3, 80))
    return pl.DataFrame({"source": src, "target": dst, "fee": fee + 0.5})


def paths():
    graphs = [ew.Graph(EdgeTable(range(n), range(1, n + 1), n + 1)) for n in range(1, 21)]
    return ew.batch(graphs).replace(graph_columns={"size": np.arange(20.0)}, level="graph", target="size")


TASKS = {
    "node, sparse with labels": (
        lambda: ew.NodePredictor("group", "gcn", label_inputs=True, **NETWORK),
        words,
    ),
    "node, sampled": (
        lambda: ew.NodePredictor("group", "sage", fanout=(2, 2), batch_size=6, **NETWORK),
        nodes,
    ),
    "edge": (lambda: ew.EdgePredictor("fee", "sage", **NETWORK), payments),
    "link": (lambda: ew.LinkPredictor("gcn", **NETWORK | {"epochs": 1}), nodes),
    "graph": (lambda: ew.GraphPredictor(model="gcn", layers=1, batch_size=4, **NETWORK), paths),
    "cluster": (lambda: ew.Clusterer("dmon", clusters=2, **QUICK), words),
    "embed": (lambda: ew.Embedder("gcn", dimensions=4, **QUICK), words),
    "forecast": (lambda: ew.Forecaster("gru", **ONCE, batch_size=512), lambda: (ew.read(RIVER), levels())),
    "simulate": (lambda: ew.Simulator("graphnet", **ONCE, steps=2), lambda: (springs(4, 5, 10),)),
    "solve": (lambda: ew.Solver("vertex-cover", **ONCE, batch_size=2), petersen),
}


@pytest.fixture(autouse=True)
def little_practice(monkeypatch):
    for name in "solve.solver._TRAIN", "solve.solver._VALIDATION", "solve.solver._TEST":
        monkeypatch.setattr(f"edgewise.tasks.{name}", 2)
    monkeypatch.setattr("edgewise.tasks.generate.plain._SAMPLES", 4)


@pytest.mark.parametrize("task", TASKS)
def test_a_model_fitted_on_the_gpu_predicts_alike_on_either_device(gpu, switches, task, tmp_path):
    make, data = TASKS[task][0], TASKS[task][1]()
    data = data if isinstance(data, tuple) else (data,)
    make().fit(*data).save(tmp_path / "model.ew")
    assert gpu is None or gpu.peak > 100
    here, there = (ew.load(tmp_path / "model.ew", device=device).predict(*data) for device in ("cpu", "cuda"))
    assert_frame_equal(here, there, check_row_order=task != "link", rel_tol=1e-3, abs_tol=1e-4)


def test_a_generator_fitted_on_the_gpu_draws_on_either_device(gpu, tmp_path):
    model = ew.GraphGenerator(**ONCE, baselines=False).fit([nx.path_graph(3 + k % 2) for k in range(20)])
    model.save(tmp_path / "model.ew")
    assert [ew.load(tmp_path / "model.ew", device=on).sample(2).n_graphs for on in ("cpu", "cuda")] == [2, 2]


def test_a_study_fits_on_the_gpu(gpu):
    study = ew.studies.perturb(nodes(), percent=[50], repeats=1, target="group", workers=1, **QUICK)
    assert study.results["accuracy"].is_between(0, 1).all() and (gpu is None or gpu.peak > 100)


def test_a_small_fit_is_replayed_to_the_same_result(gpu, monkeypatch):
    def fitted(switches):
        monkeypatch.setenv("EDGEWISE_CUDA", switches)
        return ew.NodePredictor("group", "gcn", **NETWORK | {"epochs": 6}).fit(nodes()).predict(nodes())

    assert_frame_equal(fitted("graphs"), fitted("none"))
    assert gpu is None or gpu.replays == 2 * 3


@pytest.mark.skipif(torch.cuda.is_available(), reason="sets the pretended GPU's size")
def test_the_advice_on_running_out_of_memory_works(gpu, monkeypatch):
    monkeypatch.setattr("edgewise.sparse.reference._ELEMENTS", 1 << 14)  # to the scale of this GPU
    graph, gpu.limit = planted(3000), 4e6

    def fit(**advice):
        return ew.NodePredictor("group", "sage", **NETWORK | {"hidden": 128, "epochs": 1} | advice).fit(graph)

    with pytest.raises(ew.EdgewiseError, match="GPU ran out of memory") as caught:
        fit()
    memory = float(re.search(r"--memory ([\d.]+)", str(caught.value))[1])
    assert gpu.bytes < gpu.limit / 4  # though the error is still held, the failed pass's memory is free
    assert "batches" in str(fit(memory=memory).report)


def test_the_doctor_checks_the_gpu_and_names_a_failure(gpu, switches, monkeypatch):
    if gpu:
        monkeypatch.setattr(torch.accelerator, "current_accelerator", lambda **_: torch.device("cuda"))
        monkeypatch.setattr(torch.cuda, "get_device_name", lambda: "pretended")
    result = checkup()
    assert not result.faults and result.facts["cuda"] == "a training step matches plain torch"
    monkeypatch.setenv("EDGEWISE_CUDA", "graphs")
    monkeypatch.setattr(torch.cuda, "CUDAGraph", lambda: 1 / 0)
    result = checkup()
    assert "ZeroDivisionError" in result.facts["cuda"] and "EDGEWISE_CUDA=none" in result.faults[0]
