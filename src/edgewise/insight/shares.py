"""The importances and effects of a prediction's edges, and those of its columns."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from edgewise.insight.shapley import Game, attribute, losses
from edgewise.insight.trials import Trials

# The work that is spent, and the fewest and the most trials.
_ON_EDGES, _ON_COLUMNS = (0.35, 400, 4096), (0.2, 256, 2048)
_ROUNDING, _SLIGHT = 1e-4, 0.02  # in log odds
_PROBES, _AGREED, _ROUGH = 4, 0.1, 0.5  # the largest effects, and two bounds on their relative error


class Shares(NamedTuple):
    """`rough` says that the importances come from a neighbourhood which gave other effects than these."""

    players: np.ndarray
    importance: np.ndarray
    effect: np.ndarray
    rough: bool


def of_edges(near: Trials, wide: Trials, effort: float) -> Shares:
    def widely(chosen: np.ndarray) -> np.ndarray:
        return losses(wide.with_edges, len(wide.first), wide.edges_at(near.first[chosen]))

    players = len(near.first) * (not near.case.rigid)
    return _shares(near, near.with_edges, players, effort, _ON_EDGES, None if wide is near else widely)


def of_columns(near: Trials, wide: Trials, effort: float) -> Shares:
    def widely(chosen: np.ndarray) -> np.ndarray:
        at = np.searchsorted(wide.columns.codes, near.columns.codes[chosen])
        return losses(wide.with_columns, len(wide.columns), at)

    players = len(near.columns)
    return _shares(near, near.with_columns, players, effort, _ON_COLUMNS, None if wide is near else widely)


def _shares(
    near: Trials,
    game: Game,
    players: int,
    effort: float,
    budget: tuple[float, int, int],
    widely: Callable[[np.ndarray], np.ndarray] | None,
) -> Shares:
    """An effect is taken on the graph as it is: in a nearly empty one, an edge often pulls the other way.

    A small neighbourhood can give the right prediction by chance, with too few neighbours to share it. So
    the largest effects are measured again `widely`, and all of them if those differ.
    """
    (work, fewest, most), step = budget, near.case.aim.step
    chosen, gains = attribute(game, players, int(effort * np.clip(work / near.work, fewest, most)))
    effect, error = losses(game, players, chosen), 0.0
    if widely and len(chosen):
        probes = np.argsort(-np.abs(effect), kind="stable")[:_PROBES]
        again = widely(chosen[probes])
        error = np.abs(again - effect[probes]).sum() / (np.abs(again).sum() + _SLIGHT * step)
        effect = widely(chosen) if error > _AGREED else effect
    for changes in gains, effect:
        changes[np.abs(changes) < _ROUNDING * step] = 0
    importance = np.abs(gains).mean(0)
    order = np.argsort(-importance, kind="stable")[: np.count_nonzero(importance)]
    return Shares(chosen[order], importance[order], effect[order], bool(error > _ROUGH))
