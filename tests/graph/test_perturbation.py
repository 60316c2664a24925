import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import edgewise as ew
from edgewise.graph import EdgeTable, block_model
from edgewise.graph.perturbation import perturb, rewire, swap_features
from graphs import dense, undirected


def pairs(graph):
    return {frozenset(pair) for pair in zip(graph.rows.src.tolist(), graph.rows.dst.tolist(), strict=True)}


@given(st.lists(st.tuples(*[st.integers(0, 11)] * 2), max_size=30), st.integers(-100, 100), st.booleans())
def test_exactly_the_share_of_pairs_changes_and_the_graph_stays_undirected(rows, percent, as_table):
    edges = undirected(rows, 12)
    graph = ew.Graph(EdgeTable.of(edges) if as_table else edges)
    changed = perturb(graph, percent, seed=len(rows))
    before, after = pairs(graph), pairs(changed)
    assert after <= before if percent < 0 else after >= before
    assert len(before ^ after) == round(abs(percent) * sum(len(pair) == 2 for pair in before) / 100)
    assert all(len(pair) == 2 for pair in before ^ after)
    assert np.array_equal(dense(changed.edges), dense(changed.edges).T)


def test_every_free_pair_is_as_likely_to_be_added():
    graph = ew.Graph(undirected([(0, 1), (3, 4)], 5))
    added = [
        min(pair) * 5 + max(pair)
        for seed in range(400)
        for pair in pairs(perturb(graph, 100, seed)) - pairs(graph)
    ]
    counts = np.unique(added, return_counts=True)[1]
    assert len(counts) == 8
    assert 70 < counts.min() <= counts.max() < 130


def test_a_bipartite_graph_fills_up_and_then_refuses():
    graph = ew.Graph(EdgeTable([0, 1, 1], [2, 3, 4], 5), types={"user": range(2), "item": range(2, 5)})
    assert pairs(perturb(graph, 100)) == {
        frozenset((user, item)) for user in range(2) for item in range(2, 5)
    }
    with pytest.raises(ew.InputError, match="only 3"):
        perturb(graph, 200)


@given(st.sets(st.tuples(*[st.integers(0, 11)] * 2), max_size=30), st.integers(0, 100), st.booleans())
def test_rewiring_keeps_every_degree_and_makes_no_loop_or_repeat(rows, percent, directed):
    src, dst = np.array(sorted(rows), int).reshape(-1, 2).T
    graph = ew.Graph(EdgeTable(src, dst, 12), directed=directed)
    changed = rewire(graph, percent, seed=len(rows))
    before, after = pairs(graph), pairs(changed)
    assert sorted(node for pair in before for node in pair) == sorted(node for pair in after for node in pair)
    assert all(len(pair) == 2 for pair in before ^ after)
    assert len(after - before) <= round(percent * sum(len(pair) == 2 for pair in before) / 100)
    if directed:
        assert (sorted(changed.rows.src), sorted(changed.rows.dst)) == (sorted(src), sorted(dst))


@pytest.mark.parametrize("percent", [10, 100])
def test_rewiring_a_sparse_graph_replaces_the_exact_share(percent):
    graph = block_model(500, skew=1)
    assert len(pairs(rewire(graph, percent)) - pairs(graph)) == 10 * percent


def test_rewiring_stays_between_the_same_types_and_within_a_graph():
    rows = EdgeTable([0, 1, 6, 7], [4, 5, 2, 3], 8)
    typed = rewire(ew.Graph(rows, types={"user": range(4), "item": range(4, 8)}), 100)
    assert all(min(pair) < 4 <= max(pair) for pair in pairs(typed))
    assert not pairs(typed) & pairs(ew.Graph(rows))
    two = ew.Graph(EdgeTable([0, 2, 4, 6], [1, 3, 5, 7], 8), offsets=[0, 4, 8])
    assert all(min(pair) // 4 == max(pair) // 4 for pair in pairs(rewire(two, 100)) - pairs(two))


def test_exactly_the_share_of_nodes_gets_other_features_and_keeps_its_label():
    numbers = np.arange(50)
    graph = ew.Graph(EdgeTable([0], [1], 50), torch.eye(50).to_sparse(), columns={"a": numbers, "y": numbers})
    swapped = swap_features(graph, 40, columns=["a"])
    moved = swapped.columns["a"].to_list()
    assert ((numbers != moved).sum(), sorted(moved)) == (20, list(numbers))
    assert swapped.x.to_dense().argmax(1).tolist() == moved
    assert swapped.columns["y"].to_list() == list(numbers)
