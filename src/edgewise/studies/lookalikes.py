"""Collections of graphs that are hard to tell apart, and how to find the copies in a collection."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from edgewise.graph import EdgeTable, Graph, wl_classes, wl_colors


def classics() -> dict[str, Graph]:
    """Each holds graphs that all differ."""
    import networkx as nx

    shrikhande = nx.Graph(
        ((a, b), ((a + i) % 4, (b + j) % 4))
        for a in range(4)
        for b in range(4)
        for i, j in ((0, 1), (1, 0), (1, 1))
    )
    rook = nx.cartesian_product(nx.complete_graph(4), nx.complete_graph(4))
    rings = [nx.disjoint_union(nx.cycle_graph(k), nx.cycle_graph(12 - k)) for k in (3, 4, 5, 6)]
    families = {
        "all on 7 nodes": [graph for graph in nx.graph_atlas_g() if len(graph) == 7],
        "rings": [nx.cycle_graph(12), *rings],
        "skip links": [nx.circulant_graph(41, [1, skip]) for skip in (2, 3, 4, 5, 6, 9, 11, 12, 13, 16)],
        "strongly regular": [rook, shrikhande],
    }
    return {name: _collection(graphs, name) for name, graphs in families.items()}


def originals(collection: Graph) -> np.ndarray:
    """The positions of the graphs that are not an earlier one with its nodes in another order."""
    import igraph

    offsets: Any = collection.offsets
    edges, colors, classes = collection.edges, wl_colors(collection), wl_classes(collection)
    parts = [part for part in (edges.kind, edges.weight, edges.features) if part is not None]
    carried = torch.column_stack([edges.dst * 0, *(part.double() for part in parts)]).numpy()
    labels = np.unique(carried, axis=0, return_inverse=True)[1].ravel()
    src, dst, starts = edges.src.numpy(), edges.dst.numpy(), edges.pattern.indptr.numpy()[offsets]
    forms: dict[Any, int] = {}
    for k, rivals in enumerate(np.bincount(classes)[classes]):
        form: Any = None
        if rivals > 1:  # each edge becomes a node, whose colour says what it carries
            nodes, own = slice(*offsets[k : k + 2]), slice(*starts[k : k + 2])
            tints = np.unique(np.append(colors[nodes], -1 - labels[own]), return_inverse=True)[1]
            middle = np.arange(nodes.stop - nodes.start, len(tints))
            arcs = np.append([src[own] - nodes.start, middle], [middle, dst[own] - nodes.start], 1)
            graph = igraph.Graph(
                len(tints), arcs.T.tolist(), directed=True, vertex_attrs={"tint": tints.tolist()}
            )
            graph = graph.permute_vertices(graph.canonical_permutation(color=tints.tolist()))
            form = tuple(sorted(graph.get_edgelist())), tuple(graph.vs["tint"] if len(tints) else ())
        forms.setdefault((classes[k], form), k)
    return np.array(list(forms.values()))


def _collection(graphs: Sequence[Any], name: str) -> Graph:
    import networkx as nx

    src, dst = np.array(nx.disjoint_union_all(graphs).edges).T
    offsets = np.cumsum([0, *map(len, graphs)])
    return Graph(EdgeTable(src, dst, int(offsets[-1])), offsets=offsets, level="graph", name=name)
