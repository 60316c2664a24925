"""GAT's attention, from the rows to their weighted sums, as one step of autograd."""

from typing import Any

import torch
from torch import Tensor
from torch.autograd import Function

from edgewise.sparse.attend import SLOPE, Scores, additive, attend
from edgewise.sparse.dispatch import backend
from edgewise.sparse.dropout import Mask, Rectifier, rectified
from edgewise.sparse.eager import eager
from edgewise.sparse.edges import Edges
from edgewise.sparse.gradients import FULL_PRECISION, check_operand, needs_gradient, through
from edgewise.sparse.linear import linear


def additive_scores(h: Tensor, a: Tensor) -> Scores:
    """`⟨a[0], h[j]⟩` and `⟨a[1], h[i]⟩` per head, where `a` is 2 × heads × the width of a head."""
    _, heads, dim = a.shape
    blocks = a.new_zeros(heads, dim, 2, heads)  # so that one product scores both ends for every head
    blocks.diagonal(0, 0, 3).copy_(a.permute(2, 0, 1))
    return additive(*linear(h, blocks.view(heads * dim, 2 * heads)).chunk(2, dim=1))


@eager
def attend_additively(
    edges: Edges, h: Tensor, a: Tensor, p: float, bias: Tensor | None, then: Rectifier | None = None
) -> Tensor:
    """`attend` to the rows `h` by their own `additive_scores`."""
    check_operand(edges.pattern, h, edges.n_src, "source node")
    if not (_fusable(edges, h, a, bias) and (ends := backend(h).additive_ends(h, a, SLOPE))):
        return rectified(attend(edges, additive_scores(h, a), h, p, bias), then)
    shares = None if edges.matrix.values is None else edges.averaging().matrix.cast(h.dtype).values
    given = edges.pattern, shares, Mask.drawn(p), then and Mask.drawn(then.p)
    if needs_gradient(h, a, bias):
        return _Additive.apply(edges, given, ends, h, a, bias)
    return backend(h).additive_sums(*given, h, a, bias, ends, False)[0]


def _fusable(edges: Edges, h: Tensor, a: Tensor, bias: Tensor | None) -> bool:
    (_, heads, dim), A, kernels = a.shape, edges.pattern, backend(h)
    if bias is not None and (bias.dtype != h.dtype or bias.shape != h.shape[1:]):
        return False
    alike = h.dtype == a.dtype and h.dtype in FULL_PRECISION and h.shape[1:] == (heads * dim,)
    fixed = edges.matrix.memo is not None and A.n_edges > 0 and A.n_dst <= A.n_src
    return alike and fixed and kernels.FUSED and kernels.fuses_additive(dim, h.itemsize)


class _Additive(Function):
    @staticmethod
    def forward(ctx: Any, edges: Edges, given: Any, ends: Any, h: Tensor, a: Tensor, bias: Any) -> Tensor:
        ctx.edges, ctx.given, ctx.ends, then = edges, given, ends, given[-1]
        out, means = backend(h).additive_sums(*given, h, a, bias, ends, True)
        ctx.save_for_backward(h, a, bias, means, then and out)
        return out

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        (h, a, bias, means, out), (*_, mask, then), edges = ctx.saved_tensors, ctx.given, ctx.edges
        if not torch.is_grad_enabled():
            for_h, for_a, for_bias = backend(h).additive_gradient(
                *ctx.given, h, a, bias, ctx.ends, means, out, grad
            )
            return None, None, None, for_h, for_a, None if bias is None else for_bias

        def composed(h: Tensor, a: Tensor, bias: Tensor | None) -> Tensor:
            α = additive_scores(h, a).attention(edges)
            kept = backend(h).drop(torch.ones_like(α), None, *mask)
            return edges.unweighted().sum(h, α * kept, onto=bias)

        grad = grad if then is None else (grad * then.scale).where(out != 0, 0)
        return None, None, None, *through(composed, (h, a, bias), grad)
