"""The kind of a typed column, and whether it can be a feature."""

from typing import Literal

import polars as pl

from edgewise.graph.parts import spans
from edgewise.io.lookup import factorised
from edgewise.io.tables import names, spilling

TRUE, FALSE = ("true", "yes", "t", "y"), ("false", "no", "f", "n")
_ANSWERS = [(yes, no) for yes in TRUE for no in FALSE if yes[0] + no[0] in ("tf", "yn")]
_WORD_BREAK = r"\s+|[\p{Han}\p{Hiragana}\p{Katakana}]"
SAMPLE = 20_000
_FEW = 2000  # cells, which are cleaned sooner than their distinct values are found
_PARTS = ("train", "training", "val", "valid", "validation", "dev", "test", "testing", "holdout")


def kind_of(column: pl.Series) -> str:
    """One of `COLUMN_KINDS`, or `id`, `split` or `empty` for a column that is no feature."""
    filled = spilling.by_parts(pl.Series.drop_nulls, column) if column.has_nulls() else column
    dtype, values = column.dtype, sample(filled)
    if values.is_empty() or dtype in (pl.Object, pl.Binary, pl.Struct):
        return "empty"
    if dtype.is_nested():
        return "list"
    if _is_split(values):
        return "split"
    if dtype in (pl.Date, pl.Datetime):
        return "date"
    if dtype == pl.Boolean:
        return "boolean"
    if dtype.is_numeric() or dtype.is_temporal():
        return _kind_of_numbers(column, values)
    text = values.cast(pl.String)
    spellings, counts = text.alias("value").value_counts()
    distinct = len(spellings)
    if distinct <= 50 and any({word.lower() for word in spellings} <= set(pair) for pair in _ANSWERS):
        return "boolean"
    length = 1 + (spellings.str.count_matches(_WORD_BREAK).cast(pl.Int64) * counts).sum() / len(text)
    if distinct == len(text) > 1 and (names.is_id(column.name) or (length < 1.5 and distinct >= 20)):
        return "id"
    varied = distinct > max(len(text) / 2, 20) or distinct > 1000
    return "text" if dtype == pl.String and ((varied and length >= 1.5) or length > 8) else "category"


def sample(column: pl.Series, size: int = SAMPLE) -> pl.Series:
    """At most `size` cells, spread evenly."""
    if (step := len(column) // size + 1) == 1:
        return column
    if len(parts := spans(len(column))) == 1:
        return column.gather_every(step)
    # Polars may join a column's chunks to gather from it.
    return pl.concat([column[span].gather_every(step, -span.start % step) for span in parts], rechunk=True)


def truth(column: pl.Series) -> pl.Series:
    """`yes`, `TRUE` and 1 as true, their opposites as false, and anything else as blank."""
    if column.dtype == pl.Boolean:
        return column
    meanings = dict.fromkeys((*TRUE, "1"), True) | dict.fromkeys((*FALSE, "0"), False)
    return labels(column).str.to_lowercase().replace_strict(meanings, default=None, return_dtype=pl.Boolean)


def labels(column: pl.Series) -> pl.Series:
    """Values as the text by which they are compared, so that 12, 12.0 and `12` are one label."""
    if column.dtype.is_float():
        column = column.fill_nan(None)
    text = column.cast(pl.String)
    if column.dtype.is_integer():
        return text
    distinct, codes = factorised(text) if len(text) > _FEW else (text, None)
    distinct = normalised(distinct.str.strip_chars(), "NFC").str.replace(r"^(-?\d+)\.0$", "${1}")
    distinct = distinct.set(distinct == "", None)
    return distinct if codes is None else distinct.gather(codes)


def normalised(text: pl.Series, form: Literal["NFC", "NFKC"]) -> pl.Series:
    """In this Unicode form, which ASCII is in already."""
    return text.str.normalize(form) if text.str.len_bytes().sum() > text.str.len_chars().sum() else text


def folded(text: pl.Series) -> pl.Series:
    """`Web`, `WEB` and `web.` alike. Short symbols such as `Co` and `CO`, and codes, stay apart."""
    plain = normalised(text, "NFKC").str.replace_all(r"\s+", " ").str.strip_suffix(".")
    return plain.str.to_lowercase().zip_with(
        plain.str.contains(r"^[\p{L}][\p{L} _-]{2,}$").fill_null(False), text
    )


def is_whole(numbers: pl.Series) -> bool:
    return numbers.dtype.is_integer() or bool((numbers.cast(pl.Float64) % 1 == 0).all())


def _is_split(values: pl.Series) -> bool:
    parts = set(names.words(values.name))
    if parts <= {*_PARTS, "is", "mask", "set", "split", "fold", "cv"} and parts - {"is", "set", "cv", "mask"}:
        named = bool(parts & {"split", "fold", "mask", "train"}) or {"is", "test"} <= parts
        if named and values.n_unique() <= 20:
            return True
    known = [*_PARTS, "none", "unused"]
    if values.dtype not in (pl.String, pl.Categorical, pl.Enum) or values[0].lower() not in known:
        return False
    spelled = values.cast(pl.String).str.to_lowercase()
    return bool(spelled.is_in(known).all() and spelled.str.starts_with("train").any())


def _is_counter(column: pl.Series) -> bool:
    """Row numbers. Those that pandas and R write in front have gaps where rows were filtered out."""
    if not names.is_unnamed(column.name):
        return False
    steps = column.drop_nulls().diff()
    return bool((steps > 0 if column.name == "column_1" else steps == 1).all()) or column.name == "Unnamed: 0"


def _kind_of_numbers(column: pl.Series, values: pl.Series) -> str:
    if not values.dtype.is_numeric() or not is_whole(values):
        return "number"
    name, distinct = column.name, values.n_unique()
    if len(values) > 1 and (_is_counter(column) or (names.is_id(name) and distinct > 0.95 * len(values))):
        return "id"
    return "category" if names.is_code(name) else "number"
