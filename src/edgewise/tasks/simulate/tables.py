"""From a user's tables to trajectories, and from a rollout back to such a table."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from edgewise.errors import InputError
from edgewise.io.readings import SPELLING
from edgewise.io.timeline import Timeline
from edgewise.io.trajectories import Trajectories, read_trajectories
from edgewise.settings import ReadOptions
from edgewise.tasks.simulate.scenes import Moment, Scene
from edgewise.tasks.simulate.system import Springs
from edgewise.wording import count

_COLUMNS = "time", "id", "points", "graph_id", "src", "dst"
_OPTIONS = {*SPELLING, *_COLUMNS, "ignore", "column_kinds", "header", "sheet"}


def read_particles(
    data: Any, edges: Any, options: ReadOptions | None, fitted: dict[str, Any], like: Timeline | None
) -> Trajectories:
    """`fitted` and `like` are the read options and the timeline of what a model was fitted on."""
    if isinstance(data, Trajectories):
        return data
    if isinstance(data, Springs):
        own = data.edges if edges is None and not (options and options.edges) else edges
        return replace(
            read_particles(data.trajectories, own, options, fitted, like), title="springs", notes=()
        )
    given = (options or ReadOptions()).given()
    if len(listed := given.pop("edges", ())) + (edges is not None) > 1:
        raise InputError("A simulator takes one table of edges. Tell kinds apart by a column in it.")
    if unused := sorted(given.keys() - _OPTIONS):
        raise InputError(f"A simulator has no use for the read option `{unused[0]}`. Leave it out.")
    return read_trajectories(data, listed[0] if listed else edges, ReadOptions(**fitted | given), like)


def check_alike(data: Trajectories, joined: bool, axes: int) -> None:
    """Refuse trajectories unlike those of a model that was `joined` by given edges, and has so many axes."""
    if joined != (data.links is not None):
        how = "given edges. Give these particles' with" if joined else "a radius alone. Leave out"
        raise InputError(f"The model is fitted on {how} --edges.")
    if len(data.axes) != axes:
        raise InputError(f"The model moves particles along {count(axes, 'coordinate')}.")


def rollout_table(
    data: Trajectories, starts: list[Moment], scene: Scene, track: np.ndarray, features: Collection[str]
) -> pl.DataFrame:
    """A row for each run, step and particle, in that order. With its `features` it can serve as a start."""
    steps = track.shape[1]
    moment = (scene.groups[:, None] * steps + np.arange(steps)).ravel()
    order = np.argsort(moment, kind="stable")
    times = [data.runs[k].timeline.times(start + np.arange(steps)).to_frame() for k, start in starts]
    time, rows = pl.concat(times, how="vertical_relaxed").to_series(), scene.rows[order // steps]
    *run, id = data.ids[rows]
    places = map(pl.Series, data.axes, track.reshape(len(order), -1)[order].T)
    kept = [column.gather(rows) for column in data.particles if column.name in features]
    return pl.DataFrame([*run, time.gather(moment[order]), id, *places, *kept])
