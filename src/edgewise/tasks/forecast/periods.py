"""Which steps a forecaster learns from, is chosen on and is scored on."""

import numpy as np

from edgewise.errors import InputError
from edgewise.io.series import Series
from edgewise.io.timeline import Timeline
from edgewise.settings import Settings
from edgewise.tasks.forecast.run import Origins
from edgewise.tasks.forecast.windows import Windows
from edgewise.tasks.splits import Shares, parse_shares
from edgewise.wording import count

SHARES = 0.7, 0.1, 0.2
_FEWEST_WINDOWS, _RUN = 4, 4


def shares_of(settings: Settings) -> Shares:
    if settings.split in (None, "time"):
        return SHARES
    if settings.split == "random":
        raise InputError("A random split would put the future into training. Give shares, such as 70/10/20.")
    return parse_shares(str(settings.split), ["time"])


def cuts(length: int, horizon: int, settings: Settings, title: str) -> tuple[int, int]:
    """The first step of validation and of the test. Each period that has a share holds a whole horizon."""
    _, validation, test = shares_of(settings)
    second = min(int(length * (1 - test) + 1e-6), length - horizon * (test > 0))
    first = second - max(round(length * validation), horizon * (validation > 0))
    if first < horizon + _FEWEST_WINDOWS:
        raise InputError(
            f"{title} has {count(length, 'step')}, too few to learn, choose and score a forecast of "
            f"{horizon:,}. Give longer series, or a shorter --horizon."
        )
    if not validation:
        raise InputError("A forecaster is chosen on validation steps. Give them a share, as in 70/10/20.")
    return first, second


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
    lead = np.cumsum(np.where(np.isin(steps, before), 1, -1))
    return int(lead.argmax()) + _RUN if len(lead) and lead.max() > 0 else 0


def _runs(marks: np.ndarray) -> np.ndarray:
    if len(marks) < _RUN:
        return marks[:0]
    return np.lib.stride_tricks.sliding_window_view(marks, _RUN) @ 1_000_003 ** np.arange(_RUN)
