import networkx as nx
import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib import font_manager
from scipy.spatial.distance import cdist, pdist
from sklearn.decomposition import PCA
from sklearn.preprocessing import normalize

from edgewise.drawing.figures import canvas, color_key, png
from edgewise.drawing.layout import Neighbours, layout
from edgewise.drawing.projection import Projection
from edgewise.drawing.style import palette


@settings(max_examples=25)
@given(st.integers(0, 99), st.integers(1, 30))
def test_the_nodes_around_one_are_its_nearest_with_the_edges_that_networkx_finds(seed, most):
    graph = nx.gnm_random_graph(30, 40, seed)
    matrix = nx.to_scipy_sparse_array(graph)
    neighbours = Neighbours(matrix.indptr, matrix.indices)
    nodes, hops = neighbours.around([0], 30, most), nx.shortest_path_length(graph, 0)
    assert sorted(hops[node] for node in nodes) == sorted(hops.values())[:most]
    found = [frozenset(pair) for pair in nodes[neighbours.among(nodes)].tolist()]
    assert len(found) == len(set(found)) and set(found) == set(map(frozenset, graph.subgraph(nodes).edges))


@pytest.mark.parametrize("n", [0, 1, 2, 20, 151, 601])
def test_nodes_without_edges_lie_apart(n):
    places = layout(n, np.zeros((0, 2), int))
    assert np.isfinite(places).all() and len(np.unique(places, axis=0)) == n


def test_components_lie_apart():
    rings = nx.disjoint_union(nx.cycle_graph(6), nx.cycle_graph(6))
    places = layout(12, np.array(rings.edges))
    assert cdist(places[:6], places[6:]).min() > pdist(places[:6]).min()


def test_a_layout_that_draws_random_numbers_repeats():
    pairs = np.array(nx.gnm_random_graph(160, 300, 0).edges)
    assert np.array_equal(layout(160, pairs), layout(160, pairs))


def test_the_projection_is_pca_and_holds_still_when_the_axes_turn():
    random, project = np.random.default_rng(0), Projection()
    rows = random.normal(size=(50, 6)) * [5, 3, 1, 1, 1, 1]
    first = project(rows)
    ratio = pdist(first) / pdist(PCA(2).fit_transform(normalize(rows)))
    np.testing.assert_allclose(ratio, ratio[0])
    np.testing.assert_allclose(project(rows @ np.linalg.qr(random.normal(size=(6, 6)))[0]), first, atol=1e-9)
    assert not Projection()(np.zeros((4, 1))).any()


def test_a_key_keeps_every_name_and_only_cjk_text_gets_an_installed_font_for_it(monkeypatch):
    colors = palette(pl.Series(["東京", "_b", None, "_b", r"$\no{$"]))
    monkeypatch.setattr(font_manager, "get_font_names", lambda: ["DejaVu Sans", "Malgun Gothic"])
    with canvas(2, 2) as figure:
        color_key(figure, colors)
    fallbacks = [(text.get_text(), text.get_fontfamily()[1:]) for text in figure.legends[0].get_texts()]
    assert fallbacks == [("_b", []), (r"$\no{$", []), ("東京", ["Malgun Gothic"])]
    assert png(figure).startswith(b"\x89PNG")
