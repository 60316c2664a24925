"""A series of readings for each node, from a table with a column per node, a row per node or a row each."""

import json
import os
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from edgewise import memory
from edgewise.errors import InputError
from edgewise.graph import Graph
from edgewise.io import formats
from edgewise.io.encoding.columns import recognised
from edgewise.io.formats.guards import parsing
from edgewise.io.formats.parts import node_ids, read_text
from edgewise.io.tables import ids, names, numbers
from edgewise.io.tables.sources import load
from edgewise.io.tables.table import Findings, Table
from edgewise.io.timeline import Timeline, is_time_word, resembles_times, time_column
from edgewise.settings import ReadOptions
from edgewise.wording import count

_BYTES_PER_READING = 60  # at the peak of a fit
_FEW_CLASHES = 0.01  # such as the hour that comes twice when the clocks go back
_LARGEST = 1e100
SPELLING = ("separator", "decimal", "date_order", "missing", "encoding")
"""The read options about how cells are written, which hold for a graph's table and its series alike."""


@dataclass(frozen=True)
class Series:
    """Readings on a graph's nodes.

    Attributes:
        values: A row for each series and a column for each step, with NaN for a gap.
        ids: The user's name for each series.
        nodes: The node of the graph that each series is on, or -1.
        places: Where series were matched to nodes by position, their keys in the order of the nodes.
        reading: The read options that repeat what was guessed.
    """

    values: np.ndarray
    ids: pl.Series
    nodes: np.ndarray
    timeline: Timeline
    title: str
    target: str | None = None
    places: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    reading: dict[str, Any] = field(default_factory=dict)

    @property
    def keys(self) -> pl.Series:
        return ids.keys(self.ids)


class _Readings(NamedTuple):
    """Either a row of `values` for each row of the table, or one value with its `owner` among `ids`."""

    table: Table
    time: str | None
    ids: pl.Series
    values: np.ndarray
    owner: np.ndarray | None = None
    target: str | None = None


def given_options(options: ReadOptions | None) -> dict[str, Any]:
    """Those that differ from the defaults."""
    values = vars(options or ReadOptions()).items()
    return {
        k: v for k, v in values if v is not getattr(ReadOptions, k) and not (isinstance(v, tuple) and not v)
    }


def read_series(
    source: Any,
    graph: Graph,
    options: ReadOptions | None = None,
    target: str | None = None,
    like: Timeline | None = None,
    places: tuple[str, ...] = (),
) -> Series:
    """The series in a table, frame or matrix, on the nodes of `graph`.

    Args:
        target: The column of values, in a table with a row for each reading.
        like, places: Those of the series that a model was fitted on.
    """
    if graph.offsets is not None or len(graph.types) > 1:
        raise InputError(
            f"A forecast needs one graph with one type of node, and {graph.name} has several. "
            "Add --graph-id none or --no-bipartite."
        )
    options, known = options or ReadOptions(), ids.keys(node_ids(graph))
    table = _loaded(source, known, options)
    readings = _readings(table, known, target, places)
    values, timeline = _on_steps(readings, like)
    keys = ids.keys(readings.ids)
    nodes, places = _matched(table, keys, known, places, ordered=readings.owner is None)
    order = ids.positions(ids.in_order(keys), keys)
    found = table.findings
    return Series(
        *(values[order], readings.ids.gather(order), nodes[order], timeline, table.title, readings.target),
        places=places,
        notes=tuple(dict.fromkeys(found.notes)),
        reading=found.options,
    )


def _loaded(source: Any, known: pl.Series, options: ReadOptions) -> Table:
    if isinstance(source, str | os.PathLike) and formats.of_file(Path(source)) == "json":
        return replace(
            load(_beside_its_graph(Path(source), known), options, Findings(), "table"),
            title=Path(source).name,
        )
    if hasattr(source, "detach"):
        source = source.detach().cpu().numpy()
    table = load(source, options, Findings(), "table")
    if not table.headed and table.textual and options.header is None and _begins_with_names(table, known):
        table = load(source, replace(options, header=True), Findings(), "table")
    if table.cells.is_empty():
        raise InputError(f"{table.title} has no rows.")
    return without_ignored(table)


