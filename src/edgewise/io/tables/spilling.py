"""Tables that stay out of private memory: a large one lies in a nameless temporary file, as Arrow."""

import io
import mmap
import tempfile
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, pairwise
from typing import Any

import polars as pl

from edgewise.errors import InputError
from edgewise.graph.parts import spans

IN_MEMORY = 2**27
_ALIGN = 64
_FEW_ROWS = 100
_TEXT_CELL = 16  # bytes, which Polars leaves out of its estimate


def below(frames: Iterable[pl.DataFrame], room: int = 1) -> pl.DataFrame:
    """One or more frames end to end, blank where one lacks a column."""
    return pl.concat(spilled(frames, room), how="diagonal", rechunk=False)


def beside(columns: Iterable[pl.Series]) -> pl.DataFrame:
    """The columns as a frame."""
    return pl.DataFrame([frame.to_series() for frame in spilled(column.to_frame() for column in columns)])


def by_parts(function: Callable[[pl.Series], pl.Series], column: pl.Series) -> pl.Series:
    """`function(column)`, for a function that takes each cell alone."""
    if len(parts := spans(len(column))) == 1:
        return function(column)
    if all(function(column[span]).equals(column[span], check_dtypes=True) for span in parts):
        return column
    return below(function(column[span]).to_frame() for span in parts).to_series()


def filtered(frame: pl.DataFrame, keep: pl.Series) -> pl.DataFrame:
    # A few rows of many, such as a title or a comment, need cost no copy.
    if len(keep) - keep.sum() <= min(_FEW_ROWS, len(keep) / _FEW_ROWS):
        bounds = pairwise([-1, *(~keep).arg_true(), len(keep)])
        return pl.concat([frame[left + 1 : right] for left, right in bounds], rechunk=False)
    if len(parts := spans(*frame.shape)) == 1:
        return frame.filter(keep)
    return below(frame[span].filter(keep[span]) for span in parts)


def spilled(frames: Iterable[pl.DataFrame], room: int = 1) -> list[pl.DataFrame]:
    """The same frames, taken one at a time. They move to a file if they pass `room` times `IN_MEMORY`."""
    frames, held, size = iter(frames), [], 0
    for frame in frames:
        held.append(frame)
        size += int(frame.estimated_size()) + _TEXT_CELL * frame.height * frame.dtypes.count(pl.String())
        if size > room * IN_MEMORY:
            return _in_file(chain((held.pop(0) for _ in range(len(held))), frames))
    return held


def viewed(data: Any, schema: pl.Schema, *, check: bool = False) -> pl.DataFrame:
    """The frame in a buffer that holds an Arrow file, without the copy that Polars' own reader makes."""
    import pyarrow as pa

    table = pa.ipc.open_file(pa.py_buffer(data)).read_all()
    table.validate(full=check)
    frame = pl.from_arrow(table, rechunk=False)
    assert isinstance(frame, pl.DataFrame)
    return pl.DataFrame([column.cast(dtype) for column, dtype in zip(frame, schema.dtypes(), strict=True)])


def _in_file(frames: Iterator[pl.DataFrame]) -> list[pl.DataFrame]:
    schemas, bounds, kept = [], [0], {}
    with tempfile.TemporaryFile(buffering=0) as file:
        for position, frame in enumerate(frames):
            data = io.BytesIO()
            if {pl.Object, pl.Int128, pl.UInt128} & {*map(type, frame.dtypes)}:  # which Arrow lacks
                kept[position] = frame
            else:
                frame.write_ipc(data, record_batch_size=max(frame.height, 1))
            file.seek(_aligned(bounds[-1]))
            _write(data.getbuffer(), file)
            schemas.append(frame.schema)
            bounds.append(file.tell())
        whole = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) if bounds[-1] else b"")
    return [
        kept[position] if position in kept else viewed(whole[_aligned(start) : stop], schemas[position])
        for position, (start, stop) in enumerate(pairwise(bounds))
    ]


def _aligned(offset: int) -> int:
    return offset + -offset % _ALIGN


def _write(data: memoryview, file: Any) -> None:
    try:
        while data:
            data = data[file.write(data) :]
    except OSError as error:
        raise InputError(
            f"Cannot keep a large table in {tempfile.gettempdir()}: {error.strerror}. Free some room, or "
            "set TMPDIR to a folder on a larger disk."
        ) from error
