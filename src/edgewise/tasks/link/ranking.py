"""A trained model on one view: the scores of given pairs, and each node's likeliest new links."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor

from edgewise.graph.edge_table import run_starts
from edgewise.tasks.link.ensemble import Ensemble, Member
from edgewise.tasks.link.scorers import Screens
from edgewise.tasks.link.view import Pairs, View

_CELLS, _CHUNK = 2**22, 2**16  # scores that a screen holds at once, and pairs that a decoder takes at once
_SHORTLIST, _FEW = 100, 512  # the least that each screen passes on, and the targets that need no screen
_SMALLEST_GROUP = 12


class Ranking:
    def __init__(self, ensemble: Ensemble, view: View) -> None:
        self.view = view
        self.usual = _Sum(ensemble.members, view)
        self.newcomer = ensemble.newcomer and _Sum([ensemble.newcomer], view)

    def logits(self, src: np.ndarray, dst: np.ndarray) -> np.ndarray:
        out = np.zeros(len(src))
        for model, at in self._by_model(src):
            out[at] = model.logits(src[at], dst[at])
        return out

    def top(self, sources: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The ends and logits of the best `k` links that each source lacks, by source and then best first."""
        size = int(np.clip(_CELLS // (8 * _length(k)), 16, 1024))  # a model has at most about eight screens
        found = [(sources[:0], sources[:0], np.zeros(0))]
        for model, at in self._by_model(sources):
            found += [model.top(sources[at[start : start + size]], k) for start in range(0, len(at), size)]
        src, dst, logits = map(np.concatenate, zip(*found, strict=True))
        order = np.argsort(src, kind="stable")
        return src[order], dst[order], logits[order]

    def _by_model(self, src: np.ndarray) -> Iterator[tuple["_Sum", np.ndarray]]:
        new = (self.view.degree.numpy()[src] == 0) & bool(self.newcomer)
        yield self.usual, np.flatnonzero(~new)
        if self.newcomer:
            yield self.newcomer, np.flatnonzero(new)


class _Sum:
    @torch.no_grad()
    def __init__(self, members: Sequence[Member], view: View) -> None:
        self.view, self.screens = view, Screens()
        self.encoded = [(each, each.model.to(view.scene.device).eval().encode(view)) for each in members]

    @torch.no_grad()
    def logits(self, src: np.ndarray, dst: np.ndarray) -> np.ndarray:
        out, order = np.zeros(len(src)), np.argsort(src, kind="stable")
        for start in range(0, len(src), _CHUNK):
            at = order[start : start + _CHUNK]
            pairs = Pairs(self.view, src[at], dst[at])
            for member, z in self.encoded:
                out[at] += member.line(member.model(z, pairs).cpu().double()).numpy()
        return out

    def top(self, sources: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        targets, size, listed = self.view.links.targets, max(_CELLS // self.view.n, 16), []
        for start in range(0, len(sources), size):
            some = torch.from_numpy(sources[start : start + size])
            listed.append(start * len(targets) + self._shortlist(some, _length(k)))
        rows, dst = np.divmod(np.concatenate(listed), len(targets))
        src, dst = sources[rows], dst + targets.start
        logits = self.logits(src, dst)
        best = np.lexsort((-logits, rows))[np.arange(len(rows)) - np.searchsorted(rows, rows) < k]
        return src[best], dst[best], logits[best]

    @torch.no_grad()
    def _shortlist(self, sources: Tensor, length: int) -> np.ndarray:
        """The cells that are worth a full score, rising, in a matrix of these sources by the targets."""
        view, targets = self.view, self.view.links.targets
        rows, linked = view.neighbors(sources)
        if not view.links.bipartite:
            rows, linked = torch.cat([rows, torch.arange(len(sources))]), torch.cat([linked, sources])
        barred, starts = linked - targets.start, torch.arange(len(sources)) * len(targets)
        if len(targets) <= max(length, _FEW):
            cells = np.arange(len(sources) * len(targets))
        else:
            for member, z in () if self.screens else self.encoded:
                self.screens |= member.model.screens(z, view)
            found = []
            for screen in self.screens.values():
                scores = screen(sources)
                scores[rows, barred] = -torch.inf
                found.append(starts[:, None] + highest(scores, length))
            cells = np.sort(torch.cat(found).numpy(), axis=None)
            cells = cells[run_starts(cells)]
        return np.setdiff1d(cells, (starts[rows] + barred).numpy(), assume_unique=True)


def highest(scores: Tensor, k: int) -> Tensor:
    """The columns of each row's `k` highest scores, in no order.

    In long rows they lie within the `k` groups of columns with the highest maxima, which are far quicker
    to find than the scores themselves.
    """
    width = scores.shape[1]
    if (size := math.isqrt(width // k)) < _SMALLEST_GROUP:
        return scores.topk(k, sorted=False).indices
    groups = width // size
    best = scores[:, : size * groups].unflatten(1, (size, groups)).amax(1).topk(k, sorted=False).indices
    members = (best[:, None] + groups * torch.arange(size)[:, None]).flatten(1)
    columns = torch.cat([members, torch.arange(size * groups, width).expand(len(scores), -1)], 1)
    return columns.gather(1, scores.gather(1, columns).topk(k, sorted=False).indices)


def _length(k: int) -> int:
    """That of each screen's shortlist for the best `k`."""
    return max(2 * k, _SHORTLIST)
