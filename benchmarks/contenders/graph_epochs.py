"""The epoch on small graphs that every library is timed in. Only the loader and the network differ."""

import torch
from torch import nn


def epoch_of(pooled, loader, hidden, classes):
    """Shuffling, collating, forward, backward and Adam, over every graph."""
    net = nn.Sequential(
        pooled, nn.Linear(hidden, hidden), nn.ReLU(), nn.Dropout(0.5), nn.Linear(hidden, classes)
    )
    optimizer = torch.optim.Adam(net.parameters(), 0.003, fused=True)

    def epoch():
        for batch in loader:
            optimizer.zero_grad()
            nn.functional.cross_entropy(net(batch), batch.y).backward()
            optimizer.step()

    return epoch
