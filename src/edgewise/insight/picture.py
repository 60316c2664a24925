"""The picture of an explanation: its neighbourhood, beside bars for the top edges and columns."""

from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl
from matplotlib.figure import Figure
from matplotlib.patches import FancyArrowPatch, Patch

from edgewise.drawing.figures import canvas, color_key, heading, name_rows
from edgewise.drawing.layout import layout
from edgewise.drawing.style import BLUE, GREY, PALE, RED, palette, short
from edgewise.insight.sketch import Sketch

if TYPE_CHECKING:
    from edgewise.insight.explanation import Explanation, Overview

_BARS, _NAMED = 8, 60
# Light, so that a name shows on them, and unlike an edge's blue or red.
_FILLS = ("#8dd3c7", "#ffed6f", "#bebada", "#b3de69", "#fccde5", "#bc80bd", "#ccebc5", "#ffffb3")


def of_explanation(explanation: "Explanation") -> Figure:
    edges, columns = explanation.edges, explanation.columns
    arrow = " → " if explanation.sketch.directed else " – "
    with canvas(11.5, 6.4) as figure:
        heading(figure, explanation.title)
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
        right.legend(
            keys, ["importance", "effect: raises", "effect: lowers"], loc="outside lower center", ncols=3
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
    at, size = layout(n, sketch.ends), float(np.clip(9000 / n, 60, 380))
    _edges(axes, sketch, at, size)
    _nodes(axes, sketch, at, size)
    if n <= _NAMED:
        _names(axes, sketch, at, size)
    axes.margins(0.07)
    axes.set_aspect("equal", "datalim")
    axes.set_axis_off()


def _edges(axes: Any, sketch: Sketch, at: np.ndarray, size: float) -> None:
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


def _nodes(axes: Any, sketch: Sketch, at: np.ndarray, size: float) -> None:
    groups = pl.Series([None] * len(at), dtype=pl.String) if sketch.groups is None else sketch.groups
    colors, rims = palette(groups, _FILLS), ["black" if each else GREY for each in sketch.focus]
    fills, sizes = [colors.get(group, "white") for group in groups], size * (1 + 0.5 * sketch.focus)
    axes.scatter(*at.T, sizes, fills, edgecolors=rims, linewidths=0.8 + 1.6 * sketch.focus, zorder=3)
    if colors:
        colors |= {"other or blank": "white"} if "white" in fills else {}
        keys = {"loc": "outside lower center", "ncols": 5, "columnspacing": 0.6}
        color_key(axes.figure, colors, 16, title=short(groups.name), **keys)


def _names(axes: Any, sketch: Sketch, at: np.ndarray, size: float) -> None:
    """Within the nodes if all are short, and else under them."""
    inside = max(map(len, sketch.names)) <= 3
    box = {"facecolor": "white", "alpha": 0.75, "pad": 0.6, "linewidth": 0}
    style = {"ha": "center", "size": 8} | ({"va": "center"} if inside else {"va": "top", "bbox": box})
    for name, place, focus in zip(sketch.names, at, sketch.focus, strict=True):
        offset = 0, 0 if inside else -(size**0.5) * (0.6 + 0.15 * focus)
        weight = "bold" if focus else "normal"
        axes.annotate(short(name, 16), place, offset, textcoords="offset points", weight=weight, **style)


def _color(effect: float) -> str:
    return BLUE if effect > 0 else RED if effect < 0 else GREY
