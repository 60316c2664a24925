"""GML, the Graph Modelling Language (Himsolt). Nested attributes, such as `graphics`, are left out.

A file is pairs of a key and a value, where a value may be `[`, more pairs and `]`.
"""

import html
import re
from itertools import islice
from pathlib import Path

import numpy as np
import polars as pl

from edgewise.errors import InputError
from edgewise.graph import Graph
from edgewise.io.formats.parts import read_text
from edgewise.io.formats.records import assembled, grouped, named_by_label, narrowed, spread, table
from edgewise.io.lookup import positions
from edgewise.settings import ReadOptions

TOKEN = r'[\[\]]|"[^"]*"?|#.*|[^\s\[\]"]+'


class _Pairs:
    """The pairs of a file in order. `depth` counts the brackets around each."""

    def __init__(self, text: str) -> None:
        self._text = text
        tokens = pl.Series([text]).str.extract_all(TOKEN).explode(empty_as_null=False)
        opens, closes = (tokens == "[").to_numpy(), (tokens == "]").to_numpy()
        depth = np.cumsum(opens.view(np.int8) - closes, dtype=np.int32)
        paired = ~(closes | tokens.str.starts_with("#").to_numpy())
        places = np.flatnonzero(paired)
        self._at, of_values = places[::2], places[1::2]
        # A bracket may close only where a key could come.
        self.refuse_tokens(np.flatnonzero(depth < 0), "a bracket that was never opened is closed")
        between = self._at[: len(of_values)]
        self.refuse(
            np.flatnonzero(depth[of_values] - opens[of_values] != depth[between]), "a value is missing"
        )
        if len(places) % 2 or depth[-1:].any():
            raise InputError("It ends within a list or a text, so it is not whole GML. Export it again.")
        self.keys, self.values = tokens.gather(self._at), tokens.gather(of_values)
        self.depth, self.opens = depth[self._at], opens[of_values]
        self.refuse(self.keys.str.contains(r'^[-+.\d"\[]').arg_true().to_numpy(), "a value has no key")

    def lists(self, key: str, depth: int) -> np.ndarray:
        return np.flatnonzero(self.opens & (self.depth == depth) & (self.keys == key).to_numpy())

    def attributes(self, lists: np.ndarray) -> dict[str, pl.Series]:
        """The plain values in these lists of the graph, as they are spelled."""
        place = np.full(len(self.depth), -1)
        place[lists] = np.arange(len(lists))
        owners = place[np.maximum.accumulate(np.arange(len(place)) * (self.depth == 1))]
        own = np.flatnonzero((owners >= 0) & (self.depth == 2) & ~self.opens)
        return {
            key: spread(self.values.gather(own[rows]), owners[own[rows]], len(lists)).alias(key)
            for key, rows in grouped(self.keys.gather(own), len(lists))
        }

    def refuse(self, pairs: np.ndarray, cause: str) -> None:
        self.refuse_tokens(self._at[pairs], cause)

    def refuse_tokens(self, tokens: np.ndarray, cause: str) -> None:
        for token in islice(re.finditer(TOKEN, self._text), tokens[0], None) if len(tokens) else ():
            line = self._text.count("\n", 0, token.start()) + 1
            raise InputError(f"On line {line}, {cause}. Correct it, or name its format with --format.")


def read(path: Path, options: ReadOptions) -> Graph:
    pairs = _Pairs(read_text(path, options))
    if len(graphs := pairs.lists("graph", 0)) > 1:
        raise InputError("It holds several graphs. Save each as a file, and give their folder.")
    if not len(graphs):
        raise InputError("It has no `graph [`, so it is not GML. Name its format with --format.")
    nodes, edges = pairs.lists("node", 1), pairs.lists("edge", 1)
    of_nodes, of_edges = pairs.attributes(nodes), pairs.attributes(edges)
    ids, *ends = (
        _typed(found.pop(key, pl.Series(dtype=pl.String).clear(len(lists))), as_ids=True)
        for found, lists, key in (
            (of_nodes, nodes, "id"),
            (of_edges, edges, "source"),
            (of_edges, edges, "target"),
        )
    )
    if unnamed := ids.has_nulls():  # which a node without edges may be
        ids = ids.cast(pl.String).fill_null('"' + pl.int_range(len(ids), eager=True).cast(pl.String))
    node_columns = table(map(_typed, of_nodes.values()), len(nodes))
    columns = table((_typed(each) for key, each in of_edges.items() if key not in ("id", "key")), len(edges))
    directed = pairs.values.filter((pairs.keys == "directed") & pl.Series(pairs.depth == 1)).last() == "1"
    graph = assembled(ids, node_columns, ends, columns, directed)
    if graph.n_nodes > ids.n_unique():
        src, dst = (positions(end.cast(pl.String), ids.cast(pl.String)) for end in ends)
        pairs.refuse(edges[np.minimum(src, dst) < 0], "an edge names a node that is not listed")
    weighted = "value" in columns and columns["value"].dtype.is_numeric() and "weight" not in columns
    # Newman's files and Gephi call the weight `value`.
    graph = graph.replace(ids=None if unnamed else graph.ids, reading={"weight": "value"} if weighted else {})
    return named_by_label(graph, options)


def _typed(spelled: pl.Series, as_ids: bool = False) -> pl.Series:
    for dtype in (pl.Int64,) if as_ids else (pl.Int64, pl.Float64):
        numbers = spelled.cast(dtype, strict=False)
        if numbers.null_count() == spelled.null_count():
            return numbers if dtype == pl.Int64 else narrowed(numbers.fill_nan(None))
    texts = spelled.str.strip_chars('"')
    if len(escaped := texts.str.contains("&", literal=True).arg_true()):
        plain = [
            re.sub(r"&#?\w{1,32};", lambda e: html.unescape(e[0]), text) for text in texts.gather(escaped)
        ]
        texts = texts.scatter(escaped, plain)
    return texts.set(texts == "", None)
