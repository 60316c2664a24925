"""A column of times as evenly spaced steps, and steps back as times."""

from dataclasses import dataclass, replace
from datetime import timedelta
from itertools import takewhile
from typing import Self

import numpy as np
import polars as pl

from edgewise.errors import InputError
from edgewise.io.tables import dates, names
from edgewise.io.tables.blanks import PADDING
from edgewise.io.tables.table import Table
from edgewise.io.tables.values import Typist
from edgewise.wording import count

DAY = 86_400e6  # in microseconds, which dates are counted in
MOST_STEPS_PER_TIME = 20
_WORDS = {"time", "timestamp", "datetime", "date", "t", "ts", "ds", "step", "timestep", "frame", "tick"}
_WORDS |= {"period", "minute", "hour", "day", "week", "month", "quarter", "year"}
_DATED = ("moment", "weekday", "month")
_PARTS, _JOINED = ("year", "month", "day", "hour", "minute"), "date"


@dataclass(frozen=True)
class Timeline:
    """Step `k` is at `start + k × step`.

    Attributes:
        unit: What those count: `row`, `number`, or since 1970 `moment` (microseconds), `weekday` or `month`.
        day: The day of the month that monthly times fall on, with 31 for the last.
        rounding: The last digit's worth, if the times were written with too few to show the step.
    """

    name: str = "row"
    unit: str = "row"
    start: float = 0.0
    step: float = 1.0
    day: int = 1
    rounding: float = 0.0

    @classmethod
    def of(
        cls, table: Table, column: str, owners: np.ndarray, like: "Timeline | None" = None
    ) -> tuple[Self, np.ndarray]:
        """The timeline of a column, and each row's time in its unit.

        Args:
            owners: What each row is a reading of. The step is the usual time between one owner's readings.
            like: A fitted timeline, whose unit and step this one must have.
        """
        times = _typed(table, column)
        dated = times.dtype == dates.MOMENT
        like = like if like and like.unit != "row" and like.dated == dated else None
        unit = like.unit if like else _calendar(times.unique().sort()) if dated else "number"
        counts = _counted(table, times, unit)
        day = int(times.dt.day().to_numpy().max()) if unit == "month" else 1
        day = 31 if unit == "month" and (times.dt.month_end() == times).all() else day
        own = _usual_step(counts, owners, unit)
        step = own or (like.step if like else 1.0)
        rounding = _rounding(counts, like.step if like else step) if unit == "number" else 0.0
        if like and abs(step - like.step) * (len(np.unique(counts)) - 1) < rounding:
            step = like.step
        line = cls(column, unit, float(counts.min()), step, day, rounding)
        if like and not np.isclose(line.step, like.step, rtol=0.02, atol=0):
            raise InputError(
                f"{table.title} has a step of {line}, and the model was fitted on one of {like}. "
                "Resample the data to that step, or fit a new model."
            )
        return line, counts

    @property
    def dated(self) -> bool:
        return self.unit in _DATED

    def steps(self, table: Table, elapsed: np.ndarray, slack: float, strays: float) -> np.ndarray:
        """The nearest step to each time since the start. A share `strays` may miss it by over `slack`."""
        exact = elapsed / self.step
        steps = np.rint(exact)
        if (off := np.abs(exact - steps) > max(slack, self.rounding / self.step)).mean() > strays:
            raise InputError(
                f"{table.place(int(off.argmax()))}: the times in {self.name!r} are not evenly spaced, and "
                f"this one lies between two steps of {self}. Resample the data to a fixed step."
            )
        taken = np.unique(steps)
        if taken[-1] > MOST_STEPS_PER_TIME * len(taken):
            gap = int(np.diff(taken).argmax())
            stray = taken[gap + (2 * gap + 2 >= len(taken))]
            raise InputError(
                f"{table.place(int((steps == stray).argmax()))}: its {self.name!r} lies "
                f"{taken[gap + 1] - taken[gap]:,.0f} steps of {self} from the rest. Correct or remove it."
            )
        return steps.astype(np.int64)

    def after(self, steps: int) -> Self:
        """The same timeline, starting so many steps later."""
        return replace(self, start=self.start + steps * self.step)

    def times(self, steps: np.ndarray) -> pl.Series:
        """These steps as dates or numbers, under the column's name."""
        at = self.start + steps * self.step
        whole = np.rint(at).astype(np.int64)
        if self.unit == "month":
            first, following = ((whole + k).astype("M8[M]").astype("M8[D]") for k in (0, 1))
            day = np.timedelta64(1, "D")
            return pl.Series(self.name, np.minimum(first + (self.day - 1) * day, following - day))
        if self.unit == "weekday":
            return pl.Series(self.name, np.busday_offset(np.datetime64("1970-01-01"), whole))
        if self.unit == "moment":
            moments = pl.Series(self.name, whole).cast(dates.MOMENT)
            return moments if self.start % DAY or self.step % DAY else moments.dt.date()
        digits = 9 - int(np.floor(np.log10(self.step)))
        return pl.Series(self.name, at.round(digits) if self.start % 1 or self.step % 1 else whole)

    def __str__(self) -> str:
        if self.unit == "moment":
            return str(timedelta(microseconds=self.step)).removesuffix(", 0:00:00")
        return f"{self.step:.6g}" if self.unit == "number" else count(int(self.step), self.unit)


