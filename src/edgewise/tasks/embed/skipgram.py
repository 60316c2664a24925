"""Skip-gram with negative sampling on random walks: DeepWalk (Perozzi et al., 2014) and node2vec.

    maximise  Σ log σ(u_i · v_j) + k E_n log σ(−u_i · v_n),  over nodes j within a window of i,  n ~ count^¾

Word2vec's threads race to update both tables, so no two runs agree. Here the tables take turns: one is held
still while each row of the other, kept in registers, steps through all its pairs in a round of walks.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch

from edgewise.sampling.walks import random_walks, uniform
from edgewise.settings import Settings
from edgewise.sparse import Edges
from edgewise.sparse.cpu.memory import at, load, prefetch, store
from edgewise.sparse.cpu.vectors import exp, sums, where
from edgewise.sparse.jit import Kernel, helper, share_rows
from edgewise.sparse.pattern import Pattern

Array = np.ndarray
NEGATIVES = 5
_STEP = 32  # pairs in one update of a row
_VISITS = 5  # to a node in a round, on average
_SHARING = 64  # rows that draw the same negatives, which then stay in the cache
_POOL = 1 << 18


class SkipGram:
    """An epoch is one fresh walk from every node."""

    def __init__(self, edges: Edges, settings: Settings) -> None:
        self.edges, self.settings = edges.to("cpu"), settings
        self.random, n = np.random.default_rng(settings.seed), edges.n_dst
        width: Any = settings.dimensions
        # Rows lie in random order, or those that share negatives would be alike for being listed together.
        self.row = torch.from_numpy(np.append(self.random.permutation(n), n).astype(np.int32))
        self.tables = torch.zeros(2, n, -(-width // 16) * 16).numpy()  # torch aligns rows to cache lines
        self.tables[0, :, :width] = (self.random.random((n, width), np.float32) * 2 - 1) / width
        visits: Any = sum(np.bincount(walks.ravel(), minlength=n + 1)[:n] for walks in self._rounds())
        self.alone = self.edges.degree() + self.edges.reversed().degree() == 0
        visits[self.row[:n][self.alone]] = 0
        seen, noise = (each / max(each.sum(), 1) for each in (visits, visits**0.75))
        # A centre meets negatives drawn from the noise. A context is drawn as one, by centres as they come.
        self.pools = self._pool(noise), self._pool(seen)
        self.rates = np.full(n, float(NEGATIVES)), NEGATIVES * noise / np.where(seen > 0, seen, 1)

    def epoch(self, number: int) -> Iterator[float]:
        """Train for an epoch, and tell after each round how much of the whole training is done."""
        settings: Any = self.settings
        walked, n = 0, self.edges.n_dst
        for walks in self._rounds():
            done = (number + walked / n) / settings.epochs
            places = torch.arange(walks.size, dtype=torch.int32)
            visits, _ = Pattern.sort(places, torch.from_numpy(walks).ravel(), walks.size, n + 1)
            for turn in 1, 0:
                tables = self.tables[turn], self.tables[1 - turn]
                _turn(
                    (self.tables.shape[2],),
                    *(visits.indptr[:-1], visits.src, walks.ravel(), walks.shape[1], settings.window),
                    *(self.pools[turn], self.rates[turn], settings.lr * (1 - done), self._seed(), *tables),
                    work=walks.size * settings.window * self.tables.shape[2],
                )
            walked += len(walks)
            yield done

    def result(self) -> torch.Tensor:
        """The mean of `u` and `v`, which is less noisy than either. A node without edges gets zeros."""
        rows = torch.from_numpy(self.tables.mean(0))[self.row[:-1], : self.settings.dimensions]
        return rows.masked_fill_(self.alone[:, None], 0)

    def _rounds(self) -> Iterator[Array]:
        """One walk from each node, as rows of the tables, with one past the last row after a dead end."""
        settings: Any = self.settings
        n, biases = self.edges.n_dst, {"p": settings.p or 1, "q": settings.q or 1}
        for starts in np.array_split(self.random.permutation(n), min(-(-settings.walk_length // _VISITS), n)):
            walks = random_walks(self.edges, starts, settings.walk_length, seed=self._seed(), **biases)
            yield self.row.numpy()[walks.numpy()]

    def _pool(self, shares: Array) -> Array:
        """Rows in random order, each as often as its share says."""
        size = max(_POOL, 8 * len(shares))
        counts = np.diff(np.round(np.cumsum(shares) * size), prepend=0).astype(int)
        return self.random.permutation(np.repeat(np.arange(len(shares), dtype=np.int32), counts))

    def _seed(self) -> int:
        return int(self.random.integers(2**62))


@Kernel
def _turn(lanes: int) -> Callable[..., None]:
    @helper
    def stepped(
        row: Any, other: Array, nodes: Array, first: int, last: int, skip: int, lr: float, numbers: Array
    ) -> Any:
        """`row` moved towards `nodes[first:last]` but for the one at `skip`, or away if `lr` is negative."""
        for start in range(first, last, _STEP):
            count = min(last - start, _STEP)
            for k in range(count):
                store(sums(row * load(lanes, other, at(nodes, start + k), 0), 1), numbers, 0, k)
            score = load(_STEP, numbers, 0, 0) * np.sign(lr)
            small = exp(where(score < 0, score, 0 - score))
            store(lr * where(score < 0, 1, small) / (1 + small), numbers, 0, 0)
            if 0 <= skip - start < count:
                numbers[0, skip - start] = 0
            for k in range(count):
                row += at(numbers, (0, k)) * load(lanes, other, at(nodes, start + k), 0)
        return row

    def run(
        part: int,
        parts: int,
        indptr: Array,
        places: Array,
        walks: Array,
        length: int,
        window: int,
        pool: Array,
        rates: Array,
        lr: float,
        seed: int,
        own: Array,
        other: Array,
    ) -> None:
        first, last = share_rows(indptr, part, parts)
        numbers = np.zeros((1, _STEP), np.float32)
        for i in range(first, last):
            row, owed = load(lanes, own, i, 0), uniform(seed, i, 0)
            drawn = int(uniform(seed, ~(i // _SHARING), 0) * len(pool))
            for visit in range(indptr[i], indptr[i + 1]):
                middle = at(places, visit)
                begin = middle - middle % length
                reach = 1 + int(uniform(seed, i, 1 + visit) * window)  # so near pairs come more often
                start, stop = max(middle - reach, begin), min(middle + reach + 1, begin + length)
                while at(walks, stop - 1) == len(other):
                    stop -= 1
                for place in range(start, stop):  # these arrive while the negatives are worked on
                    prefetch(lanes, other, at(walks, place), 0)
                owed += at(rates, i) * (stop - start - 1)
                # Half the negatives come first and half last, so that the row is left in balance.
                for count in int(owed) // 2, -1, int(owed) - int(owed) // 2:
                    if count < 0:
                        row = stepped(row, other, walks, start, stop, middle, lr, numbers)
                    else:
                        drawn = drawn if drawn + count <= len(pool) else 0
                        row = stepped(
                            row, other, pool, drawn, min(drawn + count, len(pool)), -1, -lr, numbers
                        )
                        drawn, owed = drawn + count, owed - count
            store(row, own, i, 0)

    return run
