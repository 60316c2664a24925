"""Joining node tables and features onto a graph that came from a graph file."""

import numpy as np
import polars as pl

from edgewise.errors import InputError
from edgewise.graph import Graph
from edgewise.io.tables import ids
from edgewise.io.tables.ends import PLAIN
from edgewise.io.tables.features import ONE_TYPE, aligned, load_features
from edgewise.io.tables.nodes import Keyed, check_known, id_column, joined, one_below_another, with_first_row
from edgewise.io.tables.sources import load
from edgewise.io.tables.summary import summarised
from edgewise.io.tables.table import Findings
from edgewise.io.tables.values import as_kind
from edgewise.settings import ReadOptions
from edgewise.settings.reading import named_sources
from edgewise.wording import count


def attach_nodes(graph: Graph, options: ReadOptions) -> Graph:
    """The graph with `nodes` and `features` joined by id, and with `ignore` and `column_kinds` applied.

    Nodes without ids go by their numbers from 0. A table's column replaces the graph's own of that name.
    """
    if not (options.nodes or options.features is not None or options.ignore or options.column_kinds):
        return graph
    findings = Findings()
    keys = ids.keys(pl.Series(np.arange(graph.n_nodes)) if graph.ids is None else graph.ids)
    tables = [
        (type, load(source, options, findings, "node")) for type, source in named_sources(options.nodes)
    ]
    groups: dict[str, list[Keyed]] = {}
    spans = graph.types or {PLAIN: range(graph.n_nodes)}
    for named, table in tables:
        type = (named or "") if graph.types else PLAIN
        if type not in spans:
            raise InputError(f"Say which nodes {table.title} lists, as in --nodes {next(iter(spans))}=FILE.")
        wanted = [ids.sampled(keys[spans[type].start : spans[type].stop])]
        table = with_first_row(table, wanted)
        id = id_column(table, wanted, [keys.name])
        findings.chose("id", id)
        groups.setdefault(type, []).append(Keyed.of(table, id))

    added = [
        _rows(joined(groups[type]), keys[nodes.start : nodes.stop], findings)
        if type in groups
        else pl.DataFrame()
        for type, nodes in spans.items()
    ]
    kinds = options.kinds()
    columns = {
        c.name: as_kind(c, kinds[c.name], options) if c.name in kinds else c for c in graph.table("node")
    }
    if (frame := one_below_another(added, [len(nodes) for nodes in spans.values()])) is not None:
        columns |= frame.to_dict()
    features = load_features(options, findings)
    x = graph.x if features is None else aligned(features, keys, _listed(graph, features.keys), findings)
    graph = graph.replace(x=x, columns=pl.DataFrame(columns) if columns else None)
    return summarised(graph, [table for _, table in tables], options, findings)


def _listed(graph: Graph, own: pl.Series | None) -> int:
    """A graph file lists its nodes in an order, which a matrix without ids can follow."""
    if own is not None and len(graph.types) > 1:
        raise InputError(ONE_TYPE)
    return graph.n_nodes


def _rows(table: Keyed, keys: pl.Series, findings: Findings) -> pl.DataFrame:
    if lacking := check_known(table, keys.drop_nulls().unique(), "the graph"):
        findings.notes.append(f"{table.title} lacks {count(lacking, 'node')}, whose columns are blank.")
    if extra := int((~table.keys.is_in(keys.implode())).sum()):
        findings.notes.append(f"{table.title}: left out {count(extra, 'id')} that the graph does not have.")
    return table.at(keys)
