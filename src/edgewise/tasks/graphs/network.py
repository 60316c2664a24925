"""A stack of layers, a readout and a head: a row for each graph of a batch."""

from typing import Any

import torch
from torch import Tensor, nn

from edgewise.errors import InputError
from edgewise.io.encoding import Schema
from edgewise.nn import Linear, Readout, dropout
from edgewise.nn.fused_gin import is_normalised_gin
from edgewise.settings import Settings
from edgewise.sparse import Edges
from edgewise.tasks import networks


class GraphNetwork(nn.Module):
    """The `decoder` maps come after the readout, and so does the dropout."""

    size: Tensor  # of a typical graph. Dividing by it keeps sums near 1, where the head's weights start.

    def __init__(
        self, settings: Settings, layer: networks.Layer | None, schema: Schema, in_dim: int, out_dim: int
    ) -> None:
        super().__init__()
        chosen: Any = settings
        if not chosen.decoder:
            raise InputError("A model of graphs needs a decoder of at least 1, after its readout.")
        widths = [chosen.hidden] * (chosen.decoder - 1) + [out_dim]
        body = settings.replace(decoder=1, dropout=0.0)
        self.stack = networks.stack(body, layer, schema, in_dim, widths[0])
        for k, stage in enumerate(self.stack.stages):
            if is_normalised_gin(stage):
                self.stack.stages[k] = _Nested(stage)
        self.readout = Readout(chosen.readout, len(self._first_map.weight))
        self.maps = nn.ModuleList(Linear(chosen.hidden, width) for width in widths[1:])
        self.dropout = chosen.dropout
        self.register_buffer("size", torch.zeros(()))

    def forward(self, x: Tensor, edges: Edges) -> Tensor:
        h = self._first_map(dropout(self.embed(x, edges), self.dropout, self.training))
        for linear in self.maps:
            h = linear(dropout(h, self.dropout, self.training, relu=True))
        return h

    def embed(self, x: Tensor, edges: Edges) -> Tensor:
        h = self.readout(self.stack.embed(x, edges), edges)
        return h / self.size if self.readout.how == "sum" else h

    def meet(self, size: float) -> None:
        """Take the typical size from the first graphs that it meets: those that it learns from."""
        if not self.size:
            self.size.fill_(max(size, 1))

    @property
    def _first_map(self) -> Any:
        """The stack's last map, which costs far less on a row per graph than on a row per node."""
        return self.stack.stages[-1].layer


class _Nested(nn.Module):
    """Model files name the weights of a stage that fuses `stages.K.stage.*`."""

    def __init__(self, stage: Any) -> None:
        super().__init__()
        self.stage = stage

    @property
    def layer(self) -> Any:
        return self.stage.layer

    def forward(self, *inputs: Any) -> Any:
        return self.stage(*inputs)