def without_ignored(table: Table) -> Table:
    options = table.options
    ignored = [found for name in options.ignore if (found := table.find(name))]
    if len(ignored) < len(options.ignore) and not options.skip_absent:
        raise table.lacks(next(name for name in options.ignore if not table.find(name)))
    return replace(table, cells=table.cells.drop(ignored))


def _beside_its_graph(path: Path, known: pl.Series) -> pl.DataFrame:
    """PyTorch Geometric Temporal keeps a row for each step in the graph's own file."""
    with parsing(path, "series"):
        whole = json.loads(read_text(path, ReadOptions()))
        values = np.array(whole.get("FX", whole.get("X", [])), float)
        if values.ndim != 2 or values.shape[1] != len(known):
            raise InputError("It has no list `FX` with a number for each step and node.")
        return pl.DataFrame(values, known.to_list(), orient="row")


def _begins_with_names(table: Table, known: pl.Series) -> bool:
    """Whole numbers above whole numbers look like data, unless they are the nodes or dwarf what follows."""
    first = pl.Series(table.cells.row(0), dtype=pl.String)
    keys = ids.keys(first).drop_nulls()
    if not keys.is_unique().all():
        return False
    if first[0] and (is_time_word(first[0]) or names.is_id(first[0])) and not resembles_times(first)[0]:
        return True
    whole, below = keys.cast(pl.Int64, strict=False), table.cells[1:1000].cast(pl.Float64, strict=False)
    highest = np.nanmax(below.to_numpy(), initial=1)
    dwarfs = len(whole) > 2 and whole.count() == len(whole) and whole.to_numpy().min() > 3 * highest
    return dwarfs or (ids.share(known, keys) > 0.5 and ids.share(keys, known) > 0.7)


def _readings(table: Table, known: pl.Series, target: str | None, places: tuple[str, ...]) -> _Readings:
    known = pl.concat([known, pl.Series(places, dtype=pl.String)]).unique()
    header = pl.Series(table.names)
    if table.headed and (spelled := _as_in(known, header)).is_unique().all():
        table, header = (
            replace(table, cells=table.cells.rename(dict(zip(header, spelled, strict=True)))),
            spelled,
        )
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


def _long(table: Table, time: str, id: str, others: list[str], target: str | None) -> _Readings:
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
    return _Readings(table, time, own, as_numbers(table, others)[:, 0], owner, others[0])


def numbered(table: Table, column: str) -> tuple[pl.Series, np.ndarray]:
    """A column's distinct ids in order, and each row's position among them."""
    coded = ids.Coded.of(table.cells[column])
    if len(blank := np.flatnonzero(coded.codes < 0)):
        raise InputError(f"{table.place(blank[0])}: {column!r} is blank. Fill it in, or remove the row.")
    ids.check_spelling(table, column, coded.keys)
    keys = ids.in_order(coded.keys.unique())
    return ids.as_given(keys, ids.may_be_integers(table, column)).alias(column), coded.numbered(keys)


def _times_across(table: Table, id: str) -> _Readings | None:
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


def _wide(table: Table, time: str | None, columns: list[str], of_nodes: set[str]) -> _Readings:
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
    if twice := [
        name for name in kept if name[-2:] == "_2" and name[:-2] in of_nodes and name not in of_nodes
    ]:
        raise InputError(f"{table.title} has two columns for {twice[0][:-2]!r}. Remove or rename one.")
    return _Readings(table, time, ids.as_given(own, True).alias("id"), as_numbers(table, kept))


