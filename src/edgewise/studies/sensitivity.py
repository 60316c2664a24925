"""The study of factors: what about a graph makes a model sensitive to missing and to false edges?"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from edgewise.drawing.figures import canvas
from edgewise.errors import InputError, unknown
from edgewise.graph import generators, perturbation
from edgewise.studies import figures
from edgewise.studies.fitted import Fitted
from edgewise.studies.intervals import Estimate, Metric
from edgewise.studies.lab import Lab, doubts, grid, named, table_of
from edgewise.studies.likeness import likeness
from edgewise.studies.perturbation import levels_of
from edgewise.studies.runner import Row
from edgewise.studies.study import Finding, Study, text_table
from edgewise.wording import count

BASE: Row = {
    "features": 32,
    "information": 2.0,
    "classes": 4,
    "skew": 0.75,
    "homophily": 0.8,
    "nodes": 2000,
    "degree": 4.0,
}
VALUES: dict[str, Sequence[float]] = {
    "features": (8, 32, 128, 512),
    "information": (1, 2, 3, 4),
    "classes": (2, 4, 8),
    "skew": (0, 0.75, 1.5),
    "homophily": (0.35, 0.5, 0.65, 0.8, 0.95),
    "nodes": (500, 2000, 8000),
    "degree": (2, 4, 8, 16),
}
TITLES = {
    "features": "feature count",
    "information": "feature information",
    "classes": "class count",
    "skew": "skew of the degrees",
    "homophily": "homophily",
    "nodes": "node count",
    "degree": "mean degree",
}
_ACCURACY, _ACROSS = Metric("accuracy"), 4
_KEY = """Under each value is the accuracy
with the edges unchanged.

Bands are 95% intervals.
The base graph is dotted."""


def factors(
    data: Any = None,
    vary: Mapping[str, Sequence[float]] | None = None,
    repeats: int = 10,
    *,
    percent: Sequence[float] = (-50, 50),
    base: Mapping[str, float] | None = None,
    **options: Any,
) -> Study:
    """Generate graphs that differ in one factor at a time, and see what removed and added edges cost on each.

    Args:
        data: A graph with classes on its nodes, for the generated ones to resemble.
        vary: The values of some arguments of `graph.block_model`. By default all seven vary.
        repeats: Graphs of each kind. A repeat has one seed throughout, so graphs compare in pairs.
        percent: The changes of the edges, as in `perturb`.
        base: The values that the factors keep while another varies, where not the usual or the data's.
        options: Those of `Lab`. The model is by default a GCN, for all of its epochs.
    """
    target, like, usual = options.pop("target", None), "", BASE
    if data is not None:
        [(like, graph)] = named(data, 1).items()
        usual = likeness(graph, target)
    elif target:
        raise InputError("A target is a column of your data. Give the data too, or leave it out.")
    lab = Lab("node", "gcn", **options)
    lab.train_every_epoch()
    if not lab.settings.folds:
        lab.fill(split="10/20/70")
    usual = usual | {name: _value(name, value) for name, value in (base or {}).items()}
    generators.check_block_model(**usual)
    space, levels = _space(usual, vary), levels_of([0, *percent])
    if len(levels) < 2 or levels[0] < -100:
        raise InputError("Give at least one change of the edges other than 0, and none below -100.")
    points = [(name, value) for name, values in space.items() for value in values]
    # The base graph belongs to every factor, and is trained once: its jobs are equal.
    cases = [{"graph": usual | {name: value}, "percent": level} for name, value in points for level in levels]
    rows = lab.run(_generated, {}, cases, repeats)
    marks = (point for point in points for _ in range(len(levels) * repeats))
    results = table_of(
        [
            {"factor": name, "value": float(value), "percent": row["percent"], "repeat": row["repeat"]}
            | {"accuracy": row["test"]["accuracy"], "epochs": row["epochs"], "converged": row["converged"]}
            for (name, value), row in zip(marks, rows, strict=True)
        ]
    )
    method = (
        f"Points of test accuracy that {lab.model} loses when it is trained after edges were removed or "
        f"added, on block models{f' that resemble {like}' * bool(like)}: the mean over "
        f"{count(repeats, 'graph')} of each kind. ± is a 95% interval over the graphs. The base graph has "
        f"{', '.join(f'{name}={value:g}' for name, value in usual.items())}."
    )
    return lab.saved(_Factors(results, usual, space, levels).study(method))


def _value(name: str, value: Any) -> float:
    if name not in BASE:
        raise unknown("factor", name, BASE)
    kind = type(BASE[name])
    if not isinstance(value, int | float | np.number) or not np.isfinite(value) or kind(value) != value:
        raise InputError(f"{name} must be a {'whole ' * (kind is int)}number, not {value!r}.")
    return kind(value)


def _space(base: Row, vary: Mapping[str, Sequence[float]] | None) -> dict[str, list[float]]:
    """Each factor's values in order, with its base. Of the usual ones, those that can go with this base."""
    space = {}
    for name, given in (VALUES if vary is None else vary).items():
        values = set()
        for value in (_value(name, each) for each in (given if np.ndim(given) else [given])):
            point: Row = base | {name: value}
            try:
                generators.check_block_model(**point)
                values.add(value)
            except InputError:
                if vary is not None:
                    raise
        if values - {base[name]}:
            space[name] = sorted({base[name], *values})
    if not space:
        raise InputError("Nothing varies. Give a factor other values, as in --vary homophily=0.5,0.9.")
    return space


