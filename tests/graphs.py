"""Small graphs, and their dense forms, that several test modules share."""

import torch
from hypothesis import strategies as st

import edgewise as ew


def random_edges(n_src, n_dst=None, m=None, seed=0, weighted=False, dtype=torch.float64):
    """Random edges with repeats, self-loops and, often, nodes that have none."""
    n_dst = n_src if n_dst is None else n_dst
    m = (3 * n_dst if m is None else m) if n_src and n_dst else 0
    random = torch.Generator().manual_seed(seed)
    src, dst = (torch.randint(max(n, 1), (m,), generator=random) for n in (n_src, n_dst))
    weight = torch.rand(m, generator=random, dtype=dtype) + 0.5 if weighted else None
    return ew.Edges.from_pairs(src, dst, (n_src, n_dst), weight)


def undirected(pairs, n, weight=None):
    src, dst = torch.tensor(pairs, dtype=torch.long).reshape(-1, 2).T
    weight = None if weight is None else torch.tensor(weight * 2, dtype=torch.float64)
    return ew.Edges.from_pairs(torch.cat([src, dst]), torch.cat([dst, src]), n, weight)


def dense(edges):
    """The float64 matrix whose entry [i, j] is the total weight of j → i."""
    weight = torch.ones(len(edges)) if edges.weight is None else edges.weight
    matrix = torch.zeros(edges.n_dst, edges.n_src, dtype=torch.float64)
    return matrix.index_put((edges.dst, edges.src), weight.double(), accumulate=True)


def normal(*shape, seed=1, dtype=torch.float64):
    return torch.randn(shape, generator=torch.Generator().manual_seed(seed), dtype=dtype)


AWKWARD = {
    "no nodes": lambda: undirected([], 0),
    "one lone node": lambda: undirected([], 1),
    "no edges": lambda: undirected([], 4),
    "path": lambda: undirected([(0, 1), (1, 2), (2, 3)], 4),
    "star and a lone node": lambda: undirected([(0, k) for k in range(1, 6)], 7),
    "weighted, with a zero": lambda: undirected([(0, 1), (1, 2), (2, 0), (3, 4)], 5, [2.0, 0.5, 3.0, 0.0]),
    "loops and repeats": lambda: ew.Edges.from_pairs([0, 0, 0, 1, 2, 2], [0, 1, 1, 2, 2, 0], 3),
    "random and weighted": lambda: random_edges(9, weighted=True),
}

any_edges = st.builds(
    random_edges,
    st.integers(0, 12),
    st.integers(0, 12),
    st.integers(0, 60),
    st.integers(0, 99),
    st.booleans(),
)
