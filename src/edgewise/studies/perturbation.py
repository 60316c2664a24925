"""The edge perturbation experiment: how much does a model owe to the graph?"""

import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from edgewise.errors import InputError
from edgewise.graph import Graph, perturbation
from edgewise.io import read
from edgewise.progress import Progress, showing
from edgewise.settings import Settings
from edgewise.studies import figures, runner
from edgewise.studies.intervals import Estimate
from edgewise.studies.study import Study, folder_for
from edgewise.tasks import metrics
from edgewise.tasks.networks import Layer
from edgewise.tasks.node import NodePredictor
from edgewise.tasks.report import is_share

LEVELS = tuple(range(-100, 101, 10))
MOST_TRAININGS = 1_000_000


def perturb(
    data: Any,
    percent: Sequence[float] = LEVELS,
    repeats: int = 10,
    *,
    target: str | None = None,
    model: str | Layer | None = None,
    settings: Settings | None = None,
    output: str | os.PathLike[str] | None = None,
    workers: int | None = None,
    progress: Progress | bool | None = None,
    **values: Any,
) -> Study:
    """Remove or add edges at random, train from scratch on the changed graph, and take the test score.

    Args:
        data: A graph or anything that `read` takes, a list of them, or a dict of them by name.
        percent: The changes, as percentages of the undirected edges. Negative ones remove.
        repeats: Trainings at each level. A repeat has one seed at every level, so levels compare in pairs.
        model, settings, values: As for `NodePredictor`. By default a GCN, for all of its epochs.
        output: A folder for the table, the figure and the report. Run again, the study goes on from there.
        workers: Processes. By default, one for each core.
    """
    unnamed = settings is None or (settings.model == "auto" and not settings.members)
    estimator = NodePredictor(target, model or ("gcn" if unnamed else None), settings=settings, **values)
    if estimator.settings.split == "time":
        raise InputError("A split by the edges' time would change with the edges. Give --split a column.")
    settings = estimator.settings.filled({"patience": 10**9}).replace(baselines=False)
    graphs, levels = _named(data), sorted({_tidy(level) for level in percent})
    if not levels or not 0 < repeats * len(levels) * len(graphs) <= MOST_TRAININGS:
        raise InputError(
            f"A study needs data, levels and repeats that make 1 to {MOST_TRAININGS:,} trainings."
        )
    for graph in graphs.values():  # whatever would fail does so now
        for level in levels[0], levels[-1]:
            perturbation.perturb(graph, level)
    identity = [target, settings.to_dict(), estimator.layer and runner.source_digest(estimator.layer)]
    prints = {name: runner.fingerprint(graph) for name, graph in graphs.items()}
    jobs = [
        runner.Job({"dataset": name, "percent": level, "repeat": repeat}, [prints[name], identity])
        for name in graphs
        for level in levels
        for repeat in range(repeats)
    ]
    folder = folder_for(output)
    with showing(progress) as shown:
        rows = runner.run(_train, (graphs, target, estimator.layer, settings), jobs, folder, workers, shown)
    study = _study(rows, settings, repeats)
    if folder:
        study.save(folder)
    return study


def _train(shared: Any, dataset: str, percent: float, repeat: int) -> runner.Row:
    graphs, target, layer, settings = shared
    seed = (settings.seed + repeat * settings.runs) % 2**32
    graph = perturbation.perturb(graphs[dataset], percent, seed)
    if len(graph.splits) > 1:
        graph = graph.replace(splits=[graph.splits[repeat % len(graph.splits)]])
    report = NodePredictor(target, layer, settings=settings, seed=seed, progress=False).fit(graph).report
    if not report.test:
        raise InputError(f"{dataset} has no test rows to score. Give a --split that has some.")
    doubts = [note for note in report.notes if "--ignore" in note]
    return {"test": report.test, "epochs": len(report.history), "doubts": doubts}


