"""What a column's name says about it."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

_END_PAIRS = (
    "source/target src/dst from/to source/destination src/dest src/tgt src/trg src/target source/dest "
    "origin/destination origin/dest orig/dest start/end head/tail subject/object sender/receiver "
    "sender/recipient payer/payee parent/child follower/followee follower/followed follower/following "
    "citing/cited caller/callee u/v i/j left/right home/away winner/loser user/friend employee/manager"
)
END_PAIRS = [tuple(pair.split("/")) for pair in _END_PAIRS.split()]
ID_WORDS = {"id", "ids", "uid", "uuid", "guid", "key", "idx", "index", "identifier", "node", "vertex"}
CODE_WORDS = {"id", "uid", "code", "zip", "zipcode", "postcode", "postal", "sku", "isbn", "phone"}
# An end named from each of these sets shows two node types.
ACTORS = {"user", "customer", "client", "member", "student", "author", "actor", "patient", "reader", "drug"}
THINGS = {"item", "movie", "film", "product", "book", "song", "track", "artist", "paper", "article", "course"}
THINGS |= {"business", "merchant", "store", "video", "game", "recipe", "post", "disease", "group", "tag"}
EVENTS = {"edge", "row", "transaction", "order", "event"}
ROLES = {
    "weight": ("weight", "weights", "edge weight"),
    "time": ("time", "timestamp", "time stamp", "datetime", "date time", "date", "ts", "created at"),
    "edge_kind": (
        "edge kind",
        "edge type",
        "relation",
        "relation type",
        "relationship",
        "predicate",
        "kind",
        "type",
    ),
    "graph_id": ("graph id", "graphid", "graph", "graph idx", "graph index"),
    "target": ("target", "label", "labels", "ml target"),
}
_HEADINGS = {"name", "value", "amount", "rating", "score", "count", "category", "split", "person", "title"}
_HEADINGS |= ID_WORDS | ACTORS | THINGS | {name for names in ROLES.values() for name in names}
_HEADINGS |= {word for pair in END_PAIRS for word in pair if len(word) > 1}


def words(name: str) -> list[str]:
    """`FromNodeId`, `from_node_id` and `From node ID` alike as `from`, `node`, `id`."""
    return list(_words(name))


@lru_cache(2**12)
def _words(name: str) -> list[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    found = re.findall(r"[^\W\d_]+|\d+", spaced.lower())
    joined = ACTORS | THINGS | {"node"}
    return [part for w in found for part in ((w[:-2], "id") if w[-2:] == "id" and w[:-2] in joined else (w,))]


def stem(name: str) -> str:
    """What a column of ids names: `user` for `userId` and `user_2`, and nothing for `node_1`."""
    plain = ID_WORDS | {"a", "b", "x", "y", "column", "name", "no", "number", "new"}
    return "_".join(word for word in words(name) if word not in plain and not word.isdigit())


def is_id(name: str) -> bool:
    parts = [word for word in words(name) if not word.isdigit()]
    return bool(parts) and (parts[-1] in ID_WORDS - {"index"} or parts[0] == "id" or parts == ["index"])


def is_code(name: str) -> bool:
    """Whether the numbers in such a column name things and do not measure them."""
    parts = words(name)
    return bool(parts) and parts[-1] in CODE_WORDS and "of" not in parts


def is_unnamed(name: str) -> bool:
    return bool(re.fullmatch(r"column_\d+|Unnamed: \d+", name))


def is_heading(cell: str) -> bool:
    """Whether a cell is worded like a column's name."""
    parts = words(cell)
    return len(parts) <= 4 and not _HEADINGS.isdisjoint(parts) and not re.search(r"\d\d", cell)


def with_role(role: str, names: Iterable[str]) -> str | None:
    """The column whose name most clearly gives it this role."""
    spelled = {" ".join(words(name)): name for name in names}
    return next((spelled[name] for name in ROLES[role] if name in spelled), None)


def end_pairs(names: Iterable[str], clear: bool = False) -> list[tuple[str, str]]:
    """The pairs of names that differ only as `from` and `to` do. With `clear`, no everyday words count."""
    spelled = {tuple(words(name)): name for name in names}
    pairs = []
    for start, end in END_PAIRS[: 8 if clear else None]:
        for parts, name in spelled.items():
            if start in parts and (other := tuple(end if w == start else w for w in parts)) in spelled:
                pairs.append((name, spelled[other]))
    return pairs


def numbered_pairs(names: Iterable[str]) -> list[tuple[str, str]]:
    """The pairs such as `gene_a` and `gene_b`, or `id1` and `id2`, that no third name continues."""
    spelled = {tuple(words(name)): name for name in names if not is_unnamed(name)}
    return [
        (name, spelled[*parts[:-1], second])
        for parts, name in spelled.items()
        for first, second, third in ("012", "123", "abc")
        if parts[-1:] == (first,) and (*parts[:-1], second) in spelled and (*parts[:-1], third) not in spelled
    ]


def find(name: str, names: Iterable[str]) -> str | None:
    """The column called `name`, whatever its letter case and word breaks if that leaves no doubt."""
    if name in (names := list(names)):
        return name
    alike = [other for other in names if _bare(other) == _bare(name)]
    return alike[0] if len(alike) == 1 else None


@lru_cache(2**16)
def _bare(name: str) -> str:
    return re.sub(r"[\s_]", "", unicodedata.normalize("NFKC", name).casefold())


def distinct(given: Iterable[str]) -> list[str]:
    """Names that are not blank, repeated, or what Polars takes for a pattern."""
    taken: dict[str, int] = {}
    for position, spelled in enumerate(given, 1):
        name = spelled.strip() or f"column_{position}"
        name = f"{name}_" if name == "*" or (name[0], name[-1]) == ("^", "$") else name
        while name in taken:
            taken[name] += 1
            name = f"{name}_{taken[name]}"
        taken[name] = 1
    return list(taken)
