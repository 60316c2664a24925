"""The passes of a network over some nodes: all at once, or in sampled batches."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

from edgewise import sampling
from edgewise.graph import Graph
from edgewise.sampling.neighbors import ALL
from edgewise.sampling.prefetch import prefetched
from edgewise.settings import Settings
from edgewise.tasks import ranks
from edgewise.tasks.model_file import Tensors
from edgewise.tasks.node.signals import Consistency, LabelInputs
from edgewise.tasks.sizing import BATCH
from edgewise.tasks.task import Batch, Feed


@dataclass
class Whole:
    """One batch. `at` picks the wanted rows among the outputs, unless they are all wanted."""

    net: Any
    x: Tensor
    edges: Any
    count: int
    at: Tensor | None
    labels: LabelInputs | None
    consistency: Consistency | None

    def __call__(self) -> Iterator[Batch]:
        net, at, labels = self.net, self.at, self.labels
        scored: Any = slice(None)
        inputs = self.x if labels is None else labels.x
        if labels is not None and net.training:
            hidden = max(round(labels.HIDDEN * self.count), 1)
            scored = torch.randperm(self.count, device=inputs.device)[:hidden]
            inputs = labels.hiding(scored if at is None else at[scored])
        outputs = net(inputs, self.edges)
        penalty = self.consistency(outputs) if self.consistency and net.training else None
        yield Batch(outputs[scored] if at is None else outputs.index_select(0, at[scored]), scored, penalty)

    def state_dict(self) -> Tensors:
        return self.consistency.state_dict() if self.consistency else {}

    def load_state_dict(self, state: Tensors) -> None:
        if self.consistency:
            self.consistency.load_state_dict({name: each.to(self.x.device) for name, each in state.items()})


@dataclass
class Sampled:
    """Batches to train on. It validates by `exact`, or without that on the same samples each time."""

    net: Any
    graph: Graph
    settings: Settings
    rows: np.ndarray
    device: torch.device
    exact: Feed | None

    def __call__(self) -> Iterator[Batch]:
        if self.net.training:
            return self._training()
        return self.exact() if self.exact else self._estimating()

    def _training(self) -> Iterator[Batch]:
        world = ranks.place()[1]
        for batch in self._batches(self._shuffled):
            # The ranks' gradients are averaged, and their shares of a batch may differ in size.
            share = len(batch.seeds)
            weight = world * share / max(int(ranks.total(torch.tensor(share))), 1)
            yield Batch(self._shared(batch.x, batch.edges)[:share], batch.positions, weight=weight)
        ranks.align(self.net)

    def _estimating(self) -> Iterator[Batch]:
        outputs = torch.zeros(len(self.rows), self.net.stages[-1].out_dim, device=self.device)
        for batch in self._batches(self._loader(seed=self.settings.seed)):
            outputs[batch.positions] = self.net(batch.x, batch.edges)[: len(batch.seeds)]
        yield Batch(ranks.total(outputs))

    def _batches(self, loader: Any) -> Iterator[Any]:
        return prefetched(loader, self.device)

    @cached_property
    def _shared(self) -> Any:
        return ranks.averaging(self.net)

    @cached_property
    def _shuffled(self) -> Any:
        return self._loader(seed=None)

    def _loader(self, seed: int | None) -> Any:
        settings, (rank, world) = self.settings, ranks.place()
        common: Any = {"batch_size": settings.batch_size or BATCH, "seed": seed, "rank": rank, "world": world}
        if settings.sampler in ("clusters", "walks"):
            make = sampling.ClusterLoader if settings.sampler == "clusters" else sampling.WalkLoader
            return make(self.graph, self.rows, **common)
        fanout, weighted = settings.fanout or [ALL] * self.net.depth, settings.sampler == "weighted"
        return sampling.NeighborLoader(self.graph, self.rows, fanout, weighted=weighted, **common)
