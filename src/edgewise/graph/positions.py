"""Positional encodings: a few numbers for each node that say where it sits in its graph."""

import numpy as np
import torch
from torch import Tensor

from edgewise.errors import InputError
from edgewise.graph.fourier import adjacency_matrix, laplacian_matrix, owners
from edgewise.graph.graph import Graph, as_edges
from edgewise.sparse import Edges
from edgewise.sparse.checks import check_count

_WALKS_AT_ONCE = 128
_MOST_WALK_WORK = 5 * 10**11  # multiply-adds: a few minutes


def laplacian_positions(edges: Edges | Graph, dim: int) -> Tensor:
    """Each graph's `dim` lowest non-trivial eigenvectors of `L_sym` (Dwivedi et al., 2020), then zeros.

    Each has a mean square of 1, and the sign that makes its cubes sum above zero. Where the graph's own
    symmetry leaves the sign open, or an eigenvalue repeats, the choice depends on the nodes' order.
    """
    from edgewise.graph.eigen import lowest

    edges = as_edges(edges)
    graphs = edges.to("cpu").pooling()
    _, vectors = lowest(laplacian_matrix(edges), *owners(edges), check_count("dim", dim), skip=1)
    U = torch.from_numpy(vectors)
    scale = graphs.degree().sqrt()[:, None].double()
    return (U * graphs.at_dst(scale.where(graphs.sum(U**3) >= 0, -scale))).float().to(edges.device)


def walk_positions(edges: Edges | Graph, dim: int) -> Tensor:
    """The chance that a random walk is back at its start after 1 to `dim` steps (Dwivedi et al., 2022)."""
    from scipy.sparse.csgraph import connected_components

    edges = as_edges(edges)
    n, out = edges.n_dst, torch.zeros(edges.n_dst, check_count("dim", dim), device=edges.device)
    # Walks in different components never meet, so a column carries one from each.
    _, component = connected_components(adjacency_matrix(edges), directed=False)
    order = np.argsort(component, kind="stable")
    place = np.empty(n, np.int64)
    place[order] = np.arange(n) - np.searchsorted(component[order], component[order])
    largest = place.max(initial=-1) + 1
    if float(largest) * (len(edges) + n) * dim > _MOST_WALK_WORK:
        raise InputError(
            f"Walks from each of {largest:,} connected nodes would take too long. Use Laplacian positions."
        )
    for first in range(0, largest, _WALKS_AT_ONCE):
        starts = np.flatnonzero((first <= place) & (place < first + _WALKS_AT_ONCE))
        nodes, columns = (torch.from_numpy(a).to(edges.device) for a in (starts, place[starts] - first))
        chances = out.new_zeros(n, min(_WALKS_AT_ONCE, largest))
        chances[nodes, columns] = 1
        for step in range(dim):
            chances = edges.mean(chances)
            out[nodes, step] = chances[nodes, columns]
    return out


POSITIONS = {"laplacian": laplacian_positions, "walk": walk_positions}
