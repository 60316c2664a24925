import json
import shlex

import numpy as np
import pytest
import torch

import edgewise as ew
from edgewise.cli import main
from edgewise.graph.perturbation import perturb
from edgewise.tasks.loop import watching
from edgewise.tasks.run import BASELINE
from playground.client import IDS, SOURCE, TARGET


@pytest.fixture
def graph(address, folder):
    return ew.read(folder / f"{SOURCE}.csv", nodes=folder / "my nodes.csv", ignore="spare")


def test_the_command_repeats_a_run_that_was_perturbed_and_stopped(client, graph, tmp_path, capsys):
    settings = {"model": "gcn", "epochs": 2000, "patience": 2000, "seed": 3, "lr": 0.05, "baselines": False}
    asked = {"source": SOURCE, "percent": -30, "settings": settings, "slow": True}
    number = client.ask("runs", asked)["number"]
    assert client.until(number, lambda run: run["epoch"] > 4)["frame"]["x"]
    assert "is training" in client.ask("runs", asked, 409)["detail"]
    client.ask(f"runs/{number}/stop", {})
    run = client.until(number)
    assert run["epoch"] == run["settings"]["stop_at"] < 2000

    assert main([*shlex.split(run["command"])[1:], "--json", "-o", str(tmp_path / "again.ew")]) == 0
    assert json.loads(capsys.readouterr().out)["test"]["accuracy"] == run["test"]
    again, downloaded = ew.load(tmp_path / "again.ew"), ew.load(client.download(run, tmp_path / "run.ew"))
    predictions = downloaded.predict(perturb(graph, -30, 3))
    assert again.report.history == run["history"] and downloaded.target == [TARGET]
    assert again.predict(perturb(graph, -30, 3)).equals(predictions)
    classes = client.ask("data", {"source": SOURCE})["classes"]
    assert [classes[k] for k in run["frame"]["predicted"]] == predictions["prediction"].to_list()


def test_a_skip_drops_every_baseline_and_leaves_the_model_as_it_was(graph):
    from edgewise.playground.dataset import Dataset, Source
    from edgewise.playground.runs import Run

    settings, epochs = ew.Settings(model="gcn", epochs=3), []
    run = Run(1, SOURCE, Dataset(Source("links.csv"), graph), settings, 0, False)

    def skip_within_a_baseline(training):
        epochs.append((training.settings.model, len(training.history)))
        if epochs[-1] == ("mlp", 2):
            run.skip.set()

    with watching(skip_within_a_baseline):
        run.fit()
    summary, plain = run.summary(), ew.NodePredictor(TARGET, settings=settings, baselines=False).fit(graph)
    assert epochs[-1] == ("mlp", 2) and summary["baselines"] == {} and not summary["verdict"]
    assert summary["command"].endswith("--no-baselines") and run.model.settings == plain.settings
    assert run.model.report.settings == plain.report.settings
    assert run.model.predict(graph).equals(plain.predict(graph))


def test_a_skip_does_not_wait_for_the_trees(graph, monkeypatch):
    from edgewise.playground.dataset import Dataset, Source
    from edgewise.playground.runs import Run

    told = []

    def skip_in_the_second_round(run, doing, done, go_on=Run._go_on):
        told.append(doing)
        if told.count(f"{BASELINE}trees") == 3:  # once at the start, and then after each round
            run.skip.set()
        go_on(run, doing, done)

    monkeypatch.setattr(Run, "_go_on", skip_in_the_second_round)
    run = Run(1, SOURCE, Dataset(Source("links.csv"), graph), ew.Settings(model="gcn", epochs=1), 0, False)
    run.fit()
    assert told[-3:] == [f"{BASELINE}trees"] * 3 and run.summary()["baselines"] == {}


def test_the_command_repeats_a_run_on_graphs(client, tmp_path):
    run = client.train("sample:letters", percent=20, model="gcn", layers=1, hidden=16, epochs=2)
    assert main([*shlex.split(run["command"])[1:], "-o", str(tmp_path / "again.ew")]) == 0
    again, downloaded = ew.load(tmp_path / "again.ew"), ew.load(client.download(run, tmp_path / "run.ew"))
    letters = ew.read("sample:letters")
    assert again.predict(letters).equals(downloaded.predict(letters))


def test_attention_and_explanation_are_the_model_s_own(client, graph, tmp_path):
    run = client.train(SOURCE, model="gat", heads=2, hidden=16)
    model = ew.load(client.download(run, tmp_path / "run.ew"))
    asked = {"source": SOURCE, "row": 0, "run": run["number"]}

    node = client.ask("node", asked | {"view": "attention"})
    near = [k for k, parent in enumerate(node["parents"]) if not parent]
    assert sorted(np.take(node["rows"], near)) == [0, 2, 6, 54, 58]
    layer = model.ensemble.members[0].models[0].layers[0]
    with torch.no_grad():
        h = layer.linear(model.schema.apply(graph).x).view(60, 2, 8)[np.take(node["rows"], near)]
        scores = torch.nn.functional.leaky_relu((h * layer.a[0]).sum(2) + (h[0] * layer.a[1]).sum(1), 0.2)
    np.testing.assert_allclose(np.take(node["weights"], near), scores.softmax(0).mean(1), rtol=1e-4)

    node = client.ask("node", asked | {"view": "explanation"})
    explanation = ew.explain(model, graph, node=IDS[0])
    effects = {frozenset(row[:2]): row[2] for row in explanation.edges["source", "target", "effect"].rows()}
    shown = zip(node["ids"][1:], node["parents"][1:], node["weights"][1:], strict=True)
    assert all(weight == effects.get(frozenset((id, node["ids"][at])), 0) for id, at, weight in shown)
    assert any(node["weights"]) and node["columns"][0][0] == "<u>size</u>"


def test_a_failure_is_told_and_old_runs_are_let_go(client, monkeypatch):
    monkeypatch.setattr("edgewise.playground.workbench.MOST_RUNS", 2)
    numbers = []
    for _ in range(3):
        numbers.append(client.ask("runs", {"source": SOURCE, "settings": {"heads": 2}})["number"])
        assert "does not take `heads`" in client.until(numbers[-1], lambda run: run["error"])["error"]
    assert [run["number"] for run in client.ask("runs")] == numbers[1:]
    assert "has no model" in client.ask(f"runs/{numbers[-1]}/model", status=400)["detail"]


@pytest.mark.parametrize("source", [SOURCE, "sample:letters"])
def test_the_defaults_that_are_shown_are_those_that_train(client, source, graph):
    data = client.ask("data", {"source": source})
    graph = graph if source == SOURCE else ew.read(source)
    estimator = (ew.NodePredictor if data["task"] == "node" else ew.GraphPredictor)(data["target"])
    schema = ew.io.Schema.fit(graph, exclude=[data["target"]])
    task = estimator.problem(schema.apply(graph), schema, None, None, "cpu")
    for model, defaults in data["models"].items():
        unset, shown = (task.completed(ew.Settings(model=model, **values)) for values in ({}, defaults))
        assert unset.to_dict().items() <= shown.to_dict().items()
        assert repr(task.network(unset, None, schema, 2)) == repr(task.network(shown, None, schema, 2))
    assert "updates" in data["models"]["graphnet"] and "aggregation" not in data["models"]["gcn"]
