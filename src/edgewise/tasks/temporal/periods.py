"""Dividing time into what a model learns from, is chosen on and is scored on."""

import numpy as np

from edgewise.errors import InputError
from edgewise.settings import Settings
from edgewise.tasks.splits import Shares, parse_shares

_SHARES = 0.7, 0.1, 0.2


def shares_of(settings: Settings) -> Shares:
    if settings.split in (None, "time"):
        return _SHARES
    if settings.split == "random":
        raise InputError("A random split would put the future into training. Give shares, such as 70/10/20.")
    if not (shares := parse_shares(str(settings.split), ["time"]))[1]:
        raise InputError("The model is chosen on validation steps. Give them a share, as in 70/10/20.")
    return shares


def familiar_start(seen: np.ndarray) -> int:
    """The length of the start in which the steps that were `seen` outnumber the others by most."""
    return int(np.append(0, np.where(seen, 1, -1).cumsum()).argmax())
