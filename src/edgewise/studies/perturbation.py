"""The perturbation experiment: how much does a model owe to the graph?"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from edgewise.errors import InputError, unknown
from edgewise.graph import Graph, perturbation, statistics
from edgewise.io.tables.roles import feature_kinds
from edgewise.studies.fitted import ONE_RUN, Fitted, Recipe, task_of
from edgewise.studies.lab import MOST_PANELS, MOST_TRAININGS, Lab, named
from edgewise.studies.perturbation_report import BANDS, CHANGES, Perturbed
from edgewise.studies.runner import Row
from edgewise.studies.study import Study
from edgewise.tasks import splits, targets
from edgewise.wording import count

LEVELS = tuple(range(-100, 101, 10))


def perturb(
    data: Any,
    percent: Sequence[float] | None = None,
    repeats: int = 10,
    *,
    change: str = "edges",
    test_only: bool = False,
    detail: bool = False,
    **options: Any,
) -> Study:
    """Change the graph at random, train from scratch on what is left, and take the test score.

    Args:
        data: A graph or anything that `read` takes, a list of them, or a dict of them by name.
        percent: The sizes of the change. By default every tenth up to 100%.
        repeats: Trainings at each level. A repeat has one seed at every level, so levels compare in pairs.
        change: `edges` adds a percentage of the undirected edges, or removes it if it is negative. `rewire`
            replaces it and keeps every degree. `features` gives that share of the nodes one another's.
        test_only: Train on the unchanged graph, and change only the one that the model is tested on.
        detail: Also find the score by degree, the epochs to converge, the attention that new edges get,
            and the levels between which a point is lost.
        options: Those of `Lab`. The model is by default a GCN, for all of its epochs.
    """
    if change not in CHANGES:
        raise unknown("change", change, CHANGES)
    graphs = named(data, MOST_PANELS if detail else MOST_TRAININGS)
    lab = Lab(task_of(next(iter(graphs.values())), options.get("target")), "gcn", **options)
    if lab.settings.split == "time":
        raise InputError("A split by the edges' time would change with the edges. Give --split a column.")
    if test_only or detail:
        lab.refuse(*ONE_RUN)
    lab.train_every_epoch()
    levels = levels_of([p for p in LEVELS if p >= 0 or change == "edges"] if percent is None else percent)
    for graph in graphs.values():  # whatever would fail does so now
        for level in levels[0], levels[-1]:
            _changed(graph, lab.recipe, change, level, 0)
        if change != "features" and (least := min(map(abs, filter(None, levels)), default=0)):
            pairs = statistics.simple_pairs(graph.rows).shape[1]
            if not round(least * pairs / 100):
                raise InputError(
                    f"{graph.name} has {count(pairs, 'edge')} between different nodes, so a change of "
                    f"{least:g}% is none. Give larger percentages, or a graph with more edges."
                )
    batches = [levels] if test_only else [[level] for level in levels]
    how = {"change": change, "test_only": test_only, "detail": detail}
    cases = [{"dataset": name, "levels": batch, **how} for name in graphs for batch in batches]
    rows = [row | each for row in lab.run(_perturbed, graphs, cases, repeats) for each in row["at"]]
    order = {name: k for k, name in enumerate(graphs)}
    rows.sort(key=lambda row: (order[row["dataset"]], row["percent"], row["repeat"]))
    return lab.saved(Perturbed(rows, lab.model, change, test_only, detail).study())


def levels_of(percent: Sequence[float]) -> list[float]:
    """Distinct and in order, with whole numbers written as such."""
    if not len(percent):
        raise InputError("A study needs at least one level.")
    for level in percent:
        if not np.isfinite(level):
            raise InputError(f"A level must be a percentage, not {level}.")
    return sorted({int(level) if level == int(level) else float(level) for level in percent})


def _perturbed(
    shared: Any, dataset: str, levels: list[float], change: str, test_only: bool, detail: bool, repeat: int
) -> Row:
    """One training, and what it gives at each level that it is tested on."""
    original, recipe = shared[0][dataset], shared[1]
    seed = recipe.seed(repeat)
    trained_on = original if test_only else _changed(original, recipe, change, levels[0], seed)
    fitted = Fitted(recipe, trained_on, repeat)
    row: Row = fitted.row() | {"at": []}
    if detail:
        degrees = statistics.degrees(statistics.simple_pairs(original.rows), original.n_nodes)
        band, row["spans"] = fitted.bands(original, degrees, len(BANDS))
    for level in levels:
        graph = _changed(fitted.graph, recipe, change, level, seed) if test_only else fitted.graph
        showing, found = fitted.shown(graph), {"percent": level}
        more: Row = {"test": showing.test()} if test_only else {}
        if change == "rewire":
            before, after = ([g.n_nodes, 1] @ statistics.simple_pairs(g.rows) for g in (original, graph))
            more["rewired"] = 100 * len(np.setdiff1d(after, before, assume_unique=True)) / max(len(before), 1)
        if detail:
            more["bands"] = showing.by_band(band, len(BANDS))
            has_new = level > 0 and change != "features"
            more["attention"] = showing.attention_to_new_edges(original) if has_new else None
        row["at"].append(found | more)
    return row


def _changed(graph: Graph, recipe: Recipe, change: str, percent: float, seed: int) -> Graph:
    if change != "features":
        return (perturbation.perturb if change == "edges" else perturbation.rewire)(graph, percent, seed)
    task = task_of(graph, recipe.target)
    labels = targets.columns(graph, task, recipe.target).columns
    split = recipe.settings.split or splits.split_column(graph.table(task).drop(labels))
    columns = list(feature_kinds(graph, "node", [*labels, *filter(None, [split])], task))
    if graph.x is None and not columns:
        raise InputError(f"The nodes of {graph.name} have no features to swap. Change the edges instead.")
    return perturbation.swap_features(graph, percent, seed, columns)
