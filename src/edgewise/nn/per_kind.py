from collections.abc import Iterable
from functools import reduce
from operator import add
from typing import Any

from torch import Tensor, nn

from edgewise.sparse import Edges


class PerKind(nn.ModuleList):
    """A layer for each kind of edge, which sees those edges alone. Their outputs add.

    The two directions of a directed graph are two kinds, so this gives them separate weights.
    """

    def __init__(self, layers: Iterable[nn.Module]) -> None:
        super().__init__(layers)
        self.hops = getattr(self[0], "hops", None)

    def forward(self, x: Tensor, edges: Edges, **keywords: Any) -> Tensor:
        kinds = edges.by_kind(len(self))
        return reduce(add, (layer(x, part, **keywords) for layer, part in zip(self, kinds, strict=True)))
