"""The network that gives the odds of each decision of a `Growth`."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import one_hot

from edgewise.nn.linear import Linear
from edgewise.settings import Settings
from edgewise.sparse import Edges
from edgewise.tasks import networks
from edgewise.tasks.generate.growth import widths
from edgewise.tasks.generate.typed import Array


class Builder(nn.Module):
    """Messages pass only from earlier nodes to later ones, so one pass serves every step of a graph.

    Args:
        mirror: Each kind of pair as its other end sees it, with 0 for no edge.
        most_edges: The highest degree that a node can have.
    """

    def __init__(
        self, settings: Settings, layer: networks.Layer | None, n_types: int, mirror: Array, most_edges: int
    ) -> None:
        super().__init__()
        assert settings.hidden is not None
        self.n_types, self.mirror, self.most_edges, self.device = n_types, mirror, most_edges, settings.device
        (before, offer, joined, node), d = widths(n_types, mirror), settings.hidden
        self.node_width = node
        self.layers = networks.network(settings, layer, node, d, edge_dim=len(mirror))
        # GCN also reads its neighbours' degrees, and a user's layer may read further.
        self.reads_neighbours_alone = layer is None and settings.model != "gcn"
        self.norm, self.scene = nn.LayerNorm(d), _mlp(before + 2 * d, d, 2 * d)
        self.offered, self.offer, self.weigh = Linear(d, d), Linear(offer, d), Linear(d, d)
        self.taken, self.arrived = Linear(len(mirror), d), _mlp(joined + d, d, d)
        self.typed, self.sized = Linear(n_types, d), Linear(d, d)
        self.curve = Linear(d, 4)
        nn.init.zeros_(self.curve.weight)
        self.heads = nn.ModuleList(Linear(d, classes) for classes in (len(mirror), n_types, most_edges + 1))

    def guess(self, decisions: list[Tensor]) -> None:
        """Start as a model that knows only how often each kind, type and degree was decided on."""
        heads: Any = self.heads
        for head, made in zip(heads, decisions, strict=True):
            counts = torch.bincount(made, minlength=len(head.bias)) + 0.1
            head.load_state_dict(
                {"weight": torch.zeros_like(head.weight), "bias": (counts / counts.sum()).log()}
            )

    def states(self, x: Array, later: Array, earlier: Array, kind: Array) -> Tensor:
        """A row for each node, from itself and the nodes before it."""
        edges = Edges.from_pairs(
            earlier, later, len(x), features=np.eye(len(self.mirror), dtype=np.float32)[kind]
        )
        return self.norm(self.layers(self.tensor(x), edges.to(self.device)))

    def scenes(self, before: Array, previous: Tensor, h: Tensor, offers: Edges) -> tuple[Tensor, ...]:
        """What a new node knows of its graph: a row for its offers, and one for its own decisions."""
        return self.scene(torch.cat([self.tensor(before), previous, offers.mean(h)], 1)).chunk(2, 1)

    def kinds(self, scene_and_offered: Tensor, features: Array) -> tuple[Tensor, Tensor]:
        """The logits of each offer's kind, and its hidden row."""
        z = self.weigh(self.offer(self.tensor(features), onto=scene_and_offered).relu()).relu()
        return self.heads[0](z), z

    def messages(self, z: Tensor, kind: Tensor) -> Tensor:
        """What the offers that were taken tell their new nodes."""
        return self.taken(one_hot(kind, len(self.mirror)).float(), onto=z).relu()

    def types(self, scene: Tensor, message: Tensor, joined: Array) -> tuple[Tensor, Tensor]:
        """The logits of each new node's type, and its hidden row. `message` is the mean of its `messages`."""
        u = (scene + self.arrived(torch.cat([self.tensor(joined), message], 1))).relu()
        return self.heads[1](u), u

    def degrees(self, u: Tensor, types: Tensor, prospects: Array) -> Tensor:
        """The logits of each new node's degree, among those that it can reach.

        Each is its own weight plus a smooth curve, which carries what is learned of one degree to the next.
        """
        u = self.sized(u, onto=self.typed(one_hot(types, self.n_types).float())).relu()
        least, most, mean = self.tensor(prospects).T[..., None]
        k = torch.arange(self.most_edges + 1, device=self.device)
        z, more = (k - mean) / (mean + 1).sqrt(), (k - least).clamp(0)
        shapes = torch.stack([z.asinh(), (4 + z**2).sqrt(), more.log1p(), more.sqrt()], 2)
        logits = self.heads[2](u) + (shapes * self.curve(u)[:, None]).sum(2)
        return logits.masked_fill((k < least) | (k > most), -torch.inf)

    def tensor(self, values: Array) -> Tensor:
        return torch.from_numpy(values).to(self.device)


def _mlp(in_dim: int, hidden: int, out_dim: int) -> nn.Module:
    return nn.Sequential(Linear(in_dim, hidden), nn.ReLU(), Linear(hidden, out_dim))
