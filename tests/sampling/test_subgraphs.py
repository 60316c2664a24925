import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.testing import assert_close

import edgewise as ew
from edgewise.sampling import ClusterLoader, WalkLoader
from graphs import dense, normal, random_edges, undirected

loaders = pytest.mark.parametrize("loader", [ClusterLoader, WalkLoader])


def cliques(count, size):
    """In a ring, with shuffled numbers."""
    name = np.random.default_rng(0).permutation(count * size).reshape(count, size)
    pairs = [(a, b) for row in name for k, a in enumerate(row) for b in row[:k]]
    pairs += list(zip(name[:, 0], np.roll(name[:, 1], 1), strict=True))
    return ew.Graph(undirected(pairs, count * size), normal(count * size, 3))


@loaders
@given(st.integers(0, 120), st.lists(st.integers(0, 19), unique=True), st.integers(1, 9), st.integers(1, 3))
def test_the_ranks_hold_each_seed_once_with_all_the_edges_among_its_nodes(loader, m, seeds, size, world):
    graph = ew.Graph(random_edges(20, m=m, weighted=True), normal(20, 2))
    whole, A = list(loader(graph, seeds, size, seed=m)), dense(graph.edges)
    ranks = [loader(graph, seeds, size, seed=m, rank=rank, world=world) for rank in range(world)]
    assert sorted(seed for batch in whole for seed in batch.seeds.tolist()) == sorted(seeds)
    assert {len(each) for each in ranks} == {len(whole)}
    for joined, *shares in zip(whole, *ranks, strict=True):
        assert len(joined.seeds)
        assert torch.cat([share.positions for share in shares]).tolist() == joined.positions.tolist()
        for x, edges, own, nodes, positions in shares:
            assert nodes[: len(own)].tolist() == own.tolist() == [seeds[k] for k in positions]
            assert torch.equal(x, graph.x[nodes])
            assert torch.equal(dense(edges) > 0, A[nodes][:, nodes] > 0)
            linked = (dense(edges).fill_diagonal_(0) > 0).any(1)
            assert_close(edges.degree()[linked], A.sum(1)[nodes][linked], rtol=1e-6, atol=0)


@loaders
@pytest.mark.parametrize("name", ["appnp", "cheb", "gcn"])
def test_one_batch_of_every_node_gives_the_whole_graphs_rows(loader, name):
    graph, net = cliques(4, 5), ew.nn.GNN(name, 3, 4, 2).double().eval()
    (batch,) = loader(graph, range(20))
    assert_close(net(batch.x, batch.edges), net(graph.x, graph.edges)[batch.seeds])


def test_clusters_keep_most_edges_and_are_joined_afresh():
    graph = cliques(60, 8)
    loader = ClusterLoader(graph, range(480), 48, seed=0)
    first, second = list(loader), list(loader)
    assert sum(len(batch.edges) for batch in first) > 0.95 * len(graph.edges)
    assert all(24 <= len(batch.seeds) <= 72 for batch in first)
    assert set(first[0].seeds.tolist()) != set(second[0].seeds.tolist())


@loaders
@pytest.mark.parametrize(
    "graph", [cliques(300, 4), ew.Graph(undirected([(0, k) for k in range(1200)], 1200))]
)
def test_rare_seeds_do_not_make_large_batches(loader, graph):
    assert max(len(batch.nodes) for batch in loader(graph, range(0, 1200, 50), 4, seed=0)) <= 1.4 * 16 * 4
