from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import binomtest
from sklearn.calibration import calibration_curve
from sklearn.metrics import confusion_matrix

import edgewise as ew
from edgewise.insight import held_out, report_page
from edgewise.insight.calibration import Calibration
from edgewise.tasks.generate.report import SampleReport
from edgewise.tasks.solve.solution import SizeReport
from insight.insight_cases import QUICK, rings, sparse_graph


@pytest.fixture(autouse=True)
def quick_maps(monkeypatch):
    monkeypatch.setattr("edgewise.insight.maps._POINTS", 4)  # too few for t-SNE, which has tests of its own


def sections(model, graph):
    return {section.title: section.blocks for section in report_page(model, graph).sections}


def test_calibration_agrees_with_scikit_learn_and_scipy():
    random = np.random.default_rng(0)
    said = random.random(1000)
    happened = random.random(1000) < said**2
    bins = Calibration.of(said, happened)
    assert np.allclose(
        [bins.seen, bins.said], calibration_curve(happened, said, n_bins=10, strategy="quantile")
    )
    wilson = binomtest(round(bins.seen[4] * 100), 100).proportion_ci(method="wilson")
    assert np.allclose(np.array(bins.interval())[:, 4], wilson, atol=1e-4)
    assert bins.error == pytest.approx(1 / 6, abs=0.03)
    true = [Calibration.of(said, random.random(1000) < said).error for _ in range(100)]
    assert bins.chance == pytest.approx(np.mean(true), rel=0.1)


@settings(max_examples=25)
@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3)), min_size=1))
def test_the_confusions_are_scikit_learns_with_the_rest_last(pairs):
    true, given = np.array(pairs).T
    ours = held_out.crossed(true, given, [np.arange(3)] * 2)
    assert (ours == confusion_matrix(true, given, labels=range(4))).all()


def test_a_node_report_is_one_file_of_held_out_rows_in_which_markup_is_text(tmp_path):
    graph, names = sparse_graph().replace(name="<i>net</i>"), ["<script>x</script>", r"$\nope{$", "_blue"]
    graph = graph.replace(
        columns=graph.columns.with_columns(pl.col("group").replace(["red", "green", "blue"], names))
    )
    model = ew.NodePredictor("group", "gcn", **QUICK).fit(graph)
    ew.write_report(model, graph, tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text("utf-8")
    for title in "Scores", "Training", "Each class", "Confusions", "Calibration", "Map", "Settings":
        assert f"<h2>{title}</h2>" in page
    assert f"On {model.report.rows['test']} held-out nodes" in page
    assert "&lt;script&gt;x" in page
    assert not any(markup in page for markup in ("<script", "<i>", "://"))
    with pytest.raises(ew.InputError, match=r"must end in \.html"):
        ew.write_report(model, graph, tmp_path / "report.pdf")


SPREAD = {"samples_mean": 11.0, "samples_sd": 3.0, "training_mean": 9.0, "training_sd": 2.0, "distance": 0.5}


@pytest.mark.parametrize(
    "report",
    [
        SizeReport("solve", "sage", "size", {}, {"size": 21.5}, {"greedy": {"size": 18}}),
        SampleReport("generate", "gine", "degree_mmd", {}, {"degree_mmd": 0.3}, per_target={"atoms": SPREAD}),
    ],
    ids=["solve", "generate"],
)
def test_scores_that_are_no_shares_stand_as_their_task_prints_them(report):
    model = SimpleNamespace(task=report.task, report=report, settings=ew.Settings())
    page = report_page(model, None).html().partition("<main")[2]
    assert "%" not in page
    assert all(f">{cell}<" in page for table in report.tables() for row in table[1:] for cell in row)


def test_a_model_that_saw_every_label_gets_no_calibration():
    graph = sparse_graph()
    model = ew.NodePredictor("group", "propagation", refit=True, baselines=False).fit(graph)
    assert "none is held out" in sections(model, graph)["Calibration"][0]


@pytest.mark.parametrize(
    ("model", "graph", "titles"),
    [
        (ew.LinkPredictor("adamic-adar", baselines=False), sparse_graph(), {"Ranking", "Calibration", "Map"}),
        (ew.Clusterer("leiden", target="group", baselines=False), sparse_graph(), {"Clusters", "Map"}),
        (ew.Embedder("smoothed", target="group", baselines=False), sparse_graph(), {"Map"}),
        (
            ew.GraphPredictor(model="wl", baselines=False),
            rings(),
            {"Each class", "Confusions", "Ranking", "Calibration"},
        ),
        (
            ew.EdgePredictor("a,b", "averages", baselines=False),
            sparse_graph(columns=lambda random, rows: pl.DataFrame(random.random((rows, 2)), ["a", "b"])),
            {"Each target", "Calibration: a", "Calibration: b"},
        ),
    ],
    ids=["link", "cluster", "embed", "graph", "edge"],
)
def test_each_task_shows_what_applies(model, graph, titles):
    assert sections(model.fit(graph), graph).keys() == {"Scores", "Settings", *titles}
