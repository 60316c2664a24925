"""The Planetoid layout of Cora, CiteSeer and PubMed (Yang, Cohen and Salakhutdinov, 2016).

`allx` and `ally` describe the first nodes, of which the first `len(y)` train and the next 500 validate.
`tx` and `ty` describe the nodes that `test.index` lists.
"""

from collections.abc import Callable
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import torch
from torch import Tensor

from edgewise.errors import InputError
from edgewise.graph import EdgeTable, Graph, Split
from edgewise.io.formats.guards import check_claim, parsing
from edgewise.io.formats.parts import positions, sparse_rows
from edgewise.io.formats.pickles import array, unpickle
from edgewise.settings import ReadOptions
from edgewise.sparse.features import stack_rows, take_rows

VALIDATION_NODES = 500


def read(path: Path, options: ReadOptions) -> Graph:
    """`path` is the set's `ind.NAME.graph`."""

    def part(suffix: str, build: Callable[[Any], Any]) -> Any:
        file = path.with_suffix(suffix)
        with parsing(file, "a Planetoid pickle"):
            return build(unpickle(file.read_bytes()))

    rows = part(".graph", lambda neighbors: _rows(neighbors, path.stat().st_size))
    x = [part(name, _matrix) for name in (".allx", ".tx")]
    y = [part(name, array) for name in (".ally", ".ty")]
    listed = np.array(path.with_suffix(".test.index").read_text().split(), np.int64)
    test = positions(listed, rows.n_nodes, "the test index")
    known, trained = len(y[0]), len(part(".y", array))
    nodes = np.concatenate([np.arange(known), test])
    sizes_agree = [len(block) for block in x] == [len(block) for block in y] == [known, len(test)]
    if not sizes_agree or x[0].shape[1] != x[1].shape[1] or trained > known or np.bincount(nodes).max() > 1:
        raise InputError("Its features, labels and test index do not describe the same nodes. Get it again.")
    check_claim(x[0].shape[1], "features", path.stat().st_size)

    # A node that neither part describes, as 15 in CiteSeer, takes an added blank row.
    source = np.full(rows.n_nodes, len(nodes))
    source[nodes] = np.arange(len(nodes))
    one_hot = np.concatenate([*y, np.zeros_like(y[0][:1])])[source]
    label = pl.Series("label", one_hot.argmax(1)).scatter(np.flatnonzero(~one_hot.any(1)), None)
    validation = np.arange(trained, min(trained + VALIDATION_NODES, known))
    return Graph(
        rows,
        take_rows(stack_rows([*x, torch.zeros(1, x[0].shape[1])]), torch.from_numpy(source)),
        columns=label.to_frame(),
        target=("label",),
        splits=(Split(np.arange(trained), validation, np.sort(test)),),
        name=path.stem.removeprefix("ind."),
    )


def _rows(neighbors: dict[int, list[int]], size: int) -> EdgeTable:
    """Each pair once: the lists give it from both ends, and some repeat it."""
    counts = list(map(len, neighbors.values()))
    check_claim(sum(counts), "edges", size)
    src = np.repeat(np.fromiter(neighbors, np.int64), counts)
    dst = np.fromiter(chain.from_iterable(neighbors.values()), np.int64)
    rows = EdgeTable(src, dst, len(neighbors))
    return rows.take(np.sort(rows.first_rows()))


def _matrix(record: Any) -> Tensor:
    parts = (array(record.state[name]) for name in ("indptr", "indices", "data"))
    return sparse_rows(parts, record.state["_shape"][1])
