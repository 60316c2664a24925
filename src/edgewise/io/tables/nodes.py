"""Node tables: finding the ids, and joining the tables of one node type."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import polars as pl

from edgewise.errors import InputError
from edgewise.io.lookup import positions
from edgewise.io.tables import ids, names, spilling
from edgewise.io.tables.table import Table
from edgewise.wording import count

MAX_CANDIDATES = 50


@dataclass(frozen=True)
class Keyed:
    """A row for each distinct key.

    Attributes:
        spelled: The keys as the table spells them, under the name of its id column.
        integers: Whether the ids may come back as integers.
    """

    title: str
    keys: pl.Series
    spelled: pl.Series
    columns: pl.DataFrame
    integers: bool

    @classmethod
    def of(cls, table: Table, id: str, graph_id: str | None = None) -> Self:
        """The table's other columns, typed. With `graph_id`, ids need only differ within a graph."""
        keys = ids.keys(table.cells[id])
        ids.check_spelling(table, id, keys.drop_nulls())
        if graph_id:
            keys = ids.keys(table.cells[graph_id]) + ids.WITHIN + keys
        if len(blank := table.rows.filter(keys.is_null())):
            table.note(f"left out {count(len(blank), 'row')} with no id, the first being row {blank[0]}.")
        table, keys = table.where(keys.is_not_null()), keys.drop_nulls()
        index = {"Unnamed: 0"} if not table.textual else set()  # that of a pandas frame
        columns, spelled = table.typed({id, graph_id or id, *index}), ids.spelled(table.cells[id])
        first = keys.is_first_distinct()
        if not first.all():
            columns = spilling.beside(_merged(table, keys, columns)) if columns.width else columns
            table.note(f"{count(int((~first).sum()), 'row')} repeated an earlier id.")

        return cls(
            table.title, keys.filter(first), spelled.filter(first), columns, ids.may_be_integers(table, id)
        )

    def at(self, keys: pl.Series) -> pl.DataFrame:
        """The rows of these keys, blank for those that the table lacks."""
        return gathered(self.columns, keys, self.keys)


def gathered(frame: pl.DataFrame, keys: pl.Series, among: pl.Series) -> pl.DataFrame:
    places = pl.Series(positions(keys, among))
    places = places.set(places < 0, None)
    return spilling.beside(column.gather(places) for column in frame)


def with_first_row(table: Table, wanted: list[pl.Series]) -> Table:
    """A header of words that begins with one of the `wanted` ids, which no row has, is that node's row."""
    name, cells = table.names[0], table.cells
    guessed = (
        table.headed and table.options.header is None and set(cells.dtypes) == {pl.String} and table.textual
    )
    if guessed and cells.height and any(name in keys for keys in wanted) and name not in cells[name]:
        return table if names.is_heading(name) else table.unheaded()
    return table


def candidates(table: Table) -> list[str]:
    """The columns that could be ids, those named like one first."""
    if table.given("id", required=len(table.options.nodes) < 2):
        return table.find_all(table.options.id or "")
    graph = table.given("graph_id", required=False) or names.with_role("graph_id", table.names)
    others = [name for name in table.names if name != graph] or table.names
    named = [name for name in others if names.is_id(name)]
    # A number of a row is the last thing to take for an id.
    counters = [name for name in others[:1] if names.is_unnamed(name) and (table.headed or len(others) == 1)]
    distinct = [name for name in others[:MAX_CANDIDATES] if _nearly_distinct(table.cells[name])]
    return (
        list(dict.fromkeys(name for name in (*named, *distinct, *others[:1]) if name not in counters))
        + counters
    )


def id_column(table: Table, wanted: list[pl.Series], ends: list[str]) -> str:
    """The column that holds the most of one of the `wanted` sets of keys, which come from these `ends`."""
    choices = candidates(table)
    if len(choices) == 1:
        return _noted(table, choices[0])
    keys = {name: ids.keys(table.cells[name]) for name in choices}
    shares = {name: max((ids.share(each, keys[name]) for each in wanted), default=0) for name in choices}
    stems = {names.stem(end) for end in ends} - {""}

    def rank(name: str) -> tuple[bool, ...]:
        fits = shares[name] > 0 and shares[name] >= 0.6 * max(shares.values())
        single = keys[name].n_unique() > 0.9 * len(keys[name])
        return (
            fits,
            single,
            names.stem(name) in stems,
            names.is_id(name),
            not names.is_unnamed(name) or not table.headed,
        )

    best = [name for name in choices if rank(name) == max(map(rank, choices))]
    best = [name for name in best if shares[name] == max(shares[other] for other in best)]
    if (
        len(best) > 1
        and all(map(names.is_id, best[:2]))
        and shares[best[0]]
        and not keys[best[0]].equals(keys[best[1]])
    ):
        raise InputError(
            f"{table.title}: the edges could refer to {best[0]!r} or to {best[1]!r}. Say which with --id."
        )
    return _noted(table, best[0])


def _noted(table: Table, id: str) -> str:
    if table.options.id is None:
        table.note(f"the id is {id!r}; --id changes that.")
    return id


