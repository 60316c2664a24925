"""What a task with a label on each row supplies, and the two kinds of model that it can train."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn

from edgewise.errors import InputError, unknown
from edgewise.graph import Graph
from edgewise.io.encoding import Schema
from edgewise.nn import LAYERS
from edgewise.progress import Progress
from edgewise.settings import Settings
from edgewise.settings.recipes import with_recipe
from edgewise.tasks.model_file import Keeper
from edgewise.tasks.networks import Layer
from edgewise.tasks.objective import Objective

CUSTOM = "custom"


class Batch(NamedTuple):
    """A network's outputs for the rows at these positions among those asked for, and any loss of its own."""

    outputs: Tensor
    at: Tensor | slice = slice(None)
    penalty: Tensor | None = None
    weight: float = 1.0


Feed = Callable[[], Iterator[Batch]]
"""One pass over some rows: in their order, unless the network is training."""


class Task(ABC):
    """An encoded graph whose rows (nodes, edges or graphs) are to be predicted.

    `known` is always a matrix of labels for every row, blank but for those that the model may learn from.
    """

    rules: ClassVar[Mapping[str, type[Rule]]]

    def __init__(
        self, graph: Graph, schema: Schema, objective: Objective, layer: Layer | None, device: str
    ) -> None:
        self.graph, self.schema, self.objective = graph, schema, objective
        self.layer, self.device = layer, torch.device(device)
        self._memo: dict[Any, Any] = {}  # what the candidates of a search share

    def on(self, graph: Graph) -> Self:
        """The same task on another encoded graph."""
        return type(self)(graph, self.schema, self.objective, self.layer, str(self.device))

    @classmethod
    @abstractmethod
    def network(cls, settings: Settings, layer: Layer | None, schema: Schema, out_dim: int) -> nn.Module:
        """An untrained network."""

    @abstractmethod
    def feed(self, net: nn.Module, settings: Settings, rows: np.ndarray, known: Tensor) -> Feed:
        """The network's passes over these rows."""

    @abstractmethod
    def table(self, settings: Settings, rows: np.ndarray, known: Tensor) -> np.ndarray:
        """Dense features of these rows for trees, which draw on `settings.order` hops of the graph."""

    @abstractmethod
    def baselines(self) -> dict[str, list[dict[str, Any]]]:
        """The candidates that are blended into each baseline beyond the constant one, as settings."""

    @abstractmethod
    def portfolio(self, known: Tensor) -> list[dict[str, Any]]:
        """The candidates of `auto`, as settings, the most promising first."""

    def completed(self, settings: Settings) -> Settings:
        """`settings` with the gaps filled from the model's recipe."""
        if settings.model in self.rules:
            return settings
        if settings.model not in LAYERS and not (settings.model == CUSTOM and self.layer):
            raise unknown("model", settings.model, ["auto", *LAYERS, *self.rules])
        return with_recipe(settings, sparse=self.graph.x is not None and self.graph.x.layout != torch.strided)

    def sized(self, settings: Settings, rows: int) -> Settings:
        """Completed `settings` for training on so many rows, with batches if memory calls for them."""
        return settings

    def repeats(self, settings: Settings) -> bool:
        """Whether every pass is one batch of the same work on the same tensors, which a GPU can replay."""
        return False

    def validates_roughly(self, settings: Settings) -> bool:
        """Whether each epoch's validation is an estimate from samples."""
        return False

    @classmethod
    def model(cls, settings: Settings, layer: Layer | None, schema: Schema, out_dim: int) -> nn.Module:
        if settings.model in cls.rules:
            return cls.rules[settings.model](settings)
        return cls.network(settings, layer if settings.model == CUSTOM else None, schema, out_dim)

    def outputs(self, model: nn.Module, settings: Settings, rows: np.ndarray, known: Tensor) -> Tensor:
        """A trained model's outputs, on the CPU."""
        if not len(rows):
            return torch.zeros(0, self.objective.width)
        if isinstance(model, Rule):
            return model.outputs(self, rows, known).cpu()
        with torch.no_grad():
            feed = self.feed(model.to(self.device).eval(), settings, rows, known)
            return torch.cat([batch.outputs for batch in feed()]).cpu()


class Rule(Keeper, ABC):
    """A model that is fitted without gradients."""

    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self.settings = settings

    @abstractmethod
    def fit(self, task: Task, known: Tensor, validation: np.ndarray, y: Tensor, progress: Progress) -> None:
        """Learn from `known`. The `validation` rows, which may be none, have the labels `y`."""

    @abstractmethod
    def outputs(self, task: Task, rows: np.ndarray, known: Tensor) -> Tensor: ...


class Constant(Rule):
    """The commonest class, or the mean."""

    prior: Tensor

    def fit(self, task: Task, known: Tensor, validation: np.ndarray, y: Tensor, progress: Progress) -> None:
        self.keep(prior=task.objective.prior(known))

    def outputs(self, task: Task, rows: np.ndarray, known: Tensor) -> Tensor:
        return task.objective.outputs(self.prior).expand(len(rows), -1)


def refuse_idle(settings: Settings, usable: Collection[str]) -> None:
    """Refuse any setting of the model itself but these."""
    if idle := settings.of_model().keys() - set(usable):
        raise InputError(f"The model {settings.model} has no use for `{min(idle)}`. Leave it out.")


def labelled_rows(y: Tensor) -> np.ndarray:
    return np.flatnonzero(~y.isnan().all(1).numpy())


def only(y: Tensor, rows: np.ndarray) -> Tensor:
    """`y` with every other row blank."""
    known = torch.full_like(y, torch.nan)
    known[rows] = y[rows]
    return known
