"""The depth study: what do more layers do, and which kind of stack bears them?"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from edgewise.drawing.figures import canvas
from edgewise.drawing.page import Section
from edgewise.errors import InputError, unknown
from edgewise.graph import Graph, statistics
from edgewise.studies import figures
from edgewise.studies.fitted import ONE_RUN, Fitted, task_of
from edgewise.studies.intervals import Estimate, Metric, means
from edgewise.studies.lab import MOST_PANELS, Lab, doubts, grid, named, table_of
from edgewise.studies.runner import Row
from edgewise.studies.study import Study, about, by_data
from edgewise.wording import count

DEPTHS = (1, 2, 3, 4, 8, 16)
_PLAIN = {"residual": "none", "jumping": "none", "virtual_node": False}
STACKS: dict[str, tuple[str, Row]] = {
    "plain": ("plain", _PLAIN),
    "residual": ("residual", _PLAIN | {"residual": "identity"}),
    "jumping": ("jumping knowledge", _PLAIN | {"jumping": "concatenate"}),
    "virtual": ("virtual node", _PLAIN | {"virtual_node": True}),
}
_GROUPS = {"tree_like": "tree-like", "dense": "dense"}


def depth(
    data: Any,
    depths: Sequence[int] = DEPTHS,
    repeats: int = 5,
    *,
    stacks: Sequence[str] = tuple(STACKS),
    **options: Any,
) -> Study:
    """Train each kind of stack at each depth, and measure its score and its over-smoothing.

    Args:
        data: A graph or anything that `read` takes, a list of them, or a dict of them by name.
        depths: The numbers of layers.
        repeats: Trainings of each. A repeat has one seed throughout, so stacks and depths compare in pairs.
        stacks: Some of `plain`, `residual`, `jumping` and `virtual`. The others are compared with the first.
        options: Those of `Lab`. The model is by default a GCN.
    """
    graphs = named(data, MOST_PANELS)
    lab = Lab(task_of(next(iter(graphs.values())), options.get("target")), "gcn", **options)
    lab.require_layer()
    lab.refuse(*ONE_RUN)
    lab.refuse(["layers", "fanout", *_PLAIN], "this study sets it. Choose its depths and stacks instead")
    stacks = list(dict.fromkeys([stacks] if isinstance(stacks, str) else stacks))
    if not stacks or not len(depths):
        raise InputError("Give at least one depth and one stack.")
    for stack in set(stacks) - set(STACKS):
        raise unknown("stack", stack, STACKS)
    depths = sorted({lab.settings.replace(layers=each).layers or 1 for each in depths})
    cases = [{"dataset": name, "stack": s, "layers": d} for name in graphs for s in stacks for d in depths]
    cores = {name: core_numbers(graph) for name, graph in graphs.items()}
    rows = lab.run(_stacked, graphs, cases, repeats, None, cores)
    return lab.saved(_Depths(rows, lab.model, list(graphs), stacks, depths).study())


def core_numbers(graph: Graph) -> np.ndarray:
    """The largest k for which a node is in a part where all have k neighbours. Throughout a tree it is 1."""
    import igraph

    return np.array(igraph.Graph(graph.n_nodes, statistics.simple_pairs(graph.rows).T).coreness())


def _stacked(shared: Any, dataset: str, stack: str, layers: int, repeat: int) -> Row:
    graphs, recipe, cores = shared
    fitted = Fitted(recipe, graphs[dataset], repeat, layers=layers, **STACKS[stack][1])
    showing = fitted.shown(fitted.graph)
    band, spans = fitted.bands(fitted.graph, cores[dataset], 2)
    bands = {"bands": showing.by_band(band, 2), "validation_bands": showing.by_band(band, 2, validation=True)}
    return fitted.row() | bands | {"spans": spans, "distances": showing.distances()}


class _Depths:
    """Every array has the axes data set, stack, depth and repeat."""

    def __init__(
        self, rows: list[Row], model: str, names: list[str], stacks: list[str], depths: list[int]
    ) -> None:
        self.rows, self.model, self.names, self.depths = rows, model, names, depths
        self.stacks = [STACKS[stack][0] for stack in stacks]
        self.metric = Metric.shared_by([row["test"] for row in rows])
        self.results = table_of([self._flat(row) for row in rows])
        shape = len(names), len(stacks), len(depths)
        self.values = {name: grid(self.results, name, *shape) for name in self.results.columns[4:]}
        self.scores = self.values[self.metric.name]
        self.spans = {row["dataset"]: row["spans"] for row in rows}

    def _flat(self, row: Row) -> Row:
        name = self.metric.name
        flat = {key: row[key] for key in ("dataset", "stack", "layers", "repeat")}
        flat |= {name: row["test"][name], "validation": row["validation"].get(name), "epochs": row["epochs"]}
        flat |= dict(zip(("neighbor_distance", "node_distance"), row["distances"], strict=True))
        for prefix in "", "validation_":
            flat |= {
                prefix + g: each.get(name) for g, each in zip(_GROUPS, row[f"{prefix}bands"], strict=True)
            }
        return flat

    def study(self) -> Study:
        method = (
            f"Test {self.metric.title} of {self.model} at each number of layers: the mean of "
            f"{count(self.scores.shape[-1], 'repeat')}. ± and the bands are 95% intervals over the "
            "repeats. The labelled rows are halved by core number into tree-like and dense neighbourhoods."
        )
        by_group = [
            f"Test {self.metric.title} in tree-like neighbourhoods:",
            self._table("tree_like"),
            "And in dense ones:",
            self._table("dense"),
        ]
        distances = [
            "The mean cosine distance in the last hidden layer, between neighbours:",
            self._table("neighbor_distance", False),
            "And between any two nodes of a graph:",
            self._table("node_distance", False),
        ]
        details = [Section("By neighbourhood", by_group), Section("Over-smoothing", distances)]
        findings = [each for k, name in enumerate(self.names) for each in about(name, self._findings(k))]
        summary, title = self._table(self.metric.name), "How deep should the model be?"
        return Study(
            title, method, self.results, summary, findings + doubts(self.rows), self._figure(), details
        )

    def _table(self, column: str, is_score: bool = True) -> Any:
        shown = self.metric.shown if is_score else lambda value: f"{value:.3f}" * bool(np.isfinite(value))
        rows = {
            name: [[stack, *map(shown, values)] for stack, values in zip(self.stacks, of_data, strict=True)]
            for name, of_data in zip(self.names, means(self.values[column]), strict=True)
        }
        return by_data(["stack", *(count(each, "layer") for each in self.depths)], rows)

    def _pick(self, validation: np.ndarray) -> int:
        """The position of the best mean validation score."""
        return int(np.nan_to_num(self.metric.gain(means(validation)), nan=-np.inf).argmax())

    def _findings(self, k: int) -> Iterator[str]:
        metric, depths, first = self.metric, self.depths, self.stacks[0]
        gains = metric.gain(self.scores[k])
        picks = [self._pick(each) for each in self.values["validation"][k]]
        best, deepest = picks[0], count(depths[-1], "layer")
        text = f"validation picks {count(depths[best], 'layer')} for the {first} stack, whose test "
        text += f"{metric.title} is then {metric.shown(self.scores[k, 0, best].mean())}."
        if best < len(depths) - 1:
            text += (
                f" Going on to {deepest} {Estimate.of(gains[0, -1] - gains[0, best]).effect(metric.share)}."
            )
        yield text
        distances = self.values["neighbor_distance"][k, 0]
        if len(known := np.flatnonzero(np.isfinite(means(distances)))) > 1:
            start, end = distances[known[0]], distances[known[-1]]
            fall = Estimate.of(start - end)
            verb = ("falls" if fall.mean > 0 else "rises") if fall.clear else "does not clearly change"
            yield (
                f"from {depths[known[0]]} to {depths[known[-1]]} {first} layers, the distance between "
                f"neighbours {verb}: {' to '.join(Estimate.of(d).text(form='.3f') for d in (start, end))}."
            )
        for s, stack in list(enumerate(self.stacks))[1:]:
            deep, picked = (Estimate.of(gains[s, a] - gains[0, b]) for a, b in ((-1, -1), (picks[s], best)))
            text = f"against the {first} stack, the {stack} one {deep.effect(metric.share)} at {deepest}."
            if min(picks[s], best) < len(depths) - 1:
                text += (
                    f" With each at the depth that validation picks ({depths[picks[s]]} and {depths[best]}), "
                )
                text += f"it {picked.effect(metric.share)}."
            yield text
        if len(depths) > 1:
            yield self._by_neighborhood(k)

    def _by_neighborhood(self, k: int) -> str:
        """The claim is about 3 or 4 hops against 2, so those are compared, or else the nearest that ran."""
        depths, share, spans = np.array(self.depths), self.metric.share, self.spans[self.names[k]]
        near = int(np.abs(depths[:-1] - 2).argmin())
        far = np.flatnonzero((depths > depths[near]) & (depths <= max(2 * depths[near], depths[near + 1])))
        scores = [self.metric.gain(self.values[group][k, 0]) for group in _GROUPS]
        tree_like, dense = (each[far].mean(0) - each[near] for each in scores)
        if not all(spans) or np.isnan((lead := Estimate.of(tree_like - dense)).mean):
            return "the neighbourhoods are too alike, or too few, to score tree-like and dense ones apart."
        picks = [depths[self._pick(self.values[f"validation_{group}"][k, 0])] for group in _GROUPS]
        verdict = f"Neither clearly wants more depth ({lead.text(share, signed=True)})"
        if lead.clear:
            suited = "tree-like" if lead.mean > 0 else "dense"
            verdict = f"Depth suits the {suited} ones better, by {lead.text(share)}"
        return (
            f"going from {depths[near]} to {' or '.join(map(str, depths[far]))} {self.stacks[0]} layers "
            f"{Estimate.of(tree_like).effect(share)} in tree-like neighbourhoods (core number {spans[0]}), "
            f"and {Estimate.of(dense).effect(share)} in dense ones ({spans[1]}). {verdict}. Validation picks "
            f"the depths {picks[0]} and {picks[1]} for them."
        )

    def _figure(self) -> Any:
        height = 6.4 if any(map(all, self.spans.values())) else 3.6
        with canvas(9.6, height * len(self.names)) as figure:
            for k, strip in enumerate(figures.strips(figure, self.names)):
                self._draw(strip, k)
        return figure

    def _draw(self, strip: Any, k: int) -> None:
        spans = self.spans[self.names[k]]
        titles = {self.metric.name: "All neighbourhoods"}
        if all(spans):
            titles |= {
                g: f"{t.capitalize()}: core number {s}"
                for (g, t), s in zip(_GROUPS.items(), spans, strict=True)
            }
        every = strip.subplots((len(titles) + 1) // 2, 2).ravel()
        panels, smoothing = [every[0], *every[2:]], every[1]
        for axes, (column, title) in zip(panels, titles.items(), strict=True):
            lines = figures.curves(axes, self.depths, self.values[column][k], share=self.metric.share)
            figures.dress(axes, title, "layers", f"test {self.metric.title}", self.metric)
        for axes in panels[1:]:
            axes.sharey(panels[0])
        panels[0].autoscale(axis="y")
        figures.legend(panels[0], lines, self.stacks)
        figures.curves(smoothing, self.depths, self.values["neighbor_distance"][k])
        figures.dress(smoothing, "Over-smoothing", "layers", "distance between neighbours")
        smoothing.set_ylim(bottom=0)
        for axes in every:
            axes.set_xscale("log")
            axes.set_xticks(ticks := self.depths[:: 1 + len(self.depths) // 10], list(map(str, ticks)))
            axes.minorticks_off()
