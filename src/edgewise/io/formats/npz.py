"""NumPy archives: an edge list with split masks (Platonov et al.), or CSR parts (Shchur et al.)."""

import math
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import polars as pl
from torch import Tensor

from edgewise.errors import InputError
from edgewise.graph import EdgeTable, Graph
from edgewise.io.formats.guards import check_claim, open_zip
from edgewise.io.formats.parts import features, masked_splits, named_columns, positions, sparse_rows
from edgewise.settings import ReadOptions

MASKS = ("train_masks", "val_masks", "test_masks")
PYG_NAMES = {"edge_index": "edges", "x": "node_features", "y": "node_labels"}


def read(path: Path, options: ReadOptions) -> Graph:
    arrays, size = _arrays(path), path.stat().st_size
    if "edges" in arrays:
        graph = _edge_list(arrays, size)
    elif "adj_indptr" in arrays:
        graph = _csr_parts(arrays, size)
    else:
        held = ", ".join(list(arrays)[:8]) or "no plain arrays"
        raise InputError(
            f"It holds {held}. Save the pairs as `edges`, with `node_features` and `node_labels`."
        )
    return graph.replace(target=tuple(graph.table("node").columns))


def _edge_list(arrays: Mapping[str, np.ndarray], size: int) -> Graph:
    pairs, x, labels = arrays["edges"], arrays.get("node_features"), arrays.get("node_labels")
    if pairs.ndim != 2 or 2 not in pairs.shape:
        raise InputError(f"`edges` has shape {pairs.shape}; it needs two columns.")
    src, dst = pairs.T if pairs.shape[1] == 2 else pairs
    n = next((len(values) for values in (x, labels) if values is not None), int(pairs.max(initial=-1)) + 1)
    check_claim(n, "nodes", size + pairs.nbytes)
    return Graph(
        EdgeTable(src, dst, n),
        None if x is None else features(x),
        columns=None if labels is None else named_columns("label", labels),
        splits=masked_splits([arrays[name] for name in MASKS], n) if MASKS[0] in arrays else (),
    )


def _csr_parts(arrays: Mapping[str, np.ndarray], size: int) -> Graph:
    def matrix(name: str) -> Tensor:
        width = int(arrays[f"{name}_shape"][1])
        check_claim(width, "columns", size)
        return sparse_rows((arrays[f"{name}_{part}"] for part in ("indptr", "indices", "data")), width)

    adjacency = matrix("adj")
    n, weight = len(adjacency), adjacency.values().numpy()
    src = np.repeat(np.arange(n), adjacency.crow_indices().diff())
    x = features(arrays["attr_matrix"]) if "attr_matrix" in arrays else None
    labels = arrays.get("labels")
    if labels is not None and "class_names" in arrays:
        labels = arrays["class_names"][positions(labels, len(arrays["class_names"]), "labels")]
    return Graph(
        EdgeTable(src, adjacency.col_indices().numpy(), n, None if (weight == 1).all() else weight),
        matrix("attr") if "attr_indptr" in arrays else x,
        ids=pl.Series("id", arrays["node_names"]) if "node_names" in arrays else None,
        columns=None if labels is None else named_columns("label", labels),
    )


def _arrays(path: Path) -> dict[str, np.ndarray]:
    """The arrays of an archive, without those that are pickles. No header is trusted."""
    arrays = {}
    with open_zip(path) as archive:
        for member in archive.infolist():
            with archive.open(member) as file:
                old = np.lib.format.read_magic(file) == (1, 0)
                header = np.lib.format.read_array_header_1_0 if old else np.lib.format.read_array_header_2_0
                shape, _, dtype = header(file)
                if dtype.hasobject:
                    continue
                if math.prod(shape) * max(dtype.itemsize, 1) > member.file_size:
                    raise InputError(f"{member.filename} claims shape {shape}, which is more than it holds.")
                file.seek(0)
                name = member.filename.removesuffix(".npy")
                values = np.lib.format.read_array(file)
                arrays[PYG_NAMES.get(name, name)] = values.T if name == "edge_index" else values
    return arrays
