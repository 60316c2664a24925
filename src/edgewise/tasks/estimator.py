"""What every estimator shares: settings, progress, the report and the model file."""

import os
import time
from abc import ABC, abstractmethod
from contextlib import AbstractContextManager, nullcontext
from dataclasses import asdict
from importlib import import_module
from pathlib import Path
from typing import Any, ClassVar, Self

import polars as pl
import torch

from edgewise.errors import EdgewiseError, InputError, NegativeWeightError, unknown
from edgewise.graph import Graph
from edgewise.graph.fingerprint import fingerprint
from edgewise.io import read
from edgewise.io.encoding import Schema
from edgewise.progress import Progress, showing
from edgewise.settings import ReadOptions, Settings
from edgewise.settings.uses import has_use
from edgewise.tasks import checkpoint, circumstances, gpu_memory, model_file, ranks
from edgewise.tasks.loop import Randomness
from edgewise.tasks.networks import Layer
from edgewise.tasks.report import Report
from edgewise.tasks.task import CUSTOM

# Each task's module and class. A model file names a task, and never anything to import.
ESTIMATORS = {
    "node": ("node", "NodePredictor"),
    "edge": ("edge", "EdgePredictor"),
    "link": ("link", "LinkPredictor"),
    "graph": ("graphs", "GraphPredictor"),
    "cluster": ("cluster", "Clusterer"),
    "embed": ("embed", "Embedder"),
    "forecast": ("forecast", "Forecaster"),
    "simulate": ("simulate", "Simulator"),
    "generate": ("generate", "GraphGenerator"),
    "solve": ("solve", "Solver"),
}


class Estimator(ABC):
    """A model of one task.

    Args:
        model: `auto`, a layer's name, or anything that makes a layer from `(in_dim, out_dim)`.
        settings: The hyperparameters, which keywords such as `hidden=128` override.
        progress: True or False to show or hide the bar, or a function to tell. By default a terminal or
            a notebook gets the bar.
        checkpoints: A folder in which a fit saves how far it has got, and from which the same fit goes on.
        distributed: Share the fit among the processes that `torchrun` started.
    """

    task: ClassVar[str]
    schema: Schema

    def __init__(
        self,
        model: str | Layer | None = None,
        *,
        settings: Settings | None = None,
        progress: Progress | bool | None = None,
        checkpoints: str | os.PathLike[str] | None = None,
        distributed: bool = False,
        **values: Any,
    ) -> None:
        if isinstance(model, torch.nn.Module) or not (
            model is None or isinstance(model, str) or callable(model)
        ):
            raise InputError(
                "model is a name, or a class or function that makes a layer from (in_dim, out_dim)."
            )
        self.layer = model if callable(model) else None
        chosen = {} if model is None else {"model": CUSTOM if self.layer else str(model).lower()}
        self.settings = (settings or Settings()).replace(**values, **chosen)
        self.progress, self.distributed = progress, distributed
        self.checkpoints = None if checkpoints is None else Path(checkpoints)
        self._checkpoint: Path | None = None
        self._report: Report | None = None
        _check_device(self.settings.device)
        for name in self.settings.to_dict():
            if not has_use(self.task, name):
                raise InputError(f"The {self.task} task has no use for `{name}`. Leave it out.")
        if self.settings.model != "auto" and (self.settings.trials or self.settings.members):
            raise InputError(f"`trials` and `members` are for auto, and the model is {self.settings.model}.")
        if self.settings.ray and (self.settings.model != "auto" or self.settings.members):
            raise InputError("Ray shares out the candidates of `auto`. For one model, use torchrun.")
        if self.settings.ray and (checkpoints or distributed):
            raise InputError("A search on Ray takes no checkpoints and no torchrun: Ray repeats a lost job.")
        if distributed and self.task != "node":
            raise InputError(f"Only node fits run under torchrun. Start this {self.task} fit without it.")
        if self.settings.positional_dim and self.settings.positional in (None, "none"):
            raise InputError("`positional_dim` needs `positional`: laplacian or walk.")

    @property
    def report(self) -> Report:
        """The scores of the last fit."""
        if self._report is None:
            raise EdgewiseError(f"This {type(self).__name__} has not been fitted. Call fit(graph) first.")
        return self._report

    def fit(self, graph: Any) -> Self:
        """Train and score on a `Graph`, or on anything that `read` takes. The first run's model is kept."""
        graph, start, self._report = self.read_to_fit(graph), time.perf_counter(), None
        kept = self.checkpoints and checkpoint.Checkpoint(
            self.checkpoints, lambda: self._fingerprint(graph), self._identity()
        )
        logged: AbstractContextManager[Any] = (
            kept.keeping(self.settings) if kept else circumstances.logged(self.settings)
        )
        try:
            with (
                ranks.joined(self.settings.device) if self.distributed else nullcontext(),
                showing(self.progress if not ranks.place()[0] else False) as progress,
                logged,
                gpu_memory.advising(self.settings, self.task),
                torch.inference_mode(False),
                Randomness(self.settings.seed)(),
            ):
                report = self._fit(graph, progress)
        except NegativeWeightError:
            graph.refuse_negative_weights()  # the same error, with the user's own row and ids
            raise
        self._checkpoint = kept.written if kept else None
        report.seconds, self._report = time.perf_counter() - start, report
        return self

    def read_to_fit(self, data: Any, options: ReadOptions | None = None) -> Graph:
        """`data`, as `fit` reads it."""
        return read(data, options)

    def read(self, data: Any, options: ReadOptions | None = None) -> Graph:
        """`data`, read as the fitted data was unless `options` say otherwise."""
        self.report  # noqa: B018, which refuses a model that is not fitted
        if isinstance(data, Graph) and not options:
            return data
        return read(data, **self._read_options() | (options or ReadOptions()).given())

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model file that `load` opens. The fit's checkpoint has then served, and is removed."""
        report = asdict(self.report)
        description, tensors = self._state()
        common: dict[str, Any] = {"task": self.task, "settings": self.settings.replace(ray=None).to_dict()}
        if hasattr(self, "schema"):  # a task that encodes no columns has none
            common["schema"] = self.schema.to_dict()
        model_file.write(path, common | {"report": report, "model": description}, tensors)
        if self._checkpoint:
            checkpoint.discard(self._checkpoint)

    def _read_options(self) -> dict[str, Any]:
        """The `ReadOptions` that repeat how the fitted data was read."""
        return self.schema.read_options

    def _fingerprint(self, data: Any) -> str:
        return fingerprint(data)

    def _identity(self) -> Any:
        """What tells this fit from another of the same graph, as JSON."""
        layer = self.layer and checkpoint.source_digest(self.layer)
        return self.task, getattr(self, "target", None), self.settings.to_dict(), layer

    def __repr__(self) -> str:
        values = ", ".join(f"{name}={value!r}" for name, value in self.settings.to_dict().items())
        return f"{type(self).__name__}({values})"

    @abstractmethod
    def predict(self, graph: Any) -> pl.DataFrame:
        """Predictions under the user's own ids."""

    @abstractmethod
    def evaluate(self, graph: Any) -> Report:
        """Scores on what this graph holds that the model did not learn from."""

    @abstractmethod
    def _fit(self, graph: Graph, progress: Progress) -> Report:
        """Set `schema` and whatever else was learned."""

    @abstractmethod
    def _state(self) -> tuple[dict[str, Any], model_file.Tensors]:
        """What was learned, as plain JSON and tensors."""

    @abstractmethod
    def _restore(self, description: dict[str, Any], tensors: model_file.Tensors) -> None:
        """The inverse of `_state`, once `settings` and `schema` are set."""


