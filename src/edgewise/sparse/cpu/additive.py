"""GAT's score, softmax and sum in one pass over the edges, and their gradients in one more.

An edge's weight is `exp(LeakyReLU(key + query))`, which is the larger of `exp(key) exp(query)` and
`exp(slope key) exp(slope query)`. So powers are taken once per node, and no weight is stored.

Matrices are viewed with a row per node and group of `heads` heads, which one vector covers.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from edgewise.sparse.cpu.buffers import empty
from edgewise.sparse.cpu.dense import column_sums
from edgewise.sparse.cpu.memory import assume, at, lanes_for, load, prefetch, seldom, store
from edgewise.sparse.cpu.pointwise import LANES, noise, rectify
from edgewise.sparse.cpu.sparse import ends_run, head_groups, is_far, upcoming, work
from edgewise.sparse.cpu.tensors import Array, array
from edgewise.sparse.cpu.vectors import count_up, exp, full, repeat, sums, where
from edgewise.sparse.jit import Kernel, helper, share, share_rows

if TYPE_CHECKING:
    from edgewise.sparse.dropout import Mask
    from edgewise.sparse.pattern import Pattern

# The four numbers per head in a row of `powers`, and in a row of `kept`. A kept power is divided by the
# total of the node's weights, and `MEAN` is that of `⟨grad[i], h[j]⟩` under them.
KEY_UP, KEY_DOWN, QUERY_UP, QUERY_DOWN = range(4)
QUERY, MEAN = range(2)
_LARGEST_KEY = 25  # past which sums of weighted rows might leave float32's range
_ROWS = 256  # that add up together. Fixed pieces make a sum the same for any thread count.


class Ends(NamedTuple):
    keys: Array
    powers: Array
    kept: Array
    slope: float


def fuses_additive(dim: int, itemsize: int) -> bool:
    """Whether one vector covers a head."""
    return dim > 0 and dim <= lanes_for(dim, itemsize)


def additive_ends(h: Any, a: Any, slope: float) -> Ends | None:
    """What the passes know of each node, or None if a key is too large for its power."""
    constants, (h, a) = _grouped(array(h), array(a))
    keys, powers, kept = (empty((len(h), k * constants[1]), h.dtype) for k in (1, 4, 4))
    _ends(constants, h, a, slope, keys, powers, kept, work=4 * h.size + 64 * len(h))
    return Ends(keys, powers, kept, slope) if np.abs(keys).max() < _LARGEST_KEY else None


def additive_sums(
    A: Pattern, w: Any, mask: Mask, then: Mask | None, h: Array, a: Array, bias: Any, ends: Ends, keep: bool
) -> tuple[Array, Array | None]:
    """The result and, to `keep` for the gradients, its means, unless the result will tell them.

    It does where nobody may change it, which is after `then`, and where no large bias rounds them off.
    `w` has each edge's share of its destination's weight, or is None.
    """
    (_, powers, kept, _), out = ends, empty((A.n_dst, h.shape[1]), h.dtype)
    keep = keep and (then is None or _dwarfs(bias, h))
    means = empty(out.shape, h.dtype) if keep else out[:0]
    constants, (h, _, bias, *rows) = _grouped(h, a, _or_zeros(bias, a.size // 2, h), means, out)
    edges = A.indptr, A.src, _or_zeros(w, 0, h), *mask
    _attend((*constants, is_far(h)), *edges, powers, kept, h, bias, *rows, work=work(A, out.shape[1]))
    if then is not None:
        rectify(out, *then)
    return out, means if keep else None


def additive_gradient(
    A: Pattern,
    w: Any,
    mask: Mask,
    then: Mask | None,
    h: Array,
    a: Array,
    bias: Any,
    ends: Ends,
    means: Any,
    out: Any,
    grad: Array,
) -> tuple[Array, ...]:
    """The gradients of `h`, `a` and the bias, given that of the result. Only `then` needs the result."""
    (keys, powers, kept, slope), width, for_h = ends, h.shape[1], empty(h.shape, h.dtype)
    # The means are `told × unscale − added`.
    told, unscale, bias = (out, 1 - then.p, bias) if then and means is None else (means, 1.0, None)
    given = told, _or_zeros(bias, width, h), told if out is None else out, grad, for_h
    constants, (h, vectors, told, added, out, grad, rows) = _grouped(h, a, *given)
    for_bias, for_a = (
        np.empty((-(-n // _ROWS), k * width), h.dtype) for n, k in ((A.n_dst, 1), (A.n_src, 2))
    )
    gated, scale = (grad, 0.0) if then is None else (empty(grad.shape, h.dtype), then.scale)
    received = grad, out, scale, told, unscale, added, gated, kept, for_bias.reshape(-1, h.shape[1])
    _receive(constants, *received, work=4 * h.size)

    (back, order), for_keys = A.transposed(), empty(keys.shape, h.dtype)
    for_scores = empty((A.n_edges * constants[2], keys.shape[1]), h.dtype)
    known = back.indptr, back.src, order, _or_zeros(w, 0, h), *mask, slope, keys, powers, kept, h, gated
    _pull((*constants, is_far(h)), *known, rows, for_keys, for_scores, work=work(A, 2 * width))
    found = A.indptr, for_scores, for_keys, h, vectors
    _finish(constants, *found, rows, for_a.reshape(-1, h.shape[1]), work=4 * h.size + 8 * A.n_edges)
    return for_h, column_sums(for_a).reshape(a.shape), column_sums(for_bias)


def _dwarfs(bias: Array | None, h: Array) -> bool:
    """Whether the bias is far larger than the rows, going by some of them."""
    some = h[:: len(h) // 16 + 1]
    return bias is not None and not float(np.vdot(bias, bias)) * len(some) <= 64 * float(np.vdot(some, some))


def _grouped(h: Array, a: Array, *others: Array) -> tuple[tuple[int, int, int], list[Array]]:
    """A vector's lanes, its heads and the number of such groups; and the matrices by those groups."""
    _, heads, dim = a.shape
    lanes, together, _ = head_groups(heads * dim, heads, h.itemsize)
    return (lanes, together, heads // together), [
        each.reshape(-1, together * dim) for each in (h, a, *others)
    ]


