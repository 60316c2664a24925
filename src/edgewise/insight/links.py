"""The cases of link models."""

from collections.abc import Iterator
from functools import cached_property, partial
from typing import Any

import numpy as np
import polars as pl
import torch
from scipy.special import expit
from torch import Tensor
from torch.nn.functional import normalize

from edgewise.errors import InputError
from edgewise.graph import Graph
from edgewise.insight import subjects
from edgewise.insight.case import Aim, Case, Copies, Reach
from edgewise.insight.supervised import placed, unplaced
from edgewise.io.encoding.structure import positions
from edgewise.io.tables.ids import keys
from edgewise.settings import Settings
from edgewise.tasks.growth import find_nodes
from edgewise.tasks.learned import node_ids
from edgewise.tasks.link.links import Links
from edgewise.tasks.link.ranking import Ranking
from edgewise.tasks.link.scorers import RULES
from edgewise.tasks.link.view import Scene, View

_SIGNALS = 40  # the work of a pair's signals, in layers
_LINKED = "The data already links these two, and the model can read that edge too."


def link_cases(model: Any, graph: Graph, pair: Any) -> Iterator[Case]:
    """That of a pair, or else those of the likeliest new link of some nodes."""
    view = model.viewed(graph)[0]
    ranking, links, schema = Ranking(model.ensemble, view), view.links, model.schema
    if pair is None:
        src, dst, _ = ranking.top(subjects.sample(np.arange(links.sources.start, links.sources.stop)), 1)
    else:
        src, dst = _ends(links, subjects.two_ids(pair))
    ends = (src, dst) if links.directed else links.in_order(src, dst)

    def chances(view: View, seeds: np.ndarray) -> Tensor:
        return torch.from_numpy(expit(Ranking(model.ensemble, view).logits(*seeds.reshape(-1, 2).T)))[:, None]

    def run(copies: Copies) -> Tensor:
        return chances(_Window(view, copies.graph, copies.nodes, copies.intact), copies.seeds)

    def without(seeds: np.ndarray, gone: np.ndarray) -> Tensor:
        pairs = np.flatnonzero(np.bincount(links.pair[~gone & (links.pair >= 0)]))
        return chances(View(view.scene, pairs, np.flatnonzero(~gone)), seeds)

    members, ids, rows = model.ensemble.members, node_ids(links.graph), links.graph.rows
    reach = Reach.of([(member.settings, member.model) for member in members], schema)
    counts = all(member.settings.model in RULES for member in members)
    reach = (
        reach._replace(hops=2)
        if counts
        else Reach(max(reach.hops, 4), reach.steps + _SIGNALS, reach.separable)
    )
    rigid = any(member.settings.model == "spectral" for member in members)
    for seeds, chance in zip(np.stack(ends, 1).astype(np.int64), expit(ranking.logits(*ends)), strict=True):
        subject = f"pair {ids[int(seeds[0])]} {'→' if links.directed else '–'} {ids[int(seeds[1])]}"
        encoded, predictions = view.scene.encoded, torch.tensor([[chance]])
        more: dict[str, Any] = {"rigid": rigid, "without": partial(without, seeds)}
        listed = (rows.src == seeds[0]) & (rows.dst == seeds[1])
        listed |= (rows.src == seeds[1]) & (rows.dst == seeds[0]) & (not links.directed)
        more["notes"] = (_LINKED,) * bool(listed.any())
        yield Case(subject, encoded, encoded, schema, seeds, Aim("a link"), predictions, run, reach, **more)


def _ends(links: Links, pair: tuple[Any, Any]) -> list[np.ndarray]:
    """`predict` scores an unknown id as a new node. Here it is a slip, as nothing about one can matter."""
    sides, given = links.relation.types or (None, None), [keys(pl.Series([str(id)])) for id in pair]
    ends, turned = (
        [find_nodes(links.graph, side, key) for side, key in zip(sides, order, strict=True)]
        for order in (given, given[::-1])
    )
    ends = turned if np.min(ends) < 0 <= np.min(turned) else ends
    if ends[k := int(np.argmin(ends))] < 0:
        raise InputError(f"{links.graph.name} has no {sides[k] or 'node'} {pair[k]!r}. Check its spelling.")
    if ends[0] == ends[1]:
        raise InputError("A link joins two nodes, and this pair names one twice.")
    return ends


class _Window(View):
    """Copies of a neighbourhood, which take from the whole graph what only the whole graph can give."""

    def __init__(self, whole: View, graph: Graph, nodes: np.ndarray, intact: Graph | None = None) -> None:
        """`intact` is one unaltered copy."""
        links = Links(graph, whole.links.relation)
        scene = Scene(links, whole.scene.schema, str(whole.scene.device), graph)
        scene.condenser = whole.scene.condenser
        super().__init__(scene, np.arange(len(links)), np.arange(len(graph.rows)))
        distinct, self.at = np.unique(nodes, return_inverse=True)
        self.whole, self.nodes, self.graph = whole, nodes, graph
        self.intact = self if intact is None else _Window(whole, intact, distinct)

    @cached_property
    def degree(self) -> Tensor:
        """With the links that leave the neighbourhood."""
        return self.whole.degree[self.nodes] + self.simple.degree() - self.intact.simple.degree()[self.at]

    def popularity(self, half_life: float | None = None) -> Tensor:
        share = self.degree / self.whole.degree[self.nodes].clamp(min=1)
        return self.whole.popularity(half_life)[self.nodes] * share

    def inputs(self, settings: Settings) -> Tensor:
        return placed(super().inputs(unplaced(settings)), self.whole.inputs(settings), self.nodes, settings)

    @cached_property
    def places(self) -> tuple[Tensor, Tensor, Tensor]:
        """The whole graph's factors, with the change folded in: `A left = right = left M`."""
        walks, left, right = self.whole.places
        change = self._spread - self.intact._spread[self.at]
        inverse = torch.linalg.pinv(left.T @ right, atol=0.1)
        walks = normalize(positions(self.graph.replace(structure=self.simple, x=None), walks.shape[1]))
        return walks, left[self.nodes] + change @ inverse, right[self.nodes] + change

    @cached_property
    def _spread(self) -> Tensor:
        scale = self.degree.clamp(min=1).rsqrt()[:, None]
        return scale * self.simple.sum(scale * self.whole.places[1][self.nodes])
