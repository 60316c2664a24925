"""The name of each layer, as `GNN` and `--model` take it."""

from collections.abc import Callable

from torch.nn import Module

from edgewise.nn.appnp import APPNP
from edgewise.nn.gat import GAT
from edgewise.nn.gatv2 import GATv2
from edgewise.nn.gcn import GCN
from edgewise.nn.gcnii import GCNII
from edgewise.nn.gin import GIN
from edgewise.nn.gine import GINE
from edgewise.nn.graphnet import GraphNet
from edgewise.nn.linear import Linear
from edgewise.nn.poly import Cheb, Poly
from edgewise.nn.recurrent import Recurrent
from edgewise.nn.rgcn import RGCN
from edgewise.nn.sage import SAGE
from edgewise.nn.spectral import Spectral
from edgewise.nn.transformer import Transformer

LAYERS: dict[str, Callable[..., Module]] = {
    "mlp": Linear,
    "gcn": GCN,
    "sage": SAGE,
    "gat": GAT,
    "gatv2": GATv2,
    "transformer": Transformer,
    "gin": GIN,
    "gine": GINE,
    "rgcn": RGCN,
    "graphnet": GraphNet,
    "cheb": Cheb,
    "poly": Poly,
    "spectral": Spectral,
    "appnp": APPNP,
    "gcnii": GCNII,
    "recurrent": Recurrent,
}
