"""The passes of a network over some rows of a graph that is too large to take whole."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from edgewise.graph import Graph
from edgewise.settings import Settings
from edgewise.sparse import Edges
from edgewise.tasks import layerwise, sizing
from edgewise.tasks.edge.network import EdgeNetwork
from edgewise.tasks.link import ends
from edgewise.tasks.task import Batch

AT_ONCE = 2**16  # rows that are only scored


class Period(NamedTuple):
    """The rows at the positions `at`, and the snapshot with the network's inputs that they may read."""

    graph: Graph
    at: Tensor


@dataclass
class Piecemeal:
    """`pairs` has the sources and the destinations of the rows, and `row` describes each."""

    net: EdgeNetwork
    settings: Settings
    periods: list[Period]
    pairs: np.ndarray
    row: Tensor
    device: torch.device

    def training(self) -> Iterator[Batch]:
        size, steps = self.settings.batch_size or sizing.BATCH, []
        for graph, at in self.periods:
            steps += [(graph, some) for some in at[torch.randperm(len(at))].tensor_split(-(-len(at) // size))]
        for graph, at in (steps[k] for k in torch.randperm(len(steps)).tolist()):
            nodes, places = self._ends(at)
            z = ends.sampled(self.net.stack, graph, torch.from_numpy(nodes), self.settings, self.device)
            src, dst = (picking(end, len(nodes)).to(self.device).sum(z) for end in places)
            yield Batch(self.net.of_rows(src, dst, self.row[at].to(self.device)), at.to(self.device))

    def exact(self) -> Iterator[Batch]:
        outputs = torch.empty(len(self.row), self.net.last.weight.shape[1])
        for graph, at in self.periods:
            assert graph.x is not None
            nodes, places = self._ends(at)
            z = layerwise.outputs(self.net.stack, graph.x, graph.edges, sizing.room_to_predict(), nodes)
            for some, (src, dst) in zip(
                at.split(AT_ONCE), torch.from_numpy(places).split(AT_ONCE, 1), strict=True
            ):
                inputs = (each.to(self.device) for each in (z[src], z[dst], self.row[some]))
                outputs[some] = self.net.of_rows(*inputs).cpu()
        yield Batch(outputs)

    def _ends(self, at: Tensor) -> tuple[np.ndarray, np.ndarray]:
        nodes, places = np.unique(self.pairs[:, at.numpy()], return_inverse=True)
        return nodes.astype(np.int64), places.reshape(2, -1)


def picking(nodes: np.ndarray, count: int) -> Edges:
    """The edges whose `sum(z)` is `z[nodes]`, with a gradient that is the same for any thread count."""
    return Edges.from_csr(np.arange(len(nodes) + 1), nodes, count)
