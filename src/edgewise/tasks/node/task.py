"""The node task's networks, batches and baselines."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from edgewise.errors import InputError
from edgewise.io.encoding import Schema
from edgewise.sampling import NeighborLoader, receptive_field
from edgewise.sampling.neighbors import ALL
from edgewise.settings import Settings
from edgewise.sparse import Edges
from edgewise.sparse.checks import as_features
from edgewise.sparse.features import densified, take_rows
from edgewise.tasks import networks, trees
from edgewise.tasks.heads import Classes
from edgewise.tasks.networks import Layer
from edgewise.tasks.node import portfolio
from edgewise.tasks.node.propagation import Propagation, neighbor_labels, ties
from edgewise.tasks.node.signals import Consistency, LabelInputs
from edgewise.tasks.run import NO_GRAPH
from edgewise.tasks.task import Batch, Constant, Feed, Task, refuse_idle

_MOST_HOPS, _WORTHWHILE = 4, 0.7  # blocks must leave out three tenths of the work to pay for their memory
_BATCH = 1024
_OF_RULES = {
    "constant": set(),
    "trees": {"order", "label_inputs", "epochs"},
    "propagation": {"order", "alpha"},
}


class NodeTask(Task):
    rules = {"constant": Constant, "trees": trees.Trees, "propagation": Propagation}  # noqa: RUF012

    @classmethod
    def network(cls, settings: Settings, layer: Layer | None, schema: Schema, out_dim: int) -> nn.Module:
        width = own_width(schema) if _blind(settings, schema) else schema.width
        width = networks.in_width(width, settings) + out_dim * bool(settings.label_inputs)
        return networks.network(settings, layer, width, out_dim, schema.edge_width, schema.kinds)

    def feed(self, net: Any, settings: Settings, rows: np.ndarray, known: Tensor) -> Feed:
        whole = self._whole(net, settings, rows, known)
        if not settings.fanout and not settings.batch_size:
            return whole
        graph = self.graph.with_features(self._inputs(settings))
        loader = NeighborLoader(
            graph, rows, settings.fanout or [ALL] * net.depth, settings.batch_size or _BATCH
        )

        def sampled() -> Iterator[Batch]:
            for batch in (each.to(self.device) for each in loader):
                yield Batch(net(batch.x, batch.edges), batch.positions)

        return lambda: sampled() if net.training else whole()

    def completed(self, settings: Settings) -> Settings:
        if settings.model in self.rules:
            refuse_idle(settings, _OF_RULES[settings.model])
        elif settings.fanout or settings.batch_size:
            if settings.label_inputs or settings.consistency:
                raise InputError(
                    "Label inputs and consistency need the whole graph, so they cannot be sampled."
                )
            settings = settings.filled({"layers": len(settings.fanout)} if settings.fanout else {})
            if settings.fanout and settings.layers != len(settings.fanout):
                raise InputError(
                    f"{settings.layers} layers need as many fan-outs, not {len(settings.fanout)}."
                )
        return super().completed(settings)

    def _whole(self, net: Any, settings: Settings, rows: np.ndarray, known: Tensor) -> Feed:
        """One batch: only the part of the graph that these rows depend on, where that is much less."""
        wanted, x = torch.from_numpy(rows).to(self.device), self._inputs(settings)
        consistency = self._consistency(settings)
        nodes, edges = (None, self.edges) if consistency else self._field(rows, net.hops)
        x, at = (x, wanted) if nodes is None else (take_rows(x, nodes), None)
        labels = self._label_inputs(x, known, nodes) if settings.label_inputs else None

        def batches() -> Iterator[Batch]:
            scored: Any = slice(None)
            inputs = x if labels is None else labels.x
            if labels is not None and net.training:
                scored = torch.randperm(len(rows), device=self.device)[
                    : max(round(labels.HIDDEN * len(rows)), 1)
                ]
                inputs = labels.hiding(scored if at is None else at[scored])
            outputs = net(inputs, edges)
            penalty = consistency(outputs) if consistency and net.training else None
            yield Batch(
                outputs[scored] if at is None else outputs.index_select(0, at[scored]), scored, penalty
            )

        return batches

    def embed(self, net: Any, settings: Settings, known: Tensor) -> Tensor:
        x = self._inputs(settings)
        x = self._label_inputs(x, known, None).x if settings.label_inputs else x
        return net.to(self.device).eval().embed(x, self.edges)

    def table(self, settings: Settings, rows: np.ndarray, known: Tensor) -> np.ndarray:
        """The features; then their mean at each hop, their maximum and minimum at one, and the degree."""
        x, hops = densified(self._features(_blind(settings, self.schema))), settings.order or 0
        columns = [x[rows]]
        if hops:
            edges, spread = ties(self.graph), x
            for part in edges.by_kind(self.schema.kinds) if 1 < self.schema.kinds <= 4 else []:
                columns += [part.mean(x)[rows], part.degree().float()[rows, None]]
            columns += [(spread := edges.mean(spread))[rows] for _ in range(hops)]
            columns += [edges.unweighted().max(x)[rows], edges.unweighted().min(x)[rows]]
            columns += [each.degree().float()[rows, None] for each in (edges, edges.unweighted())]
            if edges.features is not None:
                columns += [
                    edges.unweighted().reduce(edges.features, how)[rows] for how in ("mean", "sum", "max")
                ]
        if settings.label_inputs:
            columns.append(neighbor_labels(self.graph, self.objective, known)[rows])
        return torch.cat(columns, 1).numpy()

    def baselines(self) -> dict[str, list[dict[str, Any]]]:
        width = own_width(self.schema)
        blind = [{"model": "mlp", "epochs": 200, "patience": 30}]
        blind += [{"model": "trees"}] * trees.suit(width * self.dense, self.objective.width)
        spreading = [{"model": "propagation", "alpha": alpha} for alpha in (0.5, 0.9, 0.99)]
        return ({NO_GRAPH: blind} if width > len(self.schema.types) else {}) | {
            "label propagation": spreading
        }

    def portfolio(self, known: Tensor) -> list[dict[str, Any]]:
        return portfolio.candidates(self.graph, self.schema, self.objective, known)

    @property
    def dense(self) -> bool:
        return self._features(False).layout == torch.strided

    @cached_property
    def edges(self) -> Edges:
        return self.graph.edges.to(self.device)

    @cached_property
    def _memo(self) -> dict[Any, Any]:
        """What the candidates of a search share."""
        return {}

    def _features(self, blind: bool) -> Tensor:
        x = self.graph.x
        assert x is not None
        return first_columns(x, own_width(self.schema)) if blind and self.schema.structural else x

    def _inputs(self, settings: Settings) -> Tensor:
        key = (blind := _blind(settings, self.schema)), settings.positional, settings.positional_dim
        if key not in self._memo:
            self._memo[key] = networks.inputs(self.graph.with_features(self._features(blind)), settings).to(
                self.device
            )
        return self._memo[key]

    def _field(self, rows: np.ndarray, hops: int | None) -> tuple[Tensor | None, Any]:
        if hops is None or hops > _MOST_HOPS or len(rows) == self.graph.n_nodes:
            return None, self.edges
        if (key := (rows.tobytes(), hops)) not in self._memo:
            blocks: Any
            nodes, blocks = receptive_field(self.edges, torch.from_numpy(rows).to(self.device), hops)
            work, whole = sum(len(b) + b.n_src for b in blocks), hops * (len(self.edges) + self.edges.n_src)
            blocks = blocks or Edges.from_pairs([], [], len(nodes)).to(self.device)
            self._memo[key] = (nodes, blocks) if work <= _WORTHWHILE * whole else (None, self.edges)
        return self._memo[key]

    def _label_inputs(self, x: Tensor, known: Tensor, nodes: Tensor | None) -> LabelInputs:
        return LabelInputs(x, self.objective.ideal(known if nodes is None else known[nodes.cpu()])[0])

    def _consistency(self, settings: Settings) -> Consistency | None:
        if settings.consistency and [type(head) for head in self.objective.heads] != [Classes]:
            raise InputError("consistency needs a single target of classes.")
        return Consistency(settings.consistency) if settings.consistency else None


def own_width(schema: Schema) -> int:
    """How many of the features, which come first, owe nothing to the edges."""
    return schema.width - schema.positions - (schema.profile.width if schema.profile else 0)


def first_columns(x: Tensor, width: int) -> Tensor:
    if x.layout == torch.strided:
        return x[:, :width].contiguous()
    return as_features(x.to_sparse_coo().narrow_copy(1, 0, width))


def _blind(settings: Settings, schema: Schema) -> bool:
    """Whether a model reads no edge, and so gets no features that were made from them if it has others."""
    return settings.model in ("mlp", "trees") and not settings.order and own_width(schema) > len(schema.types)
