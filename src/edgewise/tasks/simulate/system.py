"""A built-in system to learn from: masses in a plane, joined by springs."""

from typing import NamedTuple

import numpy as np
import polars as pl

from edgewise.errors import InputError
from edgewise.graph import geometry

STEP, STIFFNESS = 0.05, 10.0
REST = 0.625  # of the radius: the length at rest of a spring that fades
MOST_ROWS = 20_000_000
_SUBSTEPS = 4


class Springs(NamedTuple):
    """Tables as a user would bring them. No model reads their velocities."""

    trajectories: pl.DataFrame
    edges: pl.DataFrame | None


def springs(
    particles: int = 20, runs: int = 40, steps: int = 100, radius: float | None = None, seed: int = 0
) -> Springs:
    """Runs from random starts, each with masses of its own between 0.5 and 2.

    A net of springs, each with a `length` of its own, pulls with `STIFFNESS × (d − length)`. With a `radius`
    there is no net: all pairs closer than that pull with `3 STIFFNESS × (d − REST × radius)(1 − d / radius)`.
    """
    if min(particles, steps) < 2 or runs < 1 or particles * runs * steps > MOST_ROWS:
        raise InputError(
            f"The spring system takes at least 2 particles and 2 steps, and {MOST_ROWS:,} rows at most."
        )
    random, side = np.random.default_rng(seed), int(np.ceil(particles**0.5))
    spacing = REST * (radius or 1 / REST)
    run, particle = np.divmod(np.arange(runs * particles), particles)
    row, column = np.divmod(particle, side)
    x = np.column_stack([column + row % 2 / 2, row * 0.75**0.5])
    x = spacing * (x - x.mean(0) + random.uniform(-0.1, 0.1, x.shape))
    spin, drift = random.normal(0, 1.2 / side, (runs, 1)), random.normal(0, 0.3 * spacing, (runs, 2))
    v = random.normal(0, 0.6 * spacing, x.shape) + drift[run] + spin[run] * x[:, ::-1] * [-1, 1]
    mass = random.uniform(0.5, 2, (len(x), 1)).round(2)
    src, dst = geometry.within_groups(x, run, 1.4 * spacing).T
    length = np.linalg.norm(x[src] - x[dst], axis=1).round(3)
    edges = pl.DataFrame(
        {"run": run[src], "source": particle[src], "target": particle[dst], "length": length}
    )

    def slope(state: np.ndarray) -> np.ndarray:
        apart = state[0, src] - state[0, dst]
        d = np.hypot(*apart.T)
        pull = 3 * (d - spacing) * np.maximum(1 - d / radius, 0) if radius else d - length
        along = (STIFFNESS * pull / d)[:, None] * apart
        force = [np.bincount(dst, each, len(x)) - np.bincount(src, each, len(x)) for each in along.T]
        return np.stack([state[1], np.column_stack(force) / mass])

    states, h = [np.stack([x, v])], STEP / _SUBSTEPS
    for _ in range(steps - 1):
        state = states[-1]
        if radius:  # with a margin that no pair crosses within a step
            src, dst = geometry.within_groups(state[0], run, radius + 4 * STEP * np.abs(state[1]).max()).T
        for _ in range(_SUBSTEPS):  # Runge and Kutta's fourth order
            k1 = slope(state)
            k2 = slope(state + h / 2 * k1)
            k3 = slope(state + h / 2 * k2)
            state = state + h / 6 * (k1 + 2 * k2 + 2 * k3 + slope(state + h * k3))
        states.append(state)
    step, each = np.divmod(np.arange(steps * len(x)), len(x))
    motion = np.stack(states).transpose(1, 3, 0, 2).reshape(4, -1)
    table = {"run": run[each], "time": (step * STEP).round(9), "particle": particle[each]}
    table |= dict(zip(("x", "y", "vx", "vy"), motion, strict=True)) | {"mass": mass[each, 0]}
    return Springs(pl.DataFrame(table).sort("run", "time", "particle"), None if radius else edges)
