"""To and from NetworkX, SciPy and PyG, against those libraries' own conversions."""

import sys
import warnings

import networkx as nx
import numpy as np
import polars as pl
import pytest
import scipy.sparse
import torch
from hypothesis import given
from hypothesis import strategies as st

import edgewise as ew
from edgewise import io
from edgewise.errors import MissingExtraError
from edgewise.graph import EdgeTable
from format_samples import listed

IDS = ["alice", "007", "7", "NA", "9007199254740993"]
ARCS = st.dictionaries(st.tuples(st.sampled_from(IDS), st.sampled_from(IDS)), st.integers(2, 9), min_size=1)


@pytest.fixture(scope="module")
def pyg():
    with warnings.catch_warnings(action="ignore"):  # PyG uses parts of torch that are deprecated
        return pytest.importorskip("torch_geometric")


def network_of(arcs, directed):
    network = nx.DiGraph() if directed else nx.Graph()
    network.add_nodes_from((id, {"age": age} if age else {}) for age, id in enumerate(IDS))
    network.add_weighted_edges_from((src, dst, weight) for (src, dst), weight in arcs.items())
    return network


@given(ARCS, st.booleans())
def test_networkx_and_scipy_round_trips(arcs, directed):
    network = network_of(arcs, directed)
    graph = io.from_networkx(network)
    back = io.to_networkx(graph)
    assert (type(back), back.adj, dict(back.nodes)) == (type(network), network.adj, dict(network.nodes))
    matrix, ids = io.to_scipy(graph)
    assert ids == IDS and (matrix.toarray() == nx.to_numpy_array(network)).all()
    assert io.to_networkx(io.from_scipy(matrix, ids=ids, directed=directed)).adj == network.adj


@given(ARCS, st.booleans())
def test_pyg_round_trip(pyg, arcs, directed):
    network = network_of(arcs, directed)
    data = io.to_pyg(io.from_networkx(network))
    dense = pyg.utils.to_dense_adj(data.edge_index, edge_attr=data.edge_weight, max_num_nodes=5)[0]
    assert data.validate() and (dense.numpy() == nx.to_numpy_array(network)).all()
    back = io.to_networkx(io.from_pyg(data, directed=directed))
    assert (back.adj, dict(back.nodes)) == (network.adj, dict(network.nodes))


def test_direction_follows_symmetry():
    assert not ew.read(scipy.sparse.csr_array([[0, 2], [2, 0]])).directed
    assert ew.read(scipy.sparse.csr_matrix([[0, 2], [3, 0]])).directed
    assert io.to_networkx(ew.Graph(ew.Edges.from_pairs([0], [1], 2))).is_directed()
    assert list(io.to_networkx(ew.Graph(ew.Edges.from_pairs([0, 1], [1, 0], 2))).edges) == [(0, 1)]


def test_repeats_merge_by_the_one_rule_unless_they_differ_in_more_than_weight():
    rows = EdgeTable([0, 0, 1], [1, 1, 0], 2, np.array([1.0, 2, 5]))
    assert io.to_networkx(ew.Graph(rows)).edges[0, 1] == {"weight": 4}
    timed = io.to_networkx(ew.Graph(EdgeTable([0, 0], [1, 1], 2, time=np.array([3, 4]))))
    assert [time for *_, time in timed.edges(data="time")] == [3, 4]
    assert len(ew.read(timed).rows) == 2


def test_node_types_whose_ids_overlap_stay_apart():
    graph = io.from_scipy(np.array([[1, 0, 1], [0, 1, 0]]))
    assert list(io.to_networkx(graph).edges)[0] == (("row", 0), ("column", 0))  # noqa: RUF015
    assert graph.n_nodes == len(io.to_networkx(graph)) == 5


