"""Random graphs whose labels, features and edges are related in known ways."""

import numpy as np
import torch

from edgewise.errors import InputError
from edgewise.graph.edge_table import EdgeTable
from edgewise.graph.graph import Graph

MOST_VALUES, MOST_EDGES, MOST_SKEW = 2**29, 10**8, 3
_DRAWS = 40


def block_model(
    nodes: int = 2000,
    classes: int = 4,
    features: int = 32,
    information: float = 2.0,
    homophily: float = 0.8,
    degree: float = 4.0,
    skew: float = 0.75,
    seed: int = 0,
) -> Graph:
    """A contextual, degree-corrected block model with even classes, in the column `class`.

    Each argument leaves what the others set as it is, and the counts of edges are exact.

    Args:
        information: The root mean square distance between two classes' mean features, in standard
            deviations of the Gaussian noise. More features spread it thinner.
        homophily: The share of the edges that stay within a class.
        degree: The mean degree.
        skew: The standard deviation of the logarithm of a node's expected degree. 0 gives no hubs.
    """
    check_block_model(nodes, classes, features, information, homophily, degree, skew)
    of_means, of_noise, of_edges = np.random.default_rng(seed).spawn(3)
    label = np.arange(nodes) * classes // nodes
    x = of_noise.standard_normal((nodes, features), np.float32)
    x += _means(classes, features, information, of_means).astype(np.float32)[label]
    pull = of_edges.lognormal(0, skew, nodes)
    total = round(nodes * degree / 2)
    within = round(total * homophily)
    pairs = [
        _pairs(label, pull, within, True, of_edges),
        _pairs(label, pull, total - within, False, of_edges),
    ]
    src, dst = np.divmod(np.concatenate(pairs), nodes)
    fields = {"columns": {"class": label}, "target": ("class",), "name": "block model"}
    return Graph(EdgeTable(src, dst, nodes), torch.from_numpy(x), **fields)  # type: ignore[arg-type]


def check_block_model(
    nodes: int, classes: int, features: int, information: float, homophily: float, degree: float, skew: float
) -> None:
    """Refuse a graph that cannot be made, without making it."""
    for name, count, least in (
        ("classes", classes, 2),
        ("nodes", nodes, 2 * classes),
        ("features", features, 1),
    ):
        if not isinstance(count, int | np.integer) or count < least:
            raise InputError(f"{name} must be a whole number of at least {least:,}, not {count!r}.")
    bounds = {"information": (information, 1e6), "homophily": (homophily, 1), "skew": (skew, MOST_SKEW)}
    for name, (value, most) in (bounds | {"degree": (degree, nodes)}).items():
        if not 0 <= value <= most:
            raise InputError(f"{name} must be a number from 0 to {most:,.0f}, not {value!r}.")
    if nodes * features > MOST_VALUES or nodes * degree / 2 > MOST_EDGES:
        raise InputError(
            f"A block model holds at most {MOST_VALUES:,} feature values and {MOST_EDGES:,} edges."
        )
    size = nodes / classes
    if degree * homophily > (size - 1) / 2 or degree * (1 - homophily) > (nodes - size) / 2:
        raise InputError(
            f"A degree of {degree:g} would join most of the pairs within, or between, {classes:,} classes of "
            f"{size:,.0f} nodes. Lower the degree, or give more nodes."
        )


def _means(classes: int, features: int, distance: float, random: np.random.Generator) -> np.ndarray:
    """All equally far apart, where there are features enough for that."""
    means = random.standard_normal((classes, features))
    if features >= classes:
        means = np.linalg.qr(means.T)[0].T
    means -= means.mean(0)
    return means * distance / np.sqrt(2 * np.square(means).sum() / (classes - 1))


def _pairs(
    label: np.ndarray, pull: np.ndarray, count: int, within: bool, random: np.random.Generator
) -> np.ndarray:
    """So many distinct pairs, within or between classes, with ends drawn in proportion to `pull`."""
    n, reach = len(label), np.append(0, pull.cumsum())
    borders = reach[np.searchsorted(label, np.arange(label[-1] + 2))]
    pairs = np.zeros(0, np.int64)

    def node_at(place: np.ndarray) -> np.ndarray:
        return np.searchsorted(reach, place, side="right").clip(1, n) - 1

    for _ in range(_DRAWS):
        if len(pairs) >= count:
            return pairs[:count]
        src = node_at(random.uniform(0, reach[-1], count + 100))
        low, high = (borders[label[src]], borders[label[src] + 1]) if within else (0, reach[-1])
        dst = node_at(random.uniform(low, high, len(src)))
        drawn = np.minimum(src, dst) * n + np.maximum(src, dst)
        pairs = np.append(pairs, drawn[(src != dst) & ((label[src] == label[dst]) == within)])
        pairs = pairs[np.sort(np.unique(pairs, return_index=True)[1])]
    raise InputError(
        "With this skew a few hubs would need more neighbours than exist. Lower it, or the degree."
    )
