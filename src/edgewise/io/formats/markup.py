"""What GraphML and GEXF share: the elements of an XML file as columns, and their typed values.

Expat judges the file. One that is well-formed and plainly written is then cut up at its `<`, `>` and `"`,
with no Python object for an element. ElementTree first writes any other plainly.
"""

import re
from collections.abc import Iterator, Mapping
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree
from xml.parsers import expat

import numpy as np
import polars as pl

from edgewise.errors import InputError
from edgewise.io.formats.guards import check_cells, count_byte, read_bytes
from edgewise.io.formats.records import column, grouped, spread
from edgewise.io.lookup import starting

MAX_DEPTH = 500
_TRUTHS = {"true": True, "1": True, "false": False, "0": False}
_WHOLE = {"int", "integer", "long", "short", "byte"}
_NUMBERS = _WHOLE | {"float", "double", "bigdecimal"}


class Declared(NamedTuple):
    """An attribute of nodes or edges. One without a name is not read."""

    name: str | None
    kind: str = ""
    default: str | None = None


class Document:
    """The elements of a file, numbered in the order that they open. Namespaces are dropped."""

    def __init__(self, path: Path, root: str) -> None:
        data = read_bytes(path).lstrip()
        body = _checked(data, root)
        cut = None if body is None else _cut(body)
        # A prefix for a namespace, or a value in single quotes.
        rare = [r"^\S*:", *[r"=\s*'"] * (b"'" in data)]
        if cut is None or any(cut["tag"].str.contains(pattern).any() for pattern in rare):
            cut = _cut(_rewritten(data))
        assert cut is not None
        closes, empty = starting(cut["tag"], "/").to_numpy(), cut["tag"].str.ends_with("/").to_numpy()
        depth = np.cumsum(1 - 2 * closes.view(np.int8) - empty, dtype=np.int32)
        if depth.max() > MAX_DEPTH:
            raise InputError(f"Its elements are nested more than {MAX_DEPTH} deep. Export it again.")
        opens = ~closes
        self._tags, self._texts = cut.filter(opens).rechunk()
        self._empty, self.parent = empty[opens], _parents((depth + empty)[opens].astype(np.int16))

    def all(self, name: str) -> np.ndarray:
        """The elements with this name."""
        found = np.flatnonzero(starting(self._tags, name).to_numpy())
        tags = self._tags.gather(found)
        if (spaced := tags.str.starts_with(f"{name} ")).all():
            return found
        return found[(spaced | tags.str.contains(rf"^{name}(?:[\s/]|$)")).to_numpy()]

    def owners(self, elements: np.ndarray, among: np.ndarray, levels: int = 1) -> np.ndarray:
        """Which of `among` holds each element most closely, at most so many levels up, or -1."""
        place = np.full(len(self.parent), -1)
        place[among] = np.arange(len(among))
        above = self.parent[elements]
        for _ in range(levels - 1):
            if not (climbing := (place[above] < 0) & (above > 0)).any():
                break
            above = np.where(climbing, self.parent[above], above)
        return place[above]

    def texts(self, elements: np.ndarray) -> pl.Series:
        """What each holds before its first child."""
        texts = self._texts.gather(elements).scatter(np.flatnonzero(self._empty[elements]), None)
        return _unescaped(texts, "[&\r]", "<a>{}</a>")

    def inner_texts(self, elements: np.ndarray, name: str, levels: int = 1) -> pl.Series:
        """The text of the first element with this name in each."""
        inner = self.all(name)[::-1]
        owners = self.owners(inner, elements, levels)
        return spread(self.texts(inner[owners >= 0]), owners[owners >= 0], len(elements))

    def attributes(self, elements: np.ndarray, *names: str) -> list[pl.Series]:
        """Each of these attributes, blank where an element lacks it."""
        found = {name: pl.Series(name, dtype=pl.String).clear(len(elements)) for name in names}
        tags = self._tags.gather(elements)
        quotes = tags.str.count_matches('"', literal=True).to_numpy()
        check_cells(len(tags), most := int(quotes.max(initial=1)), int(quotes.sum()))
        pieces = tags.str.split_exact('"', most - 1).struct.unnest().get_columns()
        for before, values in zip(pieces[::2], pieces[1::2], strict=False):
            usual = (before == before[0]).all(ignore_nulls=False) if before[0] else False
            spellings: dict[str, list[str]] = {}
            for spelled in [before[0]] if usual else before.unique().drop_nulls():
                if named := re.search(r"\s([^\s=]+)\s*=\s*$", spelled):
                    spellings.setdefault(named[1], []).append(spelled)
            for name in found.keys() & spellings:
                here = None if usual else before.is_in(spellings[name]).fill_null(False)
                found[name] = values if here is None else values.zip_with(here, found[name])
        return [_unescaped(found[name].alias(name), "[&\t\n\r]", '<a v="{}"/>') for name in names]


