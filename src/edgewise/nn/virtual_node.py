from torch import Tensor, nn

from edgewise.nn.linear import Linear
from edgewise.sparse import Edges


class VirtualNode(nn.Module):
    """One round of messages through an extra node per graph that is joined to all its nodes (Gilmer, 2017).

        v' = MLP(v + mean_i h_i)
        h_i' = h_i + v'

    A mean keeps its scale on a graph of any size. The MLP ends in zeros, so it starts by changing nothing.
    """

    def __init__(self, dim: int) -> None:
        super().__init__()
        self.first, self.second = Linear(dim, dim), Linear(dim, dim)
        nn.init.zeros_(self.second.weight)

    def forward(self, x: Tensor, edges: Edges, v: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """The nodes' new rows, and the virtual nodes', which the next round takes as `v`."""
        edges.refuse_block("A virtual node")
        graphs = edges.pooling()
        v = self.second(self.first(graphs.mean(x, onto=v)).relu())
        return graphs.reversed().sum(v, onto=x), v
