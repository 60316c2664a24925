"""Particles in motion, from a table with a row for each time and particle, and the edges that join them."""

import os
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from edgewise import memory
from edgewise.errors import InputError
from edgewise.graph import Graph
from edgewise.io import formats, read
from edgewise.io.formats.parts import node_ids
from edgewise.io.readings import SPELLING, as_numbers, numbered, without_ignored
from edgewise.io.tables import ids, names
from edgewise.io.tables.sources import load
from edgewise.io.tables.table import Findings, Table
from edgewise.io.timeline import Timeline, time_column
from edgewise.settings import ReadOptions
from edgewise.wording import count

# The likeliest names come first.
_RUNS = ("run", "episode", "simulation", "sim", "trial", "experiment", "scene", "graph", "trajectory", "traj")
_PARTICLES = (
    *("particle", "body", "atom", "agent", "track", "ball", "bead", "node", "object", "cell", "point"),
    *("", "name", "trajectory", "traj"),
)
_UNITS = "m", "km", "cm", "mm", "um", "µm", "nm", "px", "au"
_BESIDE_AN_AXIS = {"pos", "position", "coord", "coordinate", *_UNITS}
_FEWEST_MOVES = 20
_NO_PAIRS = np.zeros((0, 2), np.int64)


@dataclass(frozen=True)
class Trajectory:
    """One run of a system.

    Attributes:
        positions: Steps × particles × axes, with NaN where a particle was not seen.
        rows: Its particles' rows in the `particles` table.
        pairs, links: The two particles of each given edge, and its row in the `links` table.
    """

    positions: np.ndarray
    timeline: Timeline
    rows: np.ndarray
    pairs: np.ndarray = field(default_factory=lambda: _NO_PAIRS)
    links: np.ndarray = field(default_factory=lambda: _NO_PAIRS[:, 0])


@dataclass(frozen=True)
class Trajectories:
    """Runs of one system.

    Attributes:
        ids: A row for each particle of each run, with the run's name if there is one, and then its id.
        particles: For the same rows, the columns that do not change in time.
        links: The columns of the given edges, or None if none were given.
        reading: The read options that repeat what was guessed.
    """

    runs: list[Trajectory]
    axes: tuple[str, ...]
    ids: pl.DataFrame
    particles: pl.DataFrame
    title: str
    links: pl.DataFrame | None = None
    notes: tuple[str, ...] = ()
    reading: dict[str, Any] = field(default_factory=dict)


def read_trajectories(
    source: Any, edges: Any = None, options: ReadOptions | None = None, like: Timeline | None = None
) -> Trajectories:
    """`options` may name the columns: `time`, `id`, `points`, and as `graph_id` that of the runs.

    Args:
        edges: Anything that `read` takes. With the column of the runs, each run has edges of its own.
        like: The timeline that a model was fitted on.
    """
    options = options or ReadOptions()
    table = without_ignored(load(source, options, Findings(), "table"))
    if table.cells.is_empty():
        raise InputError(f"{table.title} has no rows.")
    axes = _axes(table)
    table, time = time_column(table, set(axes))
    id = table.given("id") or _named(table, _PARTICLES, {time, *axes})
    if time is None or id is None:
        raise InputError(
            f"{table.title} needs a row for each time and particle, and no column of "
            f"{'times' if time is None else 'particles'} is among {', '.join(table.names[:8])}. "
            f"Name it with {'--time' if time is None else '--id'}."
        )
    run = table.given("graph_id") or (
        None if options.graph_id == "none" else _named(table, _RUNS, {time, id, *axes})
    )
    labels, particle, of_run = _particles(table, id, run)
    runs = _runs(table, time, as_numbers(table, axes), particle, of_run, like)
    _refuse_wrapping(table, runs, axes)
    columns = _lasting(table, {time, id, run or "", *axes}, particle)
    table.note(
        f"{count(len(runs), 'run')} of up to {count(max(len(each.rows) for each in runs), 'particle')} at "
        f"({', '.join(axes)}), in steps of {runs[0].timeline}."
    )
    reading = table.findings.options | {
        "time": time,
        "id": id,
        "points": [a.replace(",", r"\,") for a in axes],
    }
    reading |= {"graph_id": run} if run else {}
    found = Trajectories(
        runs, tuple(axes), labels, columns, table.title, None, tuple(table.findings.notes), reading
    )
    return found if edges is None else _joined(found, _edge_graph(edges, run, options))


