"""Self-loops and scaling by degrees. Each public function is a method of `Edges`."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

import torch
from torch import Tensor

from edgewise.errors import InputError, NegativeWeightError
from edgewise.sparse.gradients import spmm
from edgewise.sparse.pattern import Matrix, Pattern, finest, remembered

if TYPE_CHECKING:
    from edgewise.sparse.edges import Edges


def degree(edges: Edges) -> Tensor:
    """The total weight of the edges into each destination: their number, if they have no weights."""
    weight = edges.matrix.values
    return _totals(edges.matrix).to(torch.get_default_dtype() if weight is None else weight.dtype)


@remembered
def with_self_loops(edges: Edges) -> Edges:
    """With a loop of weight 1 on each destination that has none."""
    lacking = torch.ones(edges.n_dst, dtype=torch.bool, device=edges.device)
    lacking[edges.pattern.src[edges.pattern.src == edges.pattern.dst()]] = False
    looped = _plus_loops(edges, lacking.nonzero()[:, 0]) if lacking.any() else edges
    return replace(looped, opposite=edges.opposite)


@remembered
def plus_identity(edges: Edges) -> Edges:
    """With one more loop of weight 1 on every destination: `A + I`."""
    return _plus_loops(edges, torch.arange(edges.n_dst, device=edges.device))


@remembered
def normalized(edges: Edges) -> Edges:
    """`D^-1/2 A D^-1/2` of the edges with self-loops, where `D` holds the weighted in-degrees.

    Given the `opposite` direction, a source counts its out-degree, which keeps the norm within one.
    """
    edges.refuse_negative_weights()
    looped, at_dst = edges.with_self_loops(), _power(_looped_degrees(edges), -0.5)
    at_src = at_dst if edges.opposite is None else _power(_looped_degrees(edges.opposite), -0.5)
    return looped.scaled(at_src[looped.pattern.src] * at_dst[looped.pattern.dst()])


@remembered
def balanced(edges: Edges) -> Edges:
    """`D_in^-1/2 A D_out^-1/2`, with no loop added. Of an undirected graph it is `I − L_sym`."""
    edges.refuse_negative_weights()
    at_src, at_dst = (_power(_totals(A), -0.5) for A in (edges.matrix.transposed(), edges.matrix))
    return edges.scaled(at_src[edges.pattern.src] * at_dst[edges.pattern.dst()])


@remembered
def averaging(edges: Edges) -> Edges:
    """`D^-1 A`: the weights into each destination scaled to sum to one."""
    edges.refuse_negative_weights()
    return edges.scaled(_power(_totals(edges.matrix), -1)[edges.pattern.dst()])


@remembered
def refuse_negative_weights(edges: Edges) -> None:
    """Raise an error that names the first negative weight, if there is one."""
    if (weight := edges.matrix.values) is not None and (weight < 0).any():
        e = int((weight < 0).nonzero()[0])
        raise NegativeWeightError(
            f"The edge {int(edges.src[e])} → {int(edges.dst[e])} has weight {weight[e].item():g}, and a "
            "layer that normalises needs weights of 0 or more. Use their absolute values, or GIN."
        )


def _looped_degrees(edges: Edges) -> Tensor:
    """Each source's in-degree in the whole graph, with self-loops."""
    if edges.origin is not None:
        return edges.origin.degrees.of(edges.origin.kind).to(edges.device, finest(edges.device))
    if edges.n_src != edges.n_dst:
        raise InputError("Normalising needs the sources' degrees: use a whole graph or a sampled block.")
    return _totals(edges.with_self_loops().matrix)


def _totals(A: Matrix) -> Tensor:
    dtype = finest(A.pattern.device)
    if A.values is None:
        return A.pattern.counts().to(dtype)
    return spmm(Matrix(A.pattern.edges_to_dst()), A.values.to(dtype))


def _power(degree: Tensor, exponent: float) -> Tensor:
    """`degree ** exponent`, with zero for a degree of zero, in the gradient too."""
    return degree.where(degree > 0, 1).pow(exponent).where(degree > 0, 0)


def _plus_loops(edges: Edges, nodes: Tensor) -> Edges:
    if edges.n_dst > edges.n_src:
        raise InputError("Self-loops need every destination to be a source too.")
    src, dst = (torch.cat([ends, nodes.int()]) for ends in (edges.pattern.src, edges.pattern.dst()))
    return edges.taken(*Pattern.sort(src, dst, edges.n_src, edges.n_dst), padding=len(nodes))
