"""Steps of the temporal layers that each take one kernel on the CPU, and plain operations elsewhere."""

from functools import partial
from typing import Any, cast

import torch
from torch import Tensor
from torch.autograd import Function

from edgewise.sparse import Edges
from edgewise.sparse.dispatch import backend
from edgewise.sparse.dropout import dropout
from edgewise.sparse.eager import eager
from edgewise.sparse.gradients import needs_gradient, sddmm, spmm, through
from edgewise.sparse.linear import linear
from edgewise.sparse.pattern import Matrix, Pattern

_FEW = 24  # inputs of a step or a window, past which a matrix product beats the fused kernel
_MIDDLING = range(256, 30_000)  # edges, few enough that launches cost more than one thread's arithmetic
_ROWS = 2048  # below which a fit is over before more kernels would have compiled


@eager
def gru(cell: Any, x: Tensor, state: Tensor) -> Tensor:
    """`cell(x, state)` for a `GRUCell`."""
    if len(x) < _ROWS or not _is_plain(x, state, cell.weight_ih) or torch.is_autocast_enabled("cpu"):
        return cell(x, state)
    a, b = linear(x, cell.weight_ih.T, cell.bias_ih), linear(state, cell.weight_hh.T, cell.bias_hh)
    return _Gates.apply(a, b, state)


@eager
def embedded(inputs: tuple[Tensor, ...], W: Tensor, V: Tensor, z: Tensor) -> tuple[Tensor, Tensor]:
    """A row `h` for each step, and a row `c` for each window, which its steps share.

        c = context V + z,    h_t = ReLU([x_t, gaps_t] W + c)

    The `inputs` are `x`, `gaps` and `context`, and `z` has a row for each node.
    """
    suits = max(len(W), len(V)) <= _FEW and len(inputs[2]) >= _ROWS and not needs_gradient(*inputs)
    if suits and _is_plain(W, V, z, *inputs):
        return _Embedded.apply(inputs, W, V, z)
    return _embedded(inputs, W, V, z)


@eager
def shares(edges: Edges, keys: Tensor, z: Tensor) -> tuple[Tensor, ...]:
    """For each layer, `α_ij ∝ w_ij exp⟨key_j, z_i⟩`. A row of `keys` holds a node's key for each layer."""
    w = edges.matrix.values
    if len(edges) in _MIDDLING and _is_plain(keys, z, *[w] * (w is not None)) and not needs_gradient(w):
        edges.refuse_negative_weights()
        return _Shares.apply(edges, keys.contiguous(), z.contiguous())
    return _shares(edges, keys, z)


@eager
def sum_beside(h: Tensor, edges: Edges) -> tuple[Tensor, Tensor]:
    """The weighted sums of the neighbours' rows, and `h` again for its other uses.

    The gradient of those uses is then what the sums' own is added onto, with no pass of its own.
    """
    w = edges.matrix.values
    if w is not None and len(edges) and needs_gradient(h) and _is_plain(h, w):
        return _SumBeside.apply(edges.pattern, w, h.contiguous())
    return edges.sum(h.reshape(edges.n_src, -1)).view(h.shape), h


def _is_plain(*tensors: Any) -> bool:
    return all(each.is_cpu and each.dtype == torch.float32 for each in tensors) and backend(tensors[0]).FUSED


def _shares(edges: Edges, keys: Tensor, z: Tensor) -> Any:
    keys = keys.view(len(z), -1, z.shape[1])
    return edges.attention(edges.dot(keys, z[:, None].expand_as(keys))).T.contiguous().unbind()


def _gated(a: Tensor, b: Tensor, state: Tensor) -> Tensor:
    (r, z, _), (*_, new), (*_, old) = (each.chunk(3, 1) for each in ((a + b).sigmoid(), a, b))
    return (new + r * old).tanh().lerp(state, z)


