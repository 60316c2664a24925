"""A node with its surroundings, two hops deep."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array

from edgewise.graph import Graph
from edgewise.playground.dataset import Dataset
from edgewise.playground.drawing import neighbours

_NEAR, _FAR = 24, 40  # the most nodes that are drawn one and two hops away


def neighbourhood(
    dataset: Dataset, graph: Graph, node: int, weights: csr_array | None = None
) -> dict[str, Any]:
    """A tree from `node`, and the other edges among its nodes.

    Args:
        weights: What each source is worth to each destination. Where not all fit, the heaviest are shown.
    """
    joined = neighbours(graph)

    def around(parent: int) -> list[tuple[int, float]]:
        others = joined.of(parent)
        worth = np.zeros(len(others)) if weights is None else weights[[parent]][:, others].toarray()[0]
        order = np.argsort(-np.abs(worth), kind="stable")[: 1 + _NEAR + _FAR]
        return list(zip(others[order].tolist(), worth[order].tolist(), strict=True))

    near = around(node)[:_NEAR]
    tree: dict[int, tuple[int | None, float]] = {
        node: (None, 0.0 if weights is None else float(weights[node, node]))
    }
    tree |= {other: (0, worth) for other, worth in near}
    # Each neighbour in turn adds one of its own, so that a hub leaves room for the rest.
    offers = [
        (rank, -abs(worth), other, parent, worth)
        for parent, (neighbor, _) in enumerate(near, 1)
        for rank, (other, worth) in enumerate(each for each in around(neighbor) if each[0] not in tree)
    ]
    adjacent = set(joined.of(node).tolist())
    for _, _, other, parent, worth in sorted(offers):
        if len(tree) <= len(near) + _FAR and other not in adjacent:
            tree.setdefault(other, (parent, worth))
    nodes, (parents, worths) = np.array(list(tree)), zip(*tree.values(), strict=True)
    between = np.zeros((len(nodes),) * 2) if weights is None else weights[nodes][:, nodes].toarray()
    others = [(a, b, float(between[a, b])) for a, b in joined.among(nodes).tolist() if parents[b] != a]
    return dataset.rows(nodes) | {
        "parents": parents,
        "weights": None if weights is None else worths,
        "edges": others,
        "degree": len(adjacent),
        "cells": dataset.cells(node),
    }
