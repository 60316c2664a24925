"""`explain`: from a model and a question to an `Explanation`."""

from collections.abc import Callable, Iterator
from numbers import Real
from typing import Any

import numpy as np
import polars as pl
import torch
from torch import Tensor

from edgewise.errors import InputError
from edgewise.graph import Graph
from edgewise.insight import links, supervised
from edgewise.insight.case import Case
from edgewise.insight.explanation import Explanation, Overview
from edgewise.insight.shapley import attribute
from edgewise.insight.sketch import Sketch
from edgewise.insight.trials import Trials
from edgewise.tasks.growth import end_names
from edgewise.tasks.learned import node_ids, node_types

# The work that is spent, and the fewest and the most trials.
_ON_EDGES, _ON_COLUMNS = (0.35, 400, 4096), (0.2, 256, 2048)
_OF_A_SAMPLE = 0.4  # of the effort, for each prediction of an overview
MOST_EFFORT, _TOP, _CLOSE = 100, 5, 0.05
_QUESTIONS = {"node": ("node",), "edge": ("pair", "row"), "link": ("pair",), "graph": ("graph_id",)}
_FLAGS = {"node": "--node ID", "pair": "--pair A,B", "row": "--row N", "graph_id": "--graph ID"}
_RIGID = "A spectral layer refuses a graph with other edges, so only its columns can be explained."


def explain(
    model: Any,
    graph: Any,
    *,
    node: Any = None,
    pair: Any = None,
    row: int | None = None,
    graph_id: Any = None,
    target: str | None = None,
    label: Any = None,
    effort: float = 1.0,
) -> Any:
    """The edges and the columns that a prediction rests on, as an `Explanation`.

    With no node, pair, row or graph, it gives an `Overview` of a sample of the predictions.

    Args:
        graph: Anything that `model.predict` takes.
        node: A node's id, for a node model.
        pair: Two ids, for a link model or an edge model.
        row: The number of an edge row, from 1, for an edge model.
        graph_id: A graph's id, or else its number, for a graph model.
        target: Which of several targets. By default the first.
        label: The class whose probability is explained. By default the predicted one.
        effort: Multiplies the number of trials. Four times as many halve the noise.
    """
    if not isinstance(effort, Real) or not 0 < effort <= MOST_EFFORT:
        raise InputError(f"effort must be above 0 and at most {MOST_EFFORT}, not {effort!r}.")
    asked = {"node": node, "pair": pair, "row": row, "graph_id": graph_id}
    given = [name for name, value in asked.items() if value is not None]
    _check(model, given)
    with torch.no_grad():
        graph = model.read(graph)
        cases = _cases(model, graph, asked, target=target, label=label)
        if given:
            return _explained(next(cases), effort)
        if not (each := [_explained(case, effort * _OF_A_SAMPLE) for case in cases]):
            raise InputError(f"{graph.name} has nothing that the model predicts.")
        return Overview(each)


def _check(model: Any, given: list[str]) -> None:
    if (task := getattr(model, "task", None)) not in _QUESTIONS:
        this = f"a {task} model" if task else f"a {type(model).__name__}"
        raise InputError(f"Only node, edge, link and graph models can be explained, and this is {this}.")
    if len(given) > 1 or not set(given) <= set(_QUESTIONS[task]):
        ways = " or ".join(_FLAGS[name] for name in _QUESTIONS[task])
        used = " with ".join(_FLAGS[name].split()[0] for name in given)
        raise InputError(f"This is a{'n' * (task == 'edge')} {task} model, so it takes {ways}, not {used}.")


def _cases(model: Any, graph: Graph, asked: dict[str, Any], **aim: Any) -> Iterator[Case]:
    if model.task == "node":
        return supervised.node_cases(model, graph, asked["node"], **aim)
    if model.task == "edge":
        return supervised.edge_cases(model, graph, asked["pair"], asked["row"], **aim)
    if model.task == "graph":
        return supervised.graph_cases(model, graph, asked["graph_id"], **aim)
    if any(value is not None for value in aim.values()):
        raise InputError("A link model has no target and no classes. Leave them out.")
    return links.link_cases(model, graph, asked["pair"])


