"""Numbers that describe a pair of nodes and need no training: shared paths, likeness and popularity.

None depends on which end of an undirected pair comes first, or on how the nodes are numbered.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from edgewise.io.encoding.structure import positions
from edgewise.sparse import Edges
from edgewise.tasks.link import paths

if TYPE_CHECKING:
    from edgewise.tasks.link.view import Pairs, View

WIDTH = 29
HALF_LIVES = (0.1, 0.02)
_CONTENT, _RANK = 192, 64


def of_pairs(pairs: Pairs) -> Tensor:
    view = pairs.view
    at_src, at_dst = view.standing[pairs.src], view.standing[pairs.dst]
    if not (view.links.bipartite or view.links.directed):
        at_src, at_dst = torch.maximum(at_src, at_dst), torch.minimum(at_src, at_dst)
    return torch.cat([at_src, at_dst, _paths(pairs), _places(pairs), _likeness(pairs)], 1)


def standing(view: View) -> Tensor:
    """For each node, the logarithms of its links, of its recent links, and of those that leave it."""
    leaving = torch.zeros(view.n)
    if view.links.directed:
        leaving += torch.from_numpy(np.bincount(view.links.graph.rows.src[view.rows], minlength=view.n))
    return torch.stack([view.degree, *map(view.popularity, HALF_LIVES), leaving], 1).add(0.3).log()


def condenser(x: Tensor) -> Callable[[Tensor], Tensor]:
    """From features like these to few dense columns, centred, whose dot products tell how alike nodes are."""
    if not x.shape[1]:
        return lambda rows: torch.zeros(len(rows), 1)
    dense = x.layout == torch.strided
    if not dense:  # a bag of words, in which the rare words tell most
        rarity = (len(x) / Edges.from_matrix(x).reversed().unweighted().degree().clamp(min=1)).log1p()

    def maps(rows: Tensor) -> tuple[Callable[[Tensor], Tensor], Callable[[Tensor], Tensor]]:
        if dense:
            return rows.matmul, rows.T.matmul
        words = Edges.from_matrix(rows)
        weight = rows.values() * rarity[words.src]
        lengths = words.unweighted().reduce(weight.square()).sqrt().clamp(min=1e-12)
        words = words.with_weight(weight / lengths[words.dst])
        return words.sum, lambda columns: words.reversed().sum(columns)

    times, transposed = maps(x)
    if x.shape[1] <= _CONTENT:
        axes = torch.eye(x.shape[1])
    else:
        axes = torch.randn(x.shape[1], _CONTENT, generator=torch.Generator().manual_seed(0))
        for _ in range(4):
            axes = _orthonormal(transposed(times(axes)))
    every = times(axes)
    centre = every.sum(0) / every.any(1).sum().clamp(min=1)

    def condensed(rows: Tensor) -> Tensor:
        rows = maps(rows)[0](axes)
        return (rows - centre) * rows.any(1, keepdim=True)

    return condensed


def places(view: View) -> tuple[Tensor, Tensor, Tensor]:
    """Rows whose dot products say how far short walks overlap, and two factors of a low-rank adjacency."""
    walks = positions(view.links.graph.replace(structure=view.simple, x=None), 2 * _RANK)
    edges, basis = view.simple.balanced(), walks[:, :_RANK] * view.degree.sqrt()[:, None]
    for _ in range(3):
        basis = _orthonormal(edges.sum(edges.sum(basis)))
    return normalize(walks), basis, basis @ (basis.T @ edges.sum(basis))


def item_item(pairs: Pairs) -> Tensor:
    """The sum of the cosines between the target and each of the source's neighbours."""
    scale = pairs.view.degree.clamp(min=1).rsqrt()[:, None]
    walks = paths.three_steps(pairs.view.simple, pairs.pattern, scale, torch.ones_like(scale))
    return (walks * scale[pairs.dst])[:, 0]


def adamic_adar_weights(view: View) -> Tensor:
    return 1 / view.degree.clamp(min=2).log()


def _paths(pairs: Pairs) -> Tensor:
    """Common neighbours, Adamic-Adar and resource allocation, and their likes for three steps."""
    view, degree = pairs.view, pairs.view.degree.clamp(min=1)[:, None]
    two = pairs.common.sum(torch.cat([degree**0, adamic_adar_weights(view)[:, None], 1 / degree], 1))
    first = degree ** torch.tensor([-0.5, -1, -0.5 if view.links.bipartite else 0])
    three = paths.three_steps(view.simple, pairs.pattern, first, degree ** torch.tensor([-0.5, -1, 0]))
    counts = torch.cat([two, three], 1)
    shares = counts * (degree[pairs.src] * degree[pairs.dst]).rsqrt()
    return torch.cat([counts.log1p(), shares.add(1e-3).log()], 1)


def _places(pairs: Pairs) -> Tensor:
    walks, left, right = pairs.view.places
    degree, low_rank = pairs.view.degree, pairs.edges.dot(left, right)
    rebuilt = low_rank * (degree[pairs.src] * degree[pairs.dst]).sqrt()
    lengths = left.norm(dim=1)
    cosine = low_rank / (lengths[pairs.src] * lengths[pairs.dst]).clamp(min=1e-4)
    return torch.stack([pairs.edges.dot(walks, walks), (20 * rebuilt).asinh(), cosine], 1)


def _likeness(pairs: Pairs) -> Tensor:
    dot, (own, *smoothed) = pairs.edges.dot, pairs.view.smoothed
    crossed = [dot(own, each) + dot(each, own) for each in smoothed[:2]]
    return torch.stack([dot(each, each) for each in (own, *smoothed)] + crossed, 1)


def _orthonormal(columns: Tensor) -> Tensor:
    """A basis of the same span, with zeros where the columns have no more rank. A row of zeros stays one."""
    values, vectors = torch.linalg.eigh(columns.double().T @ columns.double())
    scale = values.clamp(min=1e-30).rsqrt().where(values > 1e-8 * values[-1], 0)
    return columns @ (vectors * scale).float()
