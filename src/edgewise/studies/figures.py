"""The studies' figures. They are drawn without pyplot, so they need no screen and change no global state."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from matplotlib.figure import Figure

COLORS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9", "#000000")  # Okabe and Ito's


def ranges(
    levels: Sequence[float], scores: Mapping[str, np.ndarray], across: str, up: str, share: bool
) -> "Figure":
    """Each series' mean at each percentage, with a bar from its lowest repeat to its highest."""
    from matplotlib.figure import Figure
    from matplotlib.ticker import MaxNLocator

    figure = Figure((8, 4.6), layout="constrained")
    axes = figure.subplots()
    nudge = np.ptp(levels) / 200  # keeps the bars of different series apart
    lines = []
    for k, values in enumerate(scores.values()):
        x, mean = np.add(levels, (k - (len(scores) - 1) / 2) * nudge), values.mean(1)
        color = COLORS[k % len(COLORS)]
        axes.vlines(x, values.min(1), values.max(1), color, linewidth=1.2, alpha=0.55)
        lines += axes.plot(x, mean, "o-", color=color, markersize=4, linewidth=1.8)
    if min(levels) <= 0 <= max(levels):
        axes.axvline(0, color="0.6", linewidth=0.8, linestyle=":", zorder=0)
    axes.xaxis.set_major_locator(MaxNLocator(12, steps=[1, 2, 5, 10]))
    axes.xaxis.set_major_formatter(lambda level, _: f"{level:+g}%".replace("-", "−") if level else "0")
    if share:
        axes.yaxis.set_major_formatter(lambda value, _: f"{100 * value:.4g}%")
    axes.set(xlabel=across, ylabel=up)
    axes.set_title("Mean over the repeats, with bars from the lowest to the highest", loc="left", fontsize=10)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", color="0.92")
    for text, name in zip(
        axes.legend(lines, "x" * len(lines), frameon=False).get_texts(), scores, strict=True
    ):
        text.set(text=name, parse_math=False)  # a name stays text, even with a `$` or a leading `_`
    return figure