def _explained(case: Case, effort: float) -> Explanation:
    trials, aim = Trials.around(case), case.aim

    def effects(run: Callable[[np.ndarray], Tensor], players: int, budget: tuple[float, ...]) -> Any:
        work, fewest, most = budget
        count = int(effort * np.clip(work / trials.work, fewest, most))
        chosen, values = attribute(
            lambda m: aim.value(run(m)), lambda m: aim.stretched(run(m)), players, count
        )
        order = np.argsort(-np.abs(values), kind="stable")
        order = order[np.abs(values[order]) > 1e-6 * (aim.unit or (0, 1))[1]]  # the rest is rounding
        return chosen[order], values[order]

    edges, on_edges = effects(trials.with_edges, len(trials.first) * (not case.rigid), _ON_EDGES)
    columns, on_columns = effects(trials.with_columns, len(trials.columns), _ON_COLUMNS)
    value, local = (float(aim.value(each)[0]) for each in (case.predictions, trials.unaltered))
    notes = [_RIGID] * case.rigid
    if abs(value - local) > _CLOSE * (aim.unit or (0, 1))[1]:
        notes.append(
            f"The model reads more of the graph than the nearest {len(trials.nodes):,} nodes, on which it gives "
            f"{local:.3g} and not {value:.3g}. Take the effects as rough."
        )
    # The top edges that pull the same way as the first: others would cancel it.
    top, without = edges[np.sign(on_edges) == (np.sign(on_edges[:1]) if aim.unit else 1)][:_TOP], None
    if len(top):
        stay = ~np.isin(np.arange(len(trials.first)), top)[None]
        without = value + float(aim.value(trials.with_edges(stay))[0]) - local
        without = without if aim.unit else min(max(without, 0.0), 1.0)
    return Explanation(
        subject=case.subject,
        outcome=aim.name,
        value=value,
        probability=aim.unit is None,
        edges=_edge_table(case, trials.first[edges], on_edges),
        columns=_column_table(trials, columns, on_columns),
        removed=len(top),
        without=without,
        notes=notes,
        sketch=Sketch.of(trials, edges, on_edges),
    )


def _edge_table(case: Case, rows: np.ndarray, effects: np.ndarray) -> pl.DataFrame:
    graph, table = case.encoded, case.encoded.rows
    names = end_names(graph)
    if len({*names, *Explanation.RESERVED}) < 2 + len(Explanation.RESERVED):
        names = "src", "dst"
    ends = dict(zip(names, (table.src[rows], table.dst[rows]), strict=True))
    columns = {name: node_ids(graph).gather(nodes) for name, nodes in ends.items()}
    columns |= {"importance": pl.Series(np.abs(effects)), "effect": pl.Series(effects)}
    if len(graph.types) > 1:
        columns |= {f"{name}_type": node_types(graph).gather(nodes) for name, nodes in ends.items()}
    return pl.DataFrame(columns)


def _column_table(trials: Trials, players: np.ndarray, effects: np.ndarray) -> pl.DataFrame:
    """A column's effect is that of its own values and that of the others together."""
    names, own = (
        pl.Series([trials.columns.names[k] for k in players], dtype=pl.String),
        trials.columns.own[players],
    )
    table = pl.DataFrame(
        {"column": names, "effect": effects, "own": effects * own, "neighbours": effects * ~own}
    )
    table = table.group_by("column", maintain_order=True).sum()
    table = table.select("column", pl.col("effect").abs().alias("importance"), pl.exclude("column") + 0.0)
    table = table.sort("importance", descending=True, maintain_order=True)
    return table if len(trials.seeds) else table.drop("own", "neighbours")
