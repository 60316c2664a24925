"""`explain`: from a model and a question to an `Explanation`."""

from collections.abc import Iterator
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import polars as pl
import torch

from edgewise.errors import InputError
from edgewise.graph import Graph
from edgewise.insight import links, supervised
from edgewise.insight.case import Case
from edgewise.insight.explanation import Explanation, Overview
from edgewise.insight.shapley import Game, attribute, losses
from edgewise.insight.sketch import Sketch
from edgewise.insight.trials import Trials
from edgewise.tasks.growth import end_names
from edgewise.tasks.learned import node_ids, node_types

# The work that is spent, and the fewest and the most trials.
_ON_EDGES, _ON_COLUMNS = (0.35, 400, 4096), (0.2, 256, 2048)
_OF_A_SAMPLE = 0.4  # of the effort, for each prediction of an overview
MOST_EFFORT, _TOP, _CLOSE, _ROUNDING = 100, 5, 0.05, 1e-4
_QUESTIONS = {"node": ("node",), "edge": ("pair", "row"), "link": ("pair",), "graph": ("graph_id",)}
_FLAGS = {"node": "--node ID", "pair": "--pair A,B", "row": "--row N", "graph_id": "--graph ID"}
_RIGID = "A spectral layer refuses a graph with other edges, so only its columns can be explained."


class _Shares(NamedTuple):
    players: np.ndarray
    importance: np.ndarray
    effect: np.ndarray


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
    edges = _shares(trials, trials.with_edges, len(trials.first) * (not case.rigid), effort, _ON_EDGES)
    columns = _shares(trials, trials.with_columns, len(trials.columns), effort, _ON_COLUMNS)
    value, local = aim.value(aim.score(case.predictions)[0]), aim.value(trials.unaltered)
    notes = [_RIGID] * case.rigid
    if abs(value - local) > _CLOSE * (aim.unit[1] if aim.unit else 1):
        notes.append(
            f"The model reads more of the graph than the nearest {len(trials.nodes):,} nodes, on which it "
            f"gives {local:.3g} and not {value:.3g}. Take the effects as rough."
        )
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
        without=aim.value(trials.without(top)) if len(top) else None,
        notes=notes,
        sketch=Sketch.of(trials, *edges),
    )


def _shares(
    trials: Trials, game: Game, players: int, effort: float, budget: tuple[float, int, int]
) -> _Shares:
    """An effect is taken on the graph as it is: in a nearly empty one, an edge often pulls the other way."""
    work, fewest, most = budget
    chosen, gains = attribute(game, players, int(effort * np.clip(work / trials.work, fewest, most)))
    effect = losses(game, players, chosen)
    for changes in gains, effect:
        changes[np.abs(changes) < _ROUNDING * trials.case.aim.step] = 0
    importance = np.abs(gains).mean(0)
    order = np.argsort(-importance, kind="stable")[: np.count_nonzero(importance)]
    return _Shares(chosen[order], importance[order], effect[order])


def _edge_table(case: Case, rows: np.ndarray, shares: _Shares) -> pl.DataFrame:
    graph, table, names = case.encoded, case.encoded.rows, end_names(case.encoded)
    if len({*names, *Explanation.RESERVED}) < 2 + len(Explanation.RESERVED):
        names = "src", "dst"
    ends = dict(zip(names, (table.src[rows], table.dst[rows]), strict=True))
    columns: dict[str, Any] = {name: node_ids(graph).gather(nodes) for name, nodes in ends.items()}
    columns |= {"importance": shares.importance, "effect": shares.effect}
    if len(graph.types) > 1:
        columns |= {f"{name}_type": node_types(graph).gather(nodes) for name, nodes in ends.items()}
    return pl.DataFrame(columns)


def _column_table(trials: Trials, shares: _Shares) -> pl.DataFrame:
    """A column's figures are those of the subject's own values and those of the others, added."""
    (players, importance, effect), own = shares, trials.columns.own[shares.players]
    names = pl.Series([trials.columns.names[k] for k in players], dtype=pl.String)
    columns = {"column": names, "importance": importance, "effect": effect}
    if len(trials.seeds):
        columns |= {"own": np.where(own, effect, 0), "neighbours": np.where(own, 0, effect)}
    table = pl.DataFrame(columns).group_by("column", maintain_order=True).sum()
    return table.sort("importance", descending=True, maintain_order=True)
