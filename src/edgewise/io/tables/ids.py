"""Ids: how they are compared, and how they become node numbers."""

import re
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from edgewise.errors import InputError
from edgewise.io.tables.kinds import is_whole, sample
from edgewise.io.tables.table import Table
from edgewise.io.tables.values import PADDING

# Joins a graph's id to a node's, where the graphs of a collection each number their own nodes.
WITHIN = "\x1f"


def spelled(column: pl.Series) -> pl.Series:
    """Ids as text. Only an empty cell or `\\N` is blank: `NA` is somebody's name."""
    if column.dtype.is_float():
        column = column.fill_nan(None)
        if is_whole(column) and (column.abs() < 2**63).all():
            column = column.cast(pl.Int64)
    if column.dtype.is_nested() or column.dtype in (pl.Object, pl.Binary, pl.Duration):
        return pl.Series(column.name, dtype=pl.String).clear(len(column))
    text = column.cast(pl.String).str.strip_chars(PADDING)
    return text.set(text.is_in(["", "\\N"]), None)


def keys(column: pl.Series) -> pl.Series:
    """Ids as the text by which they are matched."""
    text = spelled(column).str.normalize("NFC")
    # pandas writes every id of a column with a blank in it as `12.0`.
    if text.head(20).str.ends_with(".0").all() and text.str.contains(r"^-?\d+\.0$").all():
        return text.str.strip_suffix(".0")
    return text


def sampled(column: pl.Series) -> pl.Series:
    """The distinct keys of a spread of rows."""
    return keys(sample(column, 50_000)).drop_nulls().unique(maintain_order=True)


def share(some: pl.Series, among: pl.Series) -> float:
    """The share of these keys that are among the others."""
    return some.is_in(among.implode()).sum() / max(len(some), 1)


def examples(ids: pl.Series) -> str:
    return ", ".join(repr(value.replace(WITHIN, "/")[:40]) for value in ids.drop_nulls().head(3))


def positions(ids: pl.Series, among: pl.Series) -> np.ndarray:
    """Where each key stands among distinct others, or -1."""
    known = among.to_frame("key").with_row_index()
    found = ids.to_frame("key").join(known, "key", "left", maintain_order="left")["index"]
    return found.cast(pl.Int32).fill_null(-1).to_numpy(writable=True)


def in_order(ids: pl.Series) -> pl.Series:
    """Sorted, and as numbers where they are numbers."""
    return ids.to_frame("key").sort(pl.col("key").cast(pl.Int64, strict=False), "key")["key"]


def as_given(ids: pl.Series, integers: bool) -> pl.Series:
    """Integers, if `integers` allows and they would be written back just as they came."""
    numbers = ids.cast(pl.Int64, strict=False)
    return numbers if integers and numbers.cast(pl.String).equals(ids) else ids


def may_be_integers(table: Table, column: str) -> bool:
    return table.textual or table.cells[column].dtype.is_numeric()


@dataclass(frozen=True)
class Coded:
    """A long column of ids as its distinct keys, and each row's position among them or -1 for a blank."""

    keys: pl.Series
    codes: np.ndarray

    @classmethod
    def of(cls, column: pl.Series) -> Self:
        if column.dtype.is_integer():
            distinct = column.drop_nulls().unique().sort()
            codes = distinct.search_sorted(column).set(column.is_null(), len(distinct))
        else:
            # Cleaning costs far more than hashing, so only the distinct values are cleaned.
            text = column if column.dtype == pl.String else spelled(column)
            categories = pl.Categories.random()
            held = (
                text.to_frame("id").lazy().cast(pl.Categorical(categories)).collect(engine="streaming")["id"]
            )
            distinct = categories.to_series()
            codes = held.to_physical().fill_null(len(distinct))
        return cls(keys(distinct), codes.to_numpy())._without_blanks()

    def within(self, graphs: Self) -> Self:
        """The same ids, made distinct between graphs."""
        pairs, codes = np.unique(
            graphs.codes.astype(np.int64) * (len(self.keys) + 1) + self.codes + 1, return_inverse=True
        )
        graph, own = np.divmod(pairs, len(self.keys) + 1)
        joined = graphs.keys.gather(graph) + WITHIN + pl.concat([self.keys.clear(1), self.keys]).gather(own)
        return type(self)(joined, codes)._without_blanks()

    def numbered(self, among: pl.Series, start: int = 0) -> np.ndarray:
        """Each row's position among these keys, counted from `start`."""
        return np.append(positions(self.keys, among) + start, np.int32(-1))[self.codes]

    def _without_blanks(self) -> Self:
        filled = np.append(self.keys.is_not_null().to_numpy(), False)
        places = np.where(filled, np.cumsum(filled) - 1, -1).astype(np.int32)
        return type(self)(self.keys.drop_nulls(), places[self.codes])


def check_spelling(table: Table, column: str, ids: pl.Series) -> None:
    """Refuse ids that a spreadsheet or a float has rounded, as different nodes would merge."""
    rounded = ids.filter(ids.str.contains(r"^\d\.\d+[eE]\+1\d$"))
    cells = table.cells[column]
    if cells.dtype.is_float() and (cells.abs() > 2 ** (24 if cells.dtype == pl.Float32 else 53)).any():
        rounded = ids.filter(ids.str.len_chars() == ids.str.len_chars().max())
    if len(rounded) and not re.search("[a-df-z]", "".join(ids.head(20))):
        raise InputError(
            f"{table.title}, column {column!r}: ids such as {rounded[0]} have been rounded as decimal numbers. "
            "Export them again as text or as integers."
        )