def joined(tables: list[Keyed]) -> Keyed:
    """Several tables of one node type as one. They may add nodes, columns or both."""
    first = tables[0]
    if len(tables) == 1:
        return first
    keys, spelled = (pl.concat([getattr(table, name) for table in tables]) for name in ("keys", "spelled"))
    keys, spelled = keys.filter(keys.is_first_distinct()), spelled.filter(keys.is_first_distinct())
    columns: dict[str, pl.Series] = {}
    for table in tables:
        for column in table.at(keys):
            if column.name in columns:
                both = stacked([columns[column.name], column])
                earlier, column = both[: len(keys)], both[len(keys) :]
                if len(clash := (earlier != column).arg_true()):
                    raise InputError(
                        f"{table.title} gives node {spelled[clash[0]]!r} the {column.name!r} "
                        f"{column[clash[0]]!r}, and an earlier table gives {earlier[clash[0]]!r}. Make them "
                        "agree or, if the tables list different types of node, name each, as in --nodes "
                        f"user={table.title}."
                    )
                column = column.zip_with(column.is_not_null(), earlier)
            columns[column.name] = column
    title = " and ".join(table.title for table in tables)
    return Keyed(title, keys, spelled, pl.DataFrame(columns), all(table.integers for table in tables))


def stacked(parts: list[pl.Series]) -> pl.Series:
    """Columns end to end, in a type that holds them all."""
    name = parts[0].name
    filled = [part for part in parts if part.null_count() < len(part)] or parts[:1]
    if len({(part.dtype.is_nested(), part.dtype.is_temporal()) for part in filled}) > 1:
        raise InputError(
            f"The tables hold different kinds of value under {name!r}. Rename it in one of them."
        )
    parts = [part if part.null_count() < len(part) else filled[0].clear(len(part)) for part in parts]
    if len({part.dtype for part in parts}) > 1 and not filled[0].dtype.is_nested():
        text = not all(part.dtype.is_numeric() or part.dtype.is_temporal() for part in parts)
        parts = [part.cast(pl.String) if text else part for part in parts]
    return pl.concat([part.to_frame(name) for part in parts], how="vertical_relaxed").to_series()


def one_below_another(frames: list[pl.DataFrame], heights: list[int]) -> pl.DataFrame | None:
    """Tables end to end, blank where one lacks a column."""
    if len(frames) == 1:
        return frames[0] if frames[0].width else None
    columns = [
        stacked(
            [
                frame[name] if name in frame else pl.Series(name).clear(n)
                for frame, n in zip(frames, heights, strict=True)
            ]
        )
        for name in dict.fromkeys(name for frame in frames for name in frame.columns)
    ]
    return pl.DataFrame(columns) if columns else None


def check_known(table: Keyed, ends: pl.Series, source: str) -> int:
    """How many of these distinct keys the table lacks. It may lack most only if it is a list of labels."""
    if (lacking := ends.filter(positions(ends, table.keys) < 0)).is_empty():
        return 0
    labels = table.columns.width <= 2 and len(table.keys) >= 10 and ids.share(table.keys, ends) > 0.9
    unused = table.keys.filter(~table.keys.is_in(ends.implode()))
    respelled = lacking.filter(ids.bare(lacking).is_in(ids.bare(unused).implode()))
    if len(respelled) > len(lacking) / 2:  # as when a spreadsheet has dropped leading zeros from one file
        twin = unused.filter(ids.bare(unused) == ids.bare(respelled := ids.in_order(respelled))[0])
        raise InputError(
            f"{source} has {count(len(respelled), 'id')} that {table.title} seems to spell otherwise: "
            f"{ids.examples(respelled[:1])} in the first is {ids.examples(twin[:1])} in the second. Spell "
            "them alike or, if they are different nodes, give each a row."
        )
    if len(lacking) > len(ends) / 2 and not labels:
        raise InputError(
            f"{len(lacking):,} of the {len(ends):,} ids in {source} are not in {table.title}. The first has "
            f"{ids.examples(ids.in_order(lacking))}, and the second has "
            f"{ids.examples(unused if len(unused) else table.keys) or 'nothing'} in {table.spelled.name!r}. "
            "Spell them alike, or name the right columns with --id, --src and --dst."
        )
    return len(lacking)


def _nearly_distinct(column: pl.Series) -> bool:
    head = column.head(2000)
    if len(head) and re.fullmatch(
        r"-?\d*\.0*[1-9]\d*", str(head[0])
    ):  # most columns of a wide table end here
        return False
    if head.dtype == pl.String and head.n_unique() <= 0.9 * len(head):  # keys are no more varied than cells
        return False
    head = ids.keys(head)
    return head.n_unique() > 0.9 * len(head) and not head.str.contains(r"^-?\d*[.,]\d+$").any()


def _merged(table: Table, keys: pl.Series, columns: pl.DataFrame) -> Iterator[pl.Series]:
    """Columns with a row for each key. Its rows must agree, except in those that were declared lists."""
    lists = {table.find(name) for name, kind in table.options.kinds().items() if kind == "list"}
    first = pl.Series(positions(keys, keys.filter(keys.is_first_distinct())))
    starts = keys.is_first_distinct().arg_true()
    for column in columns:
        if column.name in lists:
            items = pl.DataFrame({"key": first, "item": column}).group_by("key", maintain_order=True)
            distinct = pl.col("item").explode(empty_as_null=True).drop_nulls().unique(maintain_order=True)
            yield items.agg(distinct)["item"].alias(column.name)
            continue
        if len(differ := column.ne_missing(column.gather(starts.gather(first))).arg_true()):
            later, earlier = differ[0], starts[first[differ[0]]]
            one, other = table.cells[column.name].gather([earlier, later]).to_list()
            raise InputError(
                f"{table.title}: rows {table.rows[earlier]} and {table.rows[later]} both have the id "
                f"{ids.examples(keys[later : later + 1])}, but {column.name!r} is {one!r} in one and "
                f"{other!r} in the other. Keep one row or, if a node has several values, add "
                f"--column-kinds '{column.name}=list'."
            )
        yield column.gather(starts)
