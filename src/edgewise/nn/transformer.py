import torch
from torch import Tensor, nn

from edgewise.nn.linear import Linear, glorot
from edgewise.sparse import Edges
from edgewise.sparse.attend import Scores, attend, scaled_dot
from edgewise.sparse.checks import head_width
from edgewise.sparse.dropout import dropout
from edgewise.sparse.linear import linear
from edgewise.sparse.pointwise import blend, concatenate


class Transformer(nn.Module):
    """Graph transformer (Shi et al., 2021), per head of width `d`.

        α_ij = softmax_j q_i · (k_j + e_ij W_edge) / √d
        h_i' = h_i W_own + Σ_j α_ij (v_j + e_ij W_edge)

    `q`, `k` and `v` are linear maps of `h`. Without `own`, a node hears itself only through a self-loop.
    `W_edge` is moved to the nodes' side of both products, so no edge ever has a row as wide as theirs.
    """

    hops = 1

    def __init__(
        self,
        in_dim: int,
        out_dim: int,
        heads: int = 1,
        edge_dim: int = 0,
        attention_dropout: float = 0.0,
        own: bool = True,
    ) -> None:
        super().__init__()
        self.heads, self.d, self.attention_dropout = heads, head_width(out_dim, heads), attention_dropout
        self.query, self.value = Linear(in_dim, out_dim), Linear(in_dim, out_dim)
        self.key = Linear(in_dim, out_dim, bias=False)  # a bias would cancel in the softmax
        self.own = Linear(in_dim, out_dim) if own else None
        self.edge = glorot(edge_dim, out_dim) if edge_dim else None

    def forward(self, x: Tensor, edges: Edges) -> Tensor:
        p = self.attention_dropout * self.training
        if self.edge is None:
            return attend(edges, self._scores(x, edges), self.value(x), p, onto=self._own(x, edges))
        α, edges = dropout(self.attention(x, edges)[1], p), edges.unweighted()
        out = edges.sum(self.value(x), α, onto=self._own(x, edges))
        e = edges.features_of_width(len(self.edge)).to(self.edge.dtype)
        pooled = concatenate([edges.incoming().sum(e, head) for head in α.unbind(1)], 1)
        return linear(pooled, torch.block_diag(*self.edge.split(self.d, 1)), out)

    def attention(self, x: Tensor, edges: Edges) -> tuple[Edges, Tensor]:
        """The edges, and the attention that each gets from each head."""
        of_nodes = self._scores(x, edges)
        if self.edge is None:
            return edges, of_nodes.attention(edges)
        q, e = of_nodes.queries, edges.features_of_width(len(self.edge)).to(of_nodes.queries.dtype)
        scores = of_nodes.products(edges)
        asked = linear(q, torch.block_diag(*self.edge.T.split(self.d))).split(len(self.edge), 1)
        of_edges = concatenate([edges.incoming().dot(e, head)[:, None] for head in asked], 1)
        return edges, edges.attention(blend(self.d**-0.5, blend(1, scores, 1, of_edges)))

    def _scores(self, x: Tensor, edges: Edges) -> Scores:
        q, k = self.query(x, edges), self.key(x)
        return scaled_dot(k, q, self.heads)

    def _own(self, x: Tensor, edges: Edges) -> Tensor | None:
        return None if self.own is None else self.own(x, edges)
