"""The charts of a fit's report, each from plain arrays."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from edgewise.drawing.figures import canvas, in_percent, in_whole_numbers, name_rows
from edgewise.drawing.style import BLUE, GREY, PALE, RED, short
from edgewise.insight.calibration import Calibration
from edgewise.tasks import metrics
from edgewise.tasks.report import Report, is_share, shown

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_POINTS, _REST = 5000, "(others)"


def scores(report: Report) -> "Figure":
    """The main score of the model, with its interval, and of each baseline."""
    metric, lines = report.metric, [(report.model, report.test), *report.baselines.items()]
    names, values = zip(*((name, each[metric]) for name, each in lines if metric in each), strict=True)
    margins = [report.uncertainty or 0.0] + [0.0] * (len(values) - 1)
    with canvas(8, 0.9 + 0.4 * len(values)) as figure:
        axes = figure.subplots()
        axes.barh(range(len(values)), values, 0.65, color=[BLUE] + [PALE] * (len(values) - 1))
        top = min(values[0] + margins[0], 1 if is_share(metric) else np.inf)
        axes.hlines(0, values[0] - margins[0], top, "black")
        for k, value in enumerate(values):
            place = max(value if k else top, 0), k
            axes.annotate(shown(metric, value), place, (5, 0), textcoords="offset points", va="center")
        name_rows(axes, list(names))
        axes.margins(x=0.1)
        axes.set_xlabel(metrics.title(metric) + ", lower is better" * (metric in metrics.LOWER_IS_BETTER))
        if is_share(metric):
            in_percent(axes.xaxis)
    return figure


def learning(history: np.ndarray, title: str | None, share: bool) -> "Figure":
    """Each epoch's losses and, if that has a `title`, its validation score, which may be a `share`."""
    epochs, (training, validation, score) = np.arange(1, len(history) + 1), history.T
    style = {"marker": "o" if len(history) < 15 else None, "markersize": 4}
    with canvas(9, 3.3) as figure:
        panels = figure.subplots(1, 1 + bool(title and np.isfinite(score).any()), squeeze=False)[0]
        for name, values, color in ("training", training, GREY), ("validation", validation, BLUE):
            if np.isfinite(values).any():
                panels[0].plot(epochs, values, color=color, label=name, **style)
        panels[0].set_title("Loss")
        panels[0].legend()
        if len(panels) > 1:
            panels[1].plot(epochs, score, color=BLUE, **style)
            panels[1].set_title(f"Validation {title}")
            if share:
                in_percent(panels[1].yaxis)
        for axes in panels:
            axes.set_xlabel("epoch")
            in_whole_numbers(axes.xaxis)
            axes.grid(axis="y")
    return figure


def crossing(
    counts: np.ndarray, rows: Sequence[str], columns: Sequence[str], down: str, across: str
) -> "Figure":
    """A table of counts, shaded by each one's share of its row. The last row and column count the rest."""
    height, width = len(rows) + counts[-1].any(), len(columns) + counts[:, -1].any()
    counts, rows, columns = counts[:height, :width], [*rows, _REST][:height], [*columns, _REST][:width]
    shares = counts / counts.sum(1, keepdims=True).clip(min=1)
    with canvas(min(2.6 + 0.55 * len(columns), 9.5), min(1.8 + 0.42 * len(rows), 8.5)) as figure:
        axes = figure.subplots()
        axes.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto")
        for i, j in zip(*counts.nonzero(), strict=True):
            color = "white" if shares[i, j] > 0.55 else "black"
            axes.text(
                j,
                i,
                f"{counts[i, j]:,}",
                ha="center",
                va="center",
                color=color,
                size=9 - 2 * (len(columns) > 12),
            )
        slanted: dict[str, Any] = {"rotation": 35, "ha": "right", "rotation_mode": "anchor"}
        names = [short(name, 20) for name in columns]
        axes.set_xticks(range(len(columns)), names, **(slanted if max(map(len, names)) > 5 else {}))
        axes.set_yticks(range(len(rows)), [short(name, 20) for name in rows])
        axes.set(xlabel=short(across, 40), ylabel=short(down, 30))
        axes.tick_params(length=0)
        axes.spines[:].set_visible(False)
    return figure


