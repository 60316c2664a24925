"""The map in a report: the model's own embedding, or else where the nodes lie in the graph."""

from typing import Any

import polars as pl
import torch

from edgewise.drawing.page import Picture, Section
from edgewise.graph import Graph
from edgewise.io.encoding.structure import position_width, positions
from edgewise.io.tables import names
from edgewise.tasks.embed.picture import chart
from edgewise.tasks.learned import node_ids, node_types
from edgewise.tasks.outputs import embedding_columns
from edgewise.tasks.task import Rule

_POINTS, MOST_NODES = 1500, 1_000_000  # past that, every node's row would take gigabytes
_OWN = "The last hidden layer of the model's heaviest network. Points that lie close look alike to it."
_TRAINED = " The rows that it learned from are among them, so the groups look cleaner than new rows would."
_EMBEDDING = "The embedding. It never saw the labels that colour it, if there are any."
_WALKS = "This model has no embedding, so nodes lie close where short walks from them meet."


def map_of(model: Any, graph: Graph, clusters: pl.Series | None = None) -> list[Section]:
    """Nothing for a model of edge rows, or for one of graphs that has no network."""
    if model.task not in ("edge", "graph") and graph.n_nodes > MOST_NODES:
        return [Section("Map", [f"A map is drawn for graphs of up to {MOST_NODES:,} nodes."])]
    if model.task == "embed":
        return _section(model.embed(graph), model.labels(graph, required=False), graph, _EMBEDDING)
    if model.task in ("node", "graph"):
        table, members = graph.table(model.task), model.ensemble.members
        name = names.find(model.ensemble.objective.names[0], table.columns)
        labels = table[name] if name else None
        if not all(isinstance(member.models[0], Rule) for member in members):
            return _section(model.embed(graph), labels, graph, _OWN + _TRAINED)
    elif model.task == "link":
        view = model.viewed(graph)[0]
        graph = view.links.graph
        labels = (
            node_types(graph)
            if len(graph.types) > 1
            else pl.Series("log₂ links", view.degree.add(1).log2().numpy())
        )
        for member in model.ensemble.members:
            if hasattr(member.model, "encoder"):
                with torch.no_grad():
                    return _section(_frame(graph, member.model.eval().encode(view)), labels, graph, _OWN)
    elif (labels := clusters) is None:
        return []
    if not (width := position_width(graph)):
        return []
    return _section(_frame(graph, positions(graph, width)), labels, graph, _WALKS)


def _frame(graph: Graph, rows: torch.Tensor) -> pl.DataFrame:
    return pl.DataFrame([node_ids(graph).alias("id"), *embedding_columns(rows)])


def _section(embedding: pl.DataFrame, labels: pl.Series | None, graph: Graph, caption: str) -> list[Section]:
    return [Section("Map", [Picture(chart(embedding, labels, graph.name, _POINTS), caption)])]
