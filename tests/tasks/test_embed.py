import json

import numpy as np
import polars as pl
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import edgewise as ew
from communities import planted, with_newcomers
from edgewise.cli import main
from edgewise.graph import EdgeTable
from edgewise.tasks.embed.scores import Hidden
from edgewise.tasks.embed.skipgram import NEGATIVES, SkipGram

WALKS = {"epochs": 4, "walk_length": 20, "window": 4, "dimensions": 64}
QUICK = {"node2vec": WALKS | {"q": 0.5}, "gcn": {"epochs": 10, "dimensions": 16}, "auto": {"epochs": 5}}


def fitted(graph, model, **options):
    return ew.Embedder(model, **QUICK.get(model, {}) | options).fit(graph)


def matrix(model, graph):
    return model.embed(graph).drop("name").to_numpy()


@pytest.mark.parametrize("model", ["node2vec", "smoothed", "gcn", "auto"])
def test_groups_come_apart_without_their_labels_and_the_model_repeats(model, tmp_path):
    graph = planted(signal=0.4)
    estimator = fitted(graph, model)
    rows, report = estimator.embed(graph), estimator.report
    assert report.test["roc_auc"] > 0.75 and report.test["accuracy"] > 0.9 and report.graph_helped
    shuffled = graph.replace(columns=graph.columns.sample(fraction=1, shuffle=True, seed=0))
    assert fitted(shuffled, model).embed(graph).equals(rows)
    assert ew.Embedder(**report.settings | {"split": "100/0/0"}).fit(graph).embed(graph).equals(rows)
    estimator.save(tmp_path / "model.ew")
    loaded = ew.load(tmp_path / "model.ew")
    assert loaded.predict(graph).equals(rows)
    assert loaded.evaluate(graph).test["accuracy"] == report.test["accuracy"]
    if model == "node2vec":
        with pytest.raises(ew.InputError, match=r"cannot score a new node.*2 of these 122, such as 'friend'"):
            loaded.embed(with_newcomers(graph))
    else:
        later = matrix(loaded, with_newcomers(graph))
        assert later[-2] @ later[0] > 0.8


def test_skip_gram_factorises_the_shifted_mutual_information():
    """Levy and Goldberg (2014): at the optimum, σ(u·v) is the share of a pair's draws that are true."""
    random = np.random.default_rng(0)
    weights = np.triu(random.random((8, 8)) ** 3 + 0.02, 1)
    weights += weights.T
    settings = ew.Settings(dimensions=64, walk_length=200, window=1, epochs=150, lr=0.05)
    model = SkipGram(ew.Edges.from_matrix(weights), settings)
    for epoch in range(150):
        list(model.epoch(epoch))
    u, v = model.tables[:, model.row[:-1].numpy()]
    degree = weights.sum(1)
    noise = NEGATIVES * np.outer(degree, degree**0.75 / (degree**0.75).sum())
    assert np.abs(1 / (1 + np.exp(-u @ v.T)) - weights / (weights + noise)).max() < 0.04


def test_walk_embeddings_have_the_same_bits_on_any_number_of_threads():
    graph, before, found = planted(size=100, inside=0.05), torch.get_num_threads(), []
    try:
        for threads in 1, 2:
            torch.set_num_threads(threads)
            found.append(matrix(ew.Embedder("deepwalk", split="100/0/0", **WALKS).fit(graph), graph))
    finally:
        torch.set_num_threads(before)
    assert np.array_equal(*found)


def test_a_node_without_edges_gets_zeros():
    graph = with_newcomers(planted())
    rows = matrix(fitted(graph, "node2vec", split="100/0/0"), graph)
    assert not rows[-1].any() and rows[:-1].any(1).all()


def test_smoothed_rows_are_the_leading_components_of_the_dense_equation():
    graph = planted(signal=1.0)
    rows = matrix(fitted(graph, "smoothed", dimensions=3, order=2, scaling="none"), graph)
    a = np.eye(120)
    a[graph.edges.src, graph.edges.dst] = 1
    a /= np.sqrt(np.outer(a.sum(1), a.sum(1)))
    smooth = (a + a @ a) @ (graph.x - graph.x.mean(0)).numpy()
    expected = smooth @ np.linalg.svd(smooth)[2][:3].T
    assert np.abs(rows) == pytest.approx(
        np.abs(expected) / np.linalg.norm(expected, axis=1)[:, None], abs=1e-3
    )


