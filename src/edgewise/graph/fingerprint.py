"""A digest of all that a graph holds, which is the same on any machine and in any release."""

import hashlib
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch

from edgewise.graph.edge_table import ROW_FIELDS
from edgewise.graph.graph import Graph
from edgewise.graph.parts import as_array

_ROWS = 2**16


def fingerprint(graph: Graph | None, *more: Any) -> str:
    """By this, a checkpoint or a study's journal knows that the graph and any `more` data are unchanged."""
    values, digest = [*([] if graph is None else _values(graph)), *more], hashlib.sha256()
    for value in values:
        for piece in _pieces(value):
            digest.update(piece)
        digest.update(b"\0")
    return digest.hexdigest()[:32]


def _values(graph: Graph) -> list[Any]:
    rows = graph.rows
    # An ignored column stays in its table, and one of numbers looks the same when it holds categories.
    roles = {name: sorted(graph.reading.get(name, ())) for name in ("ignore", "column_kinds")}
    return [
        *[roles] * any(roles.values()),
        *(getattr(rows, name) for name in ROW_FIELDS),
        *(rows.n_nodes, rows.kinds, graph.x, graph.ids, graph.columns, graph.graph_columns, graph.offsets),
        *(graph.directed, dict(graph.types), graph.target, *(part for s in graph.splits for part in s)),
    ]


def _pieces(value: Any) -> Iterator[Any]:
    """Its bytes, a few rows at a time."""
    if isinstance(value, torch.Tensor):
        dense = value.layout == torch.strided
        for part in [value] if dense else [value.crow_indices(), value.col_indices(), value.values()]:
            yield from _pieces(as_array(part))
    elif isinstance(value, np.ndarray):
        yield repr(value.shape).encode()
        for start in range(0, len(value), _ROWS):
            kind = np.int64 if value.dtype.kind in "iuMm" else None
            yield np.ascontiguousarray(value[start : start + _ROWS], kind)
    elif hasattr(value, "to_frame"):
        yield from _pieces(value.to_frame())
    elif hasattr(value, "iter_slices"):
        for column in value:
            yield column.name.encode()
            for frame in column.to_frame().iter_slices(_ROWS):
                cells = frame.to_series()
                if column.dtype.is_integer() or column.dtype.is_float():
                    yield from (cells.is_null().to_numpy(), cells.fill_null(0).to_numpy().tobytes())
                else:
                    yield repr(cells.to_list()).encode()
    else:
        yield repr(value).encode()
