"""One run: the candidates learn single steps, and the validation rollouts choose among them."""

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
from edgewise.tasks.loop import Check, Randomness, Training
from edgewise.tasks.simulate import spans
from edgewise.tasks.simulate.exam import Exam
from edgewise.tasks.simulate.network import Dynamics, Sizes
from edgewise.tasks.simulate.scenes import Moment, Scene, World
from edgewise.tasks.temporal.paced import trained

MODEL = "graphnet"
RECIPE: dict[str, Any] = {"hidden": 48, "layers": 1, "optimizer": "adamw", "lr": 0.006, "weight_decay": 0.01}
RECIPE |= {"schedule": "cosine", "epochs": 20}
_BATCHES, _BATCH_PARTICLES, _EPOCH_PARTICLES = 100, 200, 200_000  # past these, an epoch takes a sample


@dataclass(frozen=True)
class Problem:
    world: World
    sizes: Sizes
    train: list[Moment]
    validation: Exam

    def training(self, settings: Settings, blind: bool) -> Training:
        randomness = Randomness(settings.seed, settings.device)
        widths = self.world.features.shape[1], self.world.links.shape[1]
        with randomness():
            net = network(settings, self.sizes, widths, blind)
        return Training(net, _Lesson(self, net, settings), settings, randomness)


def network(settings: Settings, sizes: Sizes, widths: tuple[int, int], blind: bool) -> Dynamics:
    assert settings.lookback and settings.hidden and settings.layers
    layers = 0 if blind else settings.layers
    net = Dynamics(sizes, widths, settings.lookback, settings.hidden, layers, settings.radius)
    return net.to(settings.device)


class _Lesson:
    def __init__(self, problem: Problem, net: Dynamics, settings: Settings) -> None:
        self.problem, self.net, self.noise = problem, net, settings.noise or 0.0
        size = spans.size(problem.world.data, problem.train)
        self.batches = min(max(_EPOCH_PARTICLES // size, 10), _BATCHES)
        usual = max(_BATCH_PARTICLES // size, 1)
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
    searches = settings.model == "auto" and not settings.layers
    depths = [1, 2][: settings.trials] if searches else [settings.layers]
    jobs = [(settings.replace(model=MODEL, layers=depth).filled(RECIPE), False) for depth in depths]
    jobs += [(jobs[0][0], True)] * settings.baselines
    costs = np.array([0.5 if blind else each.layers for each, blind in jobs], float)
    deadline, trainings = clock() + (settings.budget or math.inf), []
    done = np.cumsum([0, *costs]) / costs.sum()
    for k, (each, blind) in enumerate(jobs):
        seconds = (deadline - clock()) * costs[k] / costs[k:].sum()
        name = "without the graph" if blind else f"{MODEL} of depth {each.layers}"
        start = partial(problem.training, blind=blind)
        trainings.append(trained(start, each, seconds, within(progress, done[k], done[k + 1]), name))
    twin = trainings.pop() if settings.baselines else None
    return max(trainings, key=lambda training: training.best.score if training.best else -math.inf), twin
