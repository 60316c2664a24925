"""`EdgePredictor`."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
import torch
from torch import Tensor

from edgewise.errors import EdgewiseWarning, InputError
from edgewise.graph import Graph, Split
from edgewise.io import read
from edgewise.io.tables import names
from edgewise.io.tables.kinds import labels
from edgewise.io.tables.roles import column_roles
from edgewise.progress import Progress
from edgewise.settings import ReadOptions
from edgewise.tasks import model_file, splits, targets
from edgewise.tasks.edge import mirrors
from edgewise.tasks.edge.task import EdgeTask
from edgewise.tasks.growth import end_names
from edgewise.tasks.learned import graph_ids, node_ids, node_keys, owners
from edgewise.tasks.past import Past, by_name
from edgewise.tasks.report import Report
from edgewise.tasks.run import Contest
from edgewise.tasks.supervised import Prepared, Subjects, Supervised
from edgewise.tasks.task import labelled_rows

_STRANGERS = (
    "This graph has none of the nodes that the model learned from. The model drew on the labels of their "
    "rows, so expect less than its reported score."
)
_ROLES: dict[str, dict[str, Any]] = {
    "weight": {"weight": None},
    "time": {"time": None},
    "edge_kind": {"kind": None, "kinds": ()},
}


class EdgePredictor(Supervised):
    """Predicts a column of the edge table, for each row. Rows with a blank label are the ones to predict.

        model = EdgePredictor("fraud", model="auto", seed=0).fit(graph)
        model.report, model.predict(graph), model.save("fraud.ew")

    With a time column, each prediction draws on earlier rows alone.

    Args:
        target: The column to predict, or several.
        model: `auto`, `trees`, a layer's name, or anything that makes a layer from `(in_dim, out_dim)`.
        options: `settings`, `progress`, and any field of `Settings`.
    """

    task = "edge"
    problem = EdgeTask
    past: Past
    mirrored: bool

    def read_to_fit(self, data: Any, options: ReadOptions | None = None) -> Graph:
        """A target that is named like a weight, a time or a kind is not taken for one."""
        options, target = options or ReadOptions(), self.target or ()
        wanted = target.split(",") if isinstance(target, str) else target
        guessed = [role for role in _ROLES if getattr(options, role) is None and not isinstance(data, Graph)]
        off: dict[str, Any] = {
            role: "none" for role in guessed if role != "time" and names.with_role(role, wanted)
        }
        return read(data, options, **off)

    def _fit(self, graph: Graph, progress: Progress) -> Report:
        table = targets.columns(graph, self.task, self.target)
        graph = _without_roles(graph, table)
        self.mirrored = mirrors.lists_twice(graph, table)
        report = super()._fit(graph, progress)
        if self.mirrored:
            report.notes.append("Each edge is listed from both ends with one label, and counts once.")
        elif count := np.count_nonzero(mirrors.repeats(graph)):
            report.notes.append(f"Rows that repeat another in every column ({count:,}) do not count again.")
        return report

    def _labels(self, graph: Graph, target: str | Sequence[str] | None) -> pl.DataFrame:
        table, copies = super()._labels(graph, target), mirrors.repeats(graph)
        if self.mirrored:
            copies |= mirrors.originals(graph) != np.arange(table.height)
        if not copies.any():
            return table
        return pl.DataFrame(
            [column.zip_with(pl.Series(~copies), column.clear(len(column))) for column in table]
        )

    def _predictions(self, graph: Graph, rows: np.ndarray) -> Tensor:
        return super()._predictions(graph, mirrors.originals(graph)[rows] if self.mirrored else rows)

    def _keys(self, graph: Graph, graphs: pl.Series | None = None) -> pl.Series:
        """The ends, time and features, and a count that tells rows apart which are alike in all these."""
        rows, nodes, table = self.past.timed_alike(graph).rows, node_keys(graph, graphs), graph.table("edge")
        parts = [nodes.gather(rows.src), nodes.gather(rows.dst)]
        parts += [
            pl.Series(each)
            for each in (rows.time, rows.weight if self.schema.weighted else None)
            if each is not None
        ]
        if self.schema.edge_kinds and rows.kind is not None:
            parts.append(pl.Series(rows.kinds).gather(rows.kind))
        found = (names.find(name, table.columns) for name in self.schema.edge_features)
        parts += [table[name] for name in found if name and not table[name].dtype.is_nested()]
        texts = pl.DataFrame({str(k): _text(part) for k, part in enumerate(parts)})
        key = pl.concat_str(pl.all(), separator="\n").alias("key")
        count = pl.int_range(pl.len()).over("key")
        return texts.select(key).select(pl.concat_str("key", count, separator="\n")).to_series()

    def subjects(self, graph: Graph) -> Subjects:
        rows, ids = graph.rows, node_ids(graph)
        ends = zip((rows.src, rows.dst), end_names(graph), strict=True)
        first, table = [ids.gather(nodes).alias(name) for nodes, name in ends], graph.table("edge")
        roles = column_roles(graph, "edge")
        last = [c for c in table if roles[c.name] in ("id", "time") and c.name not in end_names(graph)]
        if graph.offsets is not None and (of_graphs := graph_ids(graph)).name not in [c.name for c in last]:
            last.append(of_graphs.gather(owners(graph)[rows.src]))
        return Subjects(np.arange(len(rows)), first, [_as_days(column) for column in last])

    def _orderings(self, graph: Graph) -> tuple[Mapping[str, splits.Ordering], str | None]:
        if (time := graph.rows.time) is None:
            if self.settings.split == "time" and "time" not in graph.table("edge"):
                raise InputError(f"{graph.name} has no times to split by. Name their column with --time.")
            return {}, None
        return {"time": lambda: np.unique(time, return_inverse=True)[1]}, "time"

    def _foreseeable(self, graph: Graph, split: Split) -> Graph:
        if (time := graph.rows.time) is None:
            return graph
        earlier = np.flatnonzero(time <= time[np.concatenate([split.train, split.validation])].max())
        return graph.replace(structure=graph.rows.take(earlier), splits=())

    def _keep(self, graph: Graph, contest: Contest, y: Tensor, progress: Progress) -> None:
        self.past = Past.of(contest.task.graph, labelled_rows(y if self.settings.refit else contest.y))
        super()._keep(graph, contest, y, progress)
        self.learned = by_name(self.learned, graph)

    def prepared(self, graph: Graph, rows: np.ndarray | None = None) -> Prepared:
        """The rows that the model learned from and that this graph lacks come after its own."""
        graph, learned = self.past.timed_alike(graph), self.learned
        at = self._places(graph)
        lacking = np.delete(np.arange(len(learned.keys)), at[at >= 0])
        if restored := self.past.restored(graph, self.schema, lacking):
            at = np.append(at, lacking)
        elif len(at) and (at < 0).all() and any(member.reads_labels for member in self.ensemble.members):
            warnings.warn(_STRANGERS, EdgewiseWarning, stacklevel=4)
        encoded = restored or self.schema.apply(graph)
        task = EdgeTask(encoded, self.schema, self.ensemble.objective, self.layer, self.settings.device)
        task.fitting = False
        known = learned.y[torch.tensor(at)].where(torch.tensor(at >= 0)[:, None], torch.nan)
        return Prepared(task, self.ensemble, known)

    def _state(self) -> tuple[dict[str, Any], model_file.Tensors]:
        description, tensors = super()._state()
        return description | {"mirrored": self.mirrored}, tensors | self.past.tensors()

    def _restore(self, description: dict[str, Any], tensors: model_file.Tensors) -> None:
        super()._restore(description, tensors)
        self.past, self.mirrored = Past.from_tensors(tensors), bool(description["mirrored"])


def _without_roles(graph: Graph, table: pl.DataFrame) -> Graph:
    """The graph, in which no target is the weight, time or kind of the edges any more."""
    rows, reading = graph.rows, dict(graph.reading)
    for role, blank in _ROLES.items():
        if {str(reading.get(role)), *str(reading.get(role)).split(",")} & set(table.columns) or (
            role == "weight" and _among(rows.weight, table)
        ):
            rows, reading[role] = replace(rows, **blank), "none"
    return graph if rows is graph.rows else graph.replace(structure=rows, reading=reading)


def _among(values: np.ndarray | None, columns: pl.DataFrame) -> bool:
    numbers = [column.cast(pl.Float64) for column in columns if column.dtype.is_numeric()]
    return values is not None and any(
        np.allclose(values[c.is_not_null().to_numpy()], c.drop_nulls()) for c in numbers
    )


def _as_days(column: pl.Series) -> pl.Series:
    """The reader gives each date a time of day, which the user never wrote if it is always midnight."""
    plain = isinstance(column.dtype, pl.Datetime) and column.dtype.time_zone is None
    return column.dt.date() if plain and (column == column.dt.truncate("1d")).all() else column


def _text(column: pl.Series) -> pl.Series:
    if column.dtype in (pl.Date, pl.Datetime):
        column = column.cast(pl.Datetime("us")).cast(pl.Int64)
    return labels(column).fill_null("")
