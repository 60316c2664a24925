"""The edge and link tasks on samples."""

import numpy as np
import polars as pl
import pytest
import torch
from polars.testing import assert_frame_equal
from torch.testing import assert_close

import edgewise as ew
from edgewise.io.encoding import Schema
from edgewise.settings import Settings
from edgewise.tasks.link.links import Links, Relation
from edgewise.tasks.link.problem import Problem
from edgewise.tasks.link.trial import LinkTrial
from edgewise.tasks.link.view import Scene
from planted import planted

QUICK = {"epochs": 3, "baselines": False}


def transfers(rows=600, timed=False):
    random = np.random.default_rng(0)
    (src, dst), amount = random.integers(60, size=(2, rows)), random.normal(size=rows)
    table = pl.DataFrame({"source": src, "target": dst, "amount": amount, "fee": amount + src % 2})
    return table.with_columns(date=np.datetime64("2024-01-01") + np.arange(rows) // 4) if timed else table


@pytest.fixture(scope="module")
def graph():
    return planted(classes=4, homophily=0.97, signal=2.0)


@pytest.fixture(scope="module")
def problem(graph):
    links = Links(graph, Relation())
    split = links.plan(Settings()).runs[0][0]
    schema = Schema.fit(
        graph.replace(structure=graph.rows.take(links.rows_of(split.train, split.validation)), splits=())
    )
    return Problem(Scene(links, schema, "cpu"), split.train, split.validation, 0)


@pytest.mark.parametrize(
    ("model", "sampling"), [("sage", {"fanout": [3, 3]}), ("appnp", {"sampler": "walks"})]
)
def test_later_rows_change_no_sampled_edge_model(model, sampling):
    table = transfers(timed=True)
    other = pl.concat([table[:480], table[480:].with_columns(pl.col("target", "fee").reverse())])
    fits = [
        ew.EdgePredictor("fee", model, batch_size=64, **QUICK | {"epochs": 8}, **sampling).fit(t)
        for t in (table, other)
    ]
    assert "batches of 64" in fits[0].report.about
    assert fits[0].report.validation["r2"] > 0.4
    assert fits[0].report.history == fits[1].report.history


def test_too_little_memory_makes_an_edge_fit_sample_and_predict_the_same_by_layers():
    table = transfers()
    model = ew.EdgePredictor("fee", "gcn", memory="10kB", label_inputs=True, **QUICK).fit(table)
    assert "sampled neighbours" in model.report.about
    by_layers, model.settings = model.predict(table), model.settings.replace(memory=None)
    assert_frame_equal(by_layers, model.predict(table), abs_tol=1e-4)


def test_a_timed_row_that_is_listed_again_counts_once():
    table = transfers(timed=True)
    report = ew.EdgePredictor("fee", "averages", baselines=False).fit(pl.concat([table, table[:200]])).report
    assert sum(report.rows.values()) == 600


@pytest.mark.parametrize("model", ["ncn", "mlp", "gae"])
def test_with_every_neighbour_some_pairs_score_as_on_the_whole_graph(problem, model):
    net = LinkTrial(problem, Settings(model=model, fanout=(-1, -1)), None).model.eval()
    pairs = problem.batches[0][0].pairs
    at = torch.arange(0, len(pairs), 3)
    assert_close(net.of_some(pairs, at), net(net.encode(pairs.view), pairs)[at], rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("settings", [{"model": "heuristics"}, {"model": "vgae", "fanout": (3, 3)}])
def test_a_link_training_resumes_to_the_same_weights(problem, settings):
    first, resumed = (LinkTrial(problem, Settings(**settings), None).trainings[0] for _ in range(2))
    first.step()
    resumed.load_state_dict(first.state_dict())
    first.step()
    resumed.step()
    assert_close(resumed.net.state_dict(), first.net.state_dict(), rtol=0, atol=0)


def test_too_little_memory_makes_a_link_fit_sample_and_predict_the_same_by_layers(graph):
    model = ew.LinkPredictor("ncn", memory="100kB", batch_size=512, **QUICK).fit(graph)
    assert "sampled neighbours" in model.report.about
    assert model.report.test["roc_auc"] > 0.75
    pairs = [("n0", f"n{k}") for k in range(1, 30)]
    by_layers, model.settings = model.predict(graph, pairs=pairs), model.settings.replace(memory=None)
    assert_frame_equal(by_layers, model.predict(graph, pairs=pairs), abs_tol=1e-4)


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"sampler": "clusters"}, "two clusters"), ({"fanout": [3], "layers": 2}, "fan-outs")],
)
def test_samples_that_cannot_serve_pairs_are_refused(settings, message):
    with pytest.raises(ew.InputError, match=message):
        ew.EdgePredictor("fee", "gcn", **QUICK, **settings).fit(transfers(50))
