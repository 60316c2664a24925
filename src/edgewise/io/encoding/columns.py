"""An encoder for each kind of column. Each is fitted once and then takes any rows."""

import zlib
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl
import torch
from torch import Tensor

from edgewise.errors import InputError
from edgewise.io.encoding.saved import require
from edgewise.io.encoding.scaling import Scaler
from edgewise.io.formats.parts import indicators
from edgewise.io.lookup import factorised, positions
from edgewise.io.tables.kinds import folded, labels, truth

MAX_WIDTH = 2048
_WORD = r"[\p{Han}\p{Hiragana}\p{Katakana}]|[\w--\p{Han}\p{Hiragana}\p{Katakana}]+"


@dataclass(frozen=True)
class Numbers:
    """A number, a boolean, a date, or a list of so many numbers."""

    name: str
    kind: str
    scaler: Scaler

    def __post_init__(self) -> None:
        inputs = {"number": 1, "boolean": 1, "date": 7, "list": self.scaler.inputs}
        require(inputs.get(self.kind) == self.scaler.inputs, "a column's scales do not fit its kind")

    @classmethod
    def fit(cls, column: pl.Series, kind: str, scaling: str) -> Self:
        length = len(column.drop_nulls()[0]) if kind == "list" else 1
        return cls(column.name, kind, Scaler.fit(_numbers(column, kind, length), scaling))

    @property
    def width(self) -> int:
        return self.scaler.width

    def encode(self, column: pl.Series) -> Tensor:
        return torch.from_numpy(self.scaler(_numbers(column, self.kind, self.scaler.inputs)))


@dataclass(frozen=True)
class Vocabulary:
    """A feature for each common category or list item. A blank has one too if there were any.

    A value that is rare, or new at prediction, sets none.
    """

    name: str
    kind: str
    values: tuple[str, ...]

    def __post_init__(self) -> None:
        require(self.kind in ("category", "list"), "an unknown column kind")
        require(len(set(self.values)) == len(self.values), "a category is listed twice")

    @classmethod
    def fit(cls, column: pl.Series, kind: str, limit: int) -> Self:
        counts = _items(column)[1].alias("value").value_counts()
        if len(counts) > 32:  # a value seen once only names its row
            counts = counts.filter(pl.col("count") > 1)
        common = counts.sort("count", "value", descending=[True, False]).head(limit)
        return cls(column.name, kind, tuple(common["value"].sort()))

    @property
    def width(self) -> int:
        return len(self.values)

    def encode(self, column: pl.Series) -> Tensor:
        rows, items = _items(column)
        return _bag(
            rows, recognised(items, pl.Series(self.values, dtype=pl.String)), (len(column), self.width)
        )


@dataclass(frozen=True)
class Words:
    """Free text as a bag of words, hashed to `width` features."""

    name: str
    width: int
    kind: str = "text"

    def __post_init__(self) -> None:
        require(0 < self.width <= MAX_WIDTH and self.kind == "text", "a text width out of range")

    @classmethod
    def fit(cls, column: pl.Series, limit: int) -> Self:
        return cls(column.name, min(limit, 4 * _words(column)[1].n_unique() + 1))

    def encode(self, column: pl.Series) -> Tensor:
        rows, words = _words(column)
        distinct = words.unique()
        buckets = (hashes(distinct) % self.width)[positions(words, distinct)]
        return _bag(rows, buckets.astype(np.int64), (len(column), self.width))


Encoder = Numbers | Vocabulary | Words


def fit_column(column: pl.Series, kind: str, scaling: str, limit: int) -> Encoder:
    """The encoder of a column of this kind, with at most `limit` categories, items or words."""
    if kind == "text":
        return Words.fit(column, limit)
    if kind == "category" or (kind == "list" and not _holds_vectors(column)):
        return Vocabulary.fit(column, kind, limit)
    return Numbers.fit(column, kind, scaling)


def recognised(text: pl.Series, values: pl.Series) -> np.ndarray:
    """The position of each cell among `values`, or -1. One that is not there may be there in another case."""
    found = positions(text, values)
    if len(new := np.flatnonzero(found < 0)):
        loose = folded(values)
        found[new] = positions(folded(text.gather(new)), loose.set(loose.is_duplicated(), None))
    return found.astype(np.int64)


def hashes(text: pl.Series) -> np.ndarray:
    """A hash that is the same in every process and every version of Polars."""
    return np.fromiter(map(zlib.crc32, text.cast(pl.Binary).to_list()), np.uint64, len(text))


def exploded(column: pl.Series) -> tuple[np.ndarray, pl.Series]:
    """The items of a list column, each with its row. An empty list gives one blank."""
    if not column.dtype.is_nested():
        return np.arange(len(column)), column
    table = column.to_frame("item").with_row_index()
    while isinstance(table["item"].dtype, pl.List | pl.Array):
        table = table.explode("item", empty_as_null=True)
    return table["index"].to_numpy().astype(np.int64), table["item"]


def _items(column: pl.Series) -> tuple[np.ndarray, pl.Series]:
    rows, items = exploded(column)
    return rows, labels(items).fill_null("")


def _words(column: pl.Series) -> tuple[np.ndarray, pl.Series]:
    text = column.cast(pl.String).str.normalize("NFKC").str.to_lowercase()
    rows, words = exploded(text.str.extract_all(_WORD))
    return rows[words.is_not_null().to_numpy()], words.drop_nulls()


def _bag(rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]) -> Tensor:
    """Rows of length 1 with equal entries at these places, leaving out columns of -1."""
    bag = indicators(rows[columns >= 0], columns[columns >= 0], shape)
    sizes = bag.crow_indices().diff().numpy()
    bag.values().numpy()[:] = np.repeat(sizes, sizes).astype(np.float32) ** -0.5
    return bag


def _holds_vectors(column: pl.Series) -> bool:
    """Whether the lists are measurements by position, such as embeddings, and not sets of items."""
    lists = column.drop_nulls()
    lists = lists.arr.to_list() if lists.dtype == pl.Array else lists
    inner = lists.dtype.inner  # type: ignore[attr-defined]
    if not inner.is_numeric() or lists.list.len().n_unique() > 1 or not len(lists[0]):
        return False
    return inner.is_float() or bool((lists.list.n_unique() < lists.list.len()).any())


def _numbers(column: pl.Series, kind: str, length: int) -> np.ndarray:
    if kind == "date":
        return _calendar(column)
    if kind == "list":
        try:
            vectors = column.cast(pl.List(pl.Float64)).list.to_array(length)
        except pl.exceptions.PolarsError as error:
            raise InputError(f"Each cell of {column.name!r} must hold a list of {length} numbers.") from error
        return vectors.to_numpy().reshape(len(column), length)
    values = truth(column) if kind == "boolean" else column
    if values.dtype == pl.Duration:
        values = values.dt.total_microseconds() / 1e6
    return values.cast(pl.Float64).to_numpy()[:, None]


def _calendar(column: pl.Series) -> np.ndarray:
    """The day count, then the time of day, week and year as points on circles."""
    days = column.cast(pl.Datetime("us")).cast(pl.Int64).cast(pl.Float64).to_numpy() / 86_400e6
    distinct, codes = factorised(pl.Series(days))
    days = distinct.to_numpy()
    angles = 2 * np.pi * np.nan_to_num(np.stack([days % 1, days / 7 % 1, days / 365.2425 % 1], 1))
    return np.column_stack([days, np.sin(angles), np.cos(angles)]).take(codes, 0)