def _study(rows: list[runner.Row], settings: Settings, repeats: int) -> Study:
    """Scored by the metric that ranks the first training. The table has accuracy too, where there is one."""
    shared = [name for name in rows[0]["test"] if all(name in row["test"] for row in rows)]
    if not shared:
        raise InputError("These data sets share no score. Study classes and numbers apart.")
    metric, first = shared[0], "accuracy" if "accuracy" in shared else shared[0]
    names = dict.fromkeys(["dataset", "percent", "repeat", first, "epochs", metric])
    results = pl.DataFrame(
        {name: [(row | row["test"])[name] for row in rows] for name in names}, strict=False
    )
    doubts = dict.fromkeys(f"{row['dataset']}: {note}" for row in rows for note in row["doubts"])
    share, title = is_share(metric), metrics.title(metric)
    levels = results["percent"].unique(maintain_order=True).to_list()
    scores = {
        str(name): part[metric].to_numpy().reshape(len(levels), repeats)
        for (name,), part in results.group_by("dataset", maintain_order=True)
    }
    columns = [["edges", *(f"{level:+g}%" if level else "unchanged" for level in levels)]]
    columns += [
        [name, *(f"{v:.1%}" if share else f"{v:.4g}" for v in s.mean(1))] for name, s in scores.items()
    ]
    columns[0][0] += " " * ("edges" in scores)
    return Study(
        "How much does the model owe to the graph?",
        f"Test {title} of {settings.model}, trained from scratch after edges were removed or added at "
        f"random: the mean of {repeats} repeat{'s' * (repeats > 1)}. ± is a 95% interval over the repeats.",
        results,
        pl.DataFrame({column[0]: column[1:] for column in columns}),
        [f"{name}: {_finding(dict(zip(levels, s, strict=True)), metric)}" for name, s in scores.items()]
        + [*doubts],
        figures.ranges(levels, scores, "edges removed (−) or added (+)", f"test {title}", share),
    )


def _finding(scores: dict[float, np.ndarray], metric: str) -> str:
    share = is_share(metric)
    if 0 not in scores or len(scores) == 1:
        return "there is nothing to compare. Give the level 0 and at least one other."
    costs = {level: (scores[0] - each) * metrics.gain(metric, 1) for level, each in scores.items()}
    parts = []
    for verb, sign in ("removing", -1), ("adding", 1):
        if side := sorted((level for level in scores if level * sign > 0), key=abs):
            estimates = [Estimate.of(costs[level]) for level in side]
            worse = [each.clear and each.mean > 0 for each in estimates]
            effect = f"{'costs' if estimates[-1].mean >= 0 else 'gains'} {estimates[-1].text(share)}"
            onset = next((abs(level) for k, level in enumerate(side) if all(worse[k:])), None)
            clear = f"the fall is clear from {onset:g}%" if onset else "no clear fall"
            parts.append(f"{verb} {abs(side[-1]):g}% of the edges {effect} ({clear})")
    text = "; ".join(parts) + "."
    # Removing every edge has no like among the additions.
    if both := [level for level in scores if 0 < level < 100 and -level in scores]:
        lead = Estimate.of(np.mean([costs[level] - costs[-level] for level in both], 0))
        sides = ("adding", "removing") if lead.mean > 0 else ("removing", "adding")
        verdict = (
            "{} hurts more than {}, by".format(*sides)
            if lead.clear
            else "neither clearly hurts more: they differ by"
        )
        text += f" Over equal changes of up to {max(both):g}%, {verdict} {lead.text(share)}."
    return text


def _named(data: Any) -> dict[str, Graph]:
    if isinstance(data, Mapping):
        return {str(name): read(each) for name, each in data.items()}
    graphs: dict[str, Graph] = {}
    for graph in map(read, data if isinstance(data, list | tuple) else [data]):
        graphs[graph.name if graph.name not in graphs else f"{graph.name} ({len(graphs) + 1})"] = graph
    return graphs


def _tidy(level: float) -> float:
    if not np.isfinite(level):
        raise InputError(f"A level must be a percentage, not {level}.")
    return int(level) if level == int(level) else float(level)
