"""Opening one table: a file of any of the table formats, or another library's frame."""

import io
import os
import re
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from edgewise.errors import InputError
from edgewise.graph.parts import joined, spans
from edgewise.io.formats.guards import check_cells, parsing
from edgewise.io.tables import delimited, names, records, spilling, workbooks
from edgewise.io.tables.layout import arranged
from edgewise.io.tables.table import Findings, Table, check_width
from edgewise.settings import ReadOptions

_SIGNATURES = {b"PAR1": "parquet", b"ARRO": "arrow", b"PK\x03\x04": "xlsx"}
_REFUSALS = {
    rb"\xd0\xcf\x11\xe0": "It is an old or locked workbook. Save it as .xlsx or .csv, without a password.",
    rb"BZh9|\xfd7zX|\x28\xb5\x2f\xfd": "It is compressed, and not with gzip. Unpack it first.",
    rb"(?i)\s*<(?:!doctype html|html)\b": "It is a web page. Download the data itself.",
    rb"version https://git-lfs": "It is a Git LFS pointer. Fetch the data with `git lfs pull`.",
    rb"\s*(?:strict )?(?:di)?graph\b[^\n,;]*\{": "It is a Graphviz file. Convert it with gv2gml.",
    rb"MATLAB \d\.\d MAT|\x93NUMPY|\x89HDF|SQLite format 3": (
        "It is a MATLAB, NumPy, HDF5 or SQLite file. Export it as CSV, or load it in Python and pass the "
        "array or frame to edgewise.read."
    ),
}
MIN_PART_ROWS = 2**18  # a usual row group, which is unpacked whole
_JSON = (".jsonl", ".ndjson", ".json")


def read_table(source: Any, options: ReadOptions | None = None) -> pl.DataFrame:
    """Any one table, with each column as the kind that it holds."""
    return load(source, options or ReadOptions(), Findings(), "table").typed()


def load(source: Any, options: ReadOptions, findings: Findings, role: str) -> Table:
    """The table at `source`, which is to hold each `edge`, `node` or `graph`."""
    if not isinstance(source, str | os.PathLike):
        return _typed(_frame(source, role), f"The {role} frame", options, findings)
    path, sheet = located(source)
    with parsing(path, "a table"):
        with path.open("rb") as file:
            start = file.read(80)
        format = _SIGNATURES.get(start[:4])
        name = path.name.lower().removesuffix(".gz")
        for pattern, refusal in _REFUSALS.items():
            if re.match(pattern, start):
                raise InputError(refusal)
        if format in ("parquet", "arrow"):
            return _typed(_binary(path, format), path.name, options, findings)
        if format is None and (name.endswith(_JSON) or (options.format == "jsonl" and role == "edge")):
            cells, rows = records.read(delimited.utf8(path, options, findings))
            if not cells.width:
                raise InputError("It is empty. Export it again.")
            return Table(_safely_named(cells), path.name, rows, options, findings)
        title, separator = path.name, None
        if format == "xlsx":
            cells, sheet = workbooks.read(path, sheet or (options.sheet if role != "node" else None), role)
            title = f"{path.name}#{sheet}"
        else:
            cells, separator = delimited.read(path, options, findings)
        marks = ".," if separator == ";" else "."
        return arranged(Table(cells, title, _counting(cells), options, findings, marks=marks), role)


def located(source: str | os.PathLike[str]) -> tuple[Path, str | None]:
    """The file, and the sheet that `book.xlsx#Sheet` names."""
    spelled = os.path.expanduser(source)  # noqa: PTH111, as Path.expanduser raises on an unknown user
    file, mark, sheet = spelled.rpartition("#")
    if mark and not os.path.exists(spelled) and os.path.isfile(file):  # noqa: PTH110, PTH113
        return Path(file), sheet
    return Path(spelled), None