def _generated(shared: Any, graph: Row, percent: float, repeat: int) -> Row:
    seed = shared[1].seed(repeat)
    changed = perturbation.perturb(generators.block_model(**graph, seed=seed), percent, seed)
    return Fitted(shared[1], changed, repeat).row()


def turning(costs: np.ndarray) -> tuple[str, int] | None:
    """Where costs of values × repeats pass both of their ends clearly, which those two alone would hide."""
    for word, turned in ("is higher", costs), ("is lower", -costs):
        top = int(turned.mean(1).argmax())
        if all(Estimate.of(turned[top] - end).clear for end in turned[[0, -1]]):
            return word, top
    return None


class _Factors:
    """Each factor's costs have the axes change, value and repeat."""

    def __init__(self, results: Any, base: Row, space: dict[str, list[float]], levels: list[float]) -> None:
        self.results, self.base, self.space = results, base, space
        self.changes = [f"{'adding' if p > 0 else 'removing'} {abs(p):g}%" for p in levels if p]
        self.unchanged, self.costs = {}, {}
        for name, values in space.items():
            scores = grid(results.filter(factor=name), "accuracy", len(values), len(levels)).swapaxes(0, 1)
            self.unchanged[name] = scores[levels.index(0)]
            self.costs[name] = self.unchanged[name] - np.delete(scores, levels.index(0), 0)

    def study(self, method: str) -> Study:
        rows = [
            [name, f"{value:g}", _ACCURACY.shown(self.unchanged[name][v].mean())]
            + [
                Estimate.of(costs[v]).text(True, signed=True, unit=False).lstrip("+")
                for costs in self.costs[name]
            ]
            for name, values in self.space.items()
            for v, value in enumerate(values)
        ]
        summary = text_table(["factor", "value", "unchanged", *self.changes], rows, 1)
        title = "What makes a model sensitive to the edges?"
        found = [Finding("", text, k < len(self.changes)) for k, text in enumerate(self._findings())]
        return Study(
            title, method, self.results, summary, found + doubts(self.results.to_dicts()), self._figure()
        )

    def _findings(self) -> Iterator[str]:
        rises = {name: [Estimate.of(c[-1] - c[0]) for c in costs] for name, costs in self.costs.items()}
        first = next(iter(self.space))
        for k, change in enumerate(self.changes):
            at_base = Estimate.of(-self.costs[first][k, self.space[first].index(self.base[first])])
            clear = sorted(
                (name for name in rises if rises[name][k].clear), key=lambda n: -abs(rises[n][k].mean)
            )
            sizes = ", ".join(
                f"{TITLES[name]} ({rises[name][k].text(True, signed=True)})" for name in clear[:3]
            )
            ranked = (
                f"From a factor's lowest value to its highest, the cost moves most with {sizes}"
                if clear
                else "No factor clearly moves that from its lowest value to its highest"
            )
            yield f"On the base graph, {change} of the edges {at_base.effect(True)}. {ranked}."
        for name, values in self.space.items():
            effects = " and ".join(
                f"{'raises' if rise.mean > 0 else 'lowers'} the cost of {change} by {rise.text(True)}"
                if rise.clear
                else f"has no clear effect on the cost of {change} ({rise.text(True, signed=True)})"
                for change, rise in zip(self.changes, rises[name], strict=True)
            )
            turns = "".join(
                f" The cost of {change} {turn[0]} in between, at {values[turn[1]]:,g}."
                for change, costs in zip(self.changes, self.costs[name], strict=True)
                if (turn := turning(costs))
            )
            yield f"Raising the {TITLES[name]} from {values[0]:,g} to {values[-1]:,g} {effects}.{turns}"

    def _figure(self) -> Any:
        across = min(len(self.space) + 1, _ACROSS)
        down = -(-(len(self.space) + 1) // across)
        with canvas(0.5 + 2.7 * across, 0.2 + 2.9 * down) as figure:
            self._draw(figure.subplots(down, across, sharey=True).ravel())
        return figure

    def _draw(self, panels: Sequence[Any]) -> None:
        for axes, (name, values) in zip(panels, self.space.items(), strict=False):
            lines = figures.curves(axes, range(len(values)), 100 * self.costs[name])
            axes.axhline(0, color="0.6", linewidth=0.8)
            axes.axvline(values.index(self.base[name]), color="0.6", linewidth=0.8, linestyle=":")
            scores = self.unchanged[name].mean(1)
            axes.set_xticks(
                range(len(values)), [f"{v:g}\n{s:.0%}" for v, s in zip(values, scores, strict=True)]
            )
            up = "points of accuracy lost" * axes.get_subplotspec().is_first_col()
            figures.dress(axes, TITLES[name].capitalize(), up=up)
        key, *spare = panels[len(self.space) :]
        figures.legend(key, lines, (f"{change} of the edges" for change in self.changes), loc="upper left")
        key.text(0.05, 0.02, _KEY, transform=key.transAxes, fontsize=9, color="0.35")
        for axes in key, *spare:
            axes.set_axis_off()
