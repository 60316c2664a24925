"""The hidden row of each node of some graphs as they grow."""

from copy import deepcopy
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from edgewise.tasks.generate.growth import Growth
from edgewise.tasks.generate.network import Builder
from edgewise.tasks.generate.typed import Array


class States:
    """A node's rows never change once it has arrived, so what each stage gave for it is kept.

    A new node then needs only its neighbours beside it, and not its whole graph.
    """

    def __init__(self, net: Builder, growth: Growth) -> None:
        # The hooks go on a copy, as another thread may be sampling from the same network.
        self.net = deepcopy(net) if net.reads_neighbours_alone else net
        self.growth, self.starts = growth, growth.sizes.cumsum() - growth.sizes
        self.count = int(growth.sizes.sum())
        self.kept: dict[Any, Tensor] = {}
        self.x, self.pairs = np.zeros((self.count, net.node_width), np.float32), np.zeros((3, 0), int)
        self.h = torch.zeros(self.count, *net.norm.normalized_shape, device=net.device)

    def of(self, b: Array, nodes: Array | int) -> Tensor:
        return self.h[self.net.tensor(self.starts[b] + nodes)]

    def add(self, i: int, b: Array, x: Array) -> None:
        """Take in node `i` of these graphs, whose edges are decided."""
        net, new = self.net, self.starts[b] + i
        at, j = np.nonzero(self.growth.kinds[b, i, :i])
        pairs = np.stack([new[at], new[at] - i + j, self.growth.kinds[b[at], i, j]])
        if net.reads_neighbours_alone:
            nodes = np.union1d(new, pairs[1])
        else:
            nodes, pairs = (new[:, None] - np.arange(i, -1, -1)).ravel(), np.hstack([self.pairs, pairs])
            self.pairs = pairs = pairs[:, np.isin(pairs[0], nodes)]
        self.x[new], places = x, net.tensor(np.searchsorted(nodes, new))
        recall = partial(self._recall, net.tensor(nodes), net.tensor(new), places)
        stages: Any = net.layers.stages if net.reads_neighbours_alone else []
        hooks = [stage.register_forward_hook(recall) for stage in stages]
        later, earlier = np.searchsorted(nodes, pairs[:2])
        try:
            h = net.states(self.x[nodes], later, earlier, pairs[2])
        finally:
            for hook in hooks:
                hook.remove()
        self.h[net.tensor(new)] = h[places]

    def _recall(self, nodes: Tensor, new: Tensor, places: Tensor, stage: Any, _: Any, state: Any) -> Any:
        """A stage's output, with the kept rows for the nodes whose own neighbours were left out."""
        if stage not in self.kept:
            self.kept[stage] = state.nodes.new_empty(self.count, state.nodes.shape[1])
        kept = self.kept[stage].index_copy_(0, new, state.nodes.index_select(0, places))
        return state._replace(nodes=kept.index_select(0, nodes))
