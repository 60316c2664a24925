"""GML, the Graph Modelling Language (Himsolt). Nested attributes, such as `graphics`, are left out.

A file is pairs of a key and a value, where a value may be `[`, more pairs and `]`.
"""

import html
import re
from pathlib import Path

import numpy as np
import polars as pl

from edgewise.errors import InputError
from edgewise.graph import EdgeTable, Graph
from edgewise.io.formats.guards import check_cells
from edgewise.io.formats.parts import read_text
from edgewise.io.formats.records import named_by_label, table
from edgewise.io.formats.through_igraph import attributes, parse
from edgewise.settings import ReadOptions

# igraph takes only whole numbers as ids, and holds 15 digits of them. Gephi and NetworkX write any name, so
# a number of 16 digits stands in for each other value of these keys.
NAMING, STAND_IN = ("id", "label", "source", "target"), 10**15
_NAME = re.compile(rf'"[^"]*"|\b((?:{"|".join(NAMING)})\s+)(?!-?\d{{1,15}}[\s\]])("[^"]*"|[^\s\[\]"]+)')


def read(path: Path, options: ReadOptions) -> Graph:
    # Without comments, and with `1E-05` for the `1.E-05` of NetworkX.
    text = pl.Series([read_text(path, options)]).str.replace_all(r'("[^"]*")|#.*|(\d)\.([eE\s\]])', "$1$2$3")
    _check(text.str.replace_all(r'"[^"]*"', '""'))
    names: dict[str, int] = {}

    def numbered(found: re.Match[str]) -> str:
        return f"{found[1]}{names.setdefault(found[2], STAND_IN + len(names))}" if found[1] else found[0]

    # igraph knows five entities, so it is left one.
    parsed = parse(_NAME.sub(numbered, text[0]).replace("&", "&amp;"), "Read_GML")
    nodes, edges = (
        table((_restored(values, names) for values in found), len(found))
        for found in map(attributes, (parsed.vs, parsed.es))
    )
    src, dst = np.array(parsed.get_edgelist(), np.int64).reshape(-1, 2).T
    ids = nodes.get_column("id", default=None)
    if ids is not None and len(twice := ids.filter(ids.is_duplicated()).drop_nulls()):
        raise InputError(f"Node {twice[0]!r} is listed twice. Keep one.")
    weighted = "value" in edges and edges["value"].dtype.is_numeric() and "weight" not in edges
    graph = Graph(
        EdgeTable(src, dst, len(nodes), columns=edges.drop("id", "key", strict=False)),
        ids=None if ids is None or ids.has_nulls() else ids,
        columns=nodes.drop("id", strict=False),
        directed=parsed.is_directed(),
        reading={"weight": "value"} if weighted else {},  # the name that Newman's files and Gephi give it
    )
    return named_by_label(graph, options)


def _check(bare: pl.Series) -> None:
    """Refuse what igraph would read in part, or as a table too large. `bare` has no quoted text."""
    if bare.str.count_matches(r"\bgraph\s*\[")[0] > 1:
        raise InputError("It holds several graphs. Save each as a file, and give their folder.")
    words = bare.str.extract_all(r"[A-Za-z_]\w*")[0]
    check_cells(bare.str.count_matches("[", literal=True)[0], words.n_unique(), len(words))


def _restored(values: pl.Series, names: dict[str, int]) -> pl.Series:
    """With the names for their stand-ins, and the characters for their entities."""
    if values.name in NAMING and (values >= STAND_IN).any():
        spelled = values.cast(pl.String).replace(list(map(str, names.values())), list(names))
        whole = values.name == "id" or spelled.str.contains(r"^-?\d+$").all()
        numbers = spelled.cast(pl.Int64 if whole else pl.Float64, strict=False)
        if numbers.count() == spelled.count():
            return numbers if whole else numbers.fill_nan(None)
        values = spelled.str.strip_chars('"').replace("", None)
    if values.dtype != pl.String or not values.str.contains("&", literal=True).any():
        return values
    plain = [
        text and re.sub(r"&#?\w{1,32};", lambda entity: html.unescape(entity[0]), text) for text in values
    ]
    return pl.Series(values.name, plain, pl.String)
