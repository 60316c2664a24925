"""A rollout as a GIF, or its last frame as a picture."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.animation import PillowWriter
from matplotlib.figure import Figure

from edgewise.drawing.figures import PICTURES, canvas, lines, rendering, save
from edgewise.drawing.style import BLUE, ORANGE, short
from edgewise.errors import InputError
from edgewise.files import replacing
from edgewise.graph import geometry
from edgewise.tasks.simulate.scenes import Scene
from edgewise.wording import count

MOST_FRAMES, MOST_EDGES = 120, 20_000
_TRAIL = 25  # steps


def check_animation(path: str | os.PathLike[str]) -> None:
    if Path(path).suffix.lower() not in (".gif", *PICTURES):
        raise InputError(f"Cannot tell which format {path} should have. End it in .gif, .png, .svg or .pdf.")


def animate(
    scene: Scene,
    track: np.ndarray,
    truth: np.ndarray,
    radius: float | None,
    names: Sequence[str],
    path: str | os.PathLike[str],
) -> None:
    """`track` and `truth` are particles × steps × axes, of which the first two axes are drawn."""
    steps = track.shape[1]
    with canvas(6, 5.4) as figure:
        figure.set_layout_engine(None)  # or every frame is drawn twice
        show = _stage(figure, scene, track, truth, radius, names)
    if Path(path).suffix.lower() != ".gif":
        show(steps)
        save(figure, path)
        return
    writer = PillowWriter(fps=20)
    with replacing(path) as scratch, rendering(), writer.saving(figure, scratch, dpi=90):
        for step in np.linspace(0, steps, min(steps + 1, MOST_FRAMES)).round().astype(int):
            show(step)
            writer.grab_frame()


def _stage(
    figure: Figure,
    scene: Scene,
    track: np.ndarray,
    truth: np.ndarray,
    radius: float | None,
    names: Sequence[str],
) -> Callable[[int], None]:
    """Set up the drawing, and give the function that moves it to a step."""
    known = truth.shape[1]
    track, truth = (np.concatenate([scene.past[:, -1:], each], 1) for each in (track, truth))
    flat, true = (np.pad(each, ((0, 0), (0, 0), (0, 1)))[:, :, :2] for each in (track, truth))
    axes: Any = figure.add_axes((0.13, 0.15, 0.84, 0.78))
    size = np.clip(1500 / len(track), 3, 60)
    trails = lines(axes, flat[:0], colors=BLUE, linewidths=1, alpha=0.45)
    links = lines(axes, flat[:0], colors="0.78", linewidths=0.8, zorder=1)
    dots = axes.scatter([], [], size, BLUE, linewidths=0, zorder=3, label="model")
    rings = axes.scatter([], [], 2.6 * size, "none", edgecolors=ORANGE, zorder=2, label="truth")
    every = np.concatenate([flat, true], 1)
    axes.update_datalim([np.nanmin(every, (0, 1)), np.nanmax(every, (0, 1))])
    axes.autoscale_view()
    axes.set_aspect("equal", "datalim")
    axes.set(xlabel=short(names[0], 40), ylabel=short(names[1], 40) if len(names) > 1 else "")
    title = axes.set_title("")
    if known:
        figure.legend(loc="lower right", ncols=2)

    def show(step: int) -> None:
        pairs = scene.pairs
        if radius:
            pairs = np.vstack([pairs, geometry.within_groups(track[:, step], scene.groups, radius)])
        links.set_segments(flat[pairs[: len(pairs) * (len(pairs) <= MOST_EDGES)], step])
        trails.set_segments(flat[:500, max(step - _TRAIL, 0) : step + 1])
        dots.set_offsets(flat[:, step])
        rings.set_offsets(true[:, step] if known and step <= known else np.zeros((0, 2)))
        squares = np.square(track[:, step] - truth[:, step]).sum(1) if 0 < step <= known else np.zeros(0)
        squares = squares[~np.isnan(squares)]
        error = f", RMSE {squares.mean() ** 0.5:.2g}" if len(squares) else ""
        title.set_text(f"{count(len(track), 'particle')}, step {step:,} of {track.shape[1] - 1:,}{error}")

    return show
