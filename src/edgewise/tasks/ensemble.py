"""A trained model: one or more members, calibrated and blended."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn

from edgewise.errors import InputError
from edgewise.memory import roomy
from edgewise.progress import Progress
from edgewise.settings import Settings
from edgewise.tasks import blend
from edgewise.tasks.objective import Objective
from edgewise.tasks.task import Task, labelled_rows
from edgewise.tasks.trial import Candidate

_CELLS = 2**22  # that are calibrated at a time


def reads_labels(settings: Settings) -> bool:
    return bool(settings.label_inputs) or settings.model == "propagation"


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
        return reads_labels(self.settings)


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
        portable = [k for k, each in enumerate(candidates) if not reads_labels(each.settings)]
        if portable and not set(portable) & set(weights):  # a spare, for graphs without the learned nodes
            weights[min(portable, key=lambda k: candidates[k].cost())] = 0.0
        members = []
        for k in sorted(weights, key=lambda k: -weights[k]):
            best_epoch = max((training.best_epoch for training in candidates[k].trainings), default=0)
            members.append(Member(*candidates[k].result(), weights[k], heats[k], best_epoch))
        outputs = objective.outputs(torch.stack([predictions[k] * w for k, w in weights.items()]).sum(0))
        heat = blend.temperature(lambda t: objective.cost(objective.activate(outputs, t), y), len(y))
        mixed = objective.activate(outputs, heat)
        # A constant differs only between folds, and a threshold within that could name the minority.
        constant = all(member.settings.model == "constant" for member in members if member.weight)
        return cls(members, objective if constant else objective.tuned(mixed, y), heat), mixed

    @property
    def voters(self) -> list[Member]:
        return [member for member in self.members if member.weight]

    def without_labels(self) -> Self:
        """With only the members that can run where no label is known."""
        members = [replace(each, weight=each.weight or 1.0) for each in self.members if not each.reads_labels]
        if not members:
            raise InputError(
                "This model spreads the labels that it learned from, and this graph has none of those nodes. "
                "Fit on this graph, or fit a network with --no-label-inputs."
            )
        return replace(self, members=members)

    def predict(self, task: Task, rows: np.ndarray, known: Tensor) -> Tensor:
        objective, width = self.objective, self.objective.width
        total, step = torch.from_numpy(roomy((len(rows), width))), max(_CELLS // width, 1)
        for member in self.voters:
            for model in member.models:
                outputs = task.outputs(model, member.settings, rows, known)
                for part, some in zip(total.split(step), outputs.split(step), strict=True):
                    part += objective.activate(some, member.temperature) * (
                        member.weight / len(member.models)
                    )
        for part in total.split(step):
            part /= sum(member.weight for member in self.members)
            part.copy_(objective.activate(objective.outputs(part), self.temperature))
        return total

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
        if len(self.voters) == 1:
            return self.members[0].settings.model
        shares: Counter[str] = Counter()
        for member in self.voters:
            shares[member.settings.model] += member.weight  # type: ignore[assignment]
        parts = ", ".join(f"{share:.0%} {name}" for name, share in shares.most_common())
        mix = f"models: {parts}" if len(shares) > 1 else f"{next(iter(shares))} models"
        return f"a blend of {len(self.voters)} {mix}"
