"""PyG's node2vec, as its own example trains it. An epoch takes minutes, so a part of one is timed."""

import time

import numpy as np
import torch
from torch_geometric.nn import Node2Vec

from harness import SCALE, serve


def node2vec(path, out, mode, p, q, dimensions, walks, length, window, limit=10 * SCALE):
    arrays = np.load(path)
    counts = np.diff(arrays["indptr"])
    pairs = torch.tensor(np.array([np.repeat(np.arange(len(counts)), counts), arrays["indices"]])).long()
    model = Node2Vec(pairs, dimensions, length, window, walks, p, q, sparse=mode == "sparse")
    optimizer = (torch.optim.SparseAdam if mode == "sparse" else torch.optim.Adam)(model.parameters(), 0.01)
    loader, times = model.loader(batch_size=32, shuffle=True), [time.perf_counter()]
    for positive, negative in loader:
        optimizer.zero_grad()
        model.loss(positive, negative).backward()
        optimizer.step()
        times.append(time.perf_counter())
        if times[-1] - times[0] > limit:
            break
    return {"seconds": float(np.median(np.diff(times))) * len(loader)}


if __name__ == "__main__":
    serve({"node2vec": node2vec})
