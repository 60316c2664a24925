"""A GCN on Cora as PyG's own example trains it: 200 epochs, scored after each.

    python pyg_script.py ROOT [sparse]

`sparse` is PyG at its best instead: sparse features, a CSR adjacency and a cached normalisation.
"""

import sys

import torch
import torch.nn.functional as F
import torch_geometric.transforms as T
from torch_geometric.datasets import Planetoid
from torch_geometric.nn import GCNConv

SPARSE = sys.argv[2:] == ["sparse"]

cora = Planetoid(sys.argv[1], "Cora", transform=T.NormalizeFeatures())
data = cora[0]
x, edges = data.x, data.edge_index
if SPARSE:
    x, edges = x.to_sparse_csr(), T.ToSparseTensor(layout=torch.sparse_csr)(data).adj_t
first, second = GCNConv(cora.num_features, 16, cached=SPARSE), GCNConv(16, cora.num_classes, cached=SPARSE)
optimizer = torch.optim.Adam(
    [{"params": first.parameters(), "weight_decay": 5e-4}, {"params": second.parameters()}], lr=0.01
)


def logits(training):
    if SPARSE:
        values = F.dropout(x.values(), 0.5, training)
        h = torch.sparse_csr_tensor(x.crow_indices(), x.col_indices(), values, x.shape)
    else:
        h = F.dropout(x, 0.5, training)
    return second(F.dropout(first(h, edges).relu(), 0.5, training), edges)


best, test = 0, 0
for _ in range(200):
    optimizer.zero_grad()
    F.cross_entropy(logits(True)[data.train_mask], data.y[data.train_mask]).backward()
    optimizer.step()
    with torch.no_grad():
        right = (logits(False).argmax(1) == data.y).float()
    if (validation := right[data.val_mask].mean()) > best:
        best, test = validation, right[data.test_mask].mean()
print(f"test accuracy {test:.1%}")
