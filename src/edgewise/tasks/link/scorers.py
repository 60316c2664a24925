"""The models of a link: rules that count paths, graph autoencoders, and a common-neighbour decoder."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from edgewise.io.encoding import Schema
from edgewise.nn import Linear, dropout
from edgewise.sampling.neighbors import ALL
from edgewise.settings import Settings
from edgewise.tasks import layerwise, networks, sizing
from edgewise.tasks.link import ends, signals
from edgewise.tasks.link.view import Pairs, SomePairs, View
from edgewise.tasks.networks import Layer

Screens = dict[Any, Callable[[Tensor], Tensor]]
"""Quick scores from each of some sources to every target, by which the likeliest links are shortlisted."""


class Scorer(nn.Module, ABC):
    """Scores pairs in two stages: a row `z` for each node, and then a logit for each pair."""

    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self.settings = settings

    def encode(self, view: View) -> Any:
        return None

    def of_some(self, pairs: Pairs, at: Tensor) -> Tensor:
        """In training, the logits of the pairs at these ascending positions."""
        return self(None, SomePairs(pairs, at, None))

    @abstractmethod
    def forward(self, z: Any, pairs: Pairs) -> Tensor: ...

    @abstractmethod
    def screens(self, z: Any, view: View) -> Screens: ...


class Popularity(Scorer):
    """The target's links, times the source's if they are of one type. `alpha` is their half-life."""

    def encode(self, view: View) -> Tensor:
        return view.popularity(self.settings.alpha).add(0.3).log()

    def forward(self, z: Tensor, pairs: Pairs) -> Tensor:
        return z[pairs.dst] if pairs.view.links.bipartite else z[pairs.src] + z[pairs.dst]

    def screens(self, z: Tensor, view: View) -> Screens:
        return {("popular", self.settings.alpha): _same_for_all(view, z)}


class AdamicAdar(Scorer):
    """`Σ 1 / log degree` over the common neighbours (Adamic and Adar, 2003)."""

    def forward(self, z: None, pairs: Pairs) -> Tensor:
        return pairs.common.sum(signals.adamic_adar_weights(pairs.view)).add(0.05).log()

    def screens(self, z: None, view: View) -> Screens:
        return {"two steps": _walking(view, [signals.adamic_adar_weights(view)])}


class ItemItem(Scorer):
    """The sum of an item's cosines with each of the user's own items, taken as sets of users."""

    def forward(self, z: None, pairs: Pairs) -> Tensor:
        return signals.item_item(pairs).div(pairs.view.degree[pairs.src].clamp(min=1)).add(1e-3).log()

    def screens(self, z: None, view: View) -> Screens:
        scale = view.degree.clamp(min=1).rsqrt()
        return {"item-item": _walking(view, [scale, torch.ones_like(scale)], scale)}


class _Encoded(Scorer):
    """With a network that gives `z`. In a directed graph its two halves serve a source and a target."""

    def __init__(
        self, settings: Settings, layer: Layer | None, schema: Schema, width: int, outputs: int = 1
    ) -> None:
        super().__init__(settings)
        self.halves = 1 + schema.directed
        stack, in_dim = of_encoder(settings), ends.in_width(settings, schema)
        out_dim = width * self.halves * outputs
        self.encoder = networks.stack(stack, layer, schema, in_dim, out_dim)
        self.reads_common = False

    def encode(self, view: View, nodes: Tensor | None = None) -> Tensor:
        """Exact rows for all the nodes, or rows to train on for these."""
        stack, settings, device = self.encoder, self.settings, view.scene.device
        graph: Any = view.featured(settings)
        if nodes is not None and ends.samples(stack, settings):
            return ends.sampled(stack, graph, nodes, settings, device)
        if not torch.is_grad_enabled() and ends.by_layers(stack, graph, settings):
            return layerwise.outputs(stack, graph.x, graph.edges, sizing.room_to_predict()).to(device)
        z = stack(view.inputs(settings), view.messages)
        return z if nodes is None else z.index_select(0, nodes.to(device))

    def of_some(self, pairs: Pairs, at: Tensor) -> Tensor:
        most = self.settings.fanout[-1] if self.settings.fanout else ALL
        some = SomePairs(pairs, at, (most or ALL) if self.reads_common else None)
        return self(self.encode(pairs.view, some.nodes), some)

    def sides(self, z: Tensor) -> tuple[Tensor, ...]:
        return z.chunk(2, 1) if self.halves > 1 else (z, z)

    def screens(self, z: Tensor, view: View) -> Screens:
        return {self: _products(view, *self.sides(z.cpu()))}


class GAE(_Encoded):
    """The graph autoencoder (Kipf and Welling, 2016): the logit is `z_u · z_v`.

    The variational one draws `z` from a Gaussian in training, and leaves that one's divergence in `penalty`.
    """

    def __init__(self, settings: Settings, schema: Schema) -> None:
        assert settings.hidden is not None
        super().__init__(settings, None, schema, max(settings.hidden // 2, 1), 1 + (settings.model == "vgae"))
        self.penalty: Tensor | float = 0.0

    def encode(self, view: View, nodes: Tensor | None = None) -> Tensor:
        z = super().encode(view, nodes)
        if self.settings.model != "vgae":
            return z
        mean, log_spread = z.chunk(2, 1)
        if not self.training:
            return mean.contiguous()
        log_spread = log_spread.clamp(max=10)
        spread = log_spread.exp()
        self.penalty = (0.5 * (mean.square() + spread.square() - 1) - log_spread).sum() / (len(z) * view.n)
        return torch.addcmul(mean, spread, torch.randn_like(spread))

    def forward(self, z: Tensor, pairs: Pairs) -> Tensor:
        as_source, as_target = self.sides(z)
        return pairs.on_device.dot(as_target, as_source)


class _Decoder(nn.Module):
    """A perceptron of each pair's signals, which `standardise` scales, and of any more inputs."""

    mean: Tensor
    scale: Tensor

    def __init__(self, signals: int, hidden: int, p: float) -> None:
        super().__init__()
        self.first, self.second = Linear(signals, hidden), Linear(hidden, hidden)
        self.last, self.direct, self.p = Linear(hidden, 1), Linear(signals, 1, bias=False), p
        nn.init.zeros_(self.direct.weight)
        self.register_buffer("mean", torch.zeros(signals))
        self.register_buffer("scale", torch.ones(signals))

    def standardise(self, values: Tensor) -> None:
        spread = values.std(0, correction=0)
        self.mean.copy_(values.mean(0))
        self.scale.copy_((1 / spread.clamp(min=0.02)).where(spread > 1e-4, 0))

    def forward(self, values: Tensor, more: Tensor | None = None) -> Tensor:
        x = (values.to(self.mean.device) - self.mean).mul_(self.scale)
        h = dropout(self.first(x, onto=more), self.p, self.training, relu=True)
        h = dropout(self.second(h), self.p, self.training, relu=True)
        return self.last(h, onto=self.direct(x))[:, 0]


