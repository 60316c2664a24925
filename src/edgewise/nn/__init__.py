"""Layers, each a plain `torch.nn.Module` with `forward(x, edges)`, and the stack that joins them."""

from edgewise.nn.gat import GAT
from edgewise.nn.gcn import GCN
from edgewise.nn.gin import GIN
from edgewise.nn.gnn import GNN
from edgewise.nn.linear import Linear
from edgewise.nn.per_kind import PerKind
from edgewise.nn.readout import Readout
from edgewise.nn.sage import SAGE
from edgewise.nn.table import LAYERS
from edgewise.sparse.dropout import dropout

__all__ = ["GAT", "GCN", "GIN", "GNN", "LAYERS", "SAGE", "Linear", "PerKind", "Readout", "dropout"]
