"""What the tables of series and of trajectories have in common."""

from dataclasses import replace

import numpy as np
import polars as pl

from edgewise.errors import InputError
from edgewise.io.tables import ids
from edgewise.io.tables.table import Table

_LARGEST = 1e100
SPELLING = ("separator", "decimal", "date_order", "missing", "encoding")
"""The read options about how cells are written, which hold for a graph's table and its series alike."""


def without_ignored(table: Table) -> Table:
    options = table.options
    ignored = [found for name in options.ignore if (found := table.find(name))]
    if len(ignored) < len(options.ignore) and not options.skip_absent:
        raise table.lacks(next(name for name in options.ignore if not table.find(name)))
    return replace(table, cells=table.cells.drop(ignored))


def numbered(table: Table, column: str) -> tuple[pl.Series, np.ndarray]:
    """A column's distinct ids in order, and each row's position among them."""
    coded = ids.Coded.of(table.cells[column])
    if len(blank := np.flatnonzero(coded.codes < 0)):
        raise InputError(f"{table.place(blank[0])}: {column!r} is blank. Fill it in, or remove the row.")
    ids.check_spelling(table, column, coded.keys)
    keys = ids.in_order(coded.keys.unique())
    return ids.as_given(keys, ids.may_be_integers(table, column)).alias(column), coded.numbered(keys)


def as_numbers(table: Table, columns: list[str]) -> np.ndarray:
    """These columns as a matrix, with NaN for a blank."""
    typed = table.typed(set(table.names) - set(columns), dict.fromkeys(columns, "number"))
    values = typed[columns].cast(pl.Float64).to_numpy(writable=True)
    values[~(np.abs(values) < _LARGEST)] = np.nan
    return values
