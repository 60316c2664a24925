from torch import Tensor, nn

from edgewise.nn.linear import Linear
from edgewise.sparse import Edges
from edgewise.sparse.dropout import Rectifier


class GCN(nn.Module):
    """Graph convolution (Kipf and Welling, 2017).

        h' = D̃^-1/2 Ã D̃^-1/2 h W + b

    `Ã` is the weighted adjacency with a loop of weight 1 on each node that has none, and `D̃` its in-degrees.
    """

    hops = 1

    def __init__(self, in_dim: int, out_dim: int, bias: bool = True) -> None:
        super().__init__()
        self.linear = Linear(in_dim, out_dim, bias)

    def forward(self, x: Tensor, edges: Edges, then: Rectifier | None = None) -> Tensor:
        return self.linear.of_sum(x, edges.normalized(), then=then)
