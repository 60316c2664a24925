"""The problems that the command knows by name."""

import heapq

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from edgewise.sparse import Edges
from edgewise.sparse.pattern import remembered
from edgewise.tasks.solve.problem import Problem, Program
from edgewise.tasks.solve.state import State

_ROUNDING = 1e-9  # of a node's total weight: a smaller gain could be an error of the sum, and never end


class IndependentSet(Problem):
    """The most nodes, or the heaviest, of which no two are joined. A node with a self-loop is never one."""

    name = "independent-set"
    reach = 1
    reads = ("node weights", "self-loops")

    def allowed(self, state: State) -> Tensor:
        return _free(state).clone()

    def relevant(self, state: State) -> Tensor:
        return self.allowed(state)

    def priority(self, state: State) -> Tensor:
        return state.weight / (state.around(self.allowed(state)) + 1)

    def greedy(self, state: State) -> State:
        """Always the node with the fewest free neighbours, for its weight (Sakai et al., 2003)."""
        free, weight = self.allowed(state).tolist(), state.weight.tolist()
        degree, chosen = state.around(self.allowed(state)).tolist(), [False] * len(free)
        src, ends = state.edges.pattern.src.tolist(), state.edges.pattern.indptr.tolist()
        heap = [((degree[i] + 1) / weight[i], i) for i in range(len(free)) if free[i]]
        heapq.heapify(heap)
        left = len(heap)
        while left:
            if not free[i := heapq.heappop(heap)[1]]:
                continue
            chosen[i], free[i] = True, False
            barred = [j for j in src[ends[i] : ends[i + 1]] if free[j]]
            for j in barred:
                free[j] = False
            touched = [k for j in barred for k in src[ends[j] : ends[j + 1]] if free[k]]
            for k in touched:
                degree[k] -= 1
            for k in set(touched):
                heapq.heappush(heap, ((degree[k] + 1) / weight[k], k))
            left -= 1 + len(barred)
        return state.replace(chosen=torch.tensor(chosen, dtype=torch.bool))

    def program(self, state: State) -> Program:
        """`x_i + x_j <= 1` for each edge."""
        src, dst, _ = _incidence(state)
        return Program(state.weight.numpy(), src + dst, np.ones(src.shape[0]))


class VertexCover(IndependentSet):
    """The fewest nodes, or the lightest, that touch every edge: those outside an independent set."""

    name = "vertex-cover"
    minimise = True

    def answer(self, state: State) -> Tensor:
        return ~state.chosen

    def program(self, state: State) -> Program:
        """`x_i + x_j >= 1` for each edge, or `2 x_i >= 1` for a self-loop."""
        size, matrix, limit = super().program(state)
        return Program(size, -matrix, -limit)


class MaxCut(Problem):
    """One side of a division with the most edges, or the heaviest, across.

    A chosen node goes to the side that cuts more, and is allowed again once changing sides would gain.
    """

    name = "max-cut"
    reach = 1
    revisits = True
    reads = ("edge weights",)

    def allowed(self, state: State) -> Tensor:
        return ~state.chosen | (state.marks * _pull(state) > _least_gain(state.edges))

    def move(self, state: State, picks: Tensor) -> State:
        better = torch.where(_pull(state) < 0, 1.0, -1.0).double()
        return state.replace(chosen=state.chosen | picks, marks=better.where(picks, state.marks))

    def size(self, state: State) -> Tensor:
        """An edge with an end that has no side yet counts a half, which keeps the rewards small."""
        return (state.edges.degree() - state.marks * _pull(state)) / 4

    def priority(self, state: State) -> Tensor:
        return _pull(state).abs() * (1 + state.chosen)

    def features(self, state: State) -> list[Tensor]:
        pull = _pull(state)
        return [pull.asinh(), pull.sign()]

    def relevant(self, state: State) -> Tensor:
        return self.allowed(state)

    def answer(self, state: State) -> Tensor:
        return state.marks > 0

    def greedy(self, state: State) -> State:
        """Place the node whose placed neighbours pull hardest, on its better side (Kahruman et al., 2007)."""
        edges = state.edges
        src, ends, degree = (
            each.tolist() for each in (edges.src, edges.pattern.indptr, edges.pattern.counts())
        )
        weight = [1.0] * len(edges) if edges.weight is None else edges.weight.tolist()
        pull, side, left = [0.0] * edges.n_dst, [0] * edges.n_dst, edges.n_dst
        heap = [(0.0, -each, i) for i, each in enumerate(degree)]
        heapq.heapify(heap)
        while left:
            key, _, i = heapq.heappop(heap)
            if side[i] or key != -abs(pull[i]):
                continue
            side[i], left = 1 if pull[i] < 0 else -1, left - 1
            for e in range(ends[i], ends[i + 1]):
                if not side[j := src[e]]:
                    pull[j] += side[i] * weight[e]
                    heapq.heappush(heap, (-abs(pull[j]), -degree[j], j))
        return state.replace(chosen=torch.ones_like(state.chosen), marks=torch.tensor(side).double())

    def program(self, state: State) -> Program:
        """A variable `y` for each edge, which its weight pushes against `x_i ≠ x_j`."""
        src, dst, weight = _incidence(state)
        y, up, down = sparse.eye_array(len(weight), format="csr"), weight > 0, weight < 0
        rows = [
            (-src - dst, y, 0, up),
            (src + dst, y, 2, up),
            (src - dst, -y, 0, down),
            (dst - src, -y, 0, down),
        ]
        return Program(
            np.concatenate([np.zeros(src.shape[1]), weight]),
            sparse.vstack([sparse.hstack([ends[used], own[used]]) for ends, own, _, used in rows]),
            np.concatenate([np.full(used.sum(), limit) for *_, limit, used in rows]),
        )


PROBLEMS: dict[str, type[Problem]] = {each.name: each for each in (VertexCover, MaxCut, IndependentSet)}


@remembered
def _free(state: State) -> Tensor:
    return ~state.chosen & ~state.looped & (state.around(state.chosen) == 0)


@remembered
def _pull(state: State) -> Tensor:
    """By how much each node's neighbours on the one side outweigh those on the other."""
    return state.around(state.marks)


@remembered
def _least_gain(edges: Edges) -> Tensor | int:
    return 0 if edges.weight is None else _ROUNDING * edges.unweighted().reduce(edges.weight.abs())


def _incidence(state: State) -> tuple[sparse.csr_array, sparse.csr_array, np.ndarray]:
    """A row for each pair that marks its one end, the same for its other end, and its weight."""
    edges = state.edges.where(state.edges.src <= state.edges.dst)
    nodes = sparse.eye_array(edges.n_dst, format="csr")
    weight = np.ones(len(edges)) if edges.weight is None else edges.weight.numpy()
    return nodes[edges.src.numpy()], nodes[edges.dst.numpy()], weight
