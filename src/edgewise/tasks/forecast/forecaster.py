import os
from dataclasses import asdict, replace
from typing import Any, Self

import numpy as np
import polars as pl
import torch
from torch import nn

from edgewise.errors import InputError, unknown
from edgewise.graph.fingerprint import fingerprint
from edgewise.io.tables import ids, names
from edgewise.io.timeline import Timeline
from edgewise.progress import Progress, within
from edgewise.settings import ReadOptions, Settings
from edgewise.tasks import model_file
from edgewise.tasks.estimator import Estimator
from edgewise.tasks.forecast import periods
from edgewise.tasks.forecast.network import LINEAR, RECIPES, Neighbors, Network, Rule
from edgewise.tasks.forecast.observed import Observed, observe
from edgewise.tasks.forecast.run import Fitted, Origins, Problem, contest, refitted
from edgewise.tasks.forecast.windows import Scales, Shape, Windows
from edgewise.tasks.networks import Layer
from edgewise.tasks.outputs import framed
from edgewise.tasks.report import Report
from edgewise.tasks.run import of_run
from edgewise.tasks.task import CUSTOM, refuse_idle
from edgewise.tasks.temporal.errors import Errors, evaluation, scored
from edgewise.wording import count

MOST_STEPS, MOST_HALVINGS = 1000, 8
_OF_A_WINDOW = "horizon", "lookback", "season"
_PLAIN = "reading", "places", "target", "directed", "weighted"  # the attributes that are saved as they are


