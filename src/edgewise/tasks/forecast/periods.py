"""Which steps a forecaster learns from, is chosen on and is scored on."""

import numpy as np

from edgewise.errors import InputError
from edgewise.io.series import Series
from edgewise.io.timeline import Timeline
from edgewise.settings import Settings
from edgewise.tasks.forecast.run import Origins
from edgewise.tasks.forecast.season import find_season
from edgewise.tasks.forecast.windows import Shape, Windows, cycles_of
from edgewise.tasks.temporal.periods import familiar_start, shares_of
from edgewise.wording import count

_LOOKBACK, _FEWEST_WINDOWS = 12, 4
_RUN = 4  # steps in a row, by which a series is known again


def cuts(length: int, horizon: int, settings: Settings, title: str) -> tuple[int, int]:
    """The first step of validation and of the test. Each period that has a share holds a whole horizon."""
    _, validation, test = shares_of(settings)
    second = min(int(length * (1 - test) + 1e-6), length - horizon * (test > 0))
    first = second - max(round(length * validation), horizon)
    if first < horizon + _FEWEST_WINDOWS:
        raise InputError(
            f"{title} has {count(length, 'step')}, too few to learn, choose and score a forecast of "
            f"{horizon:,}. Give longer series, or a shorter --horizon."
        )
    return first, second


def shape_of(series: Series, steps: int, settings: Settings) -> Shape:
    """What a window holds, as given or as the first `steps` suggest."""
    for name in "season", "lookback":
        if (given := getattr(settings, name) or 0) >= steps:
            raise InputError(
                f"A {name} of {count(given, 'step')} is no shorter than the {steps:,} that "
                f"{series.title} has for training. Give longer series, or a shorter --{name}."
            )
    horizon, season = settings.horizon or 1, settings.season or find_season(series.values[:, :steps])
    season = None if season == 1 else season
    lookback = settings.lookback or max(min(max(_LOOKBACK, horizon), steps // 4), 1)
    return Shape(lookback, horizon, season, cycles_of(series.timeline, season, steps))


def origins(windows: Windows, cuts: tuple[int, int], title: str) -> Origins:
    """A window belongs to the period that holds its whole horizon. Its lookback may reach further back."""
    start = max(min(windows.shape.lookback, (cuts[0] - windows.shape.horizon) // 4), 1)
    found = Origins(*map(windows.origins, (start, *cuts), (*cuts, windows.length)))
    for name, part in ("training", found.train), ("validation", found.validation):
        if not len(part):
            raise InputError(f"{title} has no reading in its {name} steps. Choose another --split.")
    return found


def marks(values: np.ndarray, fitted: np.ndarray) -> np.ndarray:
    """A hash of each step's readings, by which series without dates are known again."""
    used = fitted >= 0
    bits = np.nan_to_num(values[used].clip(-1e38, 1e38), nan=-1.5).astype(np.float32).view(np.uint32)
    odd = (2 * fitted[used].astype(np.uint64) + 1) * np.uint64(0x9E3779B97F4A7C15)
    mixed = (bits.astype(np.uint64) + np.uint64(1)) * (odd ^ odd >> np.uint64(29) | np.uint64(1))[:, None]
    return mixed.sum(0, dtype=np.uint64).view(np.int64)


def learned(series: Series, fitted: np.ndarray, fresh: Timeline, seen: np.ndarray) -> int:
    """How many of the first steps a model has seen. `fresh` starts with the first step that it has not."""
    own = series.timeline
    if own.dated and fresh.dated:
        return max(int(np.ceil((fresh.start - own.start) / own.step - 0.25)), 0)
    # Single steps recur by chance where readings are small counts, so a seen step also has a seen past.
    steps, before = (_runs(each) for each in (marks(series.values, fitted), seen))
    runs = familiar_start(np.isin(steps, before))
    return runs and runs + _RUN - 1


def _runs(marks: np.ndarray) -> np.ndarray:
    if len(marks) < _RUN:
        return marks[:0]
    return np.lib.stride_tricks.sliding_window_view(marks, _RUN) @ 1_000_003 ** np.arange(_RUN)
