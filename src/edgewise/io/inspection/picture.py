"""A picture of an inspection: a piece of the graph, its degrees, and its labels or components."""

import os
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np
from matplotlib import colormaps, rc_context
from matplotlib.backend_bases import FigureCanvasBase
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullFormatter, StrMethodFormatter

from edgewise.errors import InputError
from edgewise.files import replacing
from edgewise.graph import EdgeTable, Graph, statistics
from edgewise.io.inspection.report import Inspection
from edgewise.io.tables.kinds import labels
from edgewise.wording import count

MAX_NODES = 400
MAX_GRAPHS = 9
BLUE, GREY = "#1f77b4", "#b8b8b8"
COLORS = [color for i, color in enumerate(colormaps["tab10"](range(10))) if i != 7]  # grey is for the rest

Neighbours = Callable[[int], np.ndarray]


def draw(report: Inspection) -> Figure:
    graph = report.graph
    pairs = statistics.simple_pairs(graph.rows)
    degrees = statistics.degrees(pairs, graph.n_nodes)
    with rc_context({"text.parse_math": False, "axes.spines.top": False, "axes.spines.right": False}):
        figure = Figure((12, 6.5), layout="constrained")
        axes = figure.subplot_mosaic([["graph", "degrees"], ["graph", "labels"]], width_ratios=[3, 2])
        figure.suptitle(
            f"{report.name[:60]}: {count(report.nodes, 'node')}, {count(report.edges, 'edge')}", weight="bold"
        )
        _drawing(axes["graph"], report, degrees)
        _degrees(axes["degrees"], degrees)
        _labels(axes["labels"], report, pairs)
    return figure


def check_picture(path: str | os.PathLike[str]) -> None:
    if Path(path).suffix[1:].lower() not in {"png", "svg", "pdf", "jpg"} & set(FigureCanvasBase.filetypes):
        raise InputError(f"Cannot tell which format {path} should have. End its name in .png, .svg or .pdf.")


def save(figure: Figure, path: str | os.PathLike[str]) -> None:
    check_picture(path)
    with replacing(path) as scratch, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(scratch, dpi=130)


def _drawing(axes: Any, report: Inspection, degrees: np.ndarray) -> None:
    graph, neighbours = report.graph, _neighbours(report.graph)
    pieces, title = _pieces(graph, neighbours, degrees)
    colors, columns = _colors(report), int(np.ceil(np.sqrt(len(pieces))))
    size = np.clip(6000 / max(sum(map(len, pieces)), 1), 14, 90)
    for number, nodes in enumerate(pieces):
        network = nx.empty_graph(nodes.tolist())
        for node in nodes.tolist():
            network.add_edges_from(
                (node, j) for j in np.intersect1d(neighbours(node), nodes).tolist() if j > node
            )
        small = 0 < len(nodes) <= MAX_NODES // 3 and nx.is_connected(network)
        at = nx.kamada_kawai_layout(network) if small else nx.spring_layout(network, seed=0)
        at = {
            node: place + 2.4 * np.array([number % columns, -(number // columns)])
            for node, place in at.items()
        }
        width = np.clip(300 / max(len(network.edges), 1), 0.05, 0.8)
        axes.add_collection(
            LineCollection([(at[a], at[b]) for a, b in network.edges], color="#999", lw=width)
        )
        x, y = np.array([at[node] for node in nodes]).reshape(-1, 2).T
        axes.scatter(x, y, size, color=[colors(node) for node in nodes], edgecolor="white", lw=0.4, zorder=2)
    axes.set_title(title)
    axes.set_axis_off()


def _neighbours(graph: Graph) -> Neighbours:
    """In either direction."""
    both_ways = graph.edges if isinstance(graph.structure, EdgeTable) else graph.rows.messages()
    starts, others = both_ways.pattern.indptr.numpy(), both_ways.pattern.src.numpy()
    return lambda node: others[starts[node] : starts[node + 1]]


def _pieces(graph: Graph, neighbours: Neighbours, degrees: np.ndarray) -> tuple[list[np.ndarray], str]:
    """The nodes to draw, for each graph that is shown."""
    n = graph.n_nodes
    if graph.offsets is None and n <= MAX_NODES:
        return [np.arange(n)], "The whole graph"

    def around(start: int, limit: int) -> np.ndarray:
        reached = [start]
        for node in reached:
            reached += np.setdiff1d(neighbours(node), reached)[: limit - len(reached)].tolist()
        return np.array(reached)

    if graph.offsets is None:
        # From a well-connected node, but not the hub, whose neighbours alone could fill the picture.
        nodes = around(
            int(np.argsort(degrees, kind="stable")[-1 - int(0.05 * np.count_nonzero(degrees))]), MAX_NODES
        )
        return [nodes], f"The {len(nodes):,} nodes closest to a well-connected one"
    shown = np.unique(np.linspace(0, graph.n_graphs - 1, min(MAX_GRAPHS, graph.n_graphs)).astype(int))
    limit, spans = MAX_NODES // 3, [range(*graph.offsets[number : number + 2]) for number in shown]
    pieces = [np.array(span, int) if len(span) <= limit else around(span.start, limit) for span in spans]
    cut = f", up to {limit} nodes each" * any(len(span) > limit for span in spans)
    return pieces, f"{len(shown)} of the {graph.n_graphs:,} graphs{cut}"


def _colors(report: Inspection) -> Any:
    """The colour of a node: that of its class, or of its graph's, as in the bar chart."""
    graph, target = report.graph, next(iter(report.targets), None)
    if target is None or target.kind != "classes" or target.level == "edge":
        return lambda node: BLUE
    values, palette = (
        labels(graph.table(target.level)[target.name]),
        dict(zip(target.classes, COLORS, strict=False)),
    )
    starts = [0] if graph.offsets is None else graph.offsets

    def row(node: int) -> int:
        return int(node if target.level == "node" else np.searchsorted(starts, node, "right") - 1)

    return lambda node: palette.get(values[row(node)], GREY)


def _degrees(axes: Any, degrees: np.ndarray) -> None:
    values, counts = np.unique(degrees, return_counts=True)
    if values.max(initial=0) <= 40:
        axes.bar(values, counts, color=BLUE)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    else:
        axes.scatter(values, counts, 12, color=BLUE, clip_on=False)
        axes.set_xscale("symlog", linthresh=1, linscale=0.3)
        axes.set(yscale="log", xlim=(0, None))
        axes.yaxis.set_minor_formatter(NullFormatter())
    for axis in axes.xaxis, axes.yaxis:
        axis.set_major_formatter(StrMethodFormatter("{x:,.10g}"))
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
        axes.set(title=target.name[:50], ylabel=f"{target.level}s")
    else:
        names, counts = list(target.classes)[: len(COLORS)], list(target.classes.values())
        if rest := counts[len(COLORS) :]:
            names, counts = [*names, f"{len(rest):,} more"], [*counts[: len(COLORS)], sum(rest)]
        _bars(axes, names, counts, [*COLORS, GREY])
        axes.set(title=f"Classes of {target.name[:40]}", xlabel=f"{target.level}s")


def _bars(axes: Any, names: list[str], counts: list[int], colors: list[Any]) -> None:
    bars = axes.barh(range(len(names)), counts, color=colors[: len(names)] or None)
    axes.set_yticks(range(len(names)), [name[:24] for name in names])
    axes.bar_label(bars, fmt="{:,.0f}", padding=3)
    axes.set_ylim(max(len(names), 4) - 0.4, -0.6)
    axes.margins(x=0.12)
