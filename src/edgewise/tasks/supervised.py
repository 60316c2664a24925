"""`Supervised`: the estimator of a label on each node, edge or graph."""

from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np
import polars as pl
import torch
from torch import Tensor

from edgewise.errors import InputError
from edgewise.graph import Graph, Split
from edgewise.io.encoding import Schema, known, saved
from edgewise.progress import Progress, within
from edgewise.settings import Settings
from edgewise.tasks import circumstances, model_file, sizing, splits, targets
from edgewise.tasks.ensemble import Ensemble, Member
from edgewise.tasks.estimator import Estimator
from edgewise.tasks.learned import Learned
from edgewise.tasks.loop import curves
from edgewise.tasks.networks import Layer
from edgewise.tasks.objective import Objective
from edgewise.tasks.outputs import framed
from edgewise.tasks.report import Report, Run, standard_errors
from edgewise.tasks.run import Contest, of_run
from edgewise.tasks.task import Task, labelled_rows


class Subjects(NamedTuple):
    """The rows that `predict` writes, with the columns that come before and after their predictions."""

    rows: np.ndarray
    ids: list[pl.Series]
    beside: list[pl.Series]

    def take(self, at: np.ndarray) -> "Subjects":
        ids, beside = ([column.gather(at) for column in part] for part in (self.ids, self.beside))
        return Subjects(self.rows[at], ids, beside)


class Prepared(NamedTuple):
    """A fitted model on one graph: `ensemble.predict(task, rows, known)` gives its predictions."""

    task: Task
    ensemble: Ensemble
    known: Tensor


