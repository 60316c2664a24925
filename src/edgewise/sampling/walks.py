"""Random walks: uniform, by weight, or biased as node2vec's are (Grover and Leskovec, 2016)."""

from collections.abc import Callable
from math import isfinite
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from edgewise.errors import InputError
from edgewise.sparse import Edges
from edgewise.sparse.checks import check_count, check_index
from edgewise.sparse.jit import Kernel, helper, share
from edgewise.sparse.pattern import remembered

Array = np.ndarray
END = -1
_TRIES = 24  # rejections, after which weighing every neighbour is the surer way
_TOGETHER = 16  # walks that take each step in turn, so that their waits for memory overlap


def random_walks(
    edges: Edges, starts: ArrayLike, length: int, *, p: float = 1.0, q: float = 1.0, seed: int | None = None
) -> Tensor:
    """A row of `length` nodes for each start, along the edges from `src` to `dst`, and -1 after a dead end.

    An edge is taken in proportion to its weight, times `1/p` if it leads back to the node before, and times
    `1/q` if it leads to a node to which that one has no edge. Without a seed it follows `torch.manual_seed`.
    """
    edges.refuse_block("A walk")
    if not all(isfinite(value) and value > 0 for value in (p, q)) or check_count("length", length) < 1:
        raise InputError(f"A walk needs p, q and length above 0, not {p}, {q} and {length}.")
    first = check_index("start", starts, edges.n_src).cpu().numpy()
    seed = int(torch.randint(2**62, ())) if seed is None else int(seed) % 2**63
    out = np.empty((len(first), length), np.int32)
    out[:, 0] = first
    arrays = *_exits(edges), 1 / float(p), 1 / float(q), seed, out
    _walk((p != 1 or q != 1,), *arrays, work=32 * out.size)
    return torch.from_numpy(out).to(edges.device)


def walks_back(edges: Edges, starts: Array, steps: int, seed: int) -> Array:
    """Uniform walks against the edges, which read only the rows that they pass."""
    out = np.empty((len(starts), steps + 1), np.int32)
    out[:, 0] = starts
    _walk((False,), edges.pattern.indptr, edges.pattern.src, None, 1.0, 1.0, seed, out, work=32 * out.size)
    return out


@remembered
def _exits(edges: Edges) -> tuple[Array, Array, Array | None]:
    """Each node's edges out in ascending order, with the running total of their shares of its weight."""
    edges.refuse_negative_weights()
    weight = edges.matrix.values
    out = (edges if weight is None else edges.where(weight.detach() > 0)).to("cpu").reversed()
    totals = None
    if weight is not None:
        totals = np.append(0, out.averaging().matrix.values.detach().numpy().cumsum())  # type: ignore[union-attr]
    return out.pattern.indptr.numpy(), out.pattern.src.numpy(), totals


@helper
def uniform(seed: int, stream: int, count: int) -> float:
    """A number from 0 to below 1 that depends on these three alone: SplitMix64, twice."""
    bits = _mixed(np.uint64(seed) + np.uint64(stream) * np.uint64(0x9E3779B97F4A7C15))
    bits = _mixed(bits + np.uint64(count) * np.uint64(0x9E3779B97F4A7C15))
    return np.int64(bits >> np.uint64(11)) / 2.0**53


@helper
def _mixed(bits: Any) -> Any:
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@helper
def _last_at_most(ordered: Array, low: int, high: int, value: Any) -> int:
    """The last position from `low` to below `high` whose entry is at most `value`, or else `low`."""
    size = high - low
    while size > 1:
        half = size >> 1
        low += half * (ordered[low + half] <= value)
        size -= half
    return low


@helper
def _drawn(totals: Any, low: int, high: int, u: float) -> int:
    if totals is None:
        return low + int(u * (high - low))
    return _last_at_most(totals, low, high, totals[low] + u * (totals[high] - totals[low]))


@helper
def _share_of(totals: Any, e: int) -> float:
    return 1.0 if totals is None else totals[e + 1] - totals[e]


@helper
def _bias(indptr: Array, to: Array, before: int, node: int, back: float, away: float) -> float:
    if node == before:
        return back
    near = away == 1 or to[_last_at_most(to, indptr[before], indptr[before + 1], node)] == node
    return 1.0 if near else away


@Kernel
def _walk(biased: bool) -> Callable[..., None]:
    def run(
        part: int,
        parts: int,
        indptr: Array,
        to: Array,
        totals: Any,
        back: float,
        away: float,
        seed: int,
        out: Array,
    ) -> None:
        first, last = share(len(out), part, parts)
        most, least = max(back, away, 1.0), min(away, 1.0)
        for group in range(first, last, _TOGETHER):
            for step in range(1, out.shape[1]):
                for walk in range(group, min(group + _TOGETHER, last)):
                    here, count = out[walk, step - 1], step * 4 * _TRIES
                    if here == END or indptr[here] == indptr[here + 1]:
                        out[walk, step] = END
                        continue
                    low, high = indptr[here], indptr[here + 1]
                    node = to[_drawn(totals, low, high, uniform(seed, walk, count))]
                    if biased and step > 1 and high - low > 1:
                        before = out[walk, step - 2]
                        for attempt in range(count + 1, count + 2 * _TRIES, 2):
                            bar = most * uniform(seed, walk, attempt)
                            if (node != before and bar < least) or bar < _bias(
                                indptr, to, before, node, back, away
                            ):
                                break
                            node = to[_drawn(totals, low, high, uniform(seed, walk, attempt + 1))]
                        else:
                            total = 0.0
                            for e in range(low, high):  # each edge replaces the choice with its share so far
                                weight = _share_of(totals, e) * _bias(indptr, to, before, to[e], back, away)
                                total += weight
                                if uniform(seed + step, ~walk, e) * total < weight:
                                    node = to[e]
                    out[walk, step] = node

    return run