def test_networkx_vectors_tuples_and_mixed_attributes():
    network = nx.grid_2d_graph(1, 2)
    network.nodes[0, 0].update(x=np.array([1, 2]), note=1, tags={"b", "a"})
    network.nodes[0, 1].update(x=[3, 4], note="two")
    graph = ew.read(network)
    assert (listed(graph), graph.x.tolist()) == ([("(0, 0)", "(0, 1)")], [[1, 2], [3, 4]])
    assert graph.columns.to_dict(as_series=False) == {"note": ["1", "two"], "tags": [["a", "b"], None]}
    assert torch.equal(ew.read(io.to_networkx(graph, features=True)).x, graph.x)


@pytest.mark.parametrize(
    ("convert", "message"),
    [
        (lambda: io.from_networkx(nx.Graph([(1, "1")])), "Two nodes have the id '1'"),
        (lambda: io.from_scipy(np.eye(2), ids=["a", "a"]), "Two nodes"),
        (lambda: io.from_scipy(np.eye(2), ids=["a"]), "expected 2, got 1"),
        (lambda: io.from_scipy(np.array([[0, np.nan], [0, 0]])), "row 1 and column 2"),
        (lambda: io.from_scipy(np.eye(2) * 1j), "real numbers"),
    ],
)
def test_bad_input(convert, message):
    with pytest.raises(ew.InputError, match=message):
        convert()


def test_karate_from_pyg_and_back(pyg):
    data = pyg.datasets.KarateClub()[0]
    graph = ew.read(data)
    assert (len(graph.rows), graph.directed, graph.splits[0].train.tolist()) == (78, False, [0, 4, 8, 24])
    back = io.to_pyg(graph)
    assert torch.equal(pyg.utils.sort_edge_index(back.edge_index), data.edge_index)
    assert all(torch.equal(back[name], data[name]) for name in ("x", "y", "train_mask"))


def test_a_collection_with_an_empty_graph(pyg):
    def one(n, label):
        index = torch.tensor([[0, 1], [1, 0]])[:, :n]
        return pyg.data.Data(torch.full((n, 1), label / 2), index, torch.ones(n, 3), y=torch.tensor([label]))

    given = [one(2, 1), one(0, 0), one(2, 2)]
    graph = io.from_pyg(given)
    assert (graph.offsets.tolist(), graph.level, graph.y.tolist()) == ([0, 2, 2, 4], "graph", [1, 0, 2])
    for before, after in zip(given, io.to_pyg(graph).to_data_list(), strict=True):
        assert all(torch.equal(before[name], after[name]) for name in ("x", "y", "edge_attr"))
    named = graph.replace(ids=pl.Series(list("abab")), columns={"size": [1, 2, 3, 4]})
    back = io.from_pyg(io.to_pyg(named))
    assert back.ids.equals(named.ids) and back.columns.equals(named.columns)


def test_several_splits_and_sparse_features_survive_pyg(pyg):
    splits = [ew.Split(*np.roll(np.arange(3), shift)[:, None]) for shift in range(2)]
    graph = ew.Graph(EdgeTable([0], [1], 3), scipy.sparse.eye_array(3), splits=splits)
    back = io.from_pyg(io.to_pyg(graph))
    assert back.x.layout == torch.sparse_csr and np.array_equal(back.splits, splits)


def test_without_pyg_the_install_command_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch_geometric.data", None)
    with pytest.raises(MissingExtraError, match="pip install"):
        io.to_pyg(ew.Graph(EdgeTable([0], [1], 2)))


def test_a_list_of_graphs_is_a_collection():
    assert ew.read([nx.path_graph(2), nx.path_graph(3)]).offsets.tolist() == [0, 2, 5]


@pytest.mark.parametrize(("given", "kept"), [([-1, 1, 1], [-1, 1, 1]), ([-1, 0, 1], [None, 0, 1])])
def test_minus_one_is_a_blank_only_among_classes_from_zero(pyg, given, kept):
    assert io.from_pyg(pyg.data.Data(y=torch.tensor(given), num_nodes=3)).columns["y"].to_list() == kept
