"""GML, the Graph Modelling Language (Himsolt). Nested attributes, such as `graphics`, are left out."""

import html
import re
from pathlib import Path

import numpy as np
import polars as pl

from edgewise.graph import EdgeTable, Graph
from edgewise.io.formats.guards import check_cells
from edgewise.io.formats.parts import read_text
from edgewise.io.formats.records import named_by_label
from edgewise.io.formats.through_igraph import attributes, parse
from edgewise.settings import ReadOptions

# The format asks for whole numbers as ids, and igraph holds 15 digits of them. Gephi writes any id.
OTHER_ID = re.compile(r"\bnode\s*\[\s*id\s+(?!-?\d{1,15}[\s\]])\S")


def read(path: Path, options: ReadOptions) -> Graph:
    text = read_text(path, options)
    # Each parser misreads a spelling that the other writes: `1e-05` and `1.E-05`.
    text = re.sub(
        r'("[^"]*")|(?<![\w.])(\d+)(?:\.(?!\d)|(?=[eE][-+]?\d))', lambda m: m[1] or f"{m[2]}.0", text
    )
    bare = re.sub(r'"[^"]*"', '""', text)
    words = re.findall(r"[A-Za-z_]\w*", bare)
    check_cells(bare.count("["), len(set(words)), len(words))
    graph = _with_any_ids(text) if OTHER_ID.search(bare) else _with_numbered_ids(text)
    columns = graph.table("edge")
    if "value" in columns and columns["value"].dtype.is_numeric() and "weight" not in columns:
        graph = graph.replace(reading={"weight": "value"})  # the name that Newman's files and Gephi give it
    return named_by_label(graph, options)


def _with_numbered_ids(text: str) -> Graph:
    parsed = parse(text.replace("&", "&amp;"), "Read_GML")  # it knows five entities, so leave it one
    nodes, edges = (_unescaped(attributes(items)) for items in (parsed.vs, parsed.es))
    src, dst = np.array(parsed.get_edgelist(), np.int64).reshape(-1, 2).T
    ids = nodes.get_column("id", default=None)
    return Graph(
        EdgeTable(src, dst, len(nodes), columns=edges.drop("id", "key", strict=False)),
        ids=None if ids is None or ids.has_nulls() else ids,
        columns=nodes.drop("id", strict=False),
        directed=parsed.is_directed(),
    )


def _with_any_ids(text: str) -> Graph:
    import networkx as nx

    from edgewise.io.interop.networks import convert

    text = re.sub(r"\bgraph\s*\[", "graph [ multigraph 1 ", text, count=1)
    parsed = nx.parse_gml(text, label=None)
    for *_, values in (*parsed.nodes(data=True), *parsed.edges(data=True)):
        for name in [name for name, value in values.items() if isinstance(value, dict) or name == "id"]:
            del values[name]
    return convert(parsed)


def _unescaped(table: pl.DataFrame) -> pl.DataFrame:
    def plain(text: str | None) -> str | None:
        return text and re.sub(r"&#?\w{1,32};", lambda entity: html.unescape(entity[0]), text)

    texts = (values for values in table if values.dtype == pl.String)
    return table.with_columns(pl.Series(values.name, map(plain, values), pl.String) for values in texts)
