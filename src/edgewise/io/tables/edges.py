"""What an edge table says about each edge beyond its ends: weight, time, kind and direction."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from edgewise.errors import InputError
from edgewise.graph.parts import by_parts, spans
from edgewise.io.tables import names, spilling
from edgewise.io.tables.kinds import labels
from edgewise.io.tables.table import Table
from edgewise.wording import count

MAX_KINDS = 5000
MAX_GUESSED_KINDS = 50
BLANK_KIND = "(blank)"
ROLES = ("weight", "time", "edge_kind")


@dataclass(frozen=True)
class Attributes:
    """The columns that have a role stay in `columns` too, where a task can take one as its target."""

    columns: pl.DataFrame
    weight: pl.Series | None = None
    time: pl.Series | None = None
    kind: pl.Series | None = None
    directed: bool = False

    @classmethod
    def of(cls, table: Table, leaving: set[str]) -> Self:
        options = table.options
        given = {role: table.given(role, required=not options.edges) for role in ROLES}
        if taken := leaving & set(given.values()):
            raise InputError(
                f"{table.title}: {taken.pop()!r} holds ids, so it cannot also be a weight, time or kind."
            )
        style = None if names.find("type", table.names) in given.values() else _gephi_direction(table)
        kinds = {given["weight"]: "number", given["edge_kind"]: "category"}
        columns = table.typed({*leaving, style or ""}, {name: kind for name, kind in kinds.items() if name})
        spoken = {*given.values(), *map(table.find, (*options.ignore, *options.kinds()))}
        free = [name for name in columns.columns if name not in spoken]
        chosen = {
            role: given[role] if getattr(options, role) is not None else _guess(table, role, columns, free)
            for role in ROLES
        }
        found = {}
        for role, name in chosen.items():
            if name:
                table.findings.chose(role, name)
                found[role] = _CHECKS[role](table, columns[name])
        directed = bool(style and (table.cells[style].str.to_lowercase() == "directed").any())
        return cls(columns, found.get("weight"), found.get("time"), found.get("edge_kind"), directed)


def _guess(table: Table, role: str, columns: pl.DataFrame, free: list[str]) -> str | None:
    name = names.with_role(role, free)
    dated = [name for name in free if columns[name].dtype in (pl.Date, pl.Datetime)]
    if role == "time" and len(dated) == 1:
        name = dated[0]
    if name is None:
        return None
    column = columns[name]
    fits = {
        "weight": column.dtype.is_numeric() or column.is_empty(),
        "time": name in dated
        or (column.dtype.is_numeric() and name.lower() != "time")
        or _counts_seconds(column),
        "edge_kind": not column.dtype.is_nested()
        and not column.dtype.is_float()
        and len(_distinct(column)) <= (MAX_GUESSED_KINDS if name.lower() in ("type", "kind") else MAX_KINDS),
    }[role]
    if not fits or (role == "time" and column.has_nulls()):
        return None
    flag = role.replace("_", "-")
    table.note(f"{name!r} gives each edge's {role.removeprefix('edge_')}; --{flag} none makes it a feature.")
    return name


def _counts_seconds(column: pl.Series) -> bool:
    """A number called `time` may be a duration, such as a travel time, unless it is large or rises."""
    return column.dtype.is_numeric() and bool((column > 1e8).all() or column.is_sorted())


def _gephi_direction(table: Table) -> str | None:
    """Gephi's `Type` column says `Directed` or `Undirected`."""
    name = names.find("type", table.names)
    if name and table.cells[name].dtype == pl.String and table.cells.height:
        said = table.cells[name].str.to_lowercase().is_in(["directed", "undirected"])
        return name if said.any() and said.all() else None
    return None


def _weights(table: Table, column: pl.Series) -> pl.Series:
    weight = spilling.by_parts(lambda part: part.cast(pl.Float64), column)
    if len(bad := ((weight > -1e30) & (weight < 1e30)).fill_null(False).not_().arg_true()):
        raise InputError(
            f"{table.place(bad[0])}: the weight {column.name!r} is blank or too large. Fill it in, or make "
            "the column an edge feature with --weight none."
        )
    if len(negative := (weight < 0).arg_true()):
        table.note(
            f"{column.name!r} is negative in {count(len(negative), 'row')}, first in row "
            f"{table.rows[negative[0]]}. Layers that normalise refuse negative weights; --weight none makes "
            "the column a feature."
        )
    return weight


def _times(table: Table, column: pl.Series) -> pl.Series:
    if len(blank := column.is_null().arg_true()):
        raise InputError(
            f"{table.place(blank[0])}: the time {column.name!r} is blank. Fill it in, or use --time none."
        )
    if column.dtype.is_numeric():
        return column
    if column.dtype not in (pl.Date, pl.Datetime) and len(column):
        raise InputError(
            f"{table.place(0)}: the time {column.name!r} is {column[0]!r}, which is neither a number nor a "
            "date. Write dates as 2024-01-31."
        )
    return column.cast(pl.Datetime("us"))


def _kinds(table: Table, column: pl.Series) -> pl.Series:
    distinct = _distinct(column)
    if len(distinct) > MAX_KINDS:
        raise InputError(
            f"{table.title}: {column.name!r} has {len(distinct):,} different values; the limit is "
            f"{MAX_KINDS:,} edge kinds. Make it a feature with --edge-kind none."
        )
    spelled = labels(distinct).fill_null(BLANK_KIND)
    return spilling.by_parts(
        lambda part: part.replace_strict(distinct, spelled, return_dtype=pl.String), column
    )


def _distinct(column: pl.Series) -> pl.Series:
    return pl.concat([column[span].unique() for span in spans(len(column))]).unique()


def named_kinds(name: str, kinds: pl.Series | None, n: int) -> pl.Series:
    """The kinds of `n` rows of a table with this name, which goes before any that they have."""
    if kinds is not None:
        return spilling.by_parts(lambda part: name + ":" + part, kinds)
    same = pl.repeat(name, spans(n)[0].stop, dtype=pl.String, eager=True)
    return pl.concat([same[: span.stop - span.start] for span in spans(n)], rechunk=False)


def numbered_kinds(kinds: pl.Series) -> tuple[np.ndarray, tuple[str, ...]]:
    distinct = _distinct(kinds).sort()
    numbers = by_parts(
        lambda part: part.cast(pl.Enum(distinct)).to_physical().cast(pl.Int32).to_numpy(), kinds
    )
    return numbers, tuple(distinct)


_CHECKS = {"weight": _weights, "time": _times, "edge_kind": _kinds}
