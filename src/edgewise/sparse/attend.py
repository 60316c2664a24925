"""A whole attention step: score each edge, normalise over each destination, drop some weights, and sum.

It is composed of the methods of `Edges`, unless the back end has one kernel for it. Edge features, learned
edge weights and second derivatives always go through the composition.
"""

from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.autograd import Function

from edgewise.sparse.dispatch import backend
from edgewise.sparse.dropout import dropout
from edgewise.sparse.eager import eager
from edgewise.sparse.edges import Edges
from edgewise.sparse.gradients import check_operand, narrowed, needs_gradient, through, widened
from edgewise.sparse.pointwise import blend

SLOPE = 0.2


class Form(NamedTuple):
    """How a key at the source and a query at the destination make a score, per head.

    | `score` | Equation |
    |---|---|
    | `additive` | `LeakyReLU(key + query)`, of one number each, with the slope `factor` |
    | `rectified` | `⟨vector, LeakyReLU(key + query + features[e] edge_map)⟩`, likewise |
    | `dot` | `factor ⟨key, query⟩` |
    """

    score: str
    heads: int
    factor: float


class Scores(NamedTuple):
    """The terms of every edge's score. A row holds its heads side by side."""

    form: Form
    keys: Tensor
    queries: Tensor
    vector: Any = None
    edge_map: Tensor | None = None

    def attention(self, edges: Edges) -> Tensor:
        """The weight of each edge for each head."""
        (score, _, factor), keys, queries, vector, edge_map = self
        if score == "additive":
            return edges.additive_attention(keys, queries, factor)
        if score == "rectified":
            return edges.attention(edges.rectified_scores(keys, queries, vector, edge_map, factor))
        return edges.attention(blend(factor, self.products(edges)))

    def products(self, edges: Edges) -> Tensor:
        """`⟨key, query⟩` for each edge and head."""
        shape = self.form.heads, self.keys.shape[1] // self.form.heads
        return edges.dot(self.keys.unflatten(1, shape), self.queries.unflatten(1, shape))


def additive(at_src: Tensor, at_dst: Tensor) -> Scores:
    return Scores(Form("additive", at_src.shape[1], SLOPE), at_src, at_dst)


def rectified(at_src: Tensor, at_dst: Tensor, vector: Tensor, edge_map: Tensor | None = None) -> Scores:
    return Scores(Form("rectified", len(vector), SLOPE), at_src, at_dst, vector, edge_map)


def scaled_dot(keys: Tensor, queries: Tensor, heads: int) -> Scores:
    return Scores(Form("dot", heads, (keys.shape[1] // heads) ** -0.5), keys, queries)


class Operands(NamedTuple):
    """What a fused kernel reads. Without `values`, the keys serve. `kept` is dropout's factor per weight."""

    keys: Tensor
    queries: Tensor
    vector: Tensor | None
    values: Tensor | None
    bias: Tensor | None
    kept: Tensor | None


@eager
def attend(
    edges: Edges, scores: Scores, values: Tensor, p: float = 0.0, onto: Tensor | None = None
) -> Tensor:
    """`onto[i] + Σ α[e] values[j]` per head, where `α` is the scores' attention with a share `p` dropped."""
    if not _fusable(edges, scores, values):
        return edges.unweighted().sum(values, dropout(scores.attention(edges), p), onto=onto)
    queries, dtype = edges.dst_rows(scores.queries), widened(values).dtype
    for rows, n, each in (scores.keys, edges.n_src, "source"), (queries, edges.n_dst, "destination"):
        check_operand(edges.pattern, rows, n, f"{each} node")
    check_operand(edges.pattern, values, edges.n_src, "source node")
    kept = dropout(values.new_ones(len(edges), scores.form.heads, dtype=dtype), p) if p else None
    apart = None if values is scores.keys and scores.form.score != "additive" else values
    given = scores.keys, queries, scores.vector, apart, edges.log_weight(), kept
    out = _Attend.apply(edges, scores.form, *(t if t is None else t.to(dtype).contiguous() for t in given))
    return narrowed(out if onto is None else out + onto, values)


def _fusable(edges: Edges, scores: Scores, values: Tensor) -> bool:
    """Whether a kernel takes these shapes. Wrong ones are left for the composition to name."""
    widest, heads = getattr(backend(values), "WIDEST_HEAD", 0), scores.form.heads
    if not widest or not len(edges) or values.ndim != 2 or scores.edge_map is not None:
        return False
    width = values.shape[1]
    of_key = (heads if scores.form.score == "additive" else width,)
    return (
        0 < width <= widest * heads
        and width % heads == 0
        and scores.keys.shape[1:] == scores.queries.shape[1:] == of_key
        and (scores.vector is None or scores.vector.shape == (heads, width // heads))
        and not needs_gradient(edges.matrix.values)
    )


class _Attend(Function):
    @staticmethod
    def forward(ctx: Any, edges: Edges, form: Form, *operands: Any) -> Tensor:
        z, ctx.kernels = Operands(*operands), backend(operands[0])
        if any(ctx.needs_input_grad):
            edges.pattern.transposed()
        out, norms = ctx.kernels.attention(edges.pattern, form, z)
        ctx.edges, ctx.form = edges, form
        ctx.save_for_backward(out, norms, *z)
        return out

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        edges, (out, norms, *operands) = ctx.edges, ctx.saved_tensors
        z = Operands(*operands)

        def composed(keys: Tensor, queries: Tensor, vector: Any, values: Any) -> Tensor:
            α = Scores(ctx.form, keys, queries, vector).attention(edges)
            return edges.unweighted().sum(
                keys if values is None else values, α if z.kept is None else α * z.kept
            )

        if torch.is_grad_enabled():
            found = through(composed, z[:4], grad)
        else:
            found = ctx.kernels.attention_gradient(edges.pattern, ctx.form, z, out, norms, grad.contiguous())
        return None, None, *found, None, None
