import json

import networkx as nx
import numpy as np
import polars as pl
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import normalized_mutual_info_score

import edgewise as ew
from communities import planted, with_newcomers
from edgewise.cli import main
from edgewise.graph import EdgeTable
from edgewise.tasks.cluster.communities import Ties
from edgewise.tasks.cluster.scores import Truth
from edgewise.tasks.embed.method import Inductive

QUICK = {
    "dmon": {"epochs": 60},
    "node2vec": {"epochs": 4, "walk_length": 20, "window": 4},
    "auto": {"trials": 3},
}


def fitted(graph, model="auto", **options):
    return ew.Clusterer(model, **QUICK.get(model, {}) | options).fit(graph)


@given(st.integers(0, 999), st.integers(2, 12), st.integers(1, 12))
def test_scores_equal_networkx_and_scikit_learn_and_a_count_is_exact(seed, n, count):
    random = np.random.default_rng(seed)
    src, dst = np.unique(np.sort(random.integers(n, size=(2, n)), 0), axis=1)
    weight, (clusters, classes) = random.random(len(src)) + 0.1, random.integers(3, size=(2, n))
    ties, network = Ties.of(ew.Graph(EdgeTable(src, dst, n, weight))), nx.empty_graph(n)
    network.add_weighted_edges_from(zip(src, dst, weight, strict=True))
    parts = [np.flatnonzero(clusters == k).tolist() for k in set(clusters)]
    assert ties.modularity(clusters) == pytest.approx(nx.community.modularity(network, parts), abs=1e-6)
    nmi = Truth.of(pl.Series(classes.astype(str))).nmi(clusters)
    assert nmi == pytest.approx(normalized_mutual_info_score(classes, clusters), abs=1e-9)
    assert len(set(ties.communities("leiden", min(count, n), seed))) == min(count, n)


@pytest.mark.parametrize("model", ["auto", "kmeans", "dmon", "leiden", "louvain", "node2vec"])
def test_planted_groups_are_found_without_their_labels_and_the_model_repeats(model, tmp_path):
    graph = planted(signal=1.0)
    estimator = fitted(graph, model)
    found, report = estimator.predict(graph), estimator.report
    assert report.test["nmi"] > 0.9 and found.columns == ["name", "prediction"]
    assert found["prediction"].n_unique() == 4 and report.uncertainty > 0
    shuffled = graph.replace(columns=graph.columns.sample(fraction=1, shuffle=True, seed=0))
    assert fitted(shuffled, model, baselines=False).predict(graph).equals(found)
    assert ew.Clusterer(**report.settings | {"baselines": False}).fit(graph).predict(graph).equals(found)
    estimator.save(tmp_path / "model.ew")
    loaded = ew.load(tmp_path / "model.ew")
    assert loaded.predict(graph).equals(found) and loaded.evaluate(graph).test == report.test
    later = loaded.predict(with_newcomers(graph))["prediction"]
    assert later[-2] == later[0] and (later[-1] is None) == (not isinstance(loaded.method, Inductive))


def test_the_number_of_clear_groups_is_found_exactly():
    graph = planted(groups=17, size=20, inside=0.5, across=0.002, signal=1.0)
    assert fitted(graph, "kmeans", baselines=False).report.settings["clusters"] == 17


def test_features_that_ignore_the_edges_do_not_sway_auto():
    report = fitted(planted(signal=0.0)).report
    assert report.settings["model"] == "leiden" and report.test["nmi"] > 0.9 and report.graph_helped


def test_a_random_graph_scores_at_chance():
    graph = planted(size=100, inside=0.02, across=0.02)
    report = fitted(graph, clusters=4).report
    assert report.test["nmi"] < 0.04 and not report.graph_helped
    assert not fitted(graph.replace(columns=None, target=())).report.graph_helped
    clear = fitted(planted().replace(columns=None, target=())).report
    assert clear.graph_helped and clear.metric == "modularity" and "edges shuffled" in clear.verdict


def test_the_dmon_loss_is_its_equation():
    graph = planted(signal=1.0)
    model = fitted(graph, "dmon", clusters=3, epochs=1, baselines=False)
    encoded, method = model.schema.apply(graph), model.method
    c, a = method.outputs(encoded).double().softmax(1), torch.zeros(120, 120, dtype=torch.float64)
    a[encoded.edges.dst, encoded.edges.src] = 1
    b = a - torch.outer(a.sum(1), a.sum(1)) / a.sum()
    expected = -torch.trace(c.T @ b @ c) / a.sum() + 3**0.5 / 120 * c.sum(0).norm() - 1
    assert method.loss(encoded.x, encoded.edges).item() == pytest.approx(expected.item(), abs=1e-5)


def test_a_fit_that_the_clock_cut_short_repeats():
    graph = planted(signal=1.0)
    model = ew.Clusterer("dmon", clusters=4, budget=0.001).fit(graph)
    assert model.report.settings["stop_at"] < 200
    assert ew.Clusterer(**model.report.settings).fit(graph).predict(graph).equals(model.predict(graph))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"model": "leiden", "hidden": 8}, "no use for `hidden`"),
        ({"split": "60/20/20"}, "no use for `split`"),
        ({"clusters": 500}, "too few"),
        ({"target": "grop"}, "Did you mean 'group'"),
        ({"model": "kmaens"}, "Did you mean 'kmeans'"),
    ],
)
def test_what_cannot_be_used_is_refused(options, cause):
    with pytest.raises(ew.InputError, match=cause):
        ew.Clusterer(**options).fit(planted())


def test_the_command_keeps_ids_and_withholds_the_target(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "edges.csv").write_text("from,to\n007,7\n7,NA\nNA,007\nx,y\ny,z\nz,x\n")
    (tmp_path / "nodes.csv").write_text("id,team\n007,a\n7,a\nNA,a\nx,b\ny,b\nz,b\n")
    data = ["edges.csv", "--nodes", "nodes.csv"]
    assert main(["fit", "cluster", *data, "--target", "team", "--json", "-o", "m.ew", "--runs", "2"]) == 0
    report = json.loads(capsys.readouterr().out)
    assert report["test"] == pytest.approx({"nmi": 1, "modularity": 0.5}) and len(report["runs"]) == 2
    assert not ew.load("m.ew").schema.features
    assert main(["predict", "m.ew", *data, "-o", "out.csv"]) == 0
    assert set(pl.read_csv("out.csv", infer_schema=False)["id"]) == {"007", "7", "NA", "x", "y", "z"}


def test_a_few_clusters_are_merged_from_many_small_communities():
    ties = Ties(np.arange(2999), np.arange(1, 3000), np.ones(2999), 3000)
    assert ties.modularity(ties.communities("leiden", 2, 0)) > 0.4  # two halves give 0.5


def test_a_new_node_joins_the_cluster_that_weighs_most_among_its_neighbours():
    ties = Ties(np.array([0, 1, 2, 3]), np.array([3, 3, 3, 4]), np.array([3.0, 2, 2, 1]), 6)
    assert ties.spread(np.array([0, 1, 1, -1, -1, -1])).tolist() == [0, 1, 1, 1, 1, -1]
