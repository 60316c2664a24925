"""Training to a deadline, for a model whose learning rate must come down before the time is up."""

import math
from collections.abc import Callable

from edgewise.progress import Progress
from edgewise.settings import Settings
from edgewise.tasks.circumstances import clock
from edgewise.tasks.loop import Training


def trained(
    start: Callable[[Settings], Training], settings: Settings, seconds: float, progress: Progress, name: str
) -> Training:
    """A finished training, whose own settings repeat it exactly.

    If the first epoch shows that the rest will not fit into `seconds`, it begins again with as many as will.
    """
    deadline, training, paced, done = clock() + seconds, start(settings), math.isinf(seconds), 0
    while not training.finished:
        began = clock()
        training.step()
        done, took = done + 1, max(clock() - began, 1e-9)
        progress(f"{name}, epoch {done}", done / training.epochs)
        if not paced and 2 <= (fitting := int((deadline - clock()) / took)) < training.epochs - 1:
            training, done = start(settings.replace(epochs=fitting)), 0
        elif not training.finished and clock() + took / 2 > deadline:
            training.settings = training.settings.replace(stop_at=done)
            break
        paced = True
    training.result()
    return training
