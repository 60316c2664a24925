"""Ids: how they are compared, and how they become node numbers."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from edgewise.errors import InputError
from edgewise.graph import parts
from edgewise.io.lookup import factorised, positions
from edgewise.io.tables.blanks import BLANKS, PADDING
from edgewise.io.tables.kinds import is_whole, normalised, sample
from edgewise.io.tables.table import Table

# Joins a graph's id to a node's, where the graphs of a collection each number their own nodes.
WITHIN = "\x1f"
_PLAIN = r"^[0-9A-Za-z_:/@-]+$"  # which no rule below changes
_DECIMAL = r"^-?\d+(?:\.0+|(?:\.\d+)?[eE]\+\d+)$"
_FORMATTED = r"^(?:\d+|[1-9]\d{0,2}(?:,\d{3})+|[1-9](?:\.\d+)?e\+0\d)$"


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
    if column.dtype.is_integer():
        return column.cast(pl.String)
    if column.dtype == pl.String and column.str.contains(_PLAIN).all() and not column.is_in(BLANKS).any():
        return column
    text = normalised(spelled(column), "NFC")
    if text.head(20).str.contains(_DECIMAL).all() and text.str.contains(_DECIMAL).all():
        # pandas writes a column with a blank in it as `12.0`, and NumPy writes `1.2e+01`.
        numbers = text.cast(pl.Float64, strict=False)
        if is_whole(numbers) and (numbers.abs() < 1e11).all():
            return numbers.cast(pl.Int64).cast(pl.String)
        return text.str.strip_suffix(".0") if text.str.ends_with(".0").all() else text
    if text.head(20).str.contains(_FORMATTED).all() and (odd := text.str.contains("[,+]")).any():
        # R writes 100000 as `1e+05`, and a spreadsheet may write `100,000`.
        numbers = text.filter(odd).str.replace_all(",", "").cast(pl.Float64, strict=False)
        if text.str.contains(_FORMATTED).all() and is_whole(numbers) and (numbers < 1e15).all():
            return text.clone().scatter(odd.arg_true(), numbers.cast(pl.Int64).cast(pl.String))
    if (blank := text.is_in(BLANKS)).any():
        others = text.filter(~blank)
        if others.str.contains(r"^(?:0|[1-9]\d*)$").all() and others.n_unique() >= 10:
            return text.set(blank.fill_null(False), None)  # among numbers, `NA` is no name
    return text


def sampled(column: pl.Series) -> pl.Series:
    """The distinct keys of a spread of rows."""
    return keys(sample(column, 50_000)).drop_nulls().unique(maintain_order=True)


def share(some: pl.Series, among: pl.Series) -> float:
    """The share of these keys that are among the others."""
    return int(some.is_in(among.implode()).sum()) / max(len(some), 1)


def examples(ids: pl.Series) -> str:
    return ", ".join(repr(value.replace(WITHIN, "/")[:40]) for value in ids.drop_nulls().head(3))


def look_alikes(ids: pl.Series) -> pl.Series:
    """Two different ids that only letter case, leading zeros or a full stop tell apart, if there are any."""
    ids = ids.head(50_000)
    plain = bare(ids)
    twins = plain.clear() if plain.equals(ids) else plain.filter(plain.is_duplicated())
    return ids.filter(plain == twins[0]).head(2) if len(twins) else twins


def bare(ids: pl.Series) -> pl.Series:
    return normalised(ids, "NFKC").str.to_lowercase().str.strip_chars_start("0").str.strip_chars_end(".")


def in_order(ids: pl.Series) -> pl.Series:
    """Sorted, and as numbers where they are numbers."""
    numbers = ids.cast(pl.Int64, strict=False)
    return (
        pl.DataFrame({"number": numbers, "key": ids}).sort("number", "key")["key"]
        if numbers.count()
        else ids.sort()
    )


def as_given(ids: pl.Series, integers: bool) -> pl.Series:
    """Integers, if `integers` allows and they would be written back just as they came."""
    numbers = ids.cast(pl.Int64, strict=False)
    return (
        numbers
        if integers and numbers.count() == ids.count() and numbers.cast(pl.String).equals(ids)
        else ids
    )


def may_be_integers(table: Table, column: str) -> bool:
    return table.textual or table.cells[column].dtype.is_numeric()


@dataclass(frozen=True)
class Coded:
    """A long column of ids as its distinct keys, and each row's position among them or -1 for a blank."""

    keys: pl.Series
    codes: np.ndarray

    @classmethod
    def of(cls, column: pl.Series) -> Self:
        # Cleaning costs far more than hashing, so only the distinct values are cleaned.
        column = column if column.dtype == pl.String or column.dtype.is_integer() else spelled(column)
        distinct, codes = factorised(column)
        return cls(keys(distinct), codes)._without_blanks()

    def within(self, graphs: Self) -> Self:
        """The same ids, made distinct between graphs."""
        pairs, codes = np.unique(
            graphs.codes.astype(np.int64) * (len(self.keys) + 1) + self.codes + 1, return_inverse=True
        )
        graph, own = np.divmod(pairs, len(self.keys) + 1)
        joined = graphs.keys.gather(graph) + WITHIN + pl.concat([self.keys.clear(1), self.keys]).gather(own)
        return type(self)(joined, codes)._without_blanks()

    def without(self, blanks: list[str]) -> Self:
        """With these keys taken for blanks."""
        if not (blank := self.keys.is_in(blanks)).any():
            return self
        return type(self)(self.keys.set(blank, None), self.codes)._without_blanks()

    def numbered(self, among: pl.Series, start: int = 0) -> np.ndarray:
        """Each row's position among these keys, counted from `start`."""
        return parts.by_parts(np.append(positions(self.keys, among) + start, np.int32(-1)).take, self.codes)

    def _without_blanks(self) -> Self:
        if not self.keys.has_nulls():
            return self
        filled = np.append(self.keys.is_not_null().to_numpy(), False)
        places = np.where(filled, np.cumsum(filled) - 1, -1).astype(np.int32)
        return type(self)(self.keys.drop_nulls(), parts.by_parts(places.take, self.codes))


def check_spelling(table: Table, column: str, ids: pl.Series) -> None:
    """Refuse ids that a spreadsheet or a float has rounded, as different nodes would merge."""
    rounded = ids.filter(ids.str.contains("+", literal=True))
    rounded = rounded.filter(rounded.str.contains(r"^\d(?:\.\d+)?[eE]\+[1-9]\d$"))
    cells = table.cells[column]
    exact = 2 ** (24 if cells.dtype == pl.Float32 else 53)
    if cells.dtype.is_float() and (cells.drop_nans().abs() > exact).any():
        rounded = ids.filter(ids.str.len_chars() == ids.str.len_chars().max())
    if len(rounded):
        raise InputError(
            f"{table.title}, column {column!r}: ids such as {rounded[0]} have been rounded as decimal "
            "numbers. Export them again as text or as integers."
        )
