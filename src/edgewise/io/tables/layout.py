"""Finding the table in a grid of text: its header, and the titles, comments and totals around it."""

import re
from dataclasses import replace

import polars as pl

from edgewise.errors import InputError
from edgewise.io.tables import names, numbers
from edgewise.io.tables.blanks import PADDING
from edgewise.io.tables.delimited import COMMENT
from edgewise.io.tables.header import PREAMBLE_ROWS, Row, first_row, has_header, has_units
from edgewise.io.tables.table import Table
from edgewise.wording import count

HEAD_ROWS = 300
HEAD_COLUMNS = 60
_RULE = r"\+?[-=]{3}[-=+ ]*|\(\d+ ?rows?(?: ?affected)?\)|\d+ ?rows? ?(?:in ?set|selected).*"


def arranged(grid: Table, role: str) -> Table:
    """The grid without anything that is not data, and with its columns named."""
    table, comment = _without_comments(grid)
    table = _without_blanks(_without_rules(table))
    if table.cells.is_empty():
        raise InputError("It is empty. Export it again.")
    head = _head(table)
    start = first_row(head, table.rows.head(HEAD_ROWS).to_list())
    if start:
        table.note(f"the {count(start, 'row')} above row {table.rows[start]} held no data.")
        table = _without_blanks(_from(table, start))
        head = _head(table)
    if has_header(table, head, role):
        given = [(cell or "").strip(PADDING) for cell in table.cells.row(0)]
        table = _named(_without_repeats(table, 2 if has_units(head) else 1), given)
    elif len(comment) == table.cells.width and (names.end_pairs(comment) or names.is_id(comment[0])):
        table = _named(table, comment)
    else:
        table.note("there is no header, so columns are named column_1, column_2 and so on.")
        numbered = {old: f"column_{position}" for position, old in enumerate(table.names, 1)}
        table = replace(table, cells=table.cells.rename(numbered), headed=False)
    return _without_total(
        _without_footer(table if table.headed or role != "edge" else _without_counts(table))
    )


def _head(table: Table) -> list[Row]:
    return [
        [(cell or "").strip(PADDING) for cell in row] for row in table.cells[:HEAD_ROWS, :HEAD_COLUMNS].rows()
    ]


def _from(table: Table, start: int) -> Table:
    return replace(table, cells=table.cells[start:], rows=table.rows[start:])


def _without_comments(table: Table) -> tuple[Table, Row]:
    """Also the cells of the last comment above the table, where SNAP files name their columns."""
    if not table.cells.width:
        return table, []
    first = table.cells.to_series()
    marked = first.str.contains(r"^(?:[#%]|```)").fill_null(False)
    if not marked.any():
        return table, []
    comments = marked.clone().scatter(marked.arg_true(), first.filter(marked).str.contains(COMMENT))
    rest = table.cells.select(
        pl.any_horizontal(pl.lit(False), pl.exclude(first.name).is_not_null())
    ).to_series()
    if first.head(1).str.strip_chars().is_in(["#", "%"]).any() and marked.sum() == 1 and _numbers_rows(first):
        return table, []  # a column called `#`
    if rest.any():  # `#ai` may be a hashtag, but not alone on its row
        comments |= marked & ~rest
    leading = int(marked.arg_min() or 0) if not marked.all() else len(first)
    if comments[:leading].any() or first[leading : leading + 50].str.contains(r"^\d+$").all():
        # Such as `#Nodes: 3`, among other comments or above numbers.
        last = comments[:leading].arg_true().max() if comments[:leading].any() else leading - 1
        comments |= pl.int_range(len(first), eager=True) <= last
    above = (~comments & first.is_not_null()).arg_max() or 0
    named = [cell.lstrip("#% ") for cell in table.cells.row(above - 1) if cell] if above else []
    return table.where(~comments), [cell for cell in named if cell]


def _without_rules(table: Table) -> Table:
    """The lines that database consoles draw around the header and at the end, and their count of rows."""
    height = table.cells.height
    rims = sorted({*range(min(5, height)), *range(max(height - 5, 0), height)})
    lines = {at: "".join(filter(None, table.cells.row(at))).strip() for at in rims}
    rules = [at for at, line in lines.items() if re.fullmatch(_RULE, line)]
    return table.where(pl.repeat(True, height, eager=True).scatter(rules, False)) if rules else table


