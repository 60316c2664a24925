"""Dates as people write them, in UTC where they name a zone."""

import polars as pl

_DAY = (
    r"\d{4}[-/.]\d{1,2}[-/.]\d{1,2}|\d{1,2}[-/.]\d{1,2}[-/.]\d{4}|\d{1,2}[-/]\d{1,2}[-/]\d\d|\d\d\.\d\d\.\d\d"
    r"|\d{1,2}[- ][a-z]{3,9}[-, ]+\d\d(?:\d\d)?|[a-z]{3,9}\.? \d{1,2},? \d{4}"
)
_WRITTEN = (
    rf"(?i)^(?:[a-z]{{3,9}}, )?(?<day>{_DAY})(?:(?:T|,? +)(?<hour>[01]?\d|2[0-3]):(?<minute>[0-5]\d)"
    r"(?::(?<second>[0-5]\d(?:\.\d+)?))?\s?(?<half>[ap]m)?"
    r" ?(?:z|utc|gmt|(?<sign>[-+])(?<hours>\d\d):?(?<minutes>\d\d)?)?)?$"
)
_STANDARD = {
    r"^\d{4}-\d\d-\d\d$": "%F",
    r"^\d{4}-\d\d-\d\d \d\d:\d\d:\d\d(?:\.\d+)?$": "%F %T%.f",
    r"^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d+)?$": "%FT%T%.f",
}
SPREADSHEET_1970 = 25_569
MOMENT = pl.Datetime("us")


def written(text: pl.Series, order: str) -> pl.Series:
    """The cells that are dates, with `dmy` or `mdy` for those that end in the year."""
    for shape, form in _STANDARD.items():
        if text.head(10).str.contains(shape).all() and text.str.contains(shape).all():
            return text.str.to_datetime(form, time_unit="us", strict=False)
    day = pl.col("day").str.replace_all(r"[-/., ]+", "-")
    start = "%d-%m" if order == "dmy" else "%m-%d"
    forms = {
        r"^\d{4}": ["%Y-%m-%d"],
        r"\d{4}$": [f"{start}-%Y", "%d-%B-%Y", "%B-%d-%Y"],
        r"^\d\d?-.*-\d\d$": [f"{start}-%y", "%d-%B-%y"],
    }
    date = pl.coalesce(
        pl.when(day.str.contains(shape)).then(day.str.to_date(form, strict=False))
        for shape, each in forms.items()
        for form in each
    )
    hour, minute, second, hours, minutes = (
        pl.col(name).cast(pl.Float64, strict=False).fill_null(0)
        for name in ("hour", "minute", "second", "hours", "minutes")
    )
    half = pl.col("half").str.to_lowercase()
    hour = pl.when(half.is_null()).then(hour).otherwise(hour % 12 + 12 * (half == "pm"))
    zone = (hours * 60 + minutes) * pl.when(pl.col("sign") == "-").then(-1).otherwise(1)
    since = ((hour * 60 + minute - zone) * 60 + second) * 1e6
    moment = date.cast(MOMENT) + since.round().cast(pl.Int64).cast(pl.Duration("us"))
    return text.str.extract_groups(_WRITTEN).struct.unnest().select(moment.alias(text.name)).to_series()


def resembles(text: pl.Series) -> pl.Series:
    return text.str.contains(_WRITTEN)


def shown_order(text: pl.Series) -> str | None:
    """The order that a day above 12, or the dots of 31.01.2024, show."""
    parts = text.str.extract_groups(r"^(\d\d?)([-/.])(\d\d?)[-/.]\d\d").struct.unnest().drop_nulls()
    first, mark, second = parts
    days, months = (int((part.cast(pl.Int64, strict=False) > 12).sum()) for part in (first, second))
    if days != months:
        return "dmy" if days > months else "mdy"
    return "dmy" if (mark == ".").any() else None


def counted(numbers: pl.Series) -> pl.Series | None:
    """Dates from 20240131, from a spreadsheet's day count, or from Unix seconds or milliseconds."""
    values = numbers.cast(pl.Float64)
    if values.is_between(19_000_101, 21_001_231).all():
        return values.cast(pl.Int64).cast(pl.String).str.to_datetime("%Y%m%d", time_unit="us", strict=False)
    if values.is_between(3000, 80_000).all():
        seconds = ((values - SPREADSHEET_1970) * 86_400).round()
        return (seconds * 10**6).cast(pl.Int64).cast(MOMENT)
    for microseconds in 10**6, 10**3:
        if (values * microseconds).is_between(1e14, 5e15).all():
            return (values * microseconds).cast(pl.Int64).cast(MOMENT)
    return None
