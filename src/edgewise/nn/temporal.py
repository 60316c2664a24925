"""Layers for windows of time on one graph.

Values have a row for each node, window and step, in that order. With the nodes first, one sparse product
serves a whole batch. An exchange takes the `Edges` of each direction.
"""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn

from edgewise.nn.linear import Linear, glorot
from edgewise.nn.temporal_fused import gru, shares, sum_beside
from edgewise.sparse import Edges
from edgewise.sparse.dropout import Rectifier, dropout
from edgewise.sparse.pattern import remembered


class Affinity(nn.Module):
    """The edges of each of so many layers, with weights that it learns from who the nodes are.

        α_ij ∝ w_ij exp(z_jᵀ B z_i)

    `z` has a row for each node. Each layer and direction has its own `B`.
    """

    def __init__(self, identity: int, layers: int, directions: int) -> None:
        super().__init__()
        self.forms = nn.ParameterList(
            torch.cat([glorot(identity, identity) for _ in range(layers)], 1).detach()
            for _ in range(directions)
        )

    def forward(self, edges: Sequence[Edges], z: Tensor) -> list[Sequence[Edges]]:
        directions = [
            map(each.reweighted, shares(each, z @ B, z)) for B, each in zip(self.forms, edges, strict=True)
        ]
        return list(zip(*directions, strict=True))


class Exchange(nn.Module):
    """`h_i' = h_i + Σ_r Σ_{j∈N_r(i)} w_ij h_j W_r`, over the directions `r`."""

    def __init__(self, width: int, directions: int = 1) -> None:
        super().__init__()
        self.maps = nn.ModuleList(Linear(width, width, bias=False) for _ in range(directions))

    def forward(self, h: Tensor, edges: Sequence[Edges]) -> Tensor:
        sums = []
        for each in edges:
            total, h = sum_beside(h, each)
            sums.append(total)
        for linear, total in zip(self.maps, sums, strict=True):
            h = linear(total, onto=h)
        return h


class EachStep(nn.Module):
    """`h' = h + layer(h)` with any layer, on a copy of the graph for each window and step."""

    def __init__(self, layer: Callable[..., nn.Module], width: int, directions: int = 1) -> None:
        super().__init__()
        self.layers = nn.ModuleList(layer(width, width) for _ in range(directions))

    def forward(self, h: Tensor, edges: Sequence[Edges]) -> Tensor:
        out = h
        for layer, each in zip(self.layers, edges, strict=True):
            copies = len(h) // each.n_dst
            out = out + _transposed(layer(_transposed(h, each.n_dst), _copies(each, copies)), copies)
        return out


class TemporalConv(nn.Module):
    """Convolutions in time of width and stride 2, each followed by an exchange along its own edges.

        h_t' = exchange(ReLU([h_2t, h_2t+1] W + b))

    That is the part of a dilated causal stack (Wu et al., 2019) on which its last output depends. With `L`
    exchanges it takes `2^L` steps to one.
    """

    def __init__(self, width: int, exchanges: Sequence[nn.Module], p: float = 0.0) -> None:
        super().__init__()
        self.exchanges, self.p, self.steps = nn.ModuleList(exchanges), p, 2 ** len(exchanges)
        self.convolutions = nn.ModuleList(Linear(2 * width, width) for _ in exchanges)

    def forward(self, h: Tensor, edges: Sequence[Sequence[Edges]]) -> Tensor:
        for convolution, exchange, own in zip(self.convolutions, self.exchanges, edges, strict=True):
            h = convolution(h.view(-1, 2 * h.shape[1]), then=Rectifier(self.p * self.training))
            h = exchange(h, own)
        return h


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

    def forward(self, h: Tensor, edges: Sequence[Sequence[Edges]]) -> Tensor:
        steps = list(h.view(-1, self.steps, h.shape[1]).unbind(1))
        for cell, exchange, own in zip(self.cells, self.exchanges, edges, strict=True):
            state = torch.zeros_like(steps[0])
            for t, x in enumerate(steps):
                state = steps[t] = gru(cell, exchange(dropout(x + state, self.p, self.training), own), state)
        return steps[-1]


def _transposed(rows: Tensor, groups: int) -> Tensor:
    """Rows that lie in so many groups, as the first of each, then the second of each, and so on."""
    return rows.unflatten(0, (groups, -1)).transpose(0, 1).flatten(0, 1)


@remembered
def _copies(edges: Edges, count: int) -> Edges:
    """So many copies side by side, as a batch."""
    starts = torch.arange(count + 1, device=edges.device) * edges.n_dst
    src, dst = ((starts[:-1, None] + ends).flatten() for ends in (edges.src, edges.dst))
    weight = None if edges.weight is None else edges.weight.repeat(count)
    return Edges.from_pairs(src, dst, count * edges.n_dst, weight).with_offsets(starts)
