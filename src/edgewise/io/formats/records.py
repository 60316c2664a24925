"""A graph from lists of nodes and edges, whose attributes come as columns or dictionaries."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from numbers import Integral, Real
from typing import Any

import numpy as np
import polars as pl

from edgewise.errors import InputError
from edgewise.graph import EdgeTable, Graph
from edgewise.io.formats.guards import check_cells
from edgewise.io.lookup import positions
from edgewise.settings import ReadOptions


class Records:
    """Collects nodes and edges in any order, each with a dictionary of attributes."""

    def __init__(self) -> None:
        self._nodes: list[tuple[Any, ...]] = []
        self._edges: list[tuple[Any, ...]] = []

    def node(self, id: Any, attributes: dict[Any, Any]) -> None:
        self._nodes.append((id, attributes))

    def edge(self, src: Any, dst: Any, attributes: dict[Any, Any], directed: bool) -> None:
        self._edges.append((src, dst, attributes, directed))

    def graph(self, defaults: Mapping[str, Mapping[Any, Any]] | None = None, directed: bool = False) -> Graph:
        """`defaults` are by level: `node`, `edge`. `directed` matters only without edges to say so."""
        defaults = defaults or {"node": {}, "edge": {}}
        ids, nodes = ([node[k] for node in self._nodes] for k in range(2))
        src, dst, edges, one_way = ([edge[k] for edge in self._edges] for k in range(4))
        return assembled(
            column("id", ids, as_ids=True),
            _tabled(nodes, defaults["node"]),
            [column("end", end, as_ids=True) for end in (src, dst)],
            _tabled(edges, defaults["edge"]),
            np.array(one_way, bool) if edges else directed,
        )


def assembled(
    ids: pl.Series, nodes: pl.DataFrame, ends: Sequence[pl.Series], edges: pl.DataFrame, one_way: Any
) -> Graph:
    """The graph of nodes and edges with these attributes. The ids `7` and `"7"` are one node.

    `one_way` says whether the edges are arcs, once for all or for each.
    """
    if ids.has_nulls():
        raise InputError(f"Node {ids.is_null().arg_true()[0] + 1} has no id. Give each node one.")
    if len(blank := (ends[0].is_null() | ends[1].is_null()).arg_true()):
        raise InputError(f"Edge {blank[0] + 1} lacks a source or a target. Complete or remove it.")
    ids, nodes = _once_each(ids.alias("id"), nodes)
    dtype = pl.Int64 if all(each.dtype == pl.Int64 for each in (ids, *ends)) else pl.String
    named, notes = pl.concat([end.cast(dtype) for end in ends]), []
    places = positions(named, ids.cast(dtype))
    if (places < 0).any():
        unlisted = _unlisted(named, places, ids)
        if len(ids):
            notes.append(
                f"Edges name {len(unlisted):,} unlisted nodes, such as {str(unlisted[0])!r}. They have no "
                "attributes."
            )
        ids = pl.concat([ids.cast(dtype), unlisted])
        nodes = table((each.extend_constant(None, len(unlisted)) for each in nodes), len(ids))
        places = positions(named, ids)
    src, dst = places.reshape(2, -1)
    rows, directed = EdgeTable(src, dst, len(ids), columns=edges), bool(np.any(one_way))
    if directed and not np.all(one_way):
        rows = with_reverses(rows, ~one_way)
        notes.append(f"Its {(~one_way).sum():,} undirected edges were read as an arc each way.")
    return Graph(rows, ids=ids, columns=nodes, directed=directed, notes=tuple(notes))


def _once_each(ids: pl.Series, nodes: pl.DataFrame) -> tuple[pl.Series, pl.DataFrame]:
    """A node may be listed again, with the same attributes."""
    if (first := ids.is_first_distinct()).all():
        return ids, nodes
    earlier = first.arg_true().gather(positions(ids, ids.filter(first)))
    for values in nodes:
        if len(differ := values.ne_missing(values.gather(earlier)).arg_true()):
            one, other = (
                {name: value for name, value in nodes.row(row, named=True).items() if value is not None}
                for row in (earlier[differ[0]], differ[0])
            )
            raise InputError(
                f"Node {ids[differ[0]]!r} is listed twice, with {one} and with {other}. Keep one."
            )
    return ids.filter(first), table((values.filter(first) for values in nodes), int(first.sum()))


def _unlisted(named: pl.Series, places: np.ndarray, ids: pl.Series) -> pl.Series:
    """The ends that are no listed node, in the order that the edges name them."""
    by_edge = np.arange(len(named)).reshape(2, -1).T.ravel()
    unlisted = named.gather(by_edge[places[by_edge] < 0]).unique(maintain_order=True)
    if len(ids) and 2 * len(unlisted) > named.n_unique():
        raise InputError(
            f"Its edges name nodes such as {str(unlisted[0])!r}, but its nodes have ids such as "
            f"{str(ids[0])!r}. Spell them alike."
        )
    return unlisted


def with_reverses(rows: EdgeTable, which: np.ndarray) -> EdgeTable:
    """The rows, and then the chosen ones again the other way round. A self-loop is its own reverse."""
    again = np.flatnonzero(which & (rows.src != rows.dst))
    return replace(
        rows.take(np.concatenate([np.arange(len(rows)), again])),
        src=np.concatenate([rows.src, rows.dst[again]]),
        dst=np.concatenate([rows.dst, rows.src[again]]),
    )


def table(columns: Iterable[pl.Series], n: int) -> pl.DataFrame:
    """Those of these columns of `n` rows that have any value."""
    return pl.DataFrame([values for values in columns if values.null_count() < n] or None, height=n)


def _tabled(records: Sequence[dict[Any, Any]], defaults: Mapping[Any, Any]) -> pl.DataFrame:
    names = dict.fromkeys(chain.from_iterable(records))
    names |= {name: value for name, value in defaults.items() if value is not None}
    check_cells(len(records), len(names), sum(map(len, records)))
    columns = (
        column(str(name), [each.get(name, blank) for each in records]) for name, blank in names.items()
    )
    return table(columns, len(records))


def column(name: str, values: Sequence[Any], as_ids: bool = False) -> pl.Series:
    """Values of one kind as that kind, and mixed ones as text. Ids are whole numbers or text."""
    kinds = set(map(type, values)) - {type(None)}
    if any(hasattr(kind, "tolist") for kind in kinds):
        values = [value.tolist() if hasattr(value, "tolist") else value for value in values]
        kinds = set(map(type, values)) - {type(None)}
    if kinds == {str}:
        return pl.Series(name, values, pl.String)
    if float in kinds and not as_ids:
        if kinds == {float}:
            return pl.Series(name, values, pl.Float64).fill_nan(None)
        values = [None if isinstance(value, float) and value != value else value for value in values]
        kinds = set(map(type, values)) - {type(None)}
    if all(issubclass(kind, Integral) and kind is not bool for kind in kinds):
        numbers = pl.Series(name, values, pl.Int64, strict=False)
        if not numbers.has_nulls() or numbers.null_count() == values.count(None):  # none is too long
            return numbers
    elif not as_ids:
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
        ids=labels.alias("id") if labels.dtype == pl.String else column("id", labels.to_list(), as_ids=True),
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
