"""Which columns of an edge table are its ends, and which type of node each end names."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import chain, combinations, pairwise

import polars as pl

from edgewise.errors import InputError
from edgewise.io.tables import ids, names
from edgewise.io.tables.table import Table

PLAIN = "node"
MAX_CANDIDATES = 24

Pair = tuple[str, str]


@dataclass(frozen=True)
class Side:
    """The nodes of one type that a node table lists."""

    type: str | None
    id: str
    keys: pl.Series


def end_columns(table: Table, known: list[pl.Series]) -> Pair:
    """The columns given, or named like ends, or that share the most ids. `known` are possible node ids."""
    src, dst = (_given(table, role)[1] for role in ("src", "dst"))
    if src and dst:
        if src == dst:
            raise InputError(
                f"{table.title}: --src and --dst both name {src!r}. Name the two ends of an edge."
            )
        return src, dst
    taken = {table.given(role, required=False) for role in ("weight", "time", "edge_kind", "graph_id")}
    taken |= {names.with_role("graph_id", table.names), *map(table.find, table.options.ignore)}
    free = [name for name in table.names if name not in taken]
    if len(free) < 2:
        raise InputError(
            f"{table.title} needs two columns for the ends of its edges, and has "
            f"{ids.examples(pl.Series(table.names))}. If its cells were not told apart, give --separator."
        )

    def fitting(pairs: list[Pair]) -> list[Pair]:
        pairs = [
            pair
            for pair in pairs
            if (src or dst) in (None, *pair) and all(_holds_ids(table.cells[n]) for n in pair)
        ]
        return [(b, a) if src == b or dst == a else (a, b) for a, b in pairs]

    named = fitting(names.end_pairs(free)) or fitting(names.numbered_pairs(free))
    named = [pair for pair in named if free[0] in pair or not _may_measure(table, pair[0])]
    if len(named) > 1:
        named.sort(key=lambda pair: _likeness(table.cells[pair[0]], known), reverse=True)
    if not (named or src or dst or known):
        _refuse_points(table, free)
    pair = named[0] if named else _by_content(table, free, fitting, known)
    if named and not (src or dst):
        pair = _held_within(table, free, pair)
    table.note(f"edges go from {pair[0]!r} to {pair[1]!r}; --src and --dst change that.")
    return pair


def end_types(table: Table, ends: Pair, sides: list[Side]) -> Pair:
    """The node type at each end. An unnamed node table stands for the type `PLAIN` until it is placed."""
    given = [_given(table, role)[0] for role in ("src", "dst")]
    stems = [names.stem(name) for name in ends]
    named = [side for side in sides if side.type]
    if table.options.bipartite is False and not named and not any(given):
        return PLAIN, PLAIN
    if named or any(given):
        types = [given[i] or _matching(table, ends[i], ("src", "dst")[i], named) for i in (0, 1)]
        if len(named) == 1 and not all(types) and not _are_two_types(table, ends, sides):
            return (types[0] or types[1] or str(named[0].type),) * 2
        if len(named) == 1 and types[0] == types[1] and not any(given) and _are_two_types(table, ends, sides):
            own = owner(table, ends, named[0])
            types = [types[i] if i == own else None for i in (0, 1)]
        return types[0] or stems[0] or "source", types[1] or stems[1] or "target"
    if not _are_two_types(table, ends, sides):
        return PLAIN, PLAIN
    return (stems[0], stems[1]) if all(stems) and stems[0] != stems[1] else ("source", "target")


def owner(table: Table, ends: Pair, side: Side) -> int:
    """The end, 0 or 1, of a table with two node types that a node table describes."""
    stems = [names.stem(name) for name in ends]
    for name in side.type, names.stem(side.id):
        if name and stems.count(_singular(name)) == 1:
            return stems.index(_singular(name))
    shares = [ids.share(ids.sampled(table.cells[name]), side.keys) for name in ends]
    if min(shares) > 0.5:
        raise InputError(
            f"The ids in {side.id!r} fit both {ends[0]!r} and {ends[1]!r} of {table.title}. Name the node "
            f"type on both sides, as in --nodes item=FILE --dst item={ends[1]}."
        )
    return int(shares[1] > shares[0])


def _given(table: Table, role: str) -> tuple[str | None, str | None]:
    """The node type and the column that `--src user=buyer` gives. Several tables take an entry each."""
    wanted = getattr(table.options, role)
    if wanted is None:
        return None, None
    if found := names.find(wanted, table.names):
        return None, found
    for entry in wanted.split(","):
        type, _, column = entry.rpartition("=")
        if found := table.find(column):
            return type.strip() or None, found
    if not table.options.skip_absent and not table.options.edges:
        raise table.lacks(wanted.rpartition("=")[2])
    return None, None


def _held_within(table: Table, free: list[str], pair: Pair) -> Pair:
    """Under `From Bank, Account, To Bank, Account`, each bank only holds the account that is the end."""
    following, actors = dict(pairwise(free)), {"account", *names.ACTORS}
    inner = following.get(pair[0], ""), following.get(pair[1], "")
    stem, other = map(names.stem, inner)
    holder = (set(names.words(pair[0])) & set(names.words(pair[1]))) - names.ID_WORDS
    if stem != other or not holder or holder & actors or stem not in actors:
        return pair
    holders, held = (len(ids.sampled(table.cells[name])) for name in (pair[0], inner[0]))
    return inner if held >= holders else pair


def _holds_ids(column: pl.Series) -> bool:
    """Decimals, dates and clock times are measurements."""
    values = ids.keys(column.head(200)).drop_nulls()
    measured = values.str.contains(
        r"^-?\d*[.,]\d+(?:[eE][-+]?\d+)?$|^\d+[-/.]\d+[-/.]\d+(?:[ T]\d+:|$)|^\d+:\d\d"
    )
    return column.is_empty() or 2 * measured.sum() < len(values)


def _refuse_points(table: Table, free: list[str]) -> None:
    """Decimals under `x` and `y`, beside an id for each row or none."""
    axes = [name for axis in "xy" if (name := names.find(axis, free)) and not _holds_ids(table.cells[name])]
    if len(axes) < 2:
        return
    others = [name for name in free[:MAX_CANDIDATES] if _holds_ids(table.cells[name])]
    if len(others) < 2 or table.cells[others[0]].is_unique().all():
        raise InputError(
            f"{table.title} seems to list points at ({', '.join(axes)}). Join them with --neighbors, "
            "--radius or --delaunay. If it lists edges, name their ends with --src and --dst."
        )


def _may_measure(table: Table, name: str) -> bool:
    """Numbers under `start`, `score_1` or `home_goals` need not be ids."""
    clear = names.is_id(name) or names.stem(name) in names.ACTORS | names.THINGS
    clear = clear or bool({"source", "src", "from", "sender", "origin", "head", "u"} & set(names.words(name)))
    return not clear and _are_numbers(ids.keys(table.cells[name].head(200)))


def _are_numbers(keys: pl.Series) -> bool:
    return bool(keys.str.contains(r"^\d+$").all())


def _likeness(column: pl.Series, known: list[pl.Series]) -> tuple[float, ...]:
    """How much a column is like node ids: by the node tables, then its name, then its values."""
    values = ids.sampled(column)
    called = names.is_id(column.name) or len(names.words(column.name)) == 1
    return _known_share(values, known), called, not _are_numbers(values), len(values)


def _known_share(values: pl.Series, known: list[pl.Series]) -> float:
    return round(max((ids.share(values, each) for each in known), default=0), 1)


def _by_content(
    table: Table, free: list[str], fitting: Callable[[list[Pair]], list[Pair]], known: list[pl.Series]
) -> Pair:
    """The first two columns of ids, unless two others clearly draw on one set of them."""
    twice = free[1] == f"{free[0]}_2"  # a header such as `id,id`
    if len(free) > 2 and table.headed and not twice and _counts_rows(table.cells[free[0]]):
        free = free[1:]
    pairs = fitting(list(combinations(free[:MAX_CANDIDATES], 2)))
    if len(free) == 2:
        return pairs[0] if pairs else (free[0], free[1])
    if not pairs:
        raise InputError(
            f"{table.title} has no two columns that look like ids. Name them with --src and --dst."
        )
    values = {name: ids.sampled(table.cells[name]) for name in set(chain(*pairs))}
    outer = fitting([(free[0], free[2])])
    unnamed = not table.headed or names.with_role("edge_kind", free) == free[1]
    if outer and unnamed and free[1] in values and _are_triples(*(values[name] for name in free[:3])):
        return outer[0]
    overlap = {(one, other): _overlap(values[one], values[other]) for one, other in pairs}
    best = max(pairs, key=_named_as_ids)
    least = max(2, *(len(values[name]) / 10 for name in best))
    rivals = [pair for pair in pairs if overlap[pair] > 0.5 and len(values[pair[0]]) > least]
    if rivals and overlap[best] <= 0.25 and (_named_as_ids(best) < 2 or any(map(_named_as_ids, rivals))):
        best = max(
            rivals, key=lambda p: (_named_as_ids(p), _known_share(values[p[0]], known), round(overlap[p], 1))
        )
    backwards = names.stem(best[0]) in names.THINGS and names.stem(best[1]) in names.ACTORS
    return (best[1], best[0]) if backwards and not (table.options.src or table.options.dst) else best


def _are_triples(head: pl.Series, middle: pl.Series, tail: pl.Series) -> bool:
    """Whether a few words of its own stand between two columns of names, as in `paris capital_of france`."""
    if _are_numbers(middle) or _are_numbers(tail) or ids.share(middle, pl.concat([head, tail])):
        return False
    worded = len(middle) < len(tail) <= len(head) and not middle.str.contains(r"\d").any()
    return len(middle) < len(head) and (worded or ids.share(tail, head) > 0)


def _counts_rows(column: pl.Series) -> bool:
    bare = names.is_unnamed(column.name) or (names.is_id(column.name) and not names.stem(column.name))
    return bare and bool(column.head(5000).is_unique().all())


def _overlap(one: pl.Series, other: pl.Series) -> float:
    common = ids.share(one, other) * len(one)
    return common / max(len(one) + len(other) - common, 1)


def _named_as_ids(pair: Pair) -> int:
    """How many of the two are named like the ids of nodes, and not of rows."""
    stems = map(names.stem, pair)
    return sum(
        stem in names.ACTORS | names.THINGS or (names.is_id(name) and stem not in names.EVENTS)
        for name, stem in zip(pair, stems, strict=True)
    )


def _are_two_types(table: Table, ends: Pair, sides: list[Side]) -> bool:
    if table.options.bipartite is not None:
        return table.options.bipartite
    stems = [names.stem(name) for name in ends]
    if not all(stems) or stems[0] == stems[1] or names.end_pairs(ends):
        return False
    if set(stems[0].split("_")) & set(stems[1].split("_")):  # such as `buyer_account` and `seller_account`
        return False
    values = [ids.sampled(table.cells[name]) for name in ends]
    shared = max(ids.share(values[0], values[1]), ids.share(values[1], values[0]))
    counting = all(map(_are_numbers, values))
    # The numbers of one end's own table cover the other end by chance.
    common = [side for side in sides if not counting or names.stem(side.id) not in stems]
    listed = any(all(ids.share(each, side.keys) > 0.95 for each in values) for side in common)
    words = {word for stem in stems for word in map(_singular, stem.split("_"))}
    different = words & names.ACTORS and words & names.THINGS
    if different and (counting or not listed):
        return True
    if listed or not shared or not counting:
        return not listed and not shared and min(map(len, values)) > 0 and table.cells.height > 1
    raise InputError(
        f"{table.title}: {ends[0]!r} and {ends[1]!r} hold some of the same numbers. If they number different "
        "things, add --bipartite. If the same number is the same node, add --no-bipartite."
    )


def _matching(table: Table, column: str, role: str, sides: list[Side]) -> str | None:
    """The type whose name, id column or ids this end has."""
    stem = _singular(names.stem(column))
    for side in sides:
        if stem and stem in (_singular(side.type or ""), names.stem(side.id)):
            return side.type
    values = ids.sampled(table.cells[column])
    shares = {side.type: ids.share(values, side.keys) for side in sides}
    fitting = [type for type, share in shares.items() if share > 0.5 and share >= max(shares.values()) - 0.05]
    if len(fitting) > 1:
        raise InputError(
            f"{table.title}: the ids in {column!r} fit both {fitting[0]} and {fitting[1]} nodes. "
            f"Say which, as in --{role} {fitting[0]}={column}."
        )
    return fitting[0] if fitting else None


def _singular(name: str) -> str:
    return name.lower().removesuffix("s") if not name.endswith("ss") else name.lower()
