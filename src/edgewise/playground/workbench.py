"""What the playground holds: the data on offer, the runs, and the one thread on which models work."""

import threading
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from itertools import count
from typing import Any, TypeVar

from edgewise.errors import EdgewiseError, InputError
from edgewise.graph import Graph
from edgewise.io import named, read
from edgewise.io.samples import SAMPLES
from edgewise.playground import controls
from edgewise.playground.dataset import Dataset, Source
from edgewise.playground.runs import Run

MOST_RUNS = 12
T = TypeVar("T")


class BusyError(EdgewiseError):
    """A model is training."""


class Workbench:
    """A request picks among `sources` by name, so it can never name a file."""

    def __init__(self, own: Source | None = None) -> None:
        self.groups = {"Built in": [*SAMPLES, "digits"], "On this computer": named.available()}
        self.sources = {name: Source(name) for names in self.groups.values() for name in names}
        self.runs: dict[int, Run] = {}
        self._own = own and (own, read(own.data, own.reading))
        self._read, self._open = lru_cache(2)(self._graph), lru_cache(2)(self._dataset)
        self._numbers, self._opening, self._starting = count(1), threading.Lock(), threading.Lock()
        # Torch has one random stream for all threads, so a second model at work would change a run's course.
        self._worker = ThreadPoolExecutor(1, "edgewise-play")
        if self._own:
            name = self._own[1].name
            others = {group: [each for each in names if each != name] for group, names in self.groups.items()}
            self.groups, self.sources[name] = {"Your data": [name]} | others, self._own[0]
            self.dataset(name)  # whatever is wrong with it is said in the terminal

    def dataset(self, name: str, target: str | None = None) -> Dataset:
        if name not in self.sources:
            raise InputError(
                "The playground offers no such data. To use a file, start it with: edgewise play FILE"
            )
        with self._opening:
            usual = self._open(name, None)
            return usual if target in (None, usual.target) else self._open(name, target)

    def start(
        self, name: str, target: str | None, values: Mapping[str, Any], percent: int, slow: bool
    ) -> Run:
        dataset, settings = self.dataset(name, target), controls.settings_of(values)
        with self._starting:
            self._refuse_if_busy()
            run = Run(next(self._numbers), name, dataset, settings, percent, slow)
            self.runs = dict([*self.runs.items(), (run.number, run)][-MOST_RUNS:])
            self._worker.submit(run.fit)
        return run

    def run(self, number: int, done: bool = False) -> Run:
        if (run := self.runs.get(number)) is None:
            raise InputError(f"There is no run {number}. The playground keeps the last {MOST_RUNS}.")
        if done and run.state != "done":
            raise InputError(f"Run {number} has no model{' yet' * run.live}.")
        return run

    def alone(self, work: Callable[[], T]) -> T:
        """The result of work with a trained model, done while no other is at work."""
        with self._starting:
            self._refuse_if_busy()
            future = self._worker.submit(work)
        return future.result()

    def close(self) -> None:
        for run in self.runs.values():
            run.abandon.set()
        self._worker.shutdown(cancel_futures=True)

    def _refuse_if_busy(self) -> None:
        if busy := next((run for run in self.runs.values() if run.live), None):
            raise BusyError(f"Run {busy.number} is training. Wait for it, or stop it.")

    def _graph(self, source: Source) -> Graph:
        return self._own[1] if self._own and source is self._own[0] else read(source.data)

    def _dataset(self, name: str, target: str | None) -> Dataset:
        return Dataset(self.sources[name], self._read(self.sources[name]), target)
