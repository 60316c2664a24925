import pickle
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.testing import assert_close

import edgewise as ew
from edgewise.graph import EdgeTable
from edgewise.sampling import LinkLoader, NeighborLoader
from graphs import dense, normal

ONE_HOP = sorted(name for name, layer in ew.nn.LAYERS.items() if layer.hops == 1)


def table(seed=0, m=60, n=9, directed=False, weighted=True):
    """With repeats, both spellings, loops and equal times."""
    random = np.random.default_rng(seed)
    weight = random.random(m) + 0.5 if weighted else None
    values = {"time": random.integers(12, size=m), "features": random.random((m, 2), np.float32)}
    return ew.Graph(
        EdgeTable(*random.integers(n, size=(2, m)), n, weight, **values), normal(n, 3), directed=directed
    )


def network(name, directed):
    torch.manual_seed(0)
    return ew.nn.GNN(name, 3, 4, 4, kinds=1 + directed, edge_dim=2 * (name == "gine")).double().eval()


def on_rows(net, graph, keep):
    return net(graph.x, graph.rows.take(np.flatnonzero(keep)).messages(graph.directed))


@pytest.mark.parametrize(("directed", "weighted"), [(False, True), (True, True), (False, False)])
@pytest.mark.parametrize("name", ONE_HOP)
def test_with_every_neighbour_kept_blocks_give_the_result_on_the_visible_rows(name, directed, weighted):
    graph, net = table(directed=directed, weighted=weighted), network(name, directed)
    rows = graph.rows
    looped = int(rows.src[rows.src == rows.dst][0])
    seeds, times = [3, 3, 5, looped, looped], [4, 9, 0, 99, 99]
    (batch,) = NeighborLoader(graph, seeds, [-1, -1], times=times, shuffle=False)
    expected = [on_rows(net, graph, rows.time < time)[seed] for seed, time in zip(seeds, times, strict=True)]
    assert_close(net(batch.x, batch.edges), torch.stack(expected), rtol=1e-5, atol=1e-6)

    (batch,) = LinkLoader(graph, rows.src[:9], rows.dst[:9], [-1, -1], shuffle=False)
    z, expected = net(batch.x, batch.edges), on_rows(net, graph, ~np.isin(rows.pairs(), rows.pairs()[:9]))
    assert_close(z[batch.src], expected[rows.src[:9]])
    assert_close(z[batch.dst], expected[rows.dst[:9]])


@settings(max_examples=15)
@given(st.integers(0, 99), st.integers(0, 12))
def test_rows_at_or_after_a_pairs_time_change_nothing_in_its_sample(seed, time):
    graph, net = table(seed), network("gcn", False)
    earlier = graph.replace(structure=graph.rows.take(np.flatnonzero(graph.rows.time < time)))

    def outputs(graph, times):
        (batch,) = LinkLoader(graph, [0, 0], [1, 2], [3, 2], times=times, shuffle=False, seed=seed)
        return net(batch.x, batch.edges)[[batch.src[0], batch.dst[0]], :]

    assert_close(outputs(graph, [time, 12]), outputs(earlier, time), rtol=1e-6, atol=1e-9)


@settings(max_examples=15)
@given(st.integers(0, 99), st.booleans())
def test_a_sample_is_the_one_from_a_graph_that_never_had_the_scored_edges(seed, weighted):
    graph, net = table(seed), network("gcn", False)
    rows = graph.rows
    lacking = graph.replace(structure=rows.take(np.flatnonzero(~np.isin(rows.pairs(), rows.pairs()[:8]))))
    one, other = (
        next(iter(LinkLoader(each, rows.src[:8], rows.dst[:8], [3, 2], weighted=weighted, seed=seed)))
        for each in (graph, lacking)
    )
    assert torch.equal(net(one.x, one.edges), net(other.x, other.edges))


def test_negatives_are_non_links_of_the_right_type_and_the_ranks_share_them():
    src, dst = np.arange(12) % 4, 4 + np.arange(12) % 7
    graph = ew.Graph(EdgeTable(src, dst, 11), normal(11, 3), types={"user": range(4), "item": range(4, 11)})
    net, A = network("gcn", False), dense(graph.edges)

    def scored(**share):
        (batch,) = LinkLoader(graph, src, dst, [2, 2], negatives=2, seed=0, **share)
        z, ends = net(batch.x, batch.edges), (batch.nodes[batch.src], batch.nodes[batch.dst])
        assert torch.equal(A[ends] > 0, batch.y > 0)
        assert len(batch.y) == 3 * len(batch.positions)
        assert ends[0].max() < 4 <= ends[1].min()
        return (z[batch.src] * z[batch.dst]).sum(1).tolist()

    assert sorted(scored(rank=0, world=2) + scored(rank=1, world=2)) == pytest.approx(sorted(scored()))


def test_no_negative_is_a_one_way_edge_or_a_given_pair():
    graph = ew.Graph(ew.Edges.from_pairs([0, 2], [1, 0], 6))
    (batch,) = LinkLoader(graph, [0, 4], [3, 0], [], negatives=50, seed=np.int64(0))
    src, dst = (batch.nodes[end[batch.y == 0]] for end in (batch.src, batch.dst))
    assert set(dst[src == 0].tolist()) == {5}


@pytest.mark.parametrize(
    ("listed", "asked"),
    [
        (np.array([0.05, 0.1]), torch.tensor(0.1)),
        (np.float32([0.05, 0.7]), 0.7),
        (np.array([0, 1_700_000_100]), torch.tensor(1_700_000_100.0)),
        (np.array([0, 1], "datetime64[us]"), np.datetime64(1500, "ns")),
    ],
)
def test_a_rounded_time_does_not_show_its_own_row(listed, asked):
    (batch,) = NeighborLoader(ew.Graph(EdgeTable([0, 0], [1, 2], 3, time=listed)), [0], [-1], times=asked)
    assert batch.nodes.tolist() == [0, 1]


@pytest.mark.parametrize("times", [None, 9])
def test_a_pickled_batch_keeps_its_degrees_and_leaves_the_graph_behind(times):
    graph, net = table(m=5000, n=500, directed=True), network("gcn", True)
    (batch,) = LinkLoader(graph, graph.rows.src[:1], graph.rows.dst[:1], [2, 2], times=times, seed=0)
    again = pickle.loads(saved := pickle.dumps(batch))
    assert len(saved) < 30_000
    assert torch.equal(net(again.x, again.edges), net(batch.x, batch.edges))


def test_dates_are_times_and_other_times_are_refused():
    days = np.datetime64("2024-01-01", "us") + np.arange(2) * np.timedelta64(1, "D")
    rows = EdgeTable([0, 0], [1, 2], 3, time=days)
    (batch,) = NeighborLoader(ew.Graph(rows), [0], [-1], times="2024-01-02")
    assert batch.nodes.tolist() == [0, 1]
    for times in 5, "soon", "20240102", days, "NaT":
        with pytest.raises(ew.InputError, match="times needs a date"):
            NeighborLoader(ew.Graph(rows), [0], times=times)
    with pytest.raises(ew.InputError, match="no times"):
        NeighborLoader(ew.Graph(replace(rows, time=None)), [0], times=1)
