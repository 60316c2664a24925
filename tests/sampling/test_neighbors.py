import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.testing import assert_close

import edgewise as ew
from edgewise.sampling import NeighborLoader
from graphs import normal, random_edges


def graph_of(n=40, m=400, **options):
    return ew.Graph(random_edges(n, m=m, **options), normal(n, 3))


@pytest.mark.parametrize("name", ["gcn", "sage", "gat", "gin"])
def test_with_every_neighbour_kept_a_batch_gives_the_whole_graphs_rows(name):
    graph, net = graph_of(m=90, weighted=True), ew.nn.GNN(name, 3, 4, 2).double().eval()
    looped = int(graph.edges.src[graph.edges.src == graph.edges.dst][0])
    for batch in NeighborLoader(graph, [looped, 9, looped, 30, 31], (-1, 99), batch_size=3, shuffle=False):
        assert_close(net(batch.x, batch.edges), net(graph.x, graph.edges)[batch.seeds])


@given(st.integers(0, 200), st.lists(st.integers(0, 6), min_size=1, max_size=3), st.integers(0, 99))
def test_a_block_holds_distinct_real_edges_up_to_its_fanout(m, fanout, seed):
    edges = random_edges(20, m=m, seed=seed)
    graph = ew.Graph(edges.with_features(torch.arange(m)), normal(20, 2, dtype=torch.float32))
    batches = list(NeighborLoader(graph, np.arange(20) % 2 == 0, fanout, batch_size=4, seed=seed))
    assert sorted(torch.cat([batch.seeds for batch in batches]).tolist()) == list(range(0, 20, 2))
    for x, blocks, seeds, nodes, _ in batches:
        assert torch.equal(x, graph.x[nodes])
        assert torch.equal(nodes[: blocks[-1].n_dst], seeds)
        for block, most in zip(blocks, fanout, strict=True):
            entries = block.features[:, 0].long()
            assert len(entries.unique()) == len(entries)
            assert torch.equal(edges.src[entries], nodes[block.src])
            assert torch.equal(edges.dst[entries], nodes[block.dst])
            assert torch.equal(
                block.pattern.counts(), edges.pattern.counts()[nodes[: block.n_dst]].clamp(max=most)
            )


@pytest.mark.parametrize(("degree", "fanout"), [(9, 3), (100, 70)])
def test_every_neighbour_is_as_likely_and_the_loop_is_certain(degree, fanout):
    graph = ew.Graph(ew.Edges.from_pairs(np.arange(degree + 1)[::-1], [4] * (degree + 1), degree + 1))
    (batch,) = NeighborLoader(graph, [4] * 3000, [fanout + 1], batch_size=3000, seed=0)
    shares = batch.nodes[batch.edges[0].src].bincount() / 3000
    assert shares[4] == 1
    assert shares[np.arange(degree + 1) != 4].tolist() == pytest.approx([fanout / degree] * degree, abs=0.035)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    "operation", [ew.Edges.sum, lambda edges, x: edges.normalized().sum(x), ew.Edges.mean]
)
def test_sums_over_samples_are_unbiased(operation, weighted):
    pairs = torch.cartesian_prod(torch.arange(12), torch.arange(12))[1::2]
    graph = ew.Graph(
        ew.Edges.from_pairs(*pairs.T.flip(0), 12, normal(72).abs() / 9 + 1 if weighted else None),
        normal(12, 1),
    )
    loader = NeighborLoader(graph, range(12), [3], shuffle=False, seed=0)
    draws = [operation(batch.edges[0], batch.x) for _ in range(200) for batch in loader]
    error = 4 * torch.stack(draws).std(0).max() / 200**0.5
    assert_close(torch.stack(draws).mean(0), operation(graph.edges, graph.x), rtol=0, atol=float(error))


def test_a_maximum_takes_a_sample_of_an_unweighted_graph():
    (batch,) = NeighborLoader(graph_of(), [0, 1], [2], seed=0)
    assert torch.equal(batch.edges[0].max(batch.x), batch.edges[0].unweighted().max(batch.x))


def test_a_seed_fixes_the_samples_for_any_thread_count_and_passes_differ():
    graph, threads = graph_of(3000, 60_000), torch.get_num_threads()

    def passes(count):
        torch.set_num_threads(count)
        loader = NeighborLoader(graph, range(3000), [5], batch_size=3000, seed=1)
        return [batch.edges[0].src.tolist() for _ in range(2) for batch in loader]

    one, two = passes(1), passes(2)
    torch.set_num_threads(threads)
    assert one == two
    assert one[0] != one[1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(([3, 40],), "Seed 1 has node 40"), (([0], [-2]), "fan-out"), (([0], [2], 0), "batch_size")],
)
def test_bad_arguments_are_refused(arguments, message):
    with pytest.raises(ew.InputError, match=message):
        NeighborLoader(graph_of(), *arguments)
    with pytest.raises(ew.InputError, match="takes a Graph"):
        NeighborLoader(graph_of().edges, *arguments)


@pytest.mark.parametrize("fanout", [1, 3, 6])
def test_weighted_draws_follow_the_weights_and_keep_their_total(fanout):
    weight = torch.tensor([1, 0, 2, 30, 1, 0, 3, 1.0]).double()
    graph = ew.Graph(ew.Edges.from_pairs(range(1, 9), [0] * 8, 9, weight), torch.eye(9).double())
    (batch,) = NeighborLoader(graph, [0] * 4000, [fanout], batch_size=4000, weighted=True, seed=0)
    sums = batch.edges[0].sum(batch.x)[:, 1:]
    assert_close(sums.mean(0), weight, rtol=0.2, atol=0)
    assert_close(sums.sum(1), weight.sum().expand(4000), rtol=1e-6, atol=0)
    assert (sums[:, 3] > 0).double().mean() == pytest.approx(1 if fanout > 1 else 30 / 38, abs=0.02)
    assert (sums > 0).sum(1).unique().tolist() == [fanout]


@pytest.mark.parametrize("weighted", [False, True])
def test_the_ranks_shares_join_to_one_processs_batch(weighted):
    graph, net = graph_of(weighted=True), ew.nn.GNN("gcn", 3, 4, 2).double().eval()

    def outputs(**share):
        loader = NeighborLoader(graph, range(17), [3, 2], 8, weighted=weighted, seed=4, **share)
        return [net(batch.x, batch.edges) for batch in loader]

    for joined, *shares in zip(outputs(), *(outputs(rank=k, world=3) for k in range(3)), strict=True):
        assert_close(torch.cat(shares), joined)
