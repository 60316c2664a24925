"""`Schema`: how a graph's columns, matrices and edge kinds become a model's input."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, Self

import numpy as np
import polars as pl
import torch
from torch import Tensor

from edgewise.errors import InputError, unknown
from edgewise.graph import EdgeTable, Graph, parts
from edgewise.io.encoding import saved, structure
from edgewise.io.encoding.columns import MAX_WIDTH, Encoder, Vocabulary, Words, fit_column
from edgewise.io.encoding.edge_kinds import fitted_kinds
from edgewise.io.encoding.matrices import (
    DenseMatrix,
    SparseMatrix,
    filled,
    first_columns,
    fit_matrix,
    side_by_side,
)
from edgewise.io.encoding.scaling import Scaler
from edgewise.io.tables import names
from edgewise.io.tables.roles import READING, feature_kinds, repeatable
from edgewise.io.tables.values import as_kind
from edgewise.memory import roomy
from edgewise.settings import ReadOptions
from edgewise.sparse.checks import as_features
from edgewise.sparse.features import densified, take_rows

SCALINGS = ("auto", "rows", "standard", "none")
DENSE_WIDTH = 256
EDGE_COLUMN_WIDTH = 32  # edge features are dense, and there are many edges


@dataclass(frozen=True)
class Schema:
    """Fitted on one graph, and applied to it or to any later one.

    Attributes:
        matrix, columns: The encoders of `graph.x` and of the node columns.
        types: The node types, which get a feature each.
        profile, positions: For nodes without features, the scaling of the degree profile and the number
            of position features.
        edge_matrix, edge_columns: The encoders of the edges' features and columns.
        edge_kinds: The names of the edge kinds.
        usual_kind: The position of the commonest, which stands in for a kind that was not fitted.
        reading: The read options that repeat how the fitted graph was read.
    """

    matrix: DenseMatrix | SparseMatrix | None
    columns: tuple[Encoder, ...]
    types: tuple[str, ...]
    profile: Scaler | None
    positions: int
    edge_matrix: DenseMatrix | None
    edge_columns: tuple[Encoder, ...]
    edge_kinds: tuple[str, ...]
    usual_kind: int
    directed: bool
    weighted: bool
    reading: dict[str, bool | int | float | str | tuple[str, ...]]

    def __post_init__(self) -> None:
        saved.require(0 <= self.positions <= structure.POSITIONS, "too many position features")
        saved.require(not self.profile or self.profile.inputs == structure.PROFILE_WIDTH, "a wrong profile")
        saved.require(self.width, "no features")
        saved.require(0 <= self.usual_kind < max(len(self.edge_kinds), 1), "an unknown edge kind")
        saved.require(self.reading.keys() <= set(READING), "an unknown read option")
        ReadOptions(**self.read_options)

    @classmethod
    def fit(
        cls,
        graph: Graph,
        *,
        exclude: Collection[str] = (),
        scaling: str = "auto",
        level: str | None = None,
        edge_features: bool = True,
    ) -> Self:
        """Fit on every column but the graph's own labels and those that are no features.

        Args:
            exclude: The target and split columns.
            level: The level that they belong to. By default their names are left out of every table.
            edge_features: Whether the model takes any. If not, later graphs need not have them.
        """
        if scaling not in SCALINGS:
            raise unknown("scaling", scaling, SCALINGS)
        exclude = {exclude} if isinstance(exclude, str) else set(exclude)
        listed = isinstance(graph.structure, EdgeTable)
        edges, edge_matrix = graph.structure, None
        if edges.features is not None and edge_features:
            edge_matrix = DenseMatrix(Scaler.fit(graph.rows.features, _for_columns(scaling)))  # type: ignore[arg-type]
        # A column that is to be predicted must not come back in as the weight or the kind.
        weighted = edges.weight is not None and graph.reading.get("weight") not in exclude
        kinded = edges.kind is not None and graph.reading.get("edge_kind") not in exclude
        matrix = None if graph.x is None or not graph.x.shape[1] else fit_matrix(graph.x, scaling)
        columns = _fit_columns(
            graph.table("node"), feature_kinds(graph, "node", exclude, level), scaling, MAX_WIDTH
        )
        on_edges = feature_kinds(graph, "edge", exclude, level) if listed and edge_features else {}
        edge_columns = (
            _fit_columns(graph.table("edge"), on_edges, scaling, EDGE_COLUMN_WIDTH) if on_edges else ()
        )
        bare = matrix is None and _has_bare_nodes(graph, columns)
        return cls(
            matrix=matrix,
            columns=columns,
            types=tuple(graph.types) if len(graph.types) > 1 else (),
            profile=Scaler.fit(structure.degree_profile(graph)) if bare else None,
            positions=structure.position_width(graph) if bare else 0,
            edge_matrix=edge_matrix,
            edge_columns=edge_columns,
            edge_kinds=graph.rows.kinds if kinded else (),
            usual_kind=int(graph.rows.kind_counts().argmax()) if kinded else 0,
            directed=graph.directed and listed,
            weighted=weighted,
            reading=_reading(graph, (*columns, *edge_columns)),
        )

    @property
    def features(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.columns)

    @property
    def edge_features(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.edge_columns)

    @property
    def structural(self) -> bool:
        """Whether some features are made from the edges."""
        return self.profile is not None

    @property
    def width(self) -> int:
        sources = self.matrix, *self.columns, self.profile
        return sum(part.width for part in sources if part) + len(self.types) + self.positions

    @property
    def edge_width(self) -> int:
        return sum(part.width for part in (self.edge_matrix, *self.edge_columns) if part)

    @property
    def kinds(self) -> int:
        """The number of edge kinds in the message graph."""
        return max(len(self.edge_kinds), 1) * (2 if self.directed else 1)

    @property
    def read_options(self) -> dict[str, Any]:
        """The `ReadOptions` with which new data is read as the fitted graph was."""
        return {**self.reading, "directed": self.directed, "skip_absent": True}

    def apply(self, graph: Graph) -> Graph:
        """`graph` with float32 features in `x`, and its edges encoded like the fitted ones."""
        return self.with_features(self.with_edges(graph))

    def with_features(self, graph: Graph, nodes: np.ndarray | None = None) -> Graph:
        """The second half of `apply`. Given `nodes`, it may leave the other nodes' rows zero."""
        bags = sum(column.width for column in self.columns if isinstance(column, Vocabulary))
        sparse = isinstance(self.matrix, SparseMatrix) or any(isinstance(c, Words) for c in self.columns)
        if sparse or bags > DENSE_WIDTH:
            return graph.with_features(side_by_side([*self._blocks(graph, dense=False)], dense=False))
        if nodes is not None and not self.types and not self.structural:
            some = Graph(
                EdgeTable(nodes[:0], nodes[:0], len(nodes)),
                None if graph.x is None else take_rows(graph.x, torch.from_numpy(nodes)),
                columns=graph.columns[nodes] if self.columns and graph.table("node").width else None,  # type: ignore[index]
            )
            x = roomy((graph.n_nodes, self.width), scattered=True)
            x[nodes] = self.with_features(some).x
            return graph.with_features(x)
        return graph.with_features(filled(self._blocks(graph, dense=True), graph.n_nodes, self.width))

    def restricted(self, encoded: Graph, rows: np.ndarray) -> Graph:
        """A graph that `apply` gave, as if it had these edge rows alone: in its features too."""
        graph, x = encoded.replace(structure=encoded.rows.take(rows), splits=()), encoded.x
        if not (blocks := self.structural_features(graph)):
            return graph
        assert x is not None
        own, dense = self.width - sum(block.shape[1] for block in blocks), x.layout == torch.strided
        return graph.with_features(side_by_side([first_columns(x, own), *blocks], dense))

    def describe(self) -> str:
        """A line for each source of features."""
        lines = [f"features: {self.matrix.describe()}"] if self.matrix else []
        lines += [f"{column.name}: {column.kind}, width {column.width:,}" for column in self.columns]
        if self.types:
            lines.append(f"node types: {', '.join(self.types)}")
        if self.profile:
            lines.append(f"from the edges: degrees{' and positions' if self.positions else ''}")
        if self.edge_matrix:
            lines.append(f"edge features: {self.edge_matrix.describe()}")
        lines += [f"{c.name} (edges): {c.kind}, width {c.width:,}" for c in self.edge_columns]
        if self.edge_kinds:
            lines.append(f"edge kinds: {', '.join(self.edge_kinds)}")
        return "\n".join(lines)

    def to_dict(self) -> dict[str, Any]:
        return saved.dump(self)

    @classmethod
    def from_dict(cls, values: Any) -> Self:
        return saved.load(cls, values)

    def _blocks(self, graph: Graph, dense: bool) -> Iterator[Tensor]:
        if self.matrix:
            yield self.matrix.encode(graph.x, "features")
        yield from self._encode(self.columns, graph, "node", dense)
        if self.types:
            yield self._type_features(graph)
        yield from self.structural_features(graph)

    def _encode(
        self, encoders: tuple[Encoder, ...], graph: Graph, level: str, dense: bool
    ) -> Iterator[Tensor]:
        if not encoders:
            return
        table, options = graph.table(level), ReadOptions(**self.read_options)
        present = set(table.columns)
        found = {c.name: c.name if c.name in present else names.find(c.name, present) for c in encoders}
        if lacking := [repr(name) for name, column in found.items() if column is None]:
            raise InputError(
                f"The model was fitted with the {level} column{'s' * (len(lacking) > 1)} "
                f"{', '.join(lacking[:8])}, which this data lacks. "
                + (
                    "Give a table that has it with --nodes."
                    if level == "node"
                    else "Add it to the edge table."
                )
            )
        for encoder in encoders:
            column = as_kind(table[found[encoder.name] or encoder.name], encoder.kind, options)
            yield _encoded_in_parts(encoder, column) if dense else encoder.encode(column)

    def structural_features(self, graph: Graph) -> list[Tensor]:
        """The blocks of features that are made from the edges, which come last. There may be none."""
        blocks = [torch.from_numpy(self.profile(structure.degree_profile(graph)))] if self.profile else []
        return blocks + ([structure.positions(graph, self.positions)] if self.positions else [])

    def _type_features(self, graph: Graph) -> Tensor:
        if not graph.types or not graph.types.keys() <= set(self.types):
            raise InputError(
                f"The model knows the node types {', '.join(self.types)}, and this data has "
                f"{', '.join(graph.types) or 'none'}. Name each table's type, as in --nodes "
                f"{self.types[0]}=FILE."
            )
        features = torch.zeros(graph.n_nodes, len(self.types))
        for name, nodes in graph.types.items():
            features[nodes.start : nodes.stop, self.types.index(name)] = 1
        return features

    def with_edges(self, graph: Graph) -> Graph:
        """The first half of `apply`."""
        edges = graph.structure
        if self.weighted and edges.weight is None and len(edges):
            raise InputError("The model was fitted with edge weights, and this data has none. Use --weight.")
        exact = not isinstance(edges, EdgeTable)
        plain = edges.features is None and not self.edge_width
        kinds = None if edges.kind is None else () if exact else graph.rows.kinds
        if (
            plain
            and kinds == (self.edge_kinds or None)
            and self.weighted == (edges.weight is not None)
            and (graph.directed and not exact) == self.directed
        ):
            return graph
        rows = graph.rows
        blocks = self._encode(self.edge_columns, graph, "edge", dense=True)
        if self.edge_matrix:
            given = None if rows.features is None else as_features(rows.features)
            blocks = chain([self.edge_matrix.encode(given, "edge features")], blocks)
        rows = replace(
            rows,
            features=filled(blocks, len(rows), self.edge_width).numpy() if self.edge_width else None,
            weight=rows.weight if self.weighted else None,
            kind=fitted_kinds(
                rows, self.edge_kinds, self.usual_kind, self.reading.get("edge_kind") == "none"
            ),
            kinds=self.edge_kinds,
        )
        return graph.replace(
            structure=rows.exact() if exact and not self.directed else rows, directed=self.directed
        )


