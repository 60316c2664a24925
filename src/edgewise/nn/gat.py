import torch
from torch import Tensor, nn

from edgewise.nn.linear import Linear, glorot
from edgewise.sparse import Edges
from edgewise.sparse.additive import additive_scores, attend_additively
from edgewise.sparse.checks import head_width
from edgewise.sparse.dropout import Rectifier


class GAT(nn.Module):
    """Graph attention (Veličković et al., 2018), per head, over the edges with self-loops.

        α_ij = softmax_j LeakyReLU(a_srcᵀ W h_j + a_dstᵀ W h_i)
        h_i' = Σ_j α_ij W h_j + b

    The heads divide `out_dim`. An edge of weight 2 draws attention as two edges would.
    """

    hops = 1

    def __init__(
        self, in_dim: int, out_dim: int, heads: int = 1, attention_dropout: float = 0.0, bias: bool = True
    ) -> None:
        super().__init__()
        self.heads, self.attention_dropout = heads, attention_dropout
        self.linear = Linear(in_dim, out_dim, bias=False)
        self.a = glorot(2, heads, head_width(out_dim, heads))  # a_src and a_dst
        self.bias = nn.Parameter(torch.zeros(out_dim)) if bias else None

    def forward(self, x: Tensor, edges: Edges, then: Rectifier | None = None) -> Tensor:
        h, edges = self.linear(x), edges.with_self_loops()
        return attend_additively(edges, h, self.a, self.attention_dropout * self.training, self.bias, then)

    def attention(self, x: Tensor, edges: Edges) -> tuple[Edges, Tensor]:
        """The edges with their self-loops, and the attention that each gets from each head."""
        edges = edges.with_self_loops()
        return edges, additive_scores(self.linear(x), self.a).attention(edges)
