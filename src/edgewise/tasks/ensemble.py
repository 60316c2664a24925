"""A trained model: one or more members, calibrated and blended."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn

from edgewise.progress import Progress
from edgewise.settings import Settings
from edgewise.tasks import blend
from edgewise.tasks.objective import Objective
from edgewise.tasks.task import Task, labelled_rows
from edgewise.tasks.trial import Candidate


@dataclass(frozen=True)
class Member:
    """A candidate's model for each fold, whose predictions are averaged."""

    settings: Settings
    models: Sequence[nn.Module]
    weight: float = 1.0
    temperature: float = 1.0
    best_epoch: int = 0

    @property
    def reads_labels(self) -> bool:
        return bool(self.settings.label_inputs) or self.settings.model == "propagation"


@dataclass(frozen=True)
class Ensemble:
    """Members with the heaviest first, and the objective with its thresholds set."""

    members: Sequence[Member]
    objective: Objective
    temperature: float = 1.0

    @classmethod
    def blend(cls, candidates: Sequence[Candidate]) -> tuple[Self, Tensor]:
        """The blend that suits the validation rows best, and its predictions of them."""
        candidates = [each for each in candidates if math.isfinite(each.cost())] or candidates[:1]
        objective, y = candidates[0].task.objective, candidates[0].y_validation
        heats, predictions, _ = zip(*(each.calibration() for each in candidates), strict=True)
        weights = blend.weights(predictions, lambda mixed: objective.cost(mixed, y))
        members = []
        for k in sorted(weights, key=lambda k: -weights[k]):
            best_epoch = max((training.best_epoch for training in candidates[k].trainings), default=0)
            members.append(Member(*candidates[k].result(), weights[k], heats[k], best_epoch))
        outputs = objective.outputs(torch.stack([predictions[k] * w for k, w in weights.items()]).sum(0))
        heat = blend.temperature(lambda t: objective.cost(objective.activate(outputs, t), y), len(y))
        mixed = objective.activate(outputs, heat)
        return cls(members, objective.tuned(mixed, y), heat), mixed

    def predict(self, task: Task, rows: np.ndarray, known: Tensor) -> Tensor:
        objective, total = self.objective, torch.zeros(len(rows), self.objective.width)
        for member in self.members:
            for model in member.models:
                outputs = task.outputs(model, member.settings, rows, known)
                total += objective.activate(outputs, member.temperature) * (
                    member.weight / len(member.models)
                )
        total /= sum(member.weight for member in self.members)
        return objective.activate(objective.outputs(total), self.temperature)

    def refitted(self, task: Task, y: Tensor, progress: Progress) -> Self:
        """With each member trained afresh on every label of `y`, for as many epochs as served it best."""
        members, rows = [], labelled_rows(y)
        for member in self.members:
            settings = member.settings.replace(stop_at=member.best_epoch or None)
            candidate = Candidate(task, settings, [(rows, rows[:0])], y)
            candidate.advance(1.0, math.inf, progress)
            members.append(replace(member, models=candidate.result()[1]))
        return replace(self, members=members)

    def describe(self) -> str:
        if len(self.members) == 1:
            return self.members[0].settings.model
        return ", ".join(f"{member.weight:.0%} {member.settings.model}" for member in self.members)