def _or_zeros(values: Array | None, n: int, like: Array) -> Array:
    """In place of None, which would need a build of its own."""
    return np.zeros(n, like.dtype) if values is None else values


def _fields(heads: int) -> tuple[Callable[..., Any], Callable[..., None]]:
    @helper
    def read(rows: Array, row: int, field: int) -> Any:
        assume(rows.shape[1] == 4 * heads)
        return load(heads, rows, row, field * heads)

    @helper
    def write(values: Any, rows: Array, row: int, field: int) -> None:
        assume(rows.shape[1] == 4 * heads)
        store(values, rows, row, field * heads)

    return read, write


def _dropper(heads: int) -> Callable[..., Any]:
    @helper
    def dropped(weights: Any, p: float, seed: int, row: int) -> Any:
        """As `pointwise.drop` would leave this row of a matrix of all the weights."""
        if seldom(p > 0):
            lost = noise(count_up(heads) + row * heads, seed) < np.int64(p * 2**32)
            weights = where(lost, 0, weights * (1 / (1 - p)))
        return weights

    return dropped


@Kernel
def _ends(lanes: int, heads: int, groups: int) -> Callable[..., None]:
    _, write = _fields(heads)

    def run(
        part: int, parts: int, h: Array, a: Array, slope: float, keys: Array, powers: Array, kept: Array
    ) -> None:
        first, last = share(len(h) // groups, part, parts)
        for g in range(groups):
            a_src, a_dst = load(lanes, a, g, 0), load(lanes, a, groups + g, 0)
            for i in range(first * groups + g, last * groups, groups):
                row = load(lanes, h, i, 0)
                key, query = sums(row * a_src, heads), sums(row * a_dst, heads)
                store(key, keys, i, 0)
                write(query, kept, i, QUERY)
                write(key, powers, i, KEY_UP)
                write(key * slope, powers, i, KEY_DOWN)
                # Both less `LeakyReLU(query)`, which the softmax cancels, so no query is too large.
                gap = query * (1 - slope)
                write(where(query < 0, gap, 0), powers, i, QUERY_UP)
                write(where(query < 0, 0, 0 - gap), powers, i, QUERY_DOWN)
        flat = powers[first * groups : last * groups].reshape(1, -1)
        for k in range(0, flat.shape[1], LANES):
            store(exp(load(LANES, flat, 0, k)), flat, 0, k)

    return run


@Kernel
def _attend(lanes: int, heads: int, groups: int, far: bool) -> Callable[..., None]:
    each, dropped, (read, write) = lanes // heads, _dropper(heads), _fields(heads)

    def run(
        part: int,
        parts: int,
        indptr: Array,
        src: Array,
        w: Array,
        p: float,
        seed: int,
        powers: Array,
        kept: Array,
        h: Array,
        bias: Array,
        means: Array,
        out: Array,
    ) -> None:
        assume(out.shape[1] == means.shape[1] == h.shape[1])
        first, last = share_rows(indptr, part, parts)
        for g in range(groups):
            for i in range(first, last):
                start, stop, row = at(indptr, i), at(indptr, i + 1), i * groups + g
                up, down = read(powers, row, QUERY_UP), read(powers, row, QUERY_DOWN)
                mass = some_mass = full(heads, h, 0)
                total = some = full(lanes, h, 0)
                for e in range(start, stop):
                    j, ahead = at(src, e) * groups + g, upcoming(src, e) * groups + g
                    if far:
                        prefetch(lanes, h, ahead, 0)
                        prefetch(1, powers, ahead, 0)
                    steep, flat = up * read(powers, j, KEY_UP), down * read(powers, j, KEY_DOWN)
                    weight = where(flat < steep, steep, flat)
                    if seldom(len(w) > 0):
                        weight *= at(w, e)
                    some_mass += weight
                    some += repeat(dropped(weight, p, seed, e * groups + g), each) * load(lanes, h, j, 0)
                    if ends_run(e, start):
                        mass, some_mass = mass + some_mass, full(heads, h, 0)
                        total, some = total + some, full(lanes, h, 0)
                mass += some_mass
                scale = where(mass == 0, 0, 1 / mass)
                write(up * scale, kept, row, QUERY_UP)
                write(down * scale, kept, row, QUERY_DOWN)
                mean = (total + some) * repeat(scale, each)
                if len(means):
                    store(mean, means, row, 0)
                store(mean + load(lanes, bias, g, 0), out, row, 0)

    return run


@Kernel
def _receive(lanes: int, heads: int, groups: int) -> Callable[..., None]:
    """The gradient before the ReLU and dropout, if their `scale` is given; the bias's; and each `MEAN`."""
    _, write = _fields(heads)

    def run(
        part: int,
        parts: int,
        grad: Array,
        out: Array,
        scale: float,
        told: Array,
        unscale: float,
        added: Array,
        gated: Array,
        kept: Array,
        for_bias: Array,
    ) -> None:
        first, last = share(len(for_bias) // groups, part, parts)
        for piece in range(first, last):
            start = piece * _ROWS * groups
            for g in range(groups):
                total = full(lanes, grad, 0)
                for i in range(start + g, min(start + _ROWS * groups, len(grad)), groups):
                    row = load(lanes, grad, i, 0)
                    if scale:
                        row = where(load(lanes, out, i, 0) == 0, 0, row * scale)
                        store(row, gated, i, 0)
                    total += row
                    mean = load(lanes, told, i, 0) * unscale - load(lanes, added, g, 0)
                    write(sums(row * mean, heads), kept, i, MEAN)
                store(total, for_bias, piece * groups + g, 0)

    return run


@Kernel
def _pull(lanes: int, heads: int, groups: int, far: bool) -> Callable[..., None]:
    """By source: the gradient of `h` as values, and those of the keys and of each edge's `key + query`."""
    each, dropped, (read, _) = lanes // heads, _dropper(heads), _fields(heads)

    def run(
        part: int,
        parts: int,
        indptr: Array,
        dst: Array,
        order: Array,
        w: Array,
        p: float,
        seed: int,
        slope: float,
        keys: Array,
        powers: Array,
        kept: Array,
        h: Array,
        grad: Array,
        for_h: Array,
        for_keys: Array,
        for_scores: Array,
    ) -> None:
        assume(for_scores.shape[1] == keys.shape[1] == for_keys.shape[1] == heads)
        assume(grad.shape[1] == h.shape[1] == for_h.shape[1])
        first, last = share_rows(indptr, part, parts)
        for g in range(groups):
            for j in range(first, last):
                start, stop, row = at(indptr, j), at(indptr, j + 1), j * groups + g
                key, value = load(heads, keys, row, 0), load(lanes, h, row, 0)
                up, down, for_key = read(powers, row, KEY_UP), read(powers, row, KEY_DOWN), full(heads, h, 0)
                total = some = full(lanes, h, 0)
                for t in range(start, stop):
                    e, i, ahead = at(order, t), at(dst, t) * groups + g, upcoming(dst, t) * groups + g
                    if far:
                        prefetch(lanes, grad, ahead, 0)
                        prefetch(heads, kept, ahead, 0)
                        prefetch(1, for_scores, upcoming(order, t) * groups + g, 0)
                    steep, flat = up * read(kept, i, QUERY_UP), down * read(kept, i, QUERY_DOWN)
                    α, arriving = where(flat < steep, steep, flat), load(lanes, grad, i, 0)
                    if seldom(len(w) > 0):
                        α *= at(w, e)
                    used = dropped(α, p, seed, e * groups + g)
                    pull = used * sums(arriving * value, heads) - α * read(kept, i, MEAN)
                    pull = where(0 - key < read(kept, i, QUERY), pull, pull * slope)
                    store(pull, for_scores, e * groups + g, 0)
                    for_key += pull
                    some += repeat(used, each) * arriving
                    if ends_run(t, start):
                        total, some = total + some, full(lanes, h, 0)
                store(total + some, for_h, row, 0)
                store(for_key, for_keys, row, 0)

    return run


@Kernel
def _finish(lanes: int, heads: int, groups: int) -> Callable[..., None]:
    """From the gradients of the keys and queries to those of `h` and `a`."""
    each = lanes // heads

    def run(
        part: int,
        parts: int,
        indptr: Array,
        for_scores: Array,
        for_keys: Array,
        h: Array,
        a: Array,
        for_h: Array,
        for_a: Array,
    ) -> None:
        assume(for_scores.shape[1] == for_keys.shape[1] == heads)
        assume(for_h.shape[1] == h.shape[1] == a.shape[1])
        (first, last), n_dst = share(len(for_a) // len(a), part, parts), len(indptr) - 1
        for piece in range(first, last):
            for g in range(groups):
                for_src = for_dst = full(lanes, h, 0)
                for i in range(piece * _ROWS, min((piece + 1) * _ROWS, len(h) // groups)):
                    row, total = i * groups + g, full(heads, h, 0)
                    for e in range(at(indptr, min(i, n_dst)), at(indptr, min(i + 1, n_dst))):
                        total += load(heads, for_scores, e * groups + g, 0)
                    for_key, for_query = repeat(load(heads, for_keys, row, 0), each), repeat(total, each)
                    for_src += for_key * load(lanes, h, row, 0)
                    for_dst += for_query * load(lanes, h, row, 0)
                    more = for_key * load(lanes, a, g, 0) + for_query * load(lanes, a, groups + g, 0)
                    store(load(lanes, for_h, row, 0) + more, for_h, row, 0)
                store(for_src, for_a, piece * len(a) + g, 0)
                store(for_dst, for_a, piece * len(a) + groups + g, 0)

    return run
