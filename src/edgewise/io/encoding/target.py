"""`Target`: a column of labels as numbers to learn, and predictions back in the user's terms."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl

from edgewise.errors import InputError, unknown
from edgewise.io.encoding import saved
from edgewise.io.encoding.columns import exploded, recognised
from edgewise.io.tables import names
from edgewise.io.tables.kinds import is_whole, labels, truth
from edgewise.io.tables.values import as_kind
from edgewise.settings import ReadOptions

KINDS = ("classes", "number", "labels")
MAX_CLASSES = 10_000
BLANK, UNSEEN = -1, -2
_QUANTITIES = {"count", "age", "price", "amount", "total", "num", "days", "years", "quantity", "size", "cost"}


def known(column: pl.Series) -> np.ndarray:
    """A mask of the rows that have a label."""
    if column.dtype.is_float():
        filled = column.is_finite()
    elif column.dtype in (pl.String, pl.Categorical, pl.Enum):
        filled = labels(column).is_not_null()
    else:
        filled = column.is_not_null()
    return filled.fill_null(False).to_numpy(writable=True)


@dataclass(frozen=True)
class Target:
    """One class for each row (`classes`), a `number`, or any number of `labels`."""

    name: str
    kind: str
    classes: tuple[bool | int | float | str, ...] = ()
    mean: float = 0.0
    scale: float = 1.0

    def __post_init__(self) -> None:
        saved.require(
            self.kind in KINDS and self.scale > 0, "an unknown kind or a scale that is not positive"
        )
        saved.require(
            len(set(map(type, self.classes))) == (self.kind != "number"), "no classes, or mixed ones"
        )
        saved.require(len(set(self.classes)) == len(self.classes), "a class is listed twice")
        saved.require(all(abs(c) < 2**64 for c in self.classes if isinstance(c, int)), "a class is too large")

    @staticmethod
    def kind_of(column: pl.Series) -> str:
        """Whole numbers are classes if they are few, or count up from 0 or 1 and each comes often."""
        if column.dtype.is_nested():
            return "labels"
        if not column.dtype.is_numeric():
            return "classes"
        values = column.filter(known(column)).cast(pl.Float64)
        distinct = values.n_unique()
        if not is_whole(values) or (distinct > 2 and _QUANTITIES & set(names.words(column.name))):
            return "number"
        few = distinct <= 2 or distinct <= min(20, len(values) / 2)
        numbered = bool(values.is_between(0, 1.2 * distinct).all()) and distinct <= min(1000, len(values) / 4)
        return "classes" if few or numbered or names.is_code(column.name) else "number"

    @classmethod
    def fit(cls, column: pl.Series, rows: np.ndarray, *, kind: str = "auto") -> Self:
        """Take the classes, or the mean and scale, from these rows alone."""
        if kind not in ("auto", *KINDS):
            raise unknown("target kind", kind, ("auto", *KINDS))
        rows = np.asarray(rows)
        name, values = (
            column.name,
            column.filter(rows) if rows.dtype == bool else column.gather(rows.astype(int)),
        )
        values = values.filter(known(values))
        kind = cls.kind_of(values) if kind == "auto" else kind
        values = _prepared(values, kind).drop_nulls()
        if kind == "labels":
            values = exploded(values)[1].drop_nulls()
        if values.is_empty():
            raise InputError(f"The target {name!r} is blank in every training row. Fill in some labels.")
        if kind == "number":
            numbers = values.cast(pl.Float64).to_numpy()
            size = float(np.abs(numbers).max()) or 1.0
            return cls(
                name,
                kind,
                (),
                float((numbers / size).mean()) * size,
                float((numbers / size).std()) * size or 1.0,
            )
        if values.dtype.is_float() and is_whole(values) and (values.abs() < 2**53).all():
            values = values.cast(pl.Int64)
        if not (values.dtype.is_integer() or values.dtype.is_float() or values.dtype == pl.Boolean):
            values = values.cast(pl.String)
        values = values.unique().sort()
        values = values.filter(labels(values).is_first_distinct() & labels(values).is_not_null())
        if len(values) > MAX_CLASSES:
            raise InputError(
                f"The target {name!r} has {len(values):,} different values; the limit is {MAX_CLASSES:,} "
                "classes. Choose another column, or merge the rare values."
            )
        return cls(name, kind, tuple(values))

    @property
    def width(self) -> int:
        """How many numbers a model gives for each row."""
        return len(self.classes) or 1

    def encode(self, column: pl.Series) -> np.ndarray:
        """Class numbers (-1 blank, -2 unseen), standardised numbers or a 0/1 matrix (NaN for blank)."""
        column = _prepared(column, self.kind)
        blank = ~known(column)
        if self.kind == "number":
            numbers = (column.cast(pl.Float64).to_numpy() - self.mean) / self.scale
            return np.where(blank, np.nan, numbers.clip(-1e30, 1e30)).astype(np.float32)
        if self.kind == "classes":
            found = self._codes(column)
            return np.where(blank, BLANK, np.where(found < 0, UNSEEN, found))
        rows, items = exploded(column)
        found = self._codes(items)
        matrix = np.zeros((len(column), self.width), np.float32)
        matrix[rows[found >= 0], found[found >= 0]] = 1
        matrix[blank] = np.nan
        return matrix

    def decode(self, values: np.ndarray) -> pl.Series:
        """The inverse of `encode`. A label is given where its entry is above one half."""
        values = np.asarray(values)
        if self.kind == "number":
            numbers = values.astype(np.float64).reshape(len(values)) * self.scale + self.mean
            return pl.Series(self.name, numbers, nan_to_null=True)
        classes = pl.Series(self.name, self.classes)
        if self.kind == "classes":
            return classes.gather(pl.Series(values.astype(np.int64)).set(pl.Series(values < 0), None))
        lists = [
            None if np.isnan(row).any() else [self.classes[at] for at in np.flatnonzero(row > 0.5)]
            for row in values
        ]
        return pl.Series(self.name, lists, pl.List(classes.dtype))

    def to_dict(self) -> dict[str, Any]:
        return saved.dump(self)

    @classmethod
    def from_dict(cls, values: Any) -> Self:
        return saved.load(cls, values)

    def _codes(self, column: pl.Series) -> np.ndarray:
        classes = pl.Series(self.classes)
        meanings = truth(classes)
        if not meanings.has_nulls() and meanings.is_unique().all():  # so that `TRUE` finds `true`
            column, classes = truth(column), meanings
        return recognised(labels(column), labels(classes))


def _prepared(column: pl.Series, kind: str) -> pl.Series:
    if kind == "classes" and column.dtype.is_nested():
        raise InputError(f"The target {column.name!r} holds lists, so it has several labels to a row.")
    return (
        column
        if kind == "classes"
        else as_kind(column, "number" if kind == "number" else "list", ReadOptions())
    )
