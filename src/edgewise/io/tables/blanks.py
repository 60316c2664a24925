"""The ways in which people and programs write that there is no value."""

import polars as pl

from edgewise.io.tables import spilling

_FAILED = ["#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"]
BLANKS = ["", "\\N", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "<NA>", "NaT", *_FAILED]
# What programs write for a blank, and nobody is likely to be called.
NO_ID = ["NULL", "N/A", "NaN", "<NA>", *_FAILED]
# These can be categories, but they cannot be numbers or dates.
_WORDS = ["na", "n/a", "n.a.", "nan", "null", "none", "nil", "missing", "unknown"]
_NO_VALUE = [*_WORDS, *map(str.upper, _WORDS), *map(str.title, _WORDS), "-", "--", "–", "—", "?", "."]
# Beside one of these, `NA` is North America or Namibia.
_PLACES = ["EU", "EMEA", "APAC", "LATAM", "AS", "AF", "OC", "SA", "US", "ZA", "DE", "FR", "GB"]
PADDING = " \t\r\n\x00\xa0\u2007\u202f\u200b\u3000\ufeff"


def cleaned(text: pl.Series, missing: tuple[str, ...] = ()) -> pl.Series:
    """Without padding, and with each spelling of a blank, and of those `missing`, as a blank."""
    text = spilling.by_parts(lambda part: part.str.strip_chars(PADDING), text)
    blanks = [blank for blank in BLANKS if blank != "NA" or not text.is_in(_PLACES).any()]
    return _blanked(text, [*blanks, "?", *missing])


def valued(text: pl.Series) -> pl.Series:
    """Also without the words that are blank only among numbers or dates."""
    return _blanked(text, _NO_VALUE)


def _blanked(text: pl.Series, spellings: list[str]) -> pl.Series:
    return spilling.by_parts(lambda part: part.set(part.is_in(spellings), None), text)
