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

    def text(self, share: bool = False, form: str = "", signed: bool = False, unit: bool = True) -> str:
        """Its size, in points if it is a `share`. Without a `form`, to two digits of its margin."""
        if not np.isfinite(self.mean):
            return "not measured"
        scale, form = (100, ".1f") if share else (1, form)
        known = np.isfinite(self.margin)
        like = max(self.margin, abs(self.mean) / 1000) if known else abs(self.mean) / 10
        size, margin = (
            f"{value * scale:{form}}" if form else _rounded(value, like, 2)
            for value in (abs(self.mean), self.margin if known else 0)
        )
        sign = ("−" if self.mean < 0 else "+") * (signed and bool(size.strip("0.")))
        return f"{sign}{size}{f' ± {margin}' * bool(known)}{' points' * (share and unit)}"

    def effect(self, share: bool) -> str:
        """What a change does, where this is how much better the score gets."""
        if np.isnan(self.mean):
            return "could not be measured"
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
        return "" if np.isnan(value) else f"{value:.1%}" if self.share else _rounded(value, abs(value), 4)


def means(values: np.ndarray) -> np.ndarray:
    """Over the last axis, of those values that are defined."""
    return metrics.ratio(np.nansum(values, -1), (~np.isnan(values)).sum(-1))


def _rounded(value: float, like: float, digits: int) -> str:
    """To the decimal place at which `like` has so many digits."""
    if not 1e-6 <= like < 1e12:
        return f"{value:.{digits + 1}g}"
    places = digits - 1 - int(np.floor(np.log10(like)))
    return f"{round(value, places):,.{max(places, 0)}f}"
