"""A small graph as the editor holds it, and back as a graph that a model can read."""

from dataclasses import replace
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import polars as pl
import torch

from edgewise.drawing.layout import layout
from edgewise.errors import InputError, unknown
from edgewise.graph import EdgeTable, Graph, select
from edgewise.io.tables.kinds import labels
from edgewise.io.tables.roles import feature_kinds
from edgewise.playground.drawing import SMALL, neighbours, points
from edgewise.sparse.features import take_rows

_PALETTE = 8


class Sketch(NamedTuple):
    """
    Attributes:
        nodes: Which node of the graph that the sketch began as each one was, if any, and its kind.
        edges: The two ends of each, and the order of a bond.
    """

    nodes: list[tuple[int | None, str]]
    edges: list[tuple[int, int, int]]

    def check(self, began_with: int) -> None:
        old = [was for was, _ in self.nodes if was is not None]
        pairs = {frozenset(edge[:2]) for edge in self.edges}
        if not 0 < len(self.nodes) <= SMALL:
            raise InputError(f"A graph in the editor has from 1 to {SMALL} nodes.")
        if len(set(old)) < len(old) or not set(old) <= set(range(began_with)):
            raise InputError("The sketch does not belong to this graph. Choose the graph again.")
        if len(pairs) < len(self.edges) or not all(
            a != b and 0 <= min(a, b) <= max(a, b) < len(self.nodes) and 1 <= order <= 3
            for a, b, order in self.edges
        ):
            raise InputError("An edge must join two different nodes of the sketch, once.")


def editable(nodes: int) -> None:
    if not 0 < nodes <= SMALL:
        raise InputError(f"This graph has {nodes:,} nodes, and the editor takes from 1 to {SMALL}.")


def sketch_of(collection: Graph, row: int) -> dict[str, Any]:
    graph = select(collection, [row])
    editable(graph.n_nodes)
    pairs, kinds = (
        neighbours(graph).among(np.arange(graph.n_nodes)),
        _kinds(collection)[_nodes(collection, row)],
    )
    return points(layout(graph.n_nodes, pairs)) | {
        "kinds": kinds.to_list(),
        "edges": [(a, b, 1) for a, b in pairs.tolist()],
        "palette": list(dict.fromkeys([*list(_examples(collection))[:_PALETTE], *kinds])),
    }


def graph_of(collection: Graph, row: int, sketch: Sketch) -> Graph:
    """What is new copies its features: a node from the first of its kind, an edge from the first edge."""
    graph, own = select(collection, [row]), _nodes(collection, row)
    sketch.check(graph.n_nodes)
    kinds, examples = _kinds(collection), _examples(collection)
    place, like = np.full(graph.n_nodes, -1), []
    for k, (was, kind) in enumerate(sketch.nodes):
        if kind not in examples:
            raise unknown("kind of node", kind, examples)
        like.append(own[was] if was is not None and kinds[int(own[was])] == kind else examples[kind])
        if was is not None:
            place[was] = k
    rows = _rows(collection, int(own[0]), place, sketch)
    return graph.replace(
        structure=rows if isinstance(collection.structure, EdgeTable) else rows.exact(),
        x=None if collection.x is None else take_rows(collection.x, torch.tensor(like)),
        columns=collection.table("node")[np.array(like)] if collection.table("node").width else None,
        ids=None,
        offsets=[0, len(like)],
    )


def _rows(collection: Graph, first: int, place: np.ndarray, sketch: Sketch) -> EdgeTable:
    """The graph's own rows where their ends are still joined, and a row for each new edge."""
    rows, wanted = collection.rows, {frozenset(edge[:2]): edge[:2] for edge in sketch.edges}
    own = np.flatnonzero((rows.src >= first) & (rows.src < first + len(place)))
    ends = zip(own.tolist(), *(place[end[own] - first].tolist() for end in (rows.src, rows.dst)), strict=True)
    listed = [(row, a, b) for row, a, b in ends if frozenset((a, b)) in wanted or a == b >= 0]
    kept = {frozenset(each[1:]) for each in listed}
    new = [pair for key, pair in wanted.items() if key not in kept]
    if new and not len(rows):
        raise InputError("No graph of this collection has an edge, so the model knows none.")
    if not isinstance(collection.structure, EdgeTable):
        new += [pair[::-1] for pair in new]
    like, src, dst = np.array(listed + [(0, *pair) for pair in new], int).reshape(-1, 3).T
    return replace(rows.take(like), src=src, dst=dst, n_nodes=len(sketch.nodes))


def _nodes(collection: Graph, row: int) -> np.ndarray:
    assert collection.offsets is not None
    return np.arange(*collection.offsets[row : row + 2])


@lru_cache(1)
def _kinds(collection: Graph) -> pl.Series:
    """Each node's value in the first feature that is a category. Without one, all are of a kind."""
    features = feature_kinds(collection, "node", collection.table("graph").columns, "graph")
    name = next((name for name, kind in features.items() if kind in ("category", "boolean")), None)
    if name is None:
        return pl.repeat("", collection.n_nodes, eager=True)
    return labels(collection.table("node")[name]).fill_null("")


@lru_cache(1)
def _examples(collection: Graph) -> dict[str, int]:
    """The first node of each kind, the commonest first."""
    nodes = _kinds(collection).to_frame("kind").with_row_index()
    kinds = (
        nodes.group_by("kind")
        .agg(pl.col("index").min(), pl.len())
        .sort("len", "index", descending=[True, False])
    )
    return dict(kinds.select("kind", "index").iter_rows())
