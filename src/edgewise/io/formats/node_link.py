"""JSON graphs: the node-link layout of NetworkX and D3, Cytoscape's elements, or a list of pairs."""

import gzip
import json
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

import polars as pl

from edgewise.errors import InputError
from edgewise.graph import Graph
from edgewise.io.formats.parts import read_utf8
from edgewise.io.formats.records import assembled, by_name, column, tabled
from edgewise.settings import ReadOptions

ENDS = (("source", "target"), ("from", "to"), ("src", "dst"))
INNER = ("data", "attributes", "metadata")
KNOWN = {"nodes", "links", "edges", "elements", "node_ids", "directed", "multigraph", "graph"}


def holds_graph(path: Path) -> bool:
    """Whether a JSON file is one object with nodes or edges in it, and not the records of a table."""
    start = b""
    with suppress(Exception), (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rb") as file:
        start = file.read(2**20).replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n")
    start = _without_remarks(start).lstrip()
    one_object = start.startswith(b"{") and not re.search(rb"\}[ \r]*\n\{", start)
    return one_object and bool(re.search(rb'"(nodes|links|edges|elements)"\s*:\s*[\[{]', start))


def read(path: Path, options: ReadOptions) -> Graph:
    whole = json.loads(_without_remarks(read_utf8(path, options)))
    content = next((whole[key] for key in ("elements", "graph") if "nodes" in (whole.get(key) or ())), whole)
    directed = content.get("directed", whole.get("directed")) is True
    nodes = content.get("nodes", [])
    if isinstance(nodes, dict):
        nodes = [{**values, "id": id} for id, values in nodes.items()]
    if "node_ids" in content:  # a name for each position, as PyTorch Geometric Temporal has it
        nodes = [{"name": name} for name in sorted(content["node_ids"], key=content["node_ids"].get)]
    if (of_nodes := _if_flat(nodes)) is None:
        nodes = [_flat(node) if isinstance(node, dict) else {"id": node} for node in nodes]
        of_nodes = by_name(nodes)
    key = next((key for key in ("id", "key", "name", "label") if nodes and key in nodes[0]), None)
    ids = column("id", of_nodes.pop(key) if key else range(len(nodes)), as_ids=True)
    ends, of_edges = _edges(content.get("links", content.get("edges", [])), options)

    # Older D3 files refer to a node by its position.
    numbered = all(end.dtype.is_integer() for end in ends)
    if numbered and (key not in ("id", "key") or not ids.cast(pl.String).str.contains(r"^\d+$").any()):
        places = pl.int_range(len(ids), eager=True)
        ends = [
            end.replace_strict(places, ids, default=end.cast(ids.dtype)) if len(ids) else end for end in ends
        ]
    graph = assembled(ids, tabled(of_nodes, len(ids)), ends, tabled(of_edges, len(ends[0])), directed)
    unread = [key for key, value in whole.items() if key not in KNOWN and value and isinstance(value, list)]
    return graph.replace(notes=(*graph.notes, *(f"Its list {key!r} was not read." for key in unread)))


def _without_remarks(data: bytes) -> bytes:
    """Comment lines and Markdown fences, as the reader of JSON tables leaves them out."""
    marked = any(mark in data for mark in b"/#`")
    return re.sub(rb"\n[ \t]*(?://|#|```).*", b"\n", b"\n" + data)[1:] if marked else data


def _edges(records: list[Any], options: ReadOptions) -> tuple[list[pl.Series], dict[str, list[Any]]]:
    """The two ends, and the other attributes."""
    found = _if_flat(records) or {}
    for pair in (options.src or "", options.dst or ""), *ENDS:
        if all(name in found and None not in found[name] for name in pair):
            ends = [found.pop(name) for name in pair]
            break
    else:
        each = [_edge(record, options) for record in records]
        ends, found = [[edge[k] for edge in each] for k in (0, 1)], by_name([edge[2] for edge in each])
    others = {name: values for name, values in found.items() if name not in ("id", "key")}
    return [column("end", end, as_ids=True) for end in ends], others


def _if_flat(records: list[Any]) -> dict[str, list[Any]] | None:
    """The values of each attribute, if every record is a dictionary with none of them a level down."""
    found = by_name(records) if set(map(type, records)) <= {dict} else None
    return found if found is not None and found.keys().isdisjoint(INNER) else None


def _flat(record: dict[str, Any]) -> dict[str, Any]:
    """The attributes, also where they are one level down. Cytoscape's positions and styles are left out."""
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
            return attributes.pop(src), attributes.pop(dst), attributes
    raise InputError(f"The edge {str(record)[:80]} has no source and target. Name them with --src and --dst.")
