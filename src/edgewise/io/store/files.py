"""One file of a store: a NumPy array or an Arrow table, written with a checksum and mapped back."""

import io
import mmap
import os
import sys
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.lib import format as npy
from xxhash import xxh3_64_hexdigest

from edgewise.errors import InputError
from edgewise.graph.parts import spans
from edgewise.io.tables import spilling

Content = np.ndarray | pl.DataFrame

_MAX_HEADER = 2**16
# Linux otherwise refuses a copy-on-write mapping larger than memory. Python names it only from 3.13.
_NO_RESERVE = getattr(mmap, "MAP_NORESERVE", 0x4000)


def save(folder: Path, name: str, content: Content) -> tuple[str, dict[str, Any]]:
    """The file's name, and its entry in the manifest."""
    path = folder / f"{name}.{'npy' if isinstance(content, np.ndarray) else 'arrow'}"
    with path.open("wb") as file:
        if isinstance(content, np.ndarray):
            _write_array(content, file, name)
        else:
            _write_table(content, file)
        file.flush()
        os.fsync(file.fileno())
    with _mapped(path) as data:
        return path.name, {"bytes": len(data), "xxh3": xxh3_64_hexdigest(data)}


def load(path: Path, entry: dict[str, Any]) -> Content:
    if (size := path.stat().st_size) != entry["bytes"]:
        raise ValueError(f"{path.name} has {size:,} bytes, not {entry['bytes']:,}")
    data = _mapped(path)
    if xxh3_64_hexdigest(data) != entry["xxh3"]:
        raise ValueError(f"{path.name} has changed since it was written")
    if path.suffix == ".npy":
        return _array(data)
    with path.open("rb") as file:
        if size <= spilling.IN_MEMORY:
            return pl.read_ipc(file)
        return spilling.viewed(data, pl.scan_ipc(file).collect_schema(), check=True)


def _mapped(path: Path) -> mmap.mmap:
    """Copy-on-write, so that torch may take it and nothing that is done to it reaches the file."""
    with path.open("rb") as file:
        if sys.platform == "linux":
            return mmap.mmap(file.fileno(), 0, flags=mmap.MAP_PRIVATE | _NO_RESERVE)
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY)


def _write_array(array: np.ndarray, file: Any, name: str) -> None:
    """Not by `numpy.save`, whose error on a full disk does not say so."""
    if array.dtype.hasobject:
        raise InputError(f"A store holds no Python objects, and {name} has some. Give numbers or dates.")
    dtype = array.dtype.newbyteorder("<")
    npy.write_array_header_1_0(file, {"descr": dtype.str, "fortran_order": False, "shape": array.shape})
    for span in spans(len(array), prod(array.shape[1:])):
        file.write(array[span].astype(dtype, copy=False).tobytes())


def _write_table(table: pl.DataFrame, file: Any) -> None:
    if objects := [column.name for column in table if column.dtype == pl.Object]:
        raise InputError(f"A store holds no Python objects, and {objects[0]!r} has some. Make them text.")
    try:
        table.write_ipc(file)
    except pl.exceptions.ComputeError as error:  # how Polars reports some failed writes
        raise OSError(str(error)) from error


def _array(data: mmap.mmap) -> np.ndarray:
    head = io.BytesIO(data[:_MAX_HEADER])
    npy.read_magic(head)
    shape, by_columns, dtype = npy.read_array_header_1_0(head)
    if dtype.hasobject or by_columns:
        raise ValueError("an array is not plain")
    return np.ndarray(shape, dtype, data, head.tell())
