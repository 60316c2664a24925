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


def content(x: Tensor) -> Tensor:
    """Features as few enough dense columns, centred, whose dot products tell how alike two nodes are."""
    if not x.shape[1]:
        return torch.zeros(len(x), 1)
    times: Callable[[Tensor], Tensor]
    transposed: Callable[[Tensor], Tensor]
    if x.layout == torch.strided:
        times, transposed = x.matmul, x.T.matmul
    else:  # a bag of words, in which the rare words tell most
        words = Edges.from_matrix(x)
        rarity = (len(x) / words.reversed().unweighted().degree().clamp(min=1)).log1p()
        words = words.with_weight(x.values() * rarity[words.src])
        assert words.weight is not None
        lengths = words.unweighted().reduce(words.weight.square()).sqrt().clamp(min=1e-12)
        words = words.with_weight(words.weight / lengths[words.dst])
        times, transposed = words.sum, words.reversed().sum
    axes = torch.eye(x.shape[1]) if x.shape[1] <= _CONTENT else None
    if axes is None:
        axes = torch.randn(x.shape[1], _CONTENT, generator=torch.Generator().manual_seed(0))
        for _ in range(4):
            axes = _orthonormal(transposed(times(axes)))
    rows = times(axes)
    filled = rows.any(1, keepdim=True)
    return (rows - rows.sum(0) / filled.sum().clamp(min=1)) * filled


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
