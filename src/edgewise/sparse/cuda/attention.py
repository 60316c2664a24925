# mypy: allow-untyped-defs
# ruff: noqa: ANN001, ANN202
"""Attention's score, softmax and sum in one pass over the edges, which stores nothing per edge.

The softmax is the running one of Milakov and Gimelshein (2018). A destination keeps each head's `top` score
and the `mass` of `exp(score - top)`, from which the backward passes work out each weight again.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import torch
import triton
import triton.language as tl
from torch import Tensor

from edgewise.sparse.cuda.pieces import cut
from edgewise.sparse.cuda.sparse import folded
from edgewise.sparse.cuda.tiles import grid, kernel, launch, my_columns, my_pieces, put
from edgewise.sparse.pattern import Pattern

if TYPE_CHECKING:
    from edgewise.sparse.attend import Form, Operands


def attention(A: Pattern, form: Form, z: Operands) -> tuple[Tensor, Tensor]:
    """The weighted sums, and each destination's tops and masses side by side."""
    (pieces, folds), width = cut(A), (z.keys if z.values is None else z.values).shape[1]
    out, norms = z.keys.new_empty(A.n_dst, width), z.keys.new_empty(A.n_dst, 2 * form.heads)
    results, shape = (out, pieces.spare_rows(out), norms, pieces.spare_rows(norms)), _shape(form, out)
    launch(_forward, pieces, *shape, A.src, *z, *results, **_fixed(form, out))
    launch(_fold, folds, *shape, *results)
    return out, norms


def attention_gradient(
    A: Pattern, form: Form, z: Operands, out: Tensor, norms: Tensor, grad: Tensor
) -> tuple[Tensor | None, ...]:
    """The gradients of the keys, queries, vector and values: a pass by destination, and one by source."""
    shape, fixed, (reverse, order) = _shape(form, out), _fixed(form, out), A.transposed()
    known = *z, norms, (grad * out).view(A.n_dst, *shape).sum(2), grad

    pieces, folds = cut(A)
    queries = torch.empty_like(z.queries)
    spare_queries = pieces.spare_rows(queries)
    vectors = None if z.vector is None else out.new_empty(grid(pieces, *shape)[0][0], out.shape[1])
    launch(
        _backward, pieces, *shape, A.src, None, *known, queries, spare_queries, None, None, vectors, **fixed
    )
    folded(folds, queries, spare_queries)
    vector = None if vectors is None else vectors.sum(0).view(shape)

    pieces, folds = cut(reverse)
    keys, values = torch.empty_like(z.keys), None if z.values is None else torch.empty_like(z.values)
    spare_keys, spare_values = pieces.spare_rows(keys), None if values is None else pieces.spare_rows(values)
    results = keys, spare_keys, values, spare_values, None
    launch(_backward, pieces, *shape, reverse.src, order, *known, *results, **fixed)
    if values is not None and spare_values is not None:
        folded(folds, values, spare_values)
    return folded(folds, keys, spare_keys), queries, vector, values


def _shape(form: Form, out: Tensor) -> tuple[int, int]:
    return form.heads, out.shape[1] // form.heads


def _fixed(form: Form, out: Tensor) -> dict[str, Any]:
    return {"SCORE": form.score, "FACTOR": form.factor, "LARGEST": torch.finfo(out.dtype).max}


@triton.jit
def _of_key(heads, stride, head, column, wanted, SCORE: tl.constexpr):
    """Where a key or query lies in its row. An additive one is a single number per head."""
    if SCORE == "additive":
        return heads, head, head < heads
    else:  # noqa: RET505, since Triton would compile what follows a return
        return stride, column, wanted


@triton.jit
def _score(key, query, v, bias, e, live, SCORE: tl.constexpr, FACTOR: tl.constexpr, LARGEST: tl.constexpr):
    if SCORE == "dot":
        score = tl.sum(key * query, 2, keep_dims=True) * FACTOR
    else:
        score = tl.where(key + query > 0, key + query, (key + query) * FACTOR)
        if SCORE == "rectified":
            score = tl.sum(score * v, 2, keep_dims=True)
    if bias is not None:
        score += tl.load(bias + e, live, 0)
    largest = tl.full((1, 1, 1), LARGEST, key.dtype)
    return tl.where(live, tl.where(score > largest, largest, score), float("-inf"))


