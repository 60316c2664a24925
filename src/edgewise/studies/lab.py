"""`Lab`: what every study is given beside its own question, and how it is run and saved."""

import os
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from edgewise.drawing.page import Block, Code, Section
from edgewise.errors import InputError, unknown
from edgewise.graph import Graph
from edgewise.graph.fingerprint import fingerprint
from edgewise.io import read
from edgewise.nn import LAYERS
from edgewise.progress import Progress, showing
from edgewise.settings import Settings
from edgewise.studies import runner
from edgewise.studies.fitted import Recipe
from edgewise.studies.study import Finding, Study, folder_for
from edgewise.tasks.checkpoint import source_digest
from edgewise.tasks.estimator import estimator_of
from edgewise.tasks.graphs.task import GraphTask
from edgewise.tasks.networks import Layer
from edgewise.tasks.node.task import NodeTask

MOST_TRAININGS = 1_000_000
MOST_PANELS = 24  # data sets, in a study that draws each one apart
_NEVER = 10**9  # a patience that never runs out
_ON_INTERVALS = (
    "An effect is called clear if its 95% interval leaves out zero. Of twenty effects that do not exist, "
    "about one will still look clear, and one that is not clear may yet be real. The intervals cover what "
    "was drawn at random here, and not other data. On a fixed split, they leave out the choice of test rows."
)


class Lab:
    """The options of every study.

    Args:
        task, usual: The task whose settings these are, and the model unless one is given.
        target, model, settings, values: As for `NodePredictor` or `GraphPredictor`.
        output: A folder for the table, the figure and the report. Run again, the study goes on from there.
        workers: Processes. By default, one for each core.
        ray: The address of a Ray cluster to train on instead.
    """

    def __init__(
        self,
        task: str,
        usual: str,
        /,
        *,
        target: str | None = None,
        model: str | Layer | None = None,
        settings: Settings | None = None,
        output: str | os.PathLike[str] | None = None,
        workers: int | None = None,
        ray: str | None = None,
        progress: Progress | bool | None = None,
        **values: Any,
    ) -> None:
        if workers is not None and workers < 1:
            raise InputError(f"workers must be at least 1, not {workers}.")
        settings = (settings or Settings()).replace(**values)
        ray, settings = ray or settings.ray, settings.replace(ray=None)  # no result depends on where it ran
        unnamed = settings.model == "auto" and not settings.members
        made = estimator_of(task)(target, model or (usual if unnamed else None), settings=settings)
        self.recipe = Recipe(target, made.layer, made.settings.replace(baselines=False, refit=False))
        self.given = made.settings.replace(model="auto")
        self.output, self.workers, self.ray, self.progress = output, workers, ray, progress

    @property
    def settings(self) -> Settings:
        return self.recipe.settings

    @property
    def model(self) -> str:
        return getattr(self.recipe.layer, "__name__", self.settings.model)

    def fill(self, **defaults: Any) -> None:
        self.recipe = self.recipe._replace(settings=self.settings.filled(defaults))

    def train_every_epoch(self) -> None:
        """Unless a patience was given, or the model is a rule, which has none."""
        if self.settings.model not in {*NodeTask.rules, *GraphTask.rules}:
            self.fill(patience=_NEVER)

    def refuse(self, names: Collection[str], why: str) -> None:
        """Refuse these settings, if they were given."""
        for name in self.settings.to_dict():
            if name in names:
                raise InputError(f"Leave out `{name}`: {why}.")

    def require_layer(self) -> None:
        """Refuse a model that is no stack of layers, such as `auto` or `trees`."""
        if self.recipe.layer is None and self.settings.model not in LAYERS:
            raise unknown("layer", self.settings.model, LAYERS)

    def run(
        self,
        work: Callable[..., runner.Row],
        graphs: Mapping[str, Graph],
        cases: Sequence[runner.Row],
        repeats: int,
        identity: Any = None,
        *more: Any,
    ) -> list[runner.Row]:
        """`work((graphs, recipe, *more), **case, repeat=...)` for each case and repeat, in that order.

        `identity` is whatever else the results depend on, beside the recipe and a case's `dataset`.
        """
        if not isinstance(repeats, int | np.integer) or repeats < 1:
            raise InputError(f"repeats must be a whole number of at least 1, not {repeats!r}.")
        if (count := repeats * len(cases)) > MOST_TRAININGS:
            raise InputError(
                f"A study holds at most {MOST_TRAININGS:,} trainings, and this one has {count:,}."
            )
        target, layer, settings = self.recipe
        common = [target, settings.to_dict(), layer and source_digest(layer), identity]
        prints = {name: fingerprint(graph) for name, graph in graphs.items()}
        jobs = [
            runner.Job(case | {"repeat": repeat}, [prints.get(case.get("dataset", "")), common])
            for case in cases
            for repeat in range(repeats)
        ]
        folder, shared = folder_for(self.output), (graphs, self.recipe, *more)
        gpu = settings.device.startswith("cuda")
        with showing(self.progress) as shown:
            return runner.run(work, shared, jobs, folder, self.workers, shown, self.ray, gpu)

    def saved(self, study: Study, intervals: bool = True) -> Study:
        """With a last section on how it was run, and how to read its `intervals`."""
        blocks: list[Block] = [_ON_INTERVALS] if intervals else []
        if self.given.to_dict():
            blocks += ["These settings were given:", Code(self.given.to_toml())]
        if blocks:
            study = replace(study, details=[*study.details, Section("Method", blocks)])
        if self.output is not None:
            study.save(self.output)
        return study


def named(data: Any, most: int = MOST_TRAININGS) -> dict[str, Graph]:
    """A graph or anything that `read` takes, a list of them or a dict of them, as graphs by name."""
    graphs: dict[str, Graph] = {}
    if isinstance(data, Mapping):
        graphs = {str(name): read(each) for name, each in data.items()}
    else:
        for graph in map(read, data if isinstance(data, list | tuple) else [data]):
            graphs[graph.name if graph.name not in graphs else f"{graph.name} ({len(graphs) + 1})"] = graph
    if not 0 < len(graphs) <= most:
        raise InputError(f"This study takes {f'1 to {most:,} data sets' if most > 1 else 'one data set'}.")
    return graphs


def table_of(rows: Sequence[runner.Row]) -> pl.DataFrame:
    return pl.DataFrame({name: [row.get(name) for row in rows] for name in rows[0]}, strict=False)


def grid(results: pl.DataFrame, column: str, *shape: int) -> np.ndarray:
    """A column in the order of `Lab.run`, with an axis for each thing that varies and the repeats last."""
    return results[column].cast(pl.Float64).to_numpy().reshape(*shape, -1)


def doubts(rows: Sequence[runner.Row], by_repeats: bool = True) -> list[Finding]:
    """What weakens the findings. Their intervals are taken `by_repeats`, or else over something else."""
    found = [Finding(row["dataset"], note, True) for row in rows for note in row.get("doubts", ())]
    if by_repeats and not any(row["repeat"] for row in rows):
        found.insert(0, Finding("", "One repeat cannot tell an effect from chance. Give more repeats.", True))
    return list(dict.fromkeys(found))
