"""A `Graph` as named arrays, tables and a plain description, and back with every index checked."""

from typing import Any

import numpy as np
import polars as pl
import torch
from torch import Tensor

from edgewise.graph import EdgeTable, Graph, Split
from edgewise.graph.parts import as_array
from edgewise.io.encoding.saved import require
from edgewise.io.store.files import Content
from edgewise.sparse import Edges
from edgewise.sparse.checks import MAX_NODES, check_count, check_index, check_offsets, check_rows, csr_tensor
from edgewise.sparse.pattern import Matrix, Pattern

_ROW_ARRAYS = ("src", "dst", "weight", "kind", "time", "features")


def taken_apart(graph: Graph) -> tuple[dict[str, Any], dict[str, Content]]:
    edges, x, rows = graph.edges, graph.x, graph.structure
    listed = isinstance(rows, EdgeTable)
    arrays = {
        "offsets": graph.offsets,
        "messages_indptr": edges.pattern.indptr,
        "messages_src": edges.pattern.src,
        "messages_weight": edges.matrix.values,
        "messages_features": edges.features,
        "messages_kind": edges.kind,
        "messages_offsets": edges.offsets if graph.offsets is None else None,
    }
    arrays |= {f"rows_{name}": getattr(rows, name) for name in _ROW_ARRAYS if listed}
    if x is not None and x.layout != torch.strided:
        arrays |= {"x_indptr": x.crow_indices(), "x_columns": x.col_indices(), "x_values": x.values()}
    else:
        arrays["x"] = x
    for k, split in enumerate(graph.splits):
        arrays |= {f"split_{k}_{name}": part for name, part in zip(Split._fields, split, strict=True)}
    tables = {
        "ids": None if graph.ids is None else graph.ids.to_frame("id"),
        "node_columns": graph.columns,
        "edge_columns": graph.rows.columns if listed else None,
        "graph_columns": graph.graph_columns,
    }
    description = {
        "name": graph.name,
        "nodes": graph.n_nodes,
        "id": None if graph.ids is None else graph.ids.name,
        "features": None if x is None else x.shape[1],
        "directed": graph.directed,
        "types": [[name, nodes.start, nodes.stop] for name, nodes in graph.types.items()],
        "kinds": graph.rows.kinds if listed else None,
        "target": graph.target,
        "level": graph.level,
        "splits": len(graph.splits),
        "tables": {name: table.height for name, table in tables.items() if table is not None},
        "notes": graph.notes,
        "reading": dict(graph.reading),
    }
    files: dict[str, Content] = {name: _plain(array) for name, array in arrays.items() if array is not None}
    return description, files | {name: t for name, t in tables.items() if t is not None and t.width}


def put_together(description: dict[str, Any], files: dict[str, Any]) -> Graph:
    n, directed = check_count("The node count", description["nodes"]), bool(description["directed"])
    tables = {name: files.get(name, pl.DataFrame(height=h)) for name, h in description["tables"].items()}
    structure: Edges | EdgeTable
    with torch.inference_mode(False):
        if description["kinds"] is None:
            structure = _messages(files, n, MAX_NODES)
        else:
            structure = _rows(files, n, tuple(description["kinds"]), tables.get("edge_columns"))
            structure.merged[directed] = _messages(files, n, structure.message_kinds(directed))
        x = _sparse(files, n, description["features"]) if "x_values" in files else files.get("x")
        graph = Graph(
            structure,
            x,
            ids=tables["ids"].to_series().alias(description["id"]) if "ids" in tables else None,
            columns=tables.get("node_columns"),
            directed=directed,
            types={name: range(start, stop) for name, start, stop in description["types"]},
            offsets=files.get("offsets"),
            graph_columns=tables.get("graph_columns"),
            target=description["target"],
            level=description["level"],
            splits=tuple(
                Split(*(files[f"split_{k}_{name}"].copy() for name in Split._fields))
                for k in range(description["splits"])
            ),
            name=description["name"],
            notes=tuple(description["notes"]),
            reading={k: tuple(v) if isinstance(v, list) else v for k, v in description["reading"].items()},
        )
    require(all(0 <= nodes.start <= nodes.stop <= n for nodes in graph.types.values()), "a type has no range")
    rows = {"node": n, "edge": len(structure), "graph": graph.n_graphs}[graph.level]
    for part in (part for split in graph.splits for part in split if part.dtype != bool):
        check_index("position", part, rows, "Split row", copy=False)
    return graph


def _plain(array: Any) -> np.ndarray:
    return as_array(array) if isinstance(array, Tensor) else np.asarray(array)


def _rows(files: dict[str, Any], n: int, kinds: tuple[str, ...], columns: pl.DataFrame | None) -> EdgeTable:
    arrays: dict[str, Any] = {name: files.get(f"rows_{name}") for name in _ROW_ARRAYS}
    if arrays["kind"] is not None:
        check_index("kind", arrays["kind"], max(len(kinds), 1), copy=False)
    return EdgeTable(n_nodes=n, kinds=kinds, columns=columns, **arrays)


def _messages(files: dict[str, Any], n: int, kinds: int) -> Edges:
    src = check_index("src", files["messages_src"], n, copy=False)
    indptr = check_offsets(files["messages_indptr"], len(src))
    require(len(indptr) == n + 1, "the messages do not reach every node")
    weight, features, kind = (files.get(f"messages_{name}") for name in ("weight", "features", "kind"))
    for name, values, axes in ("weight", weight, 1), ("features", features, 2):
        require(
            values is None or (values.ndim == axes and values.dtype.kind == "f"), f"malformed edge {name}"
        )
        check_rows(name, values, len(src), "edge")
    weight, features = (None if values is None else torch.from_numpy(values) for values in (weight, features))
    check_rows("kind", kind, len(src), "edge")
    kind = None if kind is None else check_index("kind", kind, kinds, copy=False)
    edges = Edges(Matrix(Pattern(indptr, src, n), weight), features, kind)
    return edges.with_offsets(files["messages_offsets"]) if "messages_offsets" in files else edges


def _sparse(files: dict[str, Any], n: int, width: int) -> Tensor:
    columns, values = torch.from_numpy(files["x_columns"]), torch.from_numpy(files["x_values"])
    check_index("column", columns, check_count("The number of features", width), "Feature entry", copy=False)
    indptr = check_offsets(files["x_indptr"], len(columns))
    require(len(indptr) == n + 1 and values.shape == columns.shape, "malformed sparse features")
    return csr_tensor(indptr, columns, values, (n, width))
