import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import edgewise as ew
from edgewise.graph import EdgeTable
from edgewise.graph.perturbation import perturb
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
