from torch import Tensor, nn

from edgewise.errors import unknown
from edgewise.nn.linear import Linear
from edgewise.sparse import Edges
from edgewise.sparse.edges import REDUCTIONS
from edgewise.sparse.features import densified

READOUTS = (*REDUCTIONS, "attention")


class Readout(nn.Module):
    """A row per graph of a batch: the `sum`, `mean`, `max` or `min` of its nodes' rows, or `attention`.

        h_G = Σ_i softmax_i(aᵀ h_i) h_i        (Li et al., 2016)

    Only attention needs `dim`, the width of the rows. A graph without nodes gives zeros.
    """

    def __init__(self, how: str = "sum", dim: int = 0) -> None:
        super().__init__()
        if how not in READOUTS:
            raise unknown("readout", how, READOUTS)
        self.how = how
        self.gate = Linear(dim, 1, bias=False) if how == "attention" else None

    def forward(self, x: Tensor, edges: Edges) -> Tensor:
        x, graphs = densified(x), edges.pooling()
        if self.gate is None:
            return getattr(graphs, self.how)(x)
        return graphs.sum(x, graphs.softmax(self.gate(x)))

    def extra_repr(self) -> str:
        return self.how