def _binary(path: Path, format: str) -> pl.DataFrame:
    scan = pl.scan_parquet if format == "parquet" else pl.scan_ipc
    try:
        lazy = scan(path.resolve(), glob=False, hive_partitioning=False)
        shape = lazy.select(pl.len()).collect().item(), len(lazy.collect_schema())
        # Compression brings a column of one value near to nothing, so a few bytes can claim any length.
        check_cells(*shape, 20 * path.stat().st_size)
        if len(parts := spans(*shape, least=MIN_PART_ROWS)) == 1:
            return lazy.collect()
        return spilling.below(lazy.slice(span.start, span.stop - span.start).collect() for span in parts)
    except pl.exceptions.PanicException as error:
        raise ValueError("it is damaged") from error


def _frame(source: Any, role: str) -> pl.DataFrame:
    if isinstance(source, io.IOBase):
        raise InputError("Cannot read an open file as a table. Give its path, or a frame.")
    try:
        if isinstance(source, pl.LazyFrame):
            return source.collect()
        pandas = sys.modules.get("pandas")
        if pandas and isinstance(source, pandas.DataFrame):
            return _from_pandas(source, role)
        if isinstance(source, np.ndarray) and source.ndim == 2:
            source = source.T if source.shape[0] == 2 < source.shape[1] and role == "edge" else source
            return pl.DataFrame({f"column_{position}": column for position, column in enumerate(source.T, 1)})
        if isinstance(source, list) and source and isinstance(source[0], list | tuple):
            return pl.DataFrame(source, [f"column_{i + 1}" for i in range(len(source[0]))], orient="row")
        return source if isinstance(source, pl.DataFrame) else pl.DataFrame(source)
    except (TypeError, ValueError, OverflowError, pl.exceptions.PolarsError) as error:
        cause = str(error).split("\n")[0].rstrip(".")
        raise InputError(
            f"Cannot read a {type(source).__name__} as a table: {cause}. Give a path, or a pandas, Polars or "
            "Arrow frame."
        ) from error


def _from_pandas(frame: Any, role: str) -> pl.DataFrame:
    """Column by column, which needs no PyArrow. An index that may hold the ids becomes a column."""
    index = frame.index
    named = any(name is not None and name not in frame.columns for name in index.names)
    if named or (role != "edge" and index.name is None and index.dtype.kind not in "iu"):
        frame = frame.reset_index(allow_duplicates=True)
    elif role != "edge" and index.name is None:
        frame = frame.reset_index(names="Unnamed: 0", allow_duplicates=True)
    columns = []
    for name, (_, values) in zip(names.distinct(map(str, frame.columns)), frame.items(), strict=True):
        if isinstance(values.dtype, np.dtype) and values.dtype.kind != "O":
            columns.append(pl.Series(name, values.to_numpy()))
            continue
        cells = values.astype(object).where(values.notna(), None).tolist()
        cells = [cell.tolist() if isinstance(cell, np.ndarray) else cell for cell in cells]
        if len({type(cell) for cell in cells} - {type(None)}) > 1:
            cells = [None if cell is None else str(cell) for cell in cells]
        column = pl.Series(name, cells, strict=False)
        columns.append(
            column.cast(pl.String).cast(pl.Categorical)
            if values.dtype == "category" and column.dtype == pl.String
            else column
        )
    return pl.DataFrame(columns)


def _typed(cells: pl.DataFrame, title: str, options: ReadOptions, findings: Findings) -> Table:
    cells = _safely_named(cells)
    while nested := [column.name for column in cells if column.dtype == pl.Struct]:
        cells = _safely_named(cells.unnest(nested, separator="."))
    check_width(cells.width)
    if not cells.width:
        raise InputError(f"{title} has no columns.")
    table = Table(cells, title, _counting(cells), options, findings, textual=False)
    return replace(table, headed=cells.columns[0] != "column_1")


def _safely_named(cells: pl.DataFrame) -> pl.DataFrame:
    safe = names.distinct(cells.columns)
    return pl.DataFrame([column.alias(name) for column, name in zip(cells, safe, strict=True)])


def _counting(cells: pl.DataFrame) -> pl.Series:
    numbers = (np.arange(span.start + 1, span.stop + 1, dtype=np.uint32) for span in spans(cells.height))
    return pl.Series(joined(numbers, cells.height))
