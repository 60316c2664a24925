"""The LINQS layout (Sen et al., 2008): `NAME.content` describes papers, and `NAME.cites` links them."""

from pathlib import Path

import numpy as np
import polars as pl

from edgewise.errors import InputError
from edgewise.graph import Graph
from edgewise.io.formats.guards import check_cells, parsing
from edgewise.io.formats.parts import features, numbered_lines, read_text
from edgewise.io.formats.records import assembled
from edgewise.settings import ReadOptions


def read(path: Path, options: ReadOptions) -> Graph:
    content, cites = path.with_suffix(".content"), path.with_suffix(".cites")
    with parsing(content, "a LINQS content file"):
        ids, labels, x = _papers(read_text(content, options))
    numbers, lines = numbered_lines(read_text(cites, options))
    cited, citing, more = lines.str.split_exact(" ", 2).struct.unnest()
    if len(bad := numbers.filter(citing.is_null() | more.is_not_null())):
        raise InputError(f"Line {bad[0]} of {cites.name} needs two ids: the cited paper and the citing one.")
    graph = assembled(ids, labels.to_frame(), (citing, cited), pl.DataFrame(height=len(lines)), False)
    check_cells(graph.n_nodes, x.shape[1], x.size)
    if graph.n_nodes > len(x):
        x = np.pad(x, ((0, graph.n_nodes - len(x)), (0, 0)))
    return graph.replace(x=features(x), target=("label",))


def _papers(text: str) -> tuple[pl.Series, pl.Series, np.ndarray]:
    labels, words = {}, []
    for number, line in enumerate(text.split("\n"), 1):
        if not (start := line.split(None, 1)):
            continue
        if len(start) < 2 or len(rest := start[1].rsplit(None, 1)) < 2:
            raise InputError(f"Line {number} needs an id, the features and a class. Complete it.")
        if start[0] in labels:
            raise InputError(f"Line {number} repeats the id {start[0]!r}. Keep one of its lines.")
        labels[start[0]] = rest[1]
        words.append(rest[0])
    if not words:
        raise InputError("It is empty. Get the set again.")
    return pl.Series(list(labels)), pl.Series("label", list(labels.values())), _matrix(words)


def _matrix(lines: list[str]) -> np.ndarray:
    if len(set(map(len, lines))) == 1 and len(lines[0]) % 2:  # the published sets have a digit to a cell
        characters = np.frombuffer("\t".join([*lines, ""]).encode(), np.uint8)
        digits = characters[::2] - np.uint8(ord("0"))
        if digits.max() <= 9 and (characters[1::2] == ord("\t")).all():
            return digits.reshape(len(lines), -1)
    return np.loadtxt(lines, np.float32, comments=None, ndmin=2)
