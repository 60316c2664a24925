"""One run of a task with labelled rows: baselines, the model or the search, and the scores of each."""

import math
from abc import ABC, abstractmethod
from collections.abc import Collection
from typing import Any, Generic, TypeVar

import numpy as np
import torch
from torch import Tensor

from edgewise.graph import Split
from edgewise.progress import Progress, within
from edgewise.settings import Settings
from edgewise.tasks import metrics, remote, splits
from edgewise.tasks.circumstances import clock, reading
from edgewise.tasks.ensemble import Ensemble, reads_labels
from edgewise.tasks.heads import Number
from edgewise.tasks.report import Run, standard_errors
from edgewise.tasks.search import Search, seconds_for
from edgewise.tasks.task import Task, only
from edgewise.tasks.trial import Candidate, Fold, Staged

NO_GRAPH = "no graph"
BASELINE = "baseline "  # how the progress of a baseline begins
_FEW_ROWS, _FOLDS = 150, 4  # with fewer validation rows, `auto` cross-validates
_TREE_SECONDS = 15

T = TypeVar("T", bound=Staged)


def of_run(progress: Progress, k: int, runs: int) -> Progress:
    """The progress of run `k` among so many."""
    return within(progress, k / runs, (k + 1) / runs, f"run {k + 1} of {runs}: " * (runs > 1))


class BaselinesSkippedError(Exception):
    """For a `Progress` to raise during a baseline. All are dropped, as half-trained ones would flatter."""


class Runner(ABC, Generic[T]):
    """Trains what the settings ask for: a named model, a recorded choice, or a search."""

    settings: Settings
    rules: Collection[str]
    ensemble: Any

    def choice(self) -> Settings:
        """The settings that repeat the model exactly, whatever the clock does."""
        members, run = [member.settings for member in self.ensemble.members], self.settings
        if run.model != "auto":
            return run.replace(**members[0].of_model(), budget=None)
        recorded = [each.replace(seed=(each.seed - run.seed) % 2**32).to_dict() for each in members]
        return run.replace(
            **dict.fromkeys(run.of_model()), members=recorded, budget=None, trials=None, ray=None
        )

    @abstractmethod
    def _portfolio(self) -> list[dict[str, Any]]: ...

    @abstractmethod
    def _start(self, settings: Settings) -> T: ...

    def _candidates(self, baselines: dict[str, list[T]], end: float, progress: Progress) -> list[T]:
        """Those that the model is blended from. In a search the baselines are among them."""
        settings = self.settings
        if settings.model != "auto" or settings.members:
            recorded = [self._recorded(member) for member in settings.members]
            return self._trained(recorded or [self._candidate({})], end, progress)
        portfolio = [self._candidate(values) for values in self._affordable(self._portfolio())]
        with remote.trainer(settings, self._start) as trainer:
            search = Search(self._start, settings, max(end - clock(), 1e-3), progress, trainer)
            found = search.run([each for each in portfolio if self._allows(each)])
        return found + [each for group in baselines.values() for each in group if self._allows(each.settings)]

    def _trained(self, plan: list[Settings], end: float, progress: Progress) -> list[T]:
        candidates = [self._start(settings) for settings in plan]
        for k, candidate in enumerate(candidates):
            deadline = clock() + (end - clock()) / (len(plan) - k)
            candidate.advance(1.0, deadline, within(progress, k / len(plan), (k + 1) / len(plan)))
        return candidates

    def _allows(self, candidate: Settings) -> bool:
        return self.settings.label_inputs is not False or not reads_labels(candidate)

    def _affordable(self, plan: list[dict[str, Any]]) -> list[dict[str, Any]]:
        """Trees take seconds and cannot be paused, so a small budget leaves them out."""
        short = seconds_for(self.settings) < _TREE_SECONDS
        return [values for values in plan if not (short and values["model"] == "trees")] or plan

    def _candidate(self, values: dict[str, Any]) -> Settings:
        """The user's own settings, and `values` where they leave a gap."""
        plain = Settings(model=values.get("model", self.settings.model), seed=self.settings.seed)
        if plain.model in self.rules and values:
            return plain.replace(**values)
        return plain.replace(**self.settings.of_model()).filled(values)

    def _recorded(self, member: dict[str, Any]) -> Settings:
        """A member of a recorded choice, whose seed counts from the run's."""
        values = {k: v for k, v in member.items() if k != "stop_at" or self.settings.epochs is None}
        seed = (self.settings.seed + values.pop("seed", 0)) % 2**32
        return self._candidate(values).replace(seed=seed)


