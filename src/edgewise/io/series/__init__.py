"""A series of readings for each node, from a table with a column per node, a row per node or a row each."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from edgewise.errors import InputError
from edgewise.graph import Graph
from edgewise.io.formats.parts import node_ids
from edgewise.io.series.layouts import laid_out
from edgewise.io.series.loading import loaded
from edgewise.io.series.matching import matched
from edgewise.io.series.steps import on_steps
from edgewise.io.tables import ids
from edgewise.io.timeline import Timeline
from edgewise.settings import ReadOptions


@dataclass(frozen=True)
class Series:
    """Readings on a graph's nodes.

    Attributes:
        values: A row for each series and a column for each step, with NaN for a gap.
        ids: The user's name for each series.
        nodes: The node of the graph that each series is on, or -1.
        places: Where series were matched to nodes by position, their keys in the order of the nodes.
        reading: The read options that repeat what was guessed.
    """

    values: np.ndarray
    ids: pl.Series
    nodes: np.ndarray
    timeline: Timeline
    title: str
    target: str | None = None
    places: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    reading: dict[str, Any] = field(default_factory=dict)

    @property
    def keys(self) -> pl.Series:
        return ids.keys(self.ids)


def read_series(
    source: Any,
    graph: Graph,
    options: ReadOptions | None = None,
    target: str | None = None,
    like: Timeline | None = None,
    places: tuple[str, ...] = (),
) -> Series:
    """The series in a table, frame or matrix, on the nodes of `graph`.

    Args:
        target: The column of values, in a table with a row for each reading.
        like, places: Those of the series that a model was fitted on.
    """
    if graph.offsets is not None or len(graph.types) > 1:
        raise InputError(
            f"A forecast needs one graph with one type of node, and {graph.name} has several. "
            "Add --graph-id none or --no-bipartite."
        )
    options, known = options or ReadOptions(), ids.keys(node_ids(graph))
    table = loaded(source, known, options)
    readings = laid_out(table, known, target, places)
    values, timeline = on_steps(readings, like)
    keys = ids.keys(readings.ids)
    nodes, places = matched(table, keys, known, places, ordered=readings.owner is None)
    order = ids.positions(ids.in_order(keys), keys)
    return Series(
        values[order],
        readings.ids.gather(order),
        nodes[order],
        timeline,
        table.title,
        readings.target,
        places,
        notes=tuple(dict.fromkeys(table.findings.notes)),
        reading=table.findings.options,
    )
