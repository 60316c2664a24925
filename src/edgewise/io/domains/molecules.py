"""A table with a column of SMILES strings, as a collection of molecules."""

import gzip
import os
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

import polars as pl

from edgewise.errors import InputError
from edgewise.graph import Graph
from edgewise.io import formats
from edgewise.io.tables import ids, names
from edgewise.io.tables.sources import load, located
from edgewise.io.tables.summary import summarised
from edgewise.io.tables.table import Findings, Table
from edgewise.settings import ReadOptions
from edgewise.wording import count

REASON = "invalid"
GLANCE = 2**16


def table_of(source: Any, options: ReadOptions) -> tuple[Table, str] | None:
    """The table and its column of SMILES, if `source` lists molecules and not edges."""
    if isinstance(source, str | os.PathLike) and formats.suffix(located(source)[0]) == ".smi":
        headed = _mentions_smiles(source) if options.header is None else options.header
        options = replace(options, header=headed, smiles=options.smiles if headed else "1")
    edges = options.nodes or options.edges or options.src or options.dst
    if options.smiles is None and (edges or not _mentions_smiles(source)):
        return None
    table = load(source, options, Findings(), "table")
    if given := table.given("smiles", required=True):
        return table, given
    found = [name for name in table.names if "smiles" in names.words(name)]
    if not found or names.end_pairs(table.names) or names.numbered_pairs(found):
        return None
    if (column := found[0] if len(found) == 1 else names.find("smiles", found)) is None:
        raise InputError(f"{table.title} has SMILES in {' and '.join(found)}. Choose one with --smiles.")
    table.note(f"each row is the molecule in {column!r}; --smiles changes that.")
    return table, column


def read(table: Table, column: str) -> Graph:
    """A graph for each row, in order, with the row's other cells as its `graph_columns`."""
    from edgewise.io.domains import chemistry

    options, smiles = table.options, table.cells[column].cast(pl.String).str.strip_chars()
    if options.nodes or options.features is not None:
        raise InputError("The atoms of molecules have no ids for --nodes or --features to refer to.")
    reasons: list[str | None] = [None] * len(smiles)
    unusual = []

    def parsed() -> Iterator[Any]:
        for row, text in enumerate(smiles):
            try:
                molecule, odd = chemistry.parse(text)
            except chemistry.InvalidSmilesError as error:
                molecule, odd, reasons[row] = None, False, f"The SMILES does not parse: {error}."
                if not options.skip_invalid:
                    raise InputError(
                        f"{table.title}, line {table.rows[row]}: the SMILES {(text or '')[:60]!r} does not "
                        f"parse: {error}. Correct it, or use --skip-invalid."
                    ) from error
            if odd:
                unusual.append(table.rows[row])
            yield molecule

    graph = chemistry.collection(parsed())
    if not graph.n_nodes:
        raise InputError(f"{table.title} has no valid SMILES in {column!r}. Name the column with --smiles.")
    id = table.given("graph_id") or table.given("id") or column
    columns = {id: ids.spelled(table.cells[id]), column: smiles} | table.typed({id, column}).to_dict()
    if skipped := [table.rows[row] for row, reason in enumerate(reasons) if reason]:
        reason = REASON if REASON not in columns else f"{REASON}_smiles"
        columns[reason] = pl.Series(reasons, dtype=pl.String)
        table.note(
            f"{count(len(skipped), 'row')} did not parse, first on line {skipped[0]}; {reason!r} says why."
        )
    if unusual:
        table.note(
            f"kept {count(len(unusual), 'molecule')} with an unusual valence, first on line {unusual[0]}."
        )
    if others := [name for name in table.names if name not in (id, column)]:
        table.note(f"each molecule also has {', '.join(others[:15])}{', ...' * (len(others) > 15)}.")
    table.findings.chose("graph_id", id)
    table.findings.options |= {"smiles": column}
    return summarised(graph.replace(graph_columns=pl.DataFrame(columns)), [table], options, table.findings)


def _mentions_smiles(source: Any) -> bool:
    """A glance at where the column names are, so that a large edge table is not read twice."""
    if not isinstance(source, str | os.PathLike):
        listed = source if isinstance(source, dict) else getattr(source, "column_names", None)
        if isinstance(source, pl.LazyFrame):
            listed = source.collect_schema().names()
        elif isinstance(source, list):
            listed = [key for record in source[:1] if isinstance(record, dict) for key in record]
        return (
            "smiles"
            in " ".join(map(str, getattr(source, "columns", ()) if listed is None else listed)).lower()
        )
    path, seen = located(source)[0], b""
    with suppress(Exception):  # the table reader says what is wrong with the file
        if formats.suffix(path) == ".xlsx":
            with zipfile.ZipFile(path) as book:
                for entry in book.infolist()[:100]:
                    with book.open(entry) as file:
                        seen += file.read(GLANCE) if entry.compress_type <= zipfile.ZIP_DEFLATED else b""
        else:
            with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rb") as file:
                seen = file.read(GLANCE)
                if seen.startswith(b"PAR1"):  # Parquet names its columns at the end
                    file.seek(max(path.stat().st_size - 16 * GLANCE, 0))
                    seen = file.read()
    return b"smiles" in seen.replace(b"\0", b"").lower()
