"""Errors in the data's units, pooled over nodes, windows and steps ahead."""

from dataclasses import dataclass

import numpy as np

from edgewise.tasks.metrics import ratio
from edgewise.tasks.report import Report, Run, Scores, standard_errors
from edgewise.tasks.run import NO_GRAPH

_BLOCKS = 30


@dataclass(frozen=True)
class Errors:
    """`sums` has the readings, squared errors and absolute errors of each window and step ahead.

    So many windows in a row `overlap` in the readings that they are scored on.
    """

    sums: np.ndarray
    overlap: int = 1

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


def evaluation(task: str, model: str, errors: Errors, baselines: dict[str, Errors], blind: bool) -> Report:
    """The report on new data. It judges the graph only against a network that was trained without it."""
    report = Report.of(task, model, "rmse", [scored(errors, baselines, blind, 0)])
    report.rows = {"test": errors.sums.shape[1]}
    if NO_GRAPH not in baselines and not blind:
        report.graph_helped, report.verdict = None, ""
    return report


def _rmse(sums: np.ndarray) -> np.ndarray:
    return ratio(sums[1], sums[0]) ** 0.5
