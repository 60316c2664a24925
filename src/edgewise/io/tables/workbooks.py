"""A sheet of a workbook as a grid of text."""

import re
from pathlib import Path
from typing import Any

import polars as pl

from edgewise.errors import InputError, unknown
from edgewise.io.formats.guards import check_cells, open_zip
from edgewise.io.tables import names

_CELL = r"""\br\s*=\s*["'][A-Za-z]+\d+"""


def read(path: Path, sheet: str | None, role: str) -> tuple[pl.DataFrame, str]:
    """The cells and the name of `sheet`, or of the sheet named for the role, or of the first with a table."""
    import fastexcel

    _check_extent(path)
    book = fastexcel.read_excel(path.read_bytes())
    sheets = book.sheet_names
    if sheet is not None:
        numbered = {str(position): name for position, name in enumerate(sheets, 1)}
        if not (found := names.find(sheet, sheets) or numbered.get(sheet)):
            raise InputError(f"{path.name}: {unknown('sheet', sheet, sheets)}")
        return _cells(book, found), found
    for name in sorted(sheets, key=lambda name: role not in name.lower()):
        cells = _cells(book, name)
        if cells.width > 1 and cells.height > 1:
            return cells, name
    return _cells(book, sheets[0]), sheets[0]


def _cells(book: Any, sheet: str) -> pl.DataFrame:
    text, exact = (
        book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes=dtype, schema_sample_rows=1).to_polars()
        for dtype in ("string", "float")
    )
    # As text, a number is rounded to nine decimals.
    return pl.DataFrame(
        {
            str(position): number.cast(pl.String).zip_with(
                (cell.cast(pl.Float64, strict=False) != number).fill_null(False), cell
            )
            for position, (cell, number) in enumerate(zip(text, exact, strict=True))
        }
    )


def _check_extent(path: Path) -> None:
    """The parser allocates the rectangle around a sheet's cells, which one stray cell can make huge."""
    with open_zip(path) as archive:
        for entry in archive.infolist():
            if re.search(r"\.(?:png|jpe?g|emf|bin)$", entry.filename):
                continue
            found = pl.Series([archive.read(entry).decode(errors="replace")]).str.extract_all(_CELL)[0]
            if len(found):
                letters = found.str.extract(r"([A-Za-z]+)\d+$").str.to_uppercase().unique()
                last = max(letters, key=lambda name: (len(name), name))[:8]
                width = sum((ord(letter) - 64) * 26**place for place, letter in enumerate(reversed(last)))
                height = found.str.extract(r"(\d+)$").cast(pl.Float64).max()
                try:
                    check_cells(int(height), width, len(found))
                except InputError as error:
                    raise InputError(
                        f"A sheet reaches to {last}{height:.0f} but is nearly empty. Delete its stray cells."
                    ) from error
