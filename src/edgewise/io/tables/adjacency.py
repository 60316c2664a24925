"""Adjacency matrices and adjacency lists as the edge tables that they stand for."""

import re
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl

from edgewise.errors import InputError
from edgewise.io.lookup import positions
from edgewise.io.tables import ids, names, numbers
from edgewise.io.tables.table import Table
from edgewise.io.tables.values import Typist, as_kind
from edgewise.wording import count

NEIGHBOURS = {"neighbors", "neighbours", "adjacency", "friends", "links", "references", "connections"}
MAX_CHOICES = 100
MAX_COUNT = 1000  # in a cell of a cross table
SURELY_A_MATRIX = 8  # an edge table is seldom this wide, square and all numbers


def as_edges(table: Table, named: pl.Series | None) -> Table:
    """The table with a row for each edge, and a row with one end for each node that has none."""
    lists = _from_neighbours(table) or _from_choices(table) or _from_lists(table)
    return lists or _from_matrix(table, named) or _from_incidence(table) or _unless_matrix(table)


def _unless_matrix(table: Table) -> Table:
    """The table, unless its rows are named after its columns: a flawed matrix is no list of edges."""
    first, cells = table.names[0], table.cells
    if not table.headed or not 3 <= cells.height < cells.width or table.options.src or table.options.dst:
        return table
    own = set(ids.spelled(cells[first]))
    if len(own) < cells.height or not own <= set(table.names[1:]):
        return table
    if extra := [name for name in table.names[1:] if name not in own]:
        raise InputError(
            f"{table.title} looks like an adjacency matrix, but its column {extra[0]!r} has no row. Add the "
            "row or remove the column, or name the ends of edges with --src and --dst."
        )
    _entries(cells[:, 1:], table)  # which names the cell that is no number
    return table


def _from_neighbours(table: Table) -> Table | None:
    """A row for each neighbour, if the table is a column of nodes and a column of lists of them."""
    if table.cells.width != 2 or table.options.dst not in (None, "target"):
        return None
    nodes, lists = table.cells
    if lists.dtype != pl.List and not NEIGHBOURS & set(names.words(lists.name)) and not _lists_nodes(table):
        return None
    if lists.dtype == pl.String and not lists.str.contains(r"[,;|\[]").any():
        return None
    pairs = pl.DataFrame(
        {"source": nodes, "target": as_kind(lists, "list", table.options), "row": table.rows}
    )
    return _from_pairs(table, pairs)


def _lists_nodes(table: Table) -> bool:
    """Whether the second column has cells such as `Bob, Cy`, whose parts the first column lists."""
    nodes, lists = table.cells
    several = ids.spelled(lists.head(500))
    several = several.filter(several.str.contains(r"[;|]|, |\D,"))
    if several.is_empty():
        return False
    parts = ids.keys(several.str.extract_all("[^,;|]+").explode(empty_as_null=True))
    return ids.share(parts, ids.keys(nodes)) > 0.5


def _from_choices(table: Table) -> Table | None:
    """A row for each neighbour, if columns such as `Friend 1` and `Friend 2` name nodes of the first."""
    if not table.headed or table.options.dst not in (None, "target") or names.end_pairs(table.names):
        return None
    stems = {name: names.words(name)[:-1] for name in table.names[1:] if re.fullmatch(r"\D+\d\d?", name)}
    for stem in dict.fromkeys(map(tuple, stems.values())):
        family = [name for name in stems if tuple(stems[name]) == stem]
        if not 2 <= len(family) <= MAX_CHOICES:
            continue
        nodes, *choices = (ids.keys(table.cells[name]) for name in (table.names[0], *family))
        chosen = pl.concat(choices).drop_nulls()
        # Row numbers cover `node1` and `node2` by chance.
        clear = numbers.plain(nodes).has_nulls() or (
            len(family) > 2 and f"{''.join(stem[-1:])}s" in NEIGHBOURS
        )
        if clear and nodes.is_unique().all() and ids.share(chosen, nodes) > 0.5:
            if others := [name for name in table.names[1:] if name not in family]:
                table.note(f"to use {ids.examples(pl.Series(others))}, give it with --nodes too.")
            lists = pl.concat_list(choices).list.drop_nulls()
            return _from_pairs(table, pl.select(source=nodes, target=lists, row=table.rows))
    return None


def _from_lists(table: Table) -> Table | None:
    """A row for each neighbour, if rows of uneven length each give a node and then its neighbours."""
    cells = table.cells
    if (
        table.headed
        or not table.textual
        or cells.width < 3
        or not cells[:, -1].has_nulls()
        or table.options.src not in (None, "source")
    ):
        return None
    nodes = ids.keys(cells.to_series())
    if not nodes.is_unique().all() or any((a.is_null() & b.is_not_null()).any() for a, b in pairwise(cells)):
        return None
    pairs = cells.select(
        source=pl.first(), target=pl.concat_list(cells.columns[1:]).list.drop_nulls(), row=table.rows
    )
    listed = cells[:, 2], pairs["target"].explode(empty_as_null=True)
    return (
        _from_pairs(table, pairs)
        if all(ids.share(ids.sampled(each), nodes) > 0.9 for each in listed)
        else None
    )


def _from_pairs(table: Table, lists: pl.DataFrame) -> Table:
    pairs = lists.explode("target", empty_as_null=True)
    table.note("read as adjacency lists: each row is a node and then its neighbours.")
    return _as_table(table, pairs.drop("row"), pairs["row"].set(pairs["target"].is_null(), None))


