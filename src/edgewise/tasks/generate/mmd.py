"""How far two sets of graphs are apart in their degrees, clustering and spectra (You et al., 2018)."""

import numpy as np
from scipy.spatial.distance import cdist, pdist

from edgewise.tasks.generate.domain import Traits
from edgewise.tasks.generate.typed import Array, TypedGraphs
from edgewise.tasks.report import Scores

_BINS_A_UNIT = {"degree": 1, "clustering": 100, "spectral": 100}


def structure(graphs: TypedGraphs) -> Traits:
    """Each node's degree and clustering coefficient, and each graph's normalised Laplacian's eigenvalues."""
    degree, clustering, spectrum = graphs.degrees.astype(float), [], []
    for nodes in map(slice, graphs.offsets[:-1], graphs.offsets[1:]):
        A, d = (graphs.kinds[nodes, nodes].toarray() > 0).astype(float), degree[nodes]
        clustering.append((A @ A * A).sum(1) / np.maximum(d * (d - 1), 1))
        spectrum.append(np.linalg.eigvalsh(np.diag(d > 0) - A / np.sqrt(np.outer(d, d).clip(1))).clip(0, 2))
    return {"degree": degree, "clustering": np.concatenate(clustering), "spectral": np.concatenate(spectrum)}


def distances(drawn: Traits, sizes: Array, reference: Traits, reference_sizes: Array) -> Scores:
    """The squared maximum mean discrepancy of each trait."""
    scores = {}
    for name, bins in _BINS_A_UNIT.items():
        # The nudge keeps rounding errors from scattering a value that lies between two bins.
        own, other = ((bins * each[name] + 0.500001).astype(int) for each in (drawn, reference))
        width = max(own.max(), other.max()) + 1
        scores[f"{name}_mmd"] = mmd(
            _cumulative(own, sizes, width), _cumulative(other, reference_sizes, width)
        )
    return scores


def mmd(x: Array, y: Array) -> float:
    """With a Gaussian kernel as wide as the median distance between the different rows of `y`."""
    apart = pdist(y, "sqeuclidean")
    width = 2 * np.median(apart[apart > 0]) if apart.any() else 1
    xx, yy, xy = (np.exp(-cdist(a, b, "sqeuclidean") / width).mean() for a, b in ((x, x), (y, y), (x, y)))
    return max(float(xx + yy - 2 * xy), 0.0)


def erdos_renyi(outlines: Array, random: np.random.Generator) -> TypedGraphs:
    """For each outline, a graph drawn evenly from all those with as many nodes and edges."""
    sizes = outlines[:, 0]
    ends = [
        start + random.choice(np.tril_indices(n, -1), m, replace=False, axis=1)
        for start, (n, _, m) in zip(sizes.cumsum() - sizes, outlines, strict=True)
    ]
    i, j = np.concatenate(ends, 1)
    return TypedGraphs.of(sizes, np.zeros(sizes.sum(), int), i, j, np.ones(len(i), int), np.arange(2))


def _cumulative(bins: Array, sizes: Array, width: int) -> Array:
    """A row for each graph: its distribution function."""
    cells = np.repeat(np.arange(len(sizes)), sizes) * width + bins
    return np.bincount(cells, minlength=len(sizes) * width).reshape(-1, width).cumsum(1) / sizes[:, None]
