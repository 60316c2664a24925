"""`explain`: from a model and a question to an `Explanation`."""

from collections.abc import Iterator
from numbers import Real
from typing import Any

import numpy as np
import polars as pl
import torch

from edgewise.errors import InputError
from edgewise.graph import Graph
from edgewise.insight import links, shares, supervised
from edgewise.insight.case import Case
from edgewise.insight.explanation import RIGID, Explanation, Overview
from edgewise.insight.shares import Shares
from edgewise.insight.sketch import Sketch
from edgewise.insight.trials import Trials
from edgewise.tasks import circumstances, gpu_memory
from edgewise.tasks.growth import end_names
from edgewise.tasks.learned import node_ids, node_types

_WIDE = 0.02  # the work of one trial on the neighbourhood that effects are checked on
_OF_A_SAMPLE = 0.4  # of the effort, for each prediction of an overview
MOST_EFFORT, _TOP, _CLOSE = 100, 5, 0.05
_QUESTIONS = {"node": ("node",), "edge": ("pair", "row"), "link": ("pair",), "graph": ("graph_id",)}
_FLAGS = {"node": "--node ID", "pair": "--pair A,B", "row": "--row N", "graph_id": "--graph ID"}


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
    asked = {"node": node, "pair": pair, "row": row, "graph_id": graph_id}
    given = check_question(model, asked, effort)
    with torch.no_grad(), circumstances.logged(model.settings), gpu_memory.advising(model.settings):
        graph = model.read(graph)
        cases = _cases(model, graph, asked, target=target, label=label)
        if given:
            return _explained(next(cases), effort)
        if not (each := [_explained(case, effort * _OF_A_SAMPLE) for case in cases]):
            raise InputError(f"{graph.name} has nothing that the model predicts.")
        return Overview(each)


def check_question(model: Any, asked: dict[str, Any], effort: float) -> list[str]:
    """The ways of naming a subject that were used. It refuses before any data is read."""
    if not isinstance(effort, Real) or not 0 < effort <= MOST_EFFORT:
        raise InputError(f"effort must be above 0 and at most {MOST_EFFORT}, not {effort!r}.")
    given = [name for name in _FLAGS if asked[name] is not None]
    if (task := getattr(model, "task", None)) not in _QUESTIONS:
        this = (
            f"its task is {task}" if task else f"this is a {type(model).__name__}: open a file with ew.load"
        )
        raise InputError(f"Only node, edge, link and graph models can be explained, and {this}.")
    if len(given) > 1 or not set(given) <= set(_QUESTIONS[task]):
        ways = " or ".join(_FLAGS[name] for name in _QUESTIONS[task])
        used = " with ".join(_FLAGS[name].split()[0] for name in given)
        raise InputError(f"This is a{'n' * (task == 'edge')} {task} model, so it takes {ways}, not {used}.")
    return given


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
    wide = trials.widened(_WIDE * effort)
    edges, columns = shares.of_edges(trials, wide, effort), shares.of_columns(trials, wide, effort)
    value = aim.value(aim.score(case.predictions)[0])
    notes = [*case.notes, *[RIGID] * case.rigid, *_doubts(trials, wide, value, edges.rough or columns.rough)]
    lowers = bool(aim.unit) and edges.effect.sum() < 0
    pull = -edges.effect if lowers else edges.effect
    count = np.count_nonzero(pull > 0) or np.count_nonzero(pull == 0)  # these may stand in for each other
    top = edges.players[np.argsort(-pull, kind="stable")[: min(count, _TOP)]]
    return Explanation(
        subject=case.subject,
        outcome=aim.name,
        value=value,
        probability=aim.unit is None,
        edges=_edge_table(case, trials.first[edges.players], edges),
        columns=_column_table(trials, columns),
        removed=len(top),
        without=aim.value(wide.without(wide.edges_at(trials.first[top]))) if len(top) else None,
        notes=notes,
        sketch=Sketch.of(trials, edges.players, edges.importance, edges.effect),
    )


def _doubts(near: Trials, wide: Trials, value: float, rough: bool) -> Iterator[str]:
    aim = near.case.aim
    close = _CLOSE * (aim.unit[1] if aim.unit else 1)
    off = [abs(value - aim.value(each.unaltered)) > close for each in (near, wide)]
    if off[1] or ((rough or off[0]) and not wide.complete):
        more = "" if wide.complete else " A higher --effort reads more."
        yield f"The figures are rough: the model reads more than the nearest {len(wide.nodes):,} nodes.{more}"
    elif rough or off[0]:
        yield f"The importances are rough: they come from the nearest {len(near.nodes):,} nodes alone."


def _edge_table(case: Case, rows: np.ndarray, found: Shares) -> pl.DataFrame:
    graph, table, names = case.encoded, case.encoded.rows, end_names(case.encoded)
    if len({*names, *Explanation.RESERVED}) < 2 + len(Explanation.RESERVED):
        names = "src", "dst"
    ends = dict(zip(names, (table.src[rows], table.dst[rows]), strict=True))
    columns: dict[str, Any] = {name: node_ids(graph).gather(nodes) for name, nodes in ends.items()}
    columns |= {"importance": found.importance, "effect": found.effect}
    if len(graph.types) > 1:
        columns |= {f"{name}_type": node_types(graph).gather(nodes) for name, nodes in ends.items()}
    return pl.DataFrame(columns)


def _column_table(trials: Trials, found: Shares) -> pl.DataFrame:
    """A column's figures are those of the subject's own values and those of the others, added."""
    (players, importance, effect, _), own = found, trials.columns.own[found.players]
    names = pl.Series([trials.columns.names[k] for k in players], dtype=pl.String)
    columns = {"column": names, "importance": importance, "effect": effect}
    if len(trials.seeds):
        columns |= {"own": np.where(own, effect, 0), "neighbours": np.where(own, 0, effect)}
    table = pl.DataFrame(columns).group_by("column", maintain_order=True).sum()
    return table.sort("importance", descending=True, maintain_order=True)
