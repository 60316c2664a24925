import os
from dataclasses import asdict, replace
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl
import torch
from torch import nn

from edgewise.errors import InputError, unknown
from edgewise.graph import Graph
from edgewise.graph.fingerprint import fingerprint
from edgewise.io import read
from edgewise.io.series import SPELLING, Series, given_options, read_series
from edgewise.io.tables import ids, names
from edgewise.io.tables.roles import READING
from edgewise.io.timeline import Timeline
from edgewise.progress import Progress, within
from edgewise.settings import ReadOptions, Settings
from edgewise.tasks import model_file
from edgewise.tasks.estimator import Estimator
from edgewise.tasks.forecast import periods
from edgewise.tasks.forecast.errors import scored
from edgewise.tasks.forecast.network import LINEAR, RECIPES, Neighbors, Network, Rule
from edgewise.tasks.forecast.paced import OF_A_NETWORK, refuse_unused
from edgewise.tasks.forecast.run import Origins, Problem, contest, refitted
from edgewise.tasks.forecast.season import find_season
from edgewise.tasks.forecast.windows import Scales, Shape, Windows, cycles_of
from edgewise.tasks.networks import Layer
from edgewise.tasks.report import Report
from edgewise.tasks.task import CUSTOM
from edgewise.wording import count

MOST_STEPS, MOST_HALVINGS = 1000, 8


