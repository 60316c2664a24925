"""`Exam`: held-out links, as many non-links, and the scores that a model gets on them."""

from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import torch

from edgewise.errors import InputError
from edgewise.graph import EdgeTable, Graph
from edgewise.graph.non_edges import NonEdges
from edgewise.sampling import Negatives
from edgewise.tasks import metrics
from edgewise.tasks.link import cold, paths
from edgewise.tasks.link.ensemble import Ensemble
from edgewise.tasks.link.links import Ends
from edgewise.tasks.link.ranking import Ranking
from edgewise.tasks.link.view import View
from edgewise.tasks.loop import Randomness
from edgewise.tasks.report import standard_errors

HITS, TOP = 100, 20
_MOST_SOURCES, _FEWEST_SOURCES, _WORK = 2000, 200, 1e8  # recall is a mean over a sample of the sources


class Result(NamedTuple):
    """The scores, and the main one again on any choice of so many pairs or sources."""

    scores: dict[str, float]
    main: Callable[[np.ndarray], float]
    size: int


class Exam:
    """Models read `view`. The pairs `held_out` are to be found, and `known` are all that are no non-links."""

    def __init__(self, view: View, held_out: np.ndarray, known: np.ndarray, seed: int) -> None:
        links, random = view.links, np.random.default_rng([seed, len(known)])
        self.view, self.seed, self.metric = view, seed, metric_of(links.bipartite)
        src, dst = links.positives(held_out)
        linked, others = self._pairs(src, dst, known, random)
        with Randomness(seed + (1 << 35))():
            others = tuple(cold.matched(view, np.stack(others), np.stack(linked), known))
        self.src, self.dst = map(np.concatenate, zip(linked, others, strict=True))
        self.y, self.left_out = np.arange(len(self.src)) < len(linked[0]), len(src) - len(linked[0])
        if not (links.bipartite or links.directed):
            src, dst = np.concatenate([src, dst]), np.concatenate([dst, src])
        counts = np.bincount(src, minlength=view.n)
        most = int(np.clip(_WORK // (view.n + len(view.pairs)), _FEWEST_SOURCES, _MOST_SOURCES))
        self.sources = np.sort(random.permutation(np.flatnonzero(counts))[:most])
        self.wanted, self.counts = src * view.n + dst, counts[self.sources]

    def result(self, ensemble: Ensemble) -> Result:
        y, ranking = self.y, Ranking(ensemble, self.view)
        logits, (src, dst, _) = ranking.logits(self.src, self.dst), ranking.top(self.sources, TOP)
        found = src[np.isin(src * self.view.n + dst, self.wanted)]
        recalls = np.bincount(found, minlength=self.view.n)[self.sources] / self.counts
        scores = {
            "roc_auc": metrics.roc_auc(y, logits),
            "average_precision": metrics.average_precision(y, logits),
            f"hits@{HITS}": hits(y, logits),
            f"recall@{TOP}": metrics.mean(recalls),
        }
        scores = {name: scores[name] for name in (self.metric, *scores) if np.isfinite(scores[name])}
        if self.view.links.bipartite:
            return Result(scores, lambda at: float(recalls[at].mean()), len(recalls))
        return Result(scores, lambda at: metrics.roc_auc(y[at], logits[at]), len(y))

    def notes(self) -> list[str]:
        return [
            f"Links at a node without features or known links ({self.left_out:,}) count in recall only."
        ] * bool(self.left_out)

    def errors(self, *results: Result) -> tuple[float, float]:
        """The standard errors of the first result, and of its lead over any second."""
        return standard_errors(lambda at: [each.main(at) for each in results], results[0].size, self.seed)

    def _pairs(
        self, src: np.ndarray, dst: np.ndarray, known: np.ndarray, random: np.random.Generator
    ) -> tuple[Ends, Ends]:
        """Links and non-links among the nodes that exist in the view, or among all if those are too few."""
        links, exists = self.view.links, self.view.exists.numpy().copy()
        exists[links.sources.start : links.sources.stop] |= links.bipartite  # a non-link has its link's user
        draw = self._of_users if links.bipartite else self._of_any
        if (kept := exists[src] & exists[dst]).any():
            with suppress(InputError):
                return (src[kept], dst[kept]), draw(src[kept], known, exists, random)
        return (src, dst), draw(src, known, np.ones_like(exists), random)

    def _of_any(
        self, src: np.ndarray, known: np.ndarray, among: np.ndarray, random: np.random.Generator
    ) -> Ends:
        """As many distinct pairs of the one type of node."""
        sources, inside = self.view.links.sources, np.zeros_like(among)
        inside[sources.start : sources.stop] = among[sources.start : sources.stop]
        nodes, ends = self._renumbered(known, inside)
        others = NonEdges(Graph(EdgeTable(*ends, len(nodes)))).sample(len(src), random)
        first, second = nodes[random.permuted(np.stack(others), axis=0)]
        return first, second

    def _of_users(
        self, users: np.ndarray, known: np.ndarray, among: np.ndarray, _: np.random.Generator
    ) -> Ends:
        """An item that the same user lacks for each link, so that a busy user is no clue."""
        targets, (nodes, ends) = self.view.links.targets, self._renumbered(known, among)
        items = range(*np.searchsorted(nodes, [targets.start, targets.stop]).tolist())
        negatives, users = Negatives(paths.simple(*ends, len(nodes)), items), np.searchsorted(nodes, users)
        lacking = users[negatives.counts.numpy()[users] > 0]
        if len(users) and not len(lacking):
            raise InputError("Each user to be scored has every item, so there is nothing to predict.")
        users = np.resize(lacking, len(users))
        with Randomness(self.seed + (len(known) << 32))():
            return nodes[users], nodes[negatives.of(torch.from_numpy(users)).numpy()]

    def _renumbered(self, pairs: np.ndarray, among: np.ndarray) -> tuple[np.ndarray, Ends]:
        """The nodes of a mask, and the ends of the pairs within it as positions among them."""
        src, dst, place = self.view.links.src[pairs], self.view.links.dst[pairs], np.cumsum(among) - 1
        kept = among[src] & among[dst]
        return np.flatnonzero(among), (place[src[kept]], place[dst[kept]])


def metric_of(bipartite: bool) -> str:
    return f"recall@{TOP}" if bipartite else "roc_auc"


def hits(positive: np.ndarray, scores: np.ndarray, k: int = HITS) -> float:
    """The share of the links that score above the `k`-th best non-link, if there are so many."""
    others = np.sort(scores[~positive])
    return float(np.mean(scores[positive] > others[-k])) if len(others) >= k else np.nan