def columns(
    keys: pl.Series, texts: pl.Series, owners: np.ndarray, n: int, declared: Mapping[Any, Declared]
) -> Iterator[tuple[pl.Series, np.ndarray]]:
    """The attributes of `n` nodes or edges, each with the owners of its values. An owner of -1 is another."""
    own = np.flatnonzero(owners >= 0)
    found: dict[str | None, list[tuple[str, np.ndarray]]] = {}
    for key, rows in grouped(keys.gather(own), n):
        name, kind, _ = declared.get(key, Declared(key))
        found.setdefault(name, []).append((kind, own[rows]))
    defaults = {each.name: each for each in declared.values() if each.default is not None}
    check_cells(n, len(found.keys() | defaults), len(own))
    for name in filter(None, found | defaults):
        default = defaults.get(name, Declared(name))
        # NetworkX declares a name once for each type that its values have.
        kinds, parts = zip(*found.get(name, [(default.kind, own[:0])]), strict=True)
        kind = kinds[0] if len(set(kinds)) == 1 else "double" if set(kinds) <= _NUMBERS else ""
        rows = np.sort(np.concatenate(parts))
        yield (
            typed(spread(texts.gather(rows), owners[rows], n, default.default).alias(name), kind),
            owners[rows],
        )


def typed(texts: pl.Series, kind: str) -> pl.Series:
    """The values that these texts spell for an attribute of this declared type."""
    if texts.null_count() == len(texts):
        return texts
    given = texts.str.strip_chars()
    given = given.set(given == "", None)
    if kind.startswith("list"):
        return _lists(given, kind.replace("list", ""))
    if kind == "boolean":
        values = given.str.to_lowercase().replace_strict(_TRUTHS, default=None, return_dtype=pl.Boolean)
    elif kind in _WHOLE and given.str.contains(r"^-?\d+$").all():
        values = given.cast(pl.Int64, strict=False)
        return values if values.null_count() == given.null_count() else given
    elif kind in _NUMBERS:
        values = given.cast(pl.Float64, strict=False)
    else:
        return texts.set(given.is_null(), None)
    if values.null_count() > given.null_count():
        value = given.filter(values.is_null()).drop_nulls()[0]
        raise InputError(f"Its attribute {texts.name!r} is a {kind}, but has the value {value[:40]!r}.")
    return values if kind == "boolean" else values.fill_nan(None)


def _lists(texts: pl.Series, kind: str) -> pl.Series:
    def items(text: str) -> list[str]:
        each = text[1:-1].split(",") if text[0] + text[-1] == "[]" else text.split("|")
        return list(filter(None, map(str.strip, each)))

    lists = [text and items(text) for text in texts]
    values = iter(typed(pl.Series(texts.name, [i for each in lists for i in each or ()], pl.String), kind))
    return column(texts.name, [each and [next(values) for _ in each] for each in lists])


def _checked(data: bytes, root: str) -> bytes | None:
    """The file from its root on, without comments. None if it needs more than that to be plain UTF-8."""
    parser, seen = expat.ParserCreate(), dict[str, Any]()

    def doctype(name: str, system: str | None, public: str | None, defines: bool) -> None:
        if defines:  # entities and default attributes, which can swell a file
            raise InputError("Its DOCTYPE defines entities, which are not expanded. Remove the DOCTYPE.")

    def first(name: str, attributes: Any) -> None:
        if (name := name.rpartition(":")[2]) != root:
            raise InputError(f"It starts with <{name}>, not <{root}>. Name its format with --format.")
        seen["start"], parser.StartElementHandler = parser.CurrentByteIndex, None

    parser.StartDoctypeDeclHandler, parser.StartElementHandler = doctype, first
    parser.XmlDeclHandler = lambda version, encoding, standalone: seen.update(encoding=encoding)
    parser.CommentHandler = lambda text: seen.update(comments=True)
    parser.StartCdataSectionHandler = lambda: seen.update(rare=True)
    parser.ProcessingInstructionHandler = lambda target, text: seen.update(rare=True)
    parser.Parse(data, True)
    if "rare" in seen or b"\0" in data[:4] or (seen.get("encoding") or "utf-8").lower() != "utf-8":
        return None
    body = data[seen["start"] + 1 :]
    return re.sub(rb"(?s)<!--.*?-->", b"", body) if "comments" in seen else body


def _rewritten(data: bytes) -> bytes:
    tree = ElementTree.fromstring(data)
    for element in tree.iter():
        element.tag = element.tag.rpartition("}")[2]
    return ElementTree.tostring(tree)[1:]


def _cut(body: bytes) -> pl.DataFrame | None:
    """Each tag and the text after it, from just past the first `<`. None if a `>` does not end a tag."""
    if count_byte(body, ">") != count_byte(body, "<") + 1:
        return None
    schema = dict.fromkeys(("tag", "text"), pl.String)
    return pl.read_csv(body, has_header=False, schema=schema, eol_char="<", separator=">", quote_char=None)


def _parents(depth: np.ndarray) -> np.ndarray:
    """An element's parent is the last one before it that is a level higher. The root is its own."""
    order, parent = np.argsort(depth, kind="stable"), np.zeros(len(depth), np.int64)
    levels = np.split(order, np.bincount(depth).cumsum()[:-1])[1:]
    for above, level in pairwise(levels):
        parent[level] = above[np.searchsorted(above, level) - 1]
    return parent


def _unescaped(texts: pl.Series, special: str, element: str) -> pl.Series:
    """With the texts that have a `special` character as the parser reads them in such an `element`."""
    if texts.null_count() == len(texts) or not len(rows := texts.str.contains(special).arg_true()):
        return texts
    parsed = ElementTree.fromstring(f"<all>{''.join(map(element.format, texts.gather(rows)))}</all>")
    return texts.scatter(rows, [each.get("v", each.text) for each in parsed])
