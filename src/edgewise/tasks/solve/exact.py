"""The optimum, where SciPy's integer programming proves it in time."""

from collections.abc import Iterator
from time import monotonic

import numpy as np
import torch
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from torch import Tensor

from edgewise.errors import InputError
from edgewise.tasks.solve.problem import Problem
from edgewise.tasks.solve.quiet import printing_to_stderr
from edgewise.tasks.solve.state import State

SECONDS, MOST_EDGES = 3.0, 10_000  # what is tried unless a time is given
_PART = 64  # variables, up to which small parts share a call of the solver
_VAST = 1e9  # units, from which one cost is as prohibitive as another


def check_seconds(seconds: float | None) -> None:
    if seconds is not None and not 0 <= seconds < np.inf:
        raise InputError(f"exact must be a number of seconds, 0 or more, not {seconds!r}.")


def optimum(problem: Problem, state: State, seconds: float) -> tuple[Tensor, float] | None:
    """A best answer and its size, or None unless the solver has closed the gap to its bound."""
    if (program := problem.program(state)) is None:
        return None
    size, limit = np.asarray(program.size, float), np.asarray(program.limit, float)
    matrix = sparse.csr_array(program.matrix if len(limit) else (0, len(size)))
    x, cost, deadline = np.zeros(len(size), bool), size if problem.minimise else -size, monotonic() + seconds
    for columns, rows in _parts(matrix):
        if (found := _cheapest(cost[columns], matrix[rows][:, columns], limit[rows], deadline)) is None:
            return None
        x[columns] = found
    return torch.from_numpy(x[: len(state.chosen)]), float(size @ x)


def _parts(matrix: sparse.csr_array) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Masks of the variables and the constraints of parts that have no bearing on each other.

    HiGHS does not take them apart itself, and its search of them together grows as their product.
    """
    n = matrix.shape[1]
    piece = connected_components(sparse.block_array([[None, matrix.T], [matrix, None]]), directed=False)[1]
    part = (np.bincount(piece[:n], minlength=piece.max() + 1).cumsum() // _PART)[piece]
    return ((part[:n] == each, part[n:] == each) for each in np.unique(part[:n]))


def _cheapest(
    cost: np.ndarray, matrix: sparse.csr_array, limit: np.ndarray, deadline: float
) -> np.ndarray | None:
    """The solver's tolerances are absolute, so the costs are put on the scale of those in the answer."""
    from scipy.optimize import Bounds, LinearConstraint, milp  # half a second, which a large graph is spared

    sizes = np.abs(cost)
    unit = sizes.mean() or 1
    while (left := deadline - monotonic()) > 0:
        with printing_to_stderr():
            result = milp(
                cost.clip(-_VAST * unit, _VAST * unit) / unit * 1000,
                constraints=LinearConstraint(matrix, ub=limit) if len(limit) else None,
                integrality=1,
                bounds=Bounds(0, 1),
                options={"time_limit": left, "mip_rel_gap": 0},
            )
        if result.status != 0:
            break
        x = result.x > 0.5
        # A prohibitive cost that the answer avoids sets a scale on which all the others are lost.
        if (held := sizes @ x or sizes.min(where=sizes > 0, initial=unit)) >= unit:
            return x
        unit = held / len(x)
    return None
