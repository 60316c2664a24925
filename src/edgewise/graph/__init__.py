"""Graphs: the user's rows, the message graph built from them, batches and transforms."""

from edgewise.graph.batching import batch, select
from edgewise.graph.edge_table import EdgeTable
from edgewise.graph.fourier import Spectrum, laplacian, spectrum
from edgewise.graph.generators import block_model
from edgewise.graph.graph import Graph, Split
from edgewise.graph.line import line_edges, line_graph
from edgewise.graph.positions import laplacian_positions, walk_positions
from edgewise.graph.wl import wl_classes, wl_colors, wl_distinguishes

__all__ = [
    "EdgeTable",
    "Graph",
    "Spectrum",
    "Split",
    "batch",
    "block_model",
    "laplacian",
    "laplacian_positions",
    "line_edges",
    "line_graph",
    "select",
    "spectrum",
    "walk_positions",
    "wl_classes",
    "wl_colors",
    "wl_distinguishes",
]
