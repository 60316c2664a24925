import json
import logging
import os
import shutil
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

from edgewise.cli import main
from edgewise.progress import announcing

SAMPLES = Path(__file__).parents[2] / "examples" / "data"
DATA = ["transfers.csv", "--nodes", "customers.csv"]
FIT = ["fit", "node", *DATA, "--target", "segment", "--model", "sage", "--epochs", "10", "--no-baselines"]


@pytest.fixture(autouse=True)
def among_the_samples(tmp_path, monkeypatch):
    shutil.copytree(SAMPLES, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


def as_json(capsys, *arguments):
    assert main([*arguments, "--json"]) == 0
    return json.loads(capsys.readouterr().out)


def test_fit_evaluate_and_predict_agree(capsys):
    fitted = as_json(capsys, *FIT, "-o", "model.ew", "--save-config", "chosen.toml")
    assert {"task", "model", "validation", "test", "baselines", "seconds"} <= fitted.keys()
    assert as_json(capsys, "evaluate", "model.ew", *DATA, "-o", "scores.csv")["test"] == pytest.approx(
        fitted["test"]
    )
    assert pl.read_csv("scores.csv")["accuracy"][0] == pytest.approx(fitted["test"]["accuracy"])
    assert as_json(capsys, "fit", "node", *DATA, "--config", "chosen.toml")["test"] == fitted["test"]
    assert main(["predict", "model.ew", *DATA, "-o", "out.csv"]) == 0
    out, customers = (pl.read_csv(name, infer_schema=False) for name in ("out.csv", "customers.csv"))
    assert out.columns[:2] == [customers.columns[0], "prediction"]
    assert out.to_series().to_list() == customers.to_series().to_list()


@pytest.mark.parametrize("command", ["fit link", "simulate", "generate -o new", "solve max-cut -o cut.csv"])
def test_a_command_without_a_target_passes_over_that_of_a_config(capsys, command):
    Path("run.toml").write_text('target = "segment"\nseed = 1\n')
    assert main([*command.split(), "absent.csv", "--config", "run.toml"]) == 2
    assert "absent.csv" in capsys.readouterr().err


def test_a_flag_overrides_the_config_even_with_its_default_value(capsys):
    Path("run.toml").write_text("seed = 3\nhidden = 8\nweight-decay = 0\n")
    settings = as_json(capsys, *FIT, "--config", "run.toml", "--seed", "0", "--budget=1e30")["settings"]
    assert (settings.get("seed", 0), settings["hidden"], settings["weight_decay"]) == (0, 8, 0)


def test_a_tilde_is_the_home_folder_and_a_model_may_be_in_capitals(tmp_path, monkeypatch):
    for variable in "HOME", "USERPROFILE":
        monkeypatch.setenv(variable, str(tmp_path / "home"))
    assert main([word.replace("sage", "SAGE") for word in [*FIT, "--save=~/model.ew"]]) == 0
    assert Path("home/model.ew").is_file()


def test_a_notice_is_given_once_and_a_warning_always(capsys):
    with announcing(), announcing():
        for level in 2 * [logging.INFO, logging.WARNING]:
            logging.getLogger("edgewise.test").log(level, logging.getLevelName(level))
    assert capsys.readouterr().err.split() == ["INFO", "WARNING", "WARNING"]


def test_a_study_takes_negative_levels(capsys):
    arguments = ["study", "perturb", *DATA, "--target", "segment", "--epochs", "2", "--repeats", "1"]
    assert main([*arguments, "--percent", "-50,0", "--workers", "1", "-o", "study"]) == 0
    assert pl.read_csv("study/results.csv")["percent"].to_list() == [-50, 0]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["fit", "node", "absent.csv"], "absent.csv"),
        (["fit", "node", *DATA], "--target"),
        ([*FIT, "--hidden", "many"], "--hidden"),
        ([*FIT, "--hiden", "3"], "--hidden"),
        ([*FIT, "-o", "customers.csv"], "would replace an input"),
        (["fit", "node", ".", "--predictions", "customers.csv"], "would replace an input"),
        ([*FIT, "-o", "same.csv", "--predictions", "same.csv"], "a file of its own"),
        ([*FIT, "-o", "customers.csv/model.ew"], "Cannot write"),
        ([*FIT, "--config", "customers.csv"], "Cannot use the settings"),
        (["predict", "customers.csv", *DATA, "-o", "out.csv"], "not an edgewise model"),
        (["study", "perturb", *DATA, "--percent", "a,b", "-o", "study"], "--percent takes numbers"),
    ],
)
def test_bad_input_exits_2_with_the_cause_and_harms_nothing(capsys, arguments, message):
    assert main(arguments) == 2
    out, error = capsys.readouterr()
    assert (out, message in error) == ("", True)
    assert Path("customers.csv").read_bytes() == (SAMPLES / "customers.csv").read_bytes()


def test_doctor_checks_the_kernels(capsys):
    assert as_json(capsys, "doctor")["facts"]["cpu"] == "a training step matches plain torch"


def python(code, **environment):
    done = subprocess.run(
        [sys.executable, "-c", code], env=os.environ | environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_help_imports_nothing_heavy():
    loaded = python(
        "import sys, edgewise.cli as c; c.main(['fit', 'node', '--help']); print(*sys.modules)"
    ).split()
    assert "--hidden" in loaded
    assert not {"torch", "numba", "polars", "numpy"} & set(loaded)


def test_the_quick_exit_loses_no_handler_output_or_status():
    code = (
        "import atexit, sys, tempfile, edgewise.cli as c; kept = tempfile.TemporaryDirectory(dir='.'); "
        "atexit.register(print, kept.name); sys.argv[1:] = ['fit', 'node']; sys.exit(c.main())"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (done.returncode, done.stderr[:6]) == (2, "Error:")
    assert done.stdout and not Path(done.stdout.strip()).exists()


def test_layers_and_samplers_import_without_the_table_libraries():
    loaded = python("import sys, edgewise.nn, edgewise.sampling, edgewise.graph; print(*sys.modules)").split()
    assert not {"polars", "sklearn", "matplotlib"} & set(loaded)


def test_two_processes_with_one_seed_give_the_same_bits():
    for seed in "12":
        arguments = [*FIT, "--predictions", f"{seed}.csv"]
        command = f"import sys, edgewise.cli as c; sys.argv[1:] = {arguments}; c.main(); print(*sys.modules)"
        loaded = python(command, PYTHONHASHSEED=seed).split()
    assert Path("1.csv").read_bytes() == Path("2.csv").read_bytes()
    # The second found its kernels compiled, and a fit waits for nothing that it does not use.
    assert not {
        "numba.np.arraymath",
        "torch._dynamo",
        "scipy.sparse",
        "sklearn",
        "matplotlib",
        "igraph",
    } & set(loaded)