def estimator_of(task: str) -> Any:
    if task not in ESTIMATORS:
        raise unknown("task", task, ESTIMATORS)
    module, name = ESTIMATORS[task]
    return getattr(import_module(f"edgewise.tasks.{module}"), name)


def load(
    path: str | os.PathLike[str],
    model: Layer | None = None,
    *,
    device: str = "cpu",
    memory: float | str | None = None,
) -> Any:
    """Open a model file. One that was trained with a layer of your own needs that layer as `model`.

    `memory` bounds its predictions, in place of the bound that it was fitted with.
    """
    _check_device(device)
    bound = Settings().replace(memory=memory).to_dict()
    with model_file.reading(path) as (description, tensors), Randomness(0)():
        # The release that wrote it may have let an idle setting pass.
        saved = {k: v for k, v in description["settings"].items() if has_use(description["task"], k)}
        settings = Settings().replace(**saved | {"device": device} | bound)
        if (settings.model == CUSTOM) != (model is not None):
            advice = "a layer of its author's own. Open it in Python: ew.load(path, model=TheLayer)"
            raise InputError(f"It uses {'a built-in model. Leave out model=' if model else advice}.")
        estimator = estimator_of(description["task"])(model=model, settings=settings)
        estimator._report = Report(**description["report"])
        if "schema" in description:
            estimator.schema = Schema.from_dict(description["schema"])
        estimator._restore(description["model"], tensors)
    return estimator


def _check_device(device: str) -> None:
    try:
        torch.zeros(1, device=device).cpu()
    except (RuntimeError, AssertionError, ImportError) as error:
        raise InputError(
            f"The device {device!r} cannot be used here. Run `edgewise doctor`, or use cpu."
        ) from error
