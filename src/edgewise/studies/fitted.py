"""One training of a study, and what can be measured on the model that it gives."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import polars as pl
import torch
from torch import Tensor, nn

from edgewise.errors import InputError
from edgewise.graph import Graph, statistics
from edgewise.io.tables.names import find
from edgewise.settings import Settings
from edgewise.studies.attention import attentive, watching_attention
from edgewise.tasks import circumstances
from edgewise.tasks.graphs import GraphPredictor
from edgewise.tasks.networks import Layer
from edgewise.tasks.node import NodePredictor
from edgewise.tasks.run import Contest

Scores = dict[str, float]
ONE_RUN = ("runs", "folds"), "this study looks inside one model at a time. Give more repeats instead"
_CONVERGED, _MOST_PAIRS = 0.95, 50_000


class Recipe(NamedTuple):
    target: str | None
    layer: Layer | None
    settings: Settings

    def seed(self, repeat: int) -> int:
        """A repeat has one seed whatever else varies, so that trainings compare in pairs."""
        return (self.settings.seed + repeat * self.settings.runs) % 2**32


def task_of(graph: Graph, target: Any) -> str:
    """`graph` where the labels belong to the graphs of a collection, and otherwise `node`."""
    if graph.offsets is None or not target:
        return "graph" if graph.level == "graph" else "node"
    names = [target, *target.split(",")] if isinstance(target, str) else target
    return "graph" if any(find(name, graph.table("graph").columns) for name in names) else "node"


class Fitted:
    """A recipe, trained on a graph with a repeat's seed and split, and with these settings changed."""

    def __init__(self, recipe: Recipe, graph: Graph, repeat: int, **values: Any) -> None:
        if len(graph.splits) > 1:
            graph = graph.replace(splits=[graph.splits[repeat % len(graph.splits)]])
        make = GraphPredictor if task_of(graph, recipe.target) == "graph" else NodePredictor
        settings = recipe.settings.replace(seed=recipe.seed(repeat), **values)
        self.graph = graph
        self.estimator = make(recipe.target, recipe.layer, settings=settings, progress=False)
        runs: list[Contest] = []
        self.estimator.on_first_run = runs.append
        self.estimator.resamples = False  # a study takes its intervals from the repeats
        self.report, self.contest = self.estimator.fit(graph).report, runs[0]
        if not self.report.test:
            raise InputError(f"{graph.name} has no test rows to score. Give a --split that has some.")
        self.member = self.contest.ensemble.members[0]
        self.net: Any = self.member.models[0]

    def row(self) -> dict[str, Any]:
        """What every study records."""
        report = self.report
        doubts = [note for note in report.notes if "--ignore" in note]
        row = {"test": report.test, "validation": report.validation, "epochs": len(report.history)}
        return row | {"doubts": doubts, "converged": self.converged()}

    def converged(self) -> int | None:
        """The first epoch whose validation score has come 95% of the way from the worst to the best."""
        scores = np.array([epoch[2] for epoch in self.report.history], float)
        if not np.isfinite(scores).any():
            return None
        low, high = np.nanmin(scores), np.nanmax(scores)
        return int(np.argmax(scores >= low + _CONVERGED * (high - low))) + 1

    def parameters(self) -> int:
        return sum(parameter.numel() for parameter in self.net.parameters())

    def shown(self, graph: Graph) -> "Showing":
        """The trained model on a graph with the same nodes, which may have other edges or features."""
        if graph is self.graph:
            return Showing(self, self.contest.task)
        return Showing(self, self.contest.task.on(self.estimator.encoded(graph)))

    def bands(self, graph: Graph, of_nodes: np.ndarray, count: int) -> tuple[np.ndarray, list[str]]:
        """Each row's band by a number of its node, or the mean of its graph's, and each band's range.

        The bands share the labelled rows as evenly as ties allow, and some may be empty.
        """
        values = of_nodes
        if self.estimator.task == "graph":
            values = graph.edges.to("cpu").pooling().mean(torch.from_numpy(of_nodes).float()).numpy()
        rows = np.concatenate(self.contest.split)
        levels, counts = np.unique(values[rows], return_counts=True)
        below = counts.cumsum()[:-1] / len(rows)
        cuts = [levels[np.abs(below - k / count).argmin()] for k in range(1, count)] if len(below) else []
        band = np.digitize(values, cuts, right=True)
        spans = [np.unique(values[rows][band[rows] == k]) for k in range(count)]
        return band, [" to ".join(dict.fromkeys(f"{v:.4g}" for v in (*s[:1], *s[-1:]))) for s in spans]


