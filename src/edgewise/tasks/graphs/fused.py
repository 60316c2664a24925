"""A GIN stage with batch normalisation as one step of autograd.

On a batch of small graphs, calling its seven operations one by one costs as much as their arithmetic.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.autograd.function import Function, once_differentiable

from edgewise.nn import GIN, GINE, GNN
from edgewise.nn.graphnet import State
from edgewise.nn.norms import BatchNorm
from edgewise.sparse import Edges, cpu
from edgewise.sparse.cpu.dense import _REGISTERS
from edgewise.sparse.cpu.memory import AVX2, lanes_for
from edgewise.sparse.dropout import dropout
from edgewise.sparse.pattern import Matrix
from edgewise.tasks.graphs import fused_kernels as kernels

Array = np.ndarray
_WIDEST, _PIECES = 512, 16


def fuse(stack: GNN) -> GNN:
    """`stack`, in which each stage that suits it trains faster and computes the same."""
    for k, stage in enumerate(stack.stages):
        layer: Any = stage.layer
        plain = (
            type(layer) in (GIN, GINE) and layer.norm is not None and not isinstance(layer.epsilon, Tensor)
        )
        if plain and not layer.epsilon and isinstance(stage.norm, BatchNorm) and stage.relu:
            stack.stages[k] = _Stage(stage)
    return stack


class _Stage(nn.Module):
    def __init__(self, stage: Any) -> None:
        super().__init__()
        self.stage = stage
        self.suits = AVX2 and max(stage.layer.first.weight.shape) <= _WIDEST
        self.suits &= len(set(stage.layer.second.weight.shape)) == 1

    @property
    def layer(self) -> Any:
        return self.stage.layer

    def forward(self, state: State, edges: Edges, x0: Tensor | None) -> State:
        x: Any = state.nodes
        stage = self.stage
        layer = stage.layer
        dense = (
            x.is_cpu and x.layout == torch.strided and x.dtype == layer.first.weight.dtype == torch.float32
        )
        shaped = x.shape == (edges.n_dst, len(layer.first.weight)) and edges.n_src == edges.n_dst > 1
        if not (self.training and self.suits and dense and shaped and edges.memo is not None):
            return stage(state, edges, x0)
        onto = stage.skip(x) if stage.skip is not None else x if stage.residual else None
        sums = None
        if isinstance(layer, GINE):
            x = edges.rectified_sum(x, layer.edge, onto=x)
        else:
            sums = edges.plus_identity().matrix.cast(x.dtype)
        units = _Unit(layer.first, layer.norm), _Unit(layer.second, stage.norm)
        h = _Fused.apply(sums, units, x, onto, *units[0].weights, *units[1].weights)
        return State(dropout(h, stage.p), state.edges, state.globals)


class _Fused(Function):
    @staticmethod
    def forward(
        ctx: Any, sums: Matrix | None, units: Any, x: Tensor, onto: Tensor | None, *_: Tensor
    ) -> Tensor:
        ctx.sums, ctx.units, ctx.own = sums, units, onto is x and sums is not None
        x = x.contiguous() if sums is None else cpu.spmm(sums.pattern, sums.values, x.contiguous(), None)
        rows = cpu.empty((4, len(x), units[0].width), x.dtype).numpy()
        units[0].forward(x.detach().numpy(), None, rows[0], rows[1])
        units[1].forward(
            rows[1], None if onto is None else onto.detach().contiguous().numpy(), rows[2], rows[3]
        )
        return torch.from_numpy(rows[3])

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        (first, second), (_, _, wants_x, wants_onto, *_) = ctx.units, ctx.needs_input_grad
        del ctx.units  # the pass overwrites what a second one would need
        for_x = None
        if wants_x:  # a gradient takes the place of its rows, which are then in the cache, if they are ours
            for_x = cpu.empty(first.x.shape, grad.dtype) if ctx.sums is None else torch.from_numpy(first.x)
        for_second = second.backward(grad.contiguous().numpy(), second.x)
        for_first = first.backward(second.x, first.x[:0] if for_x is None else for_x.numpy())
        for_onto = torch.from_numpy(second.y) if wants_onto else None
        if for_x is not None and ctx.sums is not None:
            back = ctx.sums.transposed()
            for_x = cpu.spmm(back.pattern, back.values, for_x, for_onto if ctx.own else None)
        return None, None, for_x, None if ctx.own else for_onto, *for_first, *for_second


class _Unit:
    """One pass through a linear map, a normalisation and a ReLU. The map's bias cancels, gradient and all."""

    def __init__(self, linear: Any, norm: Any) -> None:
        self.linear, self.norm, self.weights = linear, norm, (linear.weight, norm.bias, norm.weight)
        self.width = self.weights[0].shape[1]
        self.lanes = (lanes_for(self.width, 4, _REGISTERS),)

    def forward(self, x: Array, onto: Array | None, y: Array, out: Array) -> None:
        (self.w, beta, gamma), norm = (each.detach().numpy() for each in self.weights), self.norm
        self.x, self.y, self.terms = x, y, np.empty((4, self.width), np.float32)
        self.blocks = np.empty((2 * -(-len(x) // kernels.BLOCK), self.width), np.float32)
        self.work = 2 * y.size
        onto = np.zeros((1, self.width), np.float32) if onto is None else onto  # one build serves both
        kernels.project(self.lanes, x, self.w, onto, y, self.blocks, work=self.work)
        state = self.linear.bias, gamma, beta, norm.running_mean, norm.running_var, norm.momentum, norm.eps
        kernels.activate(self.lanes, y, self.blocks, *state, self.terms, out, work=self.work)

    def backward(self, grad: Array, for_x: Array) -> list[Tensor]:
        """The gradients of `weights`."""
        for_norm = np.empty((2, self.width), np.float32)
        w_t = _aligned(*self.w.T.shape)
        w_t[:] = self.w.T
        for_w = _aligned(min(_PIECES, 1 << (len(self.blocks) // 32).bit_length()), *self.w.shape)
        given = grad, self.y, self.terms, self.blocks
        kernels.gather(self.lanes, *given, work=self.work)
        kernels.propagate(self.lanes, *given, self.x.T, w_t, for_norm, for_w, for_x, work=self.work)
        return [torch.from_numpy(each) for each in (for_w.sum(0), *for_norm)]


def _aligned(*shape: int) -> Array:
    """Unlike NumPy, torch starts an array on a cache line, and a vector that spans two is slow."""
    return torch.empty(shape, dtype=torch.float32, device="cpu").numpy()
