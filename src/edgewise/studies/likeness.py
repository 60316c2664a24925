"""The block model that resembles a user's graph."""

from typing import Any

import numpy as np
import torch

from edgewise.errors import InputError
from edgewise.graph import Graph, generators, statistics
from edgewise.io.encoding import Schema, known
from edgewise.sparse.features import densified, take_rows
from edgewise.tasks import splits, targets
from edgewise.tasks.networks import own_width

# Generated features are dense, and a study trains hundreds of times.
MOST_NODES, MOST_FEATURES = 20_000, 512
_MOST_ROWS, _MOST_INFORMATION = 4000, 10.0


def likeness(graph: Graph, target: str | None = None) -> dict[str, Any]:
    """The arguments of `block_model`, as measured on a graph with classes on its nodes."""
    labels = targets.columns(graph, "node", target)
    if (classes := targets.strata(labels.to_series(), "auto")) is None:
        raise InputError(
            f"A block model has classes, and {labels.columns[0]!r} holds none. Choose another --target."
        )
    labelled = known(labels.to_series())
    classes = np.where(labelled, np.unique(classes * labelled, return_inverse=True)[1], -1)
    pairs = statistics.simple_pairs(graph.rows)
    if (homophily := statistics.homophily(pairs, classes)) is None:
        raise InputError(f"No edge of {graph.name} joins two labelled nodes, so its homophily is unknown.")
    degrees = statistics.degrees(pairs, graph.n_nodes).astype(float)
    # A degree is a Poisson count around a log-normal mean, so E[d (d − 1)] = E[d]² exp(skew²).
    skew = np.log(max((degrees * (degrees - 1)).mean() / degrees.mean() ** 2, 1)) ** 0.5
    split = splits.split_column(graph.table("node").drop(labels.columns))
    schema = Schema.fit(graph, exclude=[*labels.columns, *filter(None, [split])])
    rows = np.random.default_rng(0).permutation(np.flatnonzero(labelled))[:_MOST_ROWS]
    features: Any = schema.apply(graph).x
    x = densified(take_rows(features, torch.from_numpy(rows)))[:, : own_width(schema)].numpy()
    return {
        "features": int(np.clip(x.shape[1], 1, MOST_FEATURES)),
        "information": round(_information(x, classes[rows]), 1),
        "classes": len(np.unique(classes[labelled])),
        "skew": round(float(min(skew, generators.MOST_SKEW)), 2),
        "homophily": round(homophily.observed, 2),
        "nodes": min(graph.n_nodes, MOST_NODES),
        "degree": float(f"{degrees.mean():.2g}"),
    }


def _information(x: np.ndarray, classes: np.ndarray) -> float:
    """The distance between class means that a ridge regression finds on rows that it did not learn from."""
    from sklearn.linear_model import RidgeCV

    half, members = len(x) // 2, (classes[:, None] == np.unique(classes)).astype(float)
    if not x.shape[1] or half < 2 * members.shape[1] or members.shape[1] < 2:
        return 0.0
    ridge = RidgeCV(np.logspace(-3, 4, 8)).fit(x[:half].astype(float), members[:half])
    scores, members = ridge.predict(x[half:]), members[half:, members[half:].any(0)]
    sizes = members.sum(0)
    centers = members.T @ scores / sizes[:, None]
    noise = np.cov(scores - members @ centers, rowvar=False) + 1e-12 * np.eye(scores.shape[1])
    offsets, k = centers - scores.mean(0), len(sizes)
    spread = np.einsum("ij,jk,ik->i", offsets, np.linalg.inv(noise), offsets) @ sizes / len(scores)
    spread -= min(k - 1, x.shape[1]) * (k - 1) / len(scores)  # what means of pure noise would give
    return float(min(np.sqrt(max(2 * spread * k / max(k - 1, 1), 0)), _MOST_INFORMATION))
