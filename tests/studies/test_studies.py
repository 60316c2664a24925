"""The studies of factors, depth and design."""

import itertools

import networkx as nx
import numpy as np
import polars as pl
import pytest
import torch
from polars.testing import assert_frame_equal
from scipy import stats

import edgewise as ew
from edgewise.cli import main
from edgewise.graph import EdgeTable, block_model
from edgewise.studies.depths import core_numbers
from edgewise.studies.designs import SPACE, combinations
from edgewise.studies.designs_report import Designed, contrast, indicators
from edgewise.studies.fitted import Fitted, Recipe
from edgewise.studies.intervals import Estimate, Metric
from edgewise.studies.likeness import likeness
from edgewise.studies.sensitivity import turning
from planted import planted

QUICK = {"target": "group", "epochs": 12, "lr": 0.05, "workers": 1}


def test_an_interval_is_students_and_names_no_effect_that_it_does_not_show():
    values = np.array([0.03, -0.01, 0.02, 0.04, np.nan])
    low, high = stats.ttest_1samp(values[:4], 0).confidence_interval()
    assert Estimate.of(values) == pytest.approx(((low + high) / 2, (high - low) / 2))
    assert Estimate.of(values).effect(True) == "has no clear effect (+2.0 ± 3.4 points)"
    assert Estimate.of(values - 0.1).effect(True) == "costs 8.0 ± 3.4 points"
    assert not Estimate.of(np.array([0.5])).clear


def test_edges_are_missed_only_where_they_join_like_with_like(tmp_path):
    flags = "--base nodes=300 --base homophily=0.95 --vary homophily=0.25 --percent=-100 --repeats 3"
    arguments = ["study", "factors", *flags.split(), "--epochs", "12", "--lr", "0.05", "--workers", "1"]
    assert main([*arguments, "-o", str(tmp_path)]) == 0
    means = pl.read_csv(tmp_path / "results.csv").group_by("value", "percent").agg(pl.mean("accuracy"))
    score = {(value, percent): accuracy for value, percent, accuracy in means.rows()}
    assert score[0.25, 0] < score[0.25, -100] == score[0.95, -100] < score[0.95, 0] - 0.1
    assert "from 0.25 to 0.95 raises the cost" in (tmp_path / "report.html").read_text("utf-8")


def test_a_block_model_resembles_itself():
    made = {"features": 8, "information": 3, "classes": 3, "skew": 0.6, "homophily": 0.7, "degree": 6}
    assert likeness(block_model(1500, **made)) == pytest.approx(made | {"nodes": 1500}, rel=0.1)


def test_deep_plain_stacks_smooth_and_the_study_resumes(tmp_path):
    options = {"stacks": ["plain", "jumping"], "output": tmp_path, **QUICK}
    study = ew.studies.depth({"<b>$\\x{$": planted()}, [2, 8], 2, **options)
    shallow, deep = (study.results.filter(stack="plain", layers=k)["neighbor_distance"] for k in (2, 8))
    assert deep.max() < shallow.min() / 2
    assert "<b>" not in (tmp_path / "report.html").read_text("utf-8")
    assert pl.read_csv(tmp_path / "results.csv")["dataset"][0] == "<b>$\\x{$"
    options |= {"stacks": ["plain"], "progress": pytest.fail}
    again = ew.studies.depth({"<b>$\\x{$": planted()}, [2], 2, **options)
    assert_frame_equal(again.results, study.results.head(2))


def test_measures_agree_with_the_public_interface():
    graph, settings = planted(), ew.Settings(model="gcn", epochs=5, baselines=False)
    fitted = Fitted(Recipe("group", None, settings), graph, 0)
    model = ew.NodePredictor("group", settings=settings).fit(graph)
    other = nx.Graph(zip(graph.rows.src.tolist(), graph.rows.dst.tolist(), strict=True))
    other.remove_edges_from(nx.selfloop_edges(other))
    assert dict(enumerate(core_numbers(graph))) == nx.core_number(other)

    rows, ends = model.embed(graph)[:, 1:].to_torch(), torch.tensor(list(other.edges))
    distance = 1 - torch.cosine_similarity(rows[ends[:, 0]], rows[ends[:, 1]]).mean()
    showing = fitted.shown(fitted.graph)
    assert showing.distances()[0] == pytest.approx(float(distance), abs=1e-4)

    band, spans = fitted.bands(graph, np.arange(240), 2)
    right, test = (model.predict(graph)["prediction"] == graph.columns["group"]), fitted.contest.split.test
    assert spans == ["0 to 119", "120 to 239"]
    assert showing.by_band(band, 2)[1]["accuracy"] == pytest.approx(right[test[test >= 120]].mean())


def test_drawn_designs_are_balanced_and_their_intervals_cover_the_truth():
    designs = pl.DataFrame(combinations(SPACE, 60, 0))
    assert all(np.ptp(column.unique_counts().to_numpy()) <= 1 for column in designs)
    x, random = indicators(designs.select(pl.all().rank("dense")).to_numpy()), np.random.default_rng(0)
    truth, weights = random.normal(size=x.shape[1]), np.eye(x.shape[1])[3] - np.eye(x.shape[1])[0]
    noise = random.normal(size=(300, len(x))) * (1 + 2 * x[:, 0])
    estimates = [contrast(x, (x @ truth + each)[:, None], weights) for each in noise]
    assert 0.91 < np.mean([abs(mean - weights @ truth) < margin for mean, margin in estimates]) < 0.99


