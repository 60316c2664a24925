from math import log

import torch
from torch import Tensor, nn

from edgewise.errors import InputError
from edgewise.sparse import Edges
from edgewise.sparse.checks import check_share
from edgewise.sparse.features import densified
from edgewise.sparse.linear import check_width, linear


class GCNII(nn.Module):
    """Deep GCN with an initial residual and an identity mapping (Chen et al., 2020).

        h' = ((1 − α) Â h + α h_0) ((1 − β) I + β W),    β = log(λ / l + 1)

    `Â` is GCN's normalised adjacency, `λ` the `strength` and `l` the layer's `depth`, from 1. The width
    cannot change, so `GNN` puts a linear map before and after, and passes the first one's output as `x0`.
    """

    hops = 1
    keeps_width = True

    def __init__(
        self, in_dim: int, out_dim: int, alpha: float = 0.1, strength: float = 0.5, depth: int = 1
    ) -> None:
        super().__init__()
        if in_dim != out_dim or strength < 0 or depth < 1:
            raise InputError(
                "GCNII needs two equal widths, a strength of 0 or more and a depth of 1 or more."
            )
        self.alpha, self.beta = check_share("alpha", alpha), log(strength / depth + 1)
        bound = max(in_dim, 1) ** -0.5
        self.weight = nn.Parameter(torch.empty(in_dim, in_dim).uniform_(-bound, bound))

    def forward(self, x: Tensor, edges: Edges, x0: Tensor | None = None) -> Tensor:
        """`x0` is by default `x`. Of a block, its first rows are used."""
        check_width(x, len(self.weight))
        x = densified(x)
        x0 = x if x0 is None else densified(x0)
        x0 = x0 if len(x0) == edges.n_dst else x0[: edges.n_dst]
        # α moves into the small matrix, which spares a pass over `x0` and another over its gradient.
        α, β, scale = self.alpha, self.beta, self.alpha or 1
        mixed = edges.normalized().times((1 - α) / scale).sum(x, onto=x0 if α else None)
        mapping = scale * β * self.weight
        mapping.diagonal().add_(scale * (1 - β))
        return linear(mixed, mapping)
