"""The edge task's inputs, batches and baselines."""

from collections.abc import Iterator
from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from edgewise.errors import InputError
from edgewise.graph import Graph
from edgewise.io.encoding import Schema, first_columns
from edgewise.sampling import receptive_field
from edgewise.settings import Settings
from edgewise.sparse import Edges
from edgewise.sparse.features import densified, take_rows
from edgewise.sparse.gathered import Gathered
from edgewise.tasks import layerwise, networks, trees
from edgewise.tasks.edge.averages import Averages
from edgewise.tasks.edge.feeds import AT_ONCE, Period, Piecemeal, picking
from edgewise.tasks.edge.history import COUNTS, GROUPS, History, days
from edgewise.tasks.edge.network import EdgeNetwork
from edgewise.tasks.edge.snapshots import Snapshots
from edgewise.tasks.link import ends as stacked
from edgewise.tasks.link import paths
from edgewise.tasks.networks import Layer, is_featured, own_width
from edgewise.tasks.run import NO_GRAPH
from edgewise.tasks.task import Batch, Constant, Feed, Task, refuse_idle

_RECIPE = {"hidden": 32, "dropout": 0.2, "lr": 0.01, "weight_decay": 1e-4, "patience": 20}
_STEPS, _STEP_ROWS = 8, 2048  # an epoch without times has at most so many steps, of at least so many rows
_CLOCK = 4
_OF_RULES = {"constant": (), "trees": ("order", "label_inputs", "epochs"), "averages": ("label_inputs",)}
_WIDEST = 64  # features of a node, or of the other rows, beyond which trees get no means of them


class _Part(NamedTuple):
    """The rows at the positions `at`, with what the network needs of their snapshot."""

    at: Tensor
    x: Tensor
    nodes: (
        Tensor | None
    )  # the rows of `x` to read in place: a copy for each part could hold it many times over
    edges: Any
    ends: list[Edges]
    row: Tensor

    def outputs(self, net: EdgeNetwork) -> Tensor:
        x = self.x if self.nodes is None else Gathered(self.x, self.nodes)
        return net(x, self.edges, self.ends, self.row)


