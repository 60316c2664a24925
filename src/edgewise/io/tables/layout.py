"""Finding the table in a grid of text: its header, and the titles, comments and totals around it."""

import re
from collections import Counter
from dataclasses import replace
from functools import lru_cache

import polars as pl

from edgewise.errors import InputError
from edgewise.io.lookup import starting
from edgewise.io.tables import names, numbers
from edgewise.io.tables.delimited import COMMENT
from edgewise.io.tables.table import Table
from edgewise.io.tables.values import BLANKS, PADDING
from edgewise.wording import count

PREAMBLE_ROWS = 30
HEAD_ROWS = 300
HEAD_COLUMNS = 60
MATRIX_COLUMNS = 8
_RULE = r"\+?[-=]{3}[-=+ ]*|\(\d+ ?rows?(?: ?affected)?\)|\d+ ?rows? ?(?:in ?set|selected).*"

_NINES = str.maketrans("012345678", "9" * 9)

Row = list[str]


def arranged(grid: Table, role: str) -> Table:
    """The grid without anything that is not data, and with its columns named."""
    table, comment = _without_comments(grid)
    table = _without_blanks(_without_rules(table))
    if table.cells.is_empty():
        raise InputError("It is empty. Export it again.")
    head = _head(table)
    start = _start(head, table.rows.head(HEAD_ROWS).to_list())
    if start:
        table.note(f"the {count(start, 'row')} above row {table.rows[start]} held no data.")
        table = _without_blanks(_from(table, start))
        head = _head(table)
    if _has_header(table, head, role):
        given = [(cell or "").strip(PADDING) for cell in table.cells.row(0)]
        table = _named(_without_repeats(table, 2 if _has_units(head) else 1), given)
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
    marked = (starting(first, "#") | starting(first, "%") | starting(first, "```")).fill_null(False)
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


