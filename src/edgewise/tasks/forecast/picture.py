"""Some nodes' forecasts beside what happened, and the error at each step ahead."""

import os
from typing import Any

import numpy as np
import torch
from matplotlib.dates import ConciseDateFormatter
from torch import nn

from edgewise.drawing.figures import canvas, check_picture, heading, in_whole_numbers, save
from edgewise.drawing.style import BLUE, COLORS, RED, short
from edgewise.io.series import Series
from edgewise.tasks.forecast.run import Problem
from edgewise.tasks.temporal.errors import Errors
from edgewise.wording import count

_SHOWN = 200  # steps
_NODES = {"a large error": 0.9, "a typical error": 0.5, "a small error": 0.1}  # by their rank in error


def draw(
    problem: Problem, model: nn.Module, twin: nn.Module | None, series: Series, path: str | os.PathLike[str]
) -> None:
    check_picture(path)
    windows, test = problem.windows, problem.origins.test
    horizon, length = windows.shape.horizon, windows.length
    origins = torch.cat([test[test >= length - _SHOWN], torch.tensor([length])])
    with torch.no_grad():
        parts = [problem.forecast(model)(part) for part in windows.in_parts(origins)]
    ahead = windows.unscaled(torch.cat([part[:, :, -1:] for part in parts], 1))[:, :-1, 0]
    future, targets = windows.unscaled(parts[-1][:, -1:])[:, 0], origins[:-1].numpy() + horizon - 1
    misses = np.nan_to_num(np.abs(ahead - series.values[:, targets])).sum(1)
    ranked = np.argsort(misses)
    ranked = ranked[~np.isnan(series.values[ranked]).all(1)]
    chosen = {int(ranked[round(rank * (len(ranked) - 1))]): name for name, rank in _NODES.items()}
    first = max(length - min(_SHOWN, max(2 * len(origins), 30)), 0)
    times = series.timeline.times(np.arange(length + horizon)).to_numpy()
    with canvas(11.5, 6.2) as figure:
        right = ["errors", "errors", "key"] if len(test) else []
        left = [list(chosen)[min(k, len(chosen) - 1)] for k in range(3)]
        mosaic: Any = [[node, *right[k : k + 1]] for k, node in enumerate(left)]
        axes: Any = figure.subplot_mosaic(mosaic, width_ratios=[3, 1][: len(mosaic[0])])
        for node, name in chosen.items():
            each = axes[node]
            each.tick_params(labelbottom=False)
            each.plot(
                times[first:length],
                series.values[node, first:],
                color="0.25",
                linewidth=0.9,
                label="readings",
            )
            made = f"forecast, made {count(horizon, 'step')} earlier"
            each.plot(times[targets], ahead[node], color=BLUE, linewidth=1.4, label=made)
            each.plot(
                times[length:], future[node], ".-", color=RED, markersize=4, label="after the data ends"
            )
            each.set_title(short(series.ids[node], 40) + f": {name}" * bool(len(test)))
        each.tick_params(labelbottom=True)
        if series.timeline.dated:
            each.xaxis.set_major_formatter(ConciseDateFormatter(each.xaxis.get_major_locator()))
        each.set_xlabel("step" if series.timeline.unit == "row" else short(series.timeline.name, 40))
        figure.legend(*each.get_legend_handles_labels(), loc="outside lower center", ncols=3)
        if len(test):
            _by_step(
                axes["errors"], axes["key"], {"model": problem.errors(model, test), **problem.baselines(twin)}
            )
        heading(figure, series.title)
    save(figure, path)


def _by_step(axes: Any, key: Any, errors: dict[str, Errors]) -> None:
    """A baseline that is far worse than the rest is only named, so that it does not flatten them."""
    usual = np.median([each.rmse for each in errors.values()])
    for k, (name, each) in enumerate(errors.items()):
        values, label = each.by_step(), f"{name}: {each.rmse:.4g}"
        if k and each.rmse > 1.6 * usual:
            axes.plot([], [], " ", label=f"{label} (not drawn)")
            continue
        style = {"color": COLORS[k], "linewidth": 1.2 if k else 2.4, "marker": "o" * (len(values) <= 12)}
        axes.plot(np.arange(len(values)) + 1, values, markersize=4, label=label, **style)
    in_whole_numbers(axes.xaxis)
    axes.set(title="RMSE on the unseen steps", xlabel="steps ahead")
    axes.grid(axis="y")
    key.legend(*axes.get_legend_handles_labels(), loc="upper left", fontsize=9)
    key.set_axis_off()
