"""Moments of some runs, side by side as one graph."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl
import torch

from edgewise.errors import InputError
from edgewise.graph import geometry
from edgewise.io.encoding.columns import Encoder, fit_column
from edgewise.io.tables import names
from edgewise.io.tables.kinds import kind_of
from edgewise.io.tables.values import as_kind
from edgewise.io.trajectories import Trajectories
from edgewise.settings import ReadOptions
from edgewise.sparse import Edges

Moment = tuple[int, int]
"""A run, and the first of its steps that is still to come."""

_MOST_CATEGORIES = 32
_NEIGHBORS = 10  # that most particles have within the usual radius


@dataclass(frozen=True)
class Encoding:
    """How the columns of particles and of edges become features."""

    particles: tuple[Encoder, ...]
    links: tuple[Encoder, ...]

    @classmethod
    def fit(cls, data: Trajectories, runs: Sequence[int]) -> Self:
        rows, links = (
            np.concatenate([getattr(data.runs[k], name) for k in runs]) for name in ("rows", "links")
        )
        return cls(_encoders(data.particles, rows), _encoders(data.links, links))

    @property
    def widths(self) -> tuple[int, int]:
        return sum(each.width for each in self.particles), sum(each.width for each in self.links)

    def apply(self, data: Trajectories) -> "World":
        edges = 1 + max(int(run.links.max(initial=0)) for run in data.runs)
        return World(
            data,
            _encoded(self.particles, data.particles, data.ids.height, data.title),
            _encoded(self.links, data.links, edges, "the table of edges"),
        )


@dataclass(frozen=True)
class Scene:
    """A row for each particle.

    Attributes:
        past: Particles × steps × axes, the latest last.
        groups: The moment that each particle belongs to.
        rows: Each one's row among all particles.
        pairs, links: The given edges, and their features.
    """

    past: np.ndarray
    groups: np.ndarray
    rows: np.ndarray
    features: np.ndarray
    pairs: np.ndarray
    links: np.ndarray

    def moved(self, positions: np.ndarray) -> Self:
        return replace(self, past=np.concatenate([self.past[:, 1:], positions[:, None]], 1))

    def edges(self, radius: float | None) -> Edges:
        """The given edges and those within `radius`, both ways. A last feature marks the given ones."""
        pairs, links = self.pairs, np.column_stack([self.links, np.ones(len(self.links), np.float32)])
        if radius:
            near = geometry.within_groups(self.past[:, -1], self.groups, radius)
            pairs, links = np.vstack([pairs, near]), np.pad(links, ((0, len(near)), (0, 0)))
        return Edges.from_pairs(
            pairs.T.ravel(), pairs.T[::-1].ravel(), len(self.past), features=np.tile(links, (2, 1))
        )


class World(NamedTuple):
    """Trajectories with their features."""

    data: Trajectories
    features: np.ndarray
    links: np.ndarray

    def scene(self, moments: Sequence[Moment], lookback: int, steps: int) -> tuple[Scene, np.ndarray]:
        """The particles that are there at these moments, and their true positions for so many steps.

        One that has only just come stands still in the scene, and its true positions are NaN.
        """
        tracks, rows, pairs, links, total = [], [], [], [], 0
        for k, step in moments:
            run = self.data.runs[k]
            track = run.positions[step - lookback : step + steps].transpose(1, 0, 2)
            there = ~np.isnan(track[:, lookback - 1, 0])
            whole = there[run.pairs].all(1)
            pairs.append((total + np.cumsum(there) - 1)[run.pairs[whole]])
            links.append(run.links[whole])
            tracks.append(track[there])
            rows.append(run.rows[there])
            total += len(rows[-1])
        past, future = np.split(np.concatenate(tracks), [lookback], 1)
        future[np.isnan(past).any((1, 2))] = np.nan
        for t in range(lookback - 2, -1, -1):
            np.copyto(past[:, t], past[:, t + 1], where=np.isnan(past[:, t]))
        groups, at = np.repeat(np.arange(len(rows)), list(map(len, rows))), np.concatenate(rows)
        scene = Scene(
            past, groups, at, self.features[at], np.concatenate(pairs), self.links[np.concatenate(links)]
        )
        return scene, future


def usual_radius(sample: Scene) -> float:
    """One that gives most particles several neighbours. Where there are only a few, it joins them all."""
    groups = np.split(sample.past[:, -1], np.flatnonzero(np.diff(sample.groups)) + 1)
    few, reach = max(map(len, groups)) <= _NEIGHBORS + 1, [np.zeros(1)]
    for points in (each for each in groups[:: len(groups) // 30 + 1] if len(each) > 1):
        lengths: Any = geometry.nearest(points, _NEIGHBORS).features
        reach.append(lengths.reshape(len(points), -1).max(1))
    every = np.concatenate(reach)
    return float(f"{3 * every.max() if few else np.median(every):.3g}") or 1.0


def _encoders(table: pl.DataFrame | None, rows: np.ndarray) -> tuple[Encoder, ...]:
    varying = [
        each for each in (table[rows] if table is not None and table.width else ()) if each.n_unique() > 1
    ]
    kinds = [(each, kind) for each in varying if (kind := kind_of(each)) in ("number", "boolean", "category")]
    fitted = (fit_column(column, kind, "standard", _MOST_CATEGORIES) for column, kind in kinds)
    return tuple(encoder for encoder in fitted if encoder.width)


def _encoded(encoders: Sequence[Encoder], table: pl.DataFrame | None, height: int, title: str) -> np.ndarray:
    blocks = []
    for encoder in encoders:
        if table is None or (name := names.find(encoder.name, table.columns)) is None:
            raise InputError(
                f"The model was fitted with the column {encoder.name!r}, which {title} lacks or which "
                "changes in time there. Add it."
            )
        blocks.append(encoder.encode(as_kind(table[name], encoder.kind, ReadOptions())).to_dense())
    return torch.cat(blocks, 1).float().numpy() if blocks else np.zeros((height, 0), np.float32)
