"""Means over repeats, with their uncertainty, and the words for them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from edgewise.errors import InputError
from edgewise.tasks import metrics
from edgewise.tasks.report import is_share


class Estimate(NamedTuple):
    """A mean, and half the width of its 95% interval. One repeat gives an infinite `margin`."""

    mean: float
    margin: float

    @classmethod
    def of(cls, values: np.ndarray) -> "Estimate":
        """Of those values that are defined."""
        values = values[np.isfinite(values)]
        if (n := len(values)) < 2 or (n < 5 and not np.ptp(values).round(9)):  # a few may tie by chance
            return cls(metrics.mean(values), np.inf)
        return cls.with_error(float(np.mean(values)), float(np.std(values, ddof=1) / n**0.5), n - 1)

    @classmethod
    def with_error(cls, mean: float, error: float, freedom: float) -> "Estimate":
        from scipy.special import stdtrit

        known = freedom > 0 and np.isfinite(error)
        return cls(mean, float(stdtrit(freedom, 0.975) * error) if known else np.inf)

    @property
    def clear(self) -> bool:
        """Whether the interval leaves out zero."""
        return abs(self.mean) > self.margin + 1e-12

    def text(self, share: bool = False, form: str = ".3g", signed: bool = False, unit: bool = True) -> str:
        """Its size, in points if it is a `share`."""
        if not np.isfinite(self.mean):
            return "not measured"
        scale, form = (100, ".1f") if share else (1, form)
        margin = f" ± {self.margin * scale:{form}}" if np.isfinite(self.margin) else ""
        size = f"{abs(self.mean) * scale:{form}}"
        sign = ("−" if self.mean < 0 else "+") * (signed and float(size) != 0)
        return f"{sign}{size}{margin}{' points' * (share and unit)}"

    def effect(self, share: bool) -> str:
        """What a change does, where this is how much better the score gets."""
        if self.clear:
            return f"{'gains' if self.mean > 0 else 'costs'} {self.text(share)}"
        side = "better" if self.mean > 0 else "worse"  # a sign would mislead where lower is better
        size = self.text(True, signed=True) if share else f"{self.text()} {side}"
        return f"has no clear effect ({size}{', from too few repeats to tell' * bool(np.isinf(self.margin))})"


class Metric(NamedTuple):
    """The score that a study compares."""

    name: str

    @classmethod
    def shared_by(cls, scores: Sequence[dict[str, float]]) -> "Metric":
        """The first that every training has: the one that ranks models, if they agree on it."""
        for name in scores[0]:
            if all(name in each for each in scores):
                return cls(name)
        raise InputError("These data sets share no score. Study classes and numbers apart.")

    @property
    def share(self) -> bool:
        return is_share(self.name)

    @property
    def title(self) -> str:
        return metrics.title(self.name)

    def gain(self, values: np.ndarray) -> np.ndarray:
        """Turned so that higher is better."""
        return values * metrics.gain(self.name, 1)

    def shown(self, value: float) -> str:
        return "" if np.isnan(value) else f"{value:.1%}" if self.share else f"{value:.4g}"


def means(values: np.ndarray) -> np.ndarray:
    """Over the last axis, of those values that are defined."""
    return metrics.ratio(np.nansum(values, -1), (~np.isnan(values)).sum(-1))
