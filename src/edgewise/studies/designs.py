"""The design study: which choices of architecture and optimiser matter, and what do parameters buy?"""

import itertools
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from edgewise.errors import InputError
from edgewise.graph import Graph
from edgewise.nn import LAYERS
from edgewise.nn.gnn import keywords
from edgewise.settings.training import OF_THE_RUN
from edgewise.studies.designs_report import Designed, indicators
from edgewise.studies.fitted import Fitted, task_of
from edgewise.studies.lab import MOST_PANELS, Lab, named
from edgewise.studies.runner import Row
from edgewise.studies.study import Study

SPACE: dict[str, Sequence[Any]] = {
    "hidden": (8, 16, 32, 64),
    "layers": (1, 2, 3, 4),
    "aggregation": ("sum", "mean", "max"),
    "optimizer": ("adam", "adamw", "rmsprop", "sgd"),
    "updates": ("node,edge,global", "node,edge", "node,global", "node", "edge,global"),
}
# Adam's rate would stall SGD and unsettle RMSprop, and the study would blame them for it.
RATES = {"sgd": 0.03, "rmsprop": 0.003}
MOST_DESIGNS, MOST_LEVELS = 10_000, 30
_OF_LAYERS = ("aggregation", "updates")
_DRAWS = 30


def design(
    data: Any,
    vary: Mapping[str, Sequence[Any]] | None = None,
    repeats: int = 2,
    *,
    designs: int = 60,
    **options: Any,
) -> Study:
    """Train many combinations of settings, and estimate what each setting does to the test score.

    Args:
        data: A graph or anything that `read` takes, a list of them, or a dict of them by name.
        vary: The values of each setting to vary. By default width, depth, aggregation, optimiser and
            updates, but for those that are given a value or that the model lacks.
        repeats: Trainings of each design. A repeat has one seed throughout.
        designs: The most combinations. If there are more, so many are drawn, with each value equally often.
        options: Those of `Lab`. The model is by default the graph network block.
    """
    graphs = named(data, MOST_PANELS)
    lab = Lab(task_of(next(iter(graphs.values())), options.get("target")), "graphnet", **options)
    lab.require_layer()
    space = _checked(lab, _usual(lab, list(graphs.values())) if vary is None else vary)
    chosen = combinations(space, designs, lab.settings.seed)
    own_rates = "optimizer" in space and "lr" not in space and lab.settings.lr is None
    if own_rates:
        chosen = [c | ({"lr": RATES[c["optimizer"]]} if c["optimizer"] in RATES else {}) for c in chosen]
    rows = lab.run(_designed, graphs, [{"dataset": n, "values": c} for n in graphs for c in chosen], repeats)
    rates = {name: rate for name, rate in RATES.items() if own_rates and name in space["optimizer"]}
    return lab.saved(Designed(rows, lab.model, space, len(chosen), rates).study())


def combinations(space: Mapping[str, Sequence[Any]], most: int, seed: int) -> list[Row]:
    """Every combination, or else the draw in which the settings vary most independently."""
    sizes = [len(levels) for levels in space.values()]
    fewest = min(sum(sizes) + 2, math.prod(sizes))
    if not fewest <= most <= MOST_DESIGNS:
        raise InputError(f"These settings need {fewest:,} to {MOST_DESIGNS:,} designs, not {most:,}.")
    if math.prod(sizes) <= most:
        return [dict(zip(space, values, strict=True)) for values in itertools.product(*space.values())]
    random = np.random.default_rng(seed)

    def draw() -> np.ndarray:
        return np.unique(np.column_stack([random.permutation(most) % size for size in sizes]), axis=0)

    def independence(codes: np.ndarray) -> float:
        return np.linalg.svd(indicators(codes), compute_uv=False)[: sum(sizes) - len(sizes) + 1].min()

    best = max((draw() for _ in range(_DRAWS)), key=independence)
    return [{name: space[name][code] for name, code in zip(space, row, strict=True)} for row in best]


def _usual(lab: Lab, graphs: Sequence[Graph]) -> dict[str, Sequence[Any]]:
    taken, given = keywords(lab.recipe.layer or LAYERS[lab.settings.model]), lab.settings.to_dict()
    space = {k: v for k, v in SPACE.items() if k not in given and (k in taken or k not in _OF_LAYERS)}
    if "aggregation" in space and any(graph.rows.weight is not None for graph in graphs):
        space["aggregation"] = "sum", "mean"  # a maximum takes no weights
    if "hidden" in space and (heads := lab.settings.heads):
        space["hidden"] = sorted({-(-width // heads) * heads for width in space["hidden"]})
    return {name: levels for name, levels in space.items() if len(levels) > 1}


def _checked(lab: Lab, space: Mapping[str, Sequence[Any]]) -> dict[str, list[Any]]:
    """Each setting's distinct values, as `Settings` holds them. Numbers are put in order."""
    if not space:
        raise InputError("Nothing is left to vary. Name a setting and its values, as in --vary hidden=16,64.")
    lab.refuse(space.keys() - {"model"}, "it cannot be both given and varied")
    checked = {}
    for name, given in space.items():
        if name in OF_THE_RUN and name != "scaling" and (name != "model" or lab.recipe.layer):
            raise InputError(f"`{name}` is no choice of design, so it cannot be varied.")
        given = [given] if isinstance(given, str | int | float) else given
        levels = list(dict.fromkeys(getattr(lab.settings.replace(**{name: each}), name) for each in given))
        if None in levels or not 2 <= len(levels) <= MOST_LEVELS:
            raise InputError(f"Give `{name}` 2 to {MOST_LEVELS} different values, between commas.")
        checked[name] = sorted(levels) if isinstance(levels[0], int | float) else levels
    return checked


def _designed(shared: Any, dataset: str, values: Row, repeat: int) -> Row:
    try:
        fitted = Fitted(shared[1], shared[0][dataset], repeat, **values)
    except InputError as error:
        if "diverged" not in str(error):
            raise
        return {"test": {}, "validation": {}}
    return fitted.row() | {"parameters": fitted.parameters()}
