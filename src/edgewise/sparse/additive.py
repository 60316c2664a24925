"""GAT's attention, from the rows to their weighted sums, as one step of autograd.

On a small graph, recording and undoing its dozen operations one by one costs more than their arithmetic.
"""

from typing import Any

import torch
from torch import Tensor
from torch.autograd import Function
from torch.nn.functional import pad

from edgewise.sparse.attend import SLOPE, Scores, additive, attend
from edgewise.sparse.checks import check_share
from edgewise.sparse.dispatch import backend
from edgewise.sparse.dropout import new_seed
from edgewise.sparse.eager import eager
from edgewise.sparse.edges import Edges
from edgewise.sparse.gradients import FEW, FULL_PRECISION, check_operand, gradient_of_onto, through
from edgewise.sparse.linear import linear


def additive_scores(h: Tensor, a: Tensor) -> Scores:
    """`⟨a[0], h[j]⟩` and `⟨a[1], h[i]⟩` per head, where `a` is 2 × heads × the width of a head."""
    return additive(*linear(h, _blocks(a)).chunk(2, dim=1))


@eager
def attend_additively(edges: Edges, h: Tensor, a: Tensor, p: float, bias: Tensor | None) -> Tensor:
    """`attend` to the rows `h` by their own `additive_scores`."""
    alike = h.dtype == a.dtype and h.dtype in FULL_PRECISION and (bias is None or bias.dtype == h.dtype)
    alike = (
        alike and h.shape[1:] == (a.shape[1] * a.shape[2],) and (bias is None or bias.shape == h.shape[1:])
    )
    small = 0 < h.numel() <= FEW and 0 < len(edges) * a.shape[1] <= FEW
    if not (alike and small and backend(h).FUSED and edges.matrix.memo is not None):
        return attend(edges, additive_scores(h, a), h, p, bias)
    check_operand(edges.pattern, h, edges.n_src, "source node")
    return _Additive.apply(edges, check_share("Dropout", p, whole=False), h.contiguous(), a, bias)


def _blocks(a: Tensor) -> Tensor:
    """The block-diagonal matrix with which one product scores both ends for every head."""
    _, heads, dim = a.shape
    blocks = a.new_zeros(heads, dim, 2, heads)
    blocks.diagonal(0, 0, 3).copy_(a.permute(2, 0, 1))
    return blocks.view(heads * dim, 2 * heads)


class _Additive(Function):
    @staticmethod
    def forward(ctx: Any, edges: Edges, p: float, h: Tensor, a: Tensor, bias: Tensor | None) -> Tensor:
        A, kernels, heads, blocks = edges.pattern, backend(h), a.shape[1], _blocks(a)
        keys, queries = kernels.product(h, blocks, None).split_with_sizes((heads, heads), 1)
        if (prior := edges._log_weight()) is not None:
            prior = prior.to(h.dtype)[:, None].expand(-1, heads).contiguous()
        α = kernels.softmax(A, prior, keys, queries, SLOPE)
        ctx.edges, ctx.mask = edges, (None, p, new_seed()) if p else None
        kept = kernels.drop(α, *ctx.mask) if p else α
        ctx.save_for_backward(h, a, bias, blocks, keys, queries, α, kept)
        return kernels.spmm(A, kept, h, bias)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        h, a, bias, blocks, keys, queries, α, kept = ctx.saved_tensors
        edges, kernels, grad, (_, heads, dim) = ctx.edges, backend(grad), grad.contiguous(), a.shape

        def dropped(per_edge: Tensor) -> Tensor:
            return kernels.drop(per_edge, *ctx.mask) if ctx.mask else per_edge

        def composed(h: Tensor, a: Tensor, bias: Tensor | None) -> Tensor:
            weights = additive_scores(h, a).attention(edges) * dropped(torch.ones_like(α))
            return edges.unweighted().sum(h, weights, onto=bias)

        if torch.is_grad_enabled():
            return None, None, *through(composed, (h, a, bias), grad)
        A = edges.pattern
        for_α = dropped(kernels.sddmm(A, h, grad, heads))
        for_scores, for_queries = kernels.softmax_gradient(A, α, for_α, keys, queries, SLOPE)
        if A.n_dst < A.n_src:
            for_queries = pad(for_queries, (0, 0, 0, A.n_src - A.n_dst))
        for_ends = torch.cat([kernels.spmm(A.edges_to_src(), None, for_scores, None), for_queries], 1)
        for_a = kernels.cross_product(h, for_ends).view(heads, dim, 2, heads).diagonal(0, 0, 3)
        back, order = A.transposed()
        for_h = kernels.spmm(back, kept, grad, kernels.product(for_ends, blocks.T, None), order)
        for_bias = gradient_of_onto(grad, bias.shape) if ctx.needs_input_grad[4] else None
        return None, None, for_h, for_a.permute(1, 2, 0), for_bias
