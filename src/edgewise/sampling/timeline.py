"""A timed edge table as the message graph that it was at any moment."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl
import torch
from torch import Tensor

from edgewise.errors import InputError
from edgewise.graph import Graph
from edgewise.graph.edge_table import run_starts
from edgewise.sampling.draws import draw
from edgewise.sparse import Edges
from edgewise.sparse.blocks import Degrees, Origin, count_kinds
from edgewise.sparse.pattern import Matrix, Pattern

Array = np.ndarray
_LAST_YEAR = np.datetime64("9999")  # NumPy reads "20240105" as a year


class Timeline:
    """A moment is how many of the table's distinct times have passed.

    An edge has a version for each row that merges into it, with the weight and features that
    `EdgeTable.messages` gives for the rows up to that one.

    Attributes:
        edges: Those into each node in the order in which they arose, without their values.
    """

    def __init__(self, graph: Graph) -> None:
        rows, n = graph.rows, graph.n_nodes
        if rows.time is None:
            raise InputError(f"{graph.name} has no times on its edges. Name their column with time=.")
        self.times, rank = np.unique(rows.time, return_inverse=True)
        self.span = len(self.times) + 1
        row = np.tile(np.argsort(rank, kind="stable"), (2, 1)).T.ravel()
        back = np.arange(len(row)) % 2 == 1
        src, dst = np.where(back, rows.dst[row], rows.src[row]), np.where(back, rows.src[row], rows.dst[row])
        listed = max(len(rows.kinds), 1)
        kind = (0 if rows.kind is None else rows.kind[row]) + back * listed * graph.directed
        order = np.lexsort((kind, dst.astype(np.int64) * n + src))
        row, back, src, dst, kind = (each[order] for each in (row, back, src, dst, kind))
        new = run_starts(src) | run_starts(dst) | run_starts(kind)
        edge, first = np.cumsum(new) - 1, np.flatnonzero(new)

        def so_far(values: Array) -> Array:
            """Each edge's own running sums: one over all the edges would round by later rows."""
            table = pl.DataFrame(np.column_stack([values]).astype(float), orient="row")
            return table.select(pl.all().cum_sum().over(pl.Series(edge))).to_numpy()

        self.versions, self.weight, self.features = edge * self.span + rank[row], None, None
        count = np.arange(len(row)) - first[edge] + 1
        if rows.weight is not None:
            backs = so_far(back)[:, 0]
            self.weight = so_far(rows.weight[row])[:, 0] / (1 + ((backs > 0) & (backs < count)))
        if rows.features is not None:
            self.features = (so_far(rows.features[row]) / count[:, None]).astype(np.float32)
        arose = dst[first].astype(np.int64) * self.span + rank[row[first]]
        self.edge = np.argsort(arose, kind="stable")
        self.arose, first = arose[self.edge], first[self.edge]
        self.edges = Edges.from_csr(
            np.searchsorted(self.arose, np.arange(n + 1) * self.span),
            src[first],
            n,
            kind=kind[first] if listed > 1 or graph.directed else None,
        )
        growth = new if self.weight is None else self.weight - np.roll(self.weight, 1) * ~new
        self._growth = pl.DataFrame(
            {"node": dst, "rank": rank[row], "kind": kind, "loop": src == dst, "by": growth.astype(float)}
        )
        self._degrees: dict[int | None, tuple[Array, Array]] = {}

    def moments(self, times: Any, count: int) -> Array:
        """The moment just before each of so many times, which may be given as one."""
        dated = self.times.dtype.kind == "M"
        try:
            given = np.asarray(times)
            fits = given.dtype.kind in ("MOU" if dated else "iuf") or not given.size
            given = np.broadcast_to(given.astype("datetime64") if dated else given, (count,))
            fits = fits and not (dated and (given.astype(_LAST_YEAR.dtype) > _LAST_YEAR).any())
        except (TypeError, ValueError):
            fits = False
        if not fits or np.isnan(given).any():
            raise InputError(
                f"times needs a {'date such as 2024-01-31' if dated else 'number'}, as the edges have, "
                f"for each of the {count:,} seeds or pairs, and no blank."
            )
        # In the finer of two types, a row could seem earlier than a rounded copy of its own time.
        if dated:
            return np.searchsorted(self.times, given.astype(self.times.dtype))
        floats = [each.dtype for each in (self.times, given) if each.dtype.kind == "f"]
        coarse = min(floats, key=lambda dtype: dtype.itemsize, default=np.int64)
        return np.searchsorted(self.times.astype(coarse), given.astype(coarse))

    def blocks(
        self, nodes: Array, moments: Array, fanout: list[int], seeds: list[int]
    ) -> tuple[list[Edges], Array]:
        """A block for each layer, and the first one's sources. A node has a row for each moment it is in."""
        blocks: list[Edges] = []
        keys = nodes * self.span + moments
        for most, seed in zip(reversed(fanout), seeds, strict=True):
            nodes, moments = np.divmod(keys, self.span)
            arisen = np.searchsorted(self.arose, keys) - self.edges.pattern.indptr.numpy()[nodes]
            drawn = draw(self.edges, nodes, nodes, most, seed, first=arisen)
            when = np.repeat(moments, np.diff(drawn.indptr))
            keys, drawn.src[:] = _extended(keys, drawn.src.astype(np.int64) * self.span + when)
            drawn.keep_loops(keys)
            blocks.insert(0, drawn.weighed(self._block(drawn.pattern(len(keys)), drawn.entries, when, keys)))
        return blocks, keys // self.span

    def _block(self, pattern: Pattern, entries: Array, moments: Array, keys: Array) -> Edges:
        weight = features = None
        if self.weight is not None or self.features is not None:
            version = np.searchsorted(self.versions, self.edge[entries] * self.span + moments) - 1
            weight, features = (
                None if values is None else torch.from_numpy(values[version])
                for values in (self.weight, self.features)
            )
        block = self.edges.taken(pattern, torch.from_numpy(entries))
        origin = Origin(Degrees(partial(self._looped_degrees, keys), partial(count_kinds, self.edges)))
        return replace(block, matrix=Matrix(pattern, weight), features=features, origin=origin)

    def _looped_degrees(self, keys: Array, kind: int | None) -> Tensor:
        if kind not in self._degrees:
            steps = self._growth if kind is None else self._growth.filter(kind=kind)
            degree = pl.col("by").cum_sum() + (pl.col("loop").cum_sum() == 0)
            key = pl.col("node").cast(pl.Int64) * self.span + pl.col("rank")
            steps = steps.sort("node", "rank", maintain_order=True).select(key, degree.over("node"))
            self._degrees[kind] = np.append(-1, steps["node"]), np.append(1.0, steps["by"])
        changes, degrees = self._degrees[kind]
        last = np.searchsorted(changes, keys) - 1
        return torch.from_numpy(np.where(changes[last] // self.span == keys // self.span, degrees[last], 1))


def _extended(keys: Array, more: Array) -> tuple[Array, Array]:
    """`keys` and then the others among `more`, and a position among them for each of `more`."""
    distinct, which = np.unique(np.append(keys, more), return_inverse=True)
    place = np.full(len(distinct), -1)
    place[which[: len(keys)]] = np.arange(len(keys))
    new = np.flatnonzero(place < 0)
    place[new] = len(keys) + np.arange(len(new))
    return np.append(keys, distinct[new]), place[which[len(keys) :]]
