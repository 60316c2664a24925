"""What GraphML and GEXF share: streaming XML safely, and its typed values."""

import io
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, iterparse
from xml.parsers import expat

from edgewise.errors import InputError
from edgewise.io.formats.guards import read_bytes

MAX_DEPTH = 500
_TRUTHS = {"true": True, "1": True, "false": False, "0": False}


def events(path: Path, root: str) -> Iterator[tuple[str, Element]]:
    """The `start` and `end` of each element. Namespaces are dropped, as every writer has its own."""
    data = read_bytes(path).lstrip()
    _refuse_definitions(data)
    depth = 0
    for event, element in iterparse(io.BytesIO(data), ("start", "end")):
        if event == "start":
            element.tag = tag = element.tag.rpartition("}")[2]
            if not depth and tag != root:
                raise InputError(f"It starts with <{tag}>, not <{root}>. Name its format with --format.")
            if (depth := depth + 1) > MAX_DEPTH:
                raise InputError(f"Its elements are nested more than {MAX_DEPTH} deep. Export it again.")
        else:
            depth -= 1
        yield event, element


def typed(text: str | None, kind: str, name: str) -> Any:
    """The value that `text` spells for an attribute of this declared type. A blank is None."""
    if text is None or not (value := text.strip()):
        return None
    try:
        if kind == "boolean":
            return _TRUTHS[value.lower()]
        if kind in ("int", "integer", "long", "short", "byte") and value.lstrip("-").isdigit():
            return int(value)
        if kind in ("int", "integer", "long", "short", "byte", "float", "double", "bigdecimal"):
            return float(value)
    except (KeyError, ValueError):
        raise InputError(f"Its attribute {name!r} is a {kind}, but has the value {value[:40]!r}.") from None
    if kind.startswith("list"):
        items = value[1:-1].split(",") if value[0] + value[-1] == "[]" else value.split("|")
        return [typed(item.strip(), kind.replace("list", ""), name) for item in items if item.strip()]
    return text


def _refuse_definitions(data: bytes) -> None:
    """Entities and default attributes, which can swell a file, are defined in a DOCTYPE before the root."""

    def doctype(name: str, system: str | None, public: str | None, defines: bool) -> None:
        if defines:
            raise InputError("Its DOCTYPE defines entities, which are not expanded. Remove the DOCTYPE.")

    def root(*_: Any) -> None:
        raise StopIteration

    parser = expat.ParserCreate()
    parser.StartDoctypeDeclHandler, parser.StartElementHandler = doctype, root
    with suppress(StopIteration):
        parser.Parse(data, True)
