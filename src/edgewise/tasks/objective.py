"""`Objective`: a model's targets side by side, with their losses and scores averaged."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Self

import numpy as np
import polars as pl
import torch
from torch import Tensor

from edgewise.io.encoding import Target
from edgewise.tasks import metrics
from edgewise.tasks.heads import HEADS, Classes, Head, Number

Rows = np.ndarray | slice


@dataclass(frozen=True)
class Objective:
    """Outputs and predictions have `width` columns. Labels `y` are a float matrix with NaN for a blank."""

    heads: tuple[Head, ...]

    @classmethod
    def fit(cls, table: pl.DataFrame, rows: np.ndarray, kinds: Sequence[str]) -> Self:
        """The classes and scales of each column of `table`, from these rows alone."""
        targets = [Target.fit(column, rows, kind=kind) for column, kind in zip(table, kinds, strict=True)]
        heads = [HEADS[target.kind].of(target, table[target.name].gather(rows)) for target in targets]
        return cls(tuple(heads))

    @property
    def targets(self) -> list[Target]:
        return [head.target for head in self.heads]

    @property
    def names(self) -> list[str]:
        return [target.name for target in self.targets]

    @property
    def width(self) -> int:
        return sum(head.target.width for head in self.heads)

    @cached_property
    def metric(self) -> str:
        """The score that ranks models. Several targets share one that has no unit."""
        binary = all(isinstance(head, Classes) and head.target.width == 2 for head in self.heads)
        if len(self.heads) == 1:
            return self.heads[0].metric
        return "roc_auc" if binary else "r2" if isinstance(self.heads[0], Number) else self.heads[0].metric

    @cached_property
    def parts(self) -> list[tuple[Head, slice, slice]]:
        """Each head with its columns of the outputs and of the labels."""

        def slices(widths: Iterator[int]) -> list[slice]:
            return [slice(*ends) for ends in pairwise(accumulate(widths, initial=0))]

        outputs, labels = slices(h.target.width for h in self.heads), slices(h.columns for h in self.heads)
        return list(zip(self.heads, outputs, labels, strict=True))

    def encode(self, table: pl.DataFrame) -> Tensor:
        return torch.from_numpy(
            np.hstack([head.encode(table[head.target.name]) for head in self.heads])
        ).float()

    def ideal(self, y: Tensor) -> tuple[Tensor, Tensor]:
        """The predictions that these labels are, with zeros for a blank, and a mask of those not blank."""
        known = [y[:, at][:, :1].isfinite().expand(-1, head.target.width) for head, _, at in self.parts]
        return torch.cat([head.ideal(y[:, at]) for head, _, at in self.parts], 1), torch.cat(known, 1)

    def prior(self, y: Tensor) -> Tensor:
        """The one prediction that suits these labels best."""
        ideal, known = self.ideal(y[~y.isnan().all(1)])
        return ideal.sum(0, keepdim=True) / known.sum(0).clamp(min=1)

    def activate(self, outputs: Tensor, temperature: float = 1.0) -> Tensor:
        """Predictions from outputs. A temperature above 1 makes probabilities less sure."""
        scales = [1.0 if isinstance(head, Number) else temperature for head in self.heads]
        return torch.cat(
            [h.activate(outputs[:, at] / t) for (h, at, _), t in zip(self.parts, scales, strict=True)], 1
        )

    def outputs(self, predictions: Tensor) -> Tensor:
        """The inverse of `activate`."""
        return torch.cat([head.outputs(predictions[:, at]) for head, at, _ in self.parts], 1)

    def loss(self, outputs: Tensor, y: Tensor) -> Tensor:
        if len(self.heads) == 1:
            return self.heads[0].loss(outputs, y)
        return torch.stack(
            [head.loss(outputs[:, at], y[:, labels]) for head, at, labels in self.parts]
        ).mean()

    def cost(self, predictions: Tensor, y: Tensor) -> float:
        """The loss of predictions."""
        return float(self.loss(self.outputs(predictions), y))

    def tuned(self, predictions: Tensor, y: Tensor) -> Self:
        """With the thresholds that suit these validation rows."""
        pairs = self._known(predictions.cpu().numpy(), y.cpu().numpy())
        return replace(self, heads=tuple(head.tuned(*known) for head, *known in pairs))

    def score(self, predictions: Tensor, y: Tensor, metric: str | None = None) -> float:
        """The mean of one metric over the targets that have it."""
        return self.scorer(predictions, y, metric)(slice(None))

    def scorer(self, predictions: Tensor, y: Tensor, metric: str | None = None) -> Callable[[Rows], float]:
        """`score` on any choice of these rows."""
        name, values, labels = metric or self.metric, predictions.cpu().numpy(), y.cpu().numpy()

        def score(at: Rows) -> float:
            known = self._known(values[at], labels[at])
            return metrics.mean([h.score(name, p, y) for h, p, y in known if len(y) and name in h.names()])

        return score

    def scores(self, predictions: Tensor, y: Tensor) -> dict[str, float]:
        """Every metric that these rows define, the main one first."""
        names = dict.fromkeys([self.metric, *(name for head in self.heads for name in head.names())])
        values = {name: self.score(predictions, y, name) for name in names}
        return {name: value for name, value in values.items() if np.isfinite(value)}

    def per_target(self, predictions: Tensor, y: Tensor) -> dict[str, dict[str, float]]:
        """The scores of each of several targets."""
        parts = self.parts if len(self.heads) > 1 else []
        return {h.target.name: Objective((h,)).scores(predictions[:, at], y[:, of]) for h, at, of in parts}

    def per_class(self, predictions: Tensor, y: Tensor) -> dict[str, dict[str, float]]:
        """The rows, recall and precision of each class that a single target has among these rows."""
        head, *known = next(self._known(predictions.cpu().numpy(), y.cpu().numpy()))
        if len(self.heads) > 1 or isinstance(head, Number):
            return {}
        counts = zip(head.target.classes, *(count.tolist() for count in head.counts(*known)), strict=False)
        return {
            class_name(name): {"rows": true, "recall": right / true, "precision": right / max(given, 1)}
            for name, right, true, given in counts
            if true
        }

    def columns(self, predictions: Tensor) -> list[pl.Series]:
        """Each target's prediction in the user's terms, and then the probability of each class."""
        decided, probabilities = [], []
        for head, at, _ in self.parts:
            values, of = predictions[:, at].numpy(), f"_{head.target.name}" * (len(self.heads) > 1)
            decided.append(head.target.decode(head.decide(values)).alias(f"prediction{of}"))
            for name, column in zip(head.target.classes, values.T, strict=False):
                probabilities.append(pl.Series(f"probability{of}_{class_name(name)}", column))
        return decided + probabilities

    def _known(self, values: np.ndarray, labels: np.ndarray) -> Iterator[tuple[Head, np.ndarray, np.ndarray]]:
        for head, at, label_at in self.parts:
            known = ~np.isnan(labels[:, label_at.start])
            rows = slice(None) if known.all() else known
            yield head, values[rows, at], labels[rows, label_at]


def class_name(name: object) -> str:
    return str(name).lower() if isinstance(name, bool) else str(name)
