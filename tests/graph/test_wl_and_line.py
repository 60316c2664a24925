"""The 1-WL test and line graphs, against NetworkX."""

from functools import partial

import networkx as nx
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import edgewise as ew
from edgewise.graph import (
    EdgeTable,
    line_edges,
    line_graph,
    spectrum,
    walk_positions,
    wl_classes,
    wl_colors,
    wl_distinguishes,
)
from graphs import dense, random_edges, undirected

HEXAGON = undirected([(k, (k + 1) % 6) for k in range(6)], 6)
TRIANGLES = undirected([(0, 1), (1, 2), (2, 0), (3, 4), (4, 5), (5, 3)], 6)


def graph_of(graph):
    src, dst = np.array(graph.edges, int).reshape(-1, 2).T
    return ew.Graph(EdgeTable(src, dst, len(graph)), directed=graph.is_directed())


@pytest.mark.filterwarnings("ignore:The hashes produced")
def test_a_collections_classes_match_networkx_hashes():
    atlas = nx.graph_atlas_g()[:300]
    ours = wl_classes(ew.batch([graph_of(graph) for graph in atlas])).tolist()
    theirs = [nx.weisfeiler_lehman_graph_hash(graph, iterations=7) for graph in atlas]
    assert len(set(ours)) == len(set(theirs)) == len(set(zip(ours, theirs, strict=True))) < 300


def test_regular_graphs_are_told_apart_only_by_what_they_carry():
    assert not wl_distinguishes(HEXAGON, TRIANGLES)
    marked = torch.eye(6)[:, :1]
    for x in marked, marked.to_sparse():
        assert wl_distinguishes(ew.Graph(HEXAGON, x), ew.Graph(TRIANGLES, x))
    assert wl_distinguishes(HEXAGON.times(1), HEXAGON.times(2))


def test_each_round_reaches_one_hop_further():
    path = undirected([(k, k + 1) for k in range(8)], 9)
    assert [len(set(wl_colors(path, rounds))) for rounds in (0, 1, 2, None)] == [1, 2, 3, 5]


@given(st.integers(0, 9), st.integers(0, 20), st.booleans())
def test_the_line_graph_matches_networkx(n, m, directed):
    graph = nx.gnm_random_graph(n, m, seed=0, directed=directed)
    rows, line = list(graph.edges), line_graph(graph_of(graph)).rows
    ours = type(graph)((rows[a], rows[b]) for a, b in zip(line.src, line.dst, strict=True))
    assert line.n_nodes == len(rows)
    assert nx.utils.edges_equal(ours.edges, nx.line_graph(graph).edges)


def test_rows_become_nodes_with_their_features_graph_by_graph():
    rows = EdgeTable([3, 0, 1], [4, 1, 2], 5, np.array([7.0, 8, 9]), features=np.array([[1.0], [2], [3]]))
    line = line_graph(ew.Graph(rows, offsets=[0, 3, 5]))
    assert line.x.tolist() == [[2, 8], [3, 9], [1, 7]]
    assert line.offsets.tolist() == [0, 2, 3]
    assert dense(line.edges).tolist() == [[0, 1, 0], [1, 0, 0], [0, 0, 0]]


def test_directed_edges_hear_the_edges_before_them():
    edges = random_edges(6, weighted=True)
    follows, turns_back = edges.src[:, None] == edges.dst, edges.dst[:, None] == edges.src
    assert torch.equal(dense(line_edges(edges)), follows * edges.weight)
    assert torch.equal(dense(line_edges(edges, backtracking=False)), (follows & ~turns_back) * edges.weight)


def test_a_hubs_line_graph_is_refused_before_it_is_built():
    with pytest.raises(ew.InputError, match="line graph would have about"):
        line_graph(graph_of(nx.star_graph(20_000)))


@given(st.integers(0, 25), st.integers(0, 40), st.integers(0, 9), st.sampled_from([0, 1, 2, 3, None]))
def test_colours_match_recolouring_every_node_in_every_round(n, m, seed, rounds):
    base, marks = random_edges(n, m=m, seed=seed), [k % 7 == 0 for k in range(n)]
    edges = ew.Edges.from_pairs(base.src, base.dst, n, kind=base.src % (1 + seed % 2))
    rows, colors = torch.stack([edges.src, edges.dst, edges.kind], 1).tolist(), marks
    for _ in range(n if rounds is None else rounds):
        seen = [(colors[i], sorted((colors[j], k) for j, to, k in rows if to == i)) for i in range(n)]
        colors = [seen.index(each) for each in seen]
    ours = wl_colors(ew.Graph(edges, torch.tensor(marks).float()), rounds).tolist()
    assert len(set(ours)) == len(set(colors)) == len(set(zip(ours, colors, strict=True)))


def test_a_long_path_is_coloured_by_the_distance_from_its_ends():
    colors = wl_colors(graph_of(nx.path_graph(1000)))
    assert sorted(colors[:500]) == list(range(500))
    assert np.array_equal(colors, colors[::-1])


@pytest.mark.parametrize("function", [spectrum, partial(walk_positions, dim=3), line_edges, line_graph])
def test_a_graph_or_its_edges_will_do_and_nothing_else(function):
    assert repr(function(ew.Graph(HEXAGON))) == repr(function(HEXAGON))
    with pytest.raises(ew.InputError, match="Graph or Edges, not ndarray"):
        function(np.eye(3))
