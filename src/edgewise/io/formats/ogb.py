"""The raw layout of the Open Graph Benchmark (Hu et al., 2020), for graph, node and link sets."""

from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from edgewise.errors import InputError
from edgewise.graph import EdgeTable, Graph, Split
from edgewise.io.formats.guards import check_claim, parsing
from edgewise.io.formats.parts import categories, features, numbers, positions
from edgewise.io.formats.pickles import torch_arrays
from edgewise.settings import ReadOptions

PARTS = ("train", "valid", "test")
ENDS = (("source_node", "target_node"), ("head", "tail"))


def read(path: Path, options: ReadOptions) -> Graph:
    """`path` is the set's `raw/num-node-list.csv.gz`."""
    raw, root = path.parent, path.absolute().parent.parent
    if "dict" in path.name:
        raise InputError("OGB sets with several node types are not read. Give their tables with --nodes.")

    def part(name: str, column: str, rows: int | None = None, decimals: Any = pl.Float64) -> pl.DataFrame:
        file = _file(raw, name)
        optional = rows is not None and not file.exists()
        return pl.DataFrame(height=rows) if optional else numbers(file, column, rows, decimals)

    def described(level: str, rows: int) -> pl.DataFrame:
        """The further files of a level, such as `node_year`, as columns."""
        table = pl.DataFrame(height=rows)
        for file in sorted(raw.glob(f"{level}_*.csv*")):
            table = table.hstack(numbers(file, file.name.partition(".")[0].removeprefix(f"{level}_"), rows))
        return table

    pairs, sizes = part("edge", "end"), numbers(path, "count").to_numpy().ravel()
    n = sum(map(int, sizes))
    check_claim(n, "nodes", sum(file.stat().st_size for file in raw.iterdir()))
    offsets = np.concatenate([[0], np.cumsum(sizes)])
    src, dst = _ends(pairs, offsets, part("num-edge-list", "count").to_numpy().ravel())
    node_features = part("node-feat", "node_feature", n, pl.Float32)
    edge_features = part("edge-feat", "edge_feature", len(src), pl.Float32)
    columns, edge_columns = described("node", n), described("edge", len(src))

    labels, level = _labels(part("graph-label", "label", len(sizes))), "graph"
    collection = labels.width > 0 or len(sizes) > 1
    if collection:  # whole numbers here are codes, such as an atom's element or a bond's type
        edge_features = categories(edge_features)
        if all(dtype.is_integer() for dtype in node_features.dtypes):
            columns, node_features = categories(node_features).hstack(columns), pl.DataFrame()
    else:
        labels, level = _labels(part("node-label", "label", n)), "node"
        columns = columns.hstack(labels)
    graph = Graph(
        EdgeTable(src, dst, n, columns=edge_features.hstack(edge_columns)),
        features(node_features.to_numpy()) if node_features.width else None,
        columns=columns,
        offsets=offsets if collection else None,
        graph_columns=labels if collection else None,
        target=tuple(labels.columns),
        level=level,
        name=root.name,
    )
    schemes = sorted(file.parent for file in root.glob("split/*/test.*"))
    if schemes and (schemes[0] / "test.pt").exists():
        return _with_held_out(graph, schemes[0])
    return graph.replace(splits=[_split(folder, len(labels)) for folder in dict.fromkeys(schemes)])


def _file(folder: Path, name: str) -> Path:
    plain = folder / f"{name}.csv"
    return plain if plain.exists() else folder / f"{name}.csv.gz"


def _labels(table: pl.DataFrame) -> pl.DataFrame:
    """Classes are written as `1.0` in a file that has blanks."""
    yes_or_no = all(column.drop_nulls().cast(float).is_in([0.0, 1.0]).all() for column in table)
    return table.cast(pl.Int8) if yes_or_no else table


def _ends(pairs: pl.DataFrame, offsets: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Both ends of each edge in one numbering, from numbers that start again in each graph."""
    if len(counts) != len(offsets) - 1 or (counts < 0).any() or sum(map(int, counts)) != len(pairs):
        raise InputError("The counts in num-edge-list do not match its edges and graphs. Get the set again.")
    start, stop = np.repeat(offsets[:-1], counts), np.repeat(offsets[1:], counts)
    src, dst = positions(pairs, offsets[-1], "edge.csv", width=2) + start
    if len(beyond := np.flatnonzero(np.maximum(src, dst) >= stop)):
        raise InputError(f"Row {beyond[0] + 1} of edge.csv names a node that its graph does not have.")
    return src, dst


def _split(folder: Path, n: int) -> Split:
    return Split(*(positions(numbers(_file(folder, part), "row"), n, f"{part}.csv") for part in PARTS))


def _with_held_out(graph: Graph, folder: Path) -> Graph:
    """A link set's own edges are those for training. Its validation and test pairs follow them as rows."""
    rows = graph.rows
    tables = [graph.table("edge").with_columns(src=rows.src, dst=rows.dst)]
    for part in PARTS[1:]:
        with parsing(folder / f"{part}.pt", "an OGB link split"):
            tables.append(_held_out(torch_arrays(folder / f"{part}.pt"), tables[0].columns))
    table = pl.concat(tables, how="diagonal_relaxed")
    bounds = np.cumsum([len(part) for part in tables])
    src, dst = (table.drop_in_place(end).to_numpy() for end in ("src", "dst"))
    return graph.replace(
        structure=EdgeTable(src, dst, graph.n_nodes, columns=table),
        level="edge",
        reading={"time": "year", "edge_kind": "reltype"},
        splits=(Split(*np.split(np.arange(bounds[-1]), bounds[:-1])),),
        notes=(f"The last {bounds[-1] - bounds[0]:,} edge rows are held out. OGB's negatives are not kept.",),
    )


def _held_out(arrays: dict[str, np.ndarray], columns: list[str]) -> pl.DataFrame:
    named = next(([arrays[src], arrays[dst]] for src, dst in ENDS if src in arrays), None)
    src, dst = named or arrays["edge"].T
    given = {"reltype" if name == "relation" else name: values for name, values in arrays.items()}
    return pl.DataFrame(
        {name: given[name].ravel() for name in columns if name in given} | {"src": src, "dst": dst}
    )
