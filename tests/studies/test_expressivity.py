import itertools

import networkx as nx
import numpy as np
import polars as pl
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import edgewise as ew
from edgewise.graph import EdgeTable, wl_classes
from edgewise.studies.expressiveness_report import alike
from edgewise.studies.lookalikes import classics, originals


def graph_of(graph, **fields):
    return ew.Graph(EdgeTable(*np.array(graph.edges, int).reshape(-1, 2).T, len(graph), **fields))


class ByNumber(torch.nn.Linear):
    """Breaks the symmetry: a message depends on which of its ends has the lower number."""

    def forward(self, x, edges):
        return edges.sum(super().forward(x), (edges.src < edges.dst).to(x.dtype))


def test_sums_reach_the_wl_test_means_fall_short_and_walks_pass_it(tmp_path):
    six = [graph for graph in nx.graph_atlas_g()[:209] if len(graph) == 6 and nx.is_connected(graph)]
    models = ["gin", "sage", "gin+walk", ByNumber]
    study = ew.studies.expressivity(ew.batch(list(map(graph_of, six))), models, 1, workers=1, output=tmp_path)
    rows = {row["model"]: row for row in study.results.to_dicts()}
    assert [rows[model]["alike"] for model in ("1-WL", "gin", "sage", "gin+walk")] == [
        3,
        3,
        112 * 111 // 2,
        0,
    ]
    assert [model for model, row in rows.items() if row["order_matters"]] == ["ByNumber"]
    assert "Missing exactly those: gin." in study.findings[0]
    for second, first in pl.read_csv(tmp_path / "groups.csv").select("graph", "gin").rows():
        assert sorted(dict(six[first].degree).values()) == sorted(dict(six[second].degree).values())


def test_single_graphs_are_compared_under_their_names_and_a_copy_counts_once():
    hexagon, triangles = nx.cycle_graph(6), nx.disjoint_union(nx.cycle_graph(3), nx.cycle_graph(3))
    graphs = {"<a>": hexagon, "b": nx.relabel_nodes(hexagon, {0: 3, 3: 0}), "c": triangles}
    study = ew.studies.expressivity({k: graph_of(g) for k, g in graphs.items()}, repeats=1, model="gin")
    assert study.tables["groups"].select("id", "gin").rows() == [("<a>", 0), ("c", 0)]


@given(st.lists(st.tuples(st.integers(0, 99), st.booleans()), min_size=1, max_size=6))
def test_copies_are_those_that_networkx_finds(drawn):
    graphs = [nx.random_regular_graph(2, 8, seed) for seed, _ in drawn]
    for graph, (_, heavy) in zip(graphs, drawn, strict=True):
        nx.set_edge_attributes(
            graph, {edge: 1.0 + (heavy and k < 2) for k, edge in enumerate(graph.edges)}, "w"
        )
    same = {
        second
        for first, second in itertools.combinations(range(len(graphs)), 2)
        if nx.is_isomorphic(graphs[first], graphs[second], edge_match=dict.__eq__)
    }
    weighted = [graph_of(g, weight=np.array([w for *_, w in g.edges(data="w")])) for g in graphs]
    assert set(originals(ew.batch(weighted))) == set(range(len(graphs))) - same


def test_the_classic_families_defeat_the_wl_test():
    assert [alike(wl_classes(family)) for family in classics().values()] == [22, 10, 45, 1]


def test_the_wl_test_misses_the_published_count_of_pairs(data):
    graphs = ew.read(data / "expressivity" / "graph8c" / "graph8c.g6")
    assert alike(wl_classes(graphs)) == 312  # Balcilar et al., 2021


@pytest.mark.parametrize(
    ("arguments", "message"),
    [({"epochs": 3}, "trains nothing"), ({"models": ["gin+wlak"]}, "walk"), ({}, "is one graph")],
)
def test_bad_requests_are_refused(arguments, message):
    with pytest.raises(ew.InputError, match=message):
        ew.studies.expressivity(graph_of(nx.path_graph(3)), **arguments)
