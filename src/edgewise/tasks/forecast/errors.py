"""Forecast errors in the data's units, pooled over nodes, windows and steps."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from edgewise.tasks.forecast.windows import Windows
from edgewise.tasks.metrics import ratio
from edgewise.tasks.report import Run, Scores, standard_errors

Forecast = Callable[[Tensor], Tensor]
"""From origins to scaled forecasts."""

_BLOCKS = 30


@dataclass(frozen=True)
class Errors:
    """`sums` has the readings, squared errors and absolute errors of each window and step ahead.

    So many windows in a row `overlap` in the readings that they are scored on.
    """

    sums: np.ndarray
    overlap: int = 1

    @classmethod
    @torch.no_grad()
    def of(cls, forecast: Forecast, windows: Windows, origins: Tensor) -> "Errors":
        parts, unit = [np.zeros((3, 0, windows.shape.horizon))], windows.scales.spread.max()
        for part in windows.in_parts(origins):
            truth = windows.truth(part)
            known = ~truth.isnan()
            error = ((forecast(part) - truth) * windows.spread[:, None, None]).where(known, 0)
            parts.append(torch.stack([known.sum(0), error.square().sum(0), error.abs().sum(0)]).cpu().numpy())
        return cls(
            np.concatenate(parts, 1) * np.array([1, unit**2, unit])[:, None, None], windows.shape.horizon
        )

    @property
    def rmse(self) -> float:
        return float(_rmse(self.sums.sum((1, 2))))

    def scores(self) -> Scores:
        readings, _, absolute = self.sums.sum((1, 2))
        return {"rmse": self.rmse, "mae": float(absolute / readings)} if readings else {}

    def by_step(self) -> np.ndarray:
        return _rmse(self.sums.sum(1))

    def standard_errors(self, rival: "Errors", seed: int) -> tuple[float, float]:
        """Windows close in time err alike, so whole stretches of them are resampled."""
        windows = self.sums.shape[1]
        starts = np.arange(0, windows, max(-(-windows // _BLOCKS), self.overlap))
        if len(starts) < 3 or not self.rmse:
            return np.nan, np.nan
        blocks = [np.add.reduceat(each.sums.sum(2), starts, 1) for each in (self, rival)]
        return standard_errors(lambda at: [float(_rmse(b[:, at].sum(1))) for b in blocks], len(starts), seed)


def scored(errors: Errors, baselines: dict[str, Errors], blind: bool, seed: int) -> Run:
    """Test errors as a `Run`, whose rival is the best of the baselines."""
    rival = min(baselines, key=lambda name: baselines[name].rmse, default=None)
    spreads = errors.standard_errors(errors if rival is None else baselines[rival], seed)
    others = {name: each.scores() for name, each in baselines.items()}
    return Run({}, errors.scores(), others, spreads, rival, blind)


def _rmse(sums: np.ndarray) -> np.ndarray:
    return ratio(sums[1], sums[0]) ** 0.5
