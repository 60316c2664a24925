"""The forecasting models: a linear rule, and a network that learns what the rule misses."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from edgewise.errors import InputError
from edgewise.graph import Graph
from edgewise.nn import LAYERS, Linear
from edgewise.nn.temporal import Affinity, EachStep, Exchange, GraphGRU, TemporalConv
from edgewise.nn.temporal_fused import embedded
from edgewise.settings import Settings
from edgewise.sparse import Edges
from edgewise.sparse.dropout import Rectifier
from edgewise.tasks.forecast.windows import Batch, Shape, Windows
from edgewise.tasks.networks import Layer

LINEAR = "linear"
_TRAINING = {"optimizer": "adamw", "lr": 0.004, "weight_decay": 0.05, "schedule": "cosine"}
TCN = _TRAINING | {"hidden": 64, "layers": 2, "dropout": 0.1}
# A layer's name stands for the temporal convolutions with that layer between them.
RECIPES: dict[str, dict[str, Any]] = {
    "tcn": TCN,
    "gru": TCN | {"hidden": 32, "layers": 1, "lr": 0.008},
    LINEAR: {},
    **dict.fromkeys(("gcn", "sage", "gat", "gatv2", "transformer", "gin", "cheb"), TCN),
}
IDENTITY = 16  # numbers that the network learns about each node
_FAR = 8.0  # standard deviations, past which only the linear rule extrapolates
_MOST_NUMBERS, _REFILLS = 10_000_000, 10


class Neighbors(NamedTuple):
    """The edges of each direction among some series.

    `fitted` has each series' place among the fitted ones or -1, unless they are just those.
    """

    edges: Sequence[Edges]
    fitted: Tensor | None

    @classmethod
    def of(
        cls, graph: Graph, nodes: np.ndarray, fitted: np.ndarray | None, directed: bool, device: str
    ) -> "Neighbors":
        if graph.rows.weight is not None and len(negative := np.flatnonzero(graph.rows.weight < 0)):
            raise InputError(
                f"Edge row {negative[0] + 1:,} of {graph.name} has a negative weight, and a forecast takes a "
                "weighted mean of the neighbours. Use absolute values, or add --weight none."
            )
        edges, series = graph.edges.to("cpu"), torch.full((graph.n_nodes + 1,), -1)
        series[torch.tensor(nodes, dtype=torch.long)] = torch.arange(len(nodes))
        src, dst, weight = series[edges.src], series[edges.dst], edges.weight
        keep = (src >= 0) & (dst >= 0) & (src != dst)
        backward = torch.zeros_like(keep)
        if graph.directed and edges is not graph.structure and edges.kind is not None:
            backward = edges.kind >= max(len(graph.rows.kinds), 1)
        masks = [keep & ~backward, keep & backward] if directed else [keep]
        # In one order however the nodes were numbered, so that the sums round alike.
        order = (dst * len(nodes) + src).argsort(stable=True)
        parts = [
            Edges.from_pairs(src[at], dst[at], len(nodes), None if weight is None else weight[at].float())
            for at in (order[mask[order]] for mask in masks)
        ]
        places = None if fitted is None else torch.tensor(fitted, dtype=torch.long, device=device)
        return cls([part.to(device) for part in parts], places)


class Rule(nn.Module):
    """One ridge regression for all nodes, of the change ahead on a node's own window and context."""

    weight: Tensor
    bias: Tensor

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.lookback = shape.lookback
        self.register_buffer("weight", torch.zeros(shape.lookback + shape.context, shape.horizon))
        self.register_buffer("bias", torch.zeros(shape.horizon))

    def forward(self, batch: Batch, neighbors: Neighbors | None = None) -> Tensor:
        ahead = (batch.last + self.bias).flatten(0, 1)
        ahead.addmm_(batch.changes.flatten(0, 1), self.weight[: self.lookback])
        ahead.addmm_(batch.context.flatten(0, 1), self.weight[self.lookback :])
        return ahead.unflatten(0, batch.last.shape[:2])

    def fit(self, windows: Windows, origins: Tensor) -> "Rule":
        origins = spaced(origins, _MOST_NUMBERS // (windows.nodes * sum(self.weight.shape)))
        batch, weight = windows.batch(origins), windows.spread[:, None, None]
        x = torch.cat([batch.changes, batch.context, torch.ones_like(batch.last)], 2) * weight
        x, y = (
            each.flatten(0, 1).cpu().double() for each in (x, (windows.truth(origins) - batch.last) * weight)
        )
        used = ~y.isnan().all(1)
        x, y = x[used], y[used]
        penalty = x.shape[1] * x[:, -1].square().mean().nan_to_num(1.0) / 10 + 1e-12
        inverse = torch.linalg.inv(x.T @ x + penalty * torch.eye(x.shape[1]))
        blank, solution = y.isnan(), x.new_zeros(x.shape[1], y.shape[1])
        # Filling each missing target with its own forecast converges on the fit to the known ones.
        for _ in range(_REFILLS if blank.any() else 1):
            solution = inverse @ (x.T @ y.where(~blank, x @ solution))
        self.weight.copy_(solution[:-1])
        self.bias.copy_(solution[-1])
        return self


class Network(nn.Module):
    """The rule's forecast plus a correction, which starts at zero. With no `directions` it reads no edge."""

    def __init__(
        self, settings: Settings, layer: Layer | None, shape: Shape, nodes: int, directions: int
    ) -> None:
        super().__init__()
        width: Any = settings.hidden
        layer, self.directions = layer or LAYERS.get(settings.model), directions
        exchanges = [
            EachStep(layer, width, directions) if layer else Exchange(width, directions)
            for _ in range(settings.layers or 1)
        ]
        self.affinity = Affinity(IDENTITY, len(exchanges), directions) if directions and not layer else None
        self.rule = Rule(shape)
        self.body = (GraphGRU if settings.model == "gru" else TemporalConv)(
            width, exchanges, settings.dropout or 0
        )
        self.patch = -(-shape.lookback // self.body.steps)
        self.identity = nn.Parameter(0.3 * torch.randn(nodes, IDENTITY))
        self.window = Linear(2 * self.patch, width, bias=False)
        self.context, self.node = Linear(shape.context, width, bias=False), Linear(IDENTITY, width)
        self.hidden, self.out = Linear(width, width, bias=False), Linear(width, shape.horizon)
        nn.init.zeros_(self.out.weight)

    def forward(self, batch: Batch, neighbors: Neighbors) -> Tensor:
        z: Tensor = self.identity
        if neighbors.fitted is not None:
            z = pad(z, (0, 0, 0, 1))[neighbors.fitted]  # a new node is nobody in particular
        edges = neighbors.edges[: self.directions]
        layers = self.affinity(edges, z) if self.affinity else [edges] * len(self.body.exchanges)
        h, context = embedded(self.inputs(batch), self.window.weight, self.context.weight, self.node(z))
        h, plain = self.hidden(self.body(h, layers), onto=context, then=Rectifier()), self.rule(batch)
        return self.out(h, onto=plain.flatten(0, 1)).view(plain.shape)

    def inputs(self, batch: Batch) -> tuple[Tensor, ...]:
        """The readings and their gaps with a row for each step of the body, and one for each window."""
        early = self.patch * self.body.steps - batch.changes.shape[2]
        parts = (pad(x, (early, 0)) if early else x for x in (batch.changes.clamp(-_FAR, _FAR), batch.gaps))
        return *(part.reshape(-1, self.patch) for part in parts), batch.context.clamp(-_FAR, _FAR).flatten(
            0, 1
        )


def spaced(origins: Tensor, most: int) -> Tensor:
    """At most so many, and at least one. They are a fixed sample, as a stride could fall in with a season."""
    if len(origins) <= most:
        return origins
    return origins[np.sort(np.random.default_rng(0).choice(len(origins), max(most, 1), replace=False))]
