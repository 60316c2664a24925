"""The small graphs that a policy learns on: pieces of the user's graph, and random ones."""

import numpy as np
import torch
from scipy import sparse

from edgewise.sparse import Edges
from edgewise.tasks.solve.state import State, as_matrix

SIZES = 20, 50
_TRIES = 8  # for each node of a piece


def practice(whole: State, count: int, random: np.random.Generator) -> State:
    """A third each of pieces, Barabási-Albert and Erdős-Rényi graphs, with weights drawn from `whole`."""
    import networkx as nx

    edges, matrix, graphs, of_nodes = whole.edges, as_matrix(whole.edges), [], []
    weights = None if edges.weight is None or not len(edges) else edges.weight.numpy()
    for k in range(count):
        n = int(random.integers(*SIZES, endpoint=True))
        if k % 3 == 0 and len(edges):
            nodes = piece(edges, n, random)
            graphs.append(matrix[nodes][:, nodes])
        else:
            nodes = random.integers(edges.n_dst, size=n)
            links, seed = int(random.integers(2, 6)), int(random.integers(2**32))
            if k % 3 == 1:
                graph = nx.barabasi_albert_graph(n, links, seed)
            else:
                graph = nx.gnm_random_graph(n, links * n, seed)
            graphs.append(_symmetric(np.array(graph.edges), n, weights, random))
        of_nodes.append(nodes)
    joined = sparse.block_diag(graphs, "csr")
    edges = Edges.from_csr(
        joined.indptr, joined.indices, joined.shape[0], None if weights is None else joined.data
    )
    offsets = np.cumsum([0, *map(len, of_nodes)])
    return State.start(edges.with_offsets(offsets), whole.weight[torch.from_numpy(np.concatenate(of_nodes))])


def piece(edges: Edges, n: int, random: np.random.Generator) -> np.ndarray:
    """Up to `n` nodes, each a random neighbour of an earlier one."""
    indptr, src = edges.pattern.indptr.numpy(), edges.pattern.src.numpy()
    nodes = [int(src[random.integers(len(src))])]
    for member, edge in random.random((_TRIES * n, 2)).tolist():
        i = nodes[int(member * len(nodes))]
        j = int(src[indptr[i] + int(edge * (indptr[i + 1] - indptr[i]))])
        if len(nodes) < n and j not in nodes:
            nodes.append(j)
    return np.array(nodes)


def _symmetric(
    pairs: np.ndarray, n: int, weights: np.ndarray | None, random: np.random.Generator
) -> sparse.csr_array:
    values = np.ones(len(pairs)) if weights is None else random.choice(weights, len(pairs))
    half = sparse.coo_array((values, tuple(pairs.T)), (n, n))
    return half + half.T