class Forecaster(Estimator):
    """Forecasts a series on each node, from its own past and its neighbours'.

        model = Forecaster(horizon=3, seed=0).fit("roads.csv", "speeds.csv")
        model.report, model.predict("roads.csv", "speeds.csv"), model.save("speeds.ew")

    Series are a table, frame or matrix with a column for each node, a row for each node, or a row for each
    time, node and value.

    Args:
        model: `auto`, `tcn`, `gru` or `linear`; or a layer or its name, to go between `tcn`'s convolutions.
        target: The column of values, if a row is one reading and holds several numbers.
        options: `settings`, `progress`, `horizon`, `lookback`, `season` and other fields of `Settings`.
    """

    task = "forecast"

    def __init__(
        self, model: str | Layer | None = None, *, target: str | None = None, **options: Any
    ) -> None:
        super().__init__(model, **options)
        self.target = self._asked = target  # a fit sets `target` to the column that it found
        settings = self.settings
        if settings.model not in ("auto", *RECIPES) and not (settings.model == CUSTOM and self.layer):
            raise unknown("forecasting model", settings.model, ["auto", *RECIPES])
        if settings.model == LINEAR:
            refuse_idle(settings, _OF_A_WINDOW)
        if max(settings.horizon or 1, settings.lookback or 1) > MOST_STEPS:
            raise InputError(f"`horizon` and `lookback` are at most {MOST_STEPS:,}. Use a longer step.")
        if (settings.layers or 1) > MOST_HALVINGS:
            raise InputError(f"A forecaster has at most {MOST_HALVINGS} layers, as each halves the steps.")

    def fit(self, graph: Any, series: Any = None) -> Self:
        """Train on the early steps of the series, choose on the next ones, and score on the last."""
        return super().fit(self.read_to_fit(graph, series=series))

    def read_to_fit(self, data: Any, options: ReadOptions | None = None, series: Any = None) -> Any:
        """A graph and its series as one value, which `fit`, `predict`, `evaluate` and `draw` all take."""
        return observe(data, series, options, self._asked)

    def read(self, data: Any, options: ReadOptions | None = None, series: Any = None) -> Any:
        self.report  # noqa: B018, which refuses a model that is not fitted
        return observe(data, series, options, self.target, (self.reading, self.timeline, self.places))

    def predict(self, graph: Any, series: Any = None) -> pl.DataFrame:
        """The steps after the series end: each node's id, `prediction`, `step` from 1, and its time."""
        data = self.read(graph, series=series)
        (nodes, length), horizon = data.series.values.shape, self.shape.horizon
        problem = self._problem(data, length)
        with torch.no_grad():
            ahead = problem.windows.unscaled(problem.forecast(self.model)(torch.tensor([length])))[:, 0]
        ahead[np.isnan(data.series.values).all(1)] = np.nan
        node, step = np.divmod(np.arange(nodes * horizon), horizon)
        results = [pl.Series("prediction", ahead.ravel(), nan_to_null=True), pl.Series("step", step + 1)]
        time = data.series.timeline.times(length + step)
        time = time.alias("time") if names.is_unnamed(time.name) else time
        return framed(
            [data.series.ids.gather(node)], results, [] if data.series.timeline.unit == "row" else [time]
        )

    def evaluate(self, graph: Any, series: Any = None) -> Report:
        """Scores on the steps that the model neither learned from nor was chosen on."""
        problem = self._problem(data := self.read(graph, series=series))
        if not len(test := problem.origins.test):
            raise InputError(
                f"{data.series.title} has too few steps to score a forecast of {self.shape.horizon:,}, after "
                "those that the model learned from and a start to forecast from. Add later readings."
            )
        blind = not getattr(self.model, "directions", 0)
        errors, baselines = problem.errors(self.model, test), problem.baselines(self.twin)
        report = evaluation(self.task, self.settings.model, errors, baselines, blind)
        report.about = f"{self._about(data)}, scored on {count(len(test), 'window')}"
        return report

    def draw(self, graph: Any, series: Any, path: str | os.PathLike[str]) -> None:
        """Draw some nodes' forecasts, and the error at each step ahead, to a .png, .svg or .pdf file."""
        from edgewise.tasks.forecast.picture import draw

        data = self.read(graph, series=series)
        draw(self._problem(data), self.model, self.twin, data.series, path)

    def _fit(self, graph: Any, progress: Progress) -> Report:
        settings, series, (nodes, length) = self.settings, graph.series, graph.series.values.shape
        cuts = periods.cuts(length, settings.horizon or 1, settings, series.title)
        problem, runs = self._prepare(graph, cuts), []
        test, before_refit = problem.origins.test, settings.runs / (settings.runs + settings.refit / 2)
        for k in range(settings.runs):
            part, seed = of_run(within(progress, 0, before_refit), k, settings.runs), settings.seed + k
            best, twin = contest(problem, settings.replace(seed=seed), part)
            errors, wanted = problem.errors(best.model, test), settings.baselines and len(test)
            baselines = problem.baselines(twin.model if twin else None) if wanted else {}
            runs.append(
                scored(errors, baselines, best.blind, seed)._replace(validation=best.validation.scores())
            )
            if not k:
                chosen, notes = best, self._notes(graph, best, errors)
                self.model: nn.Module = best.model
                self.twin: nn.Module | None = twin.model if twin else None
                self.built = (twin if twin and best.blind else best).settings
        learned = length if settings.refit else cuts[1]
        if settings.refit:
            every = problem.windows.origins(int(problem.origins.train[0]), learned)
            self.model = refitted(problem, chosen, every, within(progress, before_refit, 1, "refit: ")).model
        self.timeline = series.timeline.after(learned)
        self.marks = periods.marks(series.values[:, :learned], np.arange(nodes))

        report = Report.of(self.task, settings.model, "rmse", runs, history=chosen.history, notes=notes)
        report.rows = {name: len(part) for name, part in problem.origins._asdict().items()}
        lengths = "/".join(f"{size:,}" for size in np.diff([0, *cuts, length]))
        report.about = f"{self._about(graph)}, steps split {lengths} by time"
        report.about += f", mean of {len(runs)} runs" * (len(runs) > 1)
        report.settings = self._repeating(chosen)
        return report

    def _prepare(self, data: Observed, cuts: tuple[int, int]) -> Problem:
        """Fit all that needs no network to the training steps: the window, the scales and the linear rule."""
        graph, series, _ = data
        self.shape = periods.shape_of(series, cuts[0], self.settings)
        self.keys, self.scales = series.keys, Scales.of(series.values[:, : cuts[0]])
        self.reading, self.places, self.target = data.reading, series.places, series.target
        self.directed, self.weighted = graph.directed, graph.structure.weight is not None
        self.rule = Rule(self.shape).to(self.settings.device)
        problem = self._problem(data, cuts[0])
        origins = periods.origins(problem.windows, cuts, series.title)
        if not any(map(len, problem.neighbors.edges)) and self.settings.model != LINEAR:
            raise InputError(f"No edge of {graph.name} joins two of the series. Use --model linear.")
        self.rule.fit(problem.windows, origins.train)
        return replace(problem, origins=origins)

    def _notes(self, data: Observed, chosen: Fitted, errors: Errors) -> list[str]:
        graph, notes = data.graph, []
        if self.settings.model == "auto":
            alone = " without the graph" * (chosen.blind and chosen.settings.model != LINEAR)
            notes.append(f"auto chose {chosen.settings.model}{alone}.")
        if self.shape.horizon > 1 and errors.scores():
            first, *_, last = errors.by_step()
            notes.append(f"RMSE is {first:.4g} one step ahead, and {last:.4g} at step {self.shape.horizon}.")
        if self.shape.season is None and self.settings.season is None:
            notes.append("The training steps show no season. --season gives one.")
        if graph.x is not None or (graph.columns is not None and graph.columns.width):
            notes.append("Node features were not used: the model learns its own for each node.")
        return notes

    def _fingerprint(self, data: Any) -> str:
        series = data.series
        return fingerprint(data.graph, series.values, series.ids, series.nodes, series.timeline)

    def _repeating(self, chosen: Fitted) -> dict[str, Any]:
        """The settings that repeat a model. A network without edges has no name, so it takes a search."""
        settings = chosen.settings.replace(trials=None, budget=None)
        if settings.model == LINEAR:
            settings = settings.replace(**dict.fromkeys(settings.of_model().keys() - {"model"}))
        elif chosen.blind:
            settings = self.settings
        window = {name: getattr(self.shape, name) or 1 for name in _OF_A_WINDOW}
        return settings.replace(runs=1, **window).to_dict()

    def _problem(self, data: Observed, start: int | None = None) -> Problem:
        """Its test windows begin at `start`: by default, after the steps that the model learned from."""
        graph, series, device = data.graph, data.series, self.settings.device
        if self.shape.cycles and not series.timeline.dated:
            raise InputError(f"The model reads the calendar, and {series.title} has no dates. Add them.")
        if (graph.structure.weight is not None, graph.directed) != (self.weighted, self.directed):
            raise InputError(
                f"The model was fitted on {'a directed' if self.directed else 'an undirected'} graph "
                f"{'with' if self.weighted else 'without'} edge weights. Give it one of that kind."
            )
        at, values = ids.positions(series.keys, self.keys), series.values
        if start is None:
            start = max(periods.learned(series, at, self.timeline, self.marks), self.shape.lookback)
        fitted_scales = Scales(*(np.append(each, np.nan)[at] for each in self.scales))
        at[np.isnan(fitted_scales.centre)] = -1
        scales = fitted_scales.completed(values, start)
        windows = Windows(values, scales, self.shape, series.timeline, device)
        test = windows.origins(min(start, windows.length), windows.length)
        same = np.array_equal(at, np.arange(len(self.keys)))
        neighbors = Neighbors.of(graph, series.nodes, None if same else at, self.directed, device)
        return Problem(windows, neighbors, Origins(test[:0], test[:0], test), self.rule, self.layer)

    def _about(self, data: Observed) -> str:
        shape, nodes = self.shape, len(data.series.values)
        season = f", season of {shape.season:,}" if shape.season else ""
        reach = f"{count(shape.horizon, 'step')} ahead from {shape.lookback:,}"
        return f"{data.series.title}: {nodes:,} series, {reach}{season}"

    def _state(self) -> tuple[dict[str, Any], model_file.Tensors]:
        modules = {
            name: each for name in ("rule", "model", "twin") if (each := getattr(self, name)) is not None
        }
        description = {name: getattr(self, name) for name in _PLAIN} | {
            "shape": asdict(self.shape),
            "timeline": asdict(self.timeline),
            "keys": self.keys.to_list(),
            "built": self.built.to_dict(),
            "directions": {name: getattr(each, "directions", None) for name, each in modules.items()},
        }
        arrays = self.scales._asdict() | {"marks": self.marks}
        tensors = {name: torch.from_numpy(array) for name, array in arrays.items()}
        return description, model_file.flattened(modules) | tensors

    def _restore(self, description: dict[str, Any], tensors: model_file.Tensors) -> None:
        vars(self).update({name: description[name] for name in _PLAIN})
        self.places, self.keys = tuple(self.places), pl.Series(description["keys"], dtype=pl.String)
        self.shape = Shape(**description["shape"] | {"cycles": tuple(description["shape"]["cycles"])})
        self.timeline, self.marks = Timeline(**description["timeline"]), tensors["marks"].numpy()
        self.built = Settings().replace(**description["built"])
        self.scales = Scales(*(tensors[name].numpy() for name in Scales._fields))
        modules: dict[str, Any] = {}
        for name, directions in description["directions"].items():
            module: nn.Module = Rule(self.shape)
            if directions is not None:
                module = Network(self.built, self.layer, self.shape, len(self.keys), directions)
            modules[name] = model_file.restored(module, name, tensors).to(self.settings.device)
        self.rule, self.model, self.twin = modules["rule"], modules["model"], modules.get("twin")
