"""`Links`: the distinct pairs of an edge table, which are split whole so that no repeat can leak."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from edgewise.errors import InputError
from edgewise.graph import Graph, Split
from edgewise.graph.edge_table import run_starts
from edgewise.settings import Settings
from edgewise.tasks import splits
from edgewise.wording import count

Ends = tuple[np.ndarray, np.ndarray]
SHARES, FEWEST = (0.85, 0.05, 0.10), 5


@dataclass(frozen=True)
class Relation:
    """Which rows are links.

    Attributes:
        types: The node types at the two ends, or none. Rows between other types only carry messages.
        timed: Whether later links are foretold from earlier ones.
        column: The column that the links were split by.
    """

    types: tuple[str, ...] = ()
    timed: bool = False
    column: str | None = None

    @classmethod
    def of(cls, graph: Graph, settings: Settings) -> "Relation":
        """That of the first row."""
        rows, table = graph.rows, graph.table("edge")
        ends = [*rows.src[:1], *rows.dst[:1]]
        types = tuple(name for end in ends for name, nodes in graph.types.items() if int(end) in nodes)
        way = settings.split or (None if settings.folds else splits.split_column(table))
        if way and way in table:
            return cls(types, way == graph.reading.get("time") or splits.is_ordered(table[way]), way)
        if way not in (None, "random", "time"):
            splits.parse_shares(str(way), ["time", *table.columns])
        if way == "time" and rows.time is None:
            raise InputError(f"{graph.name} has no times to split by. Name their column with --time.")
        published = way is None and graph.level == "edge" and graph.splits
        return cls(types, rows.time is not None and not (way == "random" or settings.folds or published))

    def applied(self, graph: Graph) -> Graph:
        """The graph as a table of rows, with the times that the relation goes by, or none."""
        rows, table = graph.rows, graph.table("edge")
        if not self.timed:
            rows = replace(rows, time=None)
        elif self.column and self.column in table and self.column != graph.reading.get("time"):
            splits.ranks(table[self.column], np.arange(len(rows)))  # refuses a blank
            rows = replace(rows, time=table[self.column].to_numpy())
        return graph.replace(structure=rows)


class Links:
    """Those of a graph that the relation has been `applied` to.

    Attributes:
        sources, targets: The nodes that a link may start and end at.
        src, dst: The ends of each distinct pair: the source first, or among one type the lower first.
        pair: Each row's pair, or -1 for a loop or a row between other types.
        first: Each pair's earliest row.
        time: The rank in time of each row, if they have times.
    """

    def __init__(self, graph: Graph, relation: Relation) -> None:
        if graph.n_graphs > 1:
            raise InputError(
                f"Links are predicted within one graph, and {graph.name} holds {graph.n_graphs:,}. "
                "Give one of them, or read a table as one graph with --graph-id none."
            )
        if lacking := [name for name in relation.types if name not in graph.types]:
            raise InputError(f"The model links nodes of the type {lacking[0]!r}, which this data lacks.")
        self.graph, self.relation, self.time = graph, relation, None
        if graph.rows.time is not None:
            self.time = np.unique(graph.rows.time, return_inverse=True)[1]
        every = range(graph.n_nodes)
        self.sources, self.targets = [graph.types[name] for name in relation.types] or (every, every)
        self.bipartite = self.sources != self.targets
        self.directed = graph.directed and not self.bipartite
        rows = graph.rows
        src, dst = self.in_order(rows.src.astype(np.int64), rows.dst.astype(np.int64))
        at = np.flatnonzero(_within(src, self.sources) & _within(dst, self.targets) & (src != dst))
        keys = src[at] * graph.n_nodes + dst[at]
        order = np.argsort(keys, kind="stable") if self.time is None else np.lexsort((self.time[at], keys))
        at, starts = at[order], run_starts(keys[order])
        self.first, self.pair = at[starts], np.full(len(rows), -1)
        self.pair[at] = np.cumsum(starts) - 1
        self.src, self.dst = src[self.first], dst[self.first]

    def __len__(self) -> int:
        return len(self.first)

    def in_order(self, src: np.ndarray, dst: np.ndarray) -> Ends:
        """These ends, turned as `src` and `dst` are."""
        kept = _within(src, self.sources) if self.bipartite else src < dst
        return np.where(kept, src, dst), np.where(kept, dst, src)

    def are_among(self, src: np.ndarray, dst: np.ndarray, pairs: np.ndarray) -> np.ndarray:
        """Whether these ends, either way round, are those of one of `pairs`."""
        n, among = self.graph.n_nodes, np.zeros(len(self), bool)
        among[pairs] = True
        first, second = self.in_order(src, dst)
        rising, keys = self.src * n + self.dst, first.astype(np.int64) * n + second
        at = np.searchsorted(rising, keys).clip(max=len(self) - 1)
        return among[at] & (rising[at] == keys)

    def when(self, pairs: np.ndarray) -> np.ndarray:
        assert self.time is not None
        return self.time[self.first[pairs]]

    def plan(self, settings: Settings) -> splits.Plan:
        """Splits of the pairs. A pair goes where its earliest row says."""
        if len(self) < max(FEWEST, (settings.folds or 0) + 1):
            raise InputError(
                f"{self.graph.name} links only {count(len(self), 'pair')}, which is too few to split."
            )
        graph, column, timed = self.graph, self.relation.column, self.relation.timed
        every, table = np.arange(len(self)), pl.DataFrame()
        if timed:
            way = settings.replace(split="time") if column or not settings.split else settings
            order = {"time": lambda: self.when(every)}
            return splits.plan(way, table, every >= 0, None, SHARES, orderings=order, default="time")
        if column:
            splits.from_column(graph.table("edge")[column])  # its error names the row of the user's own table
            table = graph.table("edge")[column].gather(self.first).to_frame()
        published = [
            Split(*(np.flatnonzero(np.isin(self.first, np.arange(len(self.pair))[part])) for part in split))
            for split in (graph.splits if graph.level == "edge" else ())
        ]
        way = settings.replace(split=column or settings.split)
        return splits.plan(way, table, every >= 0, None, SHARES, published)

    def rows_of(self, pairs: np.ndarray, before: np.ndarray) -> np.ndarray:
        """The rows that are known once these pairs are, and while the pairs `before` are still to come."""
        known = np.zeros(len(self) + 1, bool)
        known[pairs] = known[-1] = True
        rows = known[self.pair]
        if self.time is not None and len(before):
            rows &= self.time < self.when(before).min()
        return np.flatnonzero(rows)

    def positives(self, pairs: np.ndarray) -> Ends:
        """The ends of these pairs. Where direction matters, each way that the pair was first listed."""
        if not self.directed:
            return self.src[pairs], self.dst[pairs]
        rows, at = self.graph.rows, np.flatnonzero(np.isin(self.pair, pairs))
        at = at if self.time is None else at[self.time[at] == self.when(self.pair[at])]
        return np.divmod(np.unique(rows.pairs(directed=True)[at]), rows.n_nodes)


def _within(nodes: np.ndarray, among: range) -> np.ndarray:
    return (nodes >= among.start) & (nodes < among.stop)
