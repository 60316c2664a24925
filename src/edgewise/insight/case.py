"""`Case`: one prediction, and the means to make it again on altered copies of its neighbourhood."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.special import expit
from torch import Tensor, nn

from edgewise.errors import InputError, unknown
from edgewise.graph import Graph
from edgewise.io.encoding import Schema
from edgewise.io.tables import names
from edgewise.nn import GNN, Poly
from edgewise.settings import Settings
from edgewise.tasks.heads import Classes, Number
from edgewise.tasks.objective import Objective, class_name
from edgewise.tasks.task import CUSTOM

_TINY = 1e-12
FAR = 10  # hops, for a model that has no bound of its own


class Copies(NamedTuple):
    """Altered copies of a part of the encoded graph, as one graph in which no edge joins two of them.

    Attributes:
        seeds: For each copy, where the case's nodes are.
        nodes, rows: What each node and each edge row is a copy of.
        known: The labels that the model takes in.
        intact: One copy with all its edges, and no features.
    """

    graph: Graph
    seeds: np.ndarray
    nodes: np.ndarray
    rows: np.ndarray
    known: Tensor | None
    intact: Graph


class Aim(NamedTuple):
    """The number that is explained: a probability or, with a `unit`, a standardised quantity."""

    name: str
    column: int = 0
    rivals: tuple[int, ...] = ()  # the columns of the other classes
    unit: tuple[float, float] | None = None  # the mean and the scale

    @classmethod
    def of(cls, objective: Objective, predictions: Tensor, target: str | None, label: Any) -> Self:
        """By default the first target, and its predicted class."""
        if (name := names.find(target, objective.names) if target else objective.names[0]) is None:
            raise unknown("target", target, objective.names)
        head, at, _ = objective.parts[objective.names.index(name)]
        if isinstance(head, Number):
            if label is not None:
                raise InputError(f"{name!r} is a number, so it has no class {label!r}. Leave the class out.")
            return cls(name, at.start, unit=(head.target.mean, head.target.scale))
        classes, values = [class_name(each) for each in head.target.classes], predictions[:, at].numpy()
        if label is not None and class_name(label) not in classes:
            raise unknown("class", label, classes)
        usual = int(head.decide(values)[0] if isinstance(head, Classes) else values.argmax())
        k = usual if label is None else classes.index(class_name(label))
        if not isinstance(head, Classes):
            return cls(f"{name} has {classes[k]}", at.start + k)
        rivals = tuple(column for column in range(at.start, at.stop) if column != at.start + k)
        return cls(f"{name} = {classes[k]}", at.start + k, rivals)

    @property
    def step(self) -> float:
        """A change of the `score` that is as telling as one in log odds."""
        return self.unit[1] / 4 if self.unit else 1.0

    def score(self, predictions: Tensor) -> np.ndarray:
        """The number in the user's units, or the log odds, which still move when a model is very sure."""
        values = predictions.double().numpy()
        own = values[:, self.column]
        if self.unit:
            return self.unit[0] + self.unit[1] * own
        others = values[:, self.rivals].sum(1) if self.rivals else 1 - own
        return np.log(own.clip(min=_TINY) / others.clip(min=_TINY))

    def value(self, score: float) -> float:
        return float(score if self.unit else expit(score))


class Reach(NamedTuple):
    """How a model reads the graph.

    Attributes:
        hops: The nodes that its prediction depends on lie within so many.
        steps: About how many layers' work one pass is.
        separable: Whether copies in one graph leave each other alone.
    """

    hops: int
    steps: float
    separable: bool

    @classmethod
    def of(cls, models: Iterable[tuple[Settings, nn.Module]], schema: Schema) -> Self:
        hops, steps, separable = zip(*(_reach(*each) for each in models), strict=True)
        # One hop more gives the farthest nodes their degrees. Features from the edges read farther still.
        more = 1 + (3 if schema.positions else schema.structural)
        return cls(min(max(hops) + more, FAR), sum(steps), all(separable))


@dataclass(frozen=True)
class Case:
    """
    Attributes:
        subject: What is predicted, such as `node C0007`.
        graph, encoded: The data as it was read, and as the model takes it in.
        seeds: The nodes that the prediction is about: none, if it is about the whole graph.
        predictions: The row that `predict` gives.
        run: The same for each of some copies.
        known, labels: The labels that the model takes in, and their columns' names.
        row: The edge row that is predicted, which is never removed. `known` then has a row for each edge row.
        rigid: Whether the model refuses a graph with other edges.
        peers: The encoded graphs that the columns' means are taken over, if not `encoded`.
        without: The whole graph's prediction without a mask of its edge rows, where `run` only comes near it.
        notes: What the user should know about this subject.
    """

    subject: str
    graph: Graph
    encoded: Graph
    schema: Schema
    seeds: np.ndarray
    aim: Aim
    predictions: Tensor
    run: Callable[[Copies], Tensor]
    reach: Reach
    known: Tensor | None = None
    labels: tuple[str, ...] = ()
    row: int | None = None
    rigid: bool = False
    peers: Graph | None = None
    without: Callable[[np.ndarray], Tensor] | None = None
    notes: tuple[str, ...] = ()


def _reach(settings: Settings, model: nn.Module) -> tuple[int, float, bool]:
    stack = next((each for each in model.modules() if isinstance(each, GNN)), None)
    if stack is None:
        hops = {"constant": 0, "trees": max(settings.order or 0, 2 * bool(settings.label_inputs))}
        return hops.get(settings.model, FAR), {"constant": 0, "trees": 6}.get(settings.model, 3), True
    each = [
        len(layer.weight) - 1 if isinstance(layer, Poly) else getattr(layer, "hops", None)
        for layer in stack.layers
    ]
    unknowable = settings.model in (CUSTOM, "graphnet", "spectral") and None in each
    width = max((settings.hidden or 0) / 64, 0.4)
    steps = (
        width * len(stack.stages) * (5 if settings.model == "recurrent" else 1) + (settings.order or 0) / 8
    )
    far = None in each or settings.virtual_node
    return FAR if far else sum(filter(None, each)), steps, not (unknowable or settings.virtual_node)
