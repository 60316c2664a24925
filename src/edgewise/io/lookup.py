"""Finding and numbering the values of a long column, several times as fast as a join on text."""

from collections.abc import Iterable, Sequence

import numpy as np
import polars as pl

from edgewise.graph import parts
from edgewise.memory import roomy

_CACHED_BITS = 20  # a table of so many slots stays in the processor's cache
_BLOCK = 2**17  # rows, whose hashes do too
_MIXER = np.uint64(0x9E3779B97F4A7C15)


def positions(values: pl.Series, among: pl.Series) -> np.ndarray:
    """Where each value stands among distinct others, or -1. A blank stands nowhere."""
    rows, codes = _coded(among, values)
    places = np.full(len(rows), -1, np.int32)
    places[codes[: len(among)]] = np.arange(len(among), dtype=np.int32)
    if among.has_nulls():
        places[codes[among.is_null().arg_true()[0]]] = -1
    return places.take(codes[len(among) :])


def factorised(column: pl.Series) -> tuple[pl.Series, np.ndarray]:
    """The distinct values, and each row's position among them. Memory grows with the values alone."""
    if len(column) <= parts.AT_ONCE * parts.CELLS:
        rows, codes = _coded(column)
        return _at(column, rows), codes
    known, codes, done = column.clear(), roomy((len(column),), np.int32), 0
    while done < len(column):
        # The known values go first, in each round, and so are never more than half of its work.
        part = column[done : done + max(parts.CELLS, len(known))]
        rows, found = _coded(known, part)
        numbers = np.full(len(rows), -1, np.int32)
        numbers[found[: len(known)]] = np.arange(len(known))
        new = np.flatnonzero(numbers < 0)
        numbers[new] = np.arange(len(known), len(known) + len(new))
        codes[done : done + len(part)] = numbers.take(found[len(known) :])
        done += len(part)
        known = pl.concat([known, _at(part, rows[new] - len(known))], rechunk=True)
    return known, codes


def _coded(*columns: pl.Series) -> tuple[np.ndarray, np.ndarray]:
    """A row for each distinct value of the columns end to end, and each row's position among those."""
    column = pl.concat(columns, rechunk=False)
    if column.dtype == pl.Int64 and len(column) and not column.has_nulls():
        numbers = column.to_numpy()
        if (size := int(numbers.max()) - int(least := numbers.min()) + 1) <= 4 * len(numbers):
            return _by_slots(numbers - least, size)
    blocks = (column[start : start + _BLOCK] for start in range(0, len(column), _BLOCK))
    return _by_hashes(([block.hash(seed).to_numpy() for seed in (0, 1)] for block in blocks), len(column))


def _by_hashes(blocks: Iterable[Sequence[np.ndarray]], n: int) -> tuple[np.ndarray, np.ndarray]:
    """The first hash of a row sends it to a slot, which the first value to come there wins.

    The second finds the rows of the values that lost, and they go round again. Two values would merge only if
    they shared both a slot and that 64-bit hash: for 100 million ids, a chance below one in 10^10.
    """
    bits = min(n.bit_length() + 2, max(_CACHED_BITS, (n // 4).bit_length()))
    table, codes = np.full(2**bits, -1, np.int32), np.empty(n, np.int32)
    rows, checks = np.empty(min(n, 2**bits), np.int32), np.empty(min(n, 2**bits), np.uint64)
    losers, start, count = [], 0, 0
    for first, second in blocks:
        slots = (first >> np.uint64(64 - bits)).view(np.int64)
        own = table.take(slots, out=codes[start : start + len(slots)], mode="clip")
        new = np.flatnonzero(own < 0)
        table[free := slots[new]] = new
        won = new[table[free] == new]
        added = slice(count, count := count + len(won))
        table[slots[won]], rows[added], checks[added] = (
            np.arange(added.start, count),
            won + start,
            second[won],
        )
        own[new] = table[free]
        if len(lost := np.flatnonzero(checks.take(own) != second)):
            losers.append((lost + start, (first[lost] * _MIXER + second[lost], second[lost])))
        start += len(slots)
    if not losers:
        return rows[:count], codes
    lost = np.concatenate([each for each, _ in losers])
    more, their_codes = _by_hashes((hashes for _, hashes in losers), len(lost))
    codes[lost] = their_codes + count
    return np.concatenate([rows[:count], lost[more]]), codes


def _by_slots(slots: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    table = np.full(size, -1, np.int32)
    table[slots] = np.arange(len(slots), dtype=np.int32)
    taken = np.flatnonzero(table >= 0)
    rows = table[taken]
    table[taken] = np.arange(len(rows), dtype=np.int32)
    return rows, table.take(slots)


def _at(column: pl.Series, rows: np.ndarray) -> pl.Series:
    """The cells of these distinct rows. To gather them, Polars would first join the column's chunks."""
    if len(column) <= _BLOCK:
        return column.gather(rows)
    wanted, rank = np.zeros(len(column), bool), np.empty(len(rows), np.uint32)
    wanted[rows], rank[np.argsort(rows)] = True, np.arange(len(rows))
    cells = column.filter(wanted).rechunk().gather(rank)
    # Text still points into the long column. A copy of its own lies together, and is far quicker to read.
    return cells + "" if cells.dtype == pl.String else cells