def _embedded(inputs: tuple[Tensor, ...], W: Tensor, V: Tensor, z: Tensor) -> Any:
    *of_steps, context = inputs
    c = (linear(context, V, None).view(len(z), -1, z.shape[1]) + z[:, None]).flatten(0, 1)
    h = linear(torch.cat(of_steps, 1), W, None).view(len(c), -1, c.shape[1]) + c[:, None]
    return dropout(h.flatten(0, 1), 0, relu=True), c


def _kernels() -> Any:
    from edgewise.nn import temporal_kernels  # Numba loads only once the CPU is used

    return temporal_kernels


class _Embedded(Function):
    @staticmethod
    def forward(ctx: Any, inputs: tuple[Tensor, ...], W: Tensor, V: Tensor, z: Tensor) -> Any:
        h, c = _kernels().embed(inputs, W, V, z)
        ctx.save_for_backward(W, V, z, c, *inputs)
        return h, c

    @staticmethod
    def backward(ctx: Any, *grads: Any) -> tuple[Tensor | None, ...]:
        W, V, z, c, *inputs = ctx.saved_tensors
        if torch.is_grad_enabled():  # a higher derivative is wanted, so use what autograd can follow
            return None, *through(partial(_embedded, tuple(inputs)), (W, V, z), cast(Tensor, grads))
        return None, *_kernels().embed_gradient(inputs, W, c, len(z), grads)


class _Shares(Function):
    @staticmethod
    def forward(ctx: Any, edges: Edges, keys: Tensor, z: Tensor) -> Any:
        w = z.new_ones(len(edges)) if edges.matrix.values is None else edges.matrix.values
        ctx.edges, ctx.alpha = edges, _kernels().shares(edges.pattern, w, keys.view(-1, z.shape[1]), z)
        ctx.save_for_backward(keys, z)
        return tuple(row.clone() for row in ctx.alpha)

    @staticmethod
    def backward(ctx: Any, *grads: Any) -> tuple[Tensor | None, ...]:
        keys, z = ctx.saved_tensors
        if torch.is_grad_enabled():
            return None, *through(partial(_shares, ctx.edges), (keys, z), cast(Tensor, grads))
        rows = ctx.alpha, torch.stack(grads), keys.view(-1, z.shape[1]), z
        for_keys, for_z = _kernels().shares_gradient(ctx.edges.pattern, *rows)
        return None, for_keys.view(keys.shape), for_z


class _Gates(Function):
    @staticmethod
    def forward(ctx: Any, a: Tensor, b: Tensor, state: Tensor) -> Tensor:
        ctx.save_for_backward(a, b, state)
        return _kernels().gates(a, b, state)[0]

    @staticmethod
    def backward(ctx: Any, grad: Any) -> tuple[Tensor | None, ...]:
        if torch.is_grad_enabled():
            return tuple(through(_gated, ctx.saved_tensors, grad))
        return _kernels().gates(*ctx.saved_tensors, grad)


class _SumBeside(Function):
    @staticmethod
    def forward(ctx: Any, A: Pattern, w: Tensor, h: Tensor) -> tuple[Tensor, Tensor]:
        ctx.A = A
        ctx.save_for_backward(w, h)
        return backend(h).spmm(A, w, h.view(A.n_src, -1), None).view(h.shape), h

    @staticmethod
    def backward(ctx: Any, of_sums: Tensor, of_rest: Tensor) -> tuple[Tensor | None, ...]:
        A, (w, h) = ctx.A, ctx.saved_tensors
        x, of_sums, of_rest = (each.reshape(A.n_src, -1).contiguous() for each in (h, of_sums, of_rest))
        if torch.is_grad_enabled():
            for_w, for_x = sddmm(A, x, of_sums)[:, 0], spmm(Matrix(A, w).transposed(), of_sums, of_rest)
        else:
            for_w, for_x = _kernels().sum_gradient(A, w, x, of_sums, of_rest)
        return None, for_w, for_x.view(h.shape)
