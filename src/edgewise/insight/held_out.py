"""The sections of a report that come from predictions of rows which the model never learned from."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.special import expit

from edgewise.drawing.page import Picture, Section
from edgewise.drawing.style import short
from edgewise.graph import Graph
from edgewise.insight import charts
from edgewise.insight.calibration import Calibration
from edgewise.tasks.heads import Classes, Head, Number
from edgewise.tasks.link.ranking import Ranking
from edgewise.tasks.objective import class_name

MOST_TARGETS, MOST_CLASSES = 4, 20


def of_rows(model: Any, graph: Graph) -> list[Section]:
    predictions, y, _ = model.held_out(graph)
    parts, sections = model.ensemble.objective.parts, []
    for head, at, labels in parts[:MOST_TARGETS]:
        known = ~y[:, labels.start].isnan()
        if known.any():
            values, truth = predictions[known, at].double().numpy(), y[known, labels].double().numpy()
            of = f": {head.target.name}" * (len(parts) > 1)
            rows = f"{len(truth):,} held-out {'edge rows' if model.task == 'edge' else f'{model.task}s'}"
            rows += f" of {graph.name}"
            sections += [Section(title + of, [each]) for title, each in _of_target(head, values, truth, rows)]
    rest = f"Only the first {MOST_TARGETS} of the {len(parts):,} targets are drawn."
    return sections + [Section("", [rest])] * (len(parts) > MOST_TARGETS)


def of_links(model: Any, graph: Graph) -> list[Section]:
    exam = model.exam(graph)[0]
    chance = expit(Ranking(model.ensemble, exam.view).logits(exam.src, exam.dst))
    rows = f"{exam.y.sum():,} held-out links of {graph.name} and as many non-links"
    return [Section(title, [each]) for title, each in _of_events(chance, exam.y, "a link", rows)]


def crossed(first: np.ndarray, second: np.ndarray, kept: list[np.ndarray]) -> np.ndarray:
    """How often each pair of the `kept` codes comes. A last row and a last column take the rest."""
    places = []
    for codes, listed in zip((first, second), kept, strict=True):
        match = codes[:, None] == listed
        places.append(np.where(match.any(1), match.argmax(1), len(listed)))
    counts = np.zeros([len(listed) + 1 for listed in kept], int)
    np.add.at(counts, tuple(places), 1)
    return counts


def commonest(codes: np.ndarray) -> np.ndarray:
    """The codes of the largest classes, in their own order."""
    values, counts = np.unique(codes[codes >= 0], return_counts=True)
    return np.sort(values[np.argsort(-counts, kind="stable")[:MOST_CLASSES]])


def _of_target(head: Head, values: np.ndarray, y: np.ndarray, rows: str) -> Iterator[tuple[str, Picture]]:
    target = head.target
    if isinstance(head, Number):
        predicted, true = (target.decode(each).to_numpy() for each in (values, y))
        caption = f"On {rows}. Where the red means follow the dotted line, the model is right on average."
        yield "Calibration", Picture(charts.errors(predicted, true, target.name), caption)
    elif not isinstance(head, Classes):
        yield from _of_events(values.ravel(), y.ravel() > 0, "a label", f"every label of {rows}")
    else:
        truth, given = y[:, 0].astype(int), head.decide(values)
        kept = commonest(np.append(truth, given))
        names = [class_name(target.classes[k]) for k in kept]
        figure = charts.crossing(crossed(truth, given, [kept, kept]), names, names, "true", "predicted")
        yield "Confusions", Picture(figure, f"On {rows}, shaded by the share of each true class.")
        if target.width == 2:
            event = short(class_name(target.classes[head.positive]))
            yield from _of_events(values[:, head.positive], truth == head.positive, f"“{event}”", rows)
        else:
            yield _calibration(
                values.max(1), truth == given, "the predicted class", "share that was right", rows
            )


def _of_events(
    chance: np.ndarray, happened: np.ndarray, event: str, rows: str
) -> Iterator[tuple[str, Picture]]:
    if happened.any() and not happened.all():
        caption = f"Finding {event}, on {rows}. The dotted lines are chance."
        yield "Ranking", Picture(charts.ranking(happened, chance), caption)
    yield _calibration(chance, happened, event, "share that came true", rows)


def _calibration(
    chance: np.ndarray, happened: np.ndarray, event: str, seen: str, rows: str
) -> tuple[str, Picture]:
    bins = Calibration.of(chance, happened)
    caption = (
        f"On {rows}, in bins of equal size with 95% intervals. The probabilities are off by "
        f"{100 * bins.error:.1f} points on average, where chance alone would give {100 * bins.chance:.1f}."
    )
    return "Calibration", Picture(charts.reliability(bins, chance, f"probability of {event}", seen), caption)
