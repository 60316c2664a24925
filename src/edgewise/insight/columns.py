"""Which of the user's columns each encoded number came from, and what it becomes without that column."""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from edgewise.insight.case import Case
from edgewise.io.encoding.matrices import DenseMatrix

_SAMPLE = 20_000  # rows that a column's mean is taken over
NOBODY, _ELSEWHERE = -1, 1 << 32


class Cells(NamedTuple):
    """Some values, the player that each belongs to, and the `usual` ones that stand in for them."""

    values: np.ndarray
    player: np.ndarray
    usual: Any

    def given(self, stay: np.ndarray) -> np.ndarray:
        """The values in each trial."""
        if stay.all():
            return np.tile(self.values, (len(stay), *[1] * self.values.ndim))
        return np.where(
            np.pad(stay, ((0, 0), (0, 1)), constant_values=True)[:, self.player], self.values, self.usual
        )


class Columns:
    """A player for each column at the subject itself, and another for that column everywhere else.

    Attributes:
        cells: Those of the nodes' `x`, of the edge rows' fields, and of the `known` labels.
        names, own: Each player's column, and whether it is the one at the subject.
        codes: Both as one rising number, which is the same in every neighbourhood.
    """

    def __init__(self, case: Case, nodes: np.ndarray, x: Tensor, rows: np.ndarray) -> None:
        """`x` holds the features of these nodes that owe nothing to the edges."""
        schema, table, reading = case.schema, case.encoded.rows, case.graph.reading
        peers = case.peers or case.encoded
        self._names: list[str] = []
        self.cells: dict[str, Cells] = {}
        own_nodes = np.isin(nodes, case.seeds)
        at_seeds = np.isin(table.src[rows], case.seeds) | np.isin(table.dst[rows], case.seeds)
        own_rows = at_seeds if case.row is None else rows == case.row

        source = self._sources(schema.matrix, schema.columns)
        source = np.append(source, np.full(len(schema.types), NOBODY))
        if x.layout == torch.strided:
            assert peers.x is not None
            usual = _mean(peers.x.numpy()[:, : len(source)])
            self._add("x", x.numpy(), source, own_nodes[:, None], usual)
        else:
            own = np.repeat(own_nodes, x.crow_indices().diff().numpy())
            self._add("x", x.values().numpy(), source[x.col_indices().numpy()], own, np.float32(0))
        if table.features is not None:
            source = self._sources(schema.edge_matrix, schema.edge_columns, " (edges)")
            self._add("features", table.features[rows], source, own_rows[:, None], _mean(peers.rows.features))
        if table.weight is not None:
            source = self._named(f"{reading.get('weight', 'weight')} (edges)")
            self._add("weight", table.weight[rows], source, own_rows, _mean(peers.rows.weight))
        if table.kind is not None and len(schema.edge_kinds) > 1:
            source = self._named(f"{reading.get('edge_kind', 'kind')} (edges)")
            self._add("kind", table.kind[rows], source, own_rows, table.kind.dtype.type(schema.usual_kind))
        if case.known is not None:
            at, own = (nodes, own_nodes) if case.row is None else (rows, own_rows)
            source = self._named(
                f"{', '.join(case.labels[:3])}{', ...' * (len(case.labels) > 3)} (known labels)"
            )
            self._add("known", case.known.numpy()[at], source, own[:, None], np.float32("nan"))

        codes = np.unique(np.concatenate([[NOBODY], *(c.player.ravel() for c in self.cells.values())]))
        self.cells = {
            k: c._replace(player=np.searchsorted(codes, c.player) - 1) for k, c in self.cells.items()
        }
        self.codes = codes[1:]
        elsewhere, sources = np.divmod(self.codes, _ELSEWHERE)
        self.names, self.own = [self._names[k] for k in sources], elsewhere == 0

    def __len__(self) -> int:
        return len(self.names)

    def _named(self, name: str) -> np.ndarray:
        self._names.append(name)
        return np.array([len(self._names) - 1])

    def _sources(self, matrix: Any, encoders: tuple[Any, ...], suffix: str = "") -> np.ndarray:
        """The position among the names of each feature that a matrix and these columns are encoded to."""
        start, places = len(self._names), []
        if matrix is not None:
            dense = isinstance(matrix, DenseMatrix)
            count = matrix.scaler.inputs if dense else matrix.width
            self._names += [f"feature {k}{suffix}" for k in range(count)]
            places += [start + np.arange(count), start + np.array(matrix.scaler.gaps if dense else (), int)]
        places += [self._named(encoder.name + suffix).repeat(encoder.width) for encoder in encoders]
        return np.concatenate([np.zeros(0, int), *places])

    def _add(self, field: str, values: np.ndarray, source: np.ndarray, own: np.ndarray, usual: Any) -> None:
        """A value that is the usual one already has no player."""
        idle = (source == NOBODY) | (values == usual) | np.isnan(values)
        self.cells[field] = Cells(values, np.where(idle, NOBODY, source + _ELSEWHERE * ~own), usual)


def _mean(values: Any) -> np.ndarray:
    some = values[:: len(values) // _SAMPLE + 1]
    return (some.sum(0, float) / max(len(some), 1)).astype(np.float32)
