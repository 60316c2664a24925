"""What embedding and clustering share: a method that learns from a graph without labels."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from typing import Any, ClassVar, NamedTuple

import torch
from torch import Tensor, nn

from edgewise.graph import Graph
from edgewise.io.encoding import Schema
from edgewise.progress import Progress, silent
from edgewise.settings import Settings
from edgewise.settings.recipes import with_recipe
from edgewise.sparse import Edges
from edgewise.tasks import networks
from edgewise.tasks.circumstances import clock
from edgewise.tasks.loop import Randomness, Training
from edgewise.tasks.model_file import Keeper


class Limit(NamedTuple):
    """When to stop, and whom to tell how far it has got."""

    deadline: float = math.inf
    progress: Progress = silent

    @property
    def late(self) -> bool:
        return clock() > self.deadline


class Method(Keeper, ABC):
    """Gives a row or a cluster for each node of an encoded graph.

    After `fit`, its `settings` repeat the result exactly, even if the clock cut it short. Unless it is
    `Inductive`, that result is kept as a table.
    """

    recipe: ClassVar[Mapping[str, Any]] = {}
    """Each setting that it uses, with its default."""

    def __init__(self, settings: Settings, schema: Schema, layer: networks.Layer | None = None) -> None:
        super().__init__()
        self.settings, self.schema, self.layer = settings.filled(self.recipe), schema, layer

    @abstractmethod
    def fit(self, graph: Graph, limit: Limit) -> Tensor: ...


class Inductive(Method):
    """A method that carries over to other graphs."""

    @abstractmethod
    def run(self, graph: Graph) -> Tensor: ...


class Network(Inductive):
    """A stack of layers that the one training loop fits to a loss of its own outputs."""

    recipe: ClassVar[Mapping[str, Any]] = dict.fromkeys(networks.NETWORK_SETTINGS)
    net: nn.Module

    @abstractmethod
    def loss(self, x: Tensor, edges: Edges) -> Tensor: ...

    def build(self, model: str, out_dim: int) -> None:
        schema, settings = self.schema, with_recipe(self.settings.replace(model=model), sparse=True)
        self.training_settings, self.randomness = settings, Randomness(settings.seed, settings.device)
        in_dim = networks.in_width(schema.width, settings)
        with self.randomness():
            self.net = networks.stack(settings, self.layer, schema, in_dim, out_dim)

    def learn(self, graph: Graph, limit: Limit) -> None:
        inputs, loss = self._inputs(graph), self.loss

        class Lesson:
            def losses(self) -> Iterator[Tensor]:
                yield loss(*inputs)

            def validate(self) -> None:
                return None

        training = Training(self.net, Lesson(), self.training_settings, self.randomness)
        while not training.finished:
            training.step()
            epoch = len(training.history)
            limit.progress(f"{self.settings.model}, epoch {epoch}", epoch / training.epochs)
            if limit.late and not training.finished:
                self.settings = self.settings.replace(stop_at=epoch)
                break
        training.result()

    def outputs(self, graph: Graph) -> Tensor:
        with torch.no_grad():
            return self.net.eval()(*self._inputs(graph)).cpu()

    def _inputs(self, graph: Graph) -> tuple[Tensor, Edges]:
        device = self.settings.device
        self.net.to(device)
        return networks.inputs(graph, self.settings).to(device), graph.edges.to(device)