@given(st.integers(0, 999), st.integers(25, 60))
def test_no_hidden_pair_stays_in_a_ring_whose_rows_are_doubled_and_reversed(seed, n):
    here, there = np.arange(n), (np.arange(n) + 1) % n
    ring = ew.Graph(EdgeTable(np.r_[here, here, there], np.r_[there, there, here], n))
    hidden = Hidden.of(ring, (0.6, 0.2, 0.2), seed)
    left = set(zip(hidden.graph.edges.src.tolist(), hidden.graph.edges.dst.tolist(), strict=True))
    assert len(left) == 2 * (n - 2 * round(n / 5))
    for pairs in hidden.validation, hidden.test:
        for (a, b), linked in zip(pairs.ends.T, pairs.linked, strict=True):
            assert (a, b) not in left and (abs(a - b) in (1, n - 1)) == linked


def test_a_random_graph_with_random_labels_scores_at_chance():
    report = ew.Embedder(**WALKS).fit(planted(size=100, inside=0.04, across=0.04)).report
    assert abs(report.test["roc_auc"] - 0.5) < 0.07 and report.test["accuracy"] < 0.35
    assert not report.graph_helped


def test_what_cannot_be_used_is_refused():
    for model, graph, cause in [
        (ew.Embedder("deepwalk", q=2), planted(), "no use for `q`"),
        (ew.Embedder(p=2), planted(signal=1), "no use for `p`"),
        (ew.Embedder(), ew.Graph(ew.Edges.from_pairs([0], [0], 3)), "no edge"),
        (ew.Embedder(), ew.Graph(ew.Edges.from_pairs([0], [1], 3, [-1.0])), "negative weight"),
    ]:
        with pytest.raises(ew.InputError, match=cause):
            model.fit(graph)
    with pytest.raises(ew.InputError, match="no use for `window`"):
        ew.NodePredictor(window=3)


def test_the_command_writes_rows_and_a_picture_and_takes_a_hidden_layer(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    graph = planted(size=10, inside=0.6)
    pl.DataFrame({"from": graph.ids[graph.rows.src], "to": graph.ids[graph.rows.dst]}).write_csv("edges.csv")
    teams = np.array(["$a$", "_b", "<script>", "d"])[graph.columns["group"]]
    pl.DataFrame({"name": graph.ids, "team": teams}).write_csv("nodes.csv")
    data = ["edges.csv", "--nodes", "nodes.csv", "--target", "team"]
    assert (
        main(["embed", *data, "-o", "rows.csv", "--picture", "map.svg", "--dimensions", "64", "--json"]) == 0
    )
    assert {"task", "model", "validation", "test", "baselines", "seconds"} <= set(
        json.loads(capsys.readouterr().out)
    )
    assert pl.read_csv("rows.csv").shape == (40, 65)
    picture = (tmp_path / "map.svg").read_text()
    assert "_b" in picture and "<script>" not in picture
    assert (
        main(["fit", "node", *data, "--model", "gcn", "--epochs", "2", "--no-baselines", "-o", "m.ew"]) == 0
    )
    assert main(["embed", *data, "--from", "m.ew", "-o", "hidden.csv"]) == 0
    assert pl.read_csv("hidden.csv").shape == (40, 17)
    assert main(["embed", *data, "--from", "m.ew", "-o", "hidden.csv", "--epochs", "3"]) == 2
    assert main(["embed", *data, "-o", "edges.csv"]) == 2
    assert main(["embed", *data, "-o", "first.csv", "--trials", "1", "--save-config", "chosen.toml"]) == 0
    assert main(["embed", *data, "-o", "again.csv", "--config", "chosen.toml"]) == 0
    assert pl.read_csv("again.csv").equals(pl.read_csv("first.csv"))
