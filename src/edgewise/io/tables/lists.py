"""Cells that hold several items: `a|b`, `[1, 2]` or `red, blue`."""

import polars as pl

from edgewise.io.tables import numbers
from edgewise.io.tables.blanks import PADDING


def are_lists(text: pl.Series) -> bool:
    """Whether cells are in square brackets, or are recurring items between bars, semicolons or commas."""
    if text.str.contains(r"(?s)^\[.*\]$").all():
        return True
    mark = _list_mark(text)
    if mark is None:
        return False
    if mark == "," and text.str.contains(r"^\D{0,5}\d[\d.,\s']*\D{0,9}$").any():
        return bool(text.str.contains(r"^\d+(?:, ?\d+)+, ?\d\d?$").any())  # no number is written like 1,2,3
    lists = as_lists(text)
    items = lists.explode(empty_as_null=True).drop_nulls()
    if not items.len() or items.cast(pl.String).str.count_matches(" ").sum() > 2 * len(items):
        return False
    if mark == "|":
        return True
    # In `Paris, France` each item keeps its place. In a list, one that leads here follows there.
    leads = (
        lists.list.first()
        .unique()
        .is_in(lists.list.slice(1).explode(empty_as_null=True).drop_nulls().implode())
    )
    return leads.sum() >= len(leads) / 2 and items.n_unique() <= len(items) / 2


def _list_mark(text: pl.Series) -> str | None:
    return next(
        (mark for mark in "|;," if text.str.contains(mark, literal=True).sum() > text.count() / 50), None
    )


def as_lists(text: pl.Series) -> pl.Series:
    bracketed = text.str.contains(r"(?s)^\[.*\]$").all()
    if bracketed:
        item = r""""(?:[^"\\]|\\.)*"|'[^']*'|[^,\s\[\]][^,\[\]]*"""
        spaced = text.str.contains(r"^\[[-+.\deE\s]*\]$").all()  # as NumPy prints an array
        lists = text.str.extract_all(r"[-+.\deE]+" if spaced else item)
    else:
        mark = _list_mark(text) or next((m for m in "|;," if text.str.contains(m, literal=True).any()), "|")
        lists = text.str.split(mark)
    items = pl.element().str.strip_chars(PADDING + "\"'" * bracketed)
    lists = lists.list.eval(items.filter(items != ""))
    flat = lists.explode(empty_as_null=True)
    values = numbers.plain(flat)
    if flat.count() and values.null_count() == flat.null_count() and not flat.str.contains(r"^0\d").any():
        return lists.cast(pl.List(values.dtype))
    return lists
