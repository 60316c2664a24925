"""An interrupted fit goes on to the same result. As a script, this writes a new format's fixture."""

import errno
import shutil
from functools import partial
from itertools import count
from pathlib import Path
from types import SimpleNamespace

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import edgewise as ew
from edgewise.cli import main
from edgewise.files import replacing
from edgewise.progress import silent
from edgewise.sparse import jit
from edgewise.tasks import checkpoint
from edgewise.tasks.loop import Randomness, Training, watching

SAMPLES = Path(__file__).parents[2] / "examples" / "data"
RELEASED = Path(__file__).parents[1] / "released" / "checkpoint-1"
BANK = "transfers.csv", {"nodes": SAMPLES / "customers.csv"}
SMALL = {"epochs": 8, "hidden": 8, "baselines": False}
NODES = ew.NodePredictor, BANK
FITS = {
    "whole": (*NODES, {"target": "segment", "model": "gcn", "norm": "batch", "schedule": "cosine"}),
    "signals": (*NODES, {"target": "segment", "model": "gcn", "consistency": 1.0, "label_inputs": True}),
    "sampled": (*NODES, {"target": "segment", "model": "sage", "memory": "20kB", "optimizer": "rmsprop"}),
    "clusters": (*NODES, {"target": "segment", "model": "gcn", "sampler": "clusters", "batch_size": 32}),
    "runs": (*NODES, {"target": "segment", "model": "gcn", "epochs": 4, "runs": 2, "refit": True}),
    "edge": (ew.EdgePredictor, ("ratings.csv", {}), {"target": "stars", "model": "sage"}),
    "link": (ew.LinkPredictor, BANK, {"model": "ncn"}),
    "graph": (ew.GraphPredictor, ("molecules.csv", {}), {"target": "solubility", "model": "gine"}),
    "cluster": (ew.Clusterer, BANK, {"model": "dmon", "clusters": 3}),
}


@pytest.fixture(autouse=True)
def after_every_epoch(monkeypatch):
    monkeypatch.setattr(checkpoint, "INTERVAL", 0)
    monkeypatch.setattr(checkpoint, "_PATIENCE", 0)


def stopping(epoch):
    """Interrupts a fit once it has trained so many epochs, before it can save the last."""
    epochs = count(1)

    def watch(training):
        if next(epochs) == epoch:
            raise KeyboardInterrupt

    return watching(watch)


def fit(name, folder=None, **changes):
    """The fitted model, its predictions, and how many epochs it really trained."""
    make, (file, options), settings = FITS[name]
    graph, epochs = ew.read(SAMPLES / file, **options), []
    with watching(epochs.append):
        model = make(**SMALL | settings | changes, checkpoints=folder).fit(graph)
    return model, model.predict(graph), len(epochs)


def interrupt(name, folder, epoch=6, **changes):
    with stopping(epoch), pytest.raises(KeyboardInterrupt):
        fit(name, folder, **changes)
    (path,) = folder.iterdir()
    return path


@pytest.mark.parametrize("name", FITS)
def test_an_interrupted_fit_goes_on_to_the_same_bits(name, tmp_path):
    straight, expected, epochs = fit(name)
    interrupt(name, tmp_path)
    resumed, predictions, left = fit(name, tmp_path)
    assert left == epochs - 5
    assert_frame_equal(predictions, expected, check_exact=True)
    assert (resumed.report.history, resumed.report.test) == (straight.report.history, straight.report.test)


def test_a_search_that_the_clock_cuts_makes_the_same_choices(tmp_path, monkeypatch):
    ticks, search = [], {"model": "auto", "norm": None, "budget": 4, "epochs": 10, "split": "40/50/10"}
    monkeypatch.setattr(jit, "clock", lambda: len(ticks) / 16)
    with watching(ticks.append):
        straight, expected, epochs = fit("whole", **search)
        for epoch in epochs // 4, epochs // 2:
            interrupt("whole", tmp_path, epoch, **search)
        resumed, predictions, left = fit("whole", tmp_path, **search)
    assert left == epochs - epochs // 4 - epochs // 2 + 2
    assert resumed.report.settings == straight.report.settings
    assert_frame_equal(predictions, expected, check_exact=True)


def test_another_fit_neither_takes_nor_replaces_a_checkpoint(tmp_path):
    path = interrupt("whole", tmp_path)
    saved = path.read_bytes()
    assert fit("whole", tmp_path, lr=0.02)[2] == 8
    graph = ew.read(SAMPLES / BANK[0], **BANK[1])
    relabelled, epochs = graph.replace(columns=graph.columns.with_columns(pl.col("segment").reverse())), []
    with watching(epochs.append):
        ew.NodePredictor(**SMALL | FITS["whole"][2], checkpoints=tmp_path).fit(relabelled)
    assert (len(epochs), path.read_bytes()) == (8, saved)


