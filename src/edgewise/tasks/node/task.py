"""The node task's networks, batches and baselines."""

from functools import cache, cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from edgewise.errors import InputError
from edgewise.io.encoding import Schema, first_columns
from edgewise.nn import GNN
from edgewise.sampling import receptive_field
from edgewise.settings import Settings
from edgewise.sparse import Edges
from edgewise.sparse.features import densified, take_rows
from edgewise.tasks import layerwise, networks, ranks, sizing, trees
from edgewise.tasks.heads import Classes
from edgewise.tasks.networks import Layer, is_featured, own_width
from edgewise.tasks.node import portfolio
from edgewise.tasks.node.feeds import Sampled, Whole
from edgewise.tasks.node.propagation import Propagation, neighbor_labels, ties
from edgewise.tasks.node.signals import Consistency, LabelInputs
from edgewise.tasks.run import NO_GRAPH
from edgewise.tasks.task import Constant, Feed, Task, refuse_idle

_MOST_HOPS, _WORTHWHILE = 4, 0.7  # blocks must leave out three tenths of the work to pay for their memory
_ALWAYS_SPREAD = 10**6  # edges, below which label propagation takes too little memory to matter
FEW = 0.01  # of the nodes
_OF_RULES = {
    "constant": set(),
    "trees": {"order", "label_inputs", "epochs"},
    "propagation": {"order", "alpha"},
}


