"""The rows of an edge table, and the rule that merges them into a message graph."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np
import torch

from edgewise.errors import InputError
from edgewise.graph import parts
from edgewise.memory import roomy
from edgewise.sparse import Edges
from edgewise.sparse.checks import check_pairs, check_rows
from edgewise.sparse.pattern import Matrix, Pattern

if TYPE_CHECKING:
    import polars as pl

ROW_FIELDS = ("src", "dst", "weight", "kind", "time", "features", "columns")


@dataclass(frozen=True, eq=False)
class EdgeTable:
    """One row per listed relation, in the user's order, with repeats and self-loops kept.

    Attributes:
        src, dst: The ends of each row, as node numbers below `n_nodes`.
        weight: A number per row.
        kind: A position in `kinds` per row.
        time: A number or `datetime64` per row.
        features: A float matrix with a row per row.
        columns: The table's other columns, as read.
        merged: What `messages` gives, by `directed`, where a store holds it already. No copy inherits it.
    """

    src: np.ndarray
    dst: np.ndarray
    n_nodes: int
    weight: np.ndarray | None = None
    kind: np.ndarray | None = None
    kinds: tuple[str, ...] = ()
    time: np.ndarray | None = None
    features: np.ndarray | None = None
    columns: pl.DataFrame | None = None
    merged: dict[bool, Edges] = field(default_factory=dict, init=False, repr=False)

    def __post_init__(self) -> None:
        mapped = all(parts.is_mapped(end) and end.dtype == np.int32 for end in (self.src, self.dst))
        src, dst = check_pairs(self.src, self.dst, self.n_nodes, self.n_nodes, copy=not mapped)
        if not mapped:
            object.__setattr__(self, "src", src.numpy())
            object.__setattr__(self, "dst", dst.numpy())
        for name in ROW_FIELDS:
            check_rows(name, getattr(self, name), len(src), "edge")

    @classmethod
    def of(cls, edges: Edges) -> EdgeTable:
        """A row for each directed edge."""
        edges = edges.to("cpu")
        weight, kind, features = (
            None if value is None else value.detach().numpy()
            for value in (edges.weight, edges.kind, edges.features)
        )
        kinds = () if kind is None else tuple(map(str, range(kind.max(initial=0) + 1)))
        return cls(edges.src.numpy(), edges.dst.numpy(), edges.n_dst, weight, kind, kinds, features=features)

    def exact(self) -> Edges:
        """A directed edge for each row, with nothing merged: the inverse of `of`."""
        return Edges.from_pairs(
            self.src, self.dst, self.n_nodes, self.weight, features=self.features, kind=self.kind
        )

    def __len__(self) -> int:
        return len(self.src)

    def take(self, rows: np.ndarray) -> EdgeTable:
        """The rows at these positions."""
        values = {name: getattr(self, name) for name in ROW_FIELDS}
        return replace(self, **{name: value[rows] for name, value in values.items() if value is not None})

    def pairs(self, directed: bool = False) -> np.ndarray:
        """Each row's pair of ends as one integer, the same for both spellings unless `directed`."""

        def numbered(src: np.ndarray, dst: np.ndarray) -> np.ndarray:
            if not directed:
                src, dst = np.minimum(src, dst), np.maximum(src, dst)
            return src.astype(np.int64) * self.n_nodes + dst

        return parts.by_parts(numbered, self.src, self.dst)

    def first_rows(self, directed: bool = False) -> np.ndarray:
        """The first row of each distinct pair, in the order of the pairs."""
        pairs, order = sorted_with_order(self.pairs(directed))
        return order[run_starts(pairs)]

    def messages(self, directed: bool = False) -> Edges:
        """The message graph: each related pair once in each direction, for each kind.

        Weights of repeats in one direction add, and the two directions then merge to their mean, so
        merging twice changes nothing. Features merge to their mean. With `directed` the directions
        stay apart: a row of kind `k` sends a message of kind `k` along it and `k + len(kinds)` back.
        """
        if directed in self.merged:
            return self.merged[directed]
        n, kinds = int(self.n_nodes), self.message_kinds(directed)
        if (n * kinds) << n.bit_length() >= 2**63:
            raise InputError(f"{kinds:,} edge kinds on {n:,} nodes are too many. Merge the rare kinds.")
        if len(parts.spans(2 * len(self))) <= parts.AT_ONCE:
            return self._into(range(n), None, kinds)
        return _stacked((self._into(nodes, rows, kinds) for nodes, rows in self._runs()), n, 2 * len(self))

    def kind_counts(self) -> np.ndarray:
        """The number of rows of each kind."""
        kind = np.broadcast_to(0, len(self)) if self.kind is None else self.kind
        return parts.counted(kind, max(len(self.kinds), int(kind.max(initial=0)) + 1))

    def message_kinds(self, directed: bool) -> int:
        """The number of kinds in the message graph."""
        return max(len(self.kinds), 1) * (2 if directed else 1)

    def _runs(self) -> Iterator[tuple[range, list[np.ndarray]]]:
        """Runs of nodes that get about a part's messages, with the rows that end and that start there."""
        n, ends = self.n_nodes, (self.dst, self.src)
        counts = parts.counted(self.src, n) + parts.counted(self.dst, n)
        _, firsts, run_of = np.unique((np.cumsum(counts) - counts) // parts.CELLS, True, True)
        run_of = run_of.astype(np.min_scalar_type(len(firsts)))  # which NumPy sorts by radix
        grouped = [_grouped(end, run_of, len(firsts)) for end in ends]
        for run, bounds in enumerate(pairwise([*firsts, n])):
            yield range(*bounds), [rows[starts[run] : starts[run + 1]] for rows, starts in grouped]

    def _into(self, nodes: range, rows: list[np.ndarray] | None, kinds: int) -> Edges:
        """The messages to these nodes, along the first `rows` and back along the second, or else all rows."""
        n, (ahead, behind) = self.n_nodes, rows or (slice(None), slice(None))
        counts, bits = [len(each) for each in rows or (self, self)], int(n).bit_length()
        keys = np.empty(sum(counts), np.int64)
        along, back = keys[: counts[0]], keys[counts[0] :]
        for key, at, src, dst in (along, ahead, self.src, self.dst), (back, behind, self.dst, self.src):
            key[:] = dst[at]
            key <<= bits
            key += src[at]
            if kinds > 1:
                key *= kinds
                key += 0 if self.kind is None else self.kind[at]
        if kinds > (listed := self.message_kinds(False)):
            back += listed
        values = (
            v if v is None or not rows else v[np.concatenate(rows)] for v in (self.weight, self.features)
        )
        merged, weight, features = _merge(keys, counts[0], *values)
        kind = None
        if kinds > 1:
            merged, kind = np.divmod(merged, kinds)
        starts = np.searchsorted(merged, np.arange(nodes.start, nodes.stop + 1) << bits)
        merged &= 2**bits - 1
        return Edges.from_csr(starts, merged, n, weight, features=features, kind=kind)


def _merge(
    keys: np.ndarray, along: int, weight: np.ndarray | None = None, features: np.ndarray | None = None
) -> tuple[np.ndarray, torch.Tensor | None, torch.Tensor | None]:
    """The distinct keys in order, with their weights and features.

    The first `along` keys go along their rows. The values have a row for each key, or serve both halves.
    """
    given = features if weight is None else weight
    if given is None:
        keys.sort()
        return keys if (first := run_starts(keys)).all() else keys[first], None, None
    keys, order = sorted_with_order(keys)
    if (first := run_starts(keys)).all():
        return keys, _picked(weight, order, np.float64), _picked(features, order, np.float32)
    starts = np.append(np.flatnonzero(first), len(keys))
    rows_of = Edges.from_csr(starts, order % max(len(given), 1), len(given))
    weights = means = None
    if weight is not None:
        # Keys sort stably, so a run holds both directions exactly when its ends differ.
        both = (order[starts[:-1]] < along) & (order[starts[1:] - 1] >= along)
        weights = rows_of.sum(torch.tensor(weight, dtype=torch.float64)) / torch.from_numpy(1 + both)
    if features is not None:
        means = rows_of.mean(torch.tensor(features, dtype=torch.float32))
    return keys[starts[:-1]], weights, means


def _picked(values: np.ndarray | None, order: np.ndarray, dtype: type) -> torch.Tensor | None:
    return None if values is None else torch.from_numpy(np.asarray(values, dtype).take(order, 0, mode="wrap"))


def _grouped(end: np.ndarray, run_of: np.ndarray, runs: int) -> tuple[np.ndarray, np.ndarray]:
    """The rows, in order within each run of nodes that this end is in, and where each run's rows start."""
    of_row, spans = parts.by_parts(run_of.take, end), parts.spans(len(end))
    counts = [np.bincount(of_row[span], minlength=runs) for span in spans]
    starts = np.append(0, np.cumsum(np.sum(counts, 0)))
    rows, filled = roomy((len(end),), np.min_scalar_type(-len(end))), starts[:-1].copy()
    for span, sizes in zip(spans, counts, strict=True):
        order = np.argsort(of_row[span], kind="stable") + span.start
        for start, own in zip(filled, np.split(order, np.cumsum(sizes)[:-1]), strict=True):
            rows[start : start + len(own)] = own
        filled += sizes
    return rows, starts


def _stacked(blocks: Iterator[Edges], n: int, most: int) -> Edges:
    """Blocks of destinations one after another, which have at `most` so many edges in all."""
    indptr, end = [torch.zeros(1, dtype=torch.int64)], 0
    arrays: dict[int, np.ndarray] = {}
    for block in blocks:
        for k, values in enumerate((block.pattern.src, block.matrix.values, block.features, block.kind)):
            if values is not None:
                if k not in arrays:
                    arrays[k] = roomy((most, *values.shape[1:]), values.numpy().dtype)
                arrays[k][end : end + len(block)] = values.numpy()
        indptr.append(block.pattern.indptr[1:] + end)
        end += len(block)
    with torch.inference_mode(False):
        weight, features, kind = (
            torch.from_numpy(arrays[k][:end]) if k in arrays else None for k in (1, 2, 3)
        )
        return Edges(
            Matrix(Pattern(torch.cat(indptr), torch.from_numpy(arrays[0][:end]), n), weight), features, kind
        )


def sorted_with_order(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Int64 keys of 0 or more, which are used up, in order, and where each stood. Ties keep their order."""
    bits = len(keys).bit_length()
    if int(keys.max(initial=0)).bit_length() + bits > 63:
        order = np.argsort(keys, kind="stable")
        return keys[order], order
    # With each key's position in its low bits a plain sort will do, which is ten times as fast.
    order = np.arange(len(keys))
    keys <<= bits
    keys |= order
    keys.sort()
    np.bitwise_and(keys, 2**bits - 1, out=order)
    keys >>= bits
    return keys, order


def run_starts(ordered: np.ndarray) -> np.ndarray:
    """A mask of the first of each run of equal values."""
    first = np.ones(len(ordered), bool)
    np.not_equal(ordered[1:], ordered[:-1], out=first[1:])
    return first
