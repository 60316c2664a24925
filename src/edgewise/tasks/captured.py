"""Which fits are recorded as CUDA graphs."""

import torch

from edgewise.graph import Graph
from edgewise.sparse.cuda.replay import Replay
from edgewise.sparse.cuda.switches import switched_on

__all__ = ["Replay", "worthwhile"]

_SMALL = 500_000  # nodes and edges. Beyond it launches cost little, and a recording holds its memory for good


def worthwhile(graph: Graph, device: torch.device) -> bool:
    return device.type == "cuda" and "graphs" in switched_on() and graph.n_nodes + len(graph.edges) <= _SMALL
