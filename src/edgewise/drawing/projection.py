"""An embedding in the plane. Rows count by their direction, or a few hubs would take up the whole picture."""

import numpy as np

from edgewise.drawing.layout import fitted


def tsne(rows: np.ndarray) -> np.ndarray:
    """A point for each row, near the points of the most similar rows."""
    rows = _directions(rows)
    if len(rows) < 5 or rows.shape[1] <= 3 or not np.ptp(rows, axis=0).any():
        return rows[:, :2]
    from sklearn.manifold import TSNE

    method = TSNE(perplexity=min(30, len(rows) / 4), max_iter=500, angle=0.7, random_state=0)
    return method.fit_transform(rows)


class Projection:
    """The two main directions of each frame, turned to match the frame before so that only learning moves."""

    def __init__(self) -> None:
        self._last: np.ndarray | None = None

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        rows = _directions(rows)
        rows -= rows.mean(0)
        places = rows @ np.linalg.eigh(rows.T @ rows)[1][:, :-3:-1]
        if self._last is not None:
            left, _, right = np.linalg.svd(places.T @ self._last)
            places = places @ left @ right
        self._last = places
        return fitted(places)


def _directions(rows: np.ndarray) -> np.ndarray:
    """Rows that fit into the plane stay as they are. A last column of zeros gives even one number a point."""
    rows = np.nan_to_num(rows.astype(float), posinf=0, neginf=0)
    if rows.shape[1] > 2:
        rows /= np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-30)
    return np.pad(rows, ((0, 0), (0, 1)))
