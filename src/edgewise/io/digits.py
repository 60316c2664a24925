"""The built-in data set: scikit-learn's handwritten digits, each joined to those it most resembles."""

import numpy as np
import polars as pl
import torch

from edgewise.graph import EdgeTable, Graph, Split
from edgewise.graph.geometry import distinct, nearest

NEIGHBORS = 10
LABELS_PER_CLASS = 5
VALIDATION_NODES = 200


def digits() -> Graph:
    """1,797 images of 8 × 8 pixels. The edges come from the pixels alone, and never from a label."""
    from sklearn.datasets import load_digits

    pixels, label = load_digits(return_X_y=True)
    order = np.random.default_rng(0).permutation(len(label))
    train = np.concatenate([order[label[order] == digit][:LABELS_PER_CLASS] for digit in range(10)])
    validation, test = np.split(order[~np.isin(order, train)], [VALIDATION_NODES])
    rows = nearest(pixels, NEIGHBORS)
    src, dst = distinct(np.column_stack([rows.src, rows.dst]), len(label)).T
    return Graph(
        EdgeTable(src, dst, len(label)),
        torch.tensor(pixels / 16, dtype=torch.float32),
        columns=pl.DataFrame({"label": label}),
        target=("label",),
        splits=(Split(np.sort(train), np.sort(validation), np.sort(test)),),
        name="digits",
    )
