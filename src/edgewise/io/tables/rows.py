"""The rows of the edge tables as one `EdgeTable`."""

from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
import polars as pl

from edgewise.errors import InputError
from edgewise.graph import EdgeTable
from edgewise.graph.parts import by_parts, joined, together
from edgewise.io.tables import ids, nodes
from edgewise.io.tables.blanks import NO_ID
from edgewise.io.tables.edges import BLANK_KIND, Attributes, named_kinds, numbered_kinds
from edgewise.io.tables.numbering import End, Nodes
from edgewise.io.tables.relations import Listing, Relation
from edgewise.wording import count


def coded_ends(relation: Relation, listings: list[Listing]) -> list[End]:
    table, ends = relation.table, []
    graphs = ids.Coded.of(table.cells[relation.graph_id]) if relation.graph_id else None
    if graphs and len(blank := np.flatnonzero(graphs.codes < 0)):
        raise InputError(
            f"{table.place(blank[0])}: {relation.graph_id!r} is blank. Fill it in, or add --graph-id none."
        )
    both = together(ids.Coded.of, [table.cells[name] for name in relation.ends], table.cells.height)
    listed = {key for each in listings for key in each.side.keys.filter(each.side.keys.is_in(NO_ID))}
    both = [coded.without([mark for mark in NO_ID if mark not in listed]) for coded in both]
    _refuse_ditto(relation, *both)
    for type, name, coded in zip(relation.types, relation.ends, both, strict=True):
        ids.check_spelling(table, name, coded.keys)
        ends.append(
            End(
                type, table.title, coded.within(graphs) if graphs else coded, ids.may_be_integers(table, name)
            )
        )
    return ends


def _refuse_ditto(relation: Relation, src: ids.Coded, dst: ids.Coded) -> None:
    """A sheet with merged cells names each node once, and leaves the cells below it blank."""
    table, blank = relation.table, src.codes < 0
    often = np.count_nonzero(blank) >= max(2, len(blank) / 3) and not blank[0]
    if often and table.textual and len(src.keys) == np.count_nonzero(~blank) and (dst.codes >= 0).all():
        raise InputError(
            f"{table.place(int(blank.argmax()))}: {relation.ends[0]!r} is blank, as in "
            f"{count(int(blank.sum()), 'row')} in all. If that means the same as above, fill it down. If "
            "not, remove those rows."
        )


def edge_rows(relations: list[Relation], coded: list[list[End]], every: Nodes) -> tuple[EdgeTable, bool]:
    sources, targets, parts = [], [], []
    for relation, ends in zip(relations, coded, strict=True):
        table = relation.table
        src, dst = together(every.numbers, ends, table.cells.height)
        whole = (src >= 0) & (dst >= 0)
        if not whole.all():
            if len(dropped := table.rows.filter(~whole).drop_nulls()):
                if len(dropped) == len(whole):
                    raise InputError(
                        f"No row of {table.title} has both {relation.ends[0]!r} and {relation.ends[1]!r}. "
                        "Name the ends with --src and --dst."
                    )
                table.note(
                    f"left out {count(len(dropped), 'row')} with a blank end, the first being row "
                    f"{dropped[0]}."
                )
            table = table.where(pl.Series(whole))
            src, dst = (by_parts(np.compress, whole, end) for end in (src, dst))
        part = Attributes.of(table, {*relation.ends, relation.graph_id or ""})
        if len(relations) > 1 and relation.name:
            part = replace(part, kind=named_kinds(relation.name, part.kind, len(src)))
        sources.append(src)
        targets.append(dst)
        parts.append(part)
    heights = [len(src) for src in sources]
    fields: dict[str, Any] = {"columns": nodes.one_below_another([part.columns for part in parts], heights)}
    if any(part.weight is not None for part in parts):
        weights = (
            [np.broadcast_to(1.0, n)] if p.weight is None else map(pl.Series.to_numpy, p.weight.get_chunks())
            for p, n in zip(parts, heights, strict=True)
        )
        fields["weight"] = joined(chain.from_iterable(weights), sum(heights))
    times = [part.time for part in parts if part.time is not None]
    if len(times) == len(parts):
        fields["time"] = by_parts(pl.Series.to_numpy, nodes.stacked(times))
    elif times:
        relations[0].table.findings.notes.append("Only some edge tables have times, so the graph has none.")
    if any(part.kind is not None for part in parts):
        kinds = [
            named_kinds(BLANK_KIND, None, n) if p.kind is None else p.kind
            for p, n in zip(parts, heights, strict=True)
        ]
        fields["kind"], fields["kinds"] = numbered_kinds(pl.concat(kinds))
    src, dst = (each[0] if len(each) == 1 else joined(each, sum(heights)) for each in (sources, targets))
    rows = EdgeTable(src, dst, len(every.keys), **fields)
    return rows, any(part.directed for part in parts)