def ranking(positive: np.ndarray, values: np.ndarray) -> "Figure":
    """The ROC curve, and precision against recall."""
    _, hits, misses = metrics.curve(positive, values)
    recall = np.append(0, hits / hits[-1])
    precision = hits / (hits + misses)
    with canvas(9, 3.9) as figure:
        left, right = figure.subplots(1, 2)
        left.plot(np.append(0, misses / misses[-1]), recall, color=BLUE, clip_on=False)
        left.plot([0, 1], [0, 1], ":", color=GREY)
        left.set(xlabel="false positive rate", ylabel="recall")
        left.set_title(f"ROC AUC {metrics.roc_auc(positive, values):.1%}")
        right.step(recall, np.append(precision[0], precision), color=BLUE, clip_on=False)
        right.axhline(positive.mean(), ls=":", color=GREY)
        right.set(xlabel="recall", ylabel="precision")
        right.set_title(f"Average precision {metrics.average_precision(positive, values):.1%}")
        for axes in left, right:
            _in_shares(axes)
    return figure


def reliability(calibration: Calibration, probability: np.ndarray, said: str, seen: str) -> "Figure":
    with canvas(9, 3.9) as figure:
        left, right = figure.subplots(1, 2)
        left.plot([0, 1], [0, 1], ":", color=GREY)
        left.vlines(calibration.said, *calibration.interval(), BLUE, alpha=0.4)
        left.plot(calibration.said, calibration.seen, "o-", color=BLUE, markersize=5, clip_on=False)
        left.set(title="Reliability", xlabel=said, ylabel=seen)
        _in_shares(left)
        right.hist(probability, 20, range=(0, 1), color=BLUE, rwidth=0.92)
        right.set(title="How sure the model is", xlabel=said, ylabel="count")
        in_percent(right.xaxis)
        in_whole_numbers(right.yaxis)
    return figure


def errors(predicted: np.ndarray, true: np.ndarray, name: str) -> "Figure":
    """The true numbers against the predicted, with the mean of each tenth, and the spread of the errors."""
    some = np.random.default_rng(0).permutation(len(true))[:_POINTS]
    parts = np.array_split(np.argsort(predicted), int(np.clip(len(true) // 10, 1, 10)))
    with canvas(9, 3.9) as figure:
        left, right = figure.subplots(1, 2)
        left.scatter(predicted[some], true[some], np.clip(4000 / len(some), 4, 25), BLUE, alpha=0.5, lw=0)
        left.plot(
            *np.array([(predicted[at].mean(), true[at].mean()) for at in parts]).T, "o-", color=RED, ms=4
        )
        left.axline((true.mean(), true.mean()), slope=1, ls=":", color=GREY)
        left.set(title=short(name, 40), xlabel="predicted", ylabel="true")
        right.hist(predicted - true, int(np.clip(1.5 * len(true) ** 0.5, 5, 40)), color=BLUE, rwidth=0.92)
        right.axvline(0, ls=":", color="black")
        right.set(title="Errors", xlabel="predicted less true", ylabel="count")
        in_whole_numbers(right.yaxis)
    return figure


def sizes(counts: np.ndarray) -> "Figure":
    with canvas(8, 2.8) as figure:
        axes = figure.subplots()
        axes.bar(range(len(counts)), counts, color=BLUE)
        axes.set(xlabel="cluster", ylabel="nodes")
        in_whole_numbers(axes.xaxis, axes.yaxis)
    return figure


def _in_shares(axes: Any) -> None:
    axes.set(xlim=(0, 1), ylim=(0, 1))
    in_percent(axes.xaxis, axes.yaxis)
