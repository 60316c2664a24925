from collections.abc import Iterable
from functools import reduce
from typing import Any

import torch
from torch import Tensor, nn

from edgewise.sparse import Edges
from edgewise.sparse.pointwise import blend


class PerKind(nn.ModuleList):
    """A layer for each kind of edge, which sees those edges alone. Their outputs add.

    They average if each passes its input on, as GCNII's do: a sum would double at every depth.
    The two directions of a directed graph are two kinds, so this gives them separate weights.

    Args:
        directed: The second half of the kinds are the first half turned round. `Â` then divides by each
            source's out-degree. By in-degrees alone, the two directions would amplify each other at every
            depth. Weights that were saved without this keep the in-degrees that they were trained with.
    """

    directed: Tensor | None

    def __init__(self, layers: Iterable[nn.Module], directed: bool = False) -> None:
        super().__init__(layers)
        self.register_buffer("directed", torch.ones(()) if directed else None)
        self.hops = getattr(self[0], "hops", None)
        self.scale = 1 / len(self) if getattr(self[0], "keeps_width", False) else 1

    def forward(self, x: Tensor, edges: Edges, **keywords: Any) -> Tensor:
        kinds = edges.by_kind(len(self)) if self.directed is None else edges.by_direction(len(self))
        outputs = (layer(x, part, **keywords) for layer, part in zip(self, kinds, strict=True))
        return blend(self.scale, reduce(lambda total, h: blend(1, total, 1, h), outputs))

    def _load_from_state_dict(self, state_dict: dict[str, Tensor], prefix: str, *rest: Any) -> None:
        if prefix + "directed" not in state_dict and any(key.startswith(prefix) for key in state_dict):
            self.directed = None
        super()._load_from_state_dict(state_dict, prefix, *rest)
