"""Pajek networks: vertices, then sections of arcs, edges, lists or a matrix."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from edgewise.errors import InputError
from edgewise.graph import EdgeTable, Graph
from edgewise.io.formats.guards import check_claim
from edgewise.io.formats.parts import read_text
from edgewise.io.formats.records import named_by_label, with_reverses
from edgewise.io.formats.through_igraph import attributes, parse
from edgewise.settings import ReadOptions

MAX_SECTIONS = 200
SECTION = re.compile(r"^[ \t]*\*(\w+)(.*)", re.MULTILINE)


def read(path: Path, options: ReadOptions) -> Graph:
    text = read_text(path, options)
    before, *pieces = SECTION.split(text)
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
    nodes = attributes(_parse("\n" * line + f"*Vertices{counts}{listed}").vs)
    nodes = nodes.rename({"name": "label"}, strict=False).select(
        pl.selectors.by_name("label", require_all=False)
    )
    table = pl.concat([_NO_LINKS, *(_links(counts, *section) for section in links)], how="diagonal_relaxed")
    src, dst, one_way = (table.drop_in_place(name).to_numpy() for name in _NO_LINKS.columns)
    if "kind" in table and table["kind"].n_unique() == 1:
        table = table.drop("kind")
    rows = EdgeTable(src, dst, n, columns=table if table.width else None)
    graph = Graph(
        with_reverses(rows, ~one_way) if one_way.any() else rows,
        ids=pl.Series("id", np.arange(1, n + 1)),
        columns=nodes if nodes.width else None,
        directed=bool(one_way.any()),
        types={"first": range(first_mode[0]), "second": range(first_mode[0], n)} if first_mode else {},
    )
    return named_by_label(graph, options)


_NO_LINKS = pl.DataFrame(schema={"src": pl.Int64, "dst": pl.Int64, "one_way": pl.Boolean})


def _parse(text: str) -> Any:
    """igraph would end the network at a blank line, so each becomes a comment."""
    return parse(re.sub(r"(?m)^[^\S\n]*$", "%", text), "Read_Pajek")


def _links(counts: str, word: str, relation: str, body: str, line: int) -> pl.DataFrame:
    if word not in ("arcs", "edges", "arcslist", "edgeslist", "matrix"):
        raise InputError(
            f"Line {line + 1} starts a section *{word}, which is no part of a network. Remove it."
        )
    parsed = _parse(f"*Vertices{counts}" + "\n" * max(line, 1) + f"*{word}{body}")
    src, dst = np.array(parsed.get_edgelist(), np.int64).reshape(-1, 2).T
    return pl.DataFrame({"src": src, "dst": dst}).with_columns(
        *(values for values in attributes(parsed.es) if values.name == "weight"),
        one_way=parsed.is_directed(),
        kind=pl.lit(re.sub(r'^:\s*\d+\s*"(.+)"$', r"\1", relation.strip()).lstrip(":")),
    )
