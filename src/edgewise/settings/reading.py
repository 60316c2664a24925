"""How to read a user's data."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from edgewise.errors import InputError, unknown

COLUMN_KINDS = ("number", "boolean", "category", "date", "text", "list")
_CHOICES = {"decimal": (".", ","), "date_order": ("dmy", "mdy")}
_SEPARATORS = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """Each option overrides one of the reader's guesses. A column is a name, or a position from 1.

    In Python a table may also be a data frame, and a repeatable option a list or a dict.

    Attributes:
        nodes: A node table. Repeat it for several, as `user=users.csv` to name a node type.
        edges: Another edge table. Repeat it for several, as `follows=follows.csv` to name an edge kind.
        graphs: A table with a row for each graph of a collection.
        features: Node features: a matrix (.npy, .npz, .mtx, .csv), or JSON lists of feature ids.
        feature_count: How many feature ids there are. By default, one more than the largest.
        id: The node table's id column.
        src: The column where each edge starts, as `user=buyer` to name its node type too.
        dst: The column where each edge ends, likewise.
        weight: The column of edge weights, or `none`.
        time: The column of edge times, or `none`.
        edge_kind: The column of edge kinds, or `none`.
        graph_id: The column that says which graph a row belongs to, or `none`.
        ignore: Columns that are not features.
        column_kinds: Such as `zip=category`. The kinds are number, boolean, category, date, text and list.
        directed: Whether an edge's two directions differ in meaning.
        bipartite: Whether the two ends are different types of node, even where their ids are equal.
        format: The file format, where the name does not show it.
        separator: The character between cells, or `tab` or `space`.
        decimal: The decimal mark, `.` or `,`, of numbers that can be read both ways.
        date_order: `dmy` or `mdy`, for dates that can be read both ways.
        header: Whether tables have a row of column names.
        missing: Spellings of a blank cell, such as `NA` or `-999`.
        encoding: The text encoding, such as `cp1251`.
        sheet: The sheet of a workbook that holds the edges. For any table, `book.xlsx#Sheet` works too.
        skip_absent: Pass over options that name a column the data lacks, as `predict` does.
        smiles: The column of SMILES strings.
        skip_invalid: Keep going past molecules that do not parse.
        points: The coordinate columns of a table of points.
        neighbors: Join each point to this many nearest points.
        radius: Join points that are at most this far apart.
        delaunay: Join points by their Delaunay triangulation.
    """

    nodes: tuple[str, ...] = ()
    edges: tuple[str, ...] = ()
    graphs: str | None = None
    features: str | None = None
    feature_count: int | None = None
    id: str | None = None
    src: str | None = None
    dst: str | None = None
    weight: str | None = None
    time: str | None = None
    edge_kind: str | None = None
    graph_id: str | None = None
    ignore: tuple[str, ...] = ()
    column_kinds: tuple[str, ...] = ()
    directed: bool | None = None
    bipartite: bool | None = None
    format: str | None = None
    separator: str | None = None
    decimal: str | None = None
    date_order: str | None = None
    header: bool | None = None
    missing: tuple[str, ...] = ()
    encoding: str | None = None
    sheet: str | None = None
    skip_absent: bool = False
    smiles: str | None = None
    skip_invalid: bool = False
    points: tuple[str, ...] = ()
    neighbors: int | None = None
    radius: float | None = None
    delaunay: bool = False

    def __post_init__(self) -> None:
        def put(name: str, value: Any) -> None:
            object.__setattr__(self, name, value)

        for name in "nodes", "edges":
            put(name, _several(getattr(self, name)))
        for name in "ignore", "column_kinds", "missing", "points":
            put(name, _names(getattr(self, name)))
        for name in "id", "src", "dst", "weight", "time", "edge_kind", "graph_id", "sheet":
            if (column := getattr(self, name)) is not None:
                put(name, "none" if column is False else ",".join(map(str, _several(column))))
        put("separator", _SEPARATORS.get(self.separator or "", self.separator))
        if self.separator is not None and not re.fullmatch(r"[\x01\t\x1f !#-~]", str(self.separator)):
            raise InputError(
                f"The separator must be one character, `tab` or `space`, not {self.separator!r}."
            )
        for name, choices in _CHOICES.items():
            if getattr(self, name) not in (None, *choices):
                raise InputError(f"{name} is {choices[0]!r} or {choices[1]!r}, not {getattr(self, name)!r}.")
        for kind in self.kinds().values():
            if kind not in COLUMN_KINDS:
                raise unknown("column kind", kind, COLUMN_KINDS)

    def given(self) -> dict[str, Any]:
        """The options that differ from the defaults. A value may be a data frame, so `==` is of no use."""
        return {
            name: value
            for name, value in vars(self).items()
            if (len(value) if isinstance(value, tuple) else value is not getattr(ReadOptions, name))
        }

    def kinds(self) -> dict[str, str]:
        """`column_kinds` by column."""
        return {column: kind for column, _, kind in (entry.rpartition("=") for entry in self.column_kinds)}


def named_sources(sources: Any) -> list[tuple[str | None, Any]]:
    """One table or several, each with the name that `name=path` or a dict gave it."""
    named: list[tuple[str | None, Any]] = []
    for source in _several(sources):
        match = isinstance(source, str) and re.fullmatch(r"([\w -]+)=(.+)", source)
        if match and not os.path.exists(source):  # noqa: PTH110, as Path.exists raises on a long name
            source = match.groups()
        named.append(source if isinstance(source, tuple) else (None, source))
    return named


def _several(value: Any) -> tuple[Any, ...]:
    if isinstance(value, Mapping):
        return tuple(value.items())
    if isinstance(value, list | tuple | set):
        return tuple(value)
    return () if value is None else (str(value) if isinstance(value, Path) else value,)


def _names(value: Any) -> tuple[str, ...]:
    """Names split at commas. A backslash before a comma keeps it in the name."""
    entries = ("=".join(map(str, each)) if isinstance(each, tuple) else str(each) for each in _several(value))
    return tuple(name.strip() for entry in entries for name in re.split(r"(?<!\\),", entry) if name.strip())
