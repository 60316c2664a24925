"""What the other rows say about a row's two ends and their pair. With times, only the earlier rows count."""

from functools import cached_property

import numpy as np
import polars as pl

from edgewise.graph import EdgeTable

# A row's group is the rows whose first key equals its second. `along` is a pair, and `back` its reverse.
_FILED_AND_ASKED = (
    ("src", "src"),
    ("dst", "dst"),
    ("dst", "src"),
    ("src", "dst"),
    ("along", "along"),
    ("along", "back"),
)
GROUPS = len(_FILED_AND_ASKED)
COUNTS = 2 * GROUPS
_FOLDS, DOUBT = 8, 2  # a mean is drawn towards zero as if by so many more rows


class History:
    """Sums over six groups of rows for each row.

    They are the rows that share its source, or its destination; those that end at its source, or start at
    its destination; and those with the same two ends, either way round.

    Args:
        seed: Without times, deals the rows into folds, and no row sees its own fold's labels. Otherwise a
            row leaves out only itself, and from such a mean trees can work the missing label out.
    """

    def __init__(self, rows: EdgeTable, seed: int | None) -> None:
        self.rows, count = rows, len(rows)
        self.rank = None if rows.time is None else pl.Series(rows.time).rank("min").to_numpy().astype(int) - 1
        self.fold = np.arange(count)
        if seed is not None:
            self.fold = np.random.default_rng(seed).permutation(count) % _FOLDS

    def counts(self) -> np.ndarray:
        """The logarithms of each group's size, and of the time since its latest row."""
        columns, time = [], self._days()
        for order, start, stop in self._groups:
            columns.append(np.log1p(stop - start))
            columns.append(np.where(stop > start, np.log1p(np.abs(time - time[order[stop - 1]])), -1))
        return np.stack(columns, 1).astype(np.float32)

    def means(self, values: np.ndarray, groups: int = GROUPS) -> np.ndarray:
        """Each of the first so many groups' mean of these columns."""
        sums = self._sums(np.column_stack([values, np.ones(len(values))]), self._groups[:groups])
        return _joined([each[:, :-1] / each[:, -1:].clip(min=1) for each in sums])

    def labels(self, values: np.ndarray, known: np.ndarray) -> np.ndarray:
        """Each group's mean of the `known` values, and the logarithm of their number."""
        values = np.column_stack([values, known])
        sums = self._sums(values, self._groups)
        if self.rank is None:
            sums = [every - own for every, own in zip(sums, self._sums(values, self._folds), strict=True)]
        return _joined(
            [part for s in sums for part in (s[:, :-1] / (s[:, -1:] + DOUBT), np.log1p(s[:, -1:]))]
        )

    @cached_property
    def _groups(self) -> list[tuple[np.ndarray, ...]]:
        if self.rank is None:
            return self._spans(np.zeros_like(self.fold), 0, 1)
        return self._spans(self.rank, 0, self.rank)

    @cached_property
    def _folds(self) -> list[tuple[np.ndarray, ...]]:
        return self._spans(self.fold, self.fold, self.fold + 1)

    def _spans(
        self, rank: np.ndarray, low: np.ndarray | int, high: np.ndarray | int
    ) -> list[tuple[np.ndarray, ...]]:
        """For each group: an order of the rows, and each row's span of it: ranks from `low` to `high`."""
        src, dst, n = self.rows.src.astype(np.int64), self.rows.dst.astype(np.int64), self.rows.n_nodes
        along, back = np.unique([src * n + dst, dst * n + src], return_inverse=True)[1].reshape(2, -1)
        room = max(len(src), _FOLDS) + 1
        keys = {"src": src * room, "dst": dst * room, "along": along * room, "back": back * room}
        orders = {name: np.argsort(each + rank, kind="stable") for name, each in keys.items()}
        spans: list[tuple[np.ndarray, ...]] = []
        for filed, asked in _FILED_AND_ASKED:
            ranked, rising = (keys[filed] + rank)[orders[filed]], orders[asked]
            start, stop = np.empty((2, len(src)), np.int64)
            for found, end in (start, low), (stop, high):  # in rising order, the searches stay in the cache
                found[rising] = np.searchsorted(ranked, (keys[asked] + end)[rising])
            spans.append((orders[filed], start, stop))
        return spans

    def _sums(self, values: np.ndarray, spans: list[tuple[np.ndarray, ...]]) -> list[np.ndarray]:
        sums = []
        for order, start, stop in spans:
            running = np.zeros((len(order) + 1, values.shape[1]))
            np.cumsum(values[order], 0, float, running[1:])
            sums.append(running[stop] - running[start])
        return sums

    def _days(self) -> np.ndarray:
        time = self.rows.time
        if time is None:
            return np.zeros(len(self.rows))
        return days(time) if time.dtype.kind == "M" else time.astype(float)


def days(dates: np.ndarray) -> np.ndarray:
    return (dates - np.datetime64(0, "D")) / np.timedelta64(1, "D")


def _joined(columns: list[np.ndarray]) -> np.ndarray:
    """Rounded, since the errors of running sums would tell of rows that are meant to be left out."""
    return np.hstack([each.round(4).astype(np.float32) for each in columns]) + np.float32(0)