class Heuristics(Scorer):
    """A perceptron of a pair's signals. It has no weights for single nodes, so it cannot memorise links."""

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        assert settings.hidden is not None
        self.decoder = _Decoder(signals.WIDTH, settings.hidden, settings.dropout or 0.0)

    def signals(self, pairs: Pairs) -> Tensor:
        return pairs.signals

    def forward(self, z: None, pairs: Pairs) -> Tensor:
        return self.decoder(pairs.signals)

    def screens(self, z: None, view: View) -> Screens:
        return _of_signals(view)


class NCN(_Encoded):
    """Neural common neighbours (Wang, Yang and Zhang, 2024), with the pair's signals beside them.

        logit = z_u · z_v + MLP(z_u ⊙ z_v, Σ_{c ∈ N(u) ∩ N(v)} z_c, signals)

    As `mlp` it reads no edge: it has no common neighbours, and its one signal is the features' likeness.
    """

    def __init__(self, settings: Settings, layer: Layer | None, schema: Schema) -> None:
        assert settings.hidden is not None
        width, inner = settings.hidden, min(settings.hidden, 64)
        super().__init__(settings, layer, schema, width)
        self.blind, self.reads_common = settings.model == "mlp", settings.model != "mlp"
        self.decoder = _Decoder(1 if self.blind else signals.WIDTH, inner, 0.1)
        self.of_product = Linear(width, inner, bias=False)
        self.of_common = None if self.blind else Linear(width, inner, bias=False)

    def signals(self, pairs: Pairs) -> Tensor:
        return pairs.likeness if self.blind else pairs.signals

    def forward(self, z: Tensor, pairs: Pairs) -> Tensor:
        edges, (as_source, as_target) = pairs.on_device, self.sides(z)
        more = self.of_product(edges.at_dst(as_source) * edges.at_src(as_target))
        if self.of_common is not None:
            more = pairs.common.to(z.device).sum(self.of_common(as_source.contiguous()), onto=more)
        return edges.dot(as_target, as_source) + self.decoder(self.signals(pairs), more)

    def screens(self, z: Tensor, view: View) -> Screens:
        own = {"likeness": _products(view, *[view.scene.content] * 2)} if self.blind else _of_signals(view)
        return super().screens(z, view) | own


