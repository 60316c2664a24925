"""The Weisfeiler-Leman optimal assignment kernel (Kriege et al., 2016), as a linear model.

A graph has the feature "at least k nodes of colour c" for each colour of each round, so the dot product of
two graphs is the overlap of their histograms, and no matrix of all pairs of graphs is needed.
"""

from typing import Any

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor

from edgewise.graph import Graph
from edgewise.progress import Progress
from edgewise.tasks.graphs import colours
from edgewise.tasks.regression import regress
from edgewise.tasks.task import Rule, Task, labelled_rows

ROUNDS = 4
_PENALTIES = (1.0, 0.1, 0.01)
_MOST_FEATURES = 1 << 18


class Subtrees(Rule):
    node_columns: Tensor
    edge_columns: Tensor
    vocabulary: Tensor
    weight: Tensor
    bias: Tensor

    def fit(self, task: Task, known: Tensor, validation: np.ndarray, y: Tensor, progress: Progress) -> None:
        graph, rows = task.graph, labelled_rows(known)
        self.keep(node_columns=colours.discrete(graph.x), edge_columns=colours.discrete(graph.edges.features))
        tokens, counts = np.unique(self._tokens(graph, rows)[1], return_counts=True)
        common = np.argsort(-counts, kind="stable")[: min(np.count_nonzero(counts > 1), _MOST_FEATURES)]
        self.keep(vocabulary=np.sort(tokens[common]))
        train, check = self._features(graph, rows), self._features(graph, validation)
        weights, biases = [], []
        for head, _, at in task.objective.parts:
            best: tuple[float, Any, Any] = np.inf, 0, 0
            for penalty in _PENALTIES if len(validation) else _PENALTIES[1:2]:
                weight, bias = regress(head, train, known[rows, at].numpy(), penalty)
                loss = float(head.loss(torch.from_numpy(check @ weight + bias).float(), y[:, at]))
                if loss >= best[0]:
                    break
                best = loss, weight, bias
            weights.append(best[1])
            biases.append(best[2])
        self.keep(weight=np.hstack(weights).astype(np.float32), bias=np.hstack(biases).astype(np.float32))

    def outputs(self, task: Task, rows: np.ndarray, known: Tensor) -> Tensor:
        return torch.from_numpy(self._features(task.graph, rows) @ self.weight.numpy()).float() + self.bias

    def _tokens(self, graph: Graph, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The features of these graphs as hashes, each beside its graph's position among them."""
        assert graph.x is not None and graph.offsets is not None
        edges, owners, tokens = graph.edges, [], []
        place = np.full(graph.n_graphs, -1)
        place[rows] = np.arange(len(rows))
        owner = np.repeat(place, np.diff(graph.offsets))
        wanted, rounds = owner >= 0, ROUNDS if self.settings.order is None else self.settings.order
        colour = colours.of_rows(graph.x, self.node_columns)
        along = colours.of_edges(edges, self.edge_columns)
        for k in range(rounds + 1):
            colour = colours.refined(colour, edges, along) if k else colour
            keys = colours.mixed(owner[wanted]) + colour[wanted]
            order = np.argsort(keys)
            repeat = np.arange(len(keys)) - np.searchsorted(keys[order], keys[order])
            owners.append(owner[wanted][order])
            tokens.append(colours.mixed(colour[wanted][order], 6) + repeat.astype(np.uint64))
        return np.concatenate(owners), np.concatenate(tokens).view(np.int64)

    def _features(self, graph: Graph, rows: np.ndarray) -> csr_array:
        """A row for each graph, of length one if all its features are known, and a last column of zeros."""
        (owners, tokens), vocabulary = self._tokens(graph, rows), self.vocabulary.numpy()
        at = np.searchsorted(vocabulary, tokens)
        found = np.append(vocabulary, 0)[at] == tokens
        values = np.bincount(owners)[owners[found]] ** -0.5
        return csr_array((values, (owners[found], at[found])), (len(rows), len(vocabulary) + 1))
