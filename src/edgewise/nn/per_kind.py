from collections.abc import Iterable
from functools import reduce
from typing import Any

from torch import Tensor, nn

from edgewise.sparse import Edges
from edgewise.sparse.pointwise import blend


class PerKind(nn.ModuleList):
    """A layer for each kind of edge, which sees those edges alone. Their outputs add.

    They average if each passes its input on, as GCNII's do: a sum would double at every depth.
    The two directions of a directed graph are two kinds, so this gives them separate weights.
    """

    def __init__(self, layers: Iterable[nn.Module]) -> None:
        super().__init__(layers)
        self.hops = getattr(self[0], "hops", None)
        self.scale = 1 / len(self) if getattr(self[0], "keeps_width", False) else 1

    def forward(self, x: Tensor, edges: Edges, **keywords: Any) -> Tensor:
        kinds = edges.by_kind(len(self))
        outputs = (layer(x, part, **keywords) for layer, part in zip(self, kinds, strict=True))
        return blend(self.scale, reduce(lambda total, h: blend(1, total, 1, h), outputs))
