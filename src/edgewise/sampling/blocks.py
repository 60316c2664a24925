"""Blocks: for each layer, only the edges that the chosen nodes' outputs depend on."""

from typing import Any

import torch
from torch import Tensor

from edgewise.sparse import Edges
from edgewise.sparse.checks import check_index
from edgewise.sparse.pattern import Pattern, ranges


def receptive_field(edges: Edges, nodes: Any, hops: int) -> tuple[Tensor, list[Edges]]:
    """The nodes within `hops` of these distinct ones, which come first, and a block for each layer."""
    nodes = check_index("number", nodes, edges.n_dst, "Node").long().to(edges.device)
    blocks: list[Edges] = []
    position = torch.full((edges.n_src,), -1, device=edges.device)
    for _ in range(hops):
        indptr, entries = ranges(edges.pattern.indptr, nodes)
        sources = edges.pattern.src[entries]
        position[sources] = -2
        position[nodes] = 0
        nodes = torch.cat([nodes, (position == -2).nonzero()[:, 0]])
        position[nodes] = torch.arange(len(nodes), device=edges.device)
        blocks.insert(0, edges.block(Pattern(indptr, position[sources], len(nodes)), entries, nodes))
    return nodes, blocks