def _axes(table: Table) -> list[str]:
    if wanted := table.options.points:
        if lacking := [name for name in wanted if table.find(name) is None]:
            raise table.lacks(lacking[0])
        return list(dict.fromkeys(table.find(name) or name for name in wanted))
    spelled: dict[str, str] = {}
    for name in table.names:
        words = [word for word in names.words(name) if word not in _BESIDE_AN_AXIS]
        spelled.setdefault(" ".join(words), name)
    alone = [found for name in ("position", "pos") if (found := table.find(name))]
    if axes := [spelled[axis] for axis in "xyz" if axis in spelled] or alone[:1]:
        return axes
    raise InputError(
        f"{table.title} has no columns x and y among {', '.join(table.names[:8])}. Name the coordinates, as "
        "in --points east,north."
    )


def _named(table: Table, likely: tuple[str, ...], taken: set[str | None]) -> str | None:
    """The column with the likeliest of these names, alone or as in `particle_id`. A blank one is `id`."""
    spelled = {
        " ".join(word for word in names.words(name) if word not in ("id", "no", "number", "index")): name
        for name in reversed(table.names)
        if name not in taken and names.words(name) and name != "index"
    }
    return next((spelled[name] for name in likely if name in spelled), None)


def _particles(table: Table, id: str, run: str | None) -> tuple[pl.DataFrame, np.ndarray, np.ndarray]:
    """The names of each particle of each run, each row's position among them, and each one's run."""
    own, number = numbered(table, id)
    runs, of_row = numbered(table, run) if run else (None, np.zeros(len(number)))
    pairs, particle = np.unique(of_row.astype(np.int64) * len(own) + number, return_inverse=True)
    of_run, number = np.divmod(pairs, len(own))
    of_runs = [] if runs is None else [runs.gather(of_run)]
    return pl.DataFrame([*of_runs, own.gather(number)]), particle, of_run


def _runs(
    table: Table, time: str, at: np.ndarray, particle: np.ndarray, of_run: np.ndarray, like: Timeline | None
) -> list[Trajectory]:
    timeline, counts = Timeline.of(table, time, particle, like)
    run, starts = of_run[particle], np.full(of_run[-1] + 1, np.inf)
    np.minimum.at(starts, run, counts)
    # Velocities are differences between steps, so no time may lie off them.
    steps = timeline.steps(table, counts - starts[run], slack=0.1, strays=0)
    lengths, firsts = np.zeros(len(starts), np.int64), np.searchsorted(of_run, np.arange(len(starts) + 1))
    np.maximum.at(lengths, run, steps + 1)
    sizes = np.diff(firsts)
    ends = np.cumsum(lengths * sizes)
    if ends[-1] * at.shape[1] * 32 > memory.available():
        raise InputError(
            f"{table.title} spans {ends[-1]:,} steps × particles, which is more than memory holds. If "
            "particles come and go, cut it into shorter runs."
        )
    slots = (ends - lengths * sizes)[run] + steps * sizes[run] + particle - firsts[run]
    at[np.isnan(at).any(1)] = np.nan
    grid = np.full((ends[-1], at.shape[1]), np.nan)
    grid[slots] = at
    if len(clash := np.flatnonzero((np.nan_to_num(grid[slots]) != np.nan_to_num(at)).any(1))):
        rows = table.rows.gather(np.flatnonzero(slots == slots[clash[0]]))
        raise InputError(
            f"{table.title}, rows {rows[0]} and {rows[-1]} put one particle in two places at one time. If "
            "they are of separate runs, name the column that says so with --graph-id."
        )
    return [
        Trajectory(
            part.reshape(-1, size, at.shape[1]),
            replace(timeline, start=float(start)),
            np.arange(first, first + size),
        )
        for part, size, start, first in zip(np.split(grid, ends[:-1]), sizes, starts, firsts, strict=False)
    ]


def _refuse_wrapping(table: Table, runs: list[Trajectory], axes: list[str]) -> None:
    """In a periodic box a particle leaps from one side to the other, which no force explains."""
    for run in runs:
        moves = np.abs(np.diff(run.positions, axis=0))
        if (~np.isnan(moves)).sum() < _FEWEST_MOVES:
            continue
        width = np.nanmax(run.positions, (0, 1)) - np.nanmin(run.positions, (0, 1))
        if len(leaps := np.argwhere(moves > np.maximum(0.8 * width, 10 * np.nanmean(moves)))):
            step, _, axis = leaps[0]
            raise InputError(
                f"{table.title}: a particle crosses the whole range of {axes[axis]!r} in one step, after "
                f"{run.timeline.name} {run.timeline.times(np.array([step]))[0]}. Periodic boxes are not "
                "supported. If it is a stray reading, remove it or call it blank with --missing."
            )


