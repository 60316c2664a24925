"""An embedding in the plane, frame after frame."""

import numpy as np

from edgewise.playground.drawing import fitted


class Projection:
    """The two main directions of each frame, turned to match the frame before so that only learning moves."""

    def __init__(self) -> None:
        self._last: np.ndarray | None = None

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        rows = np.nan_to_num(rows.astype(float), posinf=0, neginf=0)
        if rows.shape[1] > 2:  # by direction, or a few hubs would take up the whole picture
            rows /= np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-30)
        rows = np.pad(rows - rows.mean(0), ((0, 0), (0, 1)))
        places = rows @ np.linalg.eigh(rows.T @ rows)[1][:, :-3:-1]
        if self._last is not None:
            left, _, right = np.linalg.svd(places.T @ self._last)
            places = places @ left @ right
        self._last = places
        return fitted(places)
