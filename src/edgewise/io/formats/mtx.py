"""Matrix Market. A square matrix is an adjacency matrix, and any other joins its rows to its columns."""

import io
from pathlib import Path
from typing import Any

from edgewise.errors import InputError
from edgewise.graph import Graph
from edgewise.io.formats.guards import check_claim
from edgewise.io.formats.parts import node_ids, read_utf8
from edgewise.io.interop.matrices import from_scipy
from edgewise.settings import ReadOptions


def read(path: Path, options: ReadOptions) -> Graph:
    matrix = parsed(read_utf8(path, options))
    graph = from_scipy(matrix, directed=options.directed, bipartite=options.bipartite)
    return graph.replace(ids=node_ids(graph) + 1)


def parsed(data: bytes) -> Any:
    """The dense or sparse matrix, if its size is plausible."""
    from scipy.io import mminfo, mmread

    # Network Repository starts its files with a single percent sign.
    data = b"%%" + data.lstrip().lstrip(b"%") + b"\n"
    rows, columns, entries, layout, _, symmetry = mminfo(io.BytesIO(data))
    check_claim(rows, "rows", len(data))
    check_claim(columns, "columns", len(data))
    if not 0 <= (rows * columns if layout == "array" else entries) <= 2 * len(data):
        raise InputError(f"It claims {entries:,} entries in {len(data):,} bytes. Is it cut short?")
    if symmetry != "general" and rows != columns:
        raise InputError(f"It claims to be {symmetry}, but has {rows} rows and {columns} columns.")
    return mmread(io.BytesIO(data), spmatrix=False)