class Supervised(Estimator):
    """Code that looks inside a model has `subjects`, `encoded`, `prepared`, `held_out` and `on_first_run`.

    Args:
        target: The column to predict, or several. Data with labels of its own needs none. Rows with a blank
            label are the ones to predict.
    """

    problem: ClassVar[type[Task]]
    shares: ClassVar[splits.Shares] = (0.6, 0.2, 0.2)
    ensemble: Ensemble
    learned: Learned
    split_column: str | None
    on_first_run: Callable[[Contest], None] | None = None
    """Is handed the run whose model is kept, with the split and the encoded graph that a fit lets go of."""

    resamples = True
    """Whether a fit resamples its test rows, without which its report has no intervals."""

    def __init__(
        self, target: str | Sequence[str] | None = None, model: str | Layer | None = None, **options: Any
    ) -> None:
        super().__init__(model, **options)
        self.target = target

    def predict(self, graph: Any) -> pl.DataFrame:
        """The user's ids, then `prediction`, then the probability of each class."""
        graph = self.read(graph)
        return self._table(graph, self.subjects(graph))

    def _table(self, graph: Graph, subjects: Subjects) -> pl.DataFrame:
        columns = self.ensemble.objective.columns(self._predictions(graph, subjects.rows))
        return framed(subjects.ids, columns, subjects.beside)

    def held_out(self, graph: Graph) -> tuple[Tensor, Tensor, int]:
        """The predictions and labels of the rows that `evaluate` scores, and how many it leaves out."""
        objective = self.ensemble.objective
        table = self._labels(graph, objective.names)
        y = objective.encode(table.select(c.alias(n) for c, n in zip(table, objective.names, strict=True)))
        rows, new = labelled_rows(y), self._places(graph) < 0
        published = self._published(graph) if self.settings.split is None and not self.settings.folds else ()
        if published and not new.all():  # the fitted data again, whose own split names the test rows
            rows = np.intersect1d(rows, np.arange(len(y))[published[0].test])
        left_out, rows = np.count_nonzero(~new[labelled_rows(y)]), rows[new[rows]]
        if not len(rows):
            why = "the model learned from them all" if left_out else "their labels are blank"
            raise InputError(
                f"No {self.task}s are left to score: {why}. Give data with other labelled {self.task}s."
            )
        return self._predictions(graph, rows), y[rows], int(left_out)

    def evaluate(self, graph: Any) -> Report:
        """Scores on the test rows, or else on all labelled rows, but for any that the model learned from."""
        graph, objective = self.read(graph), self.ensemble.objective
        predictions, y, left_out = self.held_out(graph)
        score = objective.scorer(predictions, y)
        errors = standard_errors(lambda at: [score(at)], len(y), 0)
        about = f"{graph.name}: {', '.join(objective.names)} on {len(y):,} {self.task}s"
        about += f", leaving out {left_out:,} that the model learned from" * bool(left_out)
        run = Run({}, objective.scores(predictions, y), {}, errors)
        details: dict[str, Any] = {
            "about": about,
            "rows": {"test": len(y)},
            "per_class": objective.per_class(predictions, y),
            "per_target": objective.per_target(predictions, y),
        }
        return Report.of(self.task, self.settings.model, objective.metric, [run], **details)

    # What each task supplies

    @abstractmethod
    def _keys(self, graph: Graph, graphs: pl.Series | None = None) -> pl.Series:
        """A text for each row that names it in later data too, given the ids of any fitted `graphs`."""

    @abstractmethod
    def prepared(self, graph: Graph, rows: np.ndarray | None = None) -> Prepared:
        """The encoded graph, the members that can run on it, and the labels that they take in."""

    @abstractmethod
    def subjects(self, graph: Graph) -> Subjects:
        """What `predict` writes a row for."""

    def _orderings(self, graph: Graph) -> tuple[Mapping[str, splits.Ordering], str | None]:
        """The ways to split other than at random, and the one to use unasked."""
        return {}, None

    def _labels(self, graph: Graph, target: str | Sequence[str] | None) -> pl.DataFrame:
        return targets.columns(graph, self.task, target)

    def _other_features(self) -> set[str]:
        """The user's names of columns that reach the model under other names."""
        return set()

    def _usable(self, graph: Graph) -> np.ndarray | bool:
        """A mask of the rows that can be learned from, if they have a label."""
        return True

    def _foreseeable(self, graph: Graph, split: Split) -> Graph:
        """The part of the graph that the scales and vocabularies of the features may come from."""
        return graph

    # Fitting

    def _fit(self, graph: Graph, progress: Progress) -> Report:
        settings, table = self.settings, self._labels(graph, self.target)
        labelled = np.any([known(column) for column in table], 0) & self._usable(graph)
        strata = targets.strata(table.to_series(), settings.target_kind)
        others = graph.table(self.task).drop(table.columns)
        orderings, default = self._orderings(graph)
        plan = splits.plan(
            settings, others, labelled, strata, self.shares, self._published(graph), orderings, default
        )
        excluded = [*table.columns, *filter(None, [plan.column])]
        self.split_column = plan.column
        self.schema = Schema.fit(
            self._foreseeable(graph, plan.runs[0][0]),
            exclude=excluded,
            scaling=settings.scaling or "auto",
            level=self.task if self.task == "graph" else None,
        )
        encoded, runs = self.schema.apply(graph), []
        kinds: list[str] = [settings.target_kind] * table.width
        for k, (split, seed) in enumerate(plan.runs):
            objective = Objective.fit(table, np.concatenate([split.train, split.validation]), kinds)
            task, y = self._task(encoded, objective), objective.encode(table)
            if not k:
                kinds = [target.kind for target in objective.targets]
                features = {*self.schema.features, *self.schema.edge_features, *self._other_features()}
                notes = targets.doubts(graph, self.task, objective.targets, features, split.train)
            contest = Contest(task, settings.replace(seed=seed), split, y, strata, plan.fixed)
            contest.resamples = self.resamples
            runs.append(contest.run(of_run(progress, k, len(plan.runs))))
            if not k:
                first, y_all = contest, y.where(torch.from_numpy(labelled)[:, None], torch.nan)
        if self.on_first_run:
            self.on_first_run(first)
        self._keep(graph, first, y_all, within(progress, 1, 1, "refitting "))
        return self._reported(graph, plan, first, runs, notes)

    def _keep(self, graph: Graph, contest: Contest, y: Tensor, progress: Progress) -> None:
        refit = self.settings.refit
        self.ensemble = contest.ensemble.refitted(contest.task, y, progress) if refit else contest.ensemble
        rows, inputs = labelled_rows(y if refit else contest.y), (y if refit else contest.known)
        if not any(member.reads_labels for member in self.ensemble.members):
            inputs = torch.full_like(inputs, torch.nan)
        self.learned = Learned.of(graph, self._keys(graph).gather(rows), inputs[rows])

    def _reported(
        self, graph: Graph, plan: splits.Plan, first: Contest, runs: list[Run], notes: list[str]
    ) -> Report:
        objective, sizes = first.ensemble.objective, {k: len(v) for k, v in first.split._asdict().items()}
        about = f"{graph.name}: predicting {targets.describe(objective.targets)}\n"
        about += "{train:,} training, {validation:,} validation and {test:,} test ".format(**sizes)
        about += f"{self.task}s ({plan.method})" + f", mean of {len(runs)} runs" * (len(runs) > 1)
        if self.task != "graph":
            about += sizing.trained(each.settings for each in first.ensemble.members)
        if self.settings.model == "auto":
            notes.append(f"auto chose {first.ensemble.describe()}.")
        if first.hurried:
            notes.append(
                "The budget cut the `no graph` baseline short. A larger one gives it a fairer trial."
            )
        if self.settings.refit:
            notes.append("After these scores, the kept model was trained again on every label.")
        details: dict[str, Any] = {
            "about": about,
            "rows": sizes,
            "notes": notes,
            "per_class": objective.per_class(first.predictions, first.y_test),
            "per_target": objective.per_target(first.predictions, first.y_test),
            "settings": first.choice().replace(runs=1).to_dict(),
            "history": curves(first.history),
        }
        return Report.of(
            self.task, self.settings.model, objective.metric, runs, self.settings.folds or 1, **details
        )

    def _published(self, graph: Graph) -> Sequence[Any]:
        return graph.splits if graph.level == self.task else ()

    # Predicting

    def _task(self, encoded: Graph, objective: Objective) -> Task:
        return self.problem(encoded, self.schema, objective, self.layer, self.settings.device)

    def encoded(self, graph: Graph, rows: np.ndarray | None = None) -> Graph:
        """The graph as the model takes it, at least where the predictions of these rows look."""
        return self.schema.apply(graph)

    def _places(self, graph: Graph) -> np.ndarray:
        """Each row's position among those that the model learned from, or -1."""
        return self.learned.find(graph, self._keys(graph, self.learned.graphs))

    def _predictions(self, graph: Graph, rows: np.ndarray) -> Tensor:
        task, ensemble, inputs = self.prepared(graph, rows)
        with circumstances.logged(self.settings):
            return ensemble.predict(task, rows, inputs)

    # The model file

    def _state(self) -> tuple[dict[str, Any], model_file.Tensors]:
        members = self.ensemble.members
        description = {
            "objective": saved.dump(self.ensemble.objective),
            "temperature": self.ensemble.temperature,
            "split_column": self.split_column,
            "members": [
                vars(m) | {"settings": m.settings.to_dict(), "models": len(m.models)} for m in members
            ],
        }
        models = {f"{k}/{fold}": model for k, m in enumerate(members) for fold, model in enumerate(m.models)}
        return description, model_file.flattened(models) | self.learned.tensors()

    def _restore(self, description: dict[str, Any], tensors: model_file.Tensors) -> None:
        objective, members = saved.load(Objective, description["objective"]), []
        for k, member in enumerate(description["members"]):
            settings = Settings().replace(**member["settings"])
            blanks = (
                self.problem.model(settings, self.layer, self.schema, objective.width)
                for _ in range(member["models"])
            )
            models = [model_file.restored(blank, f"{k}/{fold}", tensors) for fold, blank in enumerate(blanks)]
            members.append(Member(**member | {"settings": settings, "models": models}))
        self.ensemble = Ensemble(members, objective, float(description["temperature"]))
        self.learned, self.split_column = Learned.from_tensors(tensors), description["split_column"]
        self.target = objective.names
