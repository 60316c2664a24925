"""The graph task's networks, batches and baselines."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from edgewise.errors import InputError
from edgewise.graph import Graph
from edgewise.io.encoding import Schema, first_columns
from edgewise.sampling import GraphLoader
from edgewise.sampling.prefetch import prefetched
from edgewise.settings import Settings
from edgewise.sparse import Edges
from edgewise.sparse.features import densified
from edgewise.tasks import networks, trees
from edgewise.tasks.graphs import recipes
from edgewise.tasks.graphs.network import GraphNetwork
from edgewise.tasks.graphs.subtrees import Subtrees
from edgewise.tasks.networks import Layer, own_width
from edgewise.tasks.run import NO_GRAPH
from edgewise.tasks.task import Batch, Constant, Feed, Task

_SCORED_NODES = 1 << 13  # in a batch that is only scored


class GraphTask(Task):
    rules = {"constant": Constant, "trees": trees.Trees, "wl": Subtrees}  # noqa: RUF012

    @classmethod
    def network(cls, settings: Settings, layer: Layer | None, schema: Schema, out_dim: int) -> nn.Module:
        width = max(own_width(schema), 1) if settings.model == "mlp" else schema.width
        return GraphNetwork(settings, layer, schema, networks.in_width(width, settings), out_dim)

    def completed(self, settings: Settings) -> Settings:
        if settings.model == "spectral":
            raise InputError("A spectral layer belongs to one graph. For a collection, use --model cheb.")
        if settings.model not in self.rules:
            settings = recipes.with_graph_recipe(settings, self.graph.n_graphs)
        return super().completed(settings)

    def feed(self, net: Any, settings: Settings, rows: np.ndarray, known: Tensor) -> Feed:
        net.meet(self.sizes[rows].mean())
        scoring = self.scoring(settings, rows)
        # Batches of one size: a last one of a few graphs would jolt the weights and the batch statistics.
        size = -(-len(rows) // -(-len(rows) // (settings.batch_size or 1)))
        training = GraphLoader(self._inputs(settings), rows, size, shuffle=True)
        place = torch.zeros(self.graph.n_graphs, dtype=torch.long)
        place[rows] = torch.arange(len(rows))
        place = place.to(self.device)

        def batches() -> Iterator[Batch]:
            for batch in prefetched(training if net.training else scoring, self.device):
                yield Batch(net(batch.x, batch.edges), place[batch.graphs])

        return batches

    def scoring(self, settings: Settings, rows: np.ndarray) -> GraphLoader:
        """These graphs in their order, on the CPU."""
        size = max(int(_SCORED_NODES / max(self.sizes[rows].mean(), 1)), 1)
        return GraphLoader(self._inputs(settings), rows, size)

    def table(self, settings: Settings, rows: np.ndarray, known: Tensor) -> np.ndarray:
        """The size and the pooled features; then those of the edges, and of the neighbours at each hop."""
        edges = self.graph.edges
        pooling, x = edges.pooling(), densified(self._features(blind=not settings.order))
        columns = [pooling.degree()[:, None], *_pooled(pooling, x)]
        if settings.order:
            plain, spread = edges.unweighted(), x
            own = [plain.degree()[:, None] - 2, edges.degree().float()[:, None]]  # the first counts the rings
            own += [] if edges.features is None else [plain.reduce(edges.features)]
            own += [part.degree().float()[:, None] for part in edges.by_kind(self.schema.kinds)[:8]]
            columns += _pooled(pooling, torch.cat(own, 1))
            for _ in range(settings.order):
                spread = plain.sum(spread)
                columns += [pooling.sum(x * spread), pooling.max(spread)]
        return torch.cat(columns, 1)[rows].numpy()

    def baselines(self) -> dict[str, list[dict[str, Any]]]:
        width = own_width(self.schema)
        blind: list[dict[str, Any]] = [{"model": "trees"}] * trees.suit(3 * width + 1, self.objective.width)
        # A step on so few rows costs the same whatever their number, so an epoch keeps to about 64 steps.
        mlp = {"model": "mlp", "epochs": 30, "batch_size": int(np.clip(self.graph.n_graphs // 80, 64, 1024))}
        return {NO_GRAPH: blind + [mlp] * bool(width or not blind)}

    def portfolio(self, known: Tensor) -> list[dict[str, Any]]:
        width = 7 * self.schema.width + 3 * self.schema.edge_width
        return recipes.candidates(self.schema, trees.suit(width, self.objective.width))

    @cached_property
    def sizes(self) -> np.ndarray:
        assert self.graph.offsets is not None
        return np.diff(self.graph.offsets)

    def _features(self, blind: bool) -> Tensor:
        """A model without structure gets nothing that was made from the edges."""
        x, width = self.graph.x, own_width(self.schema)
        assert x is not None
        if not blind or width == self.schema.width:
            return x
        return first_columns(x, width) if width else torch.ones(len(x), 1)

    def _inputs(self, settings: Settings) -> Graph:
        key = (blind := settings.model == "mlp"), settings.positional, settings.positional_dim
        if key not in self._memo:
            graph = Graph(self.graph.edges, self._features(blind), offsets=self.graph.offsets)
            self._memo[key] = graph.with_features(networks.inputs(graph, settings))
        return self._memo[key]


def _pooled(pooling: Edges, x: Tensor) -> list[Tensor]:
    return [pooling.sum(x), pooling.mean(x), pooling.max(x)]