def _numbers_rows(first: pl.Series) -> bool:
    return (
        bool((first[1:].cast(pl.Int64, strict=False).diff()[1:] == 1).fill_null(False).all())
        and len(first) > 3
    )


def _without_blanks(table: Table) -> Table:
    def filled(column: pl.Series) -> bool:
        return column.null_count() < len(column) and bool(
            (column[0] or "").strip(PADDING) or (column.str.strip_chars(PADDING) != "").any()
        )

    cells = pl.DataFrame([column for column in table.cells if filled(column)])
    if not cells.width:
        return replace(table, cells=cells, rows=table.rows.clear())
    first = cells.to_series()
    # Only rows whose first cell is blank need a closer look.
    if not len(doubtful := (first.is_null() | (first < "!")).arg_true()):
        return replace(table, cells=cells)
    blank = cells[doubtful].select(pl.all_horizontal(pl.all().str.strip_chars(PADDING).fill_null("") == ""))
    keep = pl.repeat(True, len(first), eager=True).scatter(doubtful.filter(blank.to_series()), False)
    return replace(table, cells=cells).where(keep)


def _named(table: Table, given: Row) -> Table:
    named = max((position for position, name in enumerate(given, 1) if name), default=1)
    for column in table.cells[:, named:] if named < len(given) else ():
        if column.count():
            raise InputError(
                f"{table.place(column.is_not_null().arg_true()[0])} has more cells than the header has "
                "names. Put quotes around cells that hold the separator, or name every column. From R, write "
                "it with row.names = FALSE."
            )
    final = names.distinct([given[0].removeprefix("#"), *given[1:]])
    return replace(table, cells=table.cells.rename(dict(zip(table.names, final, strict=True))))


def _without_repeats(table: Table, header_rows: int) -> Table:
    """The rows below the header, leaving out the copies of it that joining files leaves."""
    header, body = table.cells.row(0), _from(table, header_rows)
    if header[0] is None or not (body.cells.to_series() == header[0]).any():
        return body
    same = (
        column.eq_missing(pl.Series([name], dtype=pl.String))
        for column, name in zip(body.cells, header, strict=True)
    )
    return body.where(~pl.select(pl.all_horizontal(same)).to_series())


def _without_counts(table: Table) -> Table:
    """Some edge lists begin with the number of nodes and of edges."""
    first = [cell.strip() for cell in table.cells.row(0) if cell]
    if len(first) != 2 or first[1] != str(table.cells.height - 1):
        return table
    ends = table.cells[:, :2].cast(pl.Int64, strict=False).fill_null(-1).to_numpy()
    if not 0 < ends[1:].max(initial=0) <= ends[0, 0] < ends[0, 1]:
        return table
    table.note(f"row {table.rows[0]} counts the nodes and edges, and was left out.")
    return _from(table, 1)


def _without_footer(table: Table) -> Table:
    """Remarks such as `Source: our database`, alone on the last rows."""
    for _ in range(min(PREAMBLE_ROWS, table.cells.height - 1) if table.cells.width > 1 else 0):
        remark, *others = table.cells.row(-1)
        if any(others) or not re.search(r": |(?: \S+){4}", remark or ""):
            break
        table = _without_last(table, "a remark")
    return table


def _without_last(table: Table, what: str) -> Table:
    table.note(f"row {table.rows[-1]} is {what}, and was left out.")
    return replace(table, cells=table.cells[:-1], rows=table.rows[:-1])


def _without_total(table: Table) -> Table:
    """A last row is a total if it says so, and has blanks or the sum of a column."""
    if table.cells.height < 2:
        return table
    last = [(cell or "").strip() for cell in table.cells.row(-1)]
    if not re.fullmatch(r"(?i)(?:grand )?(?:totals?|sum|summe|gesamt):?", next(filter(None, last), "")):
        return table
    columns = (numbers.plain(column).cast(pl.Float64) for column in table.cells)
    if all(last) and not any(c[-1] and abs(c[:-1].sum() - c[-1]) <= 1e-3 * abs(c[-1]) for c in columns):
        return table
    return _without_last(table, "a total")