def _start(head: list[Row], rows: list[int]) -> int:
    """The first row of the table proper, below any title, export details or row of group names."""
    filled = [sum(map(bool, row)) for row in head]
    width = max(Counter(filled[len(filled) // 2 :]).most_common(2), key=lambda pair: (pair[1], pair[0]))[0]
    for at, row in enumerate(head[:6]):
        below = [other for other in head[at + 1 :] if other != row]
        if names.end_pairs(row, clear=True) and _is_wordy(row) and _evidence(row, below) > 3:
            return at
    start = 0
    for at, row in enumerate(head[:PREAMBLE_ROWS]):
        parted = at > 0 and rows[at] > rows[at - 1] + 1
        named = _is_wordy(row) and len(set(row) - {""}) == filled[at] >= max(width - (not row[0]), 2)
        if named and _evidence(row, head[at + 1 :]) > 0:
            narrower = all(size < filled[at] for size in filled[:at])
            if narrower or parted or (_is_wordy(head[at - 1]) and len(set(head[at - 1])) < len(row)):
                return at
        if filled[at] > 1 and all(filled[i] == 1 and " " in "".join(head[i]) for i in range(at)):
            start = at
        if named and filled[at] >= max(width, 3):
            break  # what follows is data, or a header with no more to say for it than this row
    return start


def _shape(cell: str) -> str:
    """`9` for any number, and otherwise the cell with its runs of digits as `9` and of letters as `a`."""
    return _shape_of_nines(cell.translate(_NINES))


@lru_cache(1024)
def _shape_of_nines(cell: str) -> str:
    if re.fullmatch(r"[-+−(]?\W?\d[\d.,' \xa0\u202f]*(?:[eE][-+]?\d+)?\)?|[-+]?\.\d+", cell):
        return "9"
    return re.sub(r"[^\W\d]+", "a", re.sub(r"\d+", "9", cell[:80]))


def _is_wordy(row: Row) -> bool:
    return any(row) and all(re.search(r"[^\W\d]", cell) and _shape(cell) != "9" for cell in row if cell)


def _evidence(row: Row, below: list[Row]) -> float:
    """Positive if `row` looks like names for the rows below, and negative if it looks like one of them."""
    seen = set[str]().union(*below)
    score = 3.0 * bool(names.end_pairs(row))
    for position, cell in enumerate(row):
        if not cell or cell in BLANKS:
            continue
        column = {other[position] for other in below}
        shapes = set(map(_shape, column.difference(BLANKS)))
        shape = _shape(cell)
        if shape == "9" or cell in column:
            score -= 1
        elif (shapes and all("9" in other for other in shapes) and "9" not in shape) or shapes == {"9"}:
            score += 3
        elif cell in seen or (shape in shapes and "9" in shape and not names.is_heading(cell)):
            score -= 1
        elif names.is_heading(cell):
            score += 0.5 if shape in shapes and "9" in shape else 2
    return score


def _has_header(table: Table, head: list[Row], role: str) -> bool:
    options, first, below = table.options, head[0], head[1:]
    if names.end_pairs(first, clear=True):
        below = [row for row in below if row != first]
    if options.header is not None:
        return options.header
    asked = {
        name.casefold()
        for each in (options.id, options.src, options.dst)
        for name in re.split("[,=]", each or "")
    }
    if any(cell.casefold() in asked for cell in first if cell and not cell.isdigit()):
        return True
    if table.cells.width >= MATRIX_COLUMNS and below and _names_readings(first, below):
        return True
    if not first[0] and all(first[1:]) and len(first) > 2 and below and all(row[0] for row in below):
        return True  # the unnamed index of a pandas frame
    if not re.search(r"\d", first[0]) and first[0] not in {cell for row in below for cell in row}:
        years = len(first) > 2 and all(re.fullmatch(r"(?:19|20)\d\d", cell) for cell in first[1:])
        if role != "edge" and (names.is_id(first[0]) or (years and first[1:] == sorted(set(first[1:])))):
            return True
    if role == "edge" and table.cells.width > 3 and _is_ragged(head):
        return False
    if role == "edge" and len(first) <= 3 and any(_shape(cell) == "9" for cell in first[:2]):
        return False
    if score := _evidence(first, below):
        return score > 0
    if not below:
        return role != "edge"
    ends = table.cells[1:5000, :2].rows()
    seen = Counter(cell for row in ends for cell in row)
    # Neither cell of the first row comes again, which is true of no other row.
    recurring = len(ends) >= 50 and all(any(seen[cell] > 1 for cell in row) for row in ends)
    cased = all(first[0].islower() != row[0].islower() for row in below) and len(below) > 2
    if role != "edge" or recurring or cased or names.numbered_pairs(first) or len(first) > 3:
        return True
    raise InputError(
        f"Row {table.rows[0]} ({', '.join(first)}) could be column names or the first edge. "
        "Say which with --header or --no-header."
    )


def _is_ragged(head: list[Row]) -> bool:
    """Whether rows run past the first one by varying lengths, as adjacency lists do."""
    lengths = [sum(map(bool, row)) for row in head]
    return len({length for length in lengths if length > lengths[0]}) > 1 and not any(
        map(names.is_heading, head[0])
    )


def _names_readings(first: Row, below: list[Row]) -> bool:
    """Whether distinct whole numbers stand above decimals, as sensor ids or column numbers do."""
    if not all(cell.isdigit() for cell in first) or len(set(first)) < len(first):
        return False
    counting = first == [str(position) for position in range(len(first))]
    return counting or all(any("." in row[position] for row in below) for position in range(len(first)))


def _has_units(head: list[Row]) -> bool:
    """Whether the second row gives units, such as `kg` or `(m)`, and no id."""
    if len(head) < 3:
        return False
    numeric = [all(_shape(row[at]) == "9" for row in head[2:] if row[at]) for at in range(len(head[1]))]
    units = [(cell, number) for cell, number in zip(head[1], numeric, strict=True) if cell]
    bracketed = all(re.fullmatch(r"[(\[]\D*[)\]]|:?---+:?", cell) for cell, _ in units)
    return bracketed or (
        not head[1][0] and all(number and not re.search(r"\d", cell) for cell, number in units)
    )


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
