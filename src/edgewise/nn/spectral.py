from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from edgewise.errors import InputError
from edgewise.graph.fourier import adjacency_matrix, spectrum
from edgewise.nn.linear import Linear
from edgewise.sparse import Edges
from edgewise.sparse.checks import check_count
from edgewise.sparse.eager import eager
from edgewise.sparse.linear import linear
from edgewise.sparse.pattern import remembered

_TIED = 1e-8


class Spectral(nn.Module):
    """A filter in the Laplacian's eigenbasis (Bruna et al., 2014).

        h' = U (ŵ ⊙ Uᵀ h W) + b

    `U` holds the eigenvector that marks each connected component, a lone node too, and the `eigenvectors`
    lowest of the others. `ŵ` has a row per eigenspace, and an eigenspace that the count would cut is left
    out, so nothing depends on a solver's choice of basis. The layer belongs to the first graph that it
    sees, however its nodes are numbered, and refuses any other.
    """

    hops = None
    sizes: Tensor
    eigenvalues: Tensor

    def __init__(self, in_dim: int, out_dim: int, eigenvectors: int = 64) -> None:
        super().__init__()
        self.linear, self.bias = Linear(in_dim, out_dim, bias=False), nn.Parameter(torch.zeros(out_dim))
        self.gain = nn.Parameter(torch.ones(1 + check_count("eigenvectors", eigenvectors), out_dim))
        self.register_buffer("sizes", torch.full((3,), -1))
        self.register_buffer("eigenvalues", torch.full((eigenvectors,), -1.0))

    def forward(self, x: Tensor, edges: Edges) -> Tensor:
        h, (components, U, U_t, space, _) = self.linear(x), self._own_basis(edges)
        flat = components.reversed().sum(self.gain[0] * components.sum(h), onto=self.bias)
        return linear(U, self.gain.index_select(0, space) * linear(U_t, h.to(U.dtype)), flat)

    def response(self) -> tuple[Tensor, Tensor]:
        """The distinct eigenvalues, and the gain at each, with a column for each output."""
        values = self.eigenvalues[self.eigenvalues >= 0]
        return torch.cat([values.new_zeros(1), values]), self.gain.detach()[: len(values) + 1]

    @eager
    def _own_basis(self, edges: Edges) -> "_Basis":
        is_new, sizes = self.sizes[0] < 0, _sizes(edges)
        if is_new or torch.equal(sizes, self.sizes):
            basis = _basis(edges, len(self.eigenvalues), self.gain.dtype)
            if is_new:
                self.sizes.copy_(sizes)
                self.eigenvalues.copy_(basis.values)
            if torch.allclose(basis.values, self.eigenvalues, rtol=0, atol=1e-6):
                return basis
        nodes, n_edges, _ = self.sizes.tolist()
        raise InputError(
            f"A spectral layer works only on the graph that it was fitted on ({nodes:,} nodes, {n_edges:,} "
            "directed edges), and this is another. The cheb and poly models carry over between graphs."
        )


class _Basis(NamedTuple):
    components: Edges  # from the nodes to each component's coefficient
    vectors: Tensor
    transposed: Tensor
    space: Tensor  # the eigenspace of each vector, from 1
    values: Tensor  # of each eigenspace, padded with -1


@remembered
def _sizes(edges: Edges) -> Tensor:
    edges.refuse_block("A spectral layer")
    counts = edges.pattern.counts()
    return torch.tensor([edges.n_dst, len(edges), int(counts.square().sum())], device=edges.device)


@remembered
def _basis(edges: Edges, m: int, dtype: torch.dtype) -> _Basis:
    from scipy.sparse.csgraph import connected_components

    A = adjacency_matrix(edges)
    count, component = connected_components(A, directed=False)
    degree = np.where(A.sum(1) > 0, A.sum(1), 1)
    share = np.sqrt(degree / np.bincount(component, degree)[component])
    components = Edges.from_pairs(np.arange(len(share)), component, (len(share), count), share)

    λ, U = spectrum(edges, m + 1, trivial=False)
    starts = λ.diff(prepend=λ.new_full((1,), -1)) > _TIED
    space = starts.cumsum(0)
    whole = space < space[m] if len(space) > m else space > 0
    values = λ.new_full((m,), -1)
    values[: int((starts & whole).sum())] = λ[starts & whole]
    U, values = (t.to(dtype).to(edges.device) for t in (U[:, whole], values))
    return _Basis(components.to(edges.device), U, U.T.contiguous(), space[whole].to(edges.device), values)