RULES: dict[str, type[Scorer]] = {"popularity": Popularity, "adamic-adar": AdamicAdar, "item-item": ItemItem}


def scorer(settings: Settings, layer: Layer | None, schema: Schema) -> Scorer:
    """The untrained model that complete settings describe. A layer's name gives NCN with that encoder."""
    if settings.model in RULES:
        return RULES[settings.model](settings)
    if settings.model == "heuristics":
        return Heuristics(settings)
    if settings.model in ("gae", "vgae"):
        return GAE(settings, schema)
    return NCN(settings, layer, schema)


def of_encoder(settings: Settings) -> Settings:
    return settings.replace(model="gcn") if settings.model in ("gae", "vgae", "ncn") else settings


def _of_signals(view: View) -> Screens:
    scale, (_, left, right) = view.degree.clamp(min=1).rsqrt(), view.places
    screens: Screens = {("popular", h): _same_for_all(view, view.popularity(h)) for h in signals.HALF_LIVES}
    if view.links.time is None:
        screens.popitem()
    screens["three steps"] = _walking(view, [scale, scale], scale.sqrt())
    if view.links.bipartite:
        screens["low rank"] = _products(view, left, right / scale[:, None])
    else:
        screens["two steps"] = _walking(view, [signals.adamic_adar_weights(view)])
    if view.scene.content.any():
        screens["smoothed"] = _products(view, *[view.smoothed[1]] * 2)
    return screens


def _targets(view: View, rows: Tensor) -> Tensor:
    return rows[view.links.targets.start : view.links.targets.stop]


def _same_for_all(view: View, scores: Tensor) -> Callable[[Tensor], Tensor]:
    return lambda sources: _targets(view, scores).repeat(len(sources), 1)


def _products(view: View, as_source: Tensor, as_target: Tensor) -> Callable[[Tensor], Tensor]:
    return lambda sources: as_source[sources] @ _targets(view, as_target).T


def _walking(view: View, passing: list[Tensor], ending: Tensor | None = None) -> Callable[[Tensor], Tensor]:
    """Sums over walks, which take a weight from each node that they pass and from their last."""

    def screen(sources: Tensor) -> Tensor:
        reached = torch.zeros(view.n, len(sources))
        row, near = view.neighbors(sources)
        reached[near, row] = 1
        for weight in passing:
            reached = view.simple.sum(reached.mul_(weight[:, None]))
        return _targets(view, reached if ending is None else reached.mul_(ending[:, None])).T.contiguous()

    return screen
