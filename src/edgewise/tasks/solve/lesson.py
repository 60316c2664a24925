"""Q-learning on many graphs at once, by λ-returns and with no replay buffer (Gallici et al., 2025)."""

from collections.abc import Iterator
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import smooth_l1_loss

from edgewise.tasks.loop import Check
from edgewise.tasks.solve.policy import Policy, View, best, steps
from edgewise.tasks.solve.problem import Problem
from edgewise.tasks.solve.state import State, owners, side_by_side

_LAMBDA = 0.7
_WARMTH = 0.5  # of exploration, as a share of the mean disadvantage of the moves
_UPDATES = 4  # in an epoch


class Step(NamedTuple):
    """One move in each graph that is not finished. All but `view` and `picks` have a value per graph."""

    view: View
    picks: Tensor
    value: Tensor
    advantage: Tensor
    reward: Tensor


class QLearning:
    """An epoch plays `batch_size` graphs to the end, and then learns from every step of them."""

    def __init__(
        self, policy: Policy, problem: Problem, train: State, validation: State, batch_size: int
    ) -> None:
        self.policy, self.problem, self.batch_size = policy, problem, batch_size
        self.train, self.validation = train, validation

    def losses(self) -> Iterator[Tensor]:
        drawn = torch.randperm(len(self.train.offsets) - 1) < self.batch_size
        with torch.no_grad():
            episode = list(self._explore(self.train.among(drawn[self.train.owner]).without_empty()))
        targets = returns(episode)
        for first in torch.randperm(min(_UPDATES, len(episode))).tolist():
            some = episode[first::_UPDATES]
            x, edges, moves = zip(*(step.view for step in some), strict=True)
            view = View(torch.cat(x), side_by_side(list(edges)), torch.cat(moves))
            picks = torch.cat([step.picks for step in some]).nonzero()[:, 0]
            graphs, (value, advantage) = owners(view.edges)[picks], self.policy(view)
            yield smooth_l1_loss(
                value[graphs] + advantage[picks], torch.cat(targets[first::_UPDATES])[graphs]
            )

    def validate(self) -> Check:
        cost = float(self.problem.cost(self.policy.play(self.problem, self.validation)).mean())
        return Check(-cost, cost)

    def _explore(self, state: State) -> Iterator[Step]:
        """Moves drawn by a softmax of their advantages."""
        problem, cost = self.problem, self.problem.cost(state.scaled)
        for _ in steps(state):
            if not (moves := problem.moves(state)).any():
                return
            view, nodes = View.of(problem, state, moves)
            value, advantage = self.policy(view)
            warmth = _WARMTH * -advantage[view.moves].mean()
            noisy = advantage - warmth * torch.empty(len(nodes)).exponential_().log()
            picks = best(state, nodes[view.moves], torch.zeros(len(moves)).index_put_((nodes,), noisy))
            mask = torch.zeros_like(moves).index_fill_(0, picks, True)
            taken = torch.zeros_like(value).index_put_((state.owner[picks],), advantage[mask[nodes]])
            state = problem.move(state, mask)
            before, cost = cost, problem.cost(state.scaled)
            yield Step(view, mask[nodes], value, taken, (before - cost).float())


def returns(episode: list[Step]) -> list[Tensor]:
    """Each step's target, with what later moves lost by exploring added back (Harutyunyan et al., 2016).

    G_t = r_t + V(s') + λ (G_{t+1} − Q(s', a'))
    """
    targets, ahead = [], torch.zeros(())
    for step in reversed(episode):
        targets.append(step.reward + ahead)
        ahead = step.value + _LAMBDA * (targets[-1] - step.value - step.advantage)
    return targets[::-1]
