"""The LINQS layout (Sen et al., 2008): `NAME.content` describes papers, and `NAME.cites` links them."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from edgewise.errors import InputError
from edgewise.graph import Graph
from edgewise.io.formats.guards import check_cells, parsing
from edgewise.io.formats.parts import features, read_text
from edgewise.io.formats.records import assembled
from edgewise.settings import ReadOptions


def read(path: Path, options: ReadOptions) -> Graph:
    content, cites = path.with_suffix(".content"), path.with_suffix(".cites")
    labels, words = {}, []
    with parsing(content, "a LINQS content file"):
        for number, line in _lines(content, options):
            if len(line.split(None, 2)) < 3:
                raise InputError(f"Line {number} needs an id, the features and a class. Complete it.")
            id, rest = line.split(None, 1)
            values, label = rest.rsplit(None, 1)
            if id in labels:
                raise InputError(f"Line {number} repeats the id {id!r}. Keep one of its lines.")
            labels[id] = label
            words.append(values)
        if not words:
            raise InputError("It is empty. Get the set again.")
        x = np.loadtxt(words, np.float32, comments=None, ndmin=2)
    ends = (
        pl.Series([read_text(cites, options)])
        .str.split("\n")
        .explode(empty_as_null=True)
        .str.extract_all(r"\S+")
    )
    counts = ends.list.len()
    if len(bad := (~counts.is_in([0, 2])).arg_true()):
        raise InputError(
            f"Line {bad[0] + 1} of {cites.name} needs two ids: the cited paper and the citing one."
        )
    cited, citing = (ends.filter(counts == 2).list.get(k) for k in range(2))
    nodes = pl.DataFrame({"label": list(labels.values())})
    graph = assembled(pl.Series(list(labels)), nodes, (citing, cited), pl.DataFrame(height=len(cited)), False)
    check_cells(graph.n_nodes, x.shape[1], x.size)
    return graph.replace(x=features(np.pad(x, ((0, graph.n_nodes - len(x)), (0, 0)))), target=("label",))


def _lines(path: Path, options: ReadOptions) -> Iterator[tuple[int, str]]:
    lines = enumerate(read_text(path, options).split("\n"), 1)
    return ((number, line) for number, line in lines if line.strip())
