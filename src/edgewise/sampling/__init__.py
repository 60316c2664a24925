"""Parts of a graph to compute on."""

from edgewise.sampling.blocks import receptive_field
from edgewise.sampling.graph_loader import GraphLoader
from edgewise.sampling.links import LinkLoader
from edgewise.sampling.negatives import Negatives
from edgewise.sampling.neighbors import NeighborLoader
from edgewise.sampling.subgraphs import ClusterLoader, WalkLoader
from edgewise.sampling.walks import random_walks

__all__ = [
    "ClusterLoader",
    "GraphLoader",
    "LinkLoader",
    "Negatives",
    "NeighborLoader",
    "WalkLoader",
    "random_walks",
    "receptive_field",
]
