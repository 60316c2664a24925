"""GEXF, Gephi's format, in every version. Colours, sizes and positions of the drawing are left out."""

from pathlib import Path

import numpy as np
import polars as pl

from edgewise.graph import Graph
from edgewise.io.formats.markup import Declared, Document, columns, typed
from edgewise.io.formats.records import assembled, table
from edgewise.settings import ReadOptions

# The attributes that are written in a node's or an edge's own tag.
OWN = {"node": ("label", "start", "end"), "edge": ("label", "start", "end", "timestamp", "kind", "weight")}


def read(path: Path, options: ReadOptions) -> Graph:
    document, changing = Document(path, "gexf"), set[str]()
    values, declared = document.all("attvalue"), _declared(document)
    keys, older_keys, texts = document.attributes(values, "for", "id", "value")

    def described(level: str, *wanted: str) -> tuple[list[pl.Series], pl.DataFrame]:
        """The ids and these other fields of a level's elements, and their attributes."""
        elements = document.all(level)
        fields = {each.name: each for each in document.attributes(elements, "id", *wanted, *OWN[level])}
        fields["label"] = fields["label"].set(fields["label"] == fields["id"], None)
        found = {
            name: typed(fields[name], "double") if name == "weight" else fields[name] for name in OWN[level]
        }
        found = table(found.values(), len(elements)).to_dict()
        owners = document.owners(values, elements, levels=2)
        for column, given in columns(
            keys.fill_null(older_keys), texts, owners, len(elements), declared[level]
        ):
            name, times = column.name, np.bincount(given, minlength=len(elements))
            if times.max(initial=0) > 1:
                changing.add(name)
            if name in found:  # a listed value comes before the tag's, and that before a default
                listed = pl.Series(times > 0) | found[name].is_null()
                column = pl.select(pl.when(listed).then(column).otherwise(found[name])).to_series()
            found[name] = column
        found.pop("networkx_key", None)
        return [fields[name] for name in ("id", *wanted)], table(found.values(), len(elements))

    (ids,), nodes = described("node")
    (_, *ends, direction), edges = described("edge", "source", "target", "type")
    usual = document.attributes(document.all("graph"), "defaultedgetype")[0].drop_nulls().last()
    graph = assembled(ids, nodes, ends, edges, (direction.fill_null(usual or "") == "directed").to_numpy())
    notes = (f"{name!r} changes over time. Its last listed value was taken." for name in sorted(changing))
    return graph.replace(notes=(*graph.notes, *notes))


def _declared(document: Document) -> dict[str, dict[str, Declared]]:
    """By level, what each key stands for."""
    declared = {level: {"weight": Declared("weight", "double")} for level in OWN}
    attributes = document.all("attribute")
    fields = document.attributes(attributes, "id", "title", "type")
    fields += [
        document.inner_texts(attributes, "default"),
        *document.attributes(document.parent[attributes], "class"),
    ]
    for id, title, kind, default, of in zip(*fields, strict=True):
        declared["edge" if of == "edge" else "node"][id] = Declared(
            title or id, (kind or "").lower(), default
        )
    return declared
