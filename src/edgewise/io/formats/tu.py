"""The TU layout of graph collections (Morris et al., 2020): a text file per array, counting from 1."""

from pathlib import Path

import numpy as np
import polars as pl

from edgewise.errors import InputError
from edgewise.graph import EdgeTable, Graph
from edgewise.io.formats.direction import fold
from edgewise.io.formats.guards import check_claim
from edgewise.io.formats.parts import categories, features, numbers, positions
from edgewise.settings import ReadOptions


def read(path: Path, options: ReadOptions) -> Graph:
    """`path` is the set's `NAME_graph_indicator.txt`."""
    name = path.name.removesuffix("_graph_indicator.txt")

    def part(suffix: str, column: str, rows: int) -> pl.DataFrame:
        file = path.with_name(f"{name}_{suffix}.txt")
        return numbers(file, column, rows) if file.exists() else pl.DataFrame(height=rows)

    indicator = numbers(path, "graph").to_numpy()
    n, n_graphs = len(indicator), int(indicator.max(initial=0))
    check_claim(n_graphs, "graphs", path.stat().st_size)
    owner = positions(indicator, n_graphs, path.name, first=1)
    src, dst = positions(numbers(path.with_name(f"{name}_A.txt"), "end"), n, f"{name}_A.txt", 1, width=2)
    if len(across := np.flatnonzero(owner[src] != owner[dst])):
        raise InputError(f"Row {across[0] + 1} of {name}_A.txt joins two different graphs. Remove it.")

    order = np.argsort(owner, kind="stable")
    place = np.argsort(order)
    edge_columns = categories(part("edge_labels", "edge_label", len(src)))
    edge_columns = edge_columns.hstack(part("edge_attributes", "edge_attribute", len(src)))
    rows = EdgeTable(place[src], place[dst], n, columns=edge_columns)
    listed = edge_columns.with_columns(pair=rows.pairs(directed=True))
    distinct = listed.select(pl.struct(pl.all()).is_first_distinct()).to_series().to_numpy()
    rows, directed = fold(rows.take(np.flatnonzero(distinct)), options.directed)

    labels, values = part("graph_labels", "label", n_graphs), part("graph_attributes", "value", n_graphs)
    values = values.cast(pl.Float64)
    attributes = part("node_attributes", "attribute", n)
    return Graph(
        rows,
        features(attributes.to_numpy()[order]) if attributes.width else None,
        ids=pl.Series("id", order + 1),
        columns=categories(part("node_labels", "node_label", n))[order],
        directed=directed,
        offsets=np.searchsorted(owner[order], np.arange(n_graphs + 1)),
        graph_columns=labels.hstack(values),
        target=tuple(labels.columns or values.columns),
        level="graph",
        name=name,
    )
