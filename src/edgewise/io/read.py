"""`read`: whatever the user has, as a `Graph`."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from edgewise.graph import Graph
from edgewise.io import formats, named
from edgewise.settings import ReadOptions


def read(data: Any, options: ReadOptions | None = None, /, **overrides: Any) -> Graph:
    """Read an edge table, a graph file, a folder, a named data set or another library's graph."""
    options = replace(options or ReadOptions(), **overrides)
    if isinstance(data, Graph):
        return data
    if isinstance(data, str | os.PathLike):
        path = Path(data).expanduser()
        if not path.exists() and not set("=#") & set(str(data)):
            return named.read(str(data), options)
        if path.suffix == ".npz" or any(path.glob("*.npz")):
            return formats.read(next(path.glob("*.npz"), path), "npz", options)
        if path.is_dir():
            return formats.read(path, "planetoid", options)
    from edgewise.io.tables import read_tables

    return read_tables(data, options)
