"""`Graph`: edges, features and the user's own columns. A batch or a collection is one too."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from edgewise.drawing import markup
from edgewise.errors import InputError
from edgewise.graph.edge_table import EdgeTable
from edgewise.sparse import Edges
from edgewise.sparse.checks import as_features, check_offsets, check_rows
from edgewise.wording import count

if TYPE_CHECKING:
    import polars as pl


class Split(NamedTuple):
    """Positions of the rows to learn from, to choose with and to score on."""

    train: np.ndarray
    validation: np.ndarray
    test: np.ndarray


@dataclass(frozen=True, eq=False, repr=False)
class Graph:
    """A graph, or several side by side.

    Attributes:
        structure: `Edges`, which carry messages exactly as given, or the `EdgeTable` that they are merged
            from. Read it through `edges` and `rows`.
        x: Node features that came as a matrix, kept as a dense or sparse CSR tensor.
        ids: The user's name for each node. The series is named after the user's id column.
        columns: The node table without its ids, as read: features, labels and splits. A mapping of names
            to arrays becomes a frame.
        directed: Whether the two directions of a row differ in meaning.
        types: The range of nodes that each node type takes up. Ids are distinct within a type.
        offsets: In a collection, the first node of each graph and then the node count.
        graph_columns: A table with a row per graph of a collection.
        target: The columns that hold the data's own labels.
        level: What `target` and `splits` refer to: `node`, `edge` (the rows) or `graph`.
        splits: The published splits.
        notes: What the reader guessed, and what it found odd, a sentence each.
        reading: The read options that its columns were given or guessed to need, such as `weight`.
    """

    structure: Edges | EdgeTable
    x: Tensor | None = None
    _: KW_ONLY
    ids: pl.Series | None = None
    columns: pl.DataFrame | None = None
    directed: bool = False
    types: Mapping[str, range] = field(default_factory=dict)
    offsets: np.ndarray | None = None
    graph_columns: pl.DataFrame | None = None
    target: tuple[str, ...] = ()
    level: str = "node"
    splits: Sequence[Split] = ()
    name: str = "graph"
    notes: tuple[str, ...] = ()
    reading: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not isinstance(self.structure, Edges | EdgeTable):
            raise InputError("A Graph is built on Edges: Graph(Edges.from_pairs(src, dst, n), x=x).")
        if isinstance(self.structure, Edges) and self.structure.n_src != self.structure.n_dst:
            raise InputError("A Graph needs Edges with as many sources as destinations.")
        for name, convert in _CONVERSIONS.items():
            if (value := getattr(self, name)) is not None:
                object.__setattr__(self, name, convert(value))
        for name in "x", "ids", "columns":
            check_rows(name, getattr(self, name), self.n_nodes, "node")
        if self.offsets is not None:
            object.__setattr__(self, "offsets", check_offsets(self.offsets, self.n_nodes).numpy())
        check_rows("graph_columns", self.graph_columns, self.n_graphs, "graph")

    @cached_property
    def edges(self) -> Edges:
        """The message graph, which layers take."""
        edges = self.structure
        if isinstance(edges, EdgeTable):
            edges = edges.messages(self.directed)
        return edges if self.offsets is None else edges.with_offsets(self.offsets)

    @cached_property
    def rows(self) -> EdgeTable:
        """The edge table as it was listed, repeats included."""
        return self.structure if isinstance(self.structure, EdgeTable) else EdgeTable.of(self.structure)

    @property
    def n_nodes(self) -> int:
        return self.structure.n_nodes if isinstance(self.structure, EdgeTable) else self.structure.n_dst

    @property
    def n_graphs(self) -> int:
        return 1 if self.offsets is None else len(self.offsets) - 1

    @property
    def y(self) -> Tensor | None:
        """The data's own labels for a training loop of your own.

        Decimal numbers stay numbers, with NaN for a blank. Other values become their rank among the
        distinct ones, with -1 for a blank. Several targets give a column each, and lists of labels a
        column of zeros and ones for each label.
        """
        if not self.target:
            return None
        labels = [_as_labels(column) for column in self.table(self.level).select(self.target)]
        return labels[0] if len(labels) == 1 else torch.column_stack(labels)

    def table(self, level: str) -> pl.DataFrame:
        """The raw columns of the `node`, `edge` or `graph` level, which may be none."""
        if level == "edge":
            return _frame(self.rows.columns)
        return _frame(self.columns if level == "node" else self.graph_columns)

    def replace(self, **fields: Any) -> Graph:
        """A copy with other values in these fields."""
        return replace(self, **fields)

    def with_features(self, x: Any) -> Graph:
        """A copy with these node features, which shares the message graph if that is already built."""
        graph = self.replace(x=x)
        vars(graph).update({name: vars(self)[name] for name in ("edges", "rows") if name in vars(self)})
        return graph

    def refuse_negative_weights(self) -> None:
        """Raise an error that names the first edge row with a negative weight, if there is one."""
        if self.structure.weight is None or not len(negative := np.flatnonzero(self.rows.weight < 0)):  # type: ignore[operator]
            return
        rows, row = self.rows, int(negative[0])
        src, dst = (
            end if self.ids is None else self.ids[end] for end in (int(rows.src[row]), int(rows.dst[row]))
        )
        raise InputError(
            f"Edge row {row + 1:,} ({src} → {dst}) has a negative weight, and a layer that normalises needs "
            "weights of 0 or more. Make the column an edge feature with --weight none, or use --model gin."
        )

    def __repr__(self) -> str:
        parts = [count(self.n_nodes, "node"), count(len(self.structure), "edge row")]
        if self.offsets is not None:
            parts.insert(0, count(self.n_graphs, "graph"))
        if self.x is not None:
            parts.append(count(self.x.shape[1], "feature"))
        if self.columns is not None:
            parts.append(count(self.columns.width, "column"))
        return f"Graph({self.name!r}: {', '.join(parts)})"

    def _repr_html_(self) -> str:
        """The summary, then the first rows of each table."""
        rows, parts = self.rows.take(np.arange(min(5, len(self.rows)))), list[str]()
        ends = {"src": rows.src, "dst": rows.dst}
        leads = {
            "graph": [],
            "node": [] if self.ids is None else [self.ids.head(5)],
            "edge": [
                _series(at if self.ids is None else self.ids[at]).alias(end) for end, at in ends.items()
            ],
        }
        for level, lead in leads.items():
            if columns := [*lead, *self.table(level).head(5).get_columns()[:12]]:
                cells = zip(
                    *([str(cell)[:60] for cell in column.to_list()] for column in columns), strict=True
                )
                parts += markup.tag("p", f"First {level}s"), markup.table((c.name for c in columns), cells)
        return markup.untypeset(markup.tag("b", repr(self)) + "".join(parts))


def as_graph(given: Graph | Edges) -> Graph:
    return given if isinstance(given, Graph) else Graph(as_edges(given))


def as_edges(given: Graph | Edges) -> Edges:
    if not isinstance(given, Graph | Edges):
        raise InputError(
            f"Expected a Graph or Edges, not {type(given).__name__}. edgewise.read makes a Graph."
        )
    return given.edges if isinstance(given, Graph) else given


# Polars loads only when a graph has tables, so that layers and samplers work without it.
def _frame(columns: Any) -> pl.DataFrame:
    import polars as pl

    if isinstance(columns, Mapping):
        columns = {name: _series(values) for name, values in columns.items()}
    return columns if isinstance(columns, pl.DataFrame) else pl.DataFrame(columns)


def _series(values: Any) -> pl.Series:
    import polars as pl

    if isinstance(values, pl.Series):
        return values
    return pl.Series("id", values.numpy(force=True) if isinstance(values, Tensor) else values, strict=False)


def _as_labels(column: pl.Series) -> Tensor:
    if column.dtype.is_float():
        return column.cast(float).to_torch().float()
    if not column.dtype.is_nested():
        return (column.rank("dense").fill_null(0).cast(int) - 1).to_torch()
    pairs = column.to_frame("label").with_row_index().explode("label", empty_as_null=False).drop_nulls()
    matrix = torch.zeros(len(column), pairs["label"].n_unique())
    matrix[pairs["index"].cast(int).to_torch(), _as_labels(pairs["label"].rank("dense"))] = 1
    return matrix.masked_fill_(column.is_null().to_torch()[:, None], torch.nan)


_CONVERSIONS = {
    "x": as_features,
    "ids": _series,
    "columns": _frame,
    "graph_columns": _frame,
    "target": lambda names: (names,) if isinstance(names, str) else tuple(names),
}
