"""An answer on its graph, beside the sizes of all the answers."""

import os
from typing import Any

import numpy as np

from edgewise.drawing.figures import canvas, heading, lines, save
from edgewise.drawing.layout import Neighbours, layout
from edgewise.drawing.style import BLUE, GREY, ORANGE, short
from edgewise.tasks.learned import node_ids
from edgewise.tasks.solve.practice import piece
from edgewise.tasks.solve.solution import Solution
from edgewise.wording import count

MOST_NODES, MOST_NAMES = 200, 80


def draw(solution: Solution, answer: str, path: str | os.PathLike[str]) -> None:
    mask, name = solution.mask(answer).numpy(), solution.best if answer == "best" else answer
    with canvas(9, 7.5) as figure:
        above, below = figure.subplots(2, height_ratios=[7, 1])
        heading(figure, solution.report.about)
        _graph(above, solution, mask)
        bars = below.barh(
            list(solution.sizes),
            list(solution.sizes.values()),
            color=[BLUE if each == name else GREY for each in solution.sizes],
        )
        below.bar_label(bars, fmt="{:,.10g}", padding=4)
        below.set(xticks=[], xlabel=f"size ({'lower' if solution.problem.minimise else 'higher'} is better)")
        below.invert_yaxis()
        below.margins(x=0.12)
        below.spines["bottom"].set_visible(False)
    save(figure, path)


def _graph(axes: Any, solution: Solution, mask: np.ndarray) -> None:
    edges, n = solution.state.edges, len(mask)
    whole = n <= MOST_NODES or not len(edges)
    nodes = np.arange(min(n, MOST_NODES)) if whole else piece(edges, MOST_NODES, np.random.default_rng(0))
    ends = Neighbours(edges.pattern.indptr.numpy(), edges.pattern.src.numpy()).among(nodes)
    at = layout(len(nodes), ends)
    chosen, size = mask[nodes], np.clip(8000 / len(nodes), 40, 200)
    across = (chosen[ends[:, 0]] != chosen[ends[:, 1]]) & (solution.problem.name == "max-cut")
    width = np.clip(200 / max(len(ends), 1), 0.2, 1.2)
    lines(axes, at[ends[~across]], color="0.7", lw=width)
    lines(axes, at[ends[across]], color=ORANGE, lw=width, label="cut" * across.any().item())
    axes.scatter(*at[chosen].T, size, color=BLUE, edgecolor="white", zorder=3, label="in the answer")
    axes.scatter(*at[~chosen].T, size, color="white", edgecolor="0.5", zorder=2, label="not in it")
    if len(nodes) <= MOST_NAMES:
        for text, place in zip(node_ids(solution.graph).gather(nodes), at, strict=True):
            axes.annotate(short(text, 16), place, (6, 5), textcoords="offset points", size=7, color="0.2")
    if len(nodes) < n:
        axes.set_title(f"A piece of {count(len(nodes), 'node')}")
    axes.legend(loc="upper center", bbox_to_anchor=(0.5, 0), ncols=3, markerscale=(60 / size) ** 0.5)
    axes.set_axis_off()
