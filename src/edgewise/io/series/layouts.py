"""Telling whether a table has a column for each node, a row for each node, or a row for each reading."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from edgewise.errors import InputError
from edgewise.io.encoding.columns import recognised
from edgewise.io.readings import as_numbers, numbered
from edgewise.io.tables import ids, names, numbers
from edgewise.io.tables.table import Findings, Table
from edgewise.io.timeline import is_time_word, resembles_times, time_column
from edgewise.wording import count


class Readings(NamedTuple):
    """Either a row of `values` for each row of the table, or one value with its `owner` among `ids`."""

    table: Table
    time: str | None
    ids: pl.Series
    values: np.ndarray
    owner: np.ndarray | None = None
    target: str | None = None


def laid_out(table: Table, known: pl.Series, target: str | None, places: tuple[str, ...]) -> Readings:
    known = pl.concat([known, pl.Series(places, dtype=pl.String)]).unique()
    header = pl.Series(table.names)
    if table.headed and (spelled := _as_in(known, header)).is_unique().all():
        table = replace(table, cells=table.cells.rename(dict(zip(header, spelled, strict=True))))
        header = spelled
    of_nodes = set(header.filter(ids.keys(header).is_in(known.implode()).fill_null(False)))
    table, time = time_column(table, of_nodes)
    index = table.names[0] if table.headed and names.is_unnamed(table.names[0]) else None
    free = [name for name in table.names if name != time]
    is_long = time is not None and table.cells[time].n_unique() <= 0.75 * table.cells.height
    if len(of_nodes) <= len(free) / 2 and (id := _id_column(table, free, known, is_long)):
        if table.cells[id].dtype == pl.String:
            table = replace(table, cells=table.cells.with_columns(_as_in(known, table.cells[id])))
        if time is not None:
            return _long(table, time, id, [name for name in free if name not in (id, index)], target)
        if across := _times_across(table, id):
            return across
    if (is_long or table.given("id", required=False)) and not of_nodes:
        raise InputError(
            f"{table.title} needs a column of times and one of node ids, such as "
            f"{ids.examples(ids.in_order(known))}. Its first row is "
            f"{', '.join(str(cell)[:30] for cell in table.cells.row(0)[:6])}. Spell the ids as the graph "
            "does, or name the columns with --time and --id."
        )
    if target and not table.options.skip_absent:
        raise InputError(f"{table.title} has a column for each node, so it takes no --target.")
    if index and time is None and table.options.time != "none":
        time = index
    return _wide(table, time, [name for name in free if name != index], of_nodes)


def _as_in(known: pl.Series, text: pl.Series) -> pl.Series:
    """With each id that the graph has only in another letter case spelled as it is there."""
    distinct = text.drop_nulls().unique()
    strange = distinct.filter(~ids.keys(distinct).is_in(known.implode()).fill_null(True))
    at = recognised(ids.spelled(strange), known) if len(strange) else np.zeros(0, int)
    return text.replace(strange.filter(at >= 0), known.gather(at[at >= 0])) if (at >= 0).any() else text


def _id_column(table: Table, free: list[str], known: pl.Series, is_long: bool) -> str | None:
    """The column whose distinct values are most nearly the nodes."""
    if given := table.given("id", required=False):
        return given
    candidates = free[:50] if is_long else [name for name in free[:1] if table.headed]
    fits = {}
    for name in candidates:
        keys = _as_in(known, ids.sampled(table.cells[name]))
        plausible = is_long or names.is_id(name) or numbers.plain(keys).has_nulls() or len(keys) == len(known)
        if plausible and (own := ids.share(keys, known)) >= 0.5:
            fits[name] = names.is_id(name) + own * ids.share(known, keys)
    return max(fits, key=lambda name: fits[name], default=None)


def _long(table: Table, time: str, id: str, others: list[str], target: str | None) -> Readings:
    if target and (found := table.find(target)):
        others = [found]
    elif target and not (table.options.skip_absent and len(others) == 1):
        raise table.lacks(target)
    elif len(others) > 1:
        others = [name for name in others if _holds_numbers(table.cells[name])]
    if len(others) != 1:
        raise InputError(
            f"{table.title}: which column is to be forecast{': ' * bool(others)}{', '.join(others[:8])}? "
            "Name it with --target."
        )
    own, owner = numbered(table, id)
    table.note(f"each row is one reading: {others[0]!r} of {id!r} at {time!r}.")
    table.findings.options["id"] = id
    return Readings(table, time, own, as_numbers(table, others)[:, 0], owner, others[0])


def _times_across(table: Table, id: str) -> Readings | None:
    """A row for each node, under a header of times."""
    header = pl.Series([name for name in table.names if name != id])
    dated = header.filter(resembles_times(header))
    times = dated if len(dated) else header.filter(numbers.plain(header).is_not_null())
    if len(times) <= len(header) / 2:
        return None
    height, values = table.cells.height, as_numbers(table, times.to_list())
    row, step = np.divmod(np.arange(height * len(times)), len(times))
    cells = [table.cells[id].gather(row).alias("id"), times.gather(step).alias("time")]
    long = replace(
        table,
        cells=pl.DataFrame([*cells, pl.Series("value", values.ravel())]),
        rows=table.rows.gather(row),
        findings=Findings(options=table.findings.options),
    )
    readings = _long(long, "time", "id", ["value"], None)
    table.note("each row is the series of one node.")
    del table.findings.options["id"]
    long = replace(long, findings=table.findings)
    return readings._replace(table=long, ids=readings.ids.alias(id), target=None)


def _wide(table: Table, time: str | None, columns: list[str], of_nodes: set[str]) -> Readings:
    def is_series(name: str) -> bool:
        other = name.lower() in ("total", "sum", "all", "weekday") or (bool(of_nodes) and is_time_word(name))
        return name in of_nodes or (not other and _holds_numbers(table.cells[name]))

    kept = list(filter(is_series, columns))
    if not kept:
        raise InputError(f"{table.title} has no column of numbers. Give a column for each node.")
    if len(kept) < len(columns):
        left = pl.Series(sorted(set(columns) - set(kept)))
        table.note(f"left out {count(len(left), 'column')} that no node has, such as {ids.examples(left)}.")
    own = ids.keys(pl.Series(kept)) if table.headed else pl.Series(np.arange(len(kept))).cast(pl.String)
    twice = [name for name in kept if name[-2:] == "_2" and name[:-2] in of_nodes and name not in of_nodes]
    if twice:  # the table's reader numbers a name that comes again
        raise InputError(f"{table.title} has two columns for {twice[0][:-2]!r}. Remove or rename one.")
    return Readings(table, time, ids.as_given(own, True).alias("id"), as_numbers(table, kept))


def _holds_numbers(column: pl.Series) -> bool:
    if column.dtype != pl.String:
        return column.dtype.is_numeric() or column.dtype == pl.Null
    seen = column.drop_nulls().unique(maintain_order=True).head(200)
    return not len(seen) or seen.str.contains(r"^\W*\d|(?i)^\s*(na|nan|null)\s*$").sum() >= len(seen) / 2
