"""Numbers as people write them: `1.234,5`, `(12)`, `$3`, `40%` and `7 kg`."""

import polars as pl

_CURRENCY = r"\p{Sc}|[A-Z]{1,2}\$|(?:USD|EUR|GBP|CHF) "
_WRITTEN = (
    rf"^(?<sign>[-+(]?)(?<before>{_CURRENCY})? ?(?<inner>[-(]?)"
    r"(?<digits>(?:[0-9](?:[0-9.,' ]*[0-9])?|[.,][0-9]+)(?:[eE][-+]?[0-9]+)?)"
    r"(?<close>[-)]?)(?<unit> ?(?:%|\p{Sc}|°[CF]?|[kmc]?[gm])| [\p{L}/]{1,8})?(?<last>\)?)$"
)
CODE = r"^(?:0\d+|\+?\d{19,})$"  # digits that a number would not keep


def plain(text: pl.Series) -> pl.Series:
    """The cells that are numbers as a program writes them. The others become blank."""
    for part in text.head(20), text:
        if (whole := part.cast(pl.Int64, strict=False)).null_count() > part.null_count():
            return text.cast(pl.Float64, strict=False)
    return whole


def plain_columns(text: pl.DataFrame) -> dict[str, pl.Series]:
    """The columns that have only such numbers, and none that is a code. A wide frame is cast all at once."""
    found: dict[str, pl.Series] = {}
    for dtype in pl.Int64, pl.Float64:
        cells = pl.DataFrame([column for column in text if column.name not in found])
        for height in 20, len(cells):  # most that will fail do so early
            pairs = zip(cells, cells.head(height).cast(dtype, strict=False), strict=True)
            kept = [(column, cast) for column, cast in pairs if cast.count() == column.head(height).count()]
            cells = pl.DataFrame([column for column, _ in kept])
        found |= {cast.name: cast if dtype == pl.Int64 else cast.fill_nan(None) for _, cast in kept}
    suspect = pl.all().is_between(pl.lit("00"), pl.lit("0:")) | (pl.all().str.len_bytes() >= 19)
    coded = text[list(found)].select(pl.all().filter(suspect).str.contains(CODE).any())
    return {name: values for name, values in found.items() if values.count() and not coded[name][0]}


def written(text: pl.Series, mark: str) -> pl.Series:
    """The cells that are numbers with this decimal mark and the column's usual unit."""
    spelled = text.str.normalize("NFKC").str.replace_many(["−", "–", "’"], ["-", "-", "'"])
    parts = spelled.str.extract_groups(_WRITTEN).struct.unnest()
    digits, groups = pl.col("digits"), "[,' ]" if mark == "." else "[.' ]"
    whole = rf"(?:\d*|[1-9]\d{{0,2}}(?:{groups}\d{{2,3}})*{groups}\d{{3}})"
    valid = digits.str.contains(rf"^{whole}(?:[{mark}]\d+)?(?:[eE][-+]?\d+)?$")
    unit = pl.concat_str("before", "unit", ignore_nulls=True).str.strip_chars()
    usual = unit.filter(unit != "").mode().sort().first()
    signs = pl.concat_str("sign", "inner", "close", "last")
    valid &= signs.is_in(["", "+", "-", "()"]) & ((unit == "") | (unit == usual))
    size = digits.str.replace_all(groups, "").str.replace(",", ".").cast(pl.Float64, strict=False)
    value = pl.when(signs.is_in(["-", "()"])).then(-size).otherwise(size)
    value = pl.when(unit == "%").then(value / 100).otherwise(value)
    numbers = parts.select(pl.when(valid).then(value).alias(text.name)).to_series()
    return numbers.fill_null(text.cast(pl.Float64, strict=False).set(text.str.contains("[.,]"), None))


def shown_mark(text: pl.Series) -> str | None:
    """The decimal mark that these cells show, if more of them can be read with it than with the other."""
    text = text.filter(text.str.contains(r"^\D{0,5}\d[\d\s']*[.,][\d.,]+(?:[eE][-+]?\d+)?\D{0,9}$"))
    if text.is_empty():
        return None
    points, commas = (written(text, mark).count() for mark in ".,")
    return None if points == commas else "." if points > commas else ","
