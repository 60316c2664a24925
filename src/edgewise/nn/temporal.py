"""Layers for windows of time on one graph.

Values are nodes × windows × steps × width. With the nodes first, one sparse product serves a whole batch.
"""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn

from edgewise.nn.linear import Linear, glorot
from edgewise.sparse import Edges
from edgewise.sparse.dropout import dropout
from edgewise.sparse.pattern import remembered


def across(linear: Linear, x: Tensor, onto: Tensor | None = None) -> Tensor:
    """A linear map of the last axis."""
    rows = linear(x.flatten(0, -2), onto=None if onto is None else onto.flatten(0, -2))
    return rows.view(*x.shape[:-1], -1)


class Exchange(nn.Module):
    """Each node adds a mean of its neighbours, whose weights it learns from who they are.

        h_i' = h_i + Σ_r Σ_{j∈N_r(i)} α_ij h_j W_r        α_ij ∝ w_ij exp(z_jᵀ B_r z_i)

    `z` has a row for each node, and `edges` holds the edges of each direction `r`.
    """

    def __init__(self, width: int, identity: int, directions: int = 1) -> None:
        super().__init__()
        self.maps = nn.ModuleList(Linear(width, width, bias=False) for _ in range(directions))
        self.affinity = glorot(directions, identity, identity)

    def forward(self, h: Tensor, edges: Sequence[Edges], z: Tensor) -> Tensor:
        out = h
        for linear, B, each in zip(self.maps, self.affinity, edges, strict=True):
            assert isinstance(linear, Linear)
            alpha = each.attention(each.dot(z @ B, z))
            out = across(linear, each.unweighted().sum(h, alpha), onto=out)
        return out


class EachStep(nn.Module):
    """`h' = h + layer(h)` with any layer, on a copy of the graph for each window and step."""

    def __init__(self, layer: Callable[..., nn.Module], width: int, directions: int = 1) -> None:
        super().__init__()
        self.layers = nn.ModuleList(layer(width, width) for _ in range(directions))

    def forward(self, h: Tensor, edges: Sequence[Edges], z: Tensor) -> Tensor:
        stacked = h.flatten(1, -2).transpose(0, 1)
        rows = stacked.flatten(0, 1)
        parts = (
            layer(rows, _copies(each, len(stacked))) for layer, each in zip(self.layers, edges, strict=True)
        )
        return sum((part.view(stacked.shape).transpose(0, 1).reshape(h.shape) for part in parts), h)


class TemporalConv(nn.Module):
    """Convolutions in time of width and stride 2, each followed by an exchange along the edges.

        h_t' = exchange(ReLU([h_2t, h_2t+1] W + b))

    That is the part of a dilated causal stack (Wu et al., 2019) on which its last output depends. With `L`
    exchanges it takes `2^L` steps to one.
    """

    def __init__(self, width: int, exchanges: Sequence[nn.Module], p: float = 0.0) -> None:
        super().__init__()
        self.exchanges, self.p, self.steps = nn.ModuleList(exchanges), p, 2 ** len(exchanges)
        self.convolutions = nn.ModuleList(Linear(2 * width, width) for _ in exchanges)

    def forward(self, h: Tensor, edges: Sequence[Edges] | None, z: Tensor) -> Tensor:
        for convolution, exchange in zip(self.convolutions, self.exchanges, strict=True):
            assert isinstance(convolution, Linear)
            pairs = h.view(*h.shape[:2], -1, 2 * h.shape[3])
            h = dropout(across(convolution, pairs), self.p, self.training, relu=True)
            h = h if edges is None else exchange(h, edges, z)
        return h.squeeze(2)


class GraphGRU(nn.Module):
    """A gated recurrent unit whose input is exchanged along the edges, as in Li et al. (2018).

        s_t = GRU(exchange(h_t + s_t−1), s_t−1)

    It gives the last state. With several exchanges, each unit reads the states of the one before.
    """

    steps = 4

    def __init__(self, width: int, exchanges: Sequence[nn.Module], p: float = 0.0) -> None:
        super().__init__()
        self.exchanges, self.p = nn.ModuleList(exchanges), p
        self.cells = nn.ModuleList(nn.GRUCell(width, width) for _ in exchanges)

    def forward(self, h: Tensor, edges: Sequence[Edges] | None, z: Tensor) -> Tensor:
        steps = list(h.unbind(2))
        for cell, exchange in zip(self.cells, self.exchanges, strict=True):
            state = torch.zeros_like(steps[0])
            for t, x in enumerate(steps):
                x = dropout(x + state, self.p, self.training)
                x = x if edges is None else exchange(x, edges, z)
                state = steps[t] = cell(x.flatten(0, 1), state.flatten(0, 1)).view(state.shape)
        return steps[-1]


@remembered
def _copies(edges: Edges, count: int) -> Edges:
    """So many copies side by side, as a batch."""
    starts = torch.arange(count + 1, device=edges.device) * edges.n_dst
    src, dst = ((starts[:-1, None] + ends).flatten() for ends in (edges.src, edges.dst))
    weight = None if edges.weight is None else edges.weight.repeat(count)
    return Edges.from_pairs(src, dst, count * edges.n_dst, weight).with_offsets(starts)
