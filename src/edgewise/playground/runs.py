"""One fit, which the page reads while it goes on."""

import logging
import math
import threading
import time
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
import torch
from scipy.sparse import csr_array

from edgewise.drawing.layout import fitted
from edgewise.drawing.projection import Projection, tsne
from edgewise.errors import EdgewiseError
from edgewise.graph import Graph
from edgewise.playground.command import command
from edgewise.playground.dataset import Dataset
from edgewise.playground.drawing import points
from edgewise.settings import Settings
from edgewise.studies.attention import attentive, watching_attention
from edgewise.tasks import metrics, sizing
from edgewise.tasks.estimator import estimator_of
from edgewise.tasks.loop import Training, watching
from edgewise.tasks.report import is_share
from edgewise.tasks.run import BASELINE, BaselinesSkippedError

_FRAME_SECONDS, _SLOW_EPOCH_SECONDS = 0.08, 0.025
_WORK_PER_FRAME = 4  # so that watching adds at most a quarter to a long fit
_UNEVEN = "The model was stopped early, and the baselines were not."


class Run:
    """`state` goes from `training` through `scoring` to `done`, or to `failed`.

    `stop` ends the model's training, `skip` drops the baselines, and `abandon` gives the run up.
    """

    def __init__(
        self, number: int, name: str, dataset: Dataset, settings: Settings, percent: int, slow: bool
    ) -> None:
        self.number, self.name, self.dataset = number, name, dataset
        self.settings, self.percent, self.slow = settings, percent, slow
        self.state, self.doing, self.error = "training", "", ""
        self.model = estimator_of(dataset.task)(dataset.target, settings=settings, progress=self._go_on)
        self.graph: Graph = dataset.perturbed(percent, settings.seed)
        self.stop, self.skip, self.abandon = threading.Event(), threading.Event(), threading.Event()
        # The first layer's: destinations by sources, for each kind of edge.
        self.attention: list[csr_array] = []
        self._training: Any = None
        self._facts: dict[str, Any] = {}
        self._history: list[list[float | None]] = []
        self._frame: dict[str, Any] = {"serial": 0}
        self._projection, self._next_frame, self._next_epoch = Projection(), 0.0, 0.0

    @property
    def live(self) -> bool:
        return self.state in ("training", "scoring")

    def fit(self) -> None:
        try:
            with watching(self._after_epoch):
                self.model.fit(self.graph)
            self._finish()
            self.state = "done"
        except Exception as error:
            if not isinstance(error, EdgewiseError):
                logging.getLogger(__name__).exception("Run %d failed.", self.number)
            self.error, self.state = str(error) or type(error).__name__, "failed"
        finally:
            self._training = None

    def summary(self) -> dict[str, Any]:
        state = self.state
        values = {"number": self.number, "source": self.name, "target": self.dataset.target, "state": state}
        values |= {"percent": self.percent, "settings": self.settings.to_dict(), "error": self.error}
        values |= self._facts | {"epoch": len(self._history), "doing": self.doing}
        if state == "done":
            report = self.model.report
            values |= {
                "validation": _finite(report.validation.get(report.metric)),
                "test": report.test.get(report.metric),
                "baselines": {name: scores.get(report.metric) for name, scores in report.baselines.items()},
                "command": self._command,
                "notes": report.notes + [_UNEVEN] * bool(self.settings.stop_at and report.baselines),
                **{
                    name: getattr(report, name) for name in ("uncertainty", "graph_helped", "verdict", "rows")
                },
            }
        return values

    def news(self, epoch: int, serial: int) -> dict[str, Any]:
        """The summary, with the epochs and the frame that come after those which the page has."""
        summary, frame = self.summary(), self._frame  # in this order, a run that is done has its last frame
        return summary | {
            "history": self._history[epoch:],
            "frame": frame if frame["serial"] > serial else None,
        }

    def answer(self, row: int) -> dict[str, Any]:
        if not self.dataset.predicted[row]:
            return {}
        part = next((name for name, rows in self._parts.items() if row in rows), None)
        return prediction(self.dataset, self.predictions[row]) | {"part": part}

    @cached_property
    def tsne(self) -> dict[str, Any]:
        return points(fitted(tsne(self._embedding)))

    def _go_on(self, doing: str, done: float) -> None:
        if self.abandon.is_set():
            raise EdgewiseError("The playground was closed.")
        if doing.startswith(BASELINE):
            self.doing = doing.removeprefix(BASELINE)
            if self.skip.is_set():
                self.settings = self.settings.replace(baselines=False)
                raise BaselinesSkippedError

    def _after_epoch(self, training: Any) -> None:
        objective = training.lesson.objective
        if self._training is None:
            self._training = training
            self._facts = {
                "epochs": training.epochs,
                "parameters": sum(weights.numel() for weights in training.parameters),
                "metric": metrics.title(objective.metric),
                "share": is_share(objective.metric),
            }
        if training is not self._training:  # a baseline, which a stop must not weaken
            return
        *losses, score = training.history[-1]
        self._history.append([*map(_finite, losses), _finite(metrics.gain(objective.metric, score))])
        if self.stop.is_set() and not training.finished:
            training.finished = True
            self.settings = self.settings.replace(stop_at=len(training.history))
        if training.finished:
            self.state = "scoring"
        elif (start := time.monotonic()) >= self._next_frame:
            lesson, rows = training.lesson, self.dataset.drawing.rows
            outputs = lesson.task.outputs(training.net, training.settings, rows, lesson.known)
            if outputs.isfinite().all():
                self._draw(training, objective.columns(objective.activate(outputs))[0])
            self._next_frame = start + max(_FRAME_SECONDS, (1 + _WORK_PER_FRAME) * (time.monotonic() - start))
        if self.slow:
            self.stop.wait(self._next_epoch - time.monotonic())
            self._next_epoch = time.monotonic() + _SLOW_EPOCH_SECONDS

    def _finish(self) -> None:
        """Keep what the page may ask of the best epoch, so that the encoded graph can be let go."""
        training, ensemble = self._training, self.model.ensemble
        lesson, rows = training.lesson, np.arange(len(self.dataset.ids))
        layers = attentive(training.net.layers[0]) if hasattr(training.net, "layers") else []
        with watching_attention(layers, self.graph.n_nodes, self._keep_attention):
            predictions = ensemble.predict(lesson.task, rows, lesson.known)
        self.predictions = pl.DataFrame(ensemble.objective.columns(predictions))
        # A fit that chose to train on samples did so by the free memory, which may differ next time.
        sized = self.dataset.task == "node" and sizing.is_sampled(training.settings)
        exact = Settings().replace(**self.model.report.settings) if sized else self.settings
        self.model.settings = self.settings  # with a stop or a skip, as the command's model has them
        self._command = command(self.dataset, exact, self.percent)
        self._parts = dict(zip(("training", "validation"), lesson.fold, strict=True))
        self._facts = self._facts | {"best_epoch": training.best_epoch, "attends": bool(self.attention)}
        self._draw(training, self.predictions["prediction"].gather(self.dataset.drawing.rows))

    def _keep_attention(self, src: np.ndarray, dst: np.ndarray, weights: np.ndarray) -> None:
        self.attention.append(csr_array((weights, (dst, src)), shape=(self.graph.n_nodes,) * 2))

    def _draw(self, training: Training, predicted: pl.Series) -> None:
        self._embedding = _embedded(training, self.dataset)
        predicted = predicted.set(pl.Series(~self.dataset.predicted[self.dataset.drawing.rows]), None)
        shown = points(self._projection(self._embedding)) | {"predicted": self.dataset.values(predicted)}
        self._frame = shown | {"serial": self._frame["serial"] + 1}


def prediction(dataset: Dataset, row: pl.DataFrame, most: int = 5) -> dict[str, Any]:
    """A row of predictions as the page takes it, with the likeliest classes."""
    shares = [
        (column.name.removeprefix("probability_"), column[0])
        for column in row
        if column.name.startswith("probability_")
    ]
    likeliest = sorted(shares, key=lambda pair: -pair[1])[:most]
    classes = dataset.values(pl.Series([name for name, _ in likeliest], dtype=pl.String))
    return {
        "prediction": dataset.values(row["prediction"])[0],
        "probabilities": [(place, share) for place, (_, share) in zip(classes, likeliest, strict=True)],
    }


@torch.no_grad()
def _embedded(training: Any, dataset: Dataset) -> np.ndarray:
    net, task, rows = training.net.eval(), training.lesson.task, dataset.drawing.rows
    if dataset.task == "node":
        return task.embed(net, training.settings, training.lesson.known)[rows].numpy()
    return torch.cat(
        [net.embed(batch.x, batch.edges) for batch in task.scoring(training.settings, rows)]
    ).numpy()


def _finite(value: float | None) -> float | None:
    return value if value is not None and math.isfinite(value) else None
