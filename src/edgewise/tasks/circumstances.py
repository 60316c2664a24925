"""What a fit decides by, apart from its data and seed: the clock, the free memory, its scores so far.

Every such reading passes through here. So a resumed fit can be told the same ones again, and the ranks of
a distributed fit all get the first rank's.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar

import torch

from edgewise import memory
from edgewise.settings import Settings
from edgewise.sparse import jit
from edgewise.tasks import gpu_memory, ranks


class Log:
    """Each kind of reading in order. It gives those that it was made with before it measures new ones."""

    def __init__(self, settings: Settings, earlier: Mapping[str, list[float]]) -> None:
        self.settings = settings
        self.readings = defaultdict(list, earlier)
        self.stopped_at = self.readings.pop("stopped at", None)
        self.given: Counter[str] = Counter()
        self.clock_offset, self.paused = 0.0, False
        self.free = self.read("memory", lambda: _free(settings))

    def read(self, kind: str, measure: Callable[[], float]) -> float:
        if self.paused:
            return ranks.agreed(measure())[0]
        if self.given[kind] == len(readings := self.readings[kind]):
            readings += ranks.agreed(measure())
        self.given[kind] += 1
        return readings[self.given[kind] - 1]

    def clock(self) -> float:
        return self.read("clock", self.now)

    def saved(self) -> dict[str, list[float]]:
        """The `earlier` of a log that goes on from here."""
        return {**self.readings, "stopped at": [self.now()]}

    def now(self) -> float:
        if self.stopped_at:
            self.clock_offset = self.stopped_at.pop() - jit.clock()
        return jit.clock() + self.clock_offset


_log: ContextVar[Log | None] = ContextVar("log", default=None)


@contextmanager
def logged(settings: Settings, earlier: Mapping[str, list[float]] | None = None) -> Iterator[Log]:
    token = _log.set(log := Log(settings, earlier or {}))
    try:
        yield log
    finally:
        _log.reset(token)


@contextmanager
def unlogged() -> Iterator[None]:
    """For the inside of an epoch, which a resumed fit does not pass through again."""
    if (log := _log.get()) is None:
        yield
        return
    log.now()  # a resumed fit's clock starts again with its first new epoch
    before, log.paused = log.paused, True
    try:
        yield
    finally:
        log.paused = before


def reading(kind: str, measure: Callable[[], float]) -> float:
    return measure() if (log := _log.get()) is None else log.read(kind, measure)


def clock() -> float:
    """Seconds that stand still while kernels compile, and between an interruption and the resumed fit."""
    return jit.clock() if (log := _log.get()) is None else log.clock()


def current() -> Log:
    """The log of the fit or the prediction that is under way, or else a fresh one."""
    return _log.get() or Log(Settings(), {})


def _free(settings: Settings) -> float:
    if settings.memory:
        return settings.memory * 1e9
    if torch.device(settings.device).type == "cuda":
        return gpu_memory.available(settings.device)
    return memory.available() / ranks.on_this_machine()
