"""Which stretches of the runs a simulator learns from, is chosen on and is scored on."""

from typing import NamedTuple

import numpy as np

from edgewise.errors import InputError
from edgewise.io.trajectories import Trajectories
from edgewise.settings import Settings
from edgewise.tasks.simulate.scenes import Moment
from edgewise.tasks.splits import at_random
from edgewise.tasks.temporal.periods import familiar_start, shares_of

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
    parts = _split(data, settings, lookback)
    if not all(any(moments(data, [span], lookback) for span in part) for part in parts[:2]):
        raise InputError(
            f"{data.title} has too few steps in a row to learn from and choose on. A particle must be "
            f"seen {lookback + 1} times in a row to teach anything. Give longer runs."
        )
    return parts


def _split(data: Trajectories, settings: Settings, lookback: int) -> Parts:
    """Whole runs, so that the test starts are unseen. A few runs are each cut by time instead."""
    shares, lengths = shares_of(settings), np.array([len(run.positions) for run in data.runs])
    usable = np.flatnonzero(lengths > lookback)
    if len(usable) >= _FEWEST_RUNS and settings.split != "time":
        runs = at_random(usable, None, shares, settings.seed)
        train, validation, test = ([Span(int(k), lookback, int(lengths[k])) for k in part] for part in runs)
        return Parts(train, validation, test, f"runs split {len(train):,}/{len(validation):,}/{len(test):,}")
    cuts = lookback + np.rint(np.outer(lengths - lookback, np.cumsum([0, *shares]))).astype(int)
    spans = [[Span(int(k), *cuts[k, part : part + 2].tolist()) for k in usable] for part in range(3)]
    train, validation, test = ([span for span in part if span.start < span.stop] for part in spans)
    return Parts(train, validation, test, "each run split by time")


def moments(data: Trajectories, spans: list[Span], lookback: int, steps: int = 1) -> list[Moment]:
    """Starts so many `steps` apart, at which some particle has a whole lookback and a next position."""
    found = []
    for k, start, stop in spans:
        there = ~np.isnan(data.runs[k].positions[:stop, :, 0])
        seen = np.pad(there, ((1, 0), (0, 0))).cumsum(0, np.int32)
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


def ends(data: Trajectories, lookback: int) -> list[Moment]:
    """The moment after each run, from which a rollout goes on."""
    for run in data.runs:
        recent = ~np.isnan(run.positions[-lookback:, :, 0])
        lacking = np.flatnonzero(recent[-1] & (recent.sum(0) < lookback))
        if len(lacking) or not recent[-1].any():
            named = data.ids.row(int(run.rows[lacking[0] if len(lacking) else 0]), named=True)
            raise InputError(
                f"A start needs each particle at the last {lookback} steps, which give its velocity, and "
                f"{data.title} lacks one for {', '.join(f'{k} {v}' for k, v in named.items())}. Add it."
            )
    return [(k, len(run.positions)) for k, run in enumerate(data.runs)]


def fresh(data: Trajectories, lookback: int, learned: np.ndarray, corner: tuple[float, ...]) -> list[Span]:
    """What is left of each run after the steps whose `marks` are among those `learned`."""
    own = [marks(run.positions[lookback:], corner) for run in data.runs]
    seen = np.split(
        np.isin(np.concatenate(own), learned), np.cumsum([len(each) for each in own[:-1]], dtype=int)
    )
    rest = (Span(k, lookback + familiar_start(each), lookback + len(each)) for k, each in enumerate(seen))
    if not (found := [span for span in rest if span.start < span.stop]):
        raise InputError(
            f"{data.title} has no step to compare with, after a start of {lookback} and those that the "
            "model learned from. Give other runs."
        )
    return found


def marks(positions: np.ndarray, corner: tuple[float, ...]) -> np.ndarray:
    """A hash of each step, by which the steps that a model learned from are known again.

    It keeps seven digits, which any file does. From a `corner` they tell steps apart on a map's grid too.
    """
    bits = np.nan_to_num(positions - corner).astype(np.float32).view(np.int32).astype(np.int64)
    return (bits * bits * bits).sum((1, 2))
