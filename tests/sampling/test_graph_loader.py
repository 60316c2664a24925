import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import edgewise as ew
from edgewise.graph import select
from edgewise.sampling import GraphLoader


def collection(sizes, seed=0, weighted=False):
    random, graphs = np.random.default_rng(seed), []
    for n in sizes:
        src, dst = random.integers(max(n, 1), size=(2, 2 * n))
        extras = {"weight": random.random(2 * n), "features": random.random((2 * n, 2))} if weighted else {}
        graphs.append(ew.Graph(ew.Edges.from_pairs(src, dst, n, **extras), torch.randn(n, 3)))
    return ew.batch(graphs).replace(graph_columns={"y": np.arange(len(sizes))}, target="y", level="graph")


@given(
    st.lists(st.integers(0, 6), min_size=1, max_size=7), st.integers(1, 4), st.booleans(), st.integers(0, 99)
)
def test_a_batch_and_all_that_is_derived_equal_those_of_a_fresh_selection(sizes, size, weighted, seed):
    whole = collection(sizes, seed, weighted)
    wanted = np.random.default_rng(seed).integers(len(sizes), size=5)
    batches = list(GraphLoader(whole, wanted, size))
    assert torch.cat([batch.graphs for batch in batches]).tolist() == wanted.tolist()
    for batch in batches:
        fresh = select(whole, batch.graphs)
        assert torch.equal(batch.x, fresh.x) and torch.equal(batch.y, batch.graphs)
        assert batch.edges.offsets.tolist() == fresh.offsets.tolist()
        for name in "unweighted", "with_self_loops", "plus_identity", "normalized", "balanced", "averaging":
            ours, theirs = getattr(batch.edges, name)(), getattr(fresh.edges, name)()
            for a, b in (ours, theirs), (ours.reversed(), theirs.reversed()):
                assert torch.equal(a.src, b.src) and torch.equal(a.dst, b.dst)
                torch.testing.assert_close(a.features, b.features)
                torch.testing.assert_close(a.weight, b.weight)
            x = batch.x.clone().requires_grad_()
            torch.testing.assert_close(
                *(torch.autograd.grad(e.sum(x), x, batch.x)[0] for e in (ours, theirs))
            )


def test_later_batches_derive_nothing_again(monkeypatch):
    batches = iter(GraphLoader(collection([4, 5, 6, 7]), batch_size=2))
    next(batches).edges.normalized().matrix.transposed()
    monkeypatch.setattr(ew.sparse.pattern.Pattern, "sort", None)
    assert next(batches).edges.normalized().matrix.transposed().pattern.n_dst == 13


def test_shuffling_follows_the_seed_and_leaves_no_graph_out():
    loader = GraphLoader(collection([2] * 20), batch_size=8, shuffle=True)

    def order():
        return torch.cat([batch.graphs for batch in loader]).tolist()

    torch.manual_seed(0)
    first, second = order(), order()
    torch.manual_seed(0)
    assert first == order() != second and sorted(first) == list(range(20)) and len(loader) == 3


def test_sparse_features_stay_sparse():
    whole = collection([3, 4])
    (batch,) = GraphLoader(whole.replace(x=whole.x.to_sparse()), [1])
    assert batch.x.layout != torch.strided and torch.equal(batch.x.to_dense(), whole.x[3:])


def test_bad_input_is_refused():
    joined = ew.Graph(ew.Edges.from_pairs([0], [2], 4), offsets=[0, 2, 4])
    for arguments, cause in [
        ((joined,), "joins two graphs"),
        ((joined.replace(offsets=None),), "takes a collection"),
        ((collection([2]), [1]), "graph"),
        ((collection([2]), None, 0), "batch_size"),
    ]:
        with pytest.raises(ew.InputError, match=cause):
            GraphLoader(*arguments)
