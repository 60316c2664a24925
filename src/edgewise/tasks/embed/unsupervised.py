"""`Unsupervised`: the estimator of something for each node that no label teaches."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping
from typing import Any, ClassVar

import numpy as np
import polars as pl
import torch
from torch import Tensor

from edgewise.errors import InputError, unknown
from edgewise.graph import Graph
from edgewise.io.encoding import Schema
from edgewise.io.tables import names
from edgewise.nn import LAYERS
from edgewise.progress import Progress, within
from edgewise.settings import Settings
from edgewise.tasks import model_file, splits
from edgewise.tasks.circumstances import clock
from edgewise.tasks.embed.method import Inductive, Limit, Method
from edgewise.tasks.estimator import Estimator
from edgewise.tasks.learned import Learned, node_ids, node_keys
from edgewise.tasks.networks import Layer, is_featured
from edgewise.tasks.outputs import beside_nodes, framed
from edgewise.tasks.report import Report, Run
from edgewise.tasks.run import of_run
from edgewise.tasks.task import CUSTOM

_SHARED = ("seed", "device")


class Unsupervised(Estimator):
    """
    Args:
        target: A column of known labels. It is scored against, and never learned from.
    """

    methods: ClassVar[Mapping[str, type[Method]]]
    network: ClassVar[type[Method]]
    """The method that takes the name of any layer."""

    of_the_run: ClassVar[tuple[str, ...]] = ("model", "runs", "budget", "baselines", "scaling", *_SHARED)
    method: Method
    learned: Learned
    """The fitted nodes, with their results if the method cannot work them out again."""

    def __init__(
        self, model: str | Layer | None = None, *, target: str | None = None, **options: Any
    ) -> None:
        super().__init__(model, **options)
        if not isinstance(target, str | None):
            raise InputError("Give one column of labels to score against.")
        self.target = target

    @abstractmethod
    def _portfolio(self, featured: bool) -> list[dict[str, Any]]:
        """The candidates of `auto`, as settings, the most promising first."""

    @abstractmethod
    def _run(self, graph: Graph, plan: list[Settings], progress: Progress) -> tuple[Method, Tensor, Run]:
        """The best of these candidates, its result for each node, and its scores."""

    @abstractmethod
    def _reported(self, graph: Graph, result: Tensor, runs: list[Run]) -> Report: ...

    def _fit(self, graph: Graph, progress: Progress) -> Report:
        settings, labels, rows = self.settings, self.labels(graph), graph.rows
        if not (rows.src != rows.dst).any():
            raise InputError(
                f"{graph.name} has no edge between two nodes, so there is nothing to learn from."
            )
        graph.refuse_negative_weights()
        withheld = [] if labels is None else [labels.name]
        withheld += filter(None, [splits.split_column(graph.table("node"))])
        self.schema = Schema.fit(graph, exclude=withheld, scaling=settings.scaling or "auto")
        plan, runs = self._plan(), []
        for k in range(settings.runs):
            part = of_run(progress, k, settings.runs)
            method, result, run = self._run(graph, [c.replace(seed=settings.seed + k) for c in plan], part)
            runs.append(run)
            if not k:
                self.method, first = method, result
        kept = slice(0 if isinstance(self.method, Inductive) else None)
        self.learned = Learned.of(graph, node_keys(graph)[kept], first[kept])
        report = self._reported(graph, first, runs)
        choice = settings.replace(budget=None, trials=None, runs=1).to_dict()
        report.settings, report.rows = choice | self.method.settings.to_dict(), {"nodes": graph.n_nodes}
        report.about += f", mean of {len(runs)} runs" * (len(runs) > 1)
        if settings.model == "auto":
            report.notes.insert(0, f"auto chose {self.method.settings.model}.")
        return report

    def _plan(self) -> list[Settings]:
        """The candidates, each with those of the user's settings that it uses. Any other is refused."""
        settings, searches = self.settings, self.settings.model == "auto"
        given = {name: value for name, value in settings.to_dict().items() if name not in self.of_the_run}
        unused, plan = set(given) - ({"trials"} if searches else set()), []
        portfolio = self._portfolio(is_featured(self.schema)) if searches else [{"model": settings.model}]
        for values in portfolio[: settings.trials]:
            taken = {name: given[name] for name in self._kind(values["model"]).recipe if name in given}
            plan.append(Settings(**{name: getattr(settings, name) for name in _SHARED}, **values | taken))
            unused -= set(taken)
        if unused:
            tried = ", ".join(dict.fromkeys(each.model for each in plan))
            raise InputError(
                f"{f'On this graph auto ({tried})' if searches else tried} has no use for "
                f"`{min(unused)}` in the {self.task} task. Leave it out, or choose another --model."
            )
        return list(dict.fromkeys(plan))

    def _kind(self, model: str) -> type[Method]:
        if model in self.methods:
            return self.methods[model]
        if model not in LAYERS and not (model == CUSTOM and self.layer):
            raise unknown("model", model, ["auto", *self.methods, *LAYERS])
        return self.network

    def _method(self, settings: Settings) -> Method:
        return self._kind(settings.model)(settings, self.schema, self.layer)

    def _tried(self, graph: Graph, plan: list[Settings], limit: Limit) -> Iterator[tuple[Method, Tensor]]:
        """Each candidate with its result. One starts only if the time left is as much as the last took."""
        took = 0.0
        for k, settings in enumerate(plan):
            began = clock()
            if k and began + took > limit.deadline:
                return
            method = self._method(settings)
            progress = within(limit.progress, k / len(plan), (k + 1) / len(plan))
            progress(settings.model, 0)
            yield method, method.fit(graph, Limit(limit.deadline, progress))
            took = clock() - began

    def labels(self, graph: Graph, required: bool = True) -> pl.Series | None:
        """The column that the model is scored against. A graph may lack it unless it is `required`."""
        table = graph.table("node")
        if self.target is None:
            return table[graph.target[0]] if graph.target and graph.level == "node" else None
        if (name := names.find(self.target, table.columns)) is None and required:
            raise unknown("node column", self.target, table.columns)
        return table[name] if name else None

    def _looked_up(self, graph: Graph) -> tuple[Tensor, np.ndarray]:
        """Each node's result from the kept table, and a mask of the nodes that it lacks."""
        at = self.learned.find(graph, node_keys(graph, self.learned.graphs))
        return self.learned.y[torch.tensor(at)], at < 0

    def _table(self, graph: Graph, columns: list[pl.Series]) -> pl.DataFrame:
        return framed([node_ids(graph)], columns, beside_nodes(graph))

    def _state(self) -> tuple[dict[str, Any], model_file.Tensors]:
        description = {"settings": self.method.settings.to_dict(), "target": self.target}
        return description, model_file.flattened({"method": self.method}) | self.learned.tensors()

    def _restore(self, description: dict[str, Any], tensors: model_file.Tensors) -> None:
        self.method = self._method(
            Settings().replace(**description["settings"] | {"device": self.settings.device})
        )
        model_file.restored(self.method, "method", tensors)
        self.learned, self.target = Learned.from_tensors(tensors), description["target"]
