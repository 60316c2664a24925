"""JSON Lines, or a JSON list of objects, as columns of text and lists of text."""

import io
import json
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

import polars as pl

from edgewise.errors import InputError
from edgewise.io.formats.guards import check_cells
from edgewise.io.tables.table import check_width

MAX_DEPTH = 16
BATCH = 20_000
# Numbers stay as they are spelled, so that long ids keep every digit.
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str)


def read(data: bytes) -> tuple[pl.DataFrame, pl.Series]:
    """The cells, and the line or position of each record."""
    records, frames, rows = _records(data), [], list[int]()
    seen: set[str] = set()
    while batch := list(islice(records, BATCH)):
        objects = [record for _, record in batch]
        if not _are_flat(objects):
            objects = [dict(_flat(record, row)) for row, record in batch]
        names = dict.fromkeys(chain.from_iterable(objects))
        rows += [row for row, _ in batch]
        seen.update(names)
        check_width(len(seen))
        check_cells(len(rows), len(seen), len(data) // 10)
        frames.append(pl.DataFrame({name: _column([r.get(name) for r in objects]) for name in names}))
    lists = {column.name for frame in frames for column in frame if column.dtype == pl.List}
    frames = [
        frame.cast({name: pl.List(pl.String) for name in lists & set(frame.columns)}) for frame in frames
    ]
    cells = pl.concat(frames, how="diagonal") if frames else pl.DataFrame()
    return cells, pl.Series(rows[: cells.height], dtype=pl.Int64)


def _records(data: bytes) -> Iterator[tuple[int, Any]]:
    if data.lstrip()[:1] == b"[" and b"]\n[" not in data:
        yield from enumerate(_decoded(data.decode(), 1), 1)
        return
    for number, raw in enumerate(io.BytesIO(data), 1):
        line = raw.decode().strip().removesuffix(",")
        if line and not line.startswith(("//", "#", "```")):
            yield number, _decoded(line, number)


def _decoded(text: str, line: int) -> Any:
    try:
        return _DECODER.decode(text)
    except json.JSONDecodeError as error:
        raise InputError(
            f"Line {line + error.lineno - 1}, character {error.colno} is not JSON: {error.msg}. A table is "
            "one object to a line, or a list of objects."
        ) from error


def _are_flat(records: list[Any]) -> bool:
    """Whether `_flat` would leave them all as they are."""
    if set(map(type, records)) != {dict} or not all(records):
        return False
    kinds = set(map(type, chain.from_iterable(map(dict.values, records))))
    return dict not in kinds and all(name == name.strip() for name in set(chain.from_iterable(records)))


def _flat(record: Any, row: int, prefix: str = "", depth: int = 0) -> Iterator[tuple[str, Any]]:
    """Nested objects as `outer.inner` columns. A record that is a list has numbered columns."""
    if isinstance(record, list):
        record = {f"column_{position}": value for position, value in enumerate(record, 1)}
    if not isinstance(record, dict) or depth > MAX_DEPTH or not (record or depth):
        raise InputError(f"Record {row} must be an object with values, nested at most {MAX_DEPTH} deep.")
    for name, value in record.items():
        if isinstance(value, dict):
            yield from _flat(value, row, f"{prefix}{name}.", depth + 1)
        else:
            yield prefix + name.strip(), value


def _column(values: list[Any]) -> pl.Series:
    if list not in (kinds := set(map(type, values))):
        return pl.Series(list(map(_text, values)) if bool in kinds else values, dtype=pl.String)
    lists = [None if v is None else [_text(i) for i in (v if isinstance(v, list) else [v])] for v in values]
    return pl.Series(lists, dtype=pl.List(pl.String))


def _text(value: Any) -> str | None:
    return value if value is None or isinstance(value, str) else json.dumps(value)
