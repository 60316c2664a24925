"""`explain` for a node, with its edges by the nodes' positions."""

from functools import lru_cache
from typing import Any

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from edgewise.graph import Graph
from edgewise.insight import explain
from edgewise.playground.runs import Run
from edgewise.tasks.learned import node_ids, node_types

_COLUMNS = 5


@lru_cache(4)
def explained(run: Run, node: int) -> tuple[csr_array, dict[str, Any]]:
    """The effect of each edge, in both directions, and then the columns that mattered most."""
    graph = run.graph
    explanation = explain(run.model, graph, node=run.dataset.ids[node])
    src, dst = (_positions(graph, node, explanation.edges, end) for end in explanation.edges.columns[:2])
    effects = csr_array((explanation.edges["effect"].to_numpy(), (src, dst)), shape=(graph.n_nodes,) * 2)
    columns = explanation.columns.select("column", "effect").head(_COLUMNS).rows()
    columns.sort(key=lambda column: -abs(column[1]))
    return effects + effects.T, {"columns": columns, "notes": explanation.notes}


def _positions(graph: Graph, node: int, edges: pl.DataFrame, end: str) -> np.ndarray:
    """An id is distinct only within a type of node, and within a graph of a collection."""
    nodes, keys = node_ids(graph).to_frame("id").with_row_index("node"), {"id": edges[end]}
    if len(graph.types) > 1:
        nodes, keys = nodes.with_columns(type=node_types(graph)), keys | {"type": edges[f"{end}_type"]}
    if graph.offsets is not None:
        after = np.searchsorted(graph.offsets, node, "right")
        nodes = nodes[graph.offsets[after - 1] : graph.offsets[after]]
    return pl.DataFrame(keys).join(nodes, list(keys), "left", maintain_order="left")["node"].to_numpy()
