"""Spreading the known labels along the edges, as a model and as features."""

import numpy as np
import torch
from torch import Tensor

from edgewise.graph import Graph
from edgewise.sparse import Edges
from edgewise.tasks.objective import Objective
from edgewise.tasks.task import Constant, Task

_STEPS = 24
_PRIOR = 0.02  # of a typical node's evidence


class Propagation(Constant):
    """Label spreading (Zhou et al., 2004): `F = α Â F + Y`, over the same spreading of which are known.

    A node that no label reaches gets the commonest class or the mean.
    """

    def outputs(self, task: Task, rows: np.ndarray, known: Tensor) -> Tensor:
        alpha = 0.9 if self.settings.alpha is None else self.settings.alpha
        edges, seeds = ties(task.graph).normalized(), evidence(task.objective, known)
        spread = seeds
        for _ in range(self.settings.order or _STEPS):
            spread = torch.add(seeds, edges.sum(spread), alpha=alpha)
        votes, mass = tally(task.objective, spread)
        reached = mass[:, 0][mass[:, 0] > 0]
        weight = _PRIOR * float(reached.median()) if len(reached) else 1.0
        return task.objective.outputs((votes[rows] + weight * self.prior) / (mass[rows] + weight))


def ties(graph: Graph) -> Edges:
    """The message graph with the size of each weight: a refund ties two accounts as a payment does."""
    edges, weight = graph.edges, graph.edges.matrix.values
    return edges if weight is None or not (weight < 0).any() else edges.with_weight(weight.abs())


def evidence(objective: Objective, known: Tensor) -> Tensor:
    """The known labels as predictions, and then a column for each target that says where it is known."""
    ideal, present = objective.ideal(known)
    return torch.cat([ideal, present[:, [at.start for _, at, _ in objective.parts]].float()], 1)


def tally(objective: Objective, spread: Tensor) -> tuple[Tensor, Tensor]:
    """Spread `evidence` as the votes for each output, and the weight of the voters."""
    votes, mass = spread.split([objective.width, len(objective.heads)], 1)
    return votes, mass.repeat_interleave(torch.tensor([head.target.width for head in objective.heads]), 1)


def neighbor_labels(graph: Graph, objective: Objective, known: Tensor) -> Tensor:
    """The mean known label one step and two steps away, and the weight of each, without the node's own."""
    edges = ties(graph)
    edges = edges.where(edges.src != edges.dst).averaging()
    seeds = evidence(objective, known)
    near = edges.sum(seeds)
    # A walk of two steps returns with a known weight, which takes the node's own label out exactly.
    returns = _return_weight(edges)[:, None]
    far = edges.sum(near) - returns * seeds
    columns = []
    for spread in near, far.where(far.abs() > 1e-5, 0):
        votes, mass = tally(objective, spread)
        columns += [(votes / mass).where(mass > 0, objective.prior(known)), spread[:, objective.width :]]
    return torch.cat(columns, 1).round(decimals=3)  # rounding errors would still tell of the node's own label


def _return_weight(edges: Edges) -> Tensor:
    from scipy.sparse import csr_array

    weight = edges.weight
    assert weight is not None
    walk = csr_array(
        (weight.numpy(), edges.src.numpy(), edges.pattern.indptr.numpy()), (edges.n_dst,) * 2, copy=True
    )
    walk.sum_duplicates()
    return torch.from_numpy(walk.multiply(walk.T).sum(1)).float()