class EdgeTask(Task):
    rules = {"constant": Constant, "trees": trees.Trees, "averages": Averages}  # noqa: RUF012
    fitting = True

    @classmethod
    def network(cls, settings: Settings, layer: Layer | None, schema: Schema, out_dim: int) -> nn.Module:
        hidden, blind = settings.hidden or 1, settings.model == "mlp"
        stack = networks.stack(settings, layer, schema, stacked.in_width(settings, schema), hidden)
        row_dim = _row_width(schema) + (COUNTS + 1) * (not blind)
        row_dim += GROUPS * (out_dim + 1) * bool(settings.label_inputs)
        return EdgeNetwork(stack, hidden, row_dim, out_dim, settings.dropout or 0.0)

    def completed(self, settings: Settings) -> Settings:
        if settings.model == "averages":
            if settings.label_inputs is False:
                raise InputError("The model averages reads the known labels alone. Choose another --model.")
            settings = settings.replace(label_inputs=True)
        if settings.model in self.rules:
            refuse_idle(settings, _OF_RULES[settings.model])
            return settings
        if settings.model == "spectral" and self.graph.rows.time is not None:
            raise InputError(
                "A spectral layer belongs to one graph, and with times each period has its own. "
                "Use --model cheb, or --time none."
            )
        rows = len(self.graph.rows)
        epochs = int(np.clip(8000 / max(rows, 1) ** 0.5, 30, 200))
        return super().completed(stacked.checked(settings).filled(_RECIPE | {"epochs": epochs}))

    def sized(self, settings: Settings, rows: int) -> Settings:
        if settings.model in self.rules:
            return settings
        # A step's rows each hold about three times what a node's output does.
        out_dim = int((settings.hidden or 1) * (1 + 3 * rows / _STEPS / max(self.graph.n_nodes, 1)))
        return stacked.sized(settings, self.graph, self.schema, out_dim, self.layer)

    def feed(self, net: Any, settings: Settings, rows: np.ndarray, known: Tensor) -> Feed:
        """In training, a step for each part in random order. Otherwise one batch."""
        row = torch.from_numpy(self._described(settings, rows, known, settings.model != "mlp"))
        pairs = np.stack([self.graph.rows.src[rows], self.graph.rows.dst[rows]])
        periods, samples = list(self._periods(settings, rows)), stacked.samples(net.stack, settings)
        large = any(stacked.by_layers(net.stack, graph, settings) for graph, _ in periods)
        piecemeal = Piecemeal(net, settings, periods, pairs, row, self.device)
        most = (not samples and settings.batch_size) or max(_STEP_ROWS, -(-len(rows) // _STEPS))
        cut = cache(lambda size: list(self._parts(periods, pairs, row, size, net.stack.hops)))

        def batches() -> Iterator[Batch]:
            if samples if net.training else large:
                yield from piecemeal.training() if net.training else piecemeal.exact()
            elif net.training:
                parts = cut(most)
                for k in torch.randperm(len(parts)).tolist():
                    yield Batch(parts[k].outputs(net), parts[k].at)
            else:
                parts = cut(max(most, AT_ONCE))  # each takes a pass of the stack
                outputs = torch.cat([part.outputs(net) for part in parts])
                yield Batch(outputs[torch.cat([part.at for part in parts]).argsort()])

        return batches

    def table(self, settings: Settings, rows: np.ndarray, known: Tensor) -> np.ndarray:
        """The row and its ends' own features; then the history, and their means over each hop."""
        table, hops, own = self.graph.rows, settings.order or 0, self._own_features
        ends = [torch.from_numpy(nodes[rows]).long() for nodes in (table.src, table.dst)]
        columns = [self._described(settings, rows, known, bool(hops))]
        if own.shape[1] <= trees.MOST_FEATURES:
            at_src, at_dst = (densified(take_rows(own, nodes)).numpy() for nodes in ends)
            columns += [at_src, at_dst, *[at_src - at_dst] * (own.shape[1] <= _WIDEST)]
        if hops:
            columns += [self._usual[rows], self._around(rows, ends, hops)]
        return np.hstack(columns)

    def baselines(self) -> dict[str, list[dict[str, Any]]]:
        schema, dated = self.schema, self._dated
        featured = is_featured(schema) or _row_width(schema) > _CLOCK or dated
        blind: list[dict[str, Any]] = [
            {"model": "mlp", "patience": 10},
            *[{"model": "trees"}] * self._suits_trees,
        ]
        plans = {NO_GRAPH: blind} if featured else {}
        return plans | ({"node averages": [{"model": "averages"}]} if self._few_outputs else {})

    def portfolio(self, known: Tensor) -> list[dict[str, Any]]:
        labels = {"label_inputs": self._few_outputs}
        reader = "gine" if self.schema.edge_width else "gcn"
        return [
            *[{"model": "trees", "order": 1} | labels] * self._suits_trees,
            {"model": "sage"} | labels,
            {"model": "sage", "hidden": 64},
            {"model": "mlp"} | labels,
            {"model": reader, "norm": "layer", "residual": "linear"} | labels,
            *[{"model": "trees", "order": 2}] * self._suits_trees,
        ]

    def label_means(self, known: Tensor) -> np.ndarray:
        """For every row, its groups' mean of the known labels of other rows, and how many those are."""
        ideal, present = self.objective.ideal(known)
        key = present.any(1).numpy().tobytes()
        if key not in self._memo:
            self._memo[key] = self.history.labels(ideal.numpy(), present.any(1).numpy())
        return self._memo[key]

    @cached_property
    def history(self) -> History:
        return History(self.graph.rows, 0 if self.fitting else None)

    @cached_property
    def snapshots(self) -> Snapshots:
        return Snapshots(self.graph, self.schema, self.history.rank)

    @property
    def _few_outputs(self) -> bool:
        """Known labels take six numbers a row for each output."""
        return self.objective.width <= trees.MOST_OUTPUTS

    @property
    def _suits_trees(self) -> bool:
        return trees.suit(_row_width(self.schema) + own_width(self.schema), self.objective.width)

    @property
    def _dated(self) -> bool:
        return self.graph.rows.time is not None and self.graph.rows.time.dtype.kind == "M"

    @cached_property
    def _own_features(self) -> Tensor:
        assert self.graph.x is not None
        return first_columns(self.graph.x, own_width(self.schema))

    @cached_property
    def _row_features(self) -> np.ndarray:
        """A row's encoded columns, weight and kind, and then its time of day and of the week."""
        rows, schema = self.graph.rows, self.schema
        columns: list[Any] = [rows.features] if schema.edge_width else []
        if schema.weighted:
            columns.append(np.arcsinh(np.asarray(rows.weight))[:, None])
        if schema.edge_kinds:
            columns.append(np.asarray(rows.kind)[:, None] == np.arange(_kind_width(schema)))
        clock = np.zeros((len(rows), _CLOCK))
        if self._dated:
            angles = 2 * np.pi * (days(np.asarray(rows.time))[:, None] / [1, 7] % 1)
            clock = np.hstack([np.sin(angles), np.cos(angles)])
        return np.hstack([*columns, clock], dtype=np.float32)

    @cached_property
    def _structure(self) -> np.ndarray:
        """The history's counts, and the logarithm of the ends' common neighbours."""
        table, common = self.graph.rows, np.zeros(len(self.graph.rows), np.float32)
        for size, at in self.snapshots.of(np.arange(len(table))):
            seen = table if (rank := self.snapshots.rank) is None else table.take(np.flatnonzero(rank < size))
            ends = (torch.from_numpy(nodes[at]).long() for nodes in (table.src, table.dst))
            common[at] = paths.common_neighbors(
                paths.simple(seen.src, seen.dst, table.n_nodes), *ends
            ).degree()
        return np.column_stack([self.history.counts() / 2, np.log1p(common)])

    @cached_property
    def _usual(self) -> np.ndarray:
        """How a row's features differ from those of its source's rows, and of its destination's."""
        own = self._row_features[:, : min(_row_width(self.schema) - _CLOCK, _WIDEST)]
        means = self.history.means(own, groups=2)
        return np.hstack([means, np.tile(own, 2) - means])

    def _around(self, rows: np.ndarray, ends: list[Tensor], hops: int) -> np.ndarray:
        """Each end's mean of its neighbours' own features, at each hop."""
        own = self._own_features
        own = densified(own) if own.shape[1] <= _WIDEST else torch.zeros(len(own), 0)
        out = torch.zeros(len(rows), hops, 2, own.shape[1])
        for size, at in self.snapshots.of(rows) if own.shape[1] else ():
            edges, spread = self.snapshots[size].edges.unweighted(), own
            for hop in range(hops):
                spread = edges.mean(spread)
                out[at, hop] = torch.stack([spread[nodes[at]] for nodes in ends], 1)
        return out.flatten(1).numpy()

    def _described(self, settings: Settings, rows: np.ndarray, known: Tensor, structure: bool) -> np.ndarray:
        columns = [self._row_features, *([self._structure] if structure else [])]
        columns += [self.label_means(known)] if settings.label_inputs else []
        return np.hstack([each[rows] for each in columns])

    def _periods(self, settings: Settings, rows: np.ndarray) -> Iterator[Period]:
        blind = settings.model == "mlp"
        for size, at in [(-1, np.arange(len(rows)))] if blind else self.snapshots.of(rows):
            if (key := (size, blind, settings.positional, settings.positional_dim)) not in self._memo:
                graph = self.graph.with_features(self._own_features) if blind else self.snapshots[size]
                self._memo[key] = Graph(graph.edges, networks.inputs(graph, settings), name=graph.name)
            yield Period(self._memo[key], torch.from_numpy(at))

    def _parts(
        self, periods: list[Period], pairs: np.ndarray, row: Tensor, most: int, hops: int | None
    ) -> Iterator[_Part]:
        device = self.device
        for graph, every in periods:
            assert graph.x is not None
            x, edges = graph.x.to(device), graph.edges.to(device)
            order = np.random.default_rng(0).permutation(every.numpy())
            for at in np.array_split(order, -(-len(every) // most)):
                nodes, place = np.unique(ends := pairs[:, at], return_inverse=True)
                blocks: Any
                inputs, field, blocks, count = x, None, edges, graph.n_nodes
                if hops is not None and 2 * len(nodes) < count:  # few enough to pay for blocks of their own
                    field, found = receptive_field(edges, torch.from_numpy(nodes).long().to(device), hops)
                    ends, count = place.reshape(2, -1), len(nodes)
                    if not layerwise.is_gatherable(x):
                        inputs, field = take_rows(x, field), None
                    blocks = found or Edges.from_pairs([], [], count).to(device)
                maps = [picking(end, count).to(device) for end in ends]
                yield _Part(torch.from_numpy(at).to(device), inputs, field, blocks, maps, row[at].to(device))


def _kind_width(schema: Schema) -> int:
    return min(len(schema.edge_kinds), _WIDEST)


def _row_width(schema: Schema) -> int:
    return schema.edge_width + schema.weighted + _kind_width(schema) + _CLOCK
