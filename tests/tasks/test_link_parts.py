"""The pieces of the link task, each against a dense or third-party calculation."""

import networkx as nx
import numpy as np
import polars as pl
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression
from sklearn.metrics.pairwise import cosine_similarity

import edgewise as ew
from edgewise.graph import EdgeTable
from edgewise.io.encoding import Schema
from edgewise.sampling import Negatives
from edgewise.tasks.link import paths, signals
from edgewise.tasks.link.exam import Exam, hits
from edgewise.tasks.link.links import Links, Relation
from edgewise.tasks.link.problem import Examples, Problem
from edgewise.tasks.link.trial import Line
from edgewise.tasks.link.view import Pairs, Scene

N = 9
tables = st.lists(st.tuples(st.integers(0, N - 1), st.integers(0, N - 1)), max_size=40)


def scene_of(graph, **settings):
    relation = Relation.of(graph, settings := ew.Settings(**settings))
    links = Links(relation.applied(graph), relation)
    return Scene(links, Schema.fit(links.graph), "cpu"), links.plan(settings).runs[0][0]


def random_graph(n=40, rows=200, seed=0, timed=False, **fields):
    random = np.random.default_rng(seed)
    time = random.integers(30, size=rows) if timed else None
    return ew.Graph(EdgeTable(*random.integers(n, size=(2, rows)), n, time=time), **fields)


def dense(edges):
    return edges.sum(torch.eye(edges.n_src)).numpy()


def every_pair(view):
    return Pairs(view, *np.divmod(np.arange(view.n**2), view.n))


@given(tables, st.integers(0, N - 1))
def test_negatives_are_exactly_the_strangers(table, start):
    edges = ew.Edges.from_pairs(*np.reshape(table, (-1, 2)).astype(int).T, N)
    free = (dense(edges) + np.eye(N) == 0) & (np.arange(N) >= start)
    negatives = Negatives(edges, range(start, N))
    assert negatives.counts.tolist() == free.sum(1).tolist()
    torch.manual_seed(0)
    nodes = np.repeat(np.flatnonzero(free.any(1)), 200)
    drawn = np.zeros((N, N), bool)
    drawn[nodes, negatives.of(nodes)] = True
    assert (drawn == free).all()


def test_negatives_are_even_and_refuse_a_node_without_strangers():
    negatives = Negatives(ew.Edges.from_pairs([1, 3, 0, 2, 3, 4], [0, 0, 1, 1, 1, 1], 5))
    torch.manual_seed(0)
    assert np.bincount(negatives.of([0] * 4000)) == pytest.approx([0, 0, 2000, 0, 2000], abs=120)
    assert len(negatives.of([])) == 0
    with pytest.raises(ew.InputError, match="Node 1 has an edge with every node"):
        negatives.of([0, 1])


@given(tables)
def test_paths_are_powers_of_the_adjacency(table):
    edges = paths.simple(*np.reshape(table, (-1, 2)).astype(int).T, N)
    A, (src, dst) = dense(edges), torch.tensor(np.array(np.divmod(np.arange(N * N), N)))
    first, second = torch.rand(2, N, 3, generator=torch.Generator().manual_seed(0))
    assert (dense(paths.common_neighbors(edges, src, dst)) == A[src] * A[dst]).all()
    walks = paths.three_steps(edges, ew.Edges.from_pairs(dst, src, N).pattern, first, second)
    assert np.allclose(
        walks.view(N, N, 3), np.einsum("ui,ic,ij,jc,jv->uvc", A, first, A, second, A), atol=1e-5
    )


def test_walks_through_a_hub_are_estimated_and_common_neighbours_exact():
    n = 3 * paths.HUB
    leaves = np.arange(3, n)
    edges = paths.simple(np.r_[0 * leaves, 0 * leaves + 1, 2], np.r_[leaves, leaves, 0], n)
    common = paths.common_neighbors(edges, torch.tensor([0, 2]), torch.tensor([1, n - 1]))
    assert common.degree().tolist() == [n - 3, 1]
    walks = paths.three_steps(edges, ew.Edges.from_pairs([1], [2], n).pattern, *torch.ones(2, n, 3))
    assert float(walks[0, 0]) == pytest.approx(n - 3, rel=0.15)


def test_adamic_adar_is_that_of_networkx():
    view = scene_of(random_graph())[0].view()
    pairs = every_pair(view)
    ours = pairs.common.sum(signals.adamic_adar_weights(view)).view(40, 40)
    for u, v, value in nx.adamic_adar_index(nx.from_numpy_array(dense(view.simple))):
        assert float(ours[u, v]) == pytest.approx(value, abs=1e-5)


def test_item_item_is_the_sum_of_cosines():
    rated = np.random.default_rng(0).random((15, 25)) < 0.3
    users, items = np.nonzero(rated)
    graph = ew.Graph(EdgeTable(users, items + 15, 40), types={"user": range(15), "item": range(15, 40)})
    ours = signals.item_item(every_pair(scene_of(graph)[0].view())).view(40, 40)[:15, 15:]
    assert np.allclose(ours, rated @ cosine_similarity(rated.T), atol=1e-5)


