"""Whether a model's probabilities come true as often as they say."""

from typing import NamedTuple, Self

import numpy as np

_BINS, _ROWS_A_BIN, _Z = 10, 15, 1.96


class Calibration(NamedTuple):
    """For bins of about equal size: their rows, their mean probability and the share that came true."""

    rows: np.ndarray
    said: np.ndarray
    seen: np.ndarray

    @classmethod
    def of(cls, probability: np.ndarray, happened: np.ndarray) -> Self:
        """Equal probabilities share a bin."""
        bins = int(np.clip(len(probability) // _ROWS_A_BIN, 2, _BINS))
        cuts = np.quantile(probability, np.arange(1, bins) / bins)
        at = np.unique(np.searchsorted(cuts, probability), return_inverse=True)[1]
        rows = np.bincount(at)
        return cls(rows, np.bincount(at, probability) / rows, np.bincount(at, happened) / rows)

    @property
    def error(self) -> float:
        """The expected calibration error: the mean gap between what was said and what was seen."""
        return float(self.rows @ np.abs(self.said - self.seen) / self.rows.sum())

    @property
    def chance(self) -> float:
        """The error that a calibrated model would show on so few rows, on average."""
        gaps = np.sqrt(2 / np.pi * self.said * (1 - self.said).clip(min=0) / self.rows)
        return float(self.rows @ gaps / self.rows.sum())

    def interval(self) -> tuple[np.ndarray, np.ndarray]:
        """Wilson's 95% bounds on each share."""
        n, p = self.rows, self.seen
        centre, spread = p + _Z**2 / (2 * n), _Z * np.sqrt(p * (1 - p) / n + (_Z / (2 * n)) ** 2)
        return (centre - spread) / (1 + _Z**2 / n), (centre + spread) / (1 + _Z**2 / n)
