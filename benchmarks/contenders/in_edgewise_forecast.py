"""An epoch of `fit forecast --model tcn` with its validation, through the product's own training loop."""

import edgewise as ew
from contenders.turns import take_turns
from edgewise.tasks.loop import watching


def training_of(graph, series):
    """A training that has had one epoch, so that no weight is still zero."""
    seen = []
    with watching(seen.append):
        ew.Forecaster("tcn", horizon=3, epochs=1, baselines=False).fit(graph, series)
    return seen[0].lesson.problem, seen[0]


def epoch(graph, series, mode):
    _, training = training_of(graph, series)
    training.settings = training.settings.replace(epochs=1000)
    return training.step


if __name__ == "__main__":
    take_turns(epoch)