def _holds_numbers(column: pl.Series) -> bool:
    if column.dtype != pl.String:
        return column.dtype.is_numeric() or column.dtype == pl.Null
    seen = column.drop_nulls().unique(maintain_order=True).head(200)
    return not len(seen) or seen.str.contains(r"^\W*\d|(?i)^\s*(na|nan|null)\s*$").sum() >= len(seen) / 2


def as_numbers(table: Table, columns: list[str]) -> np.ndarray:
    """These columns as a matrix, with NaN for a blank."""
    typed = table.typed(set(table.names) - set(columns), dict.fromkeys(columns, "number"))
    values = typed[columns].cast(pl.Float64).to_numpy(writable=True)
    values[~(np.abs(values) < _LARGEST)] = np.nan
    return values


def _on_steps(readings: _Readings, like: Timeline | None) -> tuple[np.ndarray, Timeline]:
    """A row for each series and a column for each step."""
    table, time, own, values, owner, _ = readings
    if time is None:
        # A row with no reading in it is still a step. Between all rows, it is only spacing.
        rows = table.rows.to_numpy().astype(np.int64)
        timeline, steps = Timeline(), (rows - rows[0]) // max(int(np.gcd.reduce(np.diff(rows))), 1)
    else:
        timeline, counts = Timeline.of(table, time, np.zeros(len(values)) if owner is None else owner, like)
        steps = timeline.steps(table, counts - timeline.start, slack=0.25, strays=0.2)
    n, length = len(own), int(steps.max()) + 1
    if n * length * _BYTES_PER_READING > memory.available():
        raise InputError(
            f"{table.title} spans {length:,} steps of {n:,} nodes, which is more than memory holds. "
            "Keep the latest steps, or use a longer step."
        )
    slots = steps if owner is None else owner.astype(np.int64) * length + steps
    grid = _merged(table, slots, values.reshape(len(slots), -1), length if owner is None else n * length)
    grid = grid.T if owner is None else grid.reshape(n, length)
    blank = np.isnan(grid)
    if blank.all():
        raise InputError(f"{table.title} holds no reading.")
    if waiting := int(blank.all(0)[::-1].argmin()):
        table.note(
            f"the series end {count(waiting, 'step')} before the table does, whose last rows are blank."
        )
        grid, blank, length = grid[:, :-waiting], blank[:, :-waiting], length - waiting
    spacing = f" of {timeline}" * (time is not None)
    gaps = f", with {count(int(blank.sum()), 'reading')} missing" * bool(blank.any())
    table.note(f"{n:,} series over {count(length, 'step')}{spacing}{gaps}.")
    return grid, timeline


def _merged(table: Table, slots: np.ndarray, values: np.ndarray, size: int) -> np.ndarray:
    """Each row of `values` in its slot. A few rows that share one give their mean."""
    grid = np.full((size, values.shape[1]), np.nan)
    grid[slots] = values
    if not len(rows := np.flatnonzero(np.bincount(slots)[slots] > 1)):
        return grid
    rows = rows[np.argsort(slots[rows], kind="stable")]
    shared, starts = np.unique(slots[rows], return_index=True)
    low, high = (pick.reduceat(values[rows], starts) for pick in (np.fmin, np.fmax))
    clashes = np.flatnonzero((low < high).any(1))
    if len(clashes):
        first, second = rows[starts[clashes[0]] :][:2]
        where = f"rows {table.rows[int(first)]} and {table.rows[int(second)]}"
        if len(clashes) > _FEW_CLASHES * len(slots):
            raise InputError(
                f"{table.title}, {where} give different readings for one node and time. Keep one reading "
                "for each, or name the column that tells the times apart with --time."
            )
        table.note(f"{count(len(clashes), 'time')} with several readings, as in {where}, took their mean.")
    total, filled = (
        np.add.reduceat(x, starts) for x in (np.nan_to_num(values[rows]), 1.0 * ~np.isnan(values[rows]))
    )
    grid[shared] = np.where(low < high, total / np.maximum(filled, 1), low)
    return grid


def _matched(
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
