"""The cases of node, edge and graph models."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from edgewise.errors import InputError
from edgewise.graph import Graph
from edgewise.graph.batching import select
from edgewise.insight import subjects
from edgewise.insight.case import Aim, Case, Copies, Reach
from edgewise.settings import Settings
from edgewise.sparse.features import beside, densified, take_rows
from edgewise.tasks import networks
from edgewise.tasks.edge import mirrors
from edgewise.tasks.edge.snapshots import Snapshots
from edgewise.tasks.edge.task import EdgeTask
from edgewise.tasks.ensemble import Ensemble
from edgewise.tasks.graphs import molecules
from edgewise.tasks.learned import node_ids, whereabouts
from edgewise.tasks.node.task import NodeTask
from edgewise.tasks.objective import Objective
from edgewise.tasks.task import Task

_PEERS = 500  # graphs that a column's mean is taken over


def node_cases(model: Any, graph: Graph, node: Any, **aim: Any) -> Iterator[Case]:
    predicted, (ids,), _ = model.subjects(graph)
    where = [column.gather(predicted) for column in whereabouts(graph)]
    at = subjects.sample(np.arange(len(ids))) if node is None else [subjects.find("node", ids, node, where)]
    task, ensemble, known = model.prepared(graph)
    objective = _Settled(task.objective.heads, task.objective.prior(known))

    def run(copies: Copies) -> Tensor:
        local = _Placed(copies.graph, task.schema, objective, task.layer, str(task.device))
        local.whole, local.nodes = task, copies.nodes
        return ensemble.predict(local, copies.seeds[:, 0], _labels(copies, known, copies.graph.n_nodes))

    rigid = any(member.settings.model == "spectral" for member in ensemble.voters)
    for k, predictions in zip(at, ensemble.predict(task, predicted[at], known)[:, None], strict=True):
        make = _maker(graph, task, ensemble, known, predictions, **aim)
        yield make(subject=f"node {ids[int(k)]}", seeds=predicted[[k]], run=run, rigid=rigid)


def edge_cases(model: Any, graph: Graph, pair: Any, row: int | None, **aim: Any) -> Iterator[Case]:
    rows, ids = graph.rows, node_ids(graph)
    asked = (
        subjects.sample(np.arange(len(rows))) if pair is None and row is None else [_row(graph, pair, row)]
    )
    at = mirrors.originals(graph)[asked] if model.mirrored else np.asarray(asked)
    task, ensemble, known = model.prepared(graph)
    encoded, rank = task.graph, task.history.rank

    def run(row: int, copies: Copies) -> Tensor:
        local = EdgeTask(copies.graph, task.schema, task.objective, task.layer, str(task.device))
        local.fitting = False
        local.snapshots = Snapshots(copies.graph, task.schema, None if rank is None else rank[copies.rows])
        return ensemble.predict(
            local, np.flatnonzero(copies.rows == row), _labels(copies, known, len(copies.rows))
        )

    for named, k, predictions in zip(
        asked, at.tolist(), ensemble.predict(task, at, known)[:, None], strict=True
    ):
        make = _maker(encoded, task, ensemble, known, predictions, **aim)
        subject = f"row {named + 1} ({ids[int(rows.src[named])]} → {ids[int(rows.dst[named])]})"
        seeds = np.array([encoded.rows.src[k], encoded.rows.dst[k]], np.int64)
        yield make(subject=subject, seeds=seeds, run=partial(run, k), row=k)


def graph_cases(model: Any, collection: Graph, id: Any, **aim: Any) -> Iterator[Case]:
    every, (ids,), _ = model.subjects(collection)
    filled = every if collection.offsets is None else every[np.diff(collection.offsets) > 0]
    peers = model.encoded(select(collection, every[:: len(every) // _PEERS + 1]))
    for k in subjects.sample(filled).tolist() if id is None else [subjects.find("graph", ids, id)]:
        if k not in filled:
            reasons = molecules.reasons(collection)
            why = "" if reasons is None else reasons[k]
            raise InputError(f"The graph {id!r} has no nodes, so there is nothing to explain. {why}".strip())
        graph = select(collection, k)
        task, ensemble, known = model.prepared(graph)

        def run(
            copies: Copies, task: Task = task, ensemble: Ensemble = ensemble, known: Tensor = known
        ) -> Tensor:
            count = copies.graph.n_graphs
            local = task.on(copies.graph)
            return ensemble.predict(local, np.arange(count), _labels(copies, known, count))

        make = _maker(graph, task, ensemble, known, ensemble.predict(task, np.arange(1), known), **aim)
        reach = make.keywords["reach"]._replace(separable=True)  # each copy is a graph of the batch
        yield make(subject=f"graph {ids[k]}", seeds=np.zeros(0, int), run=run, reach=reach, peers=peers)


def placed(x: Tensor, whole: Tensor, nodes: np.ndarray, settings: Settings) -> Tensor:
    """`x` beside the positional encodings that these nodes have in the `whole` graph's inputs."""
    if not (dim := networks.in_width(0, settings)):
        return x
    distinct, at = (torch.from_numpy(each).to(whole.device) for each in np.unique(nodes, return_inverse=True))
    return beside(x, densified(take_rows(whole, distinct))[at, -dim:])


def unplaced(settings: Settings) -> Settings:
    return settings.replace(positional=None, positional_dim=None) if settings.positional else settings


@dataclass(frozen=True)
class _Settled(Objective):
    """With the whole graph's mean label, whichever labels a neighbourhood has."""

    mean: Tensor

    def prior(self, y: Tensor) -> Tensor:
        return self.mean


class _Placed(NodeTask):
    """On copies whose nodes keep their positional encodings, which a neighbourhood could not give."""

    whole: NodeTask
    nodes: np.ndarray

    def inputs(self, settings: Settings) -> Tensor:
        return placed(super().inputs(unplaced(settings)), self.whole.inputs(settings), self.nodes, settings)


def _maker(
    graph: Graph, task: Task, ensemble: Ensemble, known: Tensor, predictions: Tensor, **aim: Any
) -> partial[Case]:
    models = [(member.settings, model) for member in ensemble.voters for model in member.models]
    return partial(
        Case,
        graph=graph,
        encoded=task.graph,
        schema=task.schema,
        aim=Aim.of(ensemble.objective, predictions, **aim),
        predictions=predictions,
        reach=Reach.of(models, task.schema),
        known=known if any(member.reads_labels for member in ensemble.voters) else None,
        labels=tuple(ensemble.objective.names),
    )


def _labels(copies: Copies, known: Tensor, rows: int) -> Tensor:
    return torch.full((rows, known.shape[1]), torch.nan) if copies.known is None else copies.known


def _row(graph: Graph, pair: Any, row: int | None) -> int:
    """The row with this number, counted from 1, or else the last that lists the pair."""
    rows = graph.rows
    if row is not None:
        if not isinstance(row, int | np.integer) or not 1 <= row <= len(rows):
            raise InputError(
                f"The edge rows are numbered from 1 to {len(rows):,}, so there is no row {row!r}."
            )
        return row - 1
    first, second = (subjects.matching(node_ids(graph), id) for id in subjects.two_ids(pair))
    found = np.flatnonzero(first[rows.src] & second[rows.dst])
    if not len(found) and not graph.directed:
        found = np.flatnonzero(second[rows.src] & first[rows.dst])
    if not len(found):
        raise InputError("No edge row goes from {!r} to {!r}. Add one with a blank label.".format(*pair))
    return int(found[-1])
