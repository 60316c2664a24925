"""Cold nodes: those with features and no link that the model may read.

A node table often lists only nodes that have a link. A cold node's link is then a hidden one, so a model
could tell links from non-links just by their cold ends.
"""

import numpy as np
import torch

from edgewise.tasks.link.view import View


def matched(view: View, non_links: np.ndarray, links: np.ndarray, known: np.ndarray) -> np.ndarray:
    """`non_links`, with some ends drawn again so that they are cold as often as those of `links`.

    Both have a column for each pair. Where links have fewer cold ends, that is no betrayal, and nothing
    changes. No pair becomes one of the `known` ones. Draws follow torch's random state.
    """
    targets, warm = view.links.targets, view.degree.numpy() > 0
    sides = slice(int(view.links.bipartite), None)  # a non-link keeps its user
    nodes = np.arange(targets.start, targets.stop)
    pools = nodes[(view.exists.numpy() & ~warm)[nodes]], nodes[warm[nodes]]
    if not all(map(len, pools)) or not links.size or not non_links.size:
        return non_links
    wanted, ends = warm[links[sides]], non_links.copy()
    if wanted.mean() >= warm[ends[sides]].mean():
        return non_links
    wanted = wanted[:, np.arange(ends.shape[1]) % links.shape[1]]
    for is_warm, pool in enumerate(pools):
        wrong = (wanted == is_warm) & (warm[ends[sides]] != is_warm)
        ends[sides][wrong] = pool[torch.randint(len(pool), (int(wrong.sum()),)).numpy()]
    src, dst = ends
    return np.where((src == dst) | view.links.are_among(src, dst, known), non_links, ends)
