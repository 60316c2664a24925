from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl
import torch

from edgewise.errors import InputError
from edgewise.graph import Graph
from edgewise.tasks import circumstances, splits
from edgewise.tasks.learned import node_ids, node_keys, node_types, whereabouts
from edgewise.tasks.node.task import NodeTask
from edgewise.tasks.supervised import Supervised
from edgewise.tasks.task import Rule


class NodePredictor(Supervised):
    """Predicts a column of the node table. Nodes with a blank label are the ones to predict.

        model = NodePredictor("segment", model="auto", seed=0).fit(graph)
        model.report, model.predict(graph), model.embed(graph), model.save("segment.ew")

    Args:
        target: The column to predict, or several. Data with labels of its own needs none.
        model: `auto`, a layer's name, or anything that makes a layer from `(in_dim, out_dim)`.
        options: `settings`, `progress`, and any field of `Settings`.
    """

    task = "node"
    problem = NodeTask

    def embed(self, graph: Any) -> pl.DataFrame:
        """Each node's id and its row of the last hidden layer. Of a blend, the heaviest network gives it."""
        graph = self.read(graph)
        task, ensemble, known = self._prepared(graph)
        member = next((each for each in ensemble.members if not isinstance(each.models[0], Rule)), None)
        if member is None:
            raise InputError(
                f"This model ({ensemble.describe()}) has no hidden layer. Fit one with --model gcn."
            )
        assert isinstance(task, NodeTask)
        with torch.no_grad(), circumstances.logged(self.settings):
            rows = task.embed(member.models[0], member.settings, known).cpu().numpy()
        columns = [pl.Series(f"embedding_{k}", column) for k, column in enumerate(rows.T)]
        return pl.DataFrame([node_ids(graph), *columns, *whereabouts(graph)])

    def _keys(self, graph: Graph) -> pl.Series:
        return node_keys(graph)

    def _subjects(self, graph: Graph) -> tuple[np.ndarray, tuple[list[pl.Series], list[pl.Series]]]:
        """Every node of the types that had labels."""
        rows = np.arange(graph.n_nodes)
        if len(graph.types) > 1:
            labelled = self.learned.keys.str.splitn("\n", 2).struct[0].unique()
            rows = rows[node_types(graph).is_in(labelled.to_list()).to_numpy()]
        return rows, ([node_ids(graph).gather(rows)], [column.gather(rows) for column in whereabouts(graph)])

    def _orderings(self, graph: Graph) -> tuple[Mapping[str, splits.Ordering], str | None]:
        def first_seen() -> np.ndarray:
            rows = graph.rows
            if rows.time is None:
                raise InputError("To split nodes by time, give --split a date column, or the edges' --time.")
            rank, first = np.unique(rows.time, return_inverse=True)[1], np.full(graph.n_nodes, len(rows))
            np.minimum.at(first, np.concatenate([rows.src, rows.dst]), np.tile(rank, 2))
            return first

        return {"time": first_seen}, None
