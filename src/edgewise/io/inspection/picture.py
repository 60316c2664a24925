"""A picture of an inspection: a piece of the graph, its degrees, and its labels or components."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter

from edgewise.drawing.figures import canvas, heading, in_whole_numbers, lines, name_rows
from edgewise.drawing.layout import Neighbours, layout
from edgewise.drawing.style import BLUE, COLORS, GREY, short
from edgewise.graph import EdgeTable, Graph, statistics
from edgewise.io.inspection.report import Inspection
from edgewise.io.tables.kinds import labels
from edgewise.wording import count

MAX_NODES = 400
MAX_GRAPHS = 9


def draw(report: Inspection) -> Figure:
    graph = report.graph
    pairs = statistics.simple_pairs(graph.rows)
    degrees = statistics.degrees(pairs, graph.n_nodes)
    with canvas(12, 6.5) as figure:
        axes = figure.subplot_mosaic([["graph", "degrees"], ["graph", "labels"]], width_ratios=[3, 2])
        size = f"{count(report.nodes, 'node')}, {count(report.edges, 'edge')}"
        heading(figure, f"{short(report.name, 60)}: {size}")
        _drawing(axes["graph"], report, degrees)
        _degrees(axes["degrees"], degrees)
        _labels(axes["labels"], report, pairs)
    return figure


def _drawing(axes: Any, report: Inspection, degrees: np.ndarray) -> None:
    graph, neighbours = report.graph, _neighbours(report.graph)
    pieces, title = _pieces(graph, neighbours, degrees)
    columns = int(np.ceil(np.sqrt(len(pieces))))
    size = np.clip(6000 / max(sum(map(len, pieces)), 1), 14, 90)
    for number, nodes in enumerate(pieces):
        pairs = neighbours.among(nodes)
        at = layout(len(nodes), pairs) + 2.4 * np.array([number % columns, -(number // columns)])
        lines(axes, at[pairs], color="0.6", lw=np.clip(300 / max(len(pairs), 1), 0.05, 0.8))
        axes.scatter(*at.T, size, color=_colors(report, nodes), edgecolor="white", lw=0.4, zorder=2)
    axes.set_title(title)
    axes.set_axis_off()


def _neighbours(graph: Graph) -> Neighbours:
    both_ways = graph.edges if isinstance(graph.structure, EdgeTable) else graph.rows.messages()
    return Neighbours(both_ways.pattern.indptr.numpy(), both_ways.pattern.src.numpy())


def _pieces(graph: Graph, neighbours: Neighbours, degrees: np.ndarray) -> tuple[list[np.ndarray], str]:
    """The nodes to draw, for each graph that is shown."""
    n = graph.n_nodes
    if graph.offsets is None and n <= MAX_NODES:
        return [np.arange(n)], "The whole graph"
    if graph.offsets is None:
        # From a well-connected node, but not the hub, whose neighbours alone could fill the picture.
        centre = np.argsort(degrees, kind="stable")[-1 - int(0.05 * np.count_nonzero(degrees))]
        nodes = neighbours.around([int(centre)], MAX_NODES, MAX_NODES)
        return [nodes], f"The {len(nodes):,} nodes closest to a well-connected one"
    shown = np.unique(np.linspace(0, graph.n_graphs - 1, min(MAX_GRAPHS, graph.n_graphs)).astype(int))
    limit, spans = MAX_NODES // 3, [range(*graph.offsets[number : number + 2]) for number in shown]
    pieces = [
        np.array(span, int) if len(span) <= limit else neighbours.around([span.start], limit, limit)
        for span in spans
    ]
    cut = f", up to {limit} nodes each" * any(len(span) > limit for span in spans)
    return pieces, f"{len(shown)} of the {graph.n_graphs:,} graphs{cut}"


def _colors(report: Inspection, nodes: np.ndarray) -> list[str]:
    """That of each node's class, or of its graph's, as in the bar chart."""
    graph, target = report.graph, next(iter(report.targets), None)
    if target is None or target.kind != "classes" or target.level == "edge":
        return [BLUE] * len(nodes)
    starts = [0] if graph.offsets is None else graph.offsets
    rows = nodes if target.level == "node" else np.searchsorted(starts, nodes, "right") - 1
    palette = dict(zip(target.classes, COLORS, strict=False))
    return [palette.get(name, GREY) for name in labels(graph.table(target.level)[target.name]).gather(rows)]


def _degrees(axes: Any, degrees: np.ndarray) -> None:
    values, counts = np.unique(degrees, return_counts=True)
    if values.max(initial=0) <= 40:
        axes.bar(values, counts, color=BLUE)
        in_whole_numbers(axes.xaxis)
    else:
        axes.scatter(values, counts, 12, color=BLUE, clip_on=False)
        axes.set_xscale("symlog", linthresh=1, linscale=0.3)
        axes.set(yscale="log", xlim=(0, None))
        axes.yaxis.set_minor_formatter(NullFormatter())
    for axis in axes.xaxis, axes.yaxis:
        axis.set_major_formatter("{x:,.10g}")
    axes.set(title="Degree distribution", xlabel="neighbours", ylabel="nodes")


def _labels(axes: Any, report: Inspection, pairs: np.ndarray) -> None:
    graph, target = report.graph, next((each for each in report.targets if each.labelled), None)
    if target is None:
        sizes = statistics.component_sizes(pairs, graph.n_nodes)[:10]
        _bars(axes, [str(rank + 1) for rank in range(len(sizes))], sizes.tolist(), [BLUE])
        axes.set(title=f"Largest components, of {report.components:,}", xlabel="nodes")
    elif target.kind == "number":
        values = graph.table(target.level)[target.name].cast(float).to_numpy()
        axes.hist(values[np.isfinite(values)].clip(-1e300, 1e300), 30, color=BLUE)
        axes.set(title=short(target.name, 50), ylabel=f"{target.level}s")
    else:
        names, counts = list(target.classes)[: len(COLORS)], list(target.classes.values())
        if rest := counts[len(COLORS) :]:
            names, counts = [*names, f"{len(rest):,} more"], [*counts[: len(COLORS)], sum(rest)]
        _bars(axes, names, counts, [*COLORS, GREY])
        axes.set(title=f"Classes of {short(target.name, 40)}", xlabel=f"{target.level}s")


def _bars(axes: Any, names: list[str], counts: list[int], colors: list[str]) -> None:
    bars = axes.barh(range(len(names)), counts, color=colors[: len(names)] or None)
    name_rows(axes, list(map(short, names)), 4)
    axes.bar_label(bars, fmt="{:,.0f}", padding=3)
    axes.margins(x=0.12)
