"""Weisfeiler-Leman colours as 64-bit hashes, which mean the same in any later collection."""

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor

from edgewise.graph import Graph
from edgewise.sparse import Edges

Array = np.ndarray


def mixed(bits: Array, salt: int = 1) -> Array:
    """SplitMix64. Sums of its results tell multisets apart."""
    bits = bits.astype(np.uint64) + np.uint64(salt * 0x9E3779B97F4A7C15 % 2**64)
    for shift, factor in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1):
        bits = (bits ^ (bits >> np.uint64(shift))) * np.uint64(factor)
    return bits


def entries(x: Tensor) -> csr_array:
    """The values of a dense or sparse matrix that are not zero."""
    if x.layout == torch.strided:
        return csr_array(x.numpy())
    parts = x.values().numpy(), x.col_indices().numpy(), x.crow_indices().numpy()
    matrix = csr_array(parts, tuple(x.shape), copy=True)
    matrix.eliminate_zeros()
    return matrix


def discrete(x: Tensor | None) -> Tensor:
    """A mask of the columns with at most one value other than zero, as categories and truths have."""
    if x is None:
        return torch.zeros(0, dtype=torch.bool)
    matrix = entries(x)
    low, high = np.full(x.shape[1], np.inf), np.full(x.shape[1], -np.inf)
    np.minimum.at(low, matrix.indices, matrix.data.astype(float))
    np.maximum.at(high, matrix.indices, matrix.data.astype(float))
    return torch.from_numpy(low == high)


def of_rows(x: Tensor, columns: Tensor | None = None) -> Array:
    """A colour for each row of `x`, from all its values or from those in a mask of columns."""
    matrix = entries(x)
    cells = mixed(mixed(matrix.indices) + matrix.data.astype(np.float32).view(np.uint32))
    return totals(cells if columns is None else cells * columns.numpy()[matrix.indices], matrix.indptr)


def of_edges(edges: Edges, columns: Tensor | None = None) -> Array:
    colours = np.zeros(len(edges), np.uint64) if edges.features is None else of_rows(edges.features, columns)
    return colours if edges.kind is None else colours + mixed(edges.kind.numpy(), 2)


def refined(colours: Array, edges: Edges, along: Array) -> Array:
    """Each node's colour with the multiset of its neighbours' colours and of those `along` their edges."""
    messages = mixed(colours[edges.pattern.src.numpy()] + along, 3)
    return mixed(mixed(colours, 4) + totals(messages, edges.pattern.indptr.numpy()))


def totals(values: Array, starts: Array) -> Array:
    """The sum of each run of values, modulo 2⁶⁴."""
    return np.diff(np.concatenate([np.zeros(1, np.uint64), np.cumsum(values)])[starts])


def fingerprints(encoded: Graph) -> Array:
    """A hash of each graph's features and structure, whatever the order of its nodes."""
    assert encoded.x is not None and encoded.offsets is not None
    edges = encoded.edges
    colours, along = of_rows(encoded.x), of_edges(edges)
    if edges.weight is not None:
        along += mixed(of_rows(edges.weight[:, None]), 5)
    for _ in range(6):
        colours = refined(colours, edges, along)
    return totals(colours, encoded.offsets)
