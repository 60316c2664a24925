"""Small graphs to explain, and the check that trials on a neighbourhood are what `predict` gives."""

import numpy as np
import polars as pl
import pytest
import torch

import edgewise as ew
from edgewise.graph import EdgeTable
from edgewise.graph.batching import select
from edgewise.insight import explaining
from edgewise.insight.trials import Trials

QUICK = {"epochs": 3, "baselines": False}


def sparse_graph(n=60, seed=0, directed=False, **edge_fields):
    """A ring with some chords and repeated rows, so that a neighbourhood is far from the whole."""
    random = np.random.default_rng(seed)
    src = np.concatenate([np.arange(n), random.integers(n, size=n // 5), [0, 1]])
    dst = np.concatenate([np.roll(np.arange(n), 1), random.integers(n, size=n // 5), [1, 0]])
    group = np.arange(n) * 3 // n
    columns = {
        "size": group + random.normal(size=n),
        "shape": random.choice(["round", "flat"], n),
        "group": np.array(["red", "green", "blue"])[group],
    }
    fields = {name: make(random, len(src)) for name, make in edge_fields.items()}
    ids = [f"n{k}" for k in range(n)]
    return ew.Graph(EdgeTable(src, dst, n, **fields), ids=ids, columns=columns, directed=directed)


def rings(count=30):
    """Paths of six nodes, of which every other one is closed."""
    pairs = [(6 * k + a, 6 * k + (a + 1) % 6) for k in range(count) for a in range(5 + k % 2)]
    labels = pl.DataFrame({"closed": ["no", "yes"] * (count // 2)})
    table, offsets = EdgeTable(*np.array(pairs).T, 6 * count), 6 * np.arange(count + 1)
    return ew.Graph(table, offsets=offsets, graph_columns=labels, target="closed", level="graph")


def without(graph, rows):
    """The graph without these rows, or any other that lists one of their pairs."""
    pairs = graph.rows.pairs(graph.directed)
    return graph.replace(structure=graph.rows.take(np.flatnonzero(~np.isin(pairs, pairs[rows]))))


def check_trials(model, graph, predicted, tolerance=1e-4, **asked):
    """Trials that remove edges, run together, each give `predicted(graph without those edges)`."""
    asked = dict.fromkeys(("node", "pair", "row", "graph_id")) | asked
    case = next(explaining._cases(model, graph, asked, target=None, label=None))
    trials = Trials.around(case)
    graph = graph if asked["graph_id"] is None else select(graph, asked["graph_id"])
    stay = np.random.default_rng(0).random((4, len(trials.first))) > [[0], [0.2], [0.4], [0.6]]
    got = [case.aim.value(score) for score in trials.with_edges(stay)]
    wanted = [predicted(without(graph, trials.first[~mask]), case.aim.name.split(" = ")[-1]) for mask in stay]
    assert got == pytest.approx(wanted, abs=tolerance)
    return trials, got


class Centred(torch.nn.Module):
    """A layer of a user's own, which reads every node of the graph."""

    def __init__(self, in_dim, out_dim):
        super().__init__()
        self.linear = torch.nn.Linear(in_dim, out_dim)

    def forward(self, x, edges):
        h = edges.sum(self.linear(x))
        return h - h.mean(0)