def _lasting(table: Table, taken: set[str], particle: np.ndarray) -> pl.DataFrame:
    """A row for each particle, of the columns that keep their value. The others would not be known ahead."""
    others = [name for name in table.names if name not in taken and not names.is_unnamed(name)]
    if not others:
        return pl.DataFrame()
    key = pl.Series(names.distinct([*table.names, "particle"])[-1], particle)
    distinct = table.cells[others].with_columns(key).group_by(key.name).agg(pl.all().drop_nulls().n_unique())
    steady = [name for name in others if (distinct[name] <= 1).all()]
    if moving := [name for name in others if name not in steady]:
        table.note(f"left out what changes in time and is no position: {', '.join(moving[:8])}.")
    if not steady:
        return pl.DataFrame()
    typed = table.typed(set(table.names) - set(steady)).with_columns(key)
    return typed.group_by(key.name).agg(pl.all().drop_nulls().first()).sort(key.name).drop(key.name)


def _edge_graph(source: Any, run: str | None, options: ReadOptions) -> Graph:
    is_path = isinstance(source, str | os.PathLike)
    if isinstance(source, Graph) or not (
        formats.of_file(Path(source)) is None if is_path else hasattr(source, "columns")
    ):
        return read(source)
    own = {name: getattr(options, name) for name in (*SPELLING, "src", "dst")}
    of_run = run and load(source, ReadOptions(**own), Findings(), "edge").find(run)
    return read(source, **own, graph_id=of_run, bipartite=False)


def _joined(data: Trajectories, graph: Graph) -> Trajectories:
    rows, keys, runs = graph.rows, ids.keys(node_ids(graph)), []
    if rows.time is not None:
        raise InputError(
            f"The edges in {graph.name} have times, and a simulator's last a whole run. Use --radius."
        )
    own = ids.keys(data.ids[:, -1])
    which = np.zeros(len(data.runs), np.int64)
    offsets = np.array([0, graph.n_nodes]) if graph.offsets is None else graph.offsets
    if graph.offsets is not None:
        if data.ids.width < 2 or graph.graph_columns is None:
            raise InputError(f"{graph.name} has edges for several runs, and {data.title} names no run.")
        named = ids.keys(data.ids[:, 0].gather([each.rows[0] for each in data.runs]))
        which = ids.positions(named, ids.keys(graph.graph_columns[:, 0]))
        if (which < 0).any():
            raise InputError(
                f"{graph.name} has no edges for the run {named.filter(which < 0)[0]!r}. Add them."
            )
    _, distinct = np.unique(rows.pairs(), return_index=True)
    distinct = distinct[rows.src[distinct] != rows.dst[distinct]]
    borders = np.searchsorted(np.minimum(rows.src, rows.dst)[distinct], offsets)
    every = own.unique()
    of_particle, of_node = ids.positions(own, every), ids.positions(keys, every)
    place = np.full(len(every) + 1, -1)  # of each id in one run. The last is for those that no particle has
    for run, k in zip(data.runs, which, strict=True):
        links, nodes = distinct[borders[k] : borders[k + 1]], slice(int(offsets[k]), int(offsets[k + 1]))
        place[of_particle[run.rows]] = np.arange(len(run.rows))
        at = place[of_node[nodes]]
        place[of_particle[run.rows]] = -1
        pairs = at[np.column_stack([rows.src[links], rows.dst[links]]) - offsets[k]]
        if (pairs < 0).any():
            raise InputError(
                f"{graph.name} joins {ids.examples(keys[nodes].filter(at < 0))}, and {data.title} has no "
                f"such particle{' in that run' * (len(data.runs) > 1)}. It has "
                f"{ids.examples(own.gather(run.rows))}. Spell the ids alike, or give the edges a column "
                "that names their run."
            )
        runs.append(replace(run, pairs=pairs, links=links))
    columns = graph.table("edge").to_dict()
    if rows.weight is not None:
        columns["weight"] = pl.Series(rows.weight)
    if rows.kind is not None:
        columns["kind"] = pl.Series(rows.kinds).gather(rows.kind)
    if rows.features is not None:
        columns |= {f"feature_{k + 1}": pl.Series(each) for k, each in enumerate(rows.features.T)}
    return replace(data, runs=runs, links=pl.DataFrame(columns))
