import torch
from torch import Tensor

from edgewise.sparse import Edges
from edgewise.sparse.checks import check_share
from edgewise.sparse.pattern import remembered


def drop_edges(edges: Edges, p: float, training: bool = True) -> Edges:
    """DropEdge (Rong et al., 2020): without a random share `p` of the related pairs.

    Both directions go together, so an undirected graph stays so. The choice follows `torch.manual_seed`.
    """
    if not check_share("Edge dropout", p, whole=False) or not training:
        return edges
    count, pair = _pairs(edges)
    return edges.where((torch.rand(count, device=edges.device) >= p)[pair])


@remembered
def _pairs(edges: Edges) -> tuple[int, Tensor]:
    """How many unordered pairs are joined, and which of them each edge joins."""
    src, dst = edges.src, edges.dst
    pairs, pair = (src.minimum(dst) * 2**31 + src.maximum(dst)).unique(return_inverse=True)
    return len(pairs), pair
