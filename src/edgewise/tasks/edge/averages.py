"""The baseline that knows only how each end's other rows were labelled."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from edgewise.progress import Progress
from edgewise.tasks.edge.history import DOUBT, GROUPS
from edgewise.tasks.task import Constant, Task


class Averages(Constant):
    """A ridge regression on the mean known label of each end's other rows, and of the pair's."""

    weight: Tensor

    def fit(self, task: Task, known: Tensor, validation: np.ndarray, y: Tensor, progress: Progress) -> None:
        super().fit(task, known, validation, y, progress)
        ideal, present = task.objective.ideal(known)
        rows = np.flatnonzero(present.any(1))
        x, y = self._lifts(task, rows, known), (ideal - self.prior).where(present, 0)[rows].flatten().double()
        x = x.flatten(0, 1).double()
        self.keep(weight=torch.linalg.solve(x.T @ x + torch.eye(GROUPS), x.T @ y).float())

    def outputs(self, task: Task, rows: np.ndarray, known: Tensor) -> Tensor:
        objective = task.objective
        predictions = self.prior + self._lifts(task, rows, known) @ self.weight
        numbers = torch.tensor([t.kind == "number" for t in objective.targets for _ in range(t.width)])
        return objective.outputs(
            predictions.where(numbers, predictions.clamp(self.prior / 20, (19 + self.prior) / 20))
        )

    def _lifts(self, task: Any, rows: np.ndarray, known: Tensor) -> Tensor:
        """For each row, output and group: how far the group's mean lies above the prior."""
        means = torch.from_numpy(task.label_means(known)[rows]).view(len(rows), GROUPS, -1)
        count = means[..., -1:].expm1()
        return (means[..., :-1] - self.prior * count / (count + DOUBT)).transpose(1, 2)
