"""SciPy sparse matrices, in which the entry at row i and column j is the edge from node i to node j."""

from typing import Any

import numpy as np

from edgewise.errors import InputError
from edgewise.graph import EdgeTable, Graph
from edgewise.io.formats.direction import fold
from edgewise.io.formats.parts import node_ids
from edgewise.io.formats.records import given_ids
from edgewise.io.interop.arcs import arcs
from edgewise.wording import count


def from_scipy(
    matrix: Any,
    x: Any = None,
    *,
    ids: Any = None,
    directed: bool | None = None,
    bipartite: bool | None = None,
) -> Graph:
    """The graph of an adjacency matrix, sparse or dense. Entries other than 1 are weights.

    A symmetric matrix is undirected, and any other square one directed. A matrix that is not square joins
    nodes of type `row` to nodes of type `column`, and `ids` and `x` then list the rows' before the columns'.
    """
    from scipy.sparse import coo_array

    if len(np.shape(matrix)) != 2 or getattr(matrix, "dtype", np.dtype(float)).kind not in "biuf":
        raise InputError("An adjacency matrix has two axes, and real numbers as entries.")
    ordered = coo_array(matrix, dtype=np.float64).tocsr()  # which sums repeats far faster than COO does
    ordered.eliminate_zeros()
    entries = ordered.tocoo()
    (height, width), (src, dst), weight = entries.shape, entries.coords, entries.data
    if len(bad := np.flatnonzero(~np.isfinite(weight))):
        place = f"row {src[bad[0]] + 1} and column {dst[bad[0]] + 1}"
        raise InputError(f"The entry in {place} is {weight[bad[0]]}. Make it a number, or 0 for no edge.")
    weight = None if (weight == 1).all() else weight
    if height == width and not bipartite:
        rows, directed = fold(EdgeTable(src, dst, height, weight), directed)
        return Graph(rows, x, ids=given_ids(ids), directed=directed)
    if bipartite is False:
        raise InputError(
            f"A matrix of {count(height, 'row')} and {count(width, 'column')} can only join two types "
            "of node."
        )
    return Graph(
        EdgeTable(src, dst.astype(np.int64) + height, height + width, weight),
        x,
        ids=given_ids(np.r_[:height, :width] if ids is None else ids, distinct=False),
        directed=bool(directed),
        types={"row": range(height), "column": range(height, height + width)},
    )


def to_scipy(graph: Graph) -> tuple[Any, list[Any]]:
    """The adjacency matrix as a `csr_array`, symmetric unless the graph is directed, and each row's id."""
    from scipy.sparse import csr_array

    rows = arcs(graph)
    values = np.ones(len(rows)) if rows.weight is None else rows.weight.astype(np.float64)
    matrix = csr_array((values, (rows.src, rows.dst)), shape=(graph.n_nodes,) * 2)
    if rows.weight is None and rows.kind is not None:
        matrix.data[:] = 1
    return matrix, node_ids(graph).to_list()
