"""Turning a column of text into numbers, dates or lists, or saying which cell stands in the way."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import polars as pl

from edgewise.errors import InputError
from edgewise.graph.parts import spans
from edgewise.io.tables import dates, names, numbers, spilling
from edgewise.io.tables.blanks import PADDING, cleaned, valued
from edgewise.io.tables.kinds import FALSE, TRUE, folded, is_whole, sample, truth
from edgewise.io.tables.lists import are_lists, as_lists
from edgewise.settings import ReadOptions

MOSTLY = 0.75


@dataclass
class Typist:
    """Types the columns of one table, whose cells together settle its decimal mark and date order.

    Attributes:
        place: Names the row at a position, for messages.
        marks: The decimal marks that the kind of file leaves open.
        found: The `decimal` and `date_order` that the cells showed.
    """

    cells: pl.DataFrame
    options: ReadOptions
    place: Callable[[int], str] = lambda position: f"Row {position + 1}"
    marks: str = "."
    found: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def typed(self, column: pl.Series, kind: str | None = None) -> pl.Series:
        """The column as this kind, or as the kind that its cells suggest."""
        if column.dtype in (pl.Categorical, pl.Enum) and kind in (None, "category"):
            return column
        if column.dtype in (pl.String, pl.Categorical, pl.Enum, pl.Null):
            text = cleaned(column.cast(pl.String), self.options.missing)
            column = self._in_parts(Typist._read, text, kind)
            return self._unified(column) if kind is None and column.dtype == pl.String else column
        return self._in_parts(Typist._kept, column, kind)

    def _in_parts(
        self,
        read: Callable[["Typist", pl.Series, str | None], pl.Series],
        column: pl.Series,
        kind: str | None,
    ) -> pl.Series:
        """Read a long column a part at a time. If the parts are not read alike, it is read whole."""
        if len(parts := spans(len(column))) == 1:
            return read(self, column, kind)
        readings: list[tuple[Any, dict[str, str]]] = []

        def each() -> Iterator[pl.DataFrame]:
            for span in parts:
                values = read(own := replace(self, found={}), column[span], kind)
                readings.append((values.dtype, own.found))
                if readings[-1] != readings[0]:
                    raise InputError("The parts differ.")
                yield values.to_frame()

        try:
            values = spilling.below(each()).to_series()
        except InputError:
            return read(self, column, kind)
        self.found = readings[0][1] | self.found
        return values

    def _read(self, text: pl.Series, kind: str | None) -> pl.Series:
        return self._guessed(text) if kind is None else self._parsed(text, kind)

    def _kept(self, column: pl.Series, kind: str | None) -> pl.Series:
        """A column that came with a type."""
        if column.dtype.is_numeric():
            column = column.cast(pl.Float64) if column.dtype == pl.Decimal else column
            blanks = (
                pl.Series(self.options.missing, dtype=pl.String).cast(pl.Float64, strict=False).drop_nulls()
            )
            if len(blanks):
                column = column.set(column.cast(pl.Float64).is_in(blanks.to_list()), None)
            column = column.fill_nan(None) if column.dtype.is_float() and column.is_nan().any() else column
        if isinstance(column.dtype, pl.Datetime) and column.dtype.time_zone:
            column = column.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
        return self._counted(column) if kind is None else self._converted(column, kind)

    def lenient(self, column: pl.Series) -> pl.Series:
        """As `typed`, but a column that cannot be read stays as it is."""
        try:
            return self.typed(column)
        except InputError:
            return column

    def plain_columns(self, among: list[str]) -> dict[str, pl.Series]:
        """Those of these columns that hold only plain numbers, about which there is nothing to decide."""
        doubt = self.marks != "." or self.options.missing or self.options.decimal == ","
        if doubt or len(spans(self.cells.height)) > 1:
            return {}
        wanted = {name for name in among if "date" not in name.lower()}
        text = pl.DataFrame(
            [c for c in self.cells if c.name in wanted and c.dtype == pl.String and c.count()]
        )
        return numbers.plain_columns(text)

    def _unified(self, text: pl.Series) -> pl.Series:
        """Categories in their commonest spelling."""
        if _meanings(text.head(2000)).n_unique() > min(len(text) / 2, 500) or "smiles" in text.name.lower():
            return text
        each = (text[span].drop_nulls().alias("value").value_counts() for span in spans(len(text)))
        counts = pl.concat(each).group_by("value").sum()
        spellings = counts.sort("count", "value", descending=True)["value"]
        usual = spellings.to_frame().select(pl.first().first().over(pl.lit(_meanings(spellings)))).to_series()
        if not len(odd := (spellings != usual).arg_true()):
            return text
        self.notes.append(f"in {text.name!r}, {spellings[odd[0]]!r} counts as {usual[odd[0]]!r}.")
        return spilling.by_parts(lambda part: part.replace(spellings, usual), text)

    def _guessed(self, text: pl.Series) -> pl.Series:
        filled = valued(text)
        seen = sample(filled.drop_nulls(), 1000)
        if seen.is_empty():
            return text
        if seen.is_in(["true", "false"]).all() and text.is_in(["true", "false"]).all():
            return text == "true"
        if dates.resembles(seen).sum() >= MOSTLY * len(seen):
            return self._parsed(text, "date")
        if are_lists(seen):
            return self._parsed(text, "list")
        readable = numbers.plain(seen).count()
        if readable < len(seen) and seen.str.contains(r"\d").sum() >= MOSTLY * len(seen):
            readable = max(readable, *(numbers.written(seen, mark).count() for mark in ".,"))
        if readable < MOSTLY * len(seen) or filled.str.contains(numbers.CODE).any():
            return text
        values = self._numbers(filled)
        if values.null_count() > filled.null_count():
            grades = is_whole(values.drop_nulls()) and filled.n_unique() <= min(30, filled.count() / 2)
            if grades or names.is_code(text.name):  # such as 1, 2 and 3+
                return text
        return self._counted(self._complete(filled, values, "a number"))

    def _parsed(self, text: pl.Series, kind: str) -> pl.Series:
        if kind == "list":
            return as_lists(text)
        if kind in ("category", "text"):
            return text
        filled = valued(text)
        if kind == "boolean":
            self._complete(filled, truth(filled), "true or false")
            return filled
        if kind == "number":
            return self._complete(filled, self._numbers(filled), "a number")
        if filled.count() and numbers.plain(filled.drop_nulls().head(20)).null_count() == 0:
            return self._converted(self._parsed(text, "number"), kind)
        return self._complete(filled, self._dates(filled), "a date")

    def _converted(self, column: pl.Series, kind: str) -> pl.Series:
        dtype = column.dtype
        if kind == "date" and dtype.is_numeric():
            moments = dates.counted(column)
            return self._complete(column, column.clear(len(column)) if moments is None else moments, "a date")
        fits = {
            "number": dtype.is_numeric() or dtype in (pl.Boolean, pl.Duration, pl.Time),
            "date": dtype in (pl.Date, pl.Datetime),
            "list": dtype in (pl.List, pl.Array),
            "boolean": dtype == pl.Boolean,
            "category": not dtype.is_nested() and dtype != pl.Duration,
        }
        if fits.get(kind):
            return column
        if dtype.is_nested() or dtype in (pl.Duration, pl.Object, pl.Binary):
            raise InputError(f"The column {column.name!r} holds {dtype}, which cannot be read as {kind}.")
        return self._parsed(column.cast(pl.String), kind)

    def _counted(self, column: pl.Series) -> pl.Series:
        """Numbers under the name `date` as the dates that they count."""
        if (
            column.dtype.is_numeric()
            and "date" in names.words(column.name)[-1:]
            and "to" not in names.words(column.name)
        ):
            moments = dates.counted(column)
            if moments is not None and moments.null_count() == column.null_count():
                return moments
        return column

    def _numbers(self, text: pl.Series) -> pl.Series:
        values = numbers.plain(text)
        if values.null_count() == text.null_count():
            if values.dtype.is_integer():
                return values
            doubt = self.options.decimal == "," or (self.marks != "." and self.options.decimal is None)
            if not doubt or not text.str.contains(r"^[-+]?[1-9]?\d{1,2}(?:\.\d{3})?$").all():
                return values.fill_nan(None)
        mark = numbers.shown_mark(sample(text)) or numbers.shown_mark(text)
        if mark:
            self.found.setdefault("decimal", mark)
        mark = mark or self.options.decimal or self._shown(numbers.shown_mark)
        values = numbers.written(text, mark or ".")
        if mark is None:
            other = numbers.written(text, ",")
            self._agree(text, values, other, "Give the decimal mark: --decimal '.' or --decimal ','.")
        return values.fill_nan(None)

    def _dates(self, text: pl.Series) -> pl.Series:
        distinct = text.unique(maintain_order=True)
        yearless = distinct.filter(distinct.str.contains(r"^\d\d?[-/.]\d"))
        order = dates.shown_order(yearless) if len(yearless) else "dmy"
        if order and len(yearless):
            self.found.setdefault("date_order", order)
        order = order or self.options.date_order or self._shown(dates.shown_order)

        def read(order: str) -> pl.Series:
            return text.replace_strict(distinct, dates.written(distinct, order), return_dtype=dates.MOMENT)

        values = read(order or "dmy")
        if order is None:
            self._agree(
                text, values, read("mdy"), "Give the order with --date-order dmy or --date-order mdy."
            )
        return values

    def _shown(self, show: Callable[[pl.Series], str | None]) -> str | None:
        """What the table's other columns show, if they agree."""
        shown = {show(column) for column in self._samples} - {None}
        return shown.pop() if len(shown) == 1 else None

    @cached_property
    def _samples(self) -> list[pl.Series]:
        text = [column for column in self.cells if column.dtype == pl.String][:50]
        return [sample(column, 1000).str.strip_chars(PADDING) for column in text]

    def _agree(self, text: pl.Series, one: pl.Series, other: pl.Series, remedy: str) -> None:
        if len(differ := (one != other).arg_true()):
            at = differ[0]
            readings = f"{one[at]} or {other[at]}".replace(" 00:00:00", "")
            raise InputError(
                f"{self.place(at)}, column {text.name!r}: {text[at]!r} can be {readings}. {remedy}"
            )

    def _complete(self, text: pl.Series, values: pl.Series, what: str) -> pl.Series:
        if len(failed := (values.is_null() & text.is_not_null()).arg_true()):
            cell = str(text[failed[0]])[:60]
            raise InputError(
                f"{self.place(failed[0])}, column {text.name!r}: {cell!r} is not {what}. Correct it, call it "
                f"blank with --missing, or use --column-kinds '{text.name}=category'."
            )
        return values


def as_kind(column: pl.Series, kind: str, options: ReadOptions) -> pl.Series:
    """A column that is already in a graph, as the kind that an encoder needs."""
    if kind in ("category", "text") and column.dtype == pl.String:
        return column
    return Typist(column.to_frame(), options).typed(column, kind)


def _meanings(text: pl.Series) -> pl.Series:
    """The same for each spelling of a category. Among answers, `Y` is `yes`."""
    lower = text.str.to_lowercase()
    for words in zip(TRUE[:2], FALSE[:2], strict=True):
        if lower.is_in([*words, *(word[0] for word in words)]).all():
            return lower.str.head(1)
    return folded(text)