def test_signals_are_the_same_from_either_end():
    graph = random_graph(x=torch.rand(40, 300, generator=torch.Generator().manual_seed(0)), timed=True)
    values = every_pair(scene_of(graph)[0].view()).signals.view(40, 40, signals.WIDTH)
    assert torch.allclose(values, values.transpose(0, 1), atol=2e-3)


@pytest.mark.parametrize("directed", [False, True])
def test_no_held_out_pair_of_a_doubled_and_reversed_ring_is_in_any_message_graph(directed):
    a, b = np.arange(40), (np.arange(40) + 1) % 40
    x = np.random.default_rng(0).normal(size=(40, 2))  # so a node counts even with its links hidden
    graph = ew.Graph(EdgeTable(np.r_[a, a, b], np.r_[b, b, a], 40), x=x, directed=directed)
    scene, split = scene_of(graph, split="70/10/20")
    links, problem = scene.links, Problem(scene, split.train, split.validation, 0)
    assert [len(part) for part in split] == [28, 4, 8]
    held_out = np.r_[split.validation, split.test]
    batches = problem.batches[0]
    for view in problem.view, *(batch.pairs.view for batch in batches):
        A = dense(view.messages) + dense(view.simple)
        assert not (A + A.T)[links.src[held_out], links.dst[held_out]].any()
    for pairs, y, _ in batches:
        assert not dense(pairs.view.messages)[pairs.src[y > 0], pairs.dst[y > 0]].any()
    assert sum(batch.y.sum() for batch in batches) == 28 * (1 + directed)


@pytest.mark.parametrize("way", [None, "time", "70/10/20"])
def test_a_view_holds_no_row_as_late_as_what_it_foretells(way):
    scene, split = scene_of(graph := random_graph(rows=400, timed=True), split=way)
    links, time = scene.links, graph.rows.time
    first = pl.DataFrame({"pair": graph.rows.pairs(), "time": time}).group_by("pair").min()
    first = dict(first.iter_rows())
    train, validation, test = ([first[k] for k in links.src[part] * 40 + links.dst[part]] for part in split)
    assert max(train) < min(validation) <= max(validation) < min(test)
    problem = Problem(scene, split.train, split.validation, 0)
    assert time[problem.view.rows].max() < min(validation)
    for pairs, y, _ in problem.batches[0]:
        asked = [first[k] for k in (pairs.src * 40 + pairs.dst)[y > 0].tolist()]
        assert time[pairs.view.rows].max() < min(asked) <= max(asked) <= max(train)


def test_a_split_column_moves_a_pair_whole():
    graph = random_graph()
    words = np.random.default_rng(0).choice(["train", "train", "val", "test"], 200)
    rows = EdgeTable(graph.rows.src, graph.rows.dst, 40, columns=pl.DataFrame({"part": words}))
    scene, split = scene_of(ew.Graph(rows))
    assert set(words[scene.links.first[split.test]]) == {"test"}
    assert not np.isin(scene.links.pair[scene.view(split.train).rows], split.test).any()


@pytest.mark.parametrize("bipartite", [False, True])
def test_an_exam_has_as_many_true_non_links_between_the_right_sides(bipartite):
    graph = random_graph(rows=500)
    if bipartite:
        rows = EdgeTable(graph.rows.src % 15, 15 + graph.rows.dst % 25, 40)
        graph = ew.Graph(rows, types={"user": range(15), "item": range(15, 40)})
    scene, split = scene_of(graph)
    exam = Exam(scene.view(split.train), split.test, np.arange(len(scene.links)), 0)
    assert exam.y.sum() == (~exam.y).sum() == len(split.test)
    assert ((dense(graph.edges) + np.eye(40))[exam.src, exam.dst] > 0).tolist() == exam.y.tolist()
    assert not bipartite or exam.src.max() < 15 <= exam.dst.min()


def test_hits_counts_the_links_above_the_kth_non_link():
    y, scores = np.array([1, 1, 1, 0, 0, 0]) > 0, np.array([9, 5, 4, 7, 4, 1])
    assert [hits(y, scores, k) for k in (1, 2, 3)] == [1 / 3, 2 / 3, 1]
    assert np.isnan(hits(y, scores, 4))


def test_calibration_is_a_logistic_regression_that_keeps_the_order():
    random = np.random.default_rng(0)
    x = 50 * random.normal(size=5000)
    y = random.random(5000) < 1 / (1 + np.exp(2 - x / 30))
    examples = Examples(None, torch.tensor(y).float(), torch.full((5000,), 1 / 5000))
    theirs = LogisticRegression().fit(x[:, None], y, np.full(len(y), 1e6))
    assert Line.fit(torch.tensor(x), examples) == pytest.approx(
        (theirs.coef_[0, 0], theirs.intercept_[0]), rel=0.02
    )
    assert Line.fit(-torch.tensor(x), examples).slope > 0
