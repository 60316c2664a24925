"""How rows merge into a message graph, and graphs into a batch."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import edgewise as ew
from edgewise.graph import EdgeTable, select
from edgewise.graph.edge_table import sorted_with_order
from graphs import dense, normal, random_edges


@given(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 4), st.integers(1, 9)), max_size=20))
def test_repeats_add_and_directions_average_so_that_merging_twice_changes_nothing(rows):
    src, dst, weight = np.array(rows, int).reshape(-1, 3).T
    listed = np.zeros((5, 5))
    np.add.at(listed, (dst, src), weight)
    edges = EdgeTable(src, dst, 5, weight).messages()
    np.testing.assert_allclose(
        dense(edges), (listed + listed.T) / np.maximum((listed > 0) * 1 + (listed.T > 0), 1)
    )
    np.testing.assert_allclose(dense(EdgeTable.of(edges).messages()), dense(edges))


def test_a_directed_row_sends_messages_both_ways_of_two_kinds():
    along, back = EdgeTable([0], [1], 2).messages(directed=True).by_kind(2)
    assert (dense(along).tolist(), dense(back).tolist()) == ([[0, 0], [1, 0]], [[0, 1], [0, 0]])


@given(st.lists(st.integers(0, 5), min_size=1, max_size=5), st.data())
def test_a_batch_is_block_diagonal_and_gives_its_graphs_back(sizes, data):
    graphs = [
        ew.Graph(random_edges(n, seed=k, weighted=True), normal(n, 2, seed=k)) for k, n in enumerate(sizes)
    ]
    chosen = data.draw(st.lists(st.integers(0, len(sizes) - 1), min_size=1, max_size=4))
    picked = select(ew.batch(graphs), chosen)
    torch.testing.assert_close(
        dense(picked.edges), torch.block_diag(*(dense(graphs[k].edges) for k in chosen))
    )
    assert torch.equal(picked.x, torch.cat([graphs[k].x for k in chosen]))


def test_graphs_that_do_not_match_are_not_batched():
    with pytest.raises(ew.InputError, match="Graphs 0 and 1"):
        ew.batch([ew.Graph(random_edges(2), normal(2, width)) for width in (2, 3)])


def test_labels_come_as_ranks_numbers_or_a_column_for_each():
    columns = {"kind": ["b", None, "a"], "size": [1, 2.5, None], "tags": [["y", "x"], [], ["y"]]}
    kind, size, tags = (ew.Graph(random_edges(3), columns=columns, target=name).y for name in columns)
    assert (kind.tolist(), size[:2].tolist(), tags.tolist()) == (
        [1, -1, 0],
        [1, 2.5],
        [[1, 1], [0, 0], [0, 1]],
    )


@given(st.lists(st.integers(0, 5), max_size=20), st.sampled_from([0, 60]))
def test_keys_of_any_size_sort_with_ties_in_order(keys, shift):
    keys = np.array(keys, np.int64) << shift
    ordered, order = sorted_with_order(keys.copy())
    assert order.tolist() == np.argsort(keys, kind="stable").tolist() and (ordered == keys[order]).all()
