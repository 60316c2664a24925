"""Putting readings on an even grid of steps."""

import numpy as np

from edgewise import memory
from edgewise.errors import InputError
from edgewise.io.series.layouts import Readings
from edgewise.io.tables.table import Table
from edgewise.io.timeline import Timeline
from edgewise.wording import count

_BYTES_PER_READING = 60  # at the peak of a fit
_FEW_CLASHES = 0.01  # such as the hour that comes twice when the clocks go back


def on_steps(readings: Readings, like: Timeline | None) -> tuple[np.ndarray, Timeline]:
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
