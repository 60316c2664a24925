import torch
from torch import Tensor, nn

from edgewise.nn.linear import Linear, glorot
from edgewise.sparse import Edges
from edgewise.sparse.attend import Scores, attend, rectified
from edgewise.sparse.checks import head_width


class GATv2(nn.Module):
    """Dynamic graph attention (Brody, Alon and Yahav, 2022), per head, over the edges with self-loops.

        α_ij = softmax_j aᵀ LeakyReLU(W_dst h_i + W_src h_j + W_edge e_ij)
        h_i' = Σ_j α_ij W_src h_j + b

    The heads divide `out_dim`. An added self-loop has edge features of zero.
    """

    hops = 1

    def __init__(
        self, in_dim: int, out_dim: int, heads: int = 1, edge_dim: int = 0, attention_dropout: float = 0.0
    ) -> None:
        super().__init__()
        self.heads, self.attention_dropout = heads, attention_dropout
        self.src, self.dst = Linear(in_dim, out_dim, bias=False), Linear(in_dim, out_dim)
        self.edge = glorot(edge_dim, out_dim) if edge_dim else None
        self.a = glorot(heads, head_width(out_dim, heads))
        self.bias = nn.Parameter(torch.zeros(out_dim))

    def forward(self, x: Tensor, edges: Edges) -> Tensor:
        h, edges = self.src(x), edges.with_self_loops()
        return attend(edges, self._scores(x, h, edges), h, self.attention_dropout * self.training, self.bias)

    def attention(self, x: Tensor, edges: Edges) -> tuple[Edges, Tensor]:
        """The edges with their self-loops, and the attention that each gets from each head."""
        edges = edges.with_self_loops()
        return edges, self._scores(x, self.src(x), edges).attention(edges)

    def _scores(self, x: Tensor, h: Tensor, edges: Edges) -> Scores:
        return rectified(h, self.dst(x, edges), self.a, self.edge)
