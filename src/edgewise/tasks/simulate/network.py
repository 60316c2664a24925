"""From a scene to accelerations, and from those to the next positions."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn

from edgewise import memory
from edgewise.errors import InputError
from edgewise.nn import GraphNet, Linear, State
from edgewise.sparse import Edges
from edgewise.tasks.simulate.scenes import Scene

_LIMIT = 10  # times the largest acceleration in training, which keeps a rollout finite
_FAR = 20.0  # standard deviations, past which an input stops growing
_BYTES, _FEW_EDGES = 24, 100_000  # for each edge and hidden unit, and edges that always fit


@dataclass(frozen=True)
class Sizes:
    """The sizes of things in the training steps, in the data's units of length and in steps.

    Attributes:
        speed, acceleration, closing: Root mean squares; the last of two neighbours' relative speed.
        distance, scatter: The mean length of an edge, and its standard deviation.
        low, high: The corners of the box that the particles kept to.
    """

    speed: float
    acceleration: float
    largest: float
    closing: float
    distance: float
    scatter: float
    low: tuple[float, ...]
    high: tuple[float, ...]

    @classmethod
    def of(cls, scene: Scene, future: np.ndarray, radius: float | None) -> Self:
        x, v, edges = scene.past[:, -1], scene.past[:, -1] - scene.past[:, -2], scene.edges(radius)
        a = (future[:, 0] - x - v)[~np.isnan(future[:, 0, 0])]
        src, dst = edges.src.numpy(), edges.dst.numpy()
        lengths = np.linalg.norm(x[src] - x[dst], axis=1) if len(src) else np.ones(1)
        speed, distance = _size(v, 1.0), float(lengths.mean()) or 1.0
        acceleration = _size(a, 1e-6 * speed)
        largest, closing = float(np.abs(a).max(initial=acceleration)), _size(v[src] - v[dst], speed)
        scatter, (low, high) = (
            max(float(lengths.std()), 1e-6 * distance),
            (x.min(0).tolist(), x.max(0).tolist()),
        )
        return cls(speed, acceleration, largest, closing, distance, scatter, tuple(low), tuple(high))


class Dynamics(nn.Module):
    """Encode, run graph network blocks, and decode accelerations (Sanchez-Gonzalez et al., 2020).

        a_i = field(x_i, v_i, f_i) + gain(f_i) Σ_j [p_ij (x_j − x_i) / d_ij + q_ij (v_j − v_i)]

    The blocks give the two numbers `p` and `q` of each edge, from lengths, speeds and features alone. So
    forces between particles turn with the scene, and add up however many there are. The `field` holds
    what does not: gravity, walls and drag. With no `layers` it is the whole model.
    """

    def __init__(
        self,
        sizes: Sizes,
        widths: tuple[int, int],
        lookback: int,
        hidden: int,
        layers: int,
        radius: float | None,
    ) -> None:
        super().__init__()
        self.sizes, self.radius, self.lookback, axes = sizes, radius, lookback, len(sizes.low)
        self.field = _mlp(axes * lookback + widths[0], hidden, hidden, axes, silent=True)
        self.drag = nn.Parameter(torch.zeros(axes * (lookback - 1), axes))
        self.blocks = nn.ModuleList(
            GraphNet(hidden, hidden, hidden, updates="node,edge" if k < layers - 1 else "edge", hidden=hidden)
            for k in range(layers)
        )
        if layers:
            self.links, self.hidden = widths[1] + 1, hidden
            self.nodes, self.edges = _mlp(widths[0] + 1, hidden), _mlp(self.links + 5, hidden, hidden)
            self.gain, self.forces = _mlp(widths[0] + 1, hidden, 1, silent=True), _mlp(hidden, 2, silent=True)

    def forward(self, scene: Scene, edges: Edges | None = None) -> Tensor:
        """Each particle's acceleration, in units of `sizes.acceleration`."""
        sizes, x, v = self.sizes, scene.past[:, -1], np.diff(scene.past, axis=1)
        low, high = np.array(sizes.low), np.array(sizes.high)
        place = (2 * x.clip(low, high) - low - high) / max((high - low).max() / 2, 1e-30)
        features, velocities = self._tensor(scene.features), self._tensor(v.reshape(len(x), -1) / sizes.speed)
        a = self.field(torch.cat([self._tensor(place), velocities, features], 1)) + velocities @ self.drag
        if not len(self.blocks):
            return a
        edges = scene.edges(self.radius) if edges is None else edges
        if len(edges) > _FEW_EDGES and len(edges) * self.hidden * _BYTES > memory.available():
            raise InputError(
                f"{len(x):,} particles have {len(edges):,} edges, which is more than memory holds. Fit with "
                "a smaller --radius, or move fewer particles at a time."
            )
        invariants, directions = map(self._tensor, self._geometry(x, v[:, -1], edges))
        edges, own = edges.to(a.device), torch.cat([features, torch.ones_like(a[:, :1])], 1)
        h, e = self.nodes(own), self.edges(torch.cat([invariants, edges.features_of_width(self.links)], 1))
        for block in self.blocks:
            new = block(State(h, e), edges)
            h, e = h if new.nodes is h else h + new.nodes, e + new.edges
        pulls = (self.forces(e)[:, :, None] * directions).sum(1)
        return a + self.gain(own).exp() * edges.reduce(pulls)

    @torch.no_grad()
    def roll_out(self, scene: Scene, steps: int, told: Callable[[int], object] = int) -> np.ndarray:
        """Particles × steps × axes, by `x' = x + v + a`. A radius graph is built anew at each step."""
        fixed = None if self.radius or not len(self.blocks) else scene.edges(None)
        track, limit = np.empty((len(scene.past), steps, scene.past.shape[2])), _LIMIT * self.sizes.largest
        for step in range(steps):
            a = self(scene, fixed).nan_to_num().cpu().double().numpy() * self.sizes.acceleration
            track[:, step] = 2 * scene.past[:, -1] - scene.past[:, -2] + a.clip(-limit, limit)
            scene = scene.moved(track[:, step])
            told(step + 1)
        return track

    def _geometry(self, x: np.ndarray, v: np.ndarray, edges: Edges) -> tuple[np.ndarray, np.ndarray]:
        """Five numbers and two vectors for each edge. Differences are taken before any digits are dropped."""
        sizes, src, dst = self.sizes, edges.src.numpy(), edges.dst.numpy()
        apart, own = x.take(src, 0) - x.take(dst, 0), v.take(dst, 0)
        closing = (v.take(src, 0) - own) / sizes.closing
        d = _dot(apart, apart) ** 0.5 + 1e-9 * sizes.distance
        unit = apart / d[:, None]
        lengths = (d - sizes.distance) / sizes.scatter, np.log(d / sizes.distance)
        speeds = _dot(closing, unit), _dot(closing, closing) ** 0.5, _dot(own, unit) / sizes.speed
        return np.column_stack([*lengths, *(0.3 * each for each in speeds)]), np.stack([unit, closing], 1)

    def _tensor(self, values: np.ndarray) -> Tensor:
        return torch.from_numpy(values.clip(-_FAR, _FAR).astype(np.float32)).to(self.drag.device)


def _mlp(*widths: int, silent: bool = False) -> nn.Sequential:
    """Smooth, as forces are. A `silent` one starts at zero."""
    maps = [Linear(a, b) for a, b in pairwise(widths)]
    if silent:
        nn.init.zeros_(maps[-1].weight)
    return nn.Sequential(*[part for each in maps for part in (each, nn.SiLU())][:-1])


def _dot(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", a, b)


def _size(vectors: np.ndarray, otherwise: float) -> float:
    return float(np.sqrt(np.square(vectors).sum() / max(vectors.size, 1))) or otherwise
