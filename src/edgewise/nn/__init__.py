"""Layers, each a plain `torch.nn.Module` with `forward(x, edges)`, and the stack that joins them."""

from edgewise.nn.appnp import APPNP
from edgewise.nn.edge_dropout import drop_edges
from edgewise.nn.fixed_point import ConvergenceError
from edgewise.nn.gat import GAT
from edgewise.nn.gatv2 import GATv2
from edgewise.nn.gcn import GCN
from edgewise.nn.gcnii import GCNII
from edgewise.nn.gin import GIN
from edgewise.nn.gine import GINE
from edgewise.nn.gnn import GNN
from edgewise.nn.graphnet import GraphNet, State
from edgewise.nn.jumping import Jumping
from edgewise.nn.linear import Linear
from edgewise.nn.norms import BatchNorm
from edgewise.nn.per_kind import PerKind
from edgewise.nn.poly import Cheb, Poly
from edgewise.nn.readout import Readout
from edgewise.nn.recurrent import Recurrent
from edgewise.nn.response import plot_response
from edgewise.nn.rgcn import RGCN
from edgewise.nn.sage import SAGE
from edgewise.nn.spectral import Spectral
from edgewise.nn.table import LAYERS
from edgewise.nn.transformer import Transformer
from edgewise.nn.virtual_node import VirtualNode
from edgewise.sparse.dropout import dropout

__all__ = [
    "APPNP",
    "GAT",
    "GCN",
    "GCNII",
    "GIN",
    "GINE",
    "GNN",
    "LAYERS",
    "RGCN",
    "SAGE",
    "BatchNorm",
    "Cheb",
    "ConvergenceError",
    "GATv2",
    "GraphNet",
    "Jumping",
    "Linear",
    "PerKind",
    "Poly",
    "Readout",
    "Recurrent",
    "Spectral",
    "State",
    "Transformer",
    "VirtualNode",
    "drop_edges",
    "dropout",
    "plot_response",
]
