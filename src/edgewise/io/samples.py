"""Small generated data sets, which need no download and are the same every time."""

import numpy as np

from edgewise.errors import unknown
from edgewise.graph import EdgeTable, Graph, batch
from edgewise.graph.generators import block_model


def communities() -> Graph:
    """Five classes of nodes. A node's features hint at its class, and most of its neighbours share it."""
    return block_model(nodes=500, classes=5, features=16, information=2.2, homophily=0.9, degree=6, skew=0.5)


def letters() -> Graph:
    """Small graphs of lettered nodes, labelled by whether an A is next to a B. Only the edges can tell."""
    random = np.random.default_rng(0)
    graphs: list[Graph] = []
    while len(graphs) < 400:
        n = int(random.integers(7, 13))
        src = np.append(np.arange(1, n), n - 1)  # a tree, and mostly one ring
        dst = random.integers(np.maximum(src - 4, 0), src)
        letter = random.permutation(list("AABB".ljust(n, "C")))
        touching = bool((np.char.add(letter[src], letter[dst])[:, None] == ["AB", "BA"]).any())
        if touching == len(graphs) % 2:
            columns = {
                "columns": {"letter": letter},
                "graph_columns": {"A and B": ["touch" if touching else "apart"]},
            }
            graphs.append(Graph(EdgeTable(src, dst, n), **columns))  # type: ignore[arg-type]
    return batch(graphs).replace(target="A and B", level="graph")


SAMPLES = {"sample:communities": communities, "sample:letters": letters}


def sample(name: str) -> Graph:
    if name.lower() not in SAMPLES:
        raise unknown("sample", name, SAMPLES)
    return SAMPLES[name.lower()]().replace(name=name.lower())
