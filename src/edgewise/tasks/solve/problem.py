"""What a problem must say for a policy to learn it."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from edgewise.tasks.solve.state import State


class Program(NamedTuple):
    """The best `size @ x` over zeros and ones with `matrix @ x <= limit`. `x` begins with the answer."""

    size: np.ndarray
    matrix: Any
    limit: np.ndarray


class Problem(ABC):
    """A set of nodes, built by choosing among the `allowed` ones until there are none.

    Only `allowed` must be written. Each method gives a value for every node of a `State`, on the CPU.

    Attributes:
        minimise: Whether a smaller size is better.
        reach: Nodes more than so many hops apart can be chosen at once, since choosing one leaves the other
            allowed. Without it they are chosen one at a time, which is always safe, and slow on large graphs.
        revisits: Whether a node can be chosen again. Its rules must then come to an end by themselves.
        reads: Which of `edge weights`, `node weights` and `self-loops` its states hold.
    """

    minimise = False
    reach: int | None = None
    revisits = False
    reads: tuple[str, ...] = ("node weights",)

    @property
    def name(self) -> str:
        return type(self).__name__

    @abstractmethod
    def allowed(self, state: State) -> Tensor:
        """A mask of the nodes that may be chosen next. A graph that has none has a feasible answer."""

    def move(self, state: State, picks: Tensor) -> State:
        """The state after the nodes of this mask are chosen."""
        return state.replace(chosen=state.chosen | picks)

    def size(self, state: State) -> Tensor:
        """What each node adds to the size of the answer. A step's reward is the change in their sum."""
        return state.weight * self.answer(state)

    def priority(self, state: State) -> Tensor:
        """The greedy heuristic chooses the highest. The policy sees it too."""
        value = state.weight / (state.around(self.moves(state)) + 1)
        return 1 / value if self.minimise else value

    def features(self, state: State) -> list[Tensor]:
        """Whatever else the policy should see, besides what is chosen and allowed, degrees and weights."""
        return []

    def relevant(self, state: State) -> Tensor:
        """A mask of the nodes that the policy looks at, which must hold every allowed one."""
        return torch.ones_like(state.chosen)

    def answer(self, state: State) -> Tensor:
        """A mask of the nodes to write."""
        return state.chosen

    def greedy(self, state: State) -> State:
        """Where a heuristic of its own gets to. From there the greedy answer follows `priority`."""
        return state

    def program(self, state: State) -> Program | None:
        """The problem as an integer program, if it has one."""
        return None

    def cost(self, state: State) -> Tensor:
        """Each graph's size, turned so that lower is better."""
        return state.total(self.size(state)) * (1 if self.minimise else -1)

    def moves(self, state: State) -> Tensor:
        allowed = self.allowed(state)
        return allowed if self.revisits else allowed & ~state.chosen
