from torch import Tensor, nn

from edgewise.errors import unknown
from edgewise.nn.linear import Linear
from edgewise.sparse import Edges
from edgewise.sparse.dropout import Rectifier, rectified
from edgewise.sparse.edges import REDUCTIONS
from edgewise.sparse.features import densified


class SAGE(nn.Module):
    """GraphSAGE (Hamilton, Ying and Leskovec, 2017).

        h_i' = h_i W_own + aggregate(h_j) W_neighbors + b

    `aggregation` is the weighted `mean` or `sum`, or the `max` or `min`, which refuse weights.
    """

    hops = 1

    def __init__(self, in_dim: int, out_dim: int, aggregation: str = "mean", bias: bool = True) -> None:
        super().__init__()
        if aggregation not in REDUCTIONS:
            raise unknown("aggregation", aggregation, REDUCTIONS)
        self.aggregation = aggregation
        self.own, self.neighbors = Linear(in_dim, out_dim, bias), Linear(in_dim, out_dim, bias=False)

    def forward(self, x: Tensor, edges: Edges, then: Rectifier | None = None) -> Tensor:
        if self.aggregation in ("max", "min"):
            extremes = getattr(edges, self.aggregation)(densified(x))
            return rectified(self.neighbors(extremes, onto=self.own(x, edges)), then)
        edges = edges.averaging() if self.aggregation == "mean" else edges
        return self.neighbors.of_sum(x, edges, own=self.own, then=then)
