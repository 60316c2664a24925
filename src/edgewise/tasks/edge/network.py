"""The edge task's network."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from edgewise.nn import GNN, Linear, dropout
from edgewise.sparse import Edges


class EdgeNetwork(nn.Module):
    """`MLP(z_src, z_dst, z_src ⊙ z_dst, e)`, where a stack gives `z` and `e` describes the row itself."""

    def __init__(self, stack: GNN, hidden: int, row_dim: int, out_dim: int, p: float) -> None:
        super().__init__()
        self.stack, self.p = stack, p
        self.of_ends, self.of_row = Linear(3 * hidden, hidden, bias=False), Linear(row_dim, hidden)
        self.middle, self.last = Linear(hidden, hidden), Linear(hidden, out_dim)

    def forward(
        self, x: Tensor, edges: Edges | Sequence[Edges], ends: Sequence[Edges], row: Tensor
    ) -> Tensor:
        """`ends` take the stack's rows to each edge row: from its source, and from its destination."""
        z = self.stack(x, edges)
        src, dst = (end.sum(z) for end in ends)
        return self.of_rows(src, dst, row)

    def of_rows(self, src: Tensor, dst: Tensor, row: Tensor) -> Tensor:
        h = self.of_ends(torch.cat([src, dst, src * dst], 1), onto=self.of_row(row))
        h = self.middle(dropout(h, self.p, self.training, relu=True))
        return self.last(dropout(h, self.p, self.training, relu=True))
