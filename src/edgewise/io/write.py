"""Writing a table of results, in the format that its suffix names."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path

import polars as pl
import polars.selectors as cs

from edgewise.errors import InputError
from edgewise.files import check_writable, replacing

SHEET_ROWS, SHEET_COLUMNS, CELL_CHARACTERS = 1_048_575, 16_384, 32_767


def check_output(path: str | os.PathLike[str]) -> None:
    """Refuse a path that `write_table` could not write, before any long work."""
    _writer(Path(path))
    check_writable(path)


def write_table(frame: pl.DataFrame, path: str | os.PathLike[str]) -> None:
    """Write CSV, TSV, Parquet, JSON Lines or xlsx. A failure leaves an older file whole."""
    check_output(path)
    with replacing(path) as scratch:
        _writer(Path(path))(frame, scratch)


def _writer(path: Path) -> Callable[[pl.DataFrame, Path], object]:
    for suffix, writer in _WRITERS.items():
        if path.name.lower().endswith(suffix):
            return writer
    raise InputError(f"Cannot tell which format {path} should have. End its name in {', '.join(_WRITERS)}.")


def _flat(frame: pl.DataFrame) -> pl.DataFrame:
    """Lists as `a|b`, which reads back as a list."""
    frame = frame.with_columns(cs.array().arr.to_list())
    return frame.with_columns(cs.list().cast(pl.List(pl.String)).list.join("|"))


def _text(frame: pl.DataFrame, path: Path, separator: str) -> None:
    packed = path.suffix.lower() == ".gz"
    with path.open("wb") as file:
        _flat(frame).write_csv(file, separator=separator, compression="gzip" if packed else "uncompressed")


def _workbook(frame: pl.DataFrame, path: Path) -> None:
    """Every cell is written by its type, so that no text becomes a formula, a link or a number."""
    import xlsxwriter

    frame = _flat(frame)
    # A workbook keeps 15 digits of a number, so longer whole numbers go in as text.
    long = [c.name for c in frame.select(cs.integer()) if (c.cast(pl.Float64).abs() >= 1e15).any()]
    frame = frame.with_columns(
        (cs.by_name(long) | ~(cs.numeric() | cs.boolean())).cast(pl.String),
        cs.float().cast(pl.String).cast(pl.Float64).fill_nan(None),
    )
    wordy = any((column.str.len_chars() > CELL_CHARACTERS).any() for column in frame.select(cs.string()))
    if frame.height > SHEET_ROWS or frame.width > SHEET_COLUMNS or wordy:
        raise InputError(
            f"A workbook holds {SHEET_ROWS:,} rows, {SHEET_COLUMNS:,} columns and {CELL_CHARACTERS:,} "
            "characters in a cell, and this table is larger. Write .csv or .parquet instead."
        )
    with path.open("wb") as file, xlsxwriter.Workbook(file, {"nan_inf_to_errors": True}) as book:
        sheet = book.add_worksheet()
        sheet.freeze_panes(1, 0)
        bold = book.add_format({"bold": True})
        for position, column in enumerate(frame):
            sheet.write_string(0, position, column.name, bold)
            write = sheet.write_string if column.dtype == pl.String else sheet.write
            for row, value in enumerate(column, 1):
                if value is not None:
                    write(row, position, value)


_WRITERS: dict[str, Callable[[pl.DataFrame, Path], object]] = {
    ".csv": partial(_text, separator=","),
    ".csv.gz": partial(_text, separator=","),
    ".tsv": partial(_text, separator="\t"),
    ".parquet": pl.DataFrame.write_parquet,
    ".jsonl": pl.DataFrame.write_ndjson,
    ".xlsx": _workbook,
}
