"""Drawing some of the edges into each of some nodes, and numbering their sources."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch

from edgewise.sampling.walks import uniform
from edgewise.sparse import Edges
from edgewise.sparse.cpu.memory import prefetch
from edgewise.sparse.jit import Kernel, helper, share
from edgewise.sparse.pattern import Pattern, remembered

Array = np.ndarray
ALL = -1
_AHEAD = 24
_SCAN = 64  # of a larger sample, looking through the chosen for a repeat would cost too much
_NOWHERE = 2**62
_NONE = np.empty(0, np.int64)


class Drawn(NamedTuple):
    """Edges by their positions in the whole graph. Unless all were kept, each stands for `counts`."""

    indptr: Array
    entries: Array
    src: Array
    counts: Array | None
    shares: Array | None

    def pattern(self, n_src: int) -> Pattern:
        return Pattern(torch.from_numpy(self.indptr), torch.from_numpy(self.src), n_src)

    def keep_loops(self, sources: Array) -> None:
        """Once renumbered, a loop starts at its own row, and not at another that holds the same node."""
        dst = np.arange(len(self.indptr) - 1).repeat(np.diff(self.indptr))
        loops = sources[self.src] == sources[dst]
        self.src[loops] = dst[loops]

    def weighed(self, block: Edges) -> Edges:
        if self.counts is None:
            return block
        shares = None if self.shares is None else torch.from_numpy(self.shares)
        return block.standing_for(torch.from_numpy(self.counts), shares)


def draw(
    edges: Edges,
    rows: Array,
    keys: Array,
    fanout: int,
    seed: int,
    *,
    weighted: bool = False,
    hidden: Array | None = None,
    first: Array | None = None,
) -> Drawn:
    """At most `fanout` edges into each of `rows`, which depend on the seed and that row's key alone.

    Args:
        hidden: Ascending positions of edges that are treated as absent.
        first: Draw among only the first so many edges of each row.
    """
    whole, spans = edges.pattern.indptr.numpy(), np.zeros((2, len(rows)), np.int64)
    starts = whole[rows]
    degrees = whole[rows + 1] - starts if first is None else first
    if hidden is not None:
        spans[:] = np.searchsorted(hidden, [starts, starts + degrees])
        degrees = degrees - (spans[1] - spans[0])
    indptr = np.zeros(len(rows) + 1, np.int64)
    np.cumsum(degrees if fanout == ALL else np.minimum(degrees, fanout), out=indptr[1:])
    total, available = int(indptr[-1]), int(degrees.sum())
    entries, src = np.empty(total, np.int64), np.empty(total, np.int32)
    counts, shares = np.empty((2, total), np.float32)
    graph = whole, edges.pattern.src[None], edges.matrix.values if weighted else None, _loops(edges.pattern)
    asked = rows, keys, degrees, _NONE if hidden is None else hidden, spans, seed, indptr
    _draw((), *graph, *asked, entries, src, counts, shares, work=64 * total + weighted * available)
    return Drawn(indptr, entries, src, counts if total < available else None, shares)


def renumbered(rows: Array, src: Array, place: Array) -> Array:
    """`rows` and then the other nodes among `src`, which becomes positions among them.

    `place` is scratch space that holds -1 for each node.
    """
    sources = np.empty(len(rows) + len(src) + 2, np.int64)
    _renumber((), rows, place[None], src, sources)
    return sources[: sources[-1]]


@remembered
def _loops(pattern: Pattern) -> Array:
    """For each node 0 until its row has been searched, and then 2 more than where its loop is, or 1."""
    return np.zeros(pattern.n_dst, np.int32)


@helper
def _entry(hidden: Array, low: int, high: int, start: int, offset: int) -> int:
    """The position of a row's edge with so many visible ones before it. It hides `hidden[low:high]`."""
    first = low
    while low < high:
        middle = (low + high) // 2
        if hidden[middle] - (middle - first) <= start + offset:
            low = middle + 1
        else:
            high = middle
    return start + offset + low - first