class Showing:
    """A trained model on one graph."""

    def __init__(self, fitted: Fitted, task: Any) -> None:
        self.fitted, self.contest, self.task = fitted, fitted.contest, task

    @cached_property
    def _tested(self) -> Tensor:
        contest = self.contest
        return contest.predictions if self.task is contest.task else self._predicted(contest.split.test)

    def test(self) -> Scores:
        return self.contest.ensemble.objective.scores(self._tested, self.contest.y_test)

    def by_band(self, band: np.ndarray, count: int, validation: bool = False) -> list[Scores]:
        """The test or validation scores of each band's rows."""
        contest = self.contest
        rows, predictions, y = contest.split.test, self._tested, contest.y_test
        if validation:
            rows = contest.split.validation
            predictions, y = self._predicted(rows), contest.y[rows]
        masks = (torch.from_numpy(band[rows] == k) for k in range(count))
        return [contest.ensemble.objective.scores(predictions[mask], y[mask]) for mask in masks]

    def attention_to_new_edges(self, original: Graph) -> float | None:
        """The attention that a new edge gets over what an original one gets, at the nodes that have both.

        It is the mean over the heads and layers: 1 if the model makes no difference, 0 if it ignores them.
        """
        if not (layers := attentive(self.fitted.net)) or self.fitted.estimator.task != "node":
            return None
        n, old = original.n_nodes, pl.Series(original.rows.pairs()).implode()
        totals = np.zeros(2)

        def add(src: np.ndarray, dst: np.ndarray, given: np.ndarray) -> None:
            is_old = pl.Series(np.minimum(src, dst) * n + np.maximum(src, dst)).is_in(old).to_numpy()
            sums, counts = (
                np.stack([np.bincount(dst, w * (side & (src != dst)), n) for side in (~is_old, is_old)])
                for w in (given, 1)
            )
            both = counts.all(0)
            totals[:] += (sums[:, both] / counts[:, both]).sum(1)

        with watching_attention(layers, n, add), self._bounded():
            self.task.outputs(self.fitted.net, self.fitted.member.settings, np.arange(n), self.contest.known)
        return float(totals[0] / totals[1]) if totals[1] else None

    def distances(self) -> tuple[float | None, float | None]:
        """The mean cosine distance between neighbours, and between any two nodes of a graph.

        They are taken on the last hidden layer, and fall to 0 as it is over-smoothed (Chen et al., 2020).
        """
        net, settings, graph = self.fitted.net, self.fitted.member.settings, self.fitted.graph
        if len(getattr(net, "stack", net).stages) < 2:
            return None, None
        with torch.no_grad(), self._bounded():
            if self.fitted.estimator.task == "node":
                rows = self.task.embed(net, settings, self.contest.known)
            else:
                batches = self.task.scoring(settings, np.arange(graph.n_graphs))
                rows = torch.cat([net.eval().stack.embed(batch.x, batch.edges) for batch in batches])
        unit, random = nn.functional.normalize(rows.cpu().double(), eps=1e-30), np.random.default_rng(0)
        neighbors = statistics.simple_pairs(graph.rows)
        neighbors = neighbors[:, random.permutation(neighbors.shape[1])[:_MOST_PAIRS]]
        offsets = np.array([0, graph.n_nodes]) if graph.offsets is None else graph.offsets
        first = random.integers(graph.n_nodes, size=_MOST_PAIRS // 10)
        owner = np.searchsorted(offsets, first, side="right")
        any_two = np.stack([first, random.integers(offsets[owner - 1], offsets[owner])])

        def distance(pairs: np.ndarray) -> float | None:
            return float((unit[pairs[0]] - unit[pairs[1]]).square().sum(1).mean() / 2) if pairs.size else None

        return distance(neighbors), distance(any_two[:, any_two[0] != any_two[1]])

    def _predicted(self, rows: np.ndarray) -> Tensor:
        with self._bounded():
            return self.contest.ensemble.predict(self.task, rows, self.contest.known)

    def _bounded(self) -> Any:
        """Within the memory that the fit was given."""
        return circumstances.logged(self.contest.settings)
