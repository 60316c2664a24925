import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import edgewise as ew
from edgewise.sampling import random_walks


def dense(seed, n, density, weighted):
    random = np.random.default_rng(seed)
    weights = (random.random((n, n)) < density) * (random.random((n, n)) + 0.1 if weighted else 1.0)
    src, dst = random.permutation(np.argwhere(weights)).T
    return weights, ew.Edges.from_pairs(src, dst, n, weights[src, dst] if weighted else None)


@given(st.integers(0, 999), st.integers(1, 9), st.floats(0, 1), st.sampled_from([1e-6, 0.5, 1e6]))
def test_a_walk_follows_edges_and_ends_only_at_a_dead_end(seed, n, density, q):
    weights, edges = dense(seed, n, density, True)
    walks = random_walks(edges, np.arange(n), 6, p=2, q=q, seed=seed).numpy()
    assert walks[:, 0].tolist() == list(range(n))
    for here, there in zip(walks[:, :-1].ravel(), walks[:, 1:].ravel(), strict=True):
        assert weights[here, there] > 0 if there >= 0 else here < 0 or not weights[here].any()


@pytest.mark.parametrize(
    ("p", "q", "weighted"), [(1, 1, False), (0.25, 4, False), (4, 0.25, True), (1e-4, 2, True), (3, 1, True)]
)
def test_steps_have_the_papers_probabilities(p, q, weighted):
    weights, edges = dense(1, 6, 0.6, weighted)
    walks = random_walks(edges, np.arange(120_000) % 6, 3, p=p, q=q, seed=0).numpy()
    counts = np.zeros((6, 6, 6))
    np.add.at(counts, tuple(walks.T), 1)
    bias = np.where(np.eye(6), 1 / p, np.where(weights > 0, 1, 1 / q))
    second = weights[None] * bias[:, None]
    chances = (weights / weights.sum(1)[:, None])[..., None] * second / second.sum(2, keepdims=True)
    assert (np.abs(counts - 20_000 * chances) <= 4.5 * np.sqrt(20_000 * chances) + 1).all()


def test_a_seed_gives_the_same_walks_on_any_number_of_threads():
    edges, before, found = dense(0, 50, 0.2, False)[1], torch.get_num_threads(), []
    try:
        for threads, seed in (1, 0), (2, 0), (2, 1):
            torch.set_num_threads(threads)
            torch.manual_seed(seed)
            found.append(random_walks(edges, np.arange(2000) % 50, 20))
    finally:
        torch.set_num_threads(before)
    assert torch.equal(found[0], found[1]) and not torch.equal(found[1], found[2])


def test_an_edge_without_weight_is_never_taken_and_bad_input_is_refused():
    edges = ew.Edges.from_pairs([0, 0, 1], [1, 2, 0], 3, [1.0, 0.0, 0.0])
    assert random_walks(edges, [0] * 20, 3).unique(dim=0).tolist() == [[0, 1, -1]]
    for call in (
        lambda: random_walks(edges, [3], 3),
        lambda: random_walks(edges, [0], 0),
        lambda: random_walks(edges, [0], 3, p=0),
        lambda: random_walks(edges.with_weight([1, -1, 1]), [0], 3),
    ):
        with pytest.raises(ew.InputError):
            call()
