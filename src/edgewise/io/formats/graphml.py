"""GraphML. Nested graphs, such as yEd's groups, are flattened."""

from pathlib import Path

import numpy as np
import polars as pl

from edgewise.errors import InputError
from edgewise.graph import Graph
from edgewise.io.formats.markup import MAX_DEPTH, Declared, Document, columns, typed
from edgewise.io.formats.records import assembled, table
from edgewise.settings import ReadOptions


def read(path: Path, options: ReadOptions) -> Graph:
    document = Document(path, "graphml")
    graphs, nodes, edges, data = map(document.all, ("graph", "node", "edge", "data"))
    if len(document.all("hyperedge")):
        raise InputError("It has hyperedges. Make each one a node, with an edge to each member.")
    if np.count_nonzero(document.owners(graphs, graphs, MAX_DEPTH) < 0) > 1:
        raise InputError("It holds several graphs. Save each as a file, and give their folder.")
    (keys,), texts, declared = document.attributes(data, "key"), document.texts(data), _keys(document)

    def described(level: str, elements: np.ndarray) -> pl.DataFrame:
        found = columns(keys, texts, document.owners(data, elements), len(elements), declared[level])
        return table((values for values, _ in found), len(elements))

    node_columns = described("node", nodes)
    if any(key.name is None for key in declared["node"].values()):
        node_columns = _with_drawn_labels(node_columns, document.inner_texts(nodes, "NodeLabel", MAX_DEPTH))
    *ends, said = document.attributes(edges, "source", "target", "directed")
    usual = np.append(document.attributes(graphs, "edgedefault")[0].eq_missing("directed"), False)
    one_way = pl.Series(usual[document.owners(edges, graphs, MAX_DEPTH)])
    if said.count():
        one_way = typed(said, "boolean").fill_null(one_way)
    (ids,) = document.attributes(nodes, "id")
    return assembled(ids, node_columns, ends, described("edge", edges), one_way.to_numpy())


def _keys(document: Document) -> dict[str, dict[str, Declared]]:
    """By level, what each key stands for. Those of yEd's drawing have no name."""
    keys, declared = document.all("key"), {"node": dict[str, Declared](), "edge": {}}
    fields = document.attributes(keys, "id", "for", "attr.name", "attr.type", "yfiles.type")
    for id, of, name, kind, drawing, default in zip(
        *fields, document.inner_texts(keys, "default"), strict=True
    ):
        for level, known in declared.items():
            applies = of in (level, "all", None)
            if applies or id not in known:
                known[id] = Declared(
                    name or (None if drawing else id), kind or "", default if applies else None
                )
    return declared


def _with_drawn_labels(nodes: pl.DataFrame, labels: pl.Series) -> pl.DataFrame:
    """yEd keeps the text of a node in its drawing."""
    if not labels.count():
        return nodes
    return nodes.with_columns(label=nodes["label"].fill_null(labels) if "label" in nodes else labels)
