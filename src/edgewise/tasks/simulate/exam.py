"""Scoring a simulator on rollouts."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from edgewise.errors import InputError
from edgewise.tasks.run import NO_GRAPH
from edgewise.tasks.simulate import spans
from edgewise.tasks.simulate.network import Dynamics
from edgewise.tasks.simulate.scenes import Scene, World
from edgewise.tasks.temporal.errors import Errors
from edgewise.wording import count

CONSTANT = "constant velocity"


@dataclass(frozen=True)
class Exam:
    """Starts, and where the particles truly went."""

    scene: Scene
    truth: np.ndarray

    @classmethod
    def over(cls, world: World, among: list[spans.Span], lookback: int, steps: int, particles: int) -> Self:
        """Rollouts of up to so many `steps` within these spans, with about so many `particles` in all."""
        for most in steps, 1:
            starts, length = spans.rollouts(world.data, among, lookback, most, particles)
            if starts:
                return cls(*world.scene(starts, lookback, length))
        raise InputError(f"No particle of {world.data.title} is seen {lookback + 1} times in a row.")

    def __str__(self) -> str:
        rollouts, steps = len(np.unique(self.scene.groups)), self.truth.shape[1]
        return f"distance from the true position over {count(rollouts, 'rollout')} of {count(steps, 'step')}"

    def errors(self, track: np.ndarray) -> Errors:
        """Of the distance from the true position."""
        distance, groups = np.linalg.norm(track - self.truth, axis=2), self.scene.groups
        known, distance = ~np.isnan(distance), np.nan_to_num(distance)
        starts = np.flatnonzero(np.diff(groups, prepend=-1))
        return Errors(np.add.reduceat(np.stack([known, distance**2, distance]), starts, 1))

    def of(self, net: Dynamics) -> Errors:
        return self.errors(net.roll_out(self.scene, self.truth.shape[1]))

    def baselines(self, blind: Dynamics | None) -> dict[str, Errors]:
        before, last = self.scene.past[:, -2:-1], self.scene.past[:, -1:]
        ahead = np.arange(1, self.truth.shape[1] + 1)[:, None]
        plain = {CONSTANT: self.errors(last + ahead * (last - before)), "standing still": self.errors(last)}
        return plain | ({} if blind is None else {NO_GRAPH: self.of(blind)})


def last_step(errors: Errors, baselines: dict[str, Errors]) -> list[str]:
    """A note on the error at the end of the rollouts, if there is one to compare it with."""
    if not baselines or not (plain := baselines[CONSTANT].by_step()[-1]) > 0:
        return []
    own, steps = errors.by_step()[-1], count(errors.sums.shape[2], "step")
    return [f"After {steps} RMSE is {own:.3g}, which is {own / plain:.1%} of that of {CONSTANT}."]