@helper
def _by_weight(sizes: Array, u: float, entries: Array, counts: Array, at: int, k: int) -> None:
    """Systematic sampling (Madow, 1949): an edge is certain if above `step`, or else as likely as its part.

    The sample's weights times their counts add up to the row's, so a mean is unbiased too.
    """
    step, before = np.inf, -1
    while True:
        certain, rest = 0, 0.0
        for size in sizes:
            certain += size > step
            rest += size * (size <= step)
        if certain <= before:
            break
        before, step = certain, rest / max(k - certain, 1)
    end, wanted, left, ahead = at + k, k - certain, len(sizes) - certain, u * step
    for e, size in enumerate(sizes):
        taken = size > step
        if not taken:
            ahead -= size
            taken = wanted > 0 and (ahead < 0 or left == wanted)
            ahead, wanted, left = ahead + step * taken, wanted - taken, left - 1
        if taken and at < end:
            entries[at], counts[at] = e, step / size if 0 < size < step else 1.0
            at += 1


@Kernel
def _draw() -> Callable[..., None]:
    def run(
        part: int,
        parts: int,
        whole: Array,
        sources: Array,
        weights: Any,
        loops: Array,
        rows: Array,
        keys: Array,
        degrees: Array,
        hidden: Array,
        spans: Array,
        seed: int,
        indptr: Array,
        entries: Array,
        src: Array,
        counts: Array,
        shares: Array,
    ) -> None:
        first, last = share(len(rows), part, parts)
        for i in range(first, last):
            at, end, n, loop = indptr[i], indptr[i + 1], degrees[i], np.int64(_NOWHERE)
            node, key, start, low, high = rows[i], keys[i], whole[rows[i]], spans[0, i], spans[1, i]
            if 1 < end - at < n and not loops[node]:
                mark = 1
                for e in range(start, whole[node + 1]):
                    mark = e - start + 2 if sources[0, e] == node else mark
                loops[node] = mark
            if 1 < end - at < n and loops[node] > 1:
                visible = found = loops[node] - 2
                for h in range(low, high):
                    visible -= hidden[h] < start + found
                if visible < n and _entry(hidden, low, high, start, visible) == start + found:
                    entries[at], counts[at], shares[at] = start + found, 1, 1 / n
                    at, n, loop = at + 1, n - 1, visible
            k = end - at
            count, portion = n / k, n / k / degrees[i]
            for j in range(at, end):
                counts[j], shares[j] = count, portion
            if k == n:
                for e in range(n):
                    entries[at + e] = e
            elif k > _SCAN:  # one pass that takes each edge with the chance that is left
                taken = 0
                for e in range(n):
                    if taken < k and uniform(seed, key, e) * (n - e) < k - taken:
                        entries[at + taken] = e
                        taken += 1
            else:  # Floyd's algorithm
                for taken in range(k):
                    top = n - k + taken
                    e = int(uniform(seed, key, taken) * (top + 1))
                    repeated = False
                    for earlier in range(at, at + taken):
                        repeated |= entries[earlier] == e
                    entries[at + taken] = top if repeated else e
            if weights is not None and 0 < k < n:
                sizes = np.empty(n)
                for e in range(n):
                    sizes[e] = abs(weights[_entry(hidden, low, high, start, e + (e >= loop))])
                _by_weight(sizes, uniform(seed, key, 0), entries, counts, at, k)
            for j in range(at, end):
                entries[j] += start + (entries[j] >= loop)
            if low < high:
                for j in range(at, end):
                    entries[j] = _entry(hidden, low, high, start, entries[j] - start)
        for j in range(indptr[first], indptr[last]):
            prefetch(1, sources, 0, entries[min(j + _AHEAD, indptr[last] - 1)])
            src[j] = sources[0, entries[j]]

    return run


@Kernel
def _renumber() -> Callable[..., None]:
    def run(part: int, parts: int, rows: Array, place: Array, src: Array, sources: Array) -> None:
        """Number the sources from 0, `rows` first. The last entry of `sources` gets their count."""
        count = len(rows)
        for i, node in enumerate(rows):
            place[0, node], sources[i] = i, node
        for e, node in enumerate(src):
            prefetch(1, place, 0, src[min(e + _AHEAD, len(src) - 1)])
            known = place[0, node]
            new = known < 0  # without a branch, which would be a coin toss
            src[e] = place[0, node] = known + new * (count + 1)
            sources[count] = node
            count += new
        for node in sources[:count]:
            place[0, node] = -1
        sources[-1] = count

    return run
