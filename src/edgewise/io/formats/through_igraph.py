"""igraph's parsers, which open the GML and Pajek files that NetworkX's refuse."""

import re
import tempfile
import warnings
from typing import Any

import polars as pl

from edgewise.io.formats.records import column, table


def parse(text: str, reader: str) -> Any:
    """The igraph graph that its method `reader` finds in `text`."""
    import igraph

    # It reads only from a real file, and warns of each drawing attribute that it skips.
    with tempfile.TemporaryFile() as file, warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        file.write(text.encode() + b"\n")
        file.seek(0)
        try:
            return getattr(igraph.Graph, reader)(file)
        except igraph.InternalError as error:
            raise ValueError(re.sub(r"^Error at \S+ | -- .*", "", str(error))) from error


def attributes(items: Any) -> pl.DataFrame:
    """The attributes of nodes or edges. igraph makes all numbers decimals, and a missing text empty."""
    columns = []
    for name in items.attributes():
        values = column(name, [None if value == "" else value for value in items[name]])
        if values.dtype.is_float() and ((values == values.floor()) & (values.abs() < 2**53)).all():
            values = values.cast(pl.Int64)
        columns.append(values)
    return table(columns, len(items))