def _from_matrix(table: Table, named: pl.Series | None) -> Table | None:
    """A row for each entry that is not zero, or None if the table is no adjacency matrix.

    A matrix without names takes the ids that the features have `named`, if they are as many and are not its
    own numbers.
    """
    options, cells = table.options, table.cells
    forced = options.format == "adjacency"
    if not forced and (cells.height not in (cells.width, cells.width - 1) or cells.height < 2):
        return None
    nodes = pl.Series(cells.columns) if table.headed else pl.Series(np.arange(cells.width)).cast(pl.String)
    if not table.headed and named is not None and len(named) == len(nodes) and ids.share(named, nodes) < 1:
        nodes = named
    labelled = cells.height == cells.width - 1
    if labelled:
        own, nodes, cells = ids.keys(cells.to_series()), nodes[1:], cells[:, 1:]
        if table.headed and not own.sort().equals(ids.keys(nodes).sort()):
            return _refuse(table, "its first column does not list the names in its header", forced)
        cells, nodes = (cells[positions(ids.keys(nodes), own)], nodes) if table.headed else (cells, own)
    try:
        matrix = _entries(cells, table)
    except InputError:
        if forced:
            raise
        return None
    if len(matrix) != len(nodes):
        return _refuse(table, f"it has {count(len(matrix), 'row')} and {count(len(nodes), 'column')}", forced)
    plain = len(set(matrix.diagonal())) == 1 and (
        len(matrix) > 3 or (len(matrix) == 3 and (matrix == matrix.T).all())
    )
    evident = (labelled and table.headed) or len(matrix) >= SURELY_A_MATRIX or (plain and not labelled)
    if not forced and (not evident or (labelled and not table.headed)):
        return None
    table.note(f"read as an adjacency matrix of {count(len(nodes), 'node')}.")
    if options.directed is None and not (
        (matrix == matrix.T).all() or np.allclose(matrix, matrix.T, equal_nan=True)
    ):
        table.note("the matrix is not symmetric; --directed keeps the two directions apart.")
    return _from_entries(table, matrix, nodes, nodes, ~(matrix.any(0) | matrix.any(1)))


def _entries(cells: pl.DataFrame, table: Table) -> np.ndarray:
    """The cells as numbers, with 0 for a blank."""
    if set(cells.dtypes) == {pl.String} and not table.options.missing:
        text = pl.concat(cells.get_columns(), rechunk=False)  # most matrices are whole numbers, cast at once
        if (whole := text.cast(pl.Int32, strict=False)).null_count() == text.null_count():
            return whole.fill_null(0).to_numpy().reshape(cells.width, -1).T
    typist = Typist(cells, table.options, table.place, table.marks)
    ready = typist.plain_columns(cells.columns)
    columns = [ready[c.name] if c.name in ready else typist.typed(c, "number") for c in cells]
    return pl.DataFrame(columns).cast(pl.Float64).fill_null(0).to_numpy()


def _from_incidence(table: Table) -> Table | None:
    """A row for each mark or count in a cross table, such as of who attended what."""
    cells, options = table.cells, table.options
    if (
        not table.headed
        or cells.width < 3
        or cells.height < 2
        or not (options.src or "source").endswith("source")
    ):
        return None
    if names.end_pairs(table.names) or names.numbered_pairs(table.names[:2]) or names.is_id(table.names[1]):
        return None
    if not _marks(cells.to_series(1).head(200)).is_between(0, MAX_COUNT).fill_null(False).all():
        return None
    nodes, matrix = ids.keys(cells.to_series()), np.column_stack([_marks(each) for each in cells[:, 1:]])
    # In an edge table the second column is an end, and so is seldom blank or zero.
    sparse = min((matrix == 0).mean(), (matrix[:, 0] == 0).mean()) >= 0.25
    numbered = matrix[:, 0].max() > 1 and not numbers.plain(nodes).has_nulls()  # parents, with 0 for none
    if numbered or not (sparse and (matrix >= 0).all() and nodes.is_unique().all()):
        return None
    others = pl.Series(table.names[1:])
    table.note("read as a cross table: each row is joined to the columns that it has a mark in.")
    two = not ids.share(others, nodes) if options.bipartite is None else options.bipartite
    return _from_entries(
        replace(table, options=replace(options, bipartite=two)), matrix, nodes, others, ~matrix.any(1)
    )


def _marks(column: pl.Series) -> pl.Series:
    """A blank as 0, a cross as 1, and what is neither these nor a number as blank."""
    text = ids.spelled(column).fill_null("0")
    return text.replace(["x", "X"], "1").cast(pl.Float64, strict=False)


def _from_entries(table: Table, matrix: np.ndarray, nodes: pl.Series, others: pl.Series, alone: Any) -> Table:
    """`nodes` name the rows and `others` the columns. `alone` marks the rows of nodes without an edge."""
    src, dst = np.nonzero(matrix)
    lone = nodes.filter(alone)
    columns = [
        pl.concat([nodes.gather(src), lone]).alias("source"),
        others.gather(dst).extend_constant(None, len(lone)).alias("target"),
    ]
    if (matrix[src, dst] != 1).any():
        columns.append(pl.Series("weight", matrix[src, dst], pl.Float64).extend_constant(None, len(lone)))
    return _as_table(table, pl.DataFrame(columns), table.rows.gather(src).extend_constant(None, len(lone)))


def _as_table(table: Table, cells: pl.DataFrame, rows: pl.Series) -> Table:
    options = replace(table.options, src="source", dst="target")
    return replace(table, cells=cells, rows=rows, options=options, textual=True, headed=True)


def _refuse(table: Table, cause: str, forced: bool) -> Table | None:
    if forced:
        raise InputError(f"{table.title} is no adjacency matrix: {cause}.")
    return None
