"""Negatives for link prediction: for each node, another that it has no edge with."""

from collections.abc import Callable

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from edgewise.errors import InputError
from edgewise.sparse import Edges
from edgewise.sparse.checks import check_index
from edgewise.sparse.jit import Kernel, share

Array = np.ndarray


class Negatives:
    """Draws strangers of a node: those that are not itself and send it no edge.

    Each stranger is as likely as any other. They are numbered and never rejected, so a dense graph takes
    no longer than a sparse one. Draws follow `torch.manual_seed`.

    Args:
        among: The nodes to draw from, such as the items of a recommender. By default all of them.

    Attributes:
        counts: How many strangers each node has.
    """

    def __init__(self, edges: Edges, among: range | None = None) -> None:
        edges, n = edges.to("cpu"), edges.n_dst
        among = range(edges.n_src) if among is None else among
        if among.step != 1 or not 0 <= among.start <= among.stop <= edges.n_src:
            raise InputError(f"Negatives need a range of consecutive nodes below {edges.n_src:,}: {among}.")
        own = np.arange(n if n == edges.n_src else 0)
        nodes, others = np.append(edges.dst.numpy(), own), np.append(edges.src.numpy(), own) - among.start
        keys = np.sort((nodes * len(among) + others)[(others >= 0) & (others < len(among))])
        nodes, barred = np.divmod(keys[np.diff(keys, prepend=-1) > 0], max(len(among), 1))
        self._indptr = np.searchsorted(nodes, np.arange(n + 1))
        self._strangers_before = (barred - np.arange(len(barred)) + self._indptr[nodes]).astype(np.int32)
        self._start = among.start
        self.counts = torch.from_numpy(len(among) - np.diff(self._indptr))

    def of(self, nodes: ArrayLike | Tensor, generator: torch.Generator | None = None) -> Tensor:
        """A stranger for each of these nodes, which may repeat."""
        nodes = check_index("node", nodes, len(self.counts)).cpu().long()
        counts = self.counts.index_select(0, nodes)
        if not counts.all():
            raise InputError(f"Node {int(nodes[counts == 0][0])} has an edge with every node to draw from.")
        picks = (torch.rand(len(nodes), dtype=torch.float64, generator=generator) * counts).long()
        _skip_barred((), self._indptr, self._strangers_before, nodes, picks, work=64 * len(nodes))
        return picks.add_(self._start)


@Kernel
def _skip_barred() -> Callable[..., None]:
    def run(
        part: int, parts: int, indptr: Array, strangers_before: Array, nodes: Array, picks: Array
    ) -> None:
        start, stop = share(len(nodes), part, parts)
        for k in range(start, stop):
            first = low = indptr[nodes[k]]
            high = indptr[nodes[k] + 1]
            while low < high:
                middle = (low + high) // 2
                if strangers_before[middle] <= picks[k]:
                    low = middle + 1
                else:
                    high = middle
            picks[k] += low - first

    return run
