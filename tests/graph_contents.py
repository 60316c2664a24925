"""All that a graph holds, as plain values, and limits that make small data count as large."""

from contextlib import contextmanager

import numpy as np
import polars as pl
import pytest
import torch

from edgewise.graph.edge_table import ROW_FIELDS


def plain(value):
    if isinstance(value, torch.Tensor):
        return [str(value.layout), plain(value.to_dense().numpy())]
    if isinstance(value, np.ndarray):
        return [str(value.dtype), repr(value.tolist())]
    if isinstance(value, pl.Series):
        return [value.name, str(value.dtype), repr(value.to_list())]
    if isinstance(value, pl.DataFrame):
        return [value.height, *map(plain, value)]
    if isinstance(value, list | tuple):
        return [plain(each) for each in value]
    if isinstance(value, dict):
        return {name: plain(each) for name, each in value.items()}
    return [value.start, value.stop] if isinstance(value, range) else value


def contents(graph):
    own = "x ids columns directed types offsets graph_columns target level splits name notes reading n_nodes"
    return {
        "structure": type(graph.structure).__name__,
        **{name: plain(getattr(graph, name)) for name in own.split()},
        **{f"rows.{name}": plain(getattr(graph.rows, name)) for name in (*ROW_FIELDS, "kinds")},
        **{
            f"edges.{name}": plain(getattr(graph.edges, name))
            for name in ("src", "dst", "weight", "features", "kind", "offsets")
        },
    }


@contextmanager
def as_if_large(cells=3, block=None):
    """Work goes a few cells at a time, and every array and table lies in a file."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("edgewise.graph.parts.CELLS", cells)
        patch.setattr("edgewise.memory._IN_MEMORY", 0)
        patch.setattr("edgewise.io.tables.spilling.IN_MEMORY", 0)
        patch.setattr("edgewise.io.tables.sources.MIN_PART_ROWS", 1)
        if block:
            patch.setattr("edgewise.io.formats.guards.BLOCK_BYTES", block)
        yield
