"""A graph with the column to predict, as the page shows it."""

from dataclasses import dataclass, field
from functools import cached_property, lru_cache, partial
from typing import Any

import numpy as np
import polars as pl
import polars.selectors as cs

from edgewise.drawing.style import by_frequency
from edgewise.errors import InputError, unknown
from edgewise.graph import Graph, statistics
from edgewise.graph.perturbation import perturb
from edgewise.insight import subjects
from edgewise.io.encoding import Target, known
from edgewise.io.encoding.target import MAX_CLASSES
from edgewise.io.inspection.targets import chosen
from edgewise.io.tables.ids import spelled
from edgewise.io.tables.kinds import kind_of, labels
from edgewise.playground import drawing
from edgewise.settings import ReadOptions
from edgewise.tasks.learned import graph_ids, node_ids, whereabouts

MOST_NODES, MOST_EDGE_ROWS = 2_000_000, 20_000_000
COLOURS = 10
_LONGEST_TEXT = 200


@dataclass(frozen=True, eq=False)
class Source:
    """What `read` takes, and the target to start with."""

    data: Any
    reading: ReadOptions = field(default_factory=ReadOptions)
    target: str | None = None


class Dataset:
    """Its rows are the nodes, or the graphs of a collection."""

    def __init__(self, source: Source, graph: Graph, target: str | None = None) -> None:
        if graph.n_nodes > MOST_NODES or len(graph.structure) > MOST_EDGE_ROWS:
            raise InputError(
                f"The playground takes {MOST_NODES:,} nodes and {MOST_EDGE_ROWS:,} edge rows at most. "
                f"Train on {graph.name} with `edgewise fit`."
            )
        self.source, self.graph = source, graph
        asked = chosen(graph, source.target)
        self.task = asked.level if asked.target else "graph" if graph.table("graph").width else "node"
        if self.task == "edge" or (source.target and len(asked.target) > 1):
            raise InputError(
                "The playground predicts one column of the nodes or of the graphs. Give it as --target."
            )
        self.table = graph.table(self.task)
        columns = (column for column in self.table if column.name != graph.reading.get("smiles"))
        self.targets = [c.name for c in columns if _predictable(c, c.name in asked.target)]
        if not self.targets:
            raise InputError(
                f"{graph.name} has no column with one class or number for each row. Give one with --nodes."
            )
        self.target = target or next(
            (name for name in asked.target if name in self.targets), self.targets[-1]
        )
        if self.target not in self.targets:
            raise unknown("target", self.target, self.targets)
        self.column = self.table[self.target]
        self._ids = graph_ids(graph) if self.task == "graph" else node_ids(graph)
        self._where = whereabouts(graph) if self.task == "node" else []
        self.perturbed = lru_cache(2)(partial(perturb, graph))

    @cached_property
    def ids(self) -> pl.Series:
        """As text. An id that several types of node share is `TYPE:ID`, as `explain` takes it."""
        ids = spelled(self._ids)
        full = pl.select(pl.concat_str(*self._where, ids, separator=":")).to_series()
        return full.zip_with(ids.is_duplicated(), ids)

    @cached_property
    def classes(self) -> list[str] | None:
        """Every class, or None for a number. The commonest come first, as only they get a colour."""
        if Target.kind_of(self.column) == "number":
            return None
        names = by_frequency(labels(self.column))
        return (
            sorted(names[:COLOURS], key=lambda name: name.zfill(20) if name.isdecimal() else name)
            + names[COLOURS:]
        )

    @cached_property
    def drawing(self) -> drawing.Drawing:
        return (drawing.of_collection if self.task == "graph" else drawing.of_graph)(self.graph)

    @cached_property
    def predicted(self) -> np.ndarray:
        """A mask without the nodes of types that have no labels, and without empty graphs."""
        if self.graph.offsets is not None and self.task == "graph":
            return np.diff(self.graph.offsets) > 0
        mask, labelled = np.ones(len(self.ids), bool), known(self.column)
        for nodes in self.graph.types.values():
            mask[nodes.start : nodes.stop] = labelled[nodes.start : nodes.stop].any()
        return mask

    def values(self, column: pl.Series) -> list[float | None]:
        """Labels or predictions as the page takes them: numbers, or positions among `classes`."""
        if self.classes is None:
            numbers = column.cast(pl.Float64, strict=False)
            return numbers.set(~numbers.is_finite(), None).to_list()
        places = pl.Series(range(len(self.classes)))
        return labels(column).replace_strict(self.classes, places, default=None).to_list()

    def rows(self, rows: np.ndarray | list[int]) -> dict[str, Any]:
        """The positions, ids and labels of these rows."""
        return {
            "rows": list(map(int, rows)),
            "ids": self.ids.gather(rows).str.head(_LONGEST_TEXT).to_list(),
            "labels": self.values(self.column.gather(rows)),
        }

    def find(self, id: str) -> int:
        return subjects.find(self.task, self._ids, id.strip(), self._where)

    def checked(self, row: int, task: str | None = None) -> int:
        if task not in (None, self.task) or not 0 <= row < len(self.ids):
            raise InputError(f"{self.graph.name} has no {task or self.task} number {row} to predict.")
        return row

    def cells(self, row: int, most: int = 12) -> list[tuple[str, str]]:
        """The first columns of a row, as text."""
        cells = self.table.drop(self.target)[row, :most]
        cells = cells.with_columns(cs.float().cast(pl.String).str.strip_suffix(".0"))
        return [
            (name, str(value).removesuffix(" 00:00:00")[:_LONGEST_TEXT])
            for name, value in next(cells.iter_rows(named=True), {}).items()
            if value is not None
        ]

    def describe(self) -> dict[str, Any]:
        graph, span = self.graph, None
        if self.classes is None:
            span = np.quantile(self.column.filter(known(self.column)).to_numpy(), [0.02, 0.98]).tolist()
        return {
            "task": self.task,
            "target": self.target,
            "targets": self.targets,
            "classes": self.classes,
            "span": span,
            "notes": graph.notes,
            "counts": {
                "graphs": graph.n_graphs,
                "nodes": graph.n_nodes,
                "edges": statistics.simple_pairs(graph.rows).shape[1],
                "labelled": int(known(self.column).sum()),
            },
            "drawing": self.drawing.describe(),
            **self.rows(self.drawing.rows),
        }


def _predictable(column: pl.Series, asked: bool) -> bool:
    if column.dtype.is_nested() or not (asked or kind_of(column) in ("number", "boolean", "category")):
        return False
    distinct = column.filter(known(column)).n_unique()
    return distinct > 1 and (distinct <= MAX_CLASSES or Target.kind_of(column) == "number")
