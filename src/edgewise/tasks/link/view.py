"""`View`: the graph as it is with some links hidden, and `Pairs` of its nodes to score."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from edgewise.graph import Graph
from edgewise.io.encoding import Schema, first_columns
from edgewise.sampling.draws import draw
from edgewise.settings import Settings
from edgewise.sparse import Edges
from edgewise.sparse.pattern import Matrix, Pattern, ranges
from edgewise.tasks import networks
from edgewise.tasks.link import paths, signals
from edgewise.tasks.link.links import Links
from edgewise.tasks.networks import own_width


class Scene:
    """What all the views of a graph share: its links, and its features encoded."""

    def __init__(self, links: Links, schema: Schema, device: str, encoded: Graph | None = None) -> None:
        self.links, self.schema, self.device = links, schema, torch.device(device)
        self.encoded = encoded or schema.apply(links.graph)

    @cached_property
    def own(self) -> Tensor:
        """The features that owe nothing to the edges."""
        assert self.encoded.x is not None
        return first_columns(self.encoded.x, own_width(self.schema))

    @cached_property
    def condenser(self) -> Callable[[Tensor], Tensor]:
        return signals.condenser(self._described)

    @cached_property
    def content(self) -> Tensor:
        return self.condenser(self._described)

    @property
    def _described(self) -> Tensor:
        return first_columns(self.own, own_width(self.schema) - len(self.schema.types))

    def view(self, pairs: np.ndarray | None = None, before: np.ndarray | None = None) -> "View":
        """With only these pairs, as of the time that the first of those `before` came. By default, whole."""
        pairs = np.arange(len(self.links)) if pairs is None else pairs
        return View(self, pairs, self.links.rows_of(pairs, pairs[:0] if before is None else before))


class View:
    """Everything that a model reads comes from one of these, so a hidden link can inform nothing."""

    def __init__(self, scene: Scene, pairs: np.ndarray, rows: np.ndarray) -> None:
        self.scene, self.links, self.pairs, self.rows = scene, scene.links, pairs, rows
        self.n = self.links.graph.n_nodes
        self._featured: dict[Any, Graph] = {}
        self._inputs: dict[Graph, Tensor] = {}

    @cached_property
    def graph(self) -> Graph:
        return self.scene.schema.restricted(self.scene.encoded, self.rows)

    @cached_property
    def messages(self) -> Edges:
        return self.graph.edges.to(self.scene.device)

    def featured(self, settings: Settings) -> Graph:
        """The messages with an encoder's inputs, on the CPU."""
        key = (blind := settings.model == "mlp"), settings.positional, settings.positional_dim
        if key not in self._featured:
            edges, graph = self.graph.edges, self.graph.with_features(self.scene.own) if blind else self.graph
            self._featured[key] = Graph(edges, networks.inputs(graph, settings), name=graph.name)
        return self._featured[key]

    def inputs(self, settings: Settings) -> Tensor:
        graph: Any = self.featured(settings)
        if graph not in self._inputs:
            self._inputs[graph] = graph.x.to(self.scene.device)
        return self._inputs[graph]

    @cached_property
    def simple(self) -> Edges:
        """The links alone, without weights, kinds or direction."""
        return paths.simple(self.links.src[self.pairs], self.links.dst[self.pairs], self.n)

    @cached_property
    def degree(self) -> Tensor:
        return self.simple.degree().float()

    @cached_property
    def exists(self) -> Tensor:
        """A node with no link and no features may owe its place to a hidden link, which it would betray."""
        return (self.degree > 0) | self.scene.content.any(1)

    def neighbors(self, nodes: Tensor) -> tuple[Tensor, Tensor]:
        """Each link of these nodes, as the position of its node among them and its other end."""
        starts, entries = ranges(self.simple.pattern.indptr, nodes)
        return torch.repeat_interleave(starts.diff()), self.simple.pattern.src[entries].long()

    def popularity(self, half_life: float | None = None) -> Tensor:
        """Each node's links. With times, one counts half once this share of the links has come after it."""
        links, pairs = self.links, self.pairs
        if not half_life or links.time is None:
            return self.degree
        when = links.when(pairs)
        later = 1 - np.searchsorted(np.sort(when), when, side="right") / max(len(pairs), 1)
        ends = np.concatenate([links.src[pairs], links.dst[pairs]])
        return torch.from_numpy(np.bincount(ends, np.tile(0.5 ** (later / half_life), 2), self.n)).float()

    @cached_property
    def standing(self) -> Tensor:
        return signals.standing(self)

    @cached_property
    def smoothed(self) -> list[Tensor]:
        """The content as rows of length 1: a node's own, and averaged over one, two and four steps."""
        edges, steps = self.simple.normalized(), [self.scene.content]
        for _ in range(4):
            steps.append(edges.sum(steps[-1]))
        return [normalize(steps[k]) for k in (0, 1, 2, 4)]

    @cached_property
    def places(self) -> tuple[Tensor, Tensor, Tensor]:
        return signals.places(self)

    def forget(self) -> None:
        """Free the wide matrices that signals are made from."""
        for name in "smoothed", "places":
            vars(self).pop(name, None)


class Pairs:
    """Pairs of nodes, put in the order of their sources. `order` says which of those given each one is."""

    def __init__(self, view: View, src: np.ndarray | Tensor, dst: np.ndarray | Tensor) -> None:
        src, dst = torch.as_tensor(src).long(), torch.as_tensor(dst).long()
        self.view = view
        self.pattern, self.order = Pattern.sort(dst, src, view.n, view.n)
        self.src, self.dst = src.index_select(0, self.order), self.pattern.src.long()
        self.edges = Edges(Matrix(self.pattern))

    def __len__(self) -> int:
        return len(self.src)

    @cached_property
    def on_device(self) -> Edges:
        return self.edges.to(self.view.scene.device)

    @cached_property
    def common(self) -> Edges:
        return paths.common_neighbors(self.view.simple, self.src, self.dst)

    @cached_property
    def signals(self) -> Tensor:
        return signals.of_pairs(self)

    @cached_property
    def likeness(self) -> Tensor:
        """The cosine of the two ends' own features."""
        content = normalize(self.view.scene.content)
        return self.edges.dot(content, content)[:, None]


class SomePairs(Pairs):
    """Those of `every` at ascending positions, with their ends numbered by their place among `nodes`.

    Args:
        common: The most common neighbours of a pair to take, which then stand for them all.
    """

    def __init__(self, every: Pairs, at: Tensor, common: int | None) -> None:
        self.view, self.every, self.at = every.view, every, at
        named = [every.src[at], every.dst[at]]
        if common is not None:
            drawn = draw(every.common, at.numpy(), at.numpy(), common, int(torch.randint(2**62, ())))
            named.append(torch.from_numpy(drawn.src).long())
        self.nodes, places = torch.cat(named).unique(return_inverse=True)
        self.src, self.dst, n = places[: len(at)], places[len(at) : 2 * len(at)], len(self.nodes)
        self.edges = Edges(Matrix(Pattern.sort(self.dst, self.src, n, n)[0]))
        if common is not None:
            drawn.src[:] = places[2 * len(at) :].numpy()
            self.common = drawn.weighed(Edges(Matrix(drawn.pattern(n))))

    @cached_property
    def signals(self) -> Tensor:
        return self.every.signals[self.at]

    @cached_property
    def likeness(self) -> Tensor:
        return self.every.likeness[self.at]