@triton.jit
def _joined(top, mass, total, other_top, other_mass, other_total):
    """Two running softmaxes as one."""
    both = tl.where(other_top > top, other_top, top)
    mine = tl.exp(top - both)
    theirs = tl.exp(other_top - both)
    return both, mass * mine + other_mass * theirs, total * mine + other_total * theirs


@triton.jit
def _state(out, norms, row, live, heads, stride, head, column, wanted):
    """The running softmax that a piece left in a row. Where there is none, one that weighs nothing."""
    top = tl.load(norms + row * 2 * heads + head, live & (head < heads), 0)
    mass = tl.load(norms + (row * 2 + 1) * heads + head, live & (head < heads), 0)
    return top, mass, mass * tl.load(out + row * stride + column, live & wanted, 0)


@triton.jit
def _leave(
    out, spare_out, norms, spare_norms, piece, row, spare, heads, stride, head, column, wanted,
    top, mass, total,
):  # fmt: skip
    put(out, spare_out, piece, row, spare, stride, column, wanted, total / tl.where(mass == 0, 1, mass))
    put(norms, spare_norms, piece, row, spare, 2 * heads, head, head < heads, top)
    put(norms, spare_norms, piece, row, spare, 2 * heads, heads + head, head < heads, mass)


@kernel
def _forward(
    table, count, spare, heads, units, src, keys, queries, vector, values, bias, kept,
    out, spare_out, norms, spare_norms,
    R: tl.constexpr, H: tl.constexpr, D: tl.constexpr, UNIT: tl.constexpr,
    SCORE: tl.constexpr, FACTOR: tl.constexpr, LARGEST: tl.constexpr,
):  # fmt: skip
    piece, row, start, stop, steps = my_pieces(table, count, R)
    head, column, wanted = my_columns(heads, units * UNIT, H, D)
    stride = heads * units * UNIT
    key_stride, key_column, in_key = _of_key(heads, stride, head, column, wanted, SCORE)
    query = tl.load(queries + row * key_stride + key_column, in_key & (row >= 0), 0)
    v = 1 if vector is None else tl.load(vector + column, wanted, 0)
    top = tl.full((R, H, 1), -LARGEST, query.dtype)
    mass = tl.full((R, H, 1), 0, query.dtype)
    total = tl.full((R, H, D), 0, query.dtype)
    step = 0
    while step < steps:
        e = start + step
        live = e < stop
        j = tl.load(src + e, live, 0).to(tl.int64)
        key = tl.load(keys + j * key_stride + key_column, live & in_key, 0)
        value = key if values is None else tl.load(values + j * stride + column, live & wanted, 0)
        if kept is not None:
            value = value * tl.load(kept + e * heads + head, live & (head < heads), 0)
        score = _score(key, query, v, bias, e, live, SCORE, FACTOR, LARGEST)
        top, mass, total = _joined(top, mass, total, score, 1, value)
        step += 1
    _leave(
        out, spare_out, norms, spare_norms, piece, row, spare, heads, stride, head, column, wanted,
        top, mass, total,
    )  # fmt: skip


@kernel
def _fold(
    table, count, spare, heads, units, out, spare_out, norms, spare_norms,
    R: tl.constexpr, H: tl.constexpr, D: tl.constexpr, UNIT: tl.constexpr,
):  # fmt: skip
    piece, row, start, stop, steps = my_pieces(table, count, R)
    head, column, wanted = my_columns(heads, units * UNIT, H, D)
    stride = heads * units * UNIT
    top, mass, total = _state(out, norms, row, row >= 0, heads, stride, head, column, wanted)
    step = 0
    while step < steps:
        at = start + step
        its_top, its_mass, its_total = _state(
            spare_out, spare_norms, at, at < stop, heads, stride, head, column, wanted
        )
        top, mass, total = _joined(top, mass, total, tl.where(at < stop, its_top, top), its_mass, its_total)
        step += 1
    tl.debug_barrier()  # several warps read a row's top and mass, and all must have before one writes them
    _leave(
        out, spare_out, norms, spare_norms, piece, row, spare, heads, stride, head, column, wanted,
        top, mass, total,
    )  # fmt: skip


