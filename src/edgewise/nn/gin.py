from typing import cast

import torch
from torch import Tensor, nn

from edgewise.nn.linear import Linear, must_be_called
from edgewise.nn.norms import BatchNorm
from edgewise.sparse import Edges
from edgewise.sparse.dropout import Rectifier, dropout
from edgewise.sparse.features import densified
from edgewise.sparse.linear import linear


class GIN(nn.Module):
    """Graph isomorphism network (Xu et al., 2019).

        h_i' = MLP((1 + ε) h_i + Σ_j w_ij h_j)

    The MLP is two linear maps around a ReLU, `hidden` wide: by default `out_dim`, and at least 16.
    `batch_norm` normalises before the ReLU, as the paper does.
    """

    hops = 1

    def __init__(
        self,
        in_dim: int,
        out_dim: int,
        epsilon: float = 0.0,
        learn_epsilon: bool = False,
        hidden: int = 0,
        batch_norm: bool = False,
    ) -> None:
        super().__init__()
        hidden = hidden or max(out_dim, 16)
        self.first, self.second = Linear(in_dim, hidden), Linear(hidden, out_dim)
        self.norm = BatchNorm(hidden) if batch_norm else None
        self.epsilon = nn.Parameter(torch.tensor(float(epsilon))) if learn_epsilon else epsilon

    def forward(self, x: Tensor, edges: Edges) -> Tensor:
        if isinstance(self.epsilon, Tensor) or self.epsilon:
            h = self._mapped_sum(x, edges)
        elif self.norm is None:
            return self.second(self.first.of_sum(x, edges.plus_identity(), then=Rectifier()))
        else:
            h = self.first.of_sum(x, edges.plus_identity())
        return self._finish(h)

    def _mapped_sum(self, x: Tensor, edges: Edges) -> Tensor:
        """The sum with any ε, through the MLP's first linear map."""
        if must_be_called(self.first):
            x = densified(x)
            return self.first(edges.sum(x, onto=(1 + self.epsilon) * edges.dst_rows(x)))
        h = linear(x, self.first.weight)
        return edges.sum(h, onto=(1 + self.epsilon) * edges.dst_rows(h) + cast(Tensor, self.first.bias))

    def _finish(self, h: Tensor) -> Tensor:
        """The MLP after its first linear map."""
        return self.second(dropout(h if self.norm is None else self.norm(h), 0, relu=True))
