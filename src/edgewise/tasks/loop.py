"""The one training loop: the optimiser, the schedule, early stopping and the random state."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from typing import Any, NamedTuple, Protocol

import torch
from torch import Tensor, nn

from edgewise.errors import InputError
from edgewise.progress import Progress
from edgewise.settings import Settings
from edgewise.tasks import circumstances, ranks
from edgewise.tasks.model_file import Tensors, prefixed, under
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


def curves(history: list[Epoch]) -> list[list[float | None]]:
    """A history as a `Report` holds it."""
    return [[value if math.isfinite(value) else None for value in epoch] for epoch in history]


class Lesson(Protocol):
    """What a task supplies.

    One that carries anything from epoch to epoch, beyond the network and torch's random state, also has
    `state_dict` and `load_state_dict`, or a checkpoint could not resume it.
    """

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
                    # CUDA seeds its current GPU, which need not be this one.
                    with torch.cuda.device(self.device) if self.device.type == "cuda" else nullcontext():
                        torch.get_device_module(self.device).manual_seed(int(torch.randint(2**62, ())))
                yield
                self.state = torch.get_rng_state()
        finally:
            torch.set_rng_state(outer)


Watcher = Callable[["Training"], None]
_watchers: ContextVar[tuple[tuple[Watcher, Watcher | None], ...]] = ContextVar("watchers", default=())


@contextmanager
def watching(after_epoch: Watcher, at_start: Watcher | None = None) -> Iterator[None]:
    """Show a function each training of this block after every epoch. It may set `finished`, to stop it."""
    token = _watchers.set((*_watchers.get(), (after_epoch, at_start)))
    try:
        yield
    finally:
        _watchers.reset(token)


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
        self._kept: Tensors = {}
        self._ended, self._recalled = False, list[Tensor]()
        for _, at_start in _watchers.get():
            if at_start:
                at_start(self)

    @property
    def epochs(self) -> int:
        """The most epochs that it will run."""
        assert self.settings.epochs is not None
        return min(self.settings.epochs, self.settings.stop_at or self.settings.epochs)

    def step(self) -> None:
        """Train for one epoch, and validate."""
        if self._recalled:
            self.randomness.state = self._recalled.pop()  # only now: its maker may have been drawing from it
            self.finished = self._ended and not self._recalled
            return
        self._set_rate()
        with self.randomness(), circumstances.unlogged():
            with torch.enable_grad():
                losses = [self._update(loss) for loss in self._in_mode(True).losses()]
            with torch.no_grad():
                check = self._in_mode(False).validate()
        self._record(float(sum(losses)) / max(len(losses), 1), check)
        for after_epoch, _ in _watchers.get():
            after_epoch(self)

    def run(self, progress: Progress) -> Settings:
        """Train to the end or for the budget, and keep the best epoch. Gives the settings that repeat it."""
        deadline = circumstances.clock() + (self.settings.budget or math.inf)
        while not self.finished:
            self.step()
            progress(f"{self.settings.model}, epoch {len(self.history)}", len(self.history) / self.epochs)
            if not self.finished and circumstances.clock() >= deadline:
                break
        cut = {} if self.finished else {"stop_at": len(self.history)}
        self.result()
        return self.settings.replace(budget=None, **cut)

    def curves(self) -> list[list[float | None]]:
        return curves(self.history)

    def result(self) -> nn.Module:
        """End the training, and give the network with its best epoch's weights."""
        if not self.best_epoch:
            raise InputError(
                "Training diverged in its first epoch: the loss is not a finite number. Sums over many "
                "layers or large edge weights can overflow, which --norm layer prevents. Otherwise try a "
                "lower --lr."
            )
        self.finished = True
        for name, live in self.net.state_dict().items():
            live.copy_(self._kept[name])
        self.net.zero_grad()
        return self.net.eval()

    def state_dict(self) -> Tensors:
        """A copy of all that the next epochs and the result depend on."""
        own = {
            "history": torch.tensor(self.history, dtype=torch.float64),
            "progress": torch.tensor([self.best_epoch, self._ended, self.best is not None]),
            "random": self.randomness.state,
        }
        if self.best is not None and self.best.outputs is not None:
            own["outputs"] = self.best.outputs
        moments = {name: self.optimizer.state.get(p, {}) for name, p in self.net.named_parameters()}
        parts = {"net": self.net.state_dict(), "kept": self._kept, "optimizer": prefixed(moments)}
        parts["lesson"] = getattr(self.lesson, "state_dict", dict)()
        return {
            name: tensor.detach().to("cpu", copy=True) for name, tensor in (own | prefixed(parts)).items()
        }

    def load_state_dict(self, state: Tensors) -> None:
        self.net.load_state_dict(under("net", state))
        self._kept, self.randomness.state = under("kept", state), state["random"].clone()
        for name, p in self.net.named_parameters():
            moments = under(f"optimizer/{name}", state)
            self.optimizer.state[p] = {kind: each.to(p.device, copy=True) for kind, each in moments.items()}
        if carried := under("lesson", state):
            self.lesson.load_state_dict(carried)  # type: ignore[attr-defined]
        self.history = [Epoch(*values) for values in state["history"].tolist()]
        self.best_epoch, ended, checked = state["progress"].tolist()
        self.finished = self._ended = bool(ended)
        if checked:
            _, loss, score = self.history[self.best_epoch - 1]
            self.best = Check(score, loss, state.get("outputs"))

    def recall(self, state: Tensors) -> None:
        """Take this state, and let as many steps pass as it has epochs, as if they had led to it."""
        self.load_state_dict(state)
        self.finished, self._recalled = False, [self.randomness.state] * len(self.history)

    def _record(self, loss: float, check: Check | None) -> None:
        epoch = Epoch(*ranks.agreed(loss, *((check.loss, check.score) if check else (math.nan, math.nan))))
        self.history.append(epoch)
        check = check and check._replace(score=epoch.validation_score, loss=epoch.validation_loss)
        diverged = not math.isfinite(epoch.train_loss + (check.loss if check else 0))
        if not diverged and (check is None or self.best is None or self._rank(check) > self._rank(self.best)):
            self.best, self.best_epoch = check, len(self.history)
            self._kept = {name: tensor.clone() for name, tensor in self.net.state_dict().items()}
        waited = len(self.history) - self.best_epoch
        self.finished = self._ended = (
            diverged or len(self.history) >= self.epochs or waited >= (self.settings.patience or math.inf)
        )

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
