"""Laplacians, their spectra, and the graph Fourier transform."""

from typing import NamedTuple

import numpy as np
import scipy  # its parts load on first use
import torch
from torch import Tensor

from edgewise.errors import InputError
from edgewise.graph.graph import Graph, as_edges
from edgewise.sparse import Edges
from edgewise.sparse.checks import check_count, check_rows


class Spectrum(NamedTuple):
    """Eigenvalues of a Laplacian in rising order, and their eigenvectors as columns, in float64."""

    values: Tensor
    vectors: Tensor

    def transform(self, x: Tensor) -> Tensor:
        """`Uᵀ x`: how much of each eigenvector a signal on the nodes holds."""
        check_rows("The signal", x, len(self.vectors), "node")
        return self.vectors.to(x).T @ x

    def inverse(self, coefficients: Tensor) -> Tensor:
        """`U coefficients`: the signal on the nodes."""
        check_rows("coefficients", coefficients, len(self.values), "eigenvector")
        return self.vectors.to(coefficients) @ coefficients


def laplacian(edges: Edges | Graph, normalized: bool = True) -> Edges:
    """`I − D^-1/2 A D^-1/2`, or else `D − A`, as the edges whose `sum(x)` is `L x`."""
    edges = as_edges(edges)
    edges.refuse_block("A Laplacian")
    if normalized:
        return edges.balanced().times(-1.0).plus_identity()
    nodes, adjacency = torch.arange(edges.n_dst, device=edges.device), edges.times(-1.0).weight
    assert adjacency is not None
    weight = torch.cat([adjacency, edges.degree().to(adjacency)])
    return Edges.from_pairs(torch.cat([edges.src, nodes]), torch.cat([edges.dst, nodes]), len(nodes), weight)


def spectrum(
    edges: Edges | Graph, m: int | None = None, *, normalized: bool = True, trivial: bool = True
) -> Spectrum:
    """The Laplacian's `m` lowest eigenpairs, or all that there are. Directed edges count as `(A + Aᵀ) / 2`.

    Without `trivial`, the lowest of each connected component is left out: it marks only that component.
    """
    from edgewise.graph.eigen import lowest

    edges = as_edges(edges)
    n = edges.n_dst
    m = n if m is None else min(check_count("The number of eigenvectors", m), n)
    (values,), vectors = lowest(laplacian_matrix(edges, normalized), np.zeros(n, int), 1, m, int(not trivial))
    found = ~np.isnan(values)
    return Spectrum(torch.from_numpy(values[found].clip(min=0)), torch.from_numpy(vectors[:, found]))


def largest_eigenvalues(edges: Edges) -> Tensor:
    """`λ_max` of the normalised Laplacian of each graph of a batch, or 0 for a graph without nodes."""
    from edgewise.graph.eigen import lowest

    mirrored = 2 * scipy.sparse.eye_array(edges.n_dst, format="csr") - laplacian_matrix(edges)
    values, _ = lowest(mirrored, *owners(edges), 1)
    return torch.from_numpy(np.nan_to_num(2 - values[:, 0]))


def adjacency_matrix(edges: Edges) -> "scipy.sparse.csr_array":
    """`(A + Aᵀ) / 2`, for SciPy."""
    edges.refuse_block("A spectrum")
    edges.refuse_negative_weights()
    edges = edges.to("cpu")
    weight = torch.ones(len(edges)) if edges.weight is None else edges.weight
    if weight.requires_grad:
        raise InputError("Eigenvectors pass no gradient to learned edge weights. Use a polynomial filter.")
    ends = edges.dst.numpy(), edges.src.numpy()
    half = scipy.sparse.csr_array((weight.double().numpy() / 2, ends), (edges.n_dst, edges.n_src))
    return half + half.T


def laplacian_matrix(edges: Edges, normalized: bool = True) -> "scipy.sparse.csr_array":
    """The Laplacian of `adjacency_matrix`."""
    A = adjacency_matrix(edges)
    degree = A.sum(1)
    if not normalized:
        return scipy.sparse.csr_array(scipy.sparse.diags_array(degree, shape=A.shape) - A)
    scale = np.where(degree > 0, degree, np.inf) ** -0.5
    return scipy.sparse.csr_array(scipy.sparse.eye_array(len(degree)) - A * scale[:, None] * scale)


def owners(edges: Edges) -> tuple[np.ndarray, int]:
    """The graph of a batch that each node is in, and the number of graphs."""
    graphs = edges.pooling()
    return graphs.dst.cpu().numpy(), graphs.n_dst
