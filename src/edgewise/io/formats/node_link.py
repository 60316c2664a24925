"""JSON graphs: the node-link layout of NetworkX and D3, Cytoscape's elements, or a list of pairs."""

import gzip
import json
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from edgewise.errors import InputError
from edgewise.graph import Graph
from edgewise.io.formats.parts import read_utf8
from edgewise.io.formats.records import Records
from edgewise.settings import ReadOptions

ENDS = (("source", "target"), ("from", "to"), ("src", "dst"))
REMARKS = re.compile(rb"(?m)^[ \t]*(?://|#|```).*")  # comment lines and Markdown fences
INNER = ("data", "attributes", "metadata")
KNOWN = {"nodes", "links", "edges", "elements", "node_ids", "directed", "multigraph", "graph"}


def holds_graph(path: Path) -> bool:
    """Whether a JSON file is one object with nodes or edges in it, and not the records of a table."""
    start = b""
    with suppress(Exception), (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rb") as file:
        start = file.read(2**20).replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n")
    start = REMARKS.sub(b"", start).lstrip()
    one_object = start.startswith(b"{") and not re.search(rb"\}[ \r]*\n\{", start)
    return one_object and bool(re.search(rb'"(nodes|links|edges|elements)"\s*:\s*[\[{]', start))


def read(path: Path, options: ReadOptions) -> Graph:
    whole = json.loads(REMARKS.sub(b"", read_utf8(path, options)))
    content = next((whole[key] for key in ("elements", "graph") if "nodes" in (whole.get(key) or ())), whole)
    directed = content.get("directed", whole.get("directed")) is True
    nodes = content.get("nodes", [])
    if isinstance(nodes, dict):
        nodes = [{**values, "id": id} for id, values in nodes.items()]
    if "node_ids" in content:  # a name for each position, as PyTorch Geometric Temporal has it
        nodes = [{"name": name} for name in sorted(content["node_ids"], key=content["node_ids"].get)]
    nodes = [_flat(node) if isinstance(node, dict) else {"id": node} for node in nodes]
    edges = [_edge(edge, options) for edge in content.get("links", content.get("edges", []))]

    key = next((key for key in ("id", "key", "name", "label") if nodes and key in nodes[0]), None)
    ids = [node.pop(key, None) if key else position for position, node in enumerate(nodes)]
    # Older D3 files refer to a node by its position.
    numbered = all(type(end) is int for edge in edges for end in edge[:2])
    by_position = numbered and (key not in ("id", "key") or not any(str(id).isdigit() for id in ids))
    at = dict(enumerate(ids))
    records = Records()
    for id, node in zip(ids, nodes, strict=True):
        records.node(id, node)
    for src, dst, attributes in edges:
        if by_position:
            src, dst = at.get(src, src), at.get(dst, dst)
        records.edge(src, dst, attributes, directed)
    graph = records.graph(directed=directed)
    unread = [key for key, value in whole.items() if key not in KNOWN and value and isinstance(value, list)]
    return graph.replace(notes=(*graph.notes, *(f"Its list {key!r} was not read." for key in unread)))


def _flat(record: dict[str, Any]) -> dict[str, Any]:
    """The attributes, also where they are one level down. Cytoscape's positions and styles are left out."""
    if record.keys().isdisjoint(INNER):
        return record
    if isinstance(record.get("data"), dict) and not {"id", "source"} & set(record):
        return dict(record["data"])
    inner = [record.pop(key) for key in INNER if isinstance(record.get(key), dict)]
    return {name: value for values in (*inner, record) for name, value in values.items()}


def _edge(record: Any, options: ReadOptions) -> tuple[Any, Any, dict[str, Any]]:
    if isinstance(record, list) and len(record) in (2, 3):
        extra = record[2] if len(record) == 3 else {}
        return record[0], record[1], extra if isinstance(extra, dict) else {"weight": extra}
    attributes = _flat(record) if isinstance(record, dict) else {}
    for src, dst in (options.src, options.dst), *ENDS:
        if src in attributes and dst in attributes:
            ends = attributes.pop(src), attributes.pop(dst)
            for name in "id", "key":
                attributes.pop(name, None)
            return *ends, attributes
    raise InputError(f"The edge {str(record)[:80]} has no source and target. Name them with --src and --dst.")