class NodeTask(Task):
    rules = {"constant": Constant, "trees": trees.Trees, "propagation": Propagation}  # noqa: RUF012

    @classmethod
    def network(cls, settings: Settings, layer: Layer | None, schema: Schema, out_dim: int) -> nn.Module:
        return networks.stack(settings, layer, schema, _in_width(settings, schema, out_dim), out_dim)

    def feed(self, net: Any, settings: Settings, rows: np.ndarray, known: Tensor) -> Feed:
        if not sizing.is_sampled(settings):
            return self._whole(net, settings, rows, known)
        whole = cache(lambda: self._whole(net, settings, rows, known))  # never built for the training rows
        exact = None if self.validates_roughly(settings) else lambda: whole()()
        graph = self.graph.with_features(self.inputs(settings))
        return Sampled(net, graph, settings, rows, self.device, exact)

    def completed(self, settings: Settings) -> Settings:
        if settings.model in self.rules:
            refuse_idle(settings, _OF_RULES[settings.model])
        elif sizing.is_sampled(settings):
            settings = sizing.with_fanout(settings)
        return super().completed(settings)

    def sized(self, settings: Settings, rows: int) -> Settings:
        if settings.model in self.rules:
            return settings
        size = self._size(settings)
        rows_alone = size._replace(nodes=rows, edges=0)
        if settings.model == "mlp" and self._fits(settings, rows_alone, training=True):
            return settings
        graph = self.graph.with_features(self._features(False))
        return sizing.sized(settings, graph, size.in_dim, size.out_dim, self.layer, walks=True)

    def repeats(self, settings: Settings) -> bool:
        return not (sizing.is_sampled(settings) or settings.consistency or self.layer)

    def validates_roughly(self, settings: Settings) -> bool:
        return sizing.is_sampled(settings) and not self._fits(settings, self._size(settings))

    def outputs(self, model: nn.Module, settings: Settings, rows: np.ndarray, known: Tensor) -> Tensor:
        if not isinstance(model, GNN) or not len(rows):
            return super().outputs(model, settings, rows, known)
        model.to(self.device).eval()
        few = model.hops is None and len(rows) < FEW * self.graph.n_nodes
        if model.reach is not None and (few or not self._fits(settings, self._size(settings))):
            x, edges, room = self._told(settings, known), self.graph.edges, sizing.room_to_predict()
            if len(rows) < FEW * self.graph.n_nodes or not model.reach or settings.label_inputs:
                return layerwise.outputs(model, x, edges, room, rows)
            # So many rows depend on nearly every node, so one pass serves the validation and the test.
            if model not in self._memo:
                self._memo[model] = layerwise.outputs(model, x, edges, room)
            return layerwise.picked(self._memo[model], rows)
        with torch.no_grad():
            return next(self._whole(model, settings, rows, known)()).outputs.cpu()

    def embed(self, net: Any, settings: Settings, known: Tensor) -> Tensor:
        x, net = self._told(settings, known), net.to(self.device).eval()
        if net.reach is not None and not self._fits(settings, self._size(settings)):
            return layerwise.outputs(net, x, self.graph.edges, sizing.room_to_predict(), embed=True)
        return net.embed(x.to(self.device), self.edges)

    def _whole(self, net: Any, settings: Settings, rows: np.ndarray, known: Tensor) -> Whole:
        """One batch: only the part of the graph that these rows depend on, where that is much less."""
        wanted, x = torch.from_numpy(rows).to(self.device), self._placed(settings)
        consistency = self._consistency(settings)
        nodes, edges = (None, self.edges) if consistency else self._field(rows, net.hops)
        whole, (x, at) = x, (x, wanted) if nodes is None else (take_rows(x, nodes), None)
        labels = self._label_inputs(x, known, nodes, whole) if settings.label_inputs else None
        return Whole(net, x, edges, len(rows), at, labels, consistency)

    def _size(self, settings: Settings) -> sizing.Size:
        graph, width = self.graph.with_features(self._features(False)), self.objective.width
        return sizing.Size.of(graph, _in_width(settings, self.schema, width), width)

    def _fits(self, settings: Settings, size: sizing.Size, training: bool = False) -> bool:
        room = sizing.room() if training else sizing.room_to_predict()
        return sizing.need(settings, size, training) <= room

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
        size = sizing.Size.of(self.graph, 0, 3 * self.objective.width)
        affordable = self._fits(Settings(), size) or len(self.graph.edges) < _ALWAYS_SPREAD
        groups = {
            NO_GRAPH: blind * is_featured(self.schema),
            "label propagation": spreading * affordable,
        }
        return {name: plan for name, plan in groups.items() if plan}

    def portfolio(self, known: Tensor) -> list[dict[str, Any]]:
        plain = super().completed(Settings(model="sage"))
        if ranks.place()[1] > 1 or not self._fits(plain, self._size(plain), training=True):
            return portfolio.sampled(bool(self.schema.edge_width))
        return portfolio.candidates(self.graph, self.schema, self.objective, known)

    @property
    def dense(self) -> bool:
        return self._features(False).layout == torch.strided

    @cached_property
    def edges(self) -> Edges:
        return self.graph.edges.to(self.device)

    def _features(self, blind: bool) -> Tensor:
        x = self.graph.x
        assert x is not None
        return first_columns(x, own_width(self.schema)) if blind and self.schema.structural else x

    def inputs(self, settings: Settings) -> Tensor:
        """The rows that a network takes in, on the CPU."""
        key = (blind := _blind(settings, self.schema)), settings.positional, settings.positional_dim
        if key not in self._memo:
            self._memo[key] = networks.inputs(self.graph.with_features(self._features(blind)), settings)
        return self._memo[key]

    def _placed(self, settings: Settings) -> Tensor:
        """The inputs on the device."""
        if (x := self.inputs(settings)).device == self.device:
            return x
        if (key := id(x)) not in self._memo:
            self._memo[key] = x, x.to(self.device)
        return self._memo[key][1]

    def _told(self, settings: Settings, known: Tensor) -> Tensor:
        """The inputs, with the known labels if the model takes them."""
        x = self.inputs(settings)
        return self._label_inputs(x, known, None, x).x if settings.label_inputs else x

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

    def _label_inputs(self, x: Tensor, known: Tensor, nodes: Tensor | None, whole: Tensor) -> LabelInputs:
        return LabelInputs(x, self.objective.ideal(known if nodes is None else known[nodes.cpu()])[0], whole)

    def _consistency(self, settings: Settings) -> Consistency | None:
        if settings.consistency and [type(head) for head in self.objective.heads] != [Classes]:
            raise InputError("consistency needs a single target of classes.")
        return Consistency(settings.consistency) if settings.consistency else None


def _in_width(settings: Settings, schema: Schema, out_dim: int) -> int:
    width = own_width(schema) if _blind(settings, schema) else schema.width
    return networks.in_width(width, settings) + out_dim * bool(settings.label_inputs)


def _blind(settings: Settings, schema: Schema) -> bool:
    """Whether a model reads no edge, and so gets no features that were made from them if it has others."""
    return settings.model in ("mlp", "trees") and not settings.order and is_featured(schema)
