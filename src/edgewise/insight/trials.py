"""`Trials`: a prediction made again on its neighbourhood, with some edges or columns taken away."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor

from edgewise.graph import EdgeTable, Graph
from edgewise.insight.case import Case, Copies
from edgewise.insight.columns import Columns
from edgewise.insight.neighbourhood import Neighbourhood, neighbourhoods
from edgewise.io.encoding import first_columns
from edgewise.io.encoding.matrices import side_by_side
from edgewise.sparse.checks import csr_tensor
from edgewise.sparse.features import densified, take_rows
from edgewise.tasks.learned import node_ids
from edgewise.tasks.networks import own_width

# The work of one trial, and the error in log odds that it may have: a larger one must be worth more.
_SIZES = ((3e-4, 0.05), (1e-3, 0.3), (4e-3, 0.6), (1.6e-2, 1.0), (6e-2, np.inf))
_BATCH = 0.15  # the work of the trials that run at once


class Trials:
    """An edge is a pair of nodes with all the rows that list it.

    Attributes:
        pair: The edge of each of the neighbourhood's rows, or -1 for the row that is predicted.
        first: Each edge's first row in the whole table. The nearest edges come first.
    """

    def __init__(self, case: Case, within: Callable[[float], Neighbourhood], limit: float) -> None:
        graph, self._within = case.encoded, within
        self.nodes, self.rows, self.work, self.complete = within(limit)
        self.case, self.seeds = case, np.searchsorted(self.nodes, case.seeds)
        table = graph.rows.take(self.rows)
        src, dst = np.searchsorted(self.nodes, [table.src, table.dst])
        self.table = replace(table, src=src, dst=dst, n_nodes=len(self.nodes), columns=None)
        free = np.flatnonzero(self.rows != case.row)
        _, first, at = np.unique(self.table.pairs(graph.directed)[free], True, True)
        self.pair, self.first = np.full(len(self.rows), -1), self.rows[free[np.sort(first)]]
        self.pair[free] = first.argsort().argsort()[at]

        assert graph.x is not None
        x, width = take_rows(graph.x, torch.from_numpy(self.nodes)), own_width(case.schema)
        self.x = first_columns(x, width) if case.schema.structural else x
        self.from_edges = densified(x)[:, width:] if case.schema.structural else None
        self.columns = Columns(case, self.nodes, self.x, self.rows)
        self.intact = self._graph(self.table, self.nodes, 1)

    @classmethod
    def around(cls, case: Case) -> Self:
        """On the smallest neighbourhood that gives about the whole graph's prediction."""
        wanted, within = case.aim.score(case.predictions)[0], neighbourhoods(case)
        for limit, tolerance in _SIZES:
            trials = cls(case, within, limit)
            if trials.complete or abs(trials.unaltered - wanted) <= tolerance * case.aim.step:
                break
        return trials

    def widened(self, limit: float) -> Self:
        """On as much of the graph as this work allows, and never on less."""
        return self if self.complete or limit <= self.work else type(self)(self.case, self._within, limit)

    def edges_at(self, rows: np.ndarray) -> np.ndarray:
        """The edges that these rows of the whole table list."""
        order = np.argsort(self.rows)
        return self.pair[order[np.searchsorted(self.rows, rows, sorter=order)]]

    @cached_property
    def unaltered(self) -> float:
        return float(self.with_edges(np.ones((1, len(self.first)), bool))[0])

    def with_edges(self, stay: np.ndarray) -> np.ndarray:
        """The scores, from a mask of the edges that stay in each trial."""
        return self._run(stay, np.ones((len(stay), len(self.columns)), bool))

    def with_columns(self, stay: np.ndarray) -> np.ndarray:
        return self._run(np.ones((len(stay), len(self.first)), bool), stay)

    def without(self, edges: np.ndarray) -> float:
        """The whole graph's score without these edges, or else its score changed as this part's is."""
        case, stay = self.case, ~np.isin(np.arange(len(self.first)), edges)
        if case.without is None:
            return float(
                case.aim.score(case.predictions)[0] + self.with_edges(stay[None])[0] - self.unaltered
            )
        gone = np.zeros(len(case.encoded.rows), bool)
        gone[self.rows[np.isin(self.pair, edges)]] = True
        return float(case.aim.score(case.without(gone))[0])

    def _run(self, edges: np.ndarray, columns: np.ndarray) -> np.ndarray:
        size = max(int(_BATCH / self.work), 1) if self.case.reach.separable else 1
        batches = (slice(start, start + size) for start in range(0, len(edges), size))
        with torch.no_grad():
            predictions = [self.case.run(self._copies(edges[at], columns[at])) for at in batches]
        return self.case.aim.score(torch.cat(predictions))

    def _copies(self, edges: np.ndarray, columns: np.ndarray) -> Copies:
        """The graphs of a collection lie end to end. Otherwise each node's copies do, as node types need."""
        whole, count, n = self.case.encoded, len(edges), len(self.nodes)
        every = np.arange(count * n)
        place = every.reshape(n, count).T if whole.offsets is None else every.reshape(count, n)
        order = np.empty_like(every)
        order[place.ravel()] = every
        copy, row = np.nonzero(np.pad(edges, ((0, 0), (0, 1)), constant_values=True)[:, self.pair])
        given = {name: cells.given(columns) for name, cells in self.columns.cells.items()}
        x, known = self._features(given.pop("x"), order), given.pop("known", None)
        if known is not None:
            known = known.reshape(count * n, -1)[order] if self.case.row is None else known[copy, row]

        bare = replace(self.table, weight=None, features=None).take(row)
        fields: dict[str, Any] = {name: values[copy, row] for name, values in given.items()}
        ends = {"src": place[copy, bare.src], "dst": place[copy, bare.dst]}
        table = replace(bare, n_nodes=count * n, **ends | fields)
        nodes = self.nodes[order % n]
        graph = self._graph(table, nodes, count)
        if self.from_edges is not None:
            more = self.from_edges[order % n]
            if not edges.all():  # a node at the rim has edges beyond it, so only the change is taken
                more += self._structure(graph) - self._own_structure[order % n]
            x = side_by_side([x, more], x.layout == torch.strided)
        labels = None if known is None else torch.from_numpy(known)
        return Copies(
            graph.with_features(x), place[:, self.seeds], nodes, self.rows[row], labels, self.intact
        )

    def _features(self, values: np.ndarray, order: np.ndarray) -> Tensor:
        if self.x.layout == torch.strided:
            return torch.from_numpy(values.reshape(len(order), self.x.shape[1])[order])
        count, counts = len(values), self.x.crow_indices().diff().numpy()
        starts, shape = np.append(0, np.tile(counts, count).cumsum()), (len(order), self.x.shape[1])
        x = csr_array((values.ravel(), np.tile(self.x.col_indices().numpy(), count), starts), shape)[order]
        indptr, columns = (torch.from_numpy(each).long() for each in (x.indptr, x.indices))
        return csr_tensor(indptr, columns, torch.from_numpy(x.data), shape)

    def _graph(self, table: EdgeTable, nodes: np.ndarray, count: int) -> Graph:
        whole = self.case.encoded
        ends = {name: np.searchsorted(nodes, [each.start, each.stop]) for name, each in whole.types.items()}
        return Graph(
            table if isinstance(whole.structure, EdgeTable) else table.exact(),
            ids=node_ids(whole).gather(nodes) if self.case.schema.positions else None,
            directed=whole.directed,
            types={name: range(*each.tolist()) for name, each in ends.items()},
            offsets=None if whole.offsets is None else np.arange(count + 1) * len(self.nodes),
        )

    def _structure(self, graph: Graph) -> Tensor:
        return torch.cat(self.case.schema.structural_features(graph), 1)

    @cached_property
    def _own_structure(self) -> Tensor:
        return self._structure(self.intact)
