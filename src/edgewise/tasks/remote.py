"""A search whose candidates train on a Ray cluster, and decide as they would have in one process."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import safetensors.torch
import torch

from edgewise import engines
from edgewise.engines import Cluster
from edgewise.progress import Progress, silent
from edgewise.settings import Settings
from edgewise.tasks import circumstances
from edgewise.tasks.model_file import packed
from edgewise.tasks.search import Trainer
from edgewise.tasks.trial import Staged


class RemoteTrainer(Trainer):
    """A job takes a candidate's state and gives its next one, so a worker that dies loses only that job."""

    def __init__(self, cluster: Cluster) -> None:
        self.cluster, self.places = cluster, cluster.places
        self.ordered: dict[Staged, dict[float, Any]] = defaultdict(dict)
        self.latest: dict[Staged, Any] = {}

    def expect(self, trial: Any, share: float, seconds: float) -> None:
        if trial.trainings and share not in self.ordered[trial]:
            job = self.cluster.submit(_advance, trial.settings, self.latest.get(trial), share, seconds)
            self.ordered[trial][share] = self.latest[trial] = job

    def advance(self, trial: Any, share: float, seconds: float, progress: Progress) -> None:
        if not trial.trainings:  # a rule is fitted at once, and is no quicker elsewhere
            return super().advance(trial, share, seconds, progress)
        self.expect(trial, share, seconds)
        progress(f"{trial.settings.model} on Ray", 0)
        state = self.cluster.result(self.ordered[trial].pop(share))
        return trial.load_state_dict(safetensors.torch.load(state))


@contextmanager
def trainer(settings: Settings, start: Callable[[Settings], Staged]) -> Iterator[Trainer]:
    """The cluster's, if the settings name one. Its jobs get as many threads as this process has."""
    if not settings.ray:
        yield Trainer()
        return
    shared, on_gpu = (start, settings, circumstances.current().free), settings.device.startswith("cuda")
    with engines.cluster(settings.ray, shared, torch.get_num_threads(), on_gpu) as cluster:
        yield RemoteTrainer(cluster)


def _advance(shared: Any, candidate: Settings, state: bytes | None, share: float, seconds: float) -> bytes:
    start, settings, free = shared
    with circumstances.logged(settings, {"memory": [free]}):
        trial = start(candidate)
        if state:
            trial.load_state_dict(safetensors.torch.load(state))
        if not trial.finished:
            trial.advance(share, circumstances.clock() + seconds, silent)
        return packed(trial.state_dict())
