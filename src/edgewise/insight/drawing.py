"""The picture of an explanation: its neighbourhood, beside bars for the top edges and columns."""

from typing import TYPE_CHECKING, Any

import networkx as nx
import numpy as np
import polars as pl
from matplotlib import colormaps
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import FancyArrowPatch, Patch

from edgewise.insight.sketch import Sketch
from edgewise.insight.style import BLUE, GREY, PALE, RED, canvas, name_rows, short
from edgewise.tasks.embed.picture import legend

if TYPE_CHECKING:
    from edgewise.insight.explanation import Explanation, Overview

_BARS, _NAMED = 8, 60
_FILLS = [colormaps["Set3"](k) for k in (0, 11, 2, 6, 7, 9, 10, 1)]  # none is like an edge's blue or red


def of_explanation(explanation: "Explanation") -> Figure:
    edges, columns, arrow = (
        explanation.edges,
        explanation.columns,
        " → " if explanation.sketch.directed else " – ",
    )
    with canvas(11.5, 6.4) as figure:
        figure.suptitle(short(explanation.title, 100), x=0.01, ha="left", weight="bold", size=13)
        if explanation.notes:
            figure.supxlabel("\n".join(explanation.notes), x=0.01, ha="left", size=9)
        halves: Any = figure.subfigures(1, 2, width_ratios=[7, 5])
        left, right = halves
        _network(left.subplots(), explanation.sketch)
        rows = _BARS if columns.height else 2 * _BARS
        above, *below = right.subplots(1 + bool(columns.height), squeeze=False)[:, 0]
        names = [short(a, 14) + arrow + short(b, 14) for a, b, *_ in edges.head(rows).rows()]
        _bars(above, "Edges" if names else "No edge matters", names, edges)
        for axes in below:
            _bars(axes, "Columns", [short(name, 30) for name in columns["column"][:_BARS]], columns)
        right.axes[-1].set_xlabel(f"change in {short(explanation.unit, 40)}")
        keys = [Patch(color=color) for color in (PALE, BLUE, RED)]
        legend(
            right,
            keys,
            ["importance", "effect: raises", "effect: lowers"],
            loc="outside lower center",
            ncols=3,
        )
    return figure


def of_overview(overview: "Overview") -> Figure:
    columns = overview.columns.head(2 * _BARS)
    with canvas(8, 1.8 + 0.28 * max(columns.height, 3)) as figure:
        axes = figure.subplots()
        axes.barh(range(columns.height), columns["importance"], color=BLUE)
        name_rows(axes, [short(name, 40) for name in columns["column"]], 3)
        axes.set(
            title=overview.title, xlabel=f"mean importance, in {short(overview.explanations[0].unit, 40)}"
        )
        if not columns.height:
            axes.text(0.5, 0.5, "No column matters", ha="center", transform=axes.transAxes)
            axes.set_axis_off()
    return figure


def _bars(axes: Any, title: str, names: list[str], table: pl.DataFrame) -> None:
    importance, effect = (table[name].to_numpy()[: len(names)] for name in ("importance", "effect"))
    axes.barh(range(len(names)), importance, color=PALE)
    axes.barh(range(len(names)), np.abs(effect), 0.4, color=[_color(each) for each in effect] or None)
    name_rows(axes, names, _BARS)
    axes.locator_params("x", nbins=5)
    axes.set_title(title)
    if not names:
        axes.set_axis_off()


def _network(axes: Any, sketch: Sketch) -> None:
    n = len(sketch.names)
    at, size = _layout(n, sketch.ends), float(np.clip(9000 / n, 60, 380))
    weight = sketch.importance / (sketch.importance.max(initial=0) or 1)
    for k in np.argsort(weight):
        style = {
            "color": _color(sketch.effect[k]),
            "lw": 1 + 6 * weight[k],
            "alpha": 0.3 + 0.7 * weight[k] ** 0.5,
        }
        line = FancyArrowPatch(
            *at[sketch.ends[k]],
            arrowstyle="-|>" if sketch.directed else "-",
            mutation_scale=12,
            shrinkA=0,
            shrinkB=(size**0.5 / 2 + 2) * sketch.directed,
            **(style if weight[k] > 0.02 else {"color": PALE, "lw": 1}),
        )
        axes.add_patch(line)
    if sketch.focus.sum() == 2:  # the pair that is predicted
        axes.plot(*at[sketch.focus].T, ":", color="black", lw=1.2)
    groups = pl.Series([None] * n, dtype=pl.String) if sketch.groups is None else sketch.groups
    common = sorted(
        groups.drop_nulls().alias("group").value_counts().rows(), key=lambda row: (-row[1], row[0])
    )
    fills: dict[str, Any] = {name: fill for (name, _), fill in zip(common, _FILLS, strict=False)}
    rim = {
        "edgecolors": ["black" if each else GREY for each in sketch.focus],
        "linewidths": 0.8 + 1.6 * sketch.focus,
    }
    axes.scatter(
        *at.T, size * (1 + 0.5 * sketch.focus), [fills.get(g, "white") for g in groups], zorder=3, **rim
    )
    inside = max(map(len, sketch.names)) <= 3
    box = {"facecolor": "white", "alpha": 0.75, "pad": 0.6, "linewidth": 0}
    for name, place, focus in zip(sketch.names, at, sketch.focus, strict=True) if n <= _NAMED else ():
        text: dict[str, Any] = {"va": "center"} if inside else {"va": "top", "bbox": box}
        below = 0, 0 if inside else -(size**0.5) * (0.6 + 0.15 * focus)
        weight_of = "bold" if focus else "normal"
        axes.annotate(
            short(name, 16),
            place,
            below,
            textcoords="offset points",
            ha="center",
            size=8,
            weight=weight_of,
            **text,
        )
    if fills:
        fills |= {"other or blank": "white"} if not groups.is_in(list(fills)).fill_null(False).all() else {}
        keys = [Line2D([], [], ls="", marker="o", ms=10, mfc=fill, mec=GREY) for fill in fills.values()]
        names, title = [short(name, 16) for name in fills], short(groups.name)
        legend(
            axes.figure,
            keys,
            names,
            loc="outside lower center",
            ncols=5,
            title=title,
            columnspacing=0.6,
            handletextpad=0,
        )
    axes.margins(0.07)
    axes.set_aspect("equal", "datalim")
    axes.set_axis_off()


def _layout(n: int, ends: np.ndarray) -> np.ndarray:
    """Nodes lie as far apart as their paths are long, and unconnected ones a little farther than any."""
    network = nx.empty_graph(n)
    network.add_edges_from(ends.tolist())
    hops = nx.floyd_warshall_numpy(network)
    hops[np.isinf(hops)] = hops[np.isfinite(hops)].max() / 2 + 2
    places = nx.kamada_kawai_layout(network, {k: dict(enumerate(row)) for k, row in enumerate(hops)})
    return np.array([places[k] for k in range(n)])


def _color(effect: float) -> str:
    return BLUE if effect > 0 else RED if effect < 0 else GREY
