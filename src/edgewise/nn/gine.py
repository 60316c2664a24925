from torch import Tensor

from edgewise.nn.gin import GIN
from edgewise.nn.linear import glorot
from edgewise.sparse import Edges
from edgewise.sparse.features import densified
from edgewise.sparse.linear import check_width


class GINE(GIN):
    """GIN with edge features (Hu et al., 2020).

        h_i' = MLP((1 + ε) h_i + Σ_j w_ij ReLU(h_j + e_ij W_edge))

    Without `edge_dim` a message is `ReLU(h_j)`. The other arguments are those of `GIN`.
    """

    def __init__(
        self,
        in_dim: int,
        out_dim: int,
        edge_dim: int = 0,
        epsilon: float = 0.0,
        learn_epsilon: bool = False,
        hidden: int = 0,
        batch_norm: bool = False,
    ) -> None:
        super().__init__(in_dim, out_dim, epsilon, learn_epsilon, hidden, batch_norm)
        self.edge = glorot(edge_dim, in_dim) if edge_dim else None

    def forward(self, x: Tensor, edges: Edges) -> Tensor:
        check_width(x, len(self.first.weight))
        x = densified(x)
        own = edges.dst_rows(x)
        if isinstance(self.epsilon, Tensor) or self.epsilon:
            own = (1 + self.epsilon) * own
        return self._finish(self.first(edges.rectified_sum(x, self.edge, onto=own)))
