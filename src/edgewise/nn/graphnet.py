from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from edgewise.errors import InputError, unknown
from edgewise.nn.linear import Linear
from edgewise.sparse import Edges
from edgewise.sparse.dropout import dropout
from edgewise.sparse.edges import REDUCTIONS
from edgewise.sparse.features import densified
from edgewise.sparse.pattern import Matrix, Pattern, remembered

UPDATES = ("node", "edge", "global")


class State(NamedTuple):
    """A row per node, a row per edge and a row per graph. Any of them may be absent."""

    nodes: Tensor | None = None
    edges: Tensor | None = None
    globals: Tensor | None = None


class GraphNet(nn.Module):
    """The graph network block (Battaglia et al., 2018): a graph in, the same graph with new values out.

        e_ij' = MLP(e_ij, kind_ij, h_j, h_i, u)
        h_i'  = MLP(h_i, aggregate_j e_ij', u)
        u'    = MLP(mean h', mean e', u)

    It maps a `State` to a `State`, or node rows to node rows. Where `edge_dim` is set and a state has no
    edges, they are the edge features. New edge and global rows are `hidden` wide. What is not among
    `updates` passes through, the nodes by a linear map if their widths differ.
    """

    hops = None

    def __init__(
        self,
        in_dim: int,
        out_dim: int,
        edge_dim: int = 0,
        global_dim: int = 0,
        kinds: int = 1,
        updates: str = "node,edge,global",
        aggregation: str = "sum",
        hidden: int = 0,
    ) -> None:
        super().__init__()
        on = [name.strip() for name in updates.split(",")]
        for name, what, known in (
            *((name, "update", UPDATES) for name in on),
            (aggregation, "aggregation", REDUCTIONS),
        ):
            if name not in known:
                raise unknown(what, name, known)
        hidden = hidden or max(out_dim, 16)
        self.aggregation, self.edge_dim, self.kinds = aggregation, edge_dim, kinds
        self.widths = in_dim, edge_dim, global_dim
        self.edge_out = hidden if "edge" in on else edge_dim
        self.global_out = hidden if "global" in on else global_dim
        ends = {"src": in_dim, "dst": in_dim, "kind": kinds * (kinds > 1)}
        self.edge = _MLP(hidden, hidden, e=edge_dim, **ends, u=global_dim) if "edge" in on else None
        self.node = _MLP(hidden, out_dim, h=in_dim, e=self.edge_out, u=global_dim) if "node" in on else None
        self.join = Linear(in_dim, out_dim) if self.node is None and in_dim != out_dim else None
        self.graph = (
            _MLP(hidden, hidden, h=out_dim, e=self.edge_out, u=global_dim) if "global" in on else None
        )

    def forward(self, x: Tensor | State, edges: Edges) -> Any:
        edges.refuse_block("A graph network block")
        h, e, u = x if isinstance(x, State) else State(x)
        maps, like = _maps(edges, self.kinds), next(self.parameters(), torch.empty(0))
        h = like.new_zeros(edges.n_dst, 0) if h is None else h
        if e is None and self.edge_dim:
            e = edges.features_of_width(self.edge_dim).to(like.dtype)
        for what, rows, width in zip(UPDATES, (h, e, u), self.widths, strict=True):
            if not width and rows is not None and rows.shape[-1]:
                raise InputError(f"The block expected 0 {what} features, got {rows.shape[-1]:,}.")
        if self.edge is not None:
            kind = torch.eye(self.kinds, dtype=like.dtype, device=like.device), maps.kinds
            e = self.edge(
                len(edges),
                e=(e, None),
                src=(h, maps.src),
                dst=(h, maps.dst),
                kind=kind,
                u=(u, maps.edges.reversed()),
            )
        if self.node is not None:
            pooled = None if e is None else edges.reduce(e, self.aggregation)
            h = self.node(edges.n_dst, h=(h, None), e=(pooled, None), u=(u, maps.nodes.reversed()))
        else:
            h = densified(h) if self.join is None else self.join(h)
        if not isinstance(x, State):
            return h
        if self.graph is not None:
            u = self.graph(maps.nodes.n_dst, h=(h, maps.nodes.averaging()), e=(e, maps.mean), u=(u, None))
        return State(h, e, u)


class _MLP(nn.Module):
    """Two linear maps around a ReLU. The first maps each input apart, on its own rows if they are fewer."""

    def __init__(self, hidden: int, out_dim: int, **widths: int) -> None:
        super().__init__()
        self.first = nn.ModuleDict({name: Linear(w, hidden, bias=False) for name, w in widths.items() if w})
        self.bias, self.second = nn.Parameter(torch.zeros(hidden)), Linear(hidden, out_dim)

    def forward(self, n: int, **inputs: tuple[Tensor | None, Edges | None]) -> Tensor:
        """Each input is some rows, and the edges that carry them to the `n` outputs unless they are those."""
        h: Tensor = self.bias
        first: Any
        for name, first in self.first.items():
            rows, carry = inputs[name]
            if rows is None or (carry is None and rows.shape[0] != n):
                raise InputError(f"The state lacks the rows for `{name}` that the block was made to take.")
            h = first(rows, onto=h) if carry is None else first.of_sum(rows, carry, onto=h)
        return self.second(dropout(h.expand(n, -1), 0, relu=True))


class _Maps(NamedTuple):
    src: Edges  # to each edge from its source, its destination and its kind
    dst: Edges
    kinds: Edges
    nodes: Edges  # to each graph from its nodes and its edges
    edges: Edges
    mean: Edges  # as `edges`, with each one's share of its graph's absolute weight


@remembered
def _maps(edges: Edges, kinds: int) -> _Maps:
    A, nodes = edges.pattern, edges.pooling()
    of_kind = Pattern(A.src_to_edges().indptr, edges.kinds_below(kinds), kinds)
    of_graph = Pattern(A.indptr[nodes.pattern.indptr], A.edges_to_dst().src, len(edges))
    src, dst, kind, pooled = (
        Edges(Matrix(p)) for p in (A.src_to_edges(), A.dst_to_edges(), of_kind, of_graph)
    )
    if (weight := edges.weight) is None:
        return _Maps(src, dst, kind, nodes, pooled, pooled.averaging())
    total = pooled.at_dst(pooled.sum(weight.abs()))
    return _Maps(src, dst, kind, nodes, pooled, pooled.with_weight(weight / total.where(total > 0, 1)))
