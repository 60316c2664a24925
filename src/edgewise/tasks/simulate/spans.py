"""Which stretches of the runs a simulator learns from, is chosen on and is scored on."""

from typing import NamedTuple

import numpy as np

from edgewise.errors import InputError
from edgewise.io.trajectories import Trajectories
from edgewise.settings import Settings
from edgewise.tasks.forecast.periods import shares_of
from edgewise.tasks.simulate.scenes import Moment
from edgewise.tasks.splits import at_random

_FEWEST_RUNS = 5


class Span(NamedTuple):
    """The steps of a run from `start` until `stop`. The lookback of the first may reach before them."""

    run: int
    start: int
    stop: int


class Parts(NamedTuple):
    train: list[Span]
    validation: list[Span]
    test: list[Span]
    method: str


def split(data: Trajectories, settings: Settings, lookback: int) -> Parts:
    """Whole runs, so that the test starts are unseen. A few runs are each cut by time instead."""
    shares, lengths = shares_of(settings), np.array([len(run.positions) for run in data.runs])
    if not shares[1]:
        raise InputError("A simulator is chosen on validation steps. Give them a share, as in 70/10/20.")
    usable = np.flatnonzero(lengths > lookback)
    if len(usable) >= _FEWEST_RUNS and settings.split != "time":
        runs = at_random(usable, None, shares, settings.seed)
        train, validation, test = ([Span(int(k), lookback, int(lengths[k])) for k in part] for part in runs)
        return Parts(train, validation, test, f"runs split {len(train):,}/{len(validation):,}/{len(test):,}")
    cuts = lookback + np.rint(np.outer(lengths - lookback, np.cumsum([0, *shares]))).astype(int)
    train, validation, test = (
        [
            Span(int(k), *cuts[k, part : part + 2].tolist())
            for k in usable
            if cuts[k, part] < cuts[k, part + 1]
        ]
        for part in range(3)
    )
    return Parts(train, validation, test, "each run split by time")


def moments(data: Trajectories, spans: list[Span], lookback: int, steps: int = 1) -> list[Moment]:
    """Starts so many `steps` apart, at which some particle has a whole lookback and a next position."""
    found = []
    for k, start, stop in spans:
        seen = np.cumsum(
            np.pad(~np.isnan(data.runs[k].positions[:stop, :, 0]), ((1, 0), (0, 0))), 0, np.int32
        )
        whole = (seen[lookback + 1 :] - seen[: -lookback - 1]).max(1) > lookback
        found += [(k, step) for step in range(start, stop - steps + 1, steps) if whole[step - lookback]]
    return found


def rollouts(
    data: Trajectories, spans: list[Span], lookback: int, steps: int, particles: int
) -> tuple[list[Moment], int]:
    """The starts of rollouts with about so many `particles` in all, and their length: at most `steps`."""
    lengths = [span.stop - span.start for span in spans] or [1]
    steps = max(min(steps, int(np.quantile(lengths, 0.5, method="higher"))), 1)
    return some(data, moments(data, spans, lookback, steps), particles), steps


def some(data: Trajectories, among: list[Moment], particles: int) -> list[Moment]:
    """A fixed sample, in order, with about so many particles in all."""
    most = max(particles // size(data, among), 1)
    chosen = np.sort(np.random.default_rng(0).permutation(len(among))[:most])
    return [among[k] for k in chosen]


def size(data: Trajectories, among: list[Moment]) -> int:
    """How many particles are there at a usual one of these moments."""
    counts = [
        (~np.isnan(data.runs[k].positions[t - 1, :, 0])).sum() for k, t in among[:: len(among) // 50 + 1]
    ]
    return max(int(np.mean(counts or [1])), 1)


def marks(positions: np.ndarray, corner: tuple[float, ...]) -> np.ndarray:
    """A hash of each step, by which the steps that a model learned from are known again.

    It keeps seven digits, which any file does. From a `corner` they tell steps apart on a map's grid too.
    """
    bits = np.nan_to_num(positions - corner).astype(np.float32).view(np.int32).astype(np.int64)
    return (bits * bits * bits).sum((1, 2))
