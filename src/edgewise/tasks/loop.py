"""The one training loop: the optimiser, the schedule, early stopping and the random state."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple, Protocol

import torch
from torch import Tensor, nn

from edgewise.errors import InputError
from edgewise.settings import Settings
from edgewise.tasks.optimizers import optimizer


class Check(NamedTuple):
    """A result on the validation rows. A higher `score` is better."""

    score: float
    loss: float
    outputs: Any = None


class Epoch(NamedTuple):
    train_loss: float
    validation_loss: float
    validation_score: float


class Lesson(Protocol):
    """What a task supplies."""

    def losses(self) -> Iterator[Tensor]:
        """The loss of each batch of one epoch. The weights are updated after each."""

    def validate(self) -> Check | None:
        """The network's result as it is now. With None, the last epoch is the one kept."""


class Randomness:
    """A stream of torch's random numbers, apart from the caller's and from every other model's."""

    def __init__(self, seed: int, device: str = "cpu") -> None:
        self.state, self.device = torch.Generator().manual_seed(seed).get_state(), torch.device(device)

    @contextmanager
    def __call__(self) -> Iterator[None]:
        others = [] if self.device.type == "cpu" else [self.device]
        outer = torch.get_rng_state()
        torch.set_rng_state(self.state)
        try:
            with torch.random.fork_rng(others, enabled=bool(others), device_type=self.device.type):
                if others:
                    torch.get_device_module(self.device).manual_seed(int(torch.randint(2**62, ())))
                yield
                self.state = torch.get_rng_state()
        finally:
            torch.set_rng_state(outer)


class Training:
    """A network that learns an epoch at a time, so that a search can pause it without changing its course."""

    def __init__(self, net: nn.Module, lesson: Lesson, settings: Settings, randomness: Randomness) -> None:
        self.net, self.lesson, self.settings, self.randomness = net, lesson, settings, randomness
        self.parameters = list(net.parameters())
        if not self.parameters:
            raise InputError("The model has no weights to train.")
        self.optimizer = optimizer(net, settings)
        self.history: list[Epoch] = []
        self.best: Check | None = None
        self.best_epoch = 0
        self.finished = False
        self._kept: list[Tensor] = []

    @property
    def epochs(self) -> int:
        """The most epochs that it will run."""
        assert self.settings.epochs is not None
        return min(self.settings.epochs, self.settings.stop_at or self.settings.epochs)

    def step(self) -> None:
        """Train for one epoch, and validate."""
        self._set_rate()
        with self.randomness():
            with torch.enable_grad():
                losses = [self._update(loss) for loss in self._in_mode(True).losses()]
            with torch.no_grad():
                check = self._in_mode(False).validate()
        loss = float(sum(losses)) / max(len(losses), 1)
        self.history.append(Epoch(loss, *((check.loss, check.score) if check else (math.nan, math.nan))))
        diverged = not math.isfinite(loss + (check.loss if check else 0))
        if not diverged and (check is None or self.best is None or self._rank(check) > self._rank(self.best)):
            self.best, self.best_epoch = check, len(self.history)
            self._kept = [tensor.clone() for tensor in self.net.state_dict().values()]
        waited = len(self.history) - self.best_epoch
        self.finished = (
            diverged or len(self.history) >= self.epochs or waited >= (self.settings.patience or math.inf)
        )

    def result(self) -> nn.Module:
        """End the training, and give the network with its best epoch's weights."""
        if not self.best_epoch:
            raise InputError("Training diverged: the loss is not a finite number. Try a lower --lr.")
        self.finished = True
        for live, kept in zip(self.net.state_dict().values(), self._kept, strict=True):
            live.copy_(kept)
        self.net.zero_grad()
        return self.net.eval()

    def _update(self, loss: Tensor) -> Tensor:
        for parameter in self.parameters:
            parameter.grad = None
        loss.backward()
        self.optimizer.step()
        return loss.detach()

    def _in_mode(self, training: bool) -> Lesson:
        self.net.train(training)
        return self.lesson

    def _rank(self, check: Check) -> tuple[float, float]:
        by_score = self.settings.monitor != "loss" and math.isfinite(check.score)
        return check.score if by_score else 0, -check.loss

    def _set_rate(self) -> None:
        settings: Any = self.settings
        if settings.schedule == "cosine":
            done = len(self.history) / settings.epochs
            warmed = min(1, (len(self.history) + 1) / (1 + settings.epochs // 20))
            for group in self.optimizer.param_groups:
                group["lr"] = settings.lr * warmed * (1 + math.cos(math.pi * done)) / 2
