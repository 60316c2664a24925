"""A table of series from a file, frame or matrix, with its header if that is only numbers."""

import json
import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from edgewise.errors import InputError
from edgewise.io import formats
from edgewise.io.formats.guards import parsing
from edgewise.io.formats.parts import read_text
from edgewise.io.readings import without_ignored
from edgewise.io.tables import ids, names
from edgewise.io.tables.sources import load
from edgewise.io.tables.table import Findings, Table
from edgewise.io.timeline import is_time_word, resembles_times
from edgewise.settings import ReadOptions


def loaded(source: Any, known: pl.Series, options: ReadOptions) -> Table:
    if isinstance(source, str | os.PathLike) and formats.of_file(Path(source)) == "json":
        frame = _beside_its_graph(Path(source), known)
        return replace(load(frame, options, Findings(), "table"), title=Path(source).name)
    if hasattr(source, "detach"):
        source = source.detach().cpu().numpy()
    table = load(source, options, Findings(), "table")
    if not table.headed and table.textual and options.header is None and _begins_with_names(table, known):
        table = load(source, replace(options, header=True), Findings(), "table")
    if table.cells.is_empty():
        raise InputError(f"{table.title} has no rows.")
    return without_ignored(table)


def _beside_its_graph(path: Path, known: pl.Series) -> pl.DataFrame:
    """PyTorch Geometric Temporal keeps a row for each step in the graph's own file."""
    with parsing(path, "series"):
        whole = json.loads(read_text(path, ReadOptions()))
        values = np.array(whole.get("FX", whole.get("X", [])), float)
        if values.ndim != 2 or values.shape[1] != len(known):
            raise InputError("It has no list `FX` with a number for each step and node.")
        return pl.DataFrame(values, known.to_list(), orient="row")


def _begins_with_names(table: Table, known: pl.Series) -> bool:
    """Whole numbers above whole numbers look like data, unless they are the nodes or dwarf what follows."""
    first = pl.Series(table.cells.row(0), dtype=pl.String)
    keys = ids.keys(first).drop_nulls()
    if not keys.is_unique().all():
        return False
    if first[0] and (is_time_word(first[0]) or names.is_id(first[0])) and not resembles_times(first)[0]:
        return True
    whole, below = keys.cast(pl.Int64, strict=False), table.cells[1:1000].cast(pl.Float64, strict=False)
    highest = np.nanmax(below.to_numpy(), initial=1)
    dwarfs = len(whole) > 2 and whole.count() == len(whole) and whole.to_numpy().min() > 3 * highest
    return dwarfs or (ids.share(known, keys) > 0.5 and ids.share(keys, known) > 0.7)
