"""The network that values each move, and how it or any other ranking of moves builds an answer."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import torch
from torch import Tensor, nn

from edgewise.errors import InputError
from edgewise.progress import Progress, silent
from edgewise.settings import Settings
from edgewise.sparse import Edges
from edgewise.sparse.pattern import ranges
from edgewise.tasks import networks
from edgewise.tasks.solve.problem import Problem
from edgewise.tasks.solve.state import State, owners

_FEATURES = 8
_MOVES_FOR_EACH = 64  # a step makes one move for every so many that are allowed, and at least one
_MOST_STEPS_A_NODE = 20


class View(NamedTuple):
    """The relevant nodes of a state, as the network takes them."""

    x: Tensor
    edges: Edges
    moves: Tensor

    @classmethod
    def of(cls, problem: Problem, state: State, moves: Tensor) -> tuple["View", Tensor]:
        """With the position in the state of each of its nodes. A finished graph has none."""
        keep = (problem.relevant(state) | moves) & (state.total(moves) > 0)[state.owner]
        state, nodes = state.scaled, keep.nonzero()[:, 0]
        part, priority, moves = state.among(keep), problem.priority(state)[nodes].float(), moves[nodes]
        degree, weight = part.edges.pattern.counts().float(), part.weight.float()
        columns = [2 * part.chosen - 1, moves, degree.log1p(), 1 / (degree + 1), weight.log()]
        columns += [priority.asinh(), priority.tanh(), priority == 0]
        columns += [each[nodes] for each in problem.features(state)]
        return cls(torch.stack([each.float() for each in columns], 1), part.edges, moves), nodes


class Policy(nn.Module):
    """A duelling Q-network (Wang et al., 2016).

        Q(s, i) = Σ_j v_j + a_i − max_k a_k

    The value of a state is a sum over its nodes and a move's advantage is local, so what it learns on
    small graphs holds on large ones.
    """

    def __init__(self, settings: Settings, layer: networks.Layer | None, features: int) -> None:
        super().__init__()
        self.net, self.device = networks.network(settings, layer, _FEATURES + features, 2), settings.device

    def forward(self, view: View) -> tuple[Tensor, Tensor]:
        """Each graph's value, and each node's advantage: 0 for the best move, and -inf if it is no move."""
        v, a = self.net(view.x.to(self.device), view.edges.to(self.device)).cpu().mul(0.1).unbind(1)
        pooling = view.edges.pooling()
        best = pooling.max(a.masked_fill(~view.moves, torch.finfo(a.dtype).min)[:, None])[:, 0]
        return pooling.sum(v), (a - best[owners(view.edges)]).masked_fill(~view.moves, -torch.inf)

    def play(self, problem: Problem, state: State, progress: Progress = silent) -> State:
        def advantages(state: State, moves: Tensor) -> Tensor:
            view, nodes = View.of(problem, state, moves)
            return torch.zeros(len(moves)).index_put_((nodes,), self(view)[1])

        with torch.no_grad():
            return play(problem, state, advantages, progress)


def play_greedily(problem: Problem, state: State) -> State:
    """The problem's own heuristic if it has one, and then the moves of highest priority."""
    return play(problem, problem.greedy(state), lambda state, _: problem.priority(state))


def play(
    problem: Problem, state: State, score: Callable[[State, Tensor], Tensor], progress: Progress = silent
) -> State:
    """Make the moves of highest score until none is allowed."""
    n, most = len(state.chosen), 1
    # Ties go by a fixed shuffle: in the order of a chain's ids, each would wait for the one before it.
    shuffle = torch.randperm(n, generator=torch.Generator().manual_seed(0))
    turn = shuffle.argsort()
    for _ in steps(state):
        if not (left := int((moves := problem.moves(state)).sum())):
            break
        progress("choosing nodes", 1 - left / (most := max(most, left)))
        counts = state.total(moves).long() // _MOVES_FOR_EACH if problem.reach is not None else 1
        picks = best(state, shuffle[moves[shuffle]], score(state, moves), counts)
        reach = problem.reach if problem.reach and torch.as_tensor(counts).max() > 1 else 0
        state = problem.move(state, _apart(state, picks, turn, reach))
    return state


def steps(state: State) -> Iterator[int]:
    """As many steps as any rules that end could need."""
    yield from range(_MOST_STEPS_A_NODE * len(state.chosen) + 100)
    raise InputError(
        "The problem's moves never end. One that revisits nodes must allow only moves that gain."
    )


def best(state: State, nodes: Tensor, scores: Tensor, counts: Tensor | int = 1) -> Tensor:
    """The highest of these nodes in each graph: so many of them, and at least one."""
    if len(state.offsets) == 2:  # only the few that can be among them need sorting
        least = scores[nodes].topk(max(int(counts), 1)).values[-1]
        nodes = nodes[~(scores[nodes] < least)]
    nodes = nodes[scores[nodes].argsort(descending=True, stable=True)]
    owner, order = state.owner[nodes].sort(stable=True)
    rank = torch.arange(len(nodes)) - torch.searchsorted(owner, owner)
    return nodes[order][(rank == 0) | (rank < (counts if isinstance(counts, int) else counts[owner]))]


def _apart(state: State, picks: Tensor, turn: Tensor, reach: int) -> Tensor:
    """A mask of the picks that have the last turn among those within reach (Luby, 1986)."""
    pattern, latest = state.edges.pattern, torch.zeros_like(turn).index_put_((picks,), turn[picks] + 1)
    for _ in range(reach):
        reached = latest.nonzero()[:, 0]
        offsets, entries = ranges(pattern.indptr, reached)
        turns = latest[reached].repeat_interleave(offsets.diff())
        latest.scatter_reduce_(0, pattern.src[entries].long(), turns, "amax")
    return torch.zeros_like(state.chosen).index_put_((picks,), latest[picks] == turn[picks] + 1)
