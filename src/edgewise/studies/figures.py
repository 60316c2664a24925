"""What the studies' figures share. They are drawn without pyplot, so they change no global state."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from edgewise.studies.intervals import Estimate, Metric, means

if TYPE_CHECKING:
    from matplotlib.figure import Figure

COLORS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9", "#000000")  # Okabe and Ito's


def blank(width: float, height: float) -> "Figure":
    from matplotlib.figure import Figure
    from matplotlib.layout_engine import ConstrainedLayoutEngine

    return Figure((width, height), layout=ConstrainedLayoutEngine(h_pad=0.08, w_pad=0.08))


def strips(names: Sequence[str], width: float, height: float) -> tuple["Figure", list[Any]]:
    """A figure with a titled strip for each data set."""
    figure = blank(width, height * len(names))
    parts = list(figure.subfigures(len(names), squeeze=False).flat)
    for part, name in zip(parts, names, strict=True):
        heading(part, name)
    return figure, parts


def heading(part: Any, name: str) -> None:
    part.suptitle(short(name, 80), x=0.01, ha="left", fontsize=11, fontweight="bold")


def dress(axes: Any, title: str = "", across: str = "", up: str = "", metric: Metric | None = None) -> None:
    axes.set(xlabel=across, ylabel=up)
    axes.set_title(title, loc="left", fontsize=10)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", color="0.92")
    axes.set_axisbelow(True)
    axes.tick_params(labelsize=9)
    if metric and metric.share:
        axes.yaxis.set_major_formatter(lambda value, _: f"{100 * value:.4g}%")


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
        margin, color = np.where(np.isfinite(margin), margin, 0), colors[k % len(colors)]
        band = np.clip([mean - margin, mean + margin], *(0, 1) if share else (-np.inf, np.inf))
        axes.fill_between(x, *band, color=color, alpha=0.16, linewidth=0)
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
    made = owner.legend(handles, ["x"] * len(handles), frameon=False, fontsize=9, **options)
    for text, name in zip(made.get_texts(), names, strict=True):
        text.set_text(short(name))  # given as a label, a name that starts with `_` would be left out


def percent_axis(axes: Any, levels: Sequence[float], signed: bool, ticks: int = 12) -> None:
    from matplotlib.ticker import MaxNLocator

    if signed and min(levels) <= 0 <= max(levels):
        axes.axvline(0, color="0.6", linewidth=0.8, linestyle=":", zorder=0)
    axes.xaxis.set_major_locator(MaxNLocator(ticks, steps=[1, 2, 5, 10]))
    form = "+g" if signed else "g"
    axes.xaxis.set_major_formatter(lambda level, _: f"{level:{form}}%".replace("-", "−") if level else "0")


def short(name: str, most: int = 40) -> str:
    name = " ".join(name.split())
    return name if len(name) <= most else name[: most - 1] + "…"
