"""Parts of a graph to compute on."""

from edgewise.sampling.blocks import receptive_field
from edgewise.sampling.graph_loader import GraphLoader
from edgewise.sampling.negatives import Negatives
from edgewise.sampling.neighbors import NeighborLoader
from edgewise.sampling.walks import random_walks

__all__ = ["GraphLoader", "Negatives", "NeighborLoader", "random_walks", "receptive_field"]
