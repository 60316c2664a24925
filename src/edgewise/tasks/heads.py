"""One target's loss, probabilities, scores and output columns, for each kind of target.

Labels are a float matrix with NaN for a blank. Predictions are probabilities, or standardised numbers.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl
import torch
from torch import Tensor
from torch.nn import functional

from edgewise.io.encoding import Target
from edgewise.io.encoding.target import BLANK, UNSEEN
from edgewise.tasks import metrics

TINY = 1e-7
ABSENT = -20.0  # the output for a class that the training rows lack
UNEVEN, RARE = 0.35, 0.1  # shares of the rarer of two classes, below which accuracy and then ROC AUC mislead


@dataclass(frozen=True)
class Classes:
    """One class for each row. Of two, `positive` is the rarer if they are uneven, and otherwise the last."""

    target: Target
    metric: str = "accuracy"
    positive: int = 1
    threshold: float = 0.5
    columns = 1

    @classmethod
    def of(cls, target: Target, column: pl.Series) -> Self:
        if target.width != 2:
            return cls(target)
        codes = target.encode(column)
        shares = np.bincount(codes[codes >= 0], minlength=2) / np.count_nonzero(codes >= 0)
        if shares.min() >= UNEVEN:
            return cls(target)
        return cls(target, "roc_auc" if shares.min() >= RARE else "average_precision", int(shares.argmin()))

    def encode(self, column: pl.Series) -> np.ndarray:
        codes = self.target.encode(column)
        return np.where(codes == BLANK, np.nan, codes)[:, None]

    def ideal(self, y: Tensor) -> Tensor:
        """The predictions that these labels are, with zeros for a blank."""
        return (y == torch.arange(self.target.width, device=y.device)).float()

    def activate(self, outputs: Tensor) -> Tensor:
        return outputs.T.softmax(0).T.contiguous() if _is_narrow(outputs) else outputs.softmax(1)

    def outputs(self, predictions: Tensor) -> Tensor:
        return predictions.clamp(min=TINY).log()

    def loss(self, outputs: Tensor, y: Tensor) -> Tensor:
        codes = y[:, 0].nan_to_num(BLANK).clamp(min=BLANK).long()
        if _is_narrow(outputs):
            outputs, codes = outputs.T[None], codes[None]
        total = functional.cross_entropy(outputs, codes, ignore_index=BLANK, reduction="sum")
        return total / (codes >= 0).sum().clamp(min=1)

    def tuned(self, predictions: np.ndarray, y: np.ndarray) -> Self:
        if self.metric == "accuracy":
            return self
        scores = predictions[:, self.positive]
        return replace(self, threshold=metrics.best_threshold(y[:, 0] == self.positive, scores))

    def names(self) -> list[str]:
        return ["accuracy", "macro_f1", *["roc_auc", "average_precision"] * (self.target.width == 2)]

    def score(self, metric: str, predictions: np.ndarray, y: np.ndarray) -> float:
        if metric == "accuracy":
            return float(np.mean(self.decide(predictions) == y[:, 0]))
        if metric == "macro_f1":
            return metrics.mean(metrics.f1(*self.counts(predictions, y)))
        return getattr(metrics, metric)(y[:, 0] == self.positive, predictions[:, self.positive])

    def counts(self, predictions: np.ndarray, y: np.ndarray) -> list[np.ndarray]:
        """`class_counts`, with the classes that training never saw as one more."""
        width = self.target.width
        truth = np.where(y[:, 0] == UNSEEN, width, y[:, 0]).astype(int)
        return metrics.class_counts(truth, self.decide(predictions), width + 1)

    def decide(self, predictions: np.ndarray) -> np.ndarray:
        if self.metric == "accuracy":
            return predictions.argmax(1)
        return np.where(predictions[:, self.positive] > self.threshold, self.positive, 1 - self.positive)


@dataclass(frozen=True)
class Labels:
    """Any number of labels for each row."""

    target: Target
    metric: str = "average_precision"
    threshold: float = 0.5

    @classmethod
    def of(cls, target: Target, column: pl.Series) -> Self:
        return cls(target)

    @property
    def columns(self) -> int:
        return self.target.width

    def encode(self, column: pl.Series) -> np.ndarray:
        return self.target.encode(column)

    def ideal(self, y: Tensor) -> Tensor:
        return y.nan_to_num(0)

    def activate(self, outputs: Tensor) -> Tensor:
        return outputs.sigmoid()

    def outputs(self, predictions: Tensor) -> Tensor:
        return predictions.logit(TINY)

    def loss(self, outputs: Tensor, y: Tensor) -> Tensor:
        each = functional.binary_cross_entropy_with_logits(outputs, y.nan_to_num(0), reduction="none")
        return _mean_of_known(each.sum(1), y)

    def tuned(self, predictions: np.ndarray, y: np.ndarray) -> Self:
        return replace(self, threshold=metrics.best_threshold(y.ravel() > 0, predictions.ravel()))

    def names(self) -> list[str]:
        return ["average_precision", "roc_auc", "micro_f1", "macro_f1"]

    def score(self, metric: str, predictions: np.ndarray, y: np.ndarray) -> float:
        if metric == "macro_f1":
            return metrics.mean(metrics.f1(*self.counts(predictions, y)))
        if metric == "micro_f1":
            return float(metrics.f1(*(count.sum() for count in self.counts(predictions, y))))
        return metrics.mean(list(map(getattr(metrics, metric), y.T > 0, predictions.T)))

    def counts(self, predictions: np.ndarray, y: np.ndarray) -> list[np.ndarray]:
        given = self.decide(predictions)
        return [(given & (y > 0)).sum(0), (y > 0).sum(0), given.sum(0)]

    def decide(self, predictions: np.ndarray) -> np.ndarray:
        return predictions > self.threshold


@dataclass(frozen=True)
class Number:
    """A number for each row, learned in standard units and scored in the user's."""

    target: Target
    metric: str = "rmse"
    columns = 1

    @classmethod
    def of(cls, target: Target, column: pl.Series) -> Self:
        return cls(target)

    def encode(self, column: pl.Series) -> np.ndarray:
        return self.target.encode(column)[:, None]

    def ideal(self, y: Tensor) -> Tensor:
        return y.nan_to_num(0)

    def activate(self, outputs: Tensor) -> Tensor:
        return outputs

    def outputs(self, predictions: Tensor) -> Tensor:
        return predictions

    def loss(self, outputs: Tensor, y: Tensor) -> Tensor:
        return _mean_of_known((outputs - y.nan_to_num(0))[:, 0].square(), y)

    def tuned(self, predictions: np.ndarray, y: np.ndarray) -> Self:
        return self

    def names(self) -> list[str]:
        return ["rmse", "mae", "r2"]

    def score(self, metric: str, predictions: np.ndarray, y: np.ndarray) -> float:
        errors = predictions.astype(float) - y
        if metric == "r2":
            return float(1 - metrics.ratio(np.square(errors).mean(), y.var(dtype=float)))
        spread = np.abs(errors).mean() if metric == "mae" else np.sqrt(np.square(errors).mean())
        return float(spread * self.target.scale)

    def decide(self, predictions: np.ndarray) -> np.ndarray:
        return predictions


def _is_narrow(outputs: Tensor) -> bool:
    """Whether a softmax is several times faster across many rows, each too short to fill a SIMD vector."""
    return outputs.is_cpu and outputs.shape[1] < 16 and len(outputs) > 2048


def _mean_of_known(losses: Tensor, y: Tensor) -> Tensor:
    known = ~y[:, 0].isnan()
    return losses.where(known, 0).sum() / known.sum().clamp(min=1)


Head = Classes | Labels | Number
HEADS: dict[str, type[Head]] = {"classes": Classes, "labels": Labels, "number": Number}