def test_a_fit_that_ignores_another_column_starts_afresh(tmp_path):
    def epochs(ignore):
        graph, trained = ew.read(SAMPLES / BANK[0], **BANK[1], ignore=[ignore]), []
        with watching(trained.append):
            ew.NodePredictor("segment", "gcn", **SMALL | {"epochs": 2}, checkpoints=tmp_path).fit(graph)
        return len(trained)

    assert [epochs(ignore) for ignore in ("age", "balance", "age")] == [2, 2, 0]


def test_a_layer_of_ones_own_is_told_apart_by_the_settings_that_it_reads():
    def closure(how):
        return lambda in_dim, out_dim: ew.nn.SAGE(in_dim, out_dim, aggregation=how)

    for make in closure, lambda how: partial(ew.nn.SAGE, aggregation=how):
        first, second, again = (checkpoint.source_digest(make(how)) for how in ("sum", "max", "sum"))
        assert first == again != second


def test_a_resumed_training_reads_the_clock_as_often_as_it_first_did(tmp_path):
    def readings():
        settings = ew.Settings(epochs=3, lr=0.1, optimizer="sgd", weight_decay=0.0, budget=1000)
        net, kept = ew.nn.GNN("mlp", 1, 1, 1), checkpoint.Checkpoint(tmp_path, str, None)
        lesson = SimpleNamespace(losses=lambda: [next(net.parameters()).sum()], validate=lambda: None)
        with kept.keeping(settings):
            Training(net, lesson, settings, Randomness(0)).run(silent)
        return kept.log.given["clock"]

    assert readings() == readings()


@pytest.mark.parametrize("harm", [lambda data: data[:-9], lambda data: data[:-9] + bytes(range(9))])
def test_a_damaged_checkpoint_is_refused(tmp_path, harm):
    path = interrupt("whole", tmp_path)
    path.write_bytes(harm(path.read_bytes()))
    with pytest.raises(ew.InputError, match="Remove that file to start afresh"):
        fit("whole", tmp_path)


def test_a_full_disk_is_named_and_the_last_checkpoint_stays_whole(tmp_path, monkeypatch):
    path, write = interrupt("whole", tmp_path), Path.write_bytes

    def half(file, data):
        write(file, data[: len(data) // 2])
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as full, pytest.raises(ew.InputError, match="No space left"):
        full.setattr(Path, "write_bytes", half)
        fit("whole", tmp_path)
    assert list(tmp_path.iterdir()) == [path]
    assert fit("whole", tmp_path)[2] == 3


def test_the_command_goes_on_by_itself_and_leaves_only_the_model(tmp_path, capsys):
    command = ["fit", "node", str(SAMPLES / BANK[0]), "--nodes", str(BANK[1]["nodes"]), "--target", "segment"]
    command += ["--model", "gcn", "--epochs", "8", "--no-baselines", "-o", str(tmp_path / "m.ew")]
    with stopping(4):
        assert main(command) == 130
    killed_writer = replacing(next((tmp_path / "m.ew.checkpoints").iterdir()))
    killed_writer.__enter__().touch()
    assert main(command) == 0
    assert "Going on from the checkpoint" in capsys.readouterr().err
    assert [path.name for path in tmp_path.iterdir()] == ["m.ew"]


@pytest.mark.parametrize(
    "command",
    [
        ["fit", "forecast", SAMPLES / "river.csv", "--series", SAMPLES / "levels.csv", "--model", "tcn"],
        ["simulate", "springs", "--particles", "4", "--hidden", "8"],
    ],
    ids=["forecast", "simulate"],
)
def test_forecasts_and_simulations_go_on_by_themselves_too(command, tmp_path, capsys):
    command = [*map(str, command), "--epochs", "3", "--no-baselines", "-o"]
    with stopping(2):
        assert main([*command, str(tmp_path / "resumed.ew")]) == 130
    assert [main([*command, str(tmp_path / name)]) for name in ("resumed.ew", "straight.ew")] == [0, 0]
    assert "Going on from the checkpoint" in capsys.readouterr().err
    resumed, straight = (ew.load(path).report for path in sorted(tmp_path.iterdir()))
    assert (resumed.history, resumed.test) == (straight.history, straight.test)


def test_a_released_checkpoint_is_resumed(tmp_path):
    shutil.copytree(RELEASED, tmp_path, dirs_exist_ok=True)
    _, predictions, left = fit("signals", tmp_path)
    assert left == 3
    assert_frame_equal(predictions, fit("signals")[1], abs_tol=1e-3)


if __name__ == "__main__":
    checkpoint.INTERVAL = checkpoint._PATIENCE = 0
    interrupt("signals", RELEASED)
