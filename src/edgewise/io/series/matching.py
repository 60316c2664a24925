"""Which node of a graph each series is on."""

import numpy as np
import polars as pl

from edgewise.errors import InputError
from edgewise.io.tables import ids
from edgewise.io.tables.table import Table
from edgewise.wording import count


def matched(
    table: Table, keys: pl.Series, known: pl.Series, places: tuple[str, ...], ordered: bool
) -> tuple[np.ndarray, tuple[str, ...]]:
    """Each series' node, by id. A graph whose nodes are only numbered takes a table's columns in order."""
    nodes, in_order = ids.positions(keys, known), ids.in_order(known)
    if _counts_up(in_order):
        by_place = ids.positions(in_order, known)
        at = ids.positions(keys, pl.Series(places, dtype=pl.String))
        if len(places) == len(known) and (at >= 0).mean() > 0.5:
            return np.where(at < 0, -1, by_place[at]), places
        foreign = (nodes >= 0).mean() <= 0.5 or ((nodes < 0).any() and _counts_up(keys))
        if ordered and foreign and len(keys) == len(known):
            table.note("the graph's nodes are only numbered, so the columns were matched to them in order.")
            return by_place, tuple(keys)
    if not table.headed and ordered and ((nodes < 0).any() or len(keys) != len(known)):
        raise InputError(
            f"{table.title} has {count(len(keys), 'column')} and no header, and the graph has "
            f"{count(len(known), 'node')}, such as {ids.examples(known)}. Head each column with its id."
        )
    if (nodes >= 0).mean() < 0.5:
        raise InputError(
            f"{table.title} has {len(keys):,} series, such as {ids.examples(keys.filter(nodes < 0))}, "
            f"and the graph has {count(len(known), 'node')}, such as {ids.examples(known)}. Spell the ids "
            "alike, or give a table with a row for each time, node and value."
        )
    if len(strangers := keys.filter(nodes < 0)):
        table.note(f"the graph lacks {len(strangers):,} of the series, such as {ids.examples(strangers)}.")
    if idle := len(known) - int((nodes >= 0).sum()):
        table.note(f"left out {count(idle, 'node')} of the graph without a series.")
    return nodes, ()


def _counts_up(keys: pl.Series) -> bool:
    whole = keys.cast(pl.Int64, strict=False)
    return (
        not whole.has_nulls()
        and len(whole) > 0
        and whole[0] in (0, 1)
        and bool((whole.diff()[1:] == 1).all())
    )
