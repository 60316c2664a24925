"""Reading flags on a store, whose reading is done: each is honoured, already true, or refused."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from edgewise.errors import InputError
from edgewise.graph import EdgeTable, Graph
from edgewise.io.formats.roles import FIELDS
from edgewise.io.tables import attach_nodes, column_roles, names
from edgewise.io.tables.roles import READING
from edgewise.settings import ReadOptions

_SOURCES = ("nodes", "edges", "graphs", "features")
_HONOURED = ("nodes", "features", "ignore", "skip_absent")
_ROLES = ("weight", "time", "edge_kind", "graph_id")
_COLUMNS = ("id", "src", "dst", "smiles", *_ROLES)


def recorded(options: ReadOptions) -> dict[str, Any]:
    """The options of a conversion that may be given again. A table's path is not one: the file may change."""
    return {name: value for name, value in options.given().items() if name not in _SOURCES}


def applied(graph: Graph, options: ReadOptions, converted_with: dict[str, Any], path: Path) -> Graph:
    for role in FIELDS:
        if getattr(options, role) == "none":
            graph = _without(graph, role)
    for name, value in options.given().items():
        joining = (name == "id" and options.nodes) or (
            name == "feature_count" and options.features is not None
        )
        if name in _HONOURED or joining:
            continue
        if name in _SOURCES or not _holds(graph, name, value, converted_with.get(name), options.skip_absent):
            raise _refusal(path, name, value, options.skip_absent and name in READING)
    ignored = ReadOptions(ignore=graph.reading.get("ignore", ())).ignore
    fresh = tuple(name for name in options.ignore if name not in ignored)
    if fresh and not options.skip_absent:
        roles = column_roles(graph, "edge")
        if any(roles.get(names.find(name, roles) or "", "").replace(" ", "_") in _ROLES for name in fresh):
            raise _refusal(path, "ignore", fresh, False)
    # A model's encoders already leave out the columns that it ignored, and set the kinds of the others.
    ignore = () if options.skip_absent else fresh
    return attach_nodes(
        graph, replace(options, ignore=ignore, column_kinds=options.column_kinds * bool(options.nodes))
    )


def _without(graph: Graph, role: str) -> Graph:
    """With the column of weights, times or kinds as a feature, where that needs no second reading."""
    rows, field = graph.structure, FIELDS[role]
    # The kinds of several edge tables hold the tables' names too.
    mixed = role == "edge_kind" and "," in graph.reading.get("src", "")
    if getattr(rows, field, None) is not None:
        if mixed or not isinstance(rows, EdgeTable):
            return graph
        dropped: dict[str, Any] = {field: None, "kinds": () if field == "kind" else rows.kinds}
        rows = replace(rows, **dropped)
    return graph.replace(structure=rows, reading={**graph.reading, role: "none"})


def _holds(graph: Graph, name: str, value: Any, converted_with: Any, lenient: bool) -> bool:
    """Whether the store is as this option would have made it. A model's options are `lenient`."""
    stored = graph.reading.get(name)
    if name == "directed":
        return value == graph.directed or (lenient and not isinstance(graph.structure, EdgeTable))
    if (name, value) == ("graph_id", "none") and stored is None:
        return True
    if isinstance(value, tuple):
        return set(value) <= {*(stored or ()), *(converted_with or ())} or (
            lenient and name == "column_kinds"
        )
    if value in (stored, converted_with) or (
        name in _COLUMNS and names.find(value, _columns(stored or "none"))
    ):
        return True
    if not lenient or name not in READING:
        return False
    if name not in _COLUMNS:
        return stored is None
    # As for tables, a column that this data lacks is passed over.
    present = [column for level in ("node", "edge", "graph") for column in graph.table(level).columns]
    present += _columns(graph.reading.get({"src": "dst", "dst": "src"}.get(name, ""), ""))
    absent = [column for column in _columns(value) if column not in _columns(stored or "")]
    return value != "none" and not any(names.find(column, present) for column in absent)


def _columns(entries: str) -> list[str]:
    return [entry.rpartition("=")[2] for entry in entries.split(",")]


def _refusal(path: Path, name: str, value: Any, of_model: bool) -> InputError:
    flag = f"--{'no-' * (value is False)}{name.replace('_', '-')}"
    if name not in _SOURCES and not isinstance(value, bool):
        flag += f" {','.join(value) if isinstance(value, tuple) else value}"
    asked = "the model or a flag asks for" if of_model else "it cannot take"
    return InputError(
        f"{path} is a store, whose reading is settled, and {asked} {flag}. Give that to `edgewise convert`."
    )
