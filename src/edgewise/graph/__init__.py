"""Graphs: the user's rows, the message graph built from them, batches and transforms."""

from edgewise.graph.batching import batch, select
from edgewise.graph.edge_table import EdgeTable
from edgewise.graph.graph import Graph, Split

__all__ = ["EdgeTable", "Graph", "Split", "batch", "select"]