class Contest(Runner[Candidate]):
    """Trains on `split.train`, chooses on `split.validation`, and sees the test labels only to score."""

    resamples = True

    def __init__(
        self, task: Task, settings: Settings, split: Split, y: Tensor, strata: np.ndarray | None, fixed: bool
    ) -> None:
        self.task, self.settings, self.split, self.rules = task, settings, split, task.rules
        self.folds: list[Fold] = [(split.train, split.validation)]
        seen = np.concatenate([split.train, split.validation])
        if settings.model == "auto" and not fixed and len(split.validation) < _FEW_ROWS:
            parts = splits.folds(seen, strata, min(_FOLDS, len(seen)), settings.seed)
            self.folds = [(np.setdiff1d(seen, part), part) for part in parts]
        self.y, self.y_test = only(y, seen), y[split.test]
        self.known = only(y, seen if len(self.folds) > 1 else split.train)
        self.history: list[Any] = []
        self.hurried = False

    def run(self, progress: Progress) -> Run:
        """Leaves the model in `ensemble`, and its predictions of the test rows in `predictions`."""
        settings, seconds = self.settings, seconds_for(self.settings)
        end = clock() + 0.95 * seconds
        # Without a budget to share, the model goes first: whoever watches sees it learn at once.
        early, part = settings.model != "auto" and not settings.budget, 0.15 * settings.baselines
        candidates = self._candidates({}, end, within(progress, 0, 1 - part)) if early else []
        of_baselines = within(progress, (1 - part) * early, 1 if early else part, BASELINE)
        try:
            groups = self._baselines(seconds, of_baselines) if settings.baselines else {}
        except BaselinesSkippedError:
            groups, self.settings = {}, settings.replace(baselines=False)
        self.hurried = not all(candidate.finished for candidate in groups.get(NO_GRAPH, ()))
        candidates = candidates or self._candidates(groups, end, within(progress, part, 1))
        self.ensemble, validation = Ensemble.blend(self._settled(candidates))
        kept = (
            each for member in self.ensemble.members for each in candidates if each.models is member.models
        )
        self.history = next((each.trainings[0].history for each in kept if each.trainings), [])
        return self._scored(validation, {name: Ensemble.blend(group) for name, group in groups.items()})

    def _settled(self, candidates: list[Candidate]) -> list[Candidate]:
        """An exact pass over a large graph is dear: of those validated on samples, the best gets one."""
        rough = [each for each in candidates if each.trainings and self.task.validates_roughly(each.settings)]
        if self.settings.model == "auto" and not self.settings.members and len(rough) > 1:
            best = min(rough, key=lambda each: reading("cost", each.cost))
            candidates, rough = [each for each in candidates if each is best or each not in rough], [best]
        for candidate in rough:
            candidate.settle()
        return candidates

    def _baselines(self, seconds: float, progress: Progress) -> dict[str, list[Candidate]]:
        constant = "mean" if isinstance(self.task.objective.heads[0], Number) else "majority"
        plans = {constant: [{"model": "constant"}], **self.task.baselines()}
        end, groups = clock() + 0.2 * seconds, {}
        for k, (name, plan) in enumerate(plans.items()):
            plain = [Settings(seed=self.settings.seed).replace(**values) for values in self._affordable(plan)]
            groups[name] = self._trained(plain, end, within(progress, k / len(plans), (k + 1) / len(plans)))
        return groups

    def _portfolio(self) -> list[dict[str, Any]]:
        return self.task.portfolio(self.known)

    def _start(self, settings: Settings) -> Candidate:
        return Candidate(self.task, settings, self.folds, self.y)

    def _is_blind(self, settings: Settings) -> bool:
        """Whether a model reads no edge, not even through its features."""
        reaches = settings.order or settings.label_inputs or settings.positional or settings.virtual_node
        plain = settings.model in ("mlp", "trees") and not reaches and NO_GRAPH in self.task.baselines()
        return plain or settings.model == "constant"

    def _scored(self, validation: Tensor, baselines: dict[str, tuple[Ensemble, Tensor]]) -> Run:
        objective, y, test = self.ensemble.objective, self.y_test, self.split.test
        y_validation = torch.cat([self.y[rows] for _, rows in self.folds])
        self.predictions = self.ensemble.predict(self.task, test, self.known)
        tested = {name: each.predict(self.task, test, self.known) for name, (each, _) in baselines.items()}

        def merit(name: str) -> float:
            ensemble, predictions = baselines[name]
            value = metrics.gain(objective.metric, ensemble.objective.score(predictions, y_validation))
            return value if math.isfinite(value) else -math.inf

        blind = [name for k, name in enumerate(baselines) if name == NO_GRAPH or not k]
        rival = max(reversed(blind), key=merit, default=None)
        compared = [objective.scorer(p, y) for p in (self.predictions, *([tested[rival]] if rival else []))]
        rows, seed = len(y) if self.resamples else 0, self.settings.seed
        errors = standard_errors(lambda at: [score(at) for score in compared], rows, seed)
        scores = {name: baselines[name][0].objective.scores(each, y) for name, each in tested.items()}
        return Run(
            objective.scores(validation, y_validation),
            objective.scores(self.predictions, y),
            scores,
            errors,
            rival,
            blind=all(self._is_blind(member.settings) for member in self.ensemble.voters),
        )
