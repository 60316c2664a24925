import warnings
from collections.abc import Iterable, Mapping
from itertools import chain
from typing import Any

import numpy as np
import polars as pl
import torch

from edgewise.errors import EdgewiseWarning, InputError
from edgewise.graph import Graph
from edgewise.io.tables.ids import examples, keys
from edgewise.tasks import circumstances, layerwise, splits
from edgewise.tasks.learned import node_ids, node_keys, node_types, positions
from edgewise.tasks.node.task import FEW, NodeTask
from edgewise.tasks.outputs import beside_nodes, embedding_columns, framed
from edgewise.tasks.supervised import Prepared, Subjects, Supervised
from edgewise.tasks.task import Rule

_STRANGERS = (
    "This graph has none of the nodes that the model learned from. The model drew on their labels or their "
    "places in the graph, so expect less than its reported score."
)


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

    def predict(self, graph: Any, *, only: Iterable[Any] | None = None) -> pl.DataFrame:
        """The user's ids, then `prediction`, then the probability of each class.

        Args:
            only: The ids of the nodes to predict, in this order, as a list or between commas. Only their
                neighbourhood is computed.
        """
        graph = self.read(graph)
        subjects = self.subjects(graph)
        if only is not None:
            subjects = subjects.take(_chosen(only, subjects.ids[0], graph.name))
        return self._table(graph, subjects)

    def embed(self, graph: Any) -> pl.DataFrame:
        """Each node's id and its row of the last hidden layer. Of a blend, the heaviest network gives it."""
        graph = self.read(graph)
        task, ensemble, known = self.prepared(graph)
        member = next((each for each in ensemble.members if not isinstance(each.models[0], Rule)), None)
        if member is None:
            raise InputError(
                f"This model ({ensemble.describe()}) has no hidden layer. Fit one with --model gcn."
            )
        assert isinstance(task, NodeTask)
        with torch.no_grad(), circumstances.logged(self.settings):
            rows = task.embed(member.models[0], member.settings, known)
        return framed([node_ids(graph)], embedding_columns(rows), beside_nodes(graph))

    def encoded(self, graph: Graph, rows: np.ndarray | None = None) -> Graph:
        graph, nodes = self.schema.with_edges(graph), None
        models: list[Any] = [member.models[0] for member in self.ensemble.members]
        reaches = [m.settings.order or 0 if isinstance(m, Rule) else m.reach for m in models]
        if rows is not None and len(rows) < FEW * graph.n_nodes and None not in reaches:
            nodes = layerwise.within(graph.edges, rows, max(reaches))
        return self.schema.with_features(
            graph, nodes if nodes is None or len(nodes) < graph.n_nodes else None
        )

    def prepared(self, graph: Graph, rows: np.ndarray | None = None) -> Prepared:
        ensemble, y = self.ensemble, self.learned.y
        known = torch.full((graph.n_nodes, y.shape[1]), torch.nan)
        if self.schema.positions or any(member.reads_labels for member in ensemble.members):
            at = torch.tensor(self._places(graph))
            known[at >= 0] = y[at[at >= 0]]
            if (at < 0).all():
                ensemble = ensemble.without_labels()
                warnings.warn(_STRANGERS, EdgewiseWarning, stacklevel=4)
        return Prepared(self._task(self.encoded(graph, rows), ensemble.objective), ensemble, known)

    def _keys(self, graph: Graph, graphs: pl.Series | None = None) -> pl.Series:
        return node_keys(graph, graphs)

    def subjects(self, graph: Graph) -> Subjects:
        """Every node of the types that had labels."""
        every = Subjects(np.arange(graph.n_nodes), [node_ids(graph)], beside_nodes(graph))
        if len(graph.types) < 2:
            return every
        labelled = self.learned.keys.str.splitn("\n", 2).struct[0].unique()
        return every.take(np.flatnonzero(node_types(graph).is_in(labelled.to_list())))

    def _orderings(self, graph: Graph) -> tuple[Mapping[str, splits.Ordering], str | None]:
        def first_seen() -> np.ndarray:
            rows = graph.rows
            if rows.time is None:
                raise InputError("To split nodes by time, give --split a date column, or the edges' --time.")
            rank, first = np.unique(rows.time, return_inverse=True)[1], np.full(graph.n_nodes, len(rows))
            np.minimum.at(first, np.concatenate([rows.src, rows.dst]), np.tile(rank, 2))
            return first

        return {"time": first_seen}, None


def _chosen(only: Any, ids: pl.Series, name: str) -> np.ndarray:
    """The positions of these ids. One that several node types or graphs use stands for each such node."""
    wanted = list(only) if isinstance(only, Iterable) and not isinstance(only, str) else [only]
    spelled, among = (lambda: keys(pl.Series(wanted, strict=False))), keys(ids)
    if any(isinstance(id, str) and "," in id for id in wanted):
        lists = positions(spelled(), among) < 0  # an id may hold a comma itself
        parts = (
            filter(None, map(str.strip, id.split(","))) if is_list and isinstance(id, str) else [id]
            for id, is_list in zip(wanted, lists, strict=True)
        )
        wanted = list(chain(*parts))
    asked = spelled().to_frame("key").with_row_index("asked")
    found = asked.join(among.to_frame("key").with_row_index(), "key", "left", maintain_order="left")
    if len(unknown := found.filter(pl.col("index").is_null())["asked"]):
        more = f", nor {len(unknown) - 1:,} more of these" * (len(unknown) > 1)
        raise InputError(
            f"{name} has no node {str(wanted[unknown[0]])!r} to predict{more}. "
            f"Its ids look like {examples(among.head(100))}."
        )
    return found.sort("asked", "index")["index"].cast(pl.Int64).to_numpy(writable=True)