def test_validation_picks_the_design_whatever_the_test_says():
    space = {"hidden": [8, 16], "optimizer": ["adam", "sgd"]}
    rows = [
        {"dataset": "d", "values": {"hidden": hidden, "optimizer": optimizer}, "repeat": repeat}
        | {"test": {"rmse": hidden + repeat * hidden / 100}, "parameters": hidden}
        | {"validation": {"rmse": 1 / hidden + (optimizer == "adam")}}
        for hidden, optimizer, repeat in itertools.product(*space.values(), range(3))
    ]
    findings = "\n".join(Designed(rows, "gcn", space, 4, {}).study().findings)
    assert "validation picks hidden 16, optimizer sgd" in findings
    assert "raising hidden from 8 to 16 costs 8.08 ± 0.20. Validation prefers 16." in findings
    assert "adam has no clear effect" in findings and "vary lr too" in findings
    assert "twice the parameters score 8.08 ± 0.20 worse" in findings


def test_optimisers_are_compared_each_at_its_own_best_rate():
    scores = {("adam", 0.01): 0.7, ("adam", 1.0): 0.6, ("sgd", 0.01): 0.2, ("sgd", 1.0): 0.8}
    rows = [
        {"dataset": "d", "values": {"optimizer": optimizer, "lr": lr}, "repeat": repeat, "parameters": 9}
        | {part: {"accuracy": score} for part in ("test", "validation")}
        for (optimizer, lr), score in scores.items()
        for repeat in range(5)
    ]
    findings = (
        Designed(rows, "gcn", {"optimizer": ["adam", "sgd"], "lr": [0.01, 1.0]}, 4, {}).study().findings
    )
    assert findings[1].endswith("prefers sgd at lr 1. In its place, adam at lr 0.01 costs 10.0 ± 0.0 points.")


def test_settings_that_only_change_together_get_no_effect():
    x = indicators(np.array([[0, 0], [1, 1]] * 4))
    assert np.isnan(contrast(x, np.arange(8.0)[:, None], np.array([-1, 1, 0, 0])).mean)


def test_numbers_have_the_digits_that_their_margins_bear():
    shown = [Estimate(*each).text() for each in [(1384.2, 741.9), (0.00879, 0.123), (13.456, np.inf), (0, 0)]]
    assert shown == ["1,380 ± 740", "0.01 ± 0.12", "13.5", "0 ± 0"]
    assert [Metric("rmse").shown(value) for value in (13731.0, 1.04)] == ["13,730", "1.040"]


def test_a_cost_that_turns_between_its_ends_is_noticed():
    noise = np.random.default_rng(0).normal(size=(3, 5))
    assert turning(noise + np.array([[0], [10], [1]])) == ("is higher", 1)
    assert turning(noise + np.array([[0], [10], [20]])) is None


def test_a_design_study_counts_parameters_and_finds_that_the_graph_matters():
    study = ew.studies.design(planted(), {"model": ["mlp", "gcn"], "hidden": [4, 8]}, 2, **QUICK)
    assert dict(study.results.select("hidden", "parameters").rows()) == {4: 27, 8: 51}  # 3h + 3h + 3
    assert "for model, validation prefers gcn" in study.findings[2]
    assert (
        study.page.findings[1].startswith("For model")
        and "epochs = 12" in study.page.sections[-1].blocks[-1].text
    )


def test_graphs_of_a_collection_can_be_studied():
    graphs = [nx.path_graph(5 + k % 3) if k % 2 else nx.complete_graph(5 + k % 3) for k in range(30)]
    collection = ew.batch([ew.Graph(EdgeTable(*np.array(g.edges).T, len(g))) for g in graphs])
    collection = collection.replace(graph_columns={"kind": ["clique", "path"] * 15})
    study = ew.studies.depth(collection, [1], 1, stacks="plain", target="kind", epochs=1, split="40/20/40")
    row = study.results.row(0, named=True)
    assert row["accuracy"] == pytest.approx((row["tree_like"] + row["dense"]) / 2, abs=0.1)
    assert row["neighbor_distance"] >= 0


@pytest.mark.parametrize(
    ("study", "arguments", "message"),
    [
        ("depth", {"layers": 3}, "this study sets it"),
        ("depth", {"model": "auto"}, "no layer 'auto'"),
        ("depth", {"stacks": ["residaul"]}, "Did you mean 'residual'"),
        ("depth", {"depths": [0]}, "from 1 to"),
        ("design", {"vary": {"seed": [1, 2]}}, "no choice of design"),
        ("design", {"vary": {"lr": [1, 2]}}, "both given and varied"),
        ("design", {"designs": 5}, "need 22 to"),
        ("factors", {"vary": {"homophily": [80]}}, "from 0 to 1"),
        ("factors", {"target": "a"}, "holds none"),
        ("perturb", {"change": "rewire", "percent": [-10]}, "from 0 to 100"),
        ("perturb", {"test_only": True, "folds": 3}, "more repeats"),
    ],
)
def test_what_cannot_be_studied_is_refused_before_any_training(study, arguments, message):
    with pytest.raises(ew.InputError, match=message):
        getattr(ew.studies, study)(planted(), **QUICK | arguments, progress=pytest.fail)


def test_one_setting_alone_is_a_paired_comparison():
    study = ew.studies.design(planted(), {"model": ["mlp", "gcn"]}, 2, **QUICK)
    blind, gcn = study.results["accuracy"].to_numpy().reshape(2, 2)
    assert f"mlp {Estimate.of(blind - gcn).effect(True)}" in study.findings[-1]
    bars = np.vstack(study.figure.axes[1].collections[-1].get_segments())[:, 1]
    assert Estimate.of(blind).margin > blind.mean() and 0 <= bars.min() < bars.max() <= 1
