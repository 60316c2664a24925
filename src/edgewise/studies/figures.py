"""What the studies' figures share."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from edgewise.drawing.figures import heading, in_percent
from edgewise.drawing.style import COLORS, short
from edgewise.studies.intervals import Estimate, Metric, means


def strips(figure: Any, names: Sequence[str]) -> list[Any]:
    """A part of the figure for each data set, under its name."""
    parts = list(figure.subfigures(len(names), squeeze=False).flat)
    for part, name in zip(parts, names, strict=True):
        heading(part, name)
    return parts


def dress(axes: Any, title: str = "", across: str = "", up: str = "", metric: Metric | None = None) -> None:
    axes.set(xlabel=across, ylabel=up)
    axes.set_title(title, fontsize=10)
    axes.grid(axis="y")
    axes.tick_params(labelsize=9)
    if metric and metric.share:
        in_percent(axes.yaxis)


def interval_ends(mean: np.ndarray, margin: np.ndarray, share: bool) -> np.ndarray:
    """An unknown margin is drawn as none, and a share stays between 0 and 1."""
    margin = np.where(np.isfinite(margin), margin, 0)
    return np.clip([mean - margin, mean + margin], *(0, 1) if share else (-np.inf, np.inf))


def curves(
    axes: Any,
    x: Sequence[float],
    series: Iterable[np.ndarray],
    colors: Sequence[str] = COLORS,
    share: bool = False,
) -> list:
    """For each series of levels × repeats, a line through the means in a band of their 95% intervals."""
    lines = []
    for k, values in enumerate(series):
        mean, margin = np.array([Estimate.of(each) for each in values]).T
        color = colors[k % len(colors)]
        axes.fill_between(x, *interval_ends(mean, margin, share), color=color, alpha=0.16, linewidth=0)
        lines += axes.plot(x, mean, "o-", color=color, markersize=3.5, linewidth=1.7)
    return lines


def ranges(axes: Any, levels: Sequence[float], scores: Mapping[str, np.ndarray]) -> None:
    """Each series' mean at each level, with a bar from its lowest repeat to its highest."""
    nudge = np.ptp(levels) / 200  # keeps the bars of different series apart
    lines = []
    for k, values in enumerate(scores.values()):
        x, color = np.add(levels, (k - (len(scores) - 1) / 2) * nudge), COLORS[k % len(COLORS)]
        axes.vlines(x, values.min(1), values.max(1), color, linewidth=1.2, alpha=0.55)
        lines += axes.plot(x, means(values), "o-", color=color, markersize=4, linewidth=1.8)
    legend(axes, lines, scores)


def legend(owner: Any, handles: Sequence[Any], names: Iterable[str], **options: Any) -> None:
    owner.legend(handles, [short(name, 40) for name in names], fontsize=9, **options)


def percent_axis(axes: Any, levels: Sequence[float], signed: bool, ticks: int = 12) -> None:
    if signed and min(levels) <= 0 <= max(levels):
        axes.axvline(0, color="0.6", linewidth=0.8, linestyle=":", zorder=0)
    axes.locator_params("x", nbins=ticks, steps=[1, 2, 5, 10])
    form = "+g" if signed else "g"
    axes.xaxis.set_major_formatter(lambda level, _: f"{level:{form}}%".replace("-", "−") if level else "0")
