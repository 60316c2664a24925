"""The linear map inside every layer."""

import torch
from torch import Tensor, nn

from edgewise.errors import InputError
from edgewise.nn.hooks import watched
from edgewise.sparse import Edges
from edgewise.sparse.constant import remembered_sum
from edgewise.sparse.dropout import Rectifier, rectified
from edgewise.sparse.features import densified
from edgewise.sparse.linear import check_width, linear

_DENSE_COST = 0.2  # of a dense multiply-add with its gradients, where one along an edge costs 1
_NARROW = 16  # a narrower row costs an edge no less


class Linear(nn.Module):
    """`h' = h W + b`, for dense or sparse rows. As a layer it reads no edge: the baseline without a graph."""

    hops = 0

    def __init__(self, in_dim: int, out_dim: int, bias: bool = True) -> None:
        super().__init__()
        self.weight = glorot(in_dim, out_dim)
        self.bias = nn.Parameter(torch.zeros(out_dim)) if bias else None

    def forward(
        self,
        x: Tensor,
        edges: Edges | None = None,
        *,
        onto: Tensor | None = None,
        then: Rectifier | None = None,
    ) -> Tensor:
        return linear(
            x if edges is None else edges.dst_rows(x), self.weight, self._plus_bias(onto), then=then
        )

    def of_sum(
        self,
        x: Tensor,
        edges: Edges,
        *,
        onto: Tensor | None = None,
        own: "Linear | None" = None,
        then: Rectifier | None = None,
    ) -> Tensor:
        """`then(onto + own(h) + A h W + b)`, with `A h W` multiplied in the order that costs less."""
        if must_be_called(self, own):
            h = self(edges.sum(densified(x)))
            h = h if own is None else h + own(edges.dst_rows(x))
            return rectified(h if onto is None else h + onto, then)
        W, beside = self.weight, None
        check_width(x, W.shape[0])
        if own is not None:
            beside, onto = (edges.dst_rows(x), own.weight), own._plus_bias(onto)
        if _sums_first(x, edges, *W.shape):
            return linear(remembered_sum(edges, x), W, self._plus_bias(onto), beside=beside, then=then)
        return linear(x, W, self._plus_bias(onto), sums=edges.matrix, beside=beside, then=then)

    def _plus_bias(self, onto: Tensor | None) -> Tensor | None:
        bias = self.bias
        return bias if onto is None else onto if bias is None else onto + bias

    def extra_repr(self) -> str:
        return "{} → {}".format(*self.weight.shape)


def must_be_called(*maps: nn.Module | None) -> bool:
    """Whether reading these maps' weights would miss a hook, or a subclass's own `forward`."""
    for each in maps:
        if each is not None and type(each).forward is not Linear.forward:
            return True
    return watched(*maps)


def _sums_first(x: Tensor, edges: Edges, in_dim: int, out_dim: int) -> bool:
    """Summing before the map saves the map of a block's other sources, and may save the sum's gradient."""
    A, summed, mapped = edges.pattern, max(in_dim, _NARROW), max(out_dim, _NARROW)
    more_sums = A.n_edges * (summed * (1 + x.requires_grad) - 2 * mapped)
    return x.layout == torch.strided and more_sums < _DENSE_COST * (A.n_src - A.n_dst) * in_dim * out_dim


def glorot(*shape: int) -> nn.Parameter:
    """A weight drawn as Glorot and Bengio (2010) advise, for a map between its last two axes."""
    if not all(hasattr(size, "__index__") and size >= 0 for size in shape):
        raise InputError(f"Widths must be whole numbers of 0 or more, not {shape}.")
    bound = (6 / max(sum(shape[-2:]), 1)) ** 0.5
    return nn.Parameter(torch.empty(shape).uniform_(-bound, bound))
