"""GEXF, Gephi's format, in every version. Colours, sizes and positions of the drawing are left out."""

from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

from edgewise.graph import Graph
from edgewise.io.formats.markup import events, typed
from edgewise.io.formats.records import Records
from edgewise.settings import ReadOptions

Declared = dict[str | None, tuple[str, str]]
OWN = {
    "node": {"label": "", "start": "", "end": ""},
    "edge": {"label": "", "start": "", "end": "", "timestamp": "", "kind": "", "weight": "double"},
}


def read(path: Path, options: ReadOptions) -> Graph:
    declared: dict[str, Declared] = {"node": {}, "edge": {}}
    defaults: dict[str, dict[str, Any]] = {"node": {}, "edge": {}}
    records, level, direction, changing = Records(), "node", "undirected", set[str]()
    for event, element in events(path, "gexf"):
        match event, element.tag:
            case "start", "graph":
                direction = element.get("defaultedgetype", direction)
            case "start", "attributes":
                level = "edge" if element.get("class") == "edge" else "node"
            case "end", "attribute":
                name, kind = element.get("title") or element.get("id", ""), element.get("type", "").lower()
                declared[level][element.get("id")] = name, kind
                defaults[level][name] = typed(element.findtext("default"), kind, name)
            case "end", "node":
                records.node(element.get("id"), _attributes(element, declared["node"], changing))
                element.clear()
            case "end", "edge":
                attributes = _attributes(element, declared["edge"], changing)
                one_way = element.get("type", direction) == "directed"
                records.edge(element.get("source"), element.get("target"), attributes, one_way)
                element.clear()
    graph = records.graph(defaults)
    notes = (f"{name!r} changes over time. Its last listed value was taken." for name in sorted(changing))
    return graph.replace(notes=(*graph.notes, *notes))


def _attributes(element: Element, declared: Declared, changing: set[str]) -> dict[str, Any]:
    given = {}
    for value in element.iterfind("attvalues/attvalue"):
        key = value.get("for", value.get("id"))
        name, kind = declared.get(key, (str(key), "double" if key == "weight" else ""))
        if name in given:
            changing.add(name)
        given[name] = typed(value.get("value"), kind, name)
    given.pop("networkx_key", None)
    kinds = OWN[element.tag]
    own = {name: typed(text, kinds[name], name) for name, text in element.items() if name in kinds}
    if own.get("label") == element.get("id"):
        own.pop("label", None)
    return {name: own[name] for name in kinds if own.get(name) is not None} | given
