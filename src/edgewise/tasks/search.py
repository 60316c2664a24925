"""`auto`: race a portfolio, drop the weak early, and vary the best with the time that is left."""

import copy
import math
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from typing import Any, Generic, Protocol, TypeVar

import numpy as np

from edgewise.errors import InputError
from edgewise.progress import Progress
from edgewise.settings import Settings
from edgewise.tasks.circumstances import clock, reading

BUDGET, TRIALS = 60.0, 32
_FIRST_LOOK = 0.2  # of a candidate's epochs
_WITHIN_REACH = 1.35  # times the best cost
_PROMISING = 1.05  # a variation goes on if it costs at most this much of what its parent did by then


class Trial(Protocol):
    """A candidate that trains in stages."""

    settings: Settings

    @property
    def finished(self) -> bool: ...

    def advance(self, share: float, deadline: float, progress: Progress) -> None:
        """Train until this share of its epochs is done or the clock passes `deadline`; at least one epoch."""

    def cost(self) -> float:
        """Its best validation result so far: above zero, and lower is better."""


T = TypeVar("T", bound=Trial)


class Trainer:
    """Advances trials in this process, one at a time."""

    places = 1

    def expect(self, trial: Any, share: float, seconds: float) -> None:
        """A notice of a coming `advance`, for a trainer with several places."""

    def advance(self, trial: Any, share: float, seconds: float, progress: Progress) -> None:
        trial.advance(share, clock() + seconds, progress)


class Search(Generic[T]):
    """With a limit in trials and no budget, the clock plays no part, so the search repeats exactly."""

    def __init__(
        self,
        start: Callable[[Settings], T],
        settings: Settings,
        seconds: float,
        progress: Progress,
        trainer: Trainer | None = None,
    ) -> None:
        self.start, self.seconds, self.progress = start, seconds, progress
        self.trainer = trainer or Trainer()
        self.foreseen: dict[str, T] = {}
        self.costs: dict[T, float] = {}
        self.limit, self.random = settings.trials or TRIALS, np.random.default_rng(settings.seed)
        self.given = settings.of_model()
        self.began = clock()
        self.trials: list[T] = []
        self.first_costs: list[float] = []

    def run(self, portfolio: Sequence[Settings]) -> list[T]:
        """Every trial that was started. The portfolio's most promising candidates come first."""
        refusals = []
        if self.trainer.places > 1:
            self._foresee(portfolio[: self.limit], [_FIRST_LOOK], self.seconds / 10)
        for candidate in portfolio:
            if len(self.trials) >= self.limit or (self.trials and self._left() < 0.6 * self.seconds):
                break
            try:
                self._begin(candidate, self.seconds / 10)
            except InputError as refusal:  # such as heads for a layer that has none
                refusals.append(refusal)
        if not self.trials:
            raise refusals[0]
        for share, count, part_of_time in (0.5, 0.5, 0.35), (1.0, 0.25, 1.0):
            alive = [t for t in self._ranked()[: math.ceil(count * len(self.trials))] if not t.finished]
            end = clock() + self._left() * part_of_time
            for trial in alive if self.trainer.places > 1 else ():
                self.trainer.expect(trial, share, (end - clock()) * min(self.trainer.places / len(alive), 1))
            for k, trial in enumerate(alive):
                behind = len(alive) - k - 1
                self._advance(trial, share, (end - clock()) / (1 + behind * (1 - share / 2)))
        for trial in self._ranked():  # time to spare goes first to the slow starters
            if self.costs[trial] <= _WITHIN_REACH * min(self.costs.values()):
                self._advance(trial, 1.0, self._left() / 3)
        self._vary()
        return self.trials

    def _vary(self) -> None:
        while len(self.trials) < self.limit and self._left() >= 0.08 * self.seconds:
            parents = [trial for trial in self._ranked() if trial.settings.lr][:4]
            if not parents:
                return
            if (ahead := min(self.trainer.places // 2, self.limit - len(self.trials))) > 1:
                random = copy.deepcopy(self.random)  # the variations to come, if the leaders stay
                coming = [self._variation(parents, random)[1] for _ in range(ahead)]
                self._foresee(coming, [_FIRST_LOOK, 1.0], self._left() / 2)
            parent, settings = self._variation(parents, self.random)
            child = self._begin(settings, self._left() / 2)
            if self.costs[child] <= _PROMISING * self.first_costs[self.trials.index(parent)]:
                self._advance(child, 1.0, self._left())

    def _variation(self, parents: list[T], random: np.random.Generator) -> tuple[T, Settings]:
        parent = parents[min(random.geometric(0.5), len(parents)) - 1]
        return parent, varied(parent.settings, random, self.given)

    def _foresee(self, candidates: Sequence[Settings], shares: list[float], seconds: float) -> None:
        """Let the trainer start on candidates that are likely to come. That changes no choice."""
        for candidate in (each for each in candidates if repr(each) not in self.foreseen):
            with suppress(InputError):
                trial = self.foreseen[repr(candidate)] = self.start(candidate)
                for share in shares:
                    self.trainer.expect(trial, share, seconds)

    def _begin(self, candidate: Settings, seconds: float) -> T:
        trial = self.foreseen.pop(repr(candidate), None) or self.start(candidate)
        self._advance(trial, _FIRST_LOOK, seconds)
        self.trials.append(trial)
        self.first_costs.append(self.costs[trial])
        return trial

    def _advance(self, trial: T, share: float, seconds: float) -> None:
        def show(doing: str, _: float) -> None:
            done = max(len(self.trials) / self.limit, (clock() - self.began) / self.seconds)
            self.progress(doing, done)

        if not trial.finished and (self._left() > 0 or trial not in self.trials):
            self.trainer.advance(trial, share, seconds, show)
            self.costs[trial] = reading("cost", trial.cost)

    def _ranked(self) -> list[T]:
        return sorted(self.trials, key=self.costs.__getitem__)

    def _left(self) -> float:
        return self.seconds - (clock() - self.began)


def seconds_for(settings: Settings) -> float:
    """A run's budget. A named model, a recorded choice or a limit in trials has none unless given one."""
    searches = settings.model == "auto" and not settings.members and not settings.trials
    return settings.budget or (BUDGET if searches else math.inf)


def varied(settings: Settings, random: np.random.Generator, given: Collection[str] = ()) -> Settings:
    """A neighbour of `settings`: another seed, and two values that the user has not `given` moved."""
    steps: dict[str, Callable[[float, int], float]] = {
        "lr": lambda value, up: value * 2.0**up,
        "weight_decay": lambda value, up: value * 3.0**up if value else 1e-5,
        "dropout": lambda value, up: round(min(max(value + 0.15 * up, 0), 0.85), 2),
        "input_dropout": lambda value, up: value and round(min(max(value + 0.15 * up, 0.05), 0.85), 2),
        "hidden": lambda value, up: value * 2 if value <= 128 else value,
        "layers": lambda value, up: value if value == 1 else max(2, value + up * (1 + int(value) // 4)),
    }
    names = [name for name in steps if getattr(settings, name) is not None and name not in given]
    names = [name for name in names if name != "layers" or not settings.fanout]
    chosen = random.permutation(names)[:2].tolist()
    moved = {name: steps[name](getattr(settings, name), int(random.choice([-1, 1]))) for name in chosen}
    return settings.replace(seed=int(random.integers(2**31)), **moved)
