"""A user's graph as the state that a problem starts from."""

from dataclasses import replace

import numpy as np
import polars as pl
import torch
from torch import Tensor

from edgewise.errors import InputError, unknown
from edgewise.graph import Graph
from edgewise.io.tables import names
from edgewise.sparse import Edges
from edgewise.tasks.learned import node_ids
from edgewise.tasks.solve.problem import Problem
from edgewise.tasks.solve.state import State, as_matrix
from edgewise.wording import count

MOST_NODES, MOST_ROWS = 1_000_000, 10_000_000
MOST_NODES_ONE_BY_ONE = 5_000


def start(graph: Graph, problem: Problem, node_weight: str | None) -> State:
    """Rows merge as in the message graph. Edges that differ in direction or kind then add their weights."""
    rows, most = graph.rows, MOST_NODES_ONE_BY_ONE if problem.reach is None else MOST_NODES
    if not 0 < graph.n_nodes <= most or len(rows) > MOST_ROWS:
        raise InputError(
            f"{graph.name} has {count(graph.n_nodes, 'node')} and {count(len(rows), 'edge row')}, and "
            f"{problem.name} takes from 1 to {most:,} nodes and up to {MOST_ROWS:,} rows."
            + " Give the problem a `reach` to choose many nodes at once."
            * (problem.reach is None)
        )
    rows = replace(
        rows, features=None, columns=None, weight=rows.weight if "edge weights" in problem.reads else None
    )
    if "self-loops" not in problem.reads:
        rows = rows.take(np.flatnonzero(rows.src != rows.dst))
    matrix = as_matrix(rows.messages(graph.directed))
    matrix.sum_duplicates()
    weighted = "edge weights" in problem.reads and (matrix.data != 1).any()
    edges = Edges.from_csr(matrix.indptr, matrix.indices, graph.n_nodes, matrix.data if weighted else None)
    return State.start(
        edges if graph.offsets is None else edges.with_offsets(graph.offsets), _weights(graph, node_weight)
    )


def notes(graph: Graph, problem: Problem) -> list[str]:
    """What the graph holds that has no bearing on the problem."""
    unread = {
        "The edges' directions": graph.directed,
        "The edges' weights": graph.rows.weight is not None and "edge weights" not in problem.reads,
    }
    return [f"{what} play no part in {problem.name}." for what, present in unread.items() if present]


def _weights(graph: Graph, wanted: str | None) -> Tensor:
    if wanted is None:
        return torch.ones(graph.n_nodes, dtype=torch.float64)
    table = graph.table("node")
    if not table.width:
        raise InputError(
            f"There is no node column {wanted!r}. Give a table that has it with --nodes, or count the "
            "nodes with --node-weight none."
        )
    if (name := names.find(wanted, table.columns)) is None:
        raise unknown("node column", wanted, table.columns)
    if not table[name].dtype.is_numeric():
        raise InputError(f"The node weights in {name!r} must be numbers. Correct the cells that are not.")
    weights = table[name].cast(pl.Float64).to_numpy()
    if len(bad := np.flatnonzero(~(np.isfinite(weights) & (weights > 0)))):
        value = table[name][row := int(bad[0])]
        raise InputError(
            f"Node {node_ids(graph)[row]} has {'a blank' if value is None else value} as its {name!r}. "
            "Give every node a weight above 0."
        )
    return torch.tensor(weights)
