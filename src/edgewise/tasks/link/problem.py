"""`Problem`: the examples that the candidates of one run learn from and are chosen with."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from edgewise.errors import InputError
from edgewise.sampling import Negatives
from edgewise.tasks.link import cold
from edgewise.tasks.link.links import Ends
from edgewise.tasks.link.view import Pairs, Scene, View
from edgewise.tasks.loop import Randomness

_VIEWS, _LARGE = 8, 200_000  # a graph with more links takes half as many views, and one round
_ROUNDS = 4  # sets of negatives, which the epochs take in turn
_STEP_PAIRS, _CHOICE_PAIRS = 16_384, 60_000
_HISTORY, _HORIZON = 0.6, 0.15  # shares of the links: the latest that are foretold, and those of one view


class Examples(NamedTuple):
    """Links and non-links. The weights sum to one."""

    pairs: Pairs
    y: Tensor
    weight: Tensor

    def loss(self, logits: Tensor) -> Tensor:
        y, weight = self.y.to(logits), self.weight.to(logits)
        return functional.binary_cross_entropy_with_logits(logits, y, weight, reduction="sum")

    @property
    def odds(self) -> float:
        """The log odds of a link among them."""
        return float((self.weight @ self.y).double().logit(1e-9))


class Problem:
    """It never sees a test pair, so the negatives may include some, as they would in real use."""

    def __init__(self, scene: Scene, train: np.ndarray, validation: np.ndarray, seed: int) -> None:
        self.scene, self.links, self.seed = scene, scene.links, seed
        self.train, self.validation = train, validation
        self.view = scene.view(train, validation)
        self.negatives = Negatives(self.view.simple, self.links.targets)
        self.ratio = 12 if self.links.bipartite else 3

    def non_links(self, src: Tensor, ratio: int, negatives: Negatives | None = None) -> tuple[Tensor, Tensor]:
        """So many for each link from these sources: from the same user, or else from any node."""
        negatives, links, count = negatives or self.negatives, self.links, ratio * len(src)
        sources = src if links.bipartite else torch.arange(links.sources.start, links.sources.stop)
        sources = sources[negatives.counts[sources] > 0]
        if not len(sources):
            raise InputError("Every pair that could be a link is one, so there is nothing to predict.")
        picks = (
            torch.arange(count) % len(sources) if links.bipartite else torch.randint(len(sources), (count,))
        )
        return sources[picks], negatives.of(sources[picks])

    @cached_property
    def choice(self) -> Examples:
        """The validation links, with enough non-links to tell good models apart."""
        warm = self._warm(self.view, self.links.positives(self.validation))
        return self._held_out(warm) if len(warm[0]) else self.all_users

    @cached_property
    def all_users(self) -> Examples:
        """Likewise, with the links of users who have none yet."""
        return self._held_out(self.links.positives(self.validation))

    @cached_property
    def batches(self) -> list[list[Examples]]:
        """For each round, a batch on each view, of links that the view hides."""
        most, per_view = max(_STEP_PAIRS, len(self.train) // 4) // (1 + self.ratio), []
        count = 1 if len(self.train) > _LARGE else _ROUNDS
        known = self.train, self.negatives
        with Randomness(self.seed + (1 << 33))():
            for view, ends in self._views:
                rounds = [self._examples(view, ends, most, self.ratio, known) for _ in range(count)]
                for examples in rounds:
                    examples.pairs.signals  # noqa: B018, while the view still has what they come from
                view.forget()
                per_view.append(rounds)
        return [list(batches) for batches in zip(*per_view, strict=True)]

    def _held_out(self, ends: Ends) -> Examples:
        seen = self.scene.view(np.concatenate([self.train, self.validation]))
        ratio = int(np.clip(_CHOICE_PAIRS // len(ends[0]) - 1, self.ratio, 4 * self.ratio))
        with Randomness(self.seed + (1 << 34))():
            known = seen.pairs, Negatives(seen.simple, self.links.targets)
            return self._examples(self.view, ends, _CHOICE_PAIRS // (1 + ratio), ratio, known)

    def _examples(
        self, view: View, hidden: Ends, most: int, ratio: int, known: tuple[np.ndarray, Negatives]
    ) -> Examples:
        """At `most` so many `hidden` links, with non-links that are none of the `known` pairs."""
        (src, dst), (taken, negatives) = hidden, known
        # Recall is a mean over users, so a user with many links must not outweigh the others.
        power = -0.5 * self.links.bipartite
        weight = torch.from_numpy(np.bincount(src)[src] ** power)
        some = (weight / torch.empty_like(weight).exponential_()).topk(min(most, len(src))).indices
        links = torch.from_numpy(np.stack([src, dst]))[:, some]
        ends = torch.cat([links, torch.stack(self.non_links(links[0], ratio, negatives))], 1)
        y = torch.arange(ends.shape[1]) < len(some)
        if (kept := view.exists[ends[int(self.links.bipartite) :]].all(0))[y].any() and kept[~y].any():
            ends, y = ends[:, kept], y[kept]
        ends[:, ~y] = torch.from_numpy(cold.matched(view, ends[:, ~y].numpy(), ends[:, y].numpy(), taken))
        pairs = Pairs(view, *ends)
        weight = torch.bincount(pairs.src)[pairs.src] ** power
        return Examples(pairs, y[pairs.order].float(), weight / weight.sum())

    @cached_property
    def _views(self) -> list[tuple[View, Ends]]:
        """A decoder that saw the link that it scores would learn to look for it, and find none later."""
        count = min(_VIEWS // (1 + (len(self.train) > _LARGE)), len(self.train))
        for way in self._in_time, self._at_random:
            views = [(view, self.links.positives(hidden)) for view, hidden in way(count)]
            if warm := [(view, ends) for view, every in views if len((ends := self._warm(view, every))[0])]:
                return warm
        return views

    def _in_time(self, count: int) -> Iterator[tuple[View, np.ndarray]]:
        if self.links.time is None:
            return
        pairs = self.train[np.argsort(self.links.when(self.train), kind="stable")]
        when = self.links.when(pairs)
        places = (len(pairs) * (1 - _HISTORY * np.arange(1, count + 1) / count)).astype(int)
        for cut in np.unique(np.searchsorted(when, when[places])):
            if cut:
                stop = np.searchsorted(
                    when, when[min(cut + int(_HORIZON * len(pairs)), len(pairs) - 1)], "right"
                )
                yield self.scene.view(pairs[:cut], pairs[cut:]), pairs[cut:stop]

    def _at_random(self, count: int) -> Iterator[tuple[View, np.ndarray]]:
        shuffled = np.random.default_rng([self.seed, 1]).permutation(self.train)
        for k in range(count):
            yield (
                self.scene.view(np.delete(shuffled, slice(k, None, count)), self.validation),
                shuffled[k::count],
            )

    def _warm(self, view: View, ends: Ends) -> Ends:
        """Without the users who have no link yet, as those get the popular items whatever the model."""
        kept = view.degree.numpy()[ends[0]] > 0 if self.links.bipartite else slice(None)
        return ends[0][kept], ends[1][kept]
