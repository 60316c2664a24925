"""The pairs that a graph does not join, numbered so that any count of them is drawn exactly."""

import numpy as np

from edgewise.errors import InputError
from edgewise.graph.graph import Graph
from edgewise.graph.statistics import simple_pairs


class NonEdges:
    """Unordered pairs of distinct nodes that no row joins.

    Pairs stay within a graph of a collection, and between node types that some row joins.
    """

    def __init__(self, graph: Graph) -> None:
        rows, ranges = graph.rows, [nodes.start for nodes in graph.types.values()]
        starts = np.unique([0, *(ranges if graph.offsets is None else graph.offsets), graph.n_nodes])
        low, high = simple_pairs(rows)
        sides = [np.searchsorted(starts, ends, side="right") - 1 for ends in (low, high)]
        blocks, block = np.unique(sides[0] * len(starts) + sides[1], return_inverse=True)
        first, second = np.divmod(blocks if len(starts) != 2 else np.zeros(1, int), len(starts))
        self._low, self._high, self._width = starts[first], starts[second], np.diff(starts)[first]
        self._square = first == second
        sizes = np.where(self._square, _triangle(self._width), self._width * np.diff(starts)[second])
        self._starts = np.append(0, np.cumsum(sizes))
        low, high = low - self._low[block], high - self._high[block]
        places = low + np.where(self._square[block], _triangle(high), high * self._width[block])
        # How many free pairs come before each joined one.
        self._free_before = np.sort(self._starts[block] + places) - np.arange(len(places))

    def __len__(self) -> int:
        return int(self._starts[-1]) - len(self._free_before)

    def sample(self, count: int, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """The lower and higher ends of `count` distinct pairs, each as likely as any other."""
        if count > len(self):
            raise InputError(
                f"{count:,} pairs without an edge are needed, and the graph has only {len(self):,}."
            )
        free = random.choice(len(self), count, replace=False)
        place = free + np.searchsorted(self._free_before, free, side="right")
        block = np.searchsorted(self._starts, place, side="right") - 1
        place -= self._starts[block]
        row = ((1 + np.sqrt(1 + 8.0 * place)) / 2).astype(np.int64)
        # The root is rounded, so the row may be one out.
        row += (_triangle(row + 1) <= place).astype(np.int64) - (_triangle(row) > place)
        high, low = np.where(
            self._square[block], (row, place - _triangle(row)), np.divmod(place, self._width[block])
        )
        return low + self._low[block], high + self._high[block]


def _triangle(n: np.ndarray) -> np.ndarray:
    return n * (n - 1) // 2
