"""The 1-WL test (Weisfeiler and Leman, 1968), which bounds what message passing can tell apart.

A multiset of colours is compared by a sum of random 64-bit numbers, so two different ones pass for the same
with a chance of about 1 in 10^17.
"""

import itertools

import numpy as np
import torch
from torch import Tensor

from edgewise.graph.batching import batch
from edgewise.graph.graph import Graph, as_graph
from edgewise.sparse import Edges
from edgewise.sparse.checks import check_count
from edgewise.sparse.pattern import ranges

Array = np.ndarray


def wl_colors(graph: Graph | Edges, rounds: int | None = None) -> Array:
    """Each node's colour after so many rounds, or once stable. Colours compare across a collection.

    Nodes start with a colour for each distinct row of `x`. An edge's kind, weight and features count too.
    """
    graph = as_graph(graph)
    sent, random = graph.edges.to("cpu").reversed(), np.random.default_rng(0)
    indptr, receiver = sent.pattern.indptr.long(), sent.src.numpy()
    colors = _rank_rows(graph.n_nodes, graph.x, random)
    label = _ranks(*(_rank_rows(len(sent), t, random) for t in (sent.kind, sent.weight, sent.features)))
    of_color, of_edge = _tokens(len(colors), random), _tokens(len(sent), random)[label] | np.uint64(1)
    sizes, count = np.bincount(colors, minlength=len(colors)), colors.max(initial=-1) + 1
    # Only nodes with a new colour send, and they send the change. A long path's many rounds then stay cheap.
    nodes, change = np.arange(len(colors)), of_color[colors]
    for _ in itertools.count() if rounds is None else range(check_count("rounds", rounds)):
        offsets, entries = (t.numpy() for t in ranges(indptr, torch.from_numpy(nodes)))
        nodes, place = np.unique(receiver[entries], return_inverse=True)
        heard = np.zeros(len(nodes), np.uint64)
        np.add.at(heard, place, change.repeat(np.diff(offsets)) * of_edge[entries])
        nodes, new = _split(nodes, colors[nodes], heard, sizes)
        if not len(nodes):
            break
        old, new, count = colors[nodes], count + new, count + new.max() + 1
        np.subtract.at(sizes, old, 1)
        np.add.at(sizes, new, 1)
        colors[nodes], change = new, of_color[new] - of_color[old]
    return colors


def wl_classes(collection: Graph, rounds: int | None = None) -> Array:
    """A number for each graph of a collection, the same for two exactly if 1-WL cannot tell them apart."""
    offsets = as_graph(collection).edges.pooling().pattern.indptr.cpu().numpy()
    return _multisets(wl_colors(collection, rounds), offsets, np.random.default_rng(1))


def wl_distinguishes(first: Graph | Edges, second: Graph | Edges, rounds: int | None = None) -> bool:
    """Whether 1-WL proves that two graphs differ. If not, they may still differ."""
    pair = [Graph(graph.edges, graph.x) for graph in map(as_graph, (first, second))]
    colors = np.split(wl_colors(batch(pair), rounds), [pair[0].n_nodes])
    return not np.array_equal(np.sort(colors[0]), np.sort(colors[1]))


def _split(nodes: Array, colors: Array, heard: Array, sizes: Array) -> tuple[Array, Array]:
    """Those of the `nodes` that leave their colour, and the part, from 0, that each of them joins.

    A colour stays with its nodes that heard nothing or, if all heard something, with its largest part.
    """
    part = _ranks(colors, np.unique(heard, return_inverse=True)[1])
    _, member, size = np.unique(part, return_index=True, return_counts=True)
    order = np.lexsort((-size, colors[member]))
    color, first = np.unique(colors[member][order], return_index=True)
    leaves = np.ones(len(size), bool)
    leaves[order[first]] = np.add.reduceat(size[order], first) < sizes[color]
    return nodes[leaves[part]], (leaves.cumsum() - 1)[part[leaves[part]]]


def _tokens(n: int, random: np.random.Generator) -> Array:
    return random.integers(2**64, size=n, dtype=np.uint64)


def _ranks(*columns: Array) -> Array:
    """0, 1, 2, ... for each distinct combination of whole numbers of 0 or more."""
    ranks = np.zeros(len(columns[0]), np.int64)
    for column in columns:
        ranks = np.unique(ranks * (column.max(initial=0) + 1) + column, return_inverse=True)[1]
    return ranks


def _multisets(colors: Array, offsets: Array, random: np.random.Generator) -> Array:
    """A rank for each distinct multiset among the runs of colours that begin at these offsets."""
    tokens = _tokens(colors.max(initial=0) + 1, random)
    running = np.concatenate([np.zeros(1, np.uint64), tokens[colors].cumsum()])
    return np.unique(np.diff(running[offsets]), return_inverse=True)[1]


def _rank_rows(n: int, values: Tensor | None, random: np.random.Generator) -> Array:
    if values is None or not values.numel():
        return np.zeros(n, np.int64)
    values = values.detach().cpu()
    entries = Edges.from_matrix(values.reshape(n, -1) if values.layout == torch.strided else values)
    assert entries.weight is not None
    entries = entries.where(entries.weight != 0)
    numbers = np.unique(np.asarray(entries.weight), return_inverse=True)[1]
    return _multisets(_ranks(entries.src.numpy(), numbers), entries.pattern.indptr.numpy(), random)