def _reading(graph: Graph, encoders: tuple[Encoder, ...]) -> dict[str, Any]:
    """The graph's read options, with the kind of each feature so that a few new rows cannot change it."""
    reading = repeatable(graph)
    kinds = ReadOptions(column_kinds=reading.get("column_kinds", ())).kinds()
    # An option applies to every table, so a name that is in two of them is left to `apply`.
    twice = set(graph.table("node").columns) & set(graph.table("edge").columns) if encoders else set()
    kinds |= {encoder.name: encoder.kind for encoder in encoders if encoder.name not in twice}
    return reading | {
        "column_kinds": tuple(f"{name}={kind}".replace(",", r"\,") for name, kind in kinds.items())
    }


def _encoded_in_parts(encoder: Encoder, column: pl.Series) -> Tensor:
    encoded = parts.by_parts(
        lambda part: densified(encoder.encode(part)).numpy(), column, width=encoder.width
    )
    return torch.from_numpy(encoded)


def _for_columns(scaling: str) -> str:
    return "auto" if scaling == "rows" else scaling


def _fit_columns(table: pl.DataFrame, kinds: dict[str, str], scaling: str, limit: int) -> tuple[Encoder, ...]:
    options = ReadOptions()
    encoders = (
        fit_column(as_kind(table[name], kind, options), kind, _for_columns(scaling), limit)
        for name, kind in kinds.items()
    )
    return tuple(encoder for encoder in encoders if encoder.width)


def _has_bare_nodes(graph: Graph, columns: tuple[Encoder, ...]) -> bool:
    """Whether the graph, or one of its node types, has no value in any of these columns."""
    if not columns:
        return True
    table = graph.table("node")
    valued = table.select(pl.any_horizontal(table[c.name].is_not_null() for c in columns)).to_series()
    return any(not valued[nodes.start : nodes.stop].any() for nodes in graph.types.values())
