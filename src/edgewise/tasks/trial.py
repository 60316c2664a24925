"""One candidate of a task with labelled rows, trained on each fold of the rows that it may see."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from edgewise.progress import Progress
from edgewise.settings import Settings
from edgewise.tasks import blend, captured, metrics, sizing
from edgewise.tasks.circumstances import clock
from edgewise.tasks.loop import Check, Randomness, Training
from edgewise.tasks.model_file import Tensors, prefixed, under
from edgewise.tasks.task import Rule, Task, only

Fold = tuple[np.ndarray, np.ndarray]
"""Rows to learn from, and rows to validate on."""


class _Lesson:
    def __init__(self, task: Task, net: nn.Module, settings: Settings, fold: Fold, y: Tensor) -> None:
        known = only(y, fold[0])
        self.task, self.objective, self.fold, self.known = task, task.objective, fold, known
        self.train, self.validation = (
            task.feed(net, settings, rows, known) if len(rows) else None for rows in fold
        )
        self.y_train, self.y_validation = y[fold[0]].to(task.device), y[fold[1]]
        self.weights = list(net.parameters())
        replayed = task.repeats(settings) and captured.worthwhile(task.graph, task.device)
        self.replay = captured.Replay(task.device) if replayed else None
        if replayed and self.validation:
            self.validation = captured.Replay(task.device).feed(self.validation)

    def losses(self) -> Iterator[Tensor]:
        return self.replay.losses(self._losses, self.weights) if self.replay else self._losses()

    def _losses(self) -> Iterator[Tensor]:
        assert self.train is not None
        for outputs, at, penalty, weight in self.train():
            loss = self.objective.loss(outputs, self.y_train[at])
            loss = loss if weight == 1 else weight * loss
            yield loss if penalty is None else loss + penalty

    def validate(self) -> Check | None:
        if self.validation is None:
            return None
        objective, outputs = self.objective, torch.cat([batch.outputs for batch in self.validation()]).cpu()
        score = metrics.gain(
            objective.metric, objective.score(objective.activate(outputs), self.y_validation)
        )
        return Check(score, float(objective.loss(outputs, self.y_validation)), outputs)

    def state_dict(self) -> Tensors:
        return getattr(self.train, "state_dict", dict)()

    def load_state_dict(self, state: Tensors) -> None:
        self.train.load_state_dict(state)  # type: ignore[union-attr]


class Staged(ABC):
    """A `search.Trial`: networks that train side by side, or else rules that are fitted at once."""

    def __init__(self, settings: Settings) -> None:
        self.settings, self.epoch = settings, 0
        self.models: list[nn.Module] = []
        self.trainings: list[Training] = []
        self._calibration: Any = None

    @property
    def finished(self) -> bool:
        return self.epoch > 0 and all(training.finished for training in self.trainings)

    def advance(self, share: float, deadline: float, progress: Progress) -> None:
        self._calibration = None
        if not self.trainings:
            progress(self.settings.model, 0)
            return self._fit_rules(progress)
        epochs = self.trainings[0].epochs
        while not self.finished:
            self.epoch += 1
            for training in self.trainings:
                if not training.finished:
                    training.step()
            progress(f"{self.settings.model}, epoch {self.epoch}", self.epoch / epochs)
            if self.epoch >= share * epochs or clock() > deadline:
                break
        return None

    def result(self) -> tuple[Settings, list[nn.Module]]:
        """The settings that repeat it, and each fold's model at its best."""
        for training in self.trainings:
            training.result()
        cut = self.trainings and self.epoch < self.trainings[0].epochs
        return self.settings.replace(stop_at=self.epoch) if cut else self.settings, self.models

    def state_dict(self) -> Tensors:
        return prefixed({str(k): training.state_dict() for k, training in enumerate(self.trainings)})

    def load_state_dict(self, state: Tensors) -> None:
        for k, training in enumerate(self.trainings):
            training.load_state_dict(under(str(k), state))
        self.epoch, self._calibration = max(len(training.history) for training in self.trainings), None

    @abstractmethod
    def cost(self) -> float: ...

    @abstractmethod
    def _fit_rules(self, progress: Progress) -> None:
        """Fit the models that have no `Training`, and set `epoch` to 1."""


class Candidate(Staged):
    """`y` holds no test label."""

    def __init__(self, task: Task, settings: Settings, folds: Sequence[Fold], y: Tensor) -> None:
        rows, completed = len(folds[0][0]), task.completed(settings)
        sized = task.sized(completed, rows)
        super().__init__(sized if sized == completed else sizing.shortened(settings, sized, rows))
        self.task, self.folds, self.y = task, folds, y
        self.y_validation = torch.cat([y[validation] for _, validation in folds])
        self._outputs: Tensor | None = None
        for k, fold in enumerate(folds):
            randomness = Randomness(self.settings.seed + (k << 32), str(task.device))
            with randomness():
                model = task.model(self.settings, task.layer, task.schema, task.objective.width)
                self.models.append(model)
                if not isinstance(model, Rule):
                    lesson = _Lesson(task, model.to(task.device), self.settings, fold, y)
                    self.trainings.append(Training(model, lesson, self.settings, randomness))

    def cost(self) -> float:
        return self.calibration()[2]

    def calibration(self) -> tuple[float, Tensor, float]:
        """Its temperature, its predictions of the validation rows at that temperature, and their cost."""
        if self._calibration is None:
            objective, y = self.task.objective, self.y_validation
            bests: list[Any] = [training.best for training in self.trainings]
            if not all(bests):
                return 1.0, objective.prior(y).expand(len(y), -1), math.inf
            outputs = torch.cat([best.outputs for best in bests]) if self._outputs is None else self._outputs
            heat = blend.temperature(lambda t: objective.cost(objective.activate(outputs, t), y), len(y))
            predictions = objective.activate(outputs, heat)
            self._calibration = heat, predictions, objective.cost(predictions, y)
        return self._calibration

    def settle(self) -> None:
        """Validate each model as it will predict. A network ends its training for that."""
        outputs = [
            self.task.outputs(model, self.settings, validation, only(self.y, train))
            for model, (train, validation) in zip(self.result()[1], self.folds, strict=True)
        ]
        self._outputs, self._calibration = torch.cat(outputs), None

    def _fit_rules(self, progress: Progress) -> None:
        for rule, (train, validation) in zip(self.models, self.folds, strict=True):
            assert isinstance(rule, Rule)
            rule.fit(self.task, only(self.y, train), validation, self.y[validation], progress)
        self.epoch = 1
        self.settle()
