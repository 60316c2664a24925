"""The optimum, where SciPy's integer programming proves it in time."""

import numpy as np
import torch
from scipy.optimize import Bounds, LinearConstraint, milp
from torch import Tensor

from edgewise.errors import InputError
from edgewise.tasks.solve.problem import Problem
from edgewise.tasks.solve.state import State

SECONDS, MOST_EDGES = 3.0, 10_000  # what is tried unless a time is given


def check_seconds(seconds: float | None) -> None:
    if seconds is not None and not 0 <= seconds < np.inf:
        raise InputError(f"exact must be a number of seconds, 0 or more, not {seconds!r}.")


def optimum(problem: Problem, state: State, seconds: float) -> tuple[Tensor, float] | None:
    """A best answer and its size, or None unless the solver has closed the gap to its bound."""
    if (program := problem.program(state)) is None:
        return None
    size = np.asarray(program.size, float)
    # The solver's tolerances are absolute, so the sizes are put on a scale where they do not matter.
    cost = size * (1 if problem.minimise else -1) * 1000 / (np.abs(size).mean() or 1)
    result = milp(
        cost,
        constraints=LinearConstraint(program.matrix, ub=program.limit) if len(program.limit) else None,
        integrality=1,
        bounds=Bounds(0, 1),
        options={"time_limit": seconds, "mip_rel_gap": 0},
    )
    if result.status != 0:
        return None
    x = result.x > 0.5
    return torch.from_numpy(x[: len(state.chosen)]), float(size @ x)
