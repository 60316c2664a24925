"""Pajek networks: vertices, then sections of arcs, edges, lists or a matrix."""

import re
import tempfile
import warnings
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from edgewise.errors import InputError
from edgewise.graph import EdgeTable, Graph
from edgewise.io.formats.guards import check_claim
from edgewise.io.formats.parts import read_text
from edgewise.io.formats.records import column, named_by_label, narrowed, table, with_reverses
from edgewise.settings import ReadOptions

MAX_SECTIONS = 200
_NO_LINKS = pl.DataFrame(schema={"src": pl.Int64, "dst": pl.Int64, "one_way": pl.Boolean})
SECTION = re.compile(r"^[ \t]*\*(\w+)(.*)", re.MULTILINE)


def read(path: Path, options: ReadOptions) -> Graph:
    text = read_text(path, options)
    last = text.find("\n", max(text.rfind("*"), 0)) % (
        len(text) + 1
    )  # the search would be slow over the rest
    before, *pieces = SECTION.split(text[:last])
    pieces[-1:] = [piece + text[last:] for piece in pieces[-1:]]
    sections, line = [], before.count("\n")
    for word, rest, body in zip(pieces[::3], pieces[1::3], pieces[2::3], strict=True):
        if word.lower() != "network":
            sections.append((word.lower(), rest, body, line))
        line += body.count("\n")
    if not sections or sections[0][0] != "vertices" or not re.fullmatch(r"(\s+\d+){1,2}\s*", sections[0][1]):
        raise InputError("It does not start with `*Vertices` and their count. Name its format with --format.")
    if len(sections) > MAX_SECTIONS:
        raise InputError(f"It has more than {MAX_SECTIONS} sections. Give its edges as a table.")
    (_, counts, listed, line), *links = sections
    links = [section for section in links if re.search(r"(?m)^[^\S\n]*[^%\s]", section[2])]
    n, *first_mode = map(int, counts.split())
    check_claim(n, "vertices", len(text))

    # igraph takes the direction of a whole file from one section, so it gets them one at a time.
    labels = _attribute(_parse("\n" * line + f"*Vertices{counts}{listed}").vs, "name").alias("label")
    columns = pl.concat([_NO_LINKS, *(_links(counts, *section) for section in links)], how="diagonal_relaxed")
    src, dst, one_way = (columns.drop_in_place(name).to_numpy() for name in _NO_LINKS.columns)
    if "kind" in columns and (columns["kind"] == columns["kind"].first()).all():
        columns = columns.drop("kind")
    rows = EdgeTable(src, dst, n, columns=columns if columns.width else None)
    graph = Graph(
        with_reverses(rows, ~one_way) if one_way.any() else rows,
        ids=pl.Series("id", np.arange(1, n + 1)),
        columns=labels.to_frame() if labels.count() else None,
        directed=bool(one_way.any()),
        types={"first": range(first_mode[0]), "second": range(first_mode[0], n)} if first_mode else {},
    )
    return named_by_label(graph, options)


def _links(counts: str, word: str, relation: str, body: str, line: int) -> pl.DataFrame:
    if word not in ("arcs", "edges", "arcslist", "edgeslist", "matrix"):
        raise InputError(
            f"Line {line + 1} starts a section *{word}, which is no part of a network. Remove it."
        )
    links, one_way = _plain_links(body, counts.split()) if word in ("arcs", "edges") else None, word == "arcs"
    if links is None:
        parsed = _parse(f"*Vertices{counts}" + "\n" * max(line, 1) + f"*{word}{body}")
        ends = np.array(parsed.get_edgelist(), np.int64).reshape(-1, 2)
        links = [pl.Series("src", ends[:, 0]), pl.Series("dst", ends[:, 1]), _attribute(parsed.es, "weight")]
        one_way = parsed.is_directed()
    src, dst, weight = links
    kind = re.sub(r'^:\s*\d+\s*"(.+)"$', r"\1", relation.strip()).lstrip(":")
    found = table([narrowed(weight)], len(src))
    return found.with_columns(src, dst).with_columns(one_way=one_way, kind=pl.lit(kind))


def _plain_links(body: str, counts: list[str]) -> list[pl.Series] | None:
    """Lines of two ends and perhaps a weight, which Polars reads far faster. None for anything else."""
    schema = {"src": pl.Int64, "dst": pl.Int64, "weight": pl.Float64}
    with suppress(pl.exceptions.PolarsError):
        src, dst, weight = pl.read_csv(
            body.strip().encode(),
            has_header=False,
            schema=schema,
            separator=" ",
            quote_char=None,
            missing_columns="insert",
        )
        listed = all(end.is_between(1, int(counts[0])).all(ignore_nulls=False) for end in (src, dst))
        if listed and len(counts) == 1:
            return [src - 1, dst - 1, weight.fill_nan(None)]
    return None


def _parse(text: str) -> Any:
    import igraph

    # It reads only real files, warns of the drawing attributes that it skips, and stops at a blank line.
    with tempfile.TemporaryFile() as file, warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        file.write(re.sub(r"(?m)^[^\S\n]*$", "%", text).encode() + b"\n")
        file.seek(0)
        try:
            return igraph.Graph.Read_Pajek(file)
        except igraph.InternalError as error:
            raise ValueError(re.sub(r"^Error at \S+ | -- .*", "", str(error))) from error


def _attribute(items: Any, name: str) -> pl.Series:
    """Of igraph's nodes or edges, where a missing text is empty."""
    values = items[name] if name in items.attributes() else [None] * len(items)
    return column(name, [None if value == "" else value for value in values])
