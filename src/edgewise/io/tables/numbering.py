"""Giving every node a number: each type in turn, listed nodes first and in their table's order."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import polars as pl

from edgewise.errors import InputError
from edgewise.io.lookup import factorised
from edgewise.io.tables import ids
from edgewise.io.tables.nodes import Keyed, check_known, gathered, joined, one_below_another
from edgewise.io.tables.table import Findings
from edgewise.wording import count


class End(NamedTuple):
    """One end column of an edge table."""

    type: str
    title: str
    coded: ids.Coded
    integers: bool


@dataclass(frozen=True)
class Nodes:
    """`listed` counts the leading nodes that come from a node table."""

    keys: pl.Series
    ids: pl.Series
    columns: pl.DataFrame | None
    types: dict[str, range]
    listed: int

    def numbers(self, end: End) -> np.ndarray:
        """The node number in each row, or -1."""
        nodes = self.types[end.type]
        return end.coded.numbered(self.keys[nodes.start : nodes.stop], nodes.start)


def number_nodes(
    ends: list[End], listed: dict[str, list[Keyed]], extra: pl.Series | None, findings: Findings
) -> Nodes:
    """Nodes that no table lists follow in the order of their ids, whatever the order of the edges."""
    tables = {type: joined(group) for type, group in listed.items()}
    keys, spelled, frames, types, start = [], [], [], {}, 0
    for type in dict.fromkeys([*(end.type for end in ends), *tables]):
        own = [end for end in ends if end.type == type]
        used = factorised(pl.concat([pl.Series(dtype=pl.String), *(end.coded.keys for end in own)]))[0]
        if extra is not None and ids.share(used, extra) >= 0.5:
            used = pl.concat([used, extra]).unique()
        table = tables.get(type)
        if table is None:
            keys.append(ids.in_order(used))
            spelled.append(_own(keys[-1]))
            frames.append(pl.DataFrame())
        else:
            table = _in_every_graph(table, used)
            source = " and ".join(dict.fromkeys(end.title for end in own))
            if lacking := check_known(table, used, source):
                findings.notes.append(
                    f"{source} names {count(lacking, 'node')} that {table.title} lacks, whose columns are "
                    "blank."
                )
            if not own:
                findings.notes.append(f"No edge refers to the {type} nodes of {table.title}.")
            others = ids.in_order(used.filter(~used.is_in(table.keys.implode()))) if lacking else used.clear()
            keys.append(pl.concat([table.keys, others]))
            spelled.append(pl.concat([table.spelled, _own(others)]))
            frames.append(table.at(keys[-1]) if len(others) else table.columns)
        if len(twins := ids.look_alikes(keys[-1])):
            findings.notes.append(f"Ids such as {ids.examples(twins)} look alike, and are different nodes.")
        types[type] = range(start, start := start + len(keys[-1]))
    if not start:
        raise InputError(f"{ends[0].title} has no rows of data. Export it again.")
    id_names = {table.spelled.name for table in tables.values()} - {"Unnamed: 0"}
    integers = all(each.integers for each in (*ends, *tables.values()))  # type: ignore[attr-defined]
    return Nodes(
        pl.concat(keys),
        ids.as_given(pl.concat(spelled), integers).alias(
            id_names.pop() if len(id_names) == len(types) == 1 else "id"
        ),
        one_below_another(_told_apart(frames, list(types)), [len(nodes) for nodes in types.values()]),
        types,
        sum(len(table.keys) for table in tables.values()),
    )


def _own(keys: pl.Series) -> pl.Series:
    """Without the graph's id in front."""
    return keys.str.split(ids.WITHIN).list.last() if keys.head(1).str.contains(ids.WITHIN).any() else keys


def _in_every_graph(table: Keyed, used: pl.Series) -> Keyed:
    """A node table without graph ids describes that node in each graph that has it."""
    if used.is_empty() or ids.WITHIN not in used[0] or table.keys.is_empty() or ids.WITHIN in table.keys[0]:
        return table
    keys = ids.in_order(used.filter(_own(used).is_in(table.keys.implode())))
    if len(keys) < len(used) / 2:
        return table
    columns = gathered(table.columns, _own(keys), table.keys)
    return replace(table, keys=keys, spelled=_own(keys).alias(table.spelled.name), columns=columns)


def _told_apart(frames: list[pl.DataFrame], types: list[str]) -> list[pl.DataFrame]:
    """A name whose kind of value differs between types becomes `user.rating` and `film.rating`."""
    if len(frames) == 1:
        return frames
    kinds: dict[str, set[tuple[bool, ...]]] = {}
    for column in (column for frame in frames for column in frame if column.null_count() < len(column)):
        dtype = column.dtype
        kinds.setdefault(column.name, set()).add((dtype.is_numeric(), dtype.is_temporal(), dtype.is_nested()))
    return [
        frame.rename({name: f"{type}.{name}" for name in frame.columns if len(kinds.get(name, ())) > 1})
        for frame, type in zip(frames, types, strict=True)
    ]
