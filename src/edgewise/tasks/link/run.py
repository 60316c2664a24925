"""One run of the link task: baselines, the model or the search, and the scores of each."""

from typing import Any

import numpy as np

from edgewise.graph import Split
from edgewise.progress import Progress, within
from edgewise.settings import Settings
from edgewise.tasks.circumstances import clock
from edgewise.tasks.link import recipes
from edgewise.tasks.link.ensemble import Ensemble, popular
from edgewise.tasks.link.exam import Exam
from edgewise.tasks.link.problem import Problem
from edgewise.tasks.link.scorers import RULES
from edgewise.tasks.link.trial import LinkTrial
from edgewise.tasks.link.view import Scene
from edgewise.tasks.networks import Layer
from edgewise.tasks.report import Run
from edgewise.tasks.run import NO_GRAPH, Runner
from edgewise.tasks.search import seconds_for


class LinkRun(Runner[LinkTrial]):
    """Trains on `split.train` and chooses on `split.validation`.

    The test reads the training links alone, as published protocols do. By time it reads all earlier links.
    """

    rules = RULES
    ensemble: Ensemble
    test: Exam

    def __init__(self, scene: Scene, settings: Settings, split: Split, layer: Layer | None) -> None:
        self.scene, self.settings, self.split, self.layer = scene, settings, split, layer
        self.seen = np.concatenate([split.train, split.validation])
        self.visible = self.seen if scene.links.relation.timed else split.train
        self.history: list[Any] = []

    def run(self, progress: Progress) -> Run:
        scene, settings, split, seconds = self.scene, self.settings, self.split, seconds_for(self.settings)
        began, self.problem = clock(), Problem(scene, split.train, split.validation, settings.seed)
        view = scene.view(self.visible, split.test)
        test = self.test = Exam(view, split.test, np.arange(len(scene.links)), settings.seed)
        validation = Exam(self.problem.view, split.validation, self.seen, settings.seed)

        groups, plain = {}, popular(self.problem, recent=False)
        for name, values in self._baselines().items() if settings.baselines else ():
            plan = [Settings(seed=settings.seed).replace(**values)]
            groups[name] = self._trained(plan, began + 0.15 * seconds, within(progress, 0, 0.1))
        baselines = {
            k: Ensemble.blend(group, None if k == NO_GRAPH else plain) for k, group in groups.items()
        }
        scoring = clock()
        results = {name: test.result(each) for name, each in baselines.items()}
        # The model is scored twice, and each time takes about as long as all the baselines did.
        end = began + 0.93 * seconds - 2 * (clock() - scoring)

        trials = self._candidates(groups, end, within(progress, 0.1, 0.95))
        newcomer = None if settings.model in ("mlp", "popularity") else popular(self.problem, recent=True)
        self.ensemble = Ensemble.blend(trials, plain if settings.model == "item-item" else newcomer)
        kept = (each for member in self.ensemble.members for each in trials if each.model is member.model)
        self.history = next((each.trainings[0].history for each in kept if each.trainings), [])
        progress("scoring", 0.95)
        blind = [name for name in groups if name in (NO_GRAPH, "popularity")]
        rival = min(blind, key=lambda name: groups[name][0].cost(), default=None)
        result = test.result(self.ensemble)
        return Run(
            validation.result(self.ensemble).scores,
            result.scores,
            {name: each.scores for name, each in results.items()},
            test.errors(result, *([results[rival]] if rival else [])),
            rival,
        )

    def _baselines(self) -> dict[str, dict[str, Any]]:
        local = "item-item" if self.scene.links.bipartite else "Adamic-Adar"
        plans: dict[str, dict[str, Any]] = {name: {"model": name.lower()} for name in ("popularity", local)}
        return plans | (
            {NO_GRAPH: {"model": "mlp", "epochs": 15, "patience": 4}} if self.scene.content.any() else {}
        )

    def _portfolio(self) -> list[dict[str, Any]]:
        return recipes.portfolio(self.settings)

    def _candidate(self, values: dict[str, Any]) -> Settings:
        """In a search, each candidate takes those of the user's settings that it has a use for."""
        settings = super()._candidate(values)
        if values and settings.model == "heuristics":
            usable = recipes.usable(settings.model)
            return Settings().replace(**{k: v for k, v in settings.to_dict().items() if k in usable})
        return settings

    def _start(self, settings: Settings) -> LinkTrial:
        return LinkTrial(self.problem, settings, self.layer)
