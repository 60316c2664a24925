"""The rows of an edge table, and the rule that merges them into a message graph."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
import torch

from edgewise.errors import InputError
from edgewise.sparse import Edges
from edgewise.sparse.checks import check_pairs, check_rows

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

    def __post_init__(self) -> None:
        src, dst = check_pairs(self.src, self.dst, self.n_nodes, self.n_nodes)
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
        src, dst = self.src, self.dst
        if not directed:
            src, dst = np.minimum(src, dst), np.maximum(src, dst)
        return src.astype(np.int64) * self.n_nodes + dst

    def messages(self, directed: bool = False) -> Edges:
        """The message graph: each related pair once in each direction, for each kind.

        Weights of repeats in one direction add, and the two directions then merge to their mean, so
        merging twice changes nothing. Features merge to their mean. With `directed` the directions
        stay apart: a row of kind `k` sends a message of kind `k` along it and `k + len(kinds)` back.
        """
        n, listed = self.n_nodes, max(len(self.kinds), 1)
        kinds = listed * 2 if directed else listed
        if n * n * kinds >= 2**63:
            raise InputError(f"{kinds:,} edge kinds on {n:,} nodes are too many. Merge the rare kinds.")
        along, back = keys = np.empty((2, len(self)), np.int64)
        for key, src, dst in (along, self.src, self.dst), (back, self.dst, self.src):
            key[:] = dst
            key *= n
            key += src
        if kinds > 1:
            keys *= kinds
            keys += 0 if self.kind is None else self.kind
            back += kinds - listed
        merged, weight, features = self._merge(keys.ravel())
        kind = None
        if kinds > 1:
            merged, kind = np.divmod(merged, kinds)
        starts = np.searchsorted(merged, np.arange(n + 1) * n)
        merged %= max(n, 1)
        return Edges.from_csr(starts, merged, n, weight, features=features, kind=kind)

    def _merge(self, keys: np.ndarray) -> tuple[np.ndarray, torch.Tensor | None, torch.Tensor | None]:
        """The distinct keys in order, with their weights and features. `keys` lists every row twice."""
        if self.weight is None and self.features is None:
            keys.sort()
            return keys[run_starts(keys)], None, None
        order = np.argsort(keys, kind="stable")
        keys = keys[order]
        starts = np.append(np.flatnonzero(run_starts(keys)), len(keys))
        back, row = np.divmod(order, max(len(self), 1))
        rows_of = Edges.from_csr(starts, row, len(self))
        weight = features = None
        if self.weight is not None:
            # Keys sort stably, so a run holds both directions exactly when its ends differ.
            directions = torch.from_numpy(1 + back[starts[1:] - 1] - back[starts[:-1]])
            weight = rows_of.sum(torch.tensor(self.weight, dtype=torch.float64)) / directions
        if self.features is not None:
            features = rows_of.mean(torch.tensor(self.features, dtype=torch.float32))
        return keys[starts[:-1]], weight, features


def run_starts(ordered: np.ndarray) -> np.ndarray:
    """A mask of the first of each run of equal values."""
    first = np.ones(len(ordered), bool)
    np.not_equal(ordered[1:], ordered[:-1], out=first[1:])
    return first
