import torch
from torch import Tensor, nn

from edgewise.errors import unknown
from edgewise.nn.linear import Linear
from edgewise.sparse import Edges
from edgewise.sparse.features import take_rows
from edgewise.sparse.pattern import Matrix, Pattern, remembered
from edgewise.sparse.pointwise import concatenate

_FEW = 8


class RGCN(nn.Module):
    """Relational graph convolution (Schlichtkrull et al., 2018).

        h_i' = h_i W_own + Σ_r aggregate_{j ∈ N_r(i)}(h_j) W_r + b

    `r` runs over the `kinds` of edge, and `aggregation` is the weighted `mean` or `sum`.
    """

    hops = 1

    def __init__(self, in_dim: int, out_dim: int, kinds: int = 1, aggregation: str = "mean") -> None:
        super().__init__()
        if aggregation not in ("mean", "sum"):
            raise unknown("aggregation for R-GCN", aggregation, ("mean", "sum"))
        self.mean = aggregation == "mean"
        self.own = Linear(in_dim, out_dim)
        self.relations = nn.ModuleList(Linear(in_dim, out_dim, bias=False) for _ in range(kinds))

    def forward(self, x: Tensor, edges: Edges) -> Tensor:
        out, kinds = self.own(x, edges), len(self.relations)
        if kinds > _FEW:  # most nodes then lack most kinds, so only those that send one are mapped for it
            senders, counts, merged = _by_kind_and_source(edges, kinds, self.mean)
            is_dense = x.layout == torch.strided
            parts = (
                take_rows(x, senders).split(counts)
                if is_dense
                else [take_rows(x, s) for s in senders.split(counts)]
            )
            return merged.sum(
                concatenate([W(h) for W, h in zip(self.relations, parts, strict=True)], 0), onto=out
            )
        for W, part in zip(self.relations, edges.by_kind(kinds), strict=True):
            out = W.of_sum(x, part.averaging() if self.mean else part, onto=out)  # type: ignore[operator]
        return out


@remembered
def _by_kind_and_source(edges: Edges, kinds: int, mean: bool) -> tuple[Tensor, list[int], Edges]:
    """The source of each distinct (kind, source), how many each kind has, and the edges from those pairs."""
    kind, n, weight = edges.kinds_below(kinds), max(edges.n_src, 1), edges.weight
    if mean:
        edges.refuse_negative_weights()
        runs, run = (edges.dst * kinds + kind).unique(return_inverse=True)
        of_run = Edges.from_pairs(torch.arange(len(edges)), run.cpu(), (len(edges), len(runs))).to(
            edges.device
        )
        if weight is not None:
            of_run = of_run.with_weight(weight[of_run.src])
        weight = of_run.averaging().reversed().weight
    pairs, pair = (kind * n + edges.src).unique(return_inverse=True)
    merged = Edges(Matrix(Pattern(edges.pattern.indptr, pair, len(pairs)), weight))
    return pairs % n, torch.bincount(pairs // n, minlength=kinds).tolist(), merged
