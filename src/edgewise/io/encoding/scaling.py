"""Bringing numbers to a common size, with blanks filled in and marked."""

import warnings
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from edgewise.io.encoding.saved import require
from edgewise.memory import roomy

SAMPLE_ROWS = 50_000
BLOCK_CELLS = 2**16  # a block and its copies stay in the cache
LINEAR_RANGE = 3.0
NORMAL_IQR = 1.349
LARGEST = 1e150  # squares of anything larger overflow


@dataclass(frozen=True)
class Scaler:
    """`(x - centre) / scale` for each column, then an indicator for each column that had blanks.

    Attributes:
        knee: Where positive, the column has a long tail and becomes `asinh(x / knee)` first.
        gaps: The columns that get an indicator.
        robust: Whether results beyond ±3 grow only as their logarithm.
    """

    centre: tuple[float, ...]
    scale: tuple[float, ...]
    knee: tuple[float, ...]
    gaps: tuple[int, ...]
    robust: bool

    def __post_init__(self) -> None:
        require(len(self.centre) == len(self.scale) == len(self.knee), "scales of unequal length")
        require(all(scale > 0 for scale in self.scale), "a scale is not positive")
        require(all(0 <= gap < len(self.scale) for gap in self.gaps), "an indicator has no column")

    @classmethod
    def fit(cls, matrix: np.ndarray, how: str = "auto") -> Self:
        """`auto` goes by quartiles and leaves 0/1 columns alone; `standard` goes by mean and deviation."""
        gaps, binary = np.zeros(matrix.shape[1], bool), np.ones(matrix.shape[1], bool)
        for block in _blocks(matrix):
            blank = ~np.isfinite(matrix[block])
            gaps |= blank.any(0)
            binary &= (blank | (matrix[block] == 0) | (matrix[block] == 1)).all(0)
        centre, scale, knee = np.zeros(len(gaps)), np.ones(len(gaps)), np.zeros(len(gaps))
        scaled = np.flatnonzero(~binary if how == "auto" else np.full(len(gaps), how == "standard"))
        if len(scaled) and len(matrix):
            sample = _finite(matrix[:: len(matrix) // SAMPLE_ROWS + 1, scaled])
            with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # all-blank columns
                centre[scaled], scale[scaled], knee[scaled] = np.nan_to_num(_statistics(sample, how))
        scale[scale <= 1e-12 * np.abs(centre)] = 1
        lists: list[Any] = [tuple(part.tolist()) for part in (centre, scale, knee, np.flatnonzero(gaps))]
        return cls(lists[0], lists[1], lists[2], lists[3], robust=how == "auto")

    @property
    def inputs(self) -> int:
        return len(self.scale)

    @property
    def width(self) -> int:
        return len(self.scale) + len(self.gaps)

    def __call__(self, matrix: np.ndarray) -> np.ndarray:
        result = roomy((len(matrix), self.width))
        centre, scale, knee = np.array([self.centre, self.scale, self.knee])
        for block in _blocks(matrix):
            values = _finite(matrix[block])
            result[block, self.inputs :] = np.isnan(values[:, list(self.gaps)])
            with np.errstate(over="ignore"):
                values = np.clip((_bent(values, knee) - centre) / scale, -1e30, 1e30)
            if self.robust:
                far = np.abs(values) > LINEAR_RANGE
                values[far] = np.copysign(
                    LINEAR_RANGE + np.log1p(np.abs(values[far]) - LINEAR_RANGE), values[far]
                )
            result[block, : self.inputs] = np.nan_to_num(values, copy=False)
        return result


def _statistics(sample: np.ndarray, how: str) -> list[np.ndarray]:
    if how == "standard":
        return [np.nanmean(sample, 0), np.nanstd(sample, 0), np.zeros(sample.shape[1])]
    quantiles = np.nanquantile(sample, [0, 0.05, 0.25, 0.5, 0.75, 0.95], axis=0)
    least, low, lower, median, _, high = quantiles
    long_tail = (least >= 0) & (high - median > 5 * (median - low)) & (median > low)
    knee = np.where(long_tail, np.where(lower > 0, lower, median), 0)
    _, _, lower, median, upper, _ = _bent(quantiles, knee)
    spread = np.where(upper > lower, (upper - lower) / NORMAL_IQR, np.nanstd(_bent(sample, knee), 0))
    return [median, spread, knee]


def _bent(values: np.ndarray, knee: np.ndarray) -> np.ndarray:
    bent = knee > 0
    values[:, bent] = np.arcsinh(values[:, bent] / knee[bent])
    return values


def _finite(matrix: np.ndarray) -> np.ndarray:
    """A float64 copy with NaN for infinities."""
    values = matrix.astype(np.float64)
    values[np.isinf(values)] = np.nan
    return np.clip(values, -LARGEST, LARGEST, out=values)


def _blocks(matrix: np.ndarray) -> list[slice]:
    step = BLOCK_CELLS // max(matrix.shape[1], 1) + 1
    return [slice(start, start + step) for start in range(0, len(matrix), step)]