def is_time_word(name: str) -> bool:
    return not _WORDS.isdisjoint(words := names.words(name)) and len(words) <= 3


def resembles_times(column: pl.Series) -> pl.Series:
    """Which cells are dates, or periods such as 2024-01, 2024Q1 and 2024-W05."""
    if column.dtype != pl.String:
        return pl.repeat(column.dtype in (pl.Date, pl.Datetime), len(column), eager=True)
    return dates.resembles(_with_days(column)).fill_null(False)


def time_column(table: Table, taken: set[str]) -> tuple[Table, str | None]:
    """The column of times that is not among `taken`. A time of day in a column of its own joins its date."""
    if table.options.time == "none":
        return table, None
    table = _with_joined_parts(table, taken)
    free = [name for name in table.names if name not in taken]
    heads = {name: table.cells[name].drop_nulls().head(5) for name in free[:20] + free[-5:]}
    dated = [name for name, head in heads.items() if _is_dated(head)]
    worded = sorted(filter(is_time_word, free), key=lambda name: len(names.words(name)))
    found = table.given("time") or names.with_role("time", dated) or next(iter(dated), None)
    for name, head in heads.items() if found in dated else ():
        if head.dtype in (pl.String, pl.Time) and len(head):
            hours = head.cast(pl.String).str.contains(r"(?i)^\s*\d\d?:\d\d(:\d\d)?\s*([ap]m)?\s*$").all()
            if hours:
                day = pl.col(str(found)).cast(pl.String).str.replace(r"[ T]00:00:00.*", "")
                joined = pl.concat_str(day, pl.col(name).cast(pl.String).str.strip_chars(), separator=" ")
                return replace(table, cells=table.cells.with_columns(joined).drop(name)), found
    return table, found or names.with_role("time", free) or next(iter(worded), None)


def _with_joined_parts(table: Table, taken: set[str]) -> Table:
    """Numbers under `year`, `month` and perhaps `day`, `hour` and `minute`, as one column of dates."""
    free = {name.strip().lower(): name for name in table.names if name not in taken}
    parts = [free[part] for part in takewhile(free.__contains__, _PARTS)]
    if len(parts) < 2 or table.options.time not in (None, _JOINED) or table.find(_JOINED):
        return table
    numbers = (pl.col(name).cast(pl.String).str.strip_chars(PADDING).str.zfill(2) for name in parts)
    cells = [*numbers, *map(pl.lit, ["01", "00", "00"][len(parts) - 2 :])]
    joined = table.cells.select(pl.format("{}-{}-{} {}:{}:00", *cells).alias(_JOINED)).to_series()
    if not dates.resembles(joined.head(5)).all() or any(
        _is_dated(table.cells[name]) for name in free.values()
    ):
        return table
    table.note(f"the times are made of {', '.join(parts)}.")
    return replace(table, cells=table.cells.drop(parts).with_columns(joined))


def _is_dated(column: pl.Series) -> bool:
    head = column.drop_nulls().head(5)
    return bool(len(head) and resembles_times(head).all())


def _with_days(text: pl.Series) -> pl.Series:
    """With each month, quarter and ISO week as its first day."""
    text = text.str.strip_chars(PADDING).str.replace(r"^(\d{4})[-/](\d\d)$", "${1}-${2}-01")
    text = text.str.replace(r"^([A-Za-z]{3,9})[- ](\d{4})$", "1 ${1} ${2}")
    if not text.str.contains(r"\d[- ]?[QW]\d|^Q\d").any():
        return text
    for quarter in range(1, 5):
        written = rf"^(?:(\d{{4}})[- ]?Q{quarter}|Q{quarter}[- /](\d{{4}}))$"
        text = text.str.replace(written, f"${{1}}${{2}}-{3 * quarter - 2:02}-01")
    weeks = text.str.replace(r"^(\d{4})[- ]?W(\d\d?)$", "${1}-W${2}-1").str.to_date("%G-W%V-%u", strict=False)
    return weeks.cast(pl.String).zip_with(weeks.is_not_null(), text)


