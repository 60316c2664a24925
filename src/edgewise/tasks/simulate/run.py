"""Training on single steps, and scoring on rollouts."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import smooth_l1_loss

from edgewise.progress import Progress, within
from edgewise.settings import Settings
from edgewise.tasks.circumstances import clock
from edgewise.tasks.forecast.errors import Errors
from edgewise.tasks.forecast.paced import trained
from edgewise.tasks.loop import Check, Randomness, Training
from edgewise.tasks.run import NO_GRAPH
from edgewise.tasks.simulate import spans
from edgewise.tasks.simulate.network import Dynamics, Sizes
from edgewise.tasks.simulate.scenes import Moment, Scene, World

MODEL, CONSTANT = "graphnet", "constant velocity"
RECIPE: dict[str, Any] = {"hidden": 48, "layers": 1, "optimizer": "adamw", "lr": 0.006, "weight_decay": 0.01}
RECIPE |= {"schedule": "cosine", "epochs": 20}
_BATCHES, _BATCH_PARTICLES, _EPOCH_PARTICLES = 100, 200, 200_000  # past these, an epoch takes a sample


@dataclass(frozen=True)
class Exam:
    """Starts, and where the particles truly went."""

    scene: Scene
    truth: np.ndarray

    def errors(self, track: np.ndarray) -> Errors:
        """Of the distance from the true position."""
        distance, groups = np.linalg.norm(track - self.truth, axis=2), self.scene.groups
        known, distance = ~np.isnan(distance), np.nan_to_num(distance)
        starts = np.flatnonzero(np.diff(groups, prepend=-1))
        return Errors(np.add.reduceat(np.stack([known, distance**2, distance]), starts, 1))

    def of(self, net: Dynamics) -> Errors:
        return self.errors(net.roll_out(self.scene, self.truth.shape[1]))

    def baselines(self, blind: Dynamics | None) -> dict[str, Errors]:
        before, last = self.scene.past[:, -2:-1], self.scene.past[:, -1:]
        ahead = np.arange(1, self.truth.shape[1] + 1)[:, None]
        plain = {CONSTANT: self.errors(last + ahead * (last - before)), "standing still": self.errors(last)}
        return plain | ({} if blind is None else {NO_GRAPH: self.of(blind)})


@dataclass(frozen=True)
class Problem:
    world: World
    sizes: Sizes
    train: list[Moment]
    validation: Exam

    def training(self, settings: Settings, blind: bool) -> Training:
        randomness = Randomness(settings.seed, settings.device)
        with randomness():
            net = network(
                settings, self.sizes, (self.world.features.shape[1], self.world.links.shape[1]), blind
            )
        return Training(net, _Lesson(self, net, settings), settings, randomness)


def network(settings: Settings, sizes: Sizes, widths: tuple[int, int], blind: bool) -> Dynamics:
    assert settings.lookback and settings.hidden and settings.layers
    layers = 0 if blind else settings.layers
    return Dynamics(sizes, widths, settings.lookback, settings.hidden, layers, settings.radius).to(
        settings.device
    )


class _Lesson:
    def __init__(self, problem: Problem, net: Dynamics, settings: Settings) -> None:
        self.problem, self.net, self.noise = problem, net, settings.noise or 0.0
        size = spans.size(problem.world.data, problem.train)
        self.batches, usual = (
            min(max(_EPOCH_PARTICLES // size, 10), _BATCHES),
            max(_BATCH_PARTICLES // size, 1),
        )
        self.batch_size = settings.batch_size or min(usual, max(len(problem.train) // _BATCHES, 1))

    def losses(self) -> Iterator[Tensor]:
        world, train = self.problem.world, self.problem.train
        for part in torch.randperm(len(train)).split(self.batch_size)[: self.batches]:
            scene, future = world.scene([train[k] for k in part.tolist()], self.net.lookback, 1)
            jitter = torch.randn(scene.past.shape, dtype=torch.float64).numpy() * self.noise
            # The target leads to the true position, so the model learns to undo an error in its input.
            yield self._loss(replace(scene, past=scene.past + jitter), future[:, 0])

    def validate(self) -> Check:
        exam = self.problem.validation
        return Check(-exam.of(self.net).rmse, float(self._loss(exam.scene, exam.truth[:, 0])))

    def _loss(self, scene: Scene, following: np.ndarray) -> Tensor:
        wanted = (following - 2 * scene.past[:, -1] + scene.past[:, -2]) / self.problem.sizes.acceleration
        a = self.net(scene)
        target = torch.from_numpy(wanted).to(a)
        return smooth_l1_loss(a, target.where(~target.isnan(), a.detach()), beta=0.1)


def contest(problem: Problem, settings: Settings, progress: Progress) -> tuple[Any, Any]:
    """The training with the best validation rollouts, and that of the field alone if it is wanted."""
    depths = (
        [1, 2][: settings.trials] if settings.model == "auto" and not settings.layers else [settings.layers]
    )
    jobs = [(settings.replace(model=MODEL, layers=depth).filled(RECIPE), False) for depth in depths]
    jobs += [(jobs[0][0], True)] * settings.baselines
    costs = np.array([0.5 if blind else each.layers for each, blind in jobs], float)
    deadline, done, trainings = (
        clock() + (settings.budget or math.inf),
        np.cumsum([0, *costs]) / costs.sum(),
        [],
    )
    for k, (each, blind) in enumerate(jobs):
        seconds = (deadline - clock()) * costs[k] / costs[k:].sum()
        name = "without the graph" if blind else f"{MODEL} of depth {each.layers}"
        start = partial(problem.training, blind=blind)
        trainings.append(trained(start, each, seconds, within(progress, done[k], done[k + 1]), name))
    twin = trainings.pop() if settings.baselines else None
    return max(trainings, key=lambda training: training.best.score if training.best else -math.inf), twin
