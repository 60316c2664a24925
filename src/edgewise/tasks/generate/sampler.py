"""Drawing new graphs: the decisions of a `Growth`, made by a `Builder` for many graphs at once."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from edgewise.progress import Progress, silent, within
from edgewise.sparse import Edges
from edgewise.tasks.generate.growth import Growth
from edgewise.tasks.generate.network import Builder
from edgewise.tasks.generate.states import States
from edgewise.tasks.generate.typed import Array, TypedGraphs, runs

_AHEAD = 8  # offers weighed at once. Those after the first that is taken are weighed again
_LAST_RESORT = 1e4  # taken off the logit of a decision that leaves a graph in more pieces than its outline


class Valence(NamedTuple):
    """How much of a node each kind of edge uses up, with 0 for no edge, and how much each type has."""

    uses: Array
    most: Array


def sample(
    net: Builder,
    outlines: Array,
    random: np.random.Generator,
    valence: Valence | None,
    progress: Progress = silent,
) -> TypedGraphs:
    """A graph for each outline. With a `valence`, no decision exceeds it."""
    order, parts = np.argsort(outlines[:, 0], kind="stable"), []
    sizes = outlines[order, 0]
    starts = sizes.cumsum() - sizes
    for run in runs(sizes):
        stretch = within(progress, run.start / len(sizes), run.stop / len(sizes))
        with torch.no_grad():
            types, b, i, j, kind = (
                Sampler(net.eval(), outlines[order[run]], random, valence).run(stretch).grown()
            )
        parts.append((types, starts[run][b] + i, starts[run][b] + j, kind))
    types, i, j, kind = map(np.concatenate, zip(*parts, strict=True))
    return TypedGraphs.of(sizes, types, i, j, kind, net.mirror).take(order.argsort())


class Sampler:
    def __init__(
        self, net: Builder, outlines: Array, random: np.random.Generator, valence: Valence | None
    ) -> None:
        self.net, self.random, self.valence = net, random, valence
        self.growth = Growth(outlines, net.n_types, net.mirror)

    def run(self, progress: Progress = silent) -> Growth:
        growth, net, states = self.growth, self.net, States(self.net, self.growth)
        for i in range(n := growth.sizes.max()):
            progress("sampling", i / n)
            b = np.flatnonzero(growth.sizes > i)
            at, j = growth.offers(i, b)
            # Before the first node comes, its row is zero.
            h, previous = states.of(b[at], j), states.of(b, max(i - 1, 0))
            offers = Edges.from_pairs(np.arange(len(j)), at, (len(j), len(b))).to(net.device)
            for_offers, own = net.scenes(growth.before(i, b), previous, h, offers)
            total = self._answer(i, b, at, j, offers.at_dst(for_offers) + net.offered(h))
            had = growth.had(i, b)
            logits, u = net.types(own, total / net.tensor(had.clip(1))[:, None], growth.join(i, b))
            self._name(i, b, logits, u)
            states.add(i, b, growth.settle(i, b))
        return growth

    def _answer(self, i: int, b: Array, at: Array, j: Array, rows: Tensor) -> Tensor:
        """Decide the offers in turn. Gives the sum of the messages of those that each graph took."""
        growth, net = self.growth, self.net
        total = rows.new_zeros(len(b), rows.shape[1])
        turn, stop = (np.searchsorted(at, np.arange(len(b)), side) for side in ("left", "right"))
        while (waiting := np.flatnonzero(turn < stop)).size:
            ahead = turn[waiting, None] + np.arange(_AHEAD)
            now = ahead[ahead < stop[waiting, None]]
            logits, z = net.kinds(rows[net.tensor(now)], growth.of_offers(i, b[at[now]], j[now]))
            kinds = self._drawn(logits, self._bars_on_kinds(i, b[at[now]], j[now], now + 1 == stop[at[now]]))
            takers, first = np.unique(at[now[kinds > 0]], return_index=True)
            taken = np.flatnonzero(kinds)[first]
            growth.kinds[b[takers], i, j[now[taken]]] = kind = kinds[taken]
            total[net.tensor(takers)] += net.messages(z[net.tensor(taken)], net.tensor(kind))
            turn += _AHEAD
            turn[takers] = now[taken] + 1
        return total

    def _bars_on_kinds(self, i: int, b: Array, j: Array, last: Array) -> Array:
        growth, bars = self.growth, np.zeros((len(b), len(self.net.mirror)))
        had = growth.had(i, b)
        bars[:, 0] = _LAST_RESORT * (last & (had == 0) & (growth.pieces[b] == 0))
        bars[had >= self.net.most_edges, 1:] = np.inf
        if self.valence:
            uses, most = self.valence
            # `j` keeps room for a single bond on each other edge that it lacks.
            of_j = most[growth.types[b, j]] - growth.held[b, j] @ uses[1:] - growth.lacking[b, j] + 1
            of_i = most.max() - uses[growth.kinds[b, i, :i]].sum(1)
            bars[uses > np.minimum(of_i, of_j)[:, None]] = np.inf
        return bars

    def _name(self, i: int, b: Array, logits: Tensor, u: Tensor) -> None:
        """Decide the new nodes' types and degrees."""
        growth, net, each = self.growth, self.net, np.arange(len(b))
        had, to_come = growth.had(i, b), growth.sizes[b] - i - 1
        must_go_on = ((to_come > 0) & (growth.pieces[b] == 0) & ~growth.lacking[b, :i].any(1))[:, None]
        room = np.full(logits.shape, np.inf)
        if self.valence:
            room = self.valence.most - (growth.held[b, i] @ self.valence.uses[1:])[:, None]
        growth.types[b, i] = types = self._drawn(logits, _bars(room < 0, must_go_on & (room == 0)))
        more = np.arange(net.most_edges + 1) - had[:, None]
        bars = _bars(more > room[each, types, None], must_go_on & (more == 0))
        growth.degrees[b, i] = self._drawn(net.degrees(u, net.tensor(types), growth.prospects(i, b)), bars)

    def _drawn(self, logits: Tensor, bars: Array) -> Array:
        return (logits.cpu().numpy() - bars + self.random.gumbel(size=bars.shape)).argmax(1)


def _bars(never: Array, reluctantly: Array) -> Array:
    return np.where(never, np.inf, _LAST_RESORT * reluctantly)
