"""Which row of a grid is the first of its table, and whether that row names the columns."""

import re
from collections import Counter
from collections.abc import Collection
from functools import lru_cache

from edgewise.errors import InputError
from edgewise.io.tables import names
from edgewise.io.tables.blanks import BLANKS
from edgewise.io.tables.table import Table

MATRIX_COLUMNS = 8
PREAMBLE_ROWS = 30
_NINES = str.maketrans("012345678", "9" * 9)

Row = list[str]


def first_row(head: list[Row], rows: list[int]) -> int:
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


def _shapes(cells: Collection[str]) -> set[str]:
    """Their shapes. With every digit as a nine, few cells of a column still differ."""
    return set(map(_shape_of_nines, set("\0".join(cells).translate(_NINES).split("\0")))) if cells else set()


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
        shapes = _shapes(column.difference(BLANKS))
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


def has_header(table: Table, head: list[Row], role: str) -> bool:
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


def has_units(head: list[Row]) -> bool:
    """Whether the second row gives units, such as `kg` or `(m)`, and no id."""
    if len(head) < 3:
        return False
    units = {at: cell for at, cell in enumerate(head[1]) if cell}
    if all(re.fullmatch(r"[(\[]\D*[)\]]|:?---+:?", cell) for cell in units.values()):
        return True
    return not head[1][0] and all(
        not re.search(r"\d", cell) and _shapes([row[at] for row in head[2:] if row[at]]) <= {"9"}
        for at, cell in units.items()
    )
