"""Means over repeats, with their uncertainty."""

from typing import NamedTuple

import numpy as np


class Estimate(NamedTuple):
    """A mean, and half the width of its 95% interval. One repeat gives an infinite `margin`."""

    mean: float
    margin: float

    @classmethod
    def of(cls, values: np.ndarray) -> "Estimate":
        from scipy.special import stdtrit

        if (n := len(values)) < 2 or (n < 5 and not np.ptp(values).round(9)):  # a few may tie by chance
            return cls(float(np.mean(values)), np.inf)
        return cls(float(np.mean(values)), float(stdtrit(n - 1, 0.975) * np.std(values, ddof=1) / n**0.5))

    @property
    def clear(self) -> bool:
        """Whether the interval leaves out zero."""
        return abs(self.mean) > self.margin

    def text(self, share: bool) -> str:
        """Its size, in points if it is a `share`."""
        scale, form, unit = (100, ".1f", " points") if share else (1, ".3g", "")
        margin = f" ± {self.margin * scale:{form}}" if np.isfinite(self.margin) else ""
        return f"{abs(self.mean) * scale:{form}}{margin}{unit}"
