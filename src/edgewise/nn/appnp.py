from torch import Tensor, nn

from edgewise.nn.linear import Linear
from edgewise.sparse import Edges
from edgewise.sparse.checks import check_count, check_share
from edgewise.sparse.pointwise import blend


class APPNP(nn.Module):
    """Predict, then propagate by personalised PageRank (Gasteiger, Bojchevski and Günnemann, 2019).

        h_0 = h W + b
        h_k = (1 − α) Â h_{k−1} + α h_0,    for k up to `order`

    `Â` is GCN's normalised adjacency. The paper's model is this layer after one linear encoder.
    """

    hops = None

    def __init__(self, in_dim: int, out_dim: int, order: int = 10, alpha: float = 0.1) -> None:
        super().__init__()
        self.order, self.alpha = check_count("order", order), check_share("alpha", alpha)
        self.linear = Linear(in_dim, out_dim)

    def forward(self, x: Tensor, edges: Edges) -> Tensor:
        edges.refuse_block("APPNP")
        h = self.linear(x)
        damped, restart = edges.normalized().times(1 - self.alpha), blend(self.alpha, h)
        for _ in range(self.order):
            h = damped.sum(h, onto=restart)
        return h
