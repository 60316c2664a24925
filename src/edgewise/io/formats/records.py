"""A graph from nodes and edges that each come with a dictionary of attributes."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Integral, Real
from typing import Any

import numpy as np
import polars as pl

from edgewise.errors import InputError
from edgewise.graph import EdgeTable, Graph
from edgewise.io.formats.guards import check_cells
from edgewise.settings import ReadOptions
from edgewise.wording import count

Attributes = Mapping[Any, Any]


class Records:
    """Collects nodes and edges in any order. The ids `7` and `"7"` are one node."""

    def __init__(self) -> None:
        self.nodes: dict[str, tuple[Any, Attributes]] = {}
        self.edges: list[tuple[Any, Any, Attributes, bool]] = []

    def node(self, id: Any, attributes: Attributes) -> None:
        if id is None:
            raise InputError(f"Node {len(self.nodes) + 1} has no id. Give each node one.")
        _, earlier = self.nodes.setdefault(str(id), (id, attributes))
        if earlier is not attributes and earlier != attributes:
            raise InputError(f"Node {id!r} is listed twice, with {earlier} and with {attributes}. Keep one.")

    def edge(self, src: Any, dst: Any, attributes: Attributes, directed: bool) -> None:
        if src is None or dst is None:
            raise InputError(f"Edge {len(self.edges) + 1} lacks a source or a target. Complete or remove it.")
        self.edges.append((src, dst, attributes, directed))

    def graph(self, directed: bool = False, defaults: Mapping[str, Attributes] | None = None) -> Graph:
        """`directed` matters only without edges to say so. `defaults` are by level: `node`, `edge`."""
        defaults = defaults or {"node": {}, "edge": {}}
        notes = self._add_unlisted()
        place = {key: position for position, key in enumerate(self.nodes)}
        ends = np.array([(place[str(src)], place[str(dst)]) for src, dst, _, _ in self.edges], np.int64)
        src, dst = ends.reshape(-1, 2).T
        one_way = np.array([edge[3] for edge in self.edges], bool)
        rows = EdgeTable(
            src, dst, len(place), columns=_table([edge[2] for edge in self.edges], defaults["edge"])
        )
        if one_way.any() and not one_way.all():
            rows = with_reverses(rows, ~one_way)
            notes.append(f"Its {(~one_way).sum():,} undirected edges were read as an arc each way.")
        return Graph(
            rows,
            ids=column("id", [id for id, _ in self.nodes.values()], as_ids=True),
            columns=_table([attributes for _, attributes in self.nodes.values()], defaults["node"]),
            directed=bool(one_way.any()) if self.edges else directed,
            notes=tuple(notes),
        )

    def _add_unlisted(self) -> list[str]:
        named = {str(end): end for edge in self.edges for end in edge[:2]}
        unlisted: dict[str, Any] = {key: (end, {}) for key, end in named.items() if key not in self.nodes}
        listed, example = len(self.nodes), next(iter(unlisted), None)
        if listed and 2 * len(unlisted) > len(named):
            raise InputError(
                f"Its edges name nodes such as {example!r}, but its nodes have ids such as "
                f"{next(iter(self.nodes))!r}. Spell them alike."
            )
        self.nodes.update(unlisted)
        if not (listed and unlisted):
            return []
        return [
            f"Edges name {count(len(unlisted), 'unlisted node')} without attributes, such as {example!r}."
        ]


def with_reverses(rows: EdgeTable, which: np.ndarray) -> EdgeTable:
    """The rows, and then the chosen ones again the other way round. A self-loop is its own reverse."""
    again = np.flatnonzero(which & (rows.src != rows.dst))
    return replace(
        rows.take(np.concatenate([np.arange(len(rows)), again])),
        src=np.concatenate([rows.src, rows.dst[again]]),
        dst=np.concatenate([rows.dst, rows.src[again]]),
    )


def _table(records: Sequence[Attributes], defaults: Attributes) -> pl.DataFrame:
    """A column for each attribute that some record has a value for."""
    names = dict.fromkeys(name for record in records for name in record)
    names |= {name: value for name, value in defaults.items() if value is not None}
    check_cells(len(records), len(names), sum(map(len, records)))
    columns = (
        column(str(name), [each.get(name, blank) for each in records]) for name, blank in names.items()
    )
    filled = [values for values in columns if values.null_count() < len(values)]
    return pl.DataFrame(filled or None, height=len(records))


def column(name: str, values: Sequence[Any], as_ids: bool = False) -> pl.Series:
    """Values of one kind as that kind, and mixed ones as text. Ids are whole numbers or text."""
    values = [value.tolist() if hasattr(value, "tolist") else value for value in values]
    if not as_ids:
        values = [None if isinstance(value, float) and value != value else value for value in values]
    kinds = {type(value) for value in values} - {type(None)}
    whole = all(issubclass(kind, Integral) and kind is not bool for kind in kinds)
    if whole and all(-(2**63) <= value < 2**63 for value in values if value is not None):
        return pl.Series(name, values, pl.Int64)
    if not as_ids and not whole:
        if kinds != {bool} and all(issubclass(kind, Real) for kind in kinds):
            return pl.Series(name, [None if value is None else float(value) for value in values], pl.Float64)
        if kinds <= {list, tuple, set}:
            return _lists(name, values)
        if len(kinds) == 1 and (kinds == {bool} or hasattr(next(iter(kinds)), "toordinal")):
            return pl.Series(name, values)
    return pl.Series(name, [None if value is None else str(value) for value in values], pl.String)


def _lists(name: str, values: Sequence[Any]) -> pl.Series:
    lists = [sorted(value, key=str) if isinstance(value, set) else value for value in values]
    flat = [
        str(item) if isinstance(item, list | tuple | set) else item for each in lists for item in each or ()
    ]
    items = iter((typed := column(name, flat)).to_list())
    regrouped = [None if each is None else [next(items) for _ in each] for each in lists]
    return pl.Series(name, regrouped, pl.List(typed.dtype))


def named_by_label(graph: Graph, options: ReadOptions) -> Graph:
    """For formats that number their nodes: the labels become the ids, if each node has its own."""
    if options.id == "id" and not options.nodes:
        return graph.replace(reading={**graph.reading, "id": "id"})
    columns = graph.table("node")
    labels = columns.get_column("label", default=None)
    if labels is None or labels.has_nulls() or labels.n_unique() < len(labels):
        return graph
    return graph.replace(
        ids=column("id", labels.to_list(), as_ids=True),
        columns=columns.drop("label"),
        notes=(
            *graph.notes,
            "Each node has its own label, so the labels are the ids; --id id keeps the numbers.",
        ),
    )


def given_ids(ids: Any, distinct: bool = True) -> pl.Series | None:
    """Ids that a caller listed, as a series."""
    if ids is None:
        return None
    series = ids if isinstance(ids, pl.Series) else column("id", list(ids), as_ids=True)
    if distinct and len(twice := series.filter(series.is_duplicated())):
        raise InputError(f"Two nodes have the id {twice[0]!r}. Give each its own.")
    return series
