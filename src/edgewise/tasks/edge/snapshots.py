"""The graphs that rows are predicted from. With times, each holds only rows that came before them."""

from collections.abc import Iterator

import numpy as np

from edgewise.graph import Graph
from edgewise.io.encoding import Schema

_FIRST, _GROWTH = 128, 1.5


class Snapshots:
    """A new one is taken each time the table has grown by half.

    Which one a row gets depends on the number of earlier rows alone, so later rows change no prediction.
    All of them together hold at most three times the rows of the table.
    """

    def __init__(self, encoded: Graph, schema: Schema, rank: np.ndarray | None) -> None:
        self.encoded, self.schema, self.rank = encoded, schema, rank
        self._graphs: dict[int, Graph] = {}

    def of(self, rows: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
        """Each snapshot that these rows need, with their positions among them."""
        if self.rank is None:
            yield -1, np.arange(len(rows))
            return
        sizes = np.append(0, (_FIRST * _GROWTH ** np.arange(64)).astype(np.int64))
        size = sizes[np.searchsorted(sizes, self.rank[rows], side="right") - 1]
        for each in np.unique(size).tolist():
            yield each, np.flatnonzero(size == each)

    def __getitem__(self, size: int) -> Graph:
        """The earliest so many rows, and any others of the same time as the last of them."""
        if self.rank is None:
            return self.encoded
        if size not in self._graphs:
            self._graphs[size] = self.schema.restricted(self.encoded, np.flatnonzero(self.rank < size))
        return self._graphs[size]