def _typed(table: Table, column: str) -> pl.Series:
    """Dates, or numbers. Those such as 20240131 and 202401 are dates."""
    cells = table.cells[column]
    if cells.dtype == pl.String and resembles_times(cells.drop_nulls().head(5)).all():
        cells = _with_days(cells)
    typist = Typist(table.cells, table.options, table.place, table.marks)
    times = typist.typed(cells)
    if order := typist.found.get("date_order"):
        table.findings.options["date_order"] = order
    if times.dtype == pl.Duration:
        times = times.dt.total_microseconds() / 1e6
    if not times.dtype.is_numeric() and times.dtype not in (pl.Date, pl.Datetime):
        try:
            times = typist.typed(times, "number")
        except InputError:
            raise InputError(
                f"{table.title}: the column {column!r} holds times such as {str(cells.max())[:40]!r}. "
                "Write them as dates or numbers, or name another column with --time."
            ) from None
    if len(blank := (~times.to_physical().cast(pl.Float64).is_finite().fill_null(False)).arg_true()):
        raise InputError(f"{table.place(blank[0])}: {column!r} is blank. Fill it in, or remove the row.")
    if times.dtype.is_integer():
        monthly = times.is_between(190_001, 210_012).all() and (times % 100).is_between(1, 12).all()
        days = times.cast(pl.Int64) * 100 + 1 if monthly else times
        if days.is_between(19_000_101, 21_001_231).all():
            written = dates.counted(days)
            times = times if written is None or written.has_nulls() else written
    return times.cast(pl.Float64 if times.dtype.is_numeric() else dates.MOMENT)


def _calendar(distinct: pl.Series) -> str:
    """Months and working days are of unequal length, so they are counted instead."""
    gaps = distinct.diff().drop_nulls().dt.total_microseconds().to_numpy() / DAY
    same_day = distinct.dt.day().n_unique() == 1 or (distinct.dt.month_end() == distinct).all()
    if len(gaps) and gaps.min() >= 27 and same_day:
        return "month"
    daily = len(gaps) >= 10 and not (gaps % 1).any() and np.median(gaps) == 1
    return "weekday" if daily and (distinct.dt.weekday() <= 5).all() else "moment"


def _counted(table: Table, times: pl.Series, unit: str) -> np.ndarray:
    values = times.to_numpy()
    if unit == "weekday":
        days = values.astype("M8[D]")
        if len(weekend := np.flatnonzero(~np.is_busday(days))):
            raise InputError(
                f"{table.place(weekend[0])}: {days[weekend[0]]} is at a weekend, and the model was fitted on "
                "working days. Remove such rows, or fit a new model."
            )
        return np.busday_count("1970-01-01", days).astype(float)
    values = values.astype("M8[M]") if unit == "month" else values
    return values if unit == "number" else values.astype(np.int64).astype(float)


def _rounding(counts: np.ndarray, step: float) -> float:
    """At 30 frames a second, times to two decimals go 0.03, 0.07, 0.10. That gives 0.01."""
    digit = 10 ** np.floor(np.log10(step / 2.5))
    scaled = counts / digit
    cut = abs(step / digit - round(step / digit)) > 0.05 and np.allclose(scaled, scaled.round(), 0, 1e-6)
    return float(digit * cut)


def _usual_step(counts: np.ndarray, owners: np.ndarray, unit: str) -> float | None:
    order = np.lexsort((counts, owners))
    gaps = np.diff(counts[order])[np.diff(owners[order]) == 0]
    if not len(gaps := gaps[gaps > 0]):
        return None
    # Missing readings lengthen gaps, so the step is among the short ones. Their mean undoes any rounding.
    rough = np.quantile(gaps, 0.1, method="lower")
    single = gaps[np.abs(gaps / rough - 1) < 0.5]
    if unit == "number":
        return float(f"{single.mean():.9g}")
    sizes, times = np.unique(single, return_counts=True)
    if times.max() >= len(single) / 2 or unit != "moment":
        return float(sizes[times.argmax()])
    return float(np.round(single.mean(), -6 if single.mean() >= 30e6 else 0))
