"""The name of each layer, as `GNN` and `--model` take it."""

from collections.abc import Callable

from torch.nn import Module

from edgewise.nn.gat import GAT
from edgewise.nn.gcn import GCN
from edgewise.nn.gin import GIN
from edgewise.nn.linear import Linear
from edgewise.nn.sage import SAGE

LAYERS: dict[str, Callable[..., Module]] = {
    "mlp": Linear,
    "gcn": GCN,
    "sage": SAGE,
    "gat": GAT,
    "gin": GIN,
}
