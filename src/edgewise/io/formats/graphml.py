"""GraphML. Nested graphs, such as yEd's groups, are flattened."""

from pathlib import Path
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element

from edgewise.errors import InputError
from edgewise.graph import Graph
from edgewise.io.formats.markup import events, typed
from edgewise.io.formats.records import Records
from edgewise.settings import ReadOptions


class Key(NamedTuple):
    name: str | None
    kind: str


def read(path: Path, options: ReadOptions) -> Graph:
    keys: dict[str | None, Key] = {}
    defaults: dict[str, dict[str, Any]] = {"node": {}, "edge": {}}
    directed: list[bool] = []  # for each graph that is open
    records, graphs = Records(), 0
    for event, element in events(path, "graphml"):
        match event, element.tag:
            case "end", "key":
                key = keys[element.get("id")] = _key(element)
                for level, values in defaults.items():
                    if key.name and element.get("for", "all") in (level, "all"):
                        values[key.name] = typed(element.findtext("default"), key.kind, key.name)
            case "start", "graph":
                graphs += not directed
                directed.append(element.get("edgedefault") == "directed")
            case "end", "graph":
                directed.pop()
            case "end", "node":
                records.node(element.get("id"), _attributes(element, keys))
                element.clear()
            case "end", "edge":
                one_way = typed(element.get("directed"), "boolean", "directed")
                ends = element.get("source"), element.get("target")
                records.edge(*ends, _attributes(element, keys), directed[-1] if one_way is None else one_way)
                element.clear()
            case "start", "hyperedge":
                raise InputError("It has hyperedges. Make each one a node, with an edge to each member.")
        if graphs > 1:
            raise InputError("It holds several graphs. Save each as a file, and give their folder.")
    return records.graph(defaults)


def _key(element: Element) -> Key:
    drawing = any(name.startswith("yfiles") for name in element.attrib)
    return Key(element.get("attr.name", None if drawing else element.get("id")), element.get("attr.type", ""))


def _attributes(element: Element, keys: dict[str | None, Key]) -> dict[str, Any]:
    attributes = {}
    for data in element.findall("data"):
        name, kind = keys.get(id := data.get("key")) or Key(id, "")
        if name:
            attributes[name] = typed(data.text, kind, name)
        elif label := data.findtext(".//NodeLabel"):  # where yEd keeps the text of a node
            attributes.setdefault("label", label)
    return attributes
