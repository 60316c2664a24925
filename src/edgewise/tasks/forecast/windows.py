"""Series as the windows that a model reads. A window at `origin` holds nothing from that step on."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from edgewise.io.timeline import DAY, Timeline
from edgewise.tasks.metrics import ratio

SEASONS = 7  # the most earlier seasons that a forecast looks at
_ROWS = 8192  # nodes × windows in a batch that is only scored


@dataclass(frozen=True)
class Shape:
    """What a window holds. `cycles` are the lengths, in steps, of the calendar's rounds that it is told."""

    lookback: int
    horizon: int
    season: int | None = None
    cycles: tuple[float, ...] = ()

    @property
    def seasonal(self) -> int:
        """How many steps of the earlier seasons it holds: the one before the origin, and those after."""
        return min(self.horizon, self.season) + 1 if self.season else 0

    @property
    def context(self) -> int:
        return 1 + (self.seasonal + 1) * bool(self.season) + 2 * len(self.cycles)


def cycles_of(timeline: Timeline, season: int | None, steps: int) -> tuple[float, ...]:
    """The season, day and week that fit into `steps` three times. Only dates say where in them a step is."""
    if not timeline.dated:
        return ()
    calendar = [days * DAY / timeline.step for days in (0.5, 1, 7) if timeline.unit == "moment"]
    own = [season / 2, float(season)] if season else []
    return tuple(sorted({length for length in calendar + own if 2 < length <= steps / 3}))


class Scales(NamedTuple):
    """Each series' mean and standard deviation, or NaN where it had no reading."""

    centre: np.ndarray
    spread: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray) -> "Scales":
        readings = (~np.isnan(values)).sum(1)
        centre = ratio(np.nansum(values, 1), readings)
        spread = ratio(np.nansum((values - centre[:, None]) ** 2, 1), readings) ** 0.5
        # A series that stood still may yet move, and then by about as much as the others.
        moving = spread > 1e-9 * np.abs(centre)
        usual = np.median(spread[moving]) if moving.any() else 1.0
        return cls(centre, np.where(moving | (readings == 0), spread, usual))

    def completed(self, values: np.ndarray, start: int) -> "Scales":
        """With each blank from the steps before `start`. A series that begins later centres on its start."""
        earlier = Scales.of(values[:, :start])
        centre, spread = (np.where(np.isnan(a), b, a) for a, b in zip(self, earlier, strict=True))
        first = np.nan_to_num(values[np.arange(len(values)), np.isnan(values).argmin(1)])
        usual = 1.0 if np.isnan(spread).all() else np.nanmedian(spread)
        return Scales(np.where(np.isnan(centre), first, centre), np.nan_to_num(spread, nan=usual))


class Batch(NamedTuple):
    """Nodes × windows × ..., in units of each series' spread."""

    last: Tensor  # the latest reading
    changes: Tensor  # each step of the lookback, less `last`
    gaps: Tensor  # 1 where that step had no reading
    context: Tensor  # the level, the earlier seasons and the calendar


class Windows:
    """Every window is a view of a padded copy of the series, until a batch gathers some.

    Time comes first in those copies, so that a window is one block of memory.
    """

    def __init__(
        self, values: np.ndarray, scales: Scales, shape: Shape, timeline: Timeline, device: str
    ) -> None:
        self.shape, self.scales, (self.nodes, self.length) = shape, scales, values.shape
        lookback, horizon = shape.lookback, shape.horizon
        scaled = ((values.T - scales.centre) / scales.spread).clip(-1e12, 1e12)
        z = torch.from_numpy(scaled.astype(np.float32, order="C"))
        known = ~z.isnan()
        # A gap repeats the reading before it. Interpolating would bring in the one after.
        filled = z.gather(0, (known * torch.arange(self.length)[:, None]).cummax(0).values)
        self._filled, z = (pad(x, (0, 0, lookback, horizon), value=torch.nan).to(device) for x in (filled, z))
        self._past, self._gaps = _views(self._filled, lookback), _views(z.isnan(), lookback)
        self._future = _views(z[lookback:], horizon)
        if shape.season:
            self._usual = _views(_usual(z[lookback:-horizon], shape.season, shape.seasonal), shape.seasonal)
        at = timeline.start / timeline.step + np.arange(self.length + 1)
        angles = 2 * np.pi * (at[:, None] / np.array(shape.cycles) % 1)
        self._calendar = torch.from_numpy(np.hstack([np.sin(angles), np.cos(angles)])).to(z)[:, :, None]
        self.readings = np.append(0, known.sum(1).cumsum(0))
        self.spread = torch.from_numpy(scales.spread / scales.spread.max()).to(z)

    def origins(self, start: int, stop: int) -> Tensor:
        """The windows whose whole horizon lies in these steps, and holds a reading."""
        every = np.arange(start, max(stop - self.shape.horizon + 1, start))
        return torch.from_numpy(every[self.readings[every + self.shape.horizon] > self.readings[every]])

    def batch(self, origins: Tensor) -> Batch:
        past = self._past[origins]
        last = past[:, -1:]
        context = [last.nan_to_num(), self._calendar[origins].expand(-1, -1, self.nodes)]
        if self.shape.season:
            usual = self._usual[origins] - last
            context += [usual.nan_to_num(), usual[:, -1:].isnan()]
        parts = context[0], (past - last).nan_to_num(), self._gaps[origins], torch.cat(context, 1)
        return Batch(*map(_nodes_first, parts))

    def truth(self, origins: Tensor) -> Tensor:
        """NaN for a gap, and for a series that has not yet begun and so gives nothing to forecast from."""
        return _nodes_first(self._future[origins].masked_fill(self._past[origins, -1:].isnan(), torch.nan))

    def a_season_ago(self, origins: Tensor) -> Tensor:
        """For each step ahead, the latest known step at the same place in the season; else the last value."""
        season, shape = self.shape.season or 1, self.shape
        at = shape.lookback + origins[:, None] + torch.arange(shape.horizon) % season - season
        earlier = self._filled[at.clamp(min=0)]
        return _nodes_first(earlier.where(~earlier.isnan(), self._past[origins, -1:].nan_to_num()))

    def in_parts(self, origins: Tensor) -> Iterator[Tensor]:
        return iter(origins.split(max(_ROWS // self.nodes, 1)) if len(origins) else ())

    def unscaled(self, z: Tensor) -> np.ndarray:
        centre, spread = (each[:, None, None] for each in self.scales)
        return z.cpu().numpy() * spread + centre


def _views(rows: Tensor, steps: int) -> Tensor:
    """Windows × steps × nodes, with nothing copied."""
    return rows.unfold(0, steps, 1).mT


def _nodes_first(windows: Tensor) -> Tensor:
    return windows.permute(2, 0, 1).to(torch.float32, memory_format=torch.contiguous_format, copy=True)


def _usual(z: Tensor, season: int, ahead: int) -> Tensor:
    """Row `t + 1` is the mean reading at step `t` of the seasons before."""
    total = z.new_zeros(len(z) + ahead, z.shape[1])
    readings, values, known = torch.zeros_like(total), z.nan_to_num(), ~z.isnan()
    for shift in range(season + 1, min(SEASONS * season + 2, len(total)), season):
        total[shift:] += values[: len(total) - shift]
        readings[shift:] += known[: len(total) - shift]
    return total.div_(readings)
