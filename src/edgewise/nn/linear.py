"""The linear map inside every layer."""

import torch
from torch import Tensor, nn

from edgewise.errors import InputError
from edgewise.sparse import Edges
from edgewise.sparse.linear import check_width, linear, summed_linear

_DENSE_COST = 0.2  # of a dense multiply-add with its gradients, where one along an edge costs 1


class Linear(nn.Module):
    """`h' = h W + b`, for dense or sparse rows. As a layer it reads no edge: the baseline without a graph."""

    hops = 0

    def __init__(self, in_dim: int, out_dim: int, bias: bool = True) -> None:
        super().__init__()
        self.weight = glorot(in_dim, out_dim)
        self.bias = nn.Parameter(torch.zeros(out_dim)) if bias else None

    def forward(self, x: Tensor, edges: Edges | None = None, *, onto: Tensor | None = None) -> Tensor:
        return linear(x if edges is None else edges.dst_rows(x), self.weight, self._plus_bias(onto))

    def of_sum(self, x: Tensor, edges: Edges, *, onto: Tensor | None = None) -> Tensor:
        """`onto + A h W + b`, with the two products in whichever order costs less."""
        in_dim, out_dim = (weight := self.weight).shape
        check_width(x, in_dim)
        sums = len(edges) * (in_dim * (1 + x.requires_grad) - 2 * out_dim)
        if x.layout == torch.strided and sums < _DENSE_COST * (edges.n_src - edges.n_dst) * in_dim * out_dim:
            return self(edges.sum(x), onto=onto)
        return summed_linear(edges.matrix, x, weight, self._plus_bias(onto))

    def _plus_bias(self, onto: Tensor | None) -> Tensor | None:
        return self.bias if onto is None else onto if self.bias is None else onto + self.bias

    def extra_repr(self) -> str:
        return "{} → {}".format(*self.weight.shape)


def glorot(*shape: int) -> nn.Parameter:
    """A weight drawn as Glorot and Bengio (2010) advise, for a map between its last two axes."""
    if not all(hasattr(size, "__index__") and size >= 0 for size in shape):
        raise InputError(f"Widths must be whole numbers of 0 or more, not {shape}.")
    bound = (6 / max(sum(shape[-2:]), 1)) ** 0.5
    return nn.Parameter(torch.empty(shape).uniform_(-bound, bound))