@kernel
def _backward(
    table, count, spare, heads, units, others, order, keys, queries, vector, values, bias, kept,
    norms, means, grads, for_own, spare_own, for_values, spare_values, for_vector,
    R: tl.constexpr, H: tl.constexpr, D: tl.constexpr, UNIT: tl.constexpr,
    SCORE: tl.constexpr, FACTOR: tl.constexpr, LARGEST: tl.constexpr,
):  # fmt: skip
    """Rows are destinations, whose queries are `own`; or with `order` sources, whose keys are.

    A score's gradient is `α (⟨grad[i], value[j]⟩ - mean[i])`, where the mean is that of the product under α.
    """
    piece, row, start, stop, steps = my_pieces(table, count, R)
    head, column, wanted = my_columns(heads, units * UNIT, H, D)
    stride = heads * units * UNIT
    key_stride, key_column, in_key = _of_key(heads, stride, head, column, wanted, SCORE)
    v = 1 if vector is None else tl.load(vector + column, wanted, 0)
    if order is None:
        query = tl.load(queries + row * key_stride + key_column, in_key & (row >= 0), 0)
        grad, top, mass, mean = _received(
            grads, norms, means, row, row >= 0, heads, stride, head, column, wanted
        )
        own_total = tl.full(query.shape, 0, query.dtype)
    else:
        key = tl.load(keys + row * key_stride + key_column, in_key & (row >= 0), 0)
        value = key if values is None else tl.load(values + row * stride + column, wanted & (row >= 0), 0)
        own_total = tl.full(key.shape, 0, key.dtype)
    other_total = tl.full((R, H, D), 0, own_total.dtype)  # the vector's by destination, the values' by source
    step = 0
    while step < steps:
        e = start + step
        live = e < stop
        node = tl.load(others + e, live, 0).to(tl.int64)
        if order is None:
            key = tl.load(keys + node * key_stride + key_column, live & in_key, 0)
            value = key if values is None else tl.load(values + node * stride + column, live & wanted, 0)
        else:
            e = tl.load(order + e, live, 0).to(tl.int64)
            query = tl.load(queries + node * key_stride + key_column, live & in_key, 0)
            grad, top, mass, mean = _received(
                grads, norms, means, node, live, heads, stride, head, column, wanted
            )
        share = 1 if kept is None else tl.load(kept + e * heads + head, live & (head < heads), 0)
        weight = tl.exp(_score(key, query, v, bias, e, live, SCORE, FACTOR, LARGEST) - top) / mass
        pull = weight * (share * tl.sum(grad * value, 2, keep_dims=True) - mean)
        pull = tl.where(live & (head < heads), pull, 0)
        if SCORE == "dot":
            own_total += pull * FACTOR * (key if order is None else query)
        else:
            sloped = tl.where(key + query > 0, pull, pull * FACTOR)
            own_total += sloped * v
            if for_vector is not None:
                other_total += sloped * (key + query)
        if order is not None:
            other_total += weight * share * grad
        step += 1
    if for_vector is not None:
        place = tl.program_id(0).to(tl.int64) * stride + column
        tl.store(for_vector + place, tl.sum(other_total, 0, keep_dims=True), wanted)
    if for_values is not None:
        put(for_values, spare_values, piece, row, spare, stride, column, wanted, other_total)
    elif order is not None:
        own_total += other_total
    put(for_own, spare_own, piece, row, spare, key_stride, key_column, in_key, own_total)


@triton.jit
def _received(grads, norms, means, i, live, heads, stride, head, column, wanted):
    """What the backward passes need of a destination."""
    top = tl.load(norms + i * 2 * heads + head, live & (head < heads), 0)
    mass = tl.load(norms + (i * 2 + 1) * heads + head, live & (head < heads), 0)
    mean = tl.load(means + i * heads + head, live & (head < heads), 0)
    return tl.load(grads + i * stride + column, live & wanted, 0), top, tl.where(mass == 0, 1, mass), mean