class Observed(NamedTuple):
    """A graph with its series, and the read options that would read more like them."""

    graph: Graph
    series: Series
    reading: dict[str, dict[str, Any]]

    @property
    def notes(self) -> tuple[str, ...]:
        """What the readers guessed. The series may be the list that the graph's reader passed over."""
        return *(note for note in self.graph.notes if "'FX' was not read" not in note), *self.series.notes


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
        self.target, settings = target, self.settings
        if settings.model not in ("auto", *RECIPES) and not (settings.model == CUSTOM and self.layer):
            raise unknown("forecasting model", settings.model, ["auto", *RECIPES])
        of_network = (*OF_A_NETWORK, "dropout", "trials") * (settings.model != LINEAR)
        refuse_unused(settings, ("horizon", "lookback", "season", "refit", *of_network), self.task)
        if max(settings.horizon or 1, settings.lookback or 1) > MOST_STEPS:
            raise InputError(f"`horizon` and `lookback` are at most {MOST_STEPS:,}. Use a longer step.")
        if (settings.layers or 1) > MOST_HALVINGS:
            raise InputError(f"A forecaster has at most {MOST_HALVINGS} layers, as each halves the steps.")

    def fit(self, graph: Any, series: Any = None) -> Self:
        """Train on the early steps of the series, choose on the next ones, and score on the last."""
        return super().fit(self.read_to_fit(graph, series=series))

    def read_to_fit(self, data: Any, options: ReadOptions | None = None, series: Any = None) -> Any:
        """A graph and its series as one value, which `fit`, `predict`, `evaluate` and `draw` all take."""
        return data if isinstance(data, Observed) else _observed(data, series, options, {}, self.target)

    def read(self, data: Any, options: ReadOptions | None = None, series: Any = None) -> Any:
        self.report  # noqa: B018, which refuses a model that is not fitted
        if isinstance(data, Observed):
            return data
        return _observed(data, series, options, self.reading, self.target, self.timeline, self.places)

    def predict(self, graph: Any, series: Any = None) -> pl.DataFrame:
        """The steps after the series end: each node's id, `prediction`, `step` from 1, and its time."""
        data = self.read(graph, series=series)
        (nodes, length), horizon = data.series.values.shape, self.shape.horizon
        problem = self._problem(data, length)
        with torch.no_grad():
            ahead = problem.windows.unscaled(problem.forecast(self.model)(torch.tensor([length])))[:, 0]
        ahead[np.isnan(data.series.values).all(1)] = np.nan
        node, step = np.divmod(np.arange(nodes * horizon), horizon)
        columns = [pl.Series("prediction", ahead.ravel(), nan_to_null=True), pl.Series("step", step + 1)]
        columns.append(data.series.ids.gather(node))
        if data.series.timeline.unit != "row":
            columns.append(data.series.timeline.times(length + step))
            columns[3] = columns[3].alias("time") if names.is_unnamed(columns[3].name) else columns[3]
        columns = list(map(pl.Series.alias, columns, names.distinct(column.name for column in columns)))
        return pl.DataFrame([columns[2], *columns[:2], *columns[3:]])

    def evaluate(self, graph: Any, series: Any = None) -> Report:
        """Scores on the steps that the model neither learned from nor was chosen on."""
        problem = self._problem(data := self.read(graph, series=series))
        if not len(test := problem.origins.test):
            raise InputError(
                f"{data.series.title} has too few steps to score a forecast of {self.shape.horizon:,}, after "
                "those that the model learned from and a start to forecast from. Add later readings."
            )
        blind = not getattr(self.model, "directions", 0)
        run = scored(problem.errors(self.model, test), problem.baselines(self.twin), blind, 0)
        about = f"{self._about(data)}, scored on {count(len(test), 'window')}"
        report = Report.of(
            self.task, self.settings.model, "rmse", [run], about=about, rows={"test": len(test)}
        )
        if self.twin is None and not blind:
            report.graph_helped, report.verdict = None, ""
        return report

    def draw(self, graph: Any, series: Any, path: str | os.PathLike[str]) -> None:
        """Draw some nodes' forecasts, and the error at each step ahead, to a .png, .svg or .pdf file."""
        from edgewise.tasks.forecast.picture import draw

        data = self.read(graph, series=series)
        draw(self._problem(data), self.model, self.twin, data.series, path)

    def _fit(self, graph: Any, progress: Progress) -> Report:
        data, settings, series = graph, self.settings, graph.series
        values, horizon = series.values, settings.horizon or 1
        cuts = periods.cuts(values.shape[1], horizon, settings, series.title)
        past = values[:, : cuts[0]]
        for name in "season", "lookback":
            if (steps := getattr(settings, name) or 0) >= cuts[0]:
                raise InputError(
                    f"A {name} of {count(steps, 'step')} is no shorter than the {cuts[0]:,} that "
                    f"{series.title} has for training. Give longer series, or a shorter --{name}."
                )
        season = settings.season or find_season(past)
        season = None if season == 1 else season
        lookback = settings.lookback or max(min(max(12, horizon), cuts[0] // 4), 1)
        self.shape = Shape(lookback, horizon, season, cycles_of(series.timeline, season, cuts[0]))
        self.keys, self.scales, self.rule = series.keys, Scales.of(past), Rule(self.shape).to(settings.device)
        self.reading, self.places, self.target = data.reading, series.places, series.target
        self.directed, self.weighted = data.graph.directed, data.graph.structure.weight is not None
        problem = self._problem(data, cuts[0])
        origins = periods.origins(problem.windows, cuts, series.title)
        if not any(map(len, problem.neighbors.edges)) and settings.model != LINEAR:
            raise InputError(f"No edge of {data.graph.name} joins two of the series. Use --model linear.")
        self.rule.fit(problem.windows, origins.train)
        problem, runs, kept = replace(problem, origins=origins), [], []
        share = 1 / (settings.runs + settings.refit / 2)
        for k in range(settings.runs):
            prefix = f"run {k + 1} of {settings.runs}: " * (settings.runs > 1)
            part = within(progress, k * share, (k + 1) * share, prefix)
            chosen, twin = contest(problem, settings.replace(seed=settings.seed + k), part)
            errors = problem.errors(chosen.model, origins.test)
            baselines = (
                problem.baselines(twin.model if twin else None)
                if settings.baselines and len(origins.test)
                else {}
            )
            run = scored(errors, baselines, chosen.blind, settings.seed + k)
            runs.append(run._replace(validation=chosen.validation.scores()))
            kept.append((chosen, twin, errors))
            del kept[1:]
        chosen, twin, errors = kept[0]
        self.model: nn.Module = chosen.model
        self.twin: nn.Module | None = twin.model if twin else None
        self.built = chosen.settings if twin is None or not chosen.blind else twin.settings
        learned = values.shape[1] if settings.refit else cuts[1]
        if settings.refit:
            every = problem.windows.origins(int(origins.train[0]), learned)
            self.model = refitted(problem, chosen, every, within(progress, 1 - share / 2, 1, "refit: ")).model
        self.timeline = series.timeline.after(learned)
        self.marks = periods.marks(values[:, :learned], np.arange(len(values)))
        report = Report.of(self.task, settings.model, "rmse", runs, history=chosen.history)
        report.rows = {name: len(part) for name, part in origins._asdict().items()}
        lengths = "/".join(f"{size:,}" for size in np.diff([0, *cuts, values.shape[1]]))
        report.about = f"{self._about(data)}, steps split {lengths} by time"
        report.about += f", mean of {len(runs)} runs" * (len(runs) > 1)
        report.settings = self._repeating(chosen.settings, chosen.blind)
        if settings.model == "auto":
            alone = " without the graph" * (chosen.blind and chosen.settings.model != LINEAR)
            report.notes.append(f"auto chose {chosen.settings.model}{alone}.")
        if horizon > 1 and len(origins.test):
            first, *_, last = errors.by_step()
            report.notes.append(f"RMSE is {first:.4g} one step ahead, and {last:.4g} at step {horizon}.")
        if season is None and settings.season is None:
            report.notes.append("The training steps show no season. --season gives one.")
        if data.graph.x is not None or (data.graph.columns is not None and data.graph.columns.width):
            report.notes.append("Node features were not used: the model learns its own for each node.")
        return report

    def _fingerprint(self, data: Any) -> str:
        series = data.series
        return fingerprint(data.graph, series.values, series.ids, series.nodes, series.timeline)

    def _repeating(self, chosen: Settings, blind: bool) -> dict[str, Any]:
        """A network without edges has no name, so only the same search repeats it."""
        if blind and chosen.model != LINEAR:
            chosen = self.settings
        elif chosen.model == LINEAR:
            chosen = chosen.replace(**dict.fromkeys((*OF_A_NETWORK, "dropout", "trials", "budget")))
        else:
            chosen = chosen.replace(trials=None, budget=None)
        shape = self.shape
        return chosen.replace(
            runs=1, horizon=shape.horizon, lookback=shape.lookback, season=shape.season or 1
        ).to_dict()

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
        description = {
            name: getattr(self, name) for name in ("reading", "places", "target", "directed", "weighted")
        }
        description |= {
            "shape": asdict(self.shape),
            "timeline": asdict(self.timeline),
            "keys": self.keys.to_list(),
        }
        modules = {"rule": self.rule, "model": self.model} | (
            {} if self.twin is None else {"twin": self.twin}
        )
        description["built"] = self.built.to_dict()
        description["directions"] = {
            name: getattr(each, "directions", None) for name, each in modules.items()
        }
        arrays = self.scales._asdict() | {"marks": self.marks}
        return description, model_file.flattened(modules) | {
            k: torch.from_numpy(v) for k, v in arrays.items()
        }

    def _restore(self, description: dict[str, Any], tensors: model_file.Tensors) -> None:
        self.reading, self.target = description["reading"], description["target"]
        self.directed, self.weighted = description["directed"], description["weighted"]
        self.places, self.keys = tuple(description["places"]), pl.Series(description["keys"], dtype=pl.String)
        self.shape = Shape(**description["shape"] | {"cycles": tuple(description["shape"]["cycles"])})
        self.timeline, self.built = (
            Timeline(**description["timeline"]),
            Settings().replace(**description["built"]),
        )
        self.scales, self.marks = (
            Scales(*(tensors[name].numpy() for name in Scales._fields)),
            tensors["marks"].numpy(),
        )
        modules: dict[str, Any] = {}
        for name, directions in description["directions"].items():
            module = (
                Rule(self.shape)
                if directions is None
                else Network(self.built, self.layer, self.shape, len(self.keys), directions)
            )
            modules[name] = model_file.restored(module, name, tensors).to(self.settings.device)
        self.rule, self.model, self.twin = modules["rule"], modules["model"], modules.get("twin")


def _observed(
    data: Any,
    source: Any,
    options: ReadOptions | None,
    saved: dict[str, Any],
    target: str | None,
    *fitted: Any,
) -> Observed:
    """`time`, `id` and `ignore` are about the series. How cells are spelled holds for both tables."""
    if source is None:
        raise InputError(
            "A forecast needs the readings on the graph. Give them with --series, or as `series`."
        )
    given = given_options(options)
    own = {name: given.pop(name) for name in ("time", "id", "ignore") if name in given}
    shared = {name: given[name] for name in SPELLING if name in given} | (
        {"skip_absent": True} if saved else {}
    )
    if isinstance(data, Graph) and given.keys() <= shared.keys():
        graph = data
    else:
        graph = read(data, **saved.get("graph", {}) | given | shared)
    series = read_series(
        source, graph, ReadOptions(**saved.get("series", {}) | own | shared), target, *fitted
    )
    of_graph = {name: value for name, value in graph.reading.items() if name in READING}
    spelling = {name: shared[name] for name in ("decimal", "date_order", "missing") if name in shared}
    reading = {"graph": of_graph | {"directed": graph.directed}, "series": series.reading | own | spelling}
    return Observed(graph, series, reading)
