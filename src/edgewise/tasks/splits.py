"""Which rows a model learns from, is chosen with, and is scored on."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from edgewise.errors import InputError, unknown
from edgewise.graph import Split
from edgewise.io.tables.kinds import labels
from edgewise.settings import Settings

Shares = tuple[float, float, float]
Ordering = Callable[[], np.ndarray]

_PARTS = {
    **dict.fromkeys(("train", "training"), 0),
    **dict.fromkeys(("val", "valid", "validation", "dev"), 1),
    **dict.fromkeys(("test", "testing", "holdout"), 2),
}
_UNUSED = ("none", "unused", "unlabelled", "unlabeled", "predict")
FEWEST_ROWS = 3
_HELD_BACK = 0.15  # of the training rows, where nothing else gives validation rows


class Plan(NamedTuple):
    """The split and seed of each run. `fixed` splits came with the data, so their parts never mix."""

    runs: list[tuple[Split, int]]
    method: str
    fixed: bool = True
    column: str | None = None


def plan(
    settings: Settings,
    table: pl.DataFrame,
    labelled: np.ndarray,
    strata: np.ndarray | None,
    shares: Shares,
    published: Sequence[Split] = (),
    orderings: Mapping[str, Ordering] = {},
    default: str | None = None,
) -> Plan:
    """The splits of the `labelled` rows of `table` that the settings ask for.

    Args:
        strata: Each row's class, which a random split spreads evenly.
        orderings: Other ways to split by name, such as `time`. Each gives a rank for every row: the lowest
            go to training, and equal ones stay together.
        default: The ordering to use when the data has no split of its own, and with shares.
    """
    rows, seeds = np.flatnonzero(labelled), range(settings.seed, settings.seed + settings.runs)
    if len(rows) < max(FEWEST_ROWS, (settings.folds or 0) + 1):
        raise InputError(
            f"Only {len(rows)} rows have a label, which is too few to split. Label more of them."
        )
    if settings.folds:
        if settings.split:
            raise InputError("--folds makes its own splits. Leave out either it or --split.")
        runs = [(split, seed) for seed in seeds for split in _cross(rows, strata, settings.folds, seed)]
        return Plan(runs, f"{settings.folds} folds", fixed=False)

    def finished(splits: Sequence[Split], method: str, column: str | None = None) -> Plan:
        chosen = [(splits[k % len(splits)], seed) for k, seed in enumerate(seeds)]
        return Plan([(_usable(s, labelled, strata, seed), seed) for s, seed in chosen], method, column=column)

    if settings.split is None and published:
        return finished(published, "published")
    way = settings.split or split_column(table) or default or "random"
    if way in orderings and not (way in table and not is_ordered(table[way])):
        return finished([in_order(rows, orderings[way](), shares)], f"by {way}")
    named = way in table and (way != "random" or settings.split is not None)
    if named and is_ordered(table[way]):
        return finished([in_order(rows, ranks(table[way], rows), shares)], f"by {way}", way)
    if named:
        return finished([from_column(table[way])], f"column {way}", way)
    if way != "random":
        shares = parse_shares(way, [*orderings, *table.columns])
        if default:
            return finished([in_order(rows, orderings[default](), shares)], f"by {default}")
    runs = [(_usable(at_random(rows, strata, shares, seed), labelled, strata, seed), seed) for seed in seeds]
    return Plan(runs, "random " + "/".join(f"{100 * share:.3g}" for share in shares), fixed=False)


def parse_shares(text: str, others: Sequence[str] = ()) -> Shares:
    """`70/10/20` or `0.7,0.1,0.2` as shares of one."""
    if not re.fullmatch(r"[-\d.%,/: ]+", text):
        raise unknown("split or column", text, ["random", *others])
    try:
        train, validation, test = (float(part.strip(" %")) for part in re.split("[/,:]", text))
    except ValueError:
        train = validation = test = 0
    total = train + validation + test
    if train <= 0 or min(validation, test) < 0 or not np.isclose(total, [1, 100], rtol=0.015).any():
        raise InputError(f"A split needs three shares that add up to 100, such as 70/10/20, not {text!r}.")
    return train / total, validation / total, test / total


def at_random(rows: np.ndarray, strata: np.ndarray | None, shares: Shares, seed: int) -> Split:
    """A stratified split of exactly these shares, in which every class has a training row."""
    rows, classes = _shuffled(rows, strata, seed)
    counts = np.bincount(classes)
    rank = np.arange(len(rows)) - (np.cumsum(counts) - counts)[classes]
    place = np.where(rank > 0, (rank + np.random.default_rng(seed).random(len(rows))) / counts[classes], 0)
    return Split(*map(np.sort, np.split(rows[np.argsort(place, kind="stable")], _cuts(len(rows), shares))))


def in_order(rows: np.ndarray, rank: np.ndarray, shares: Shares) -> Split:
    """The rows of lowest rank for training and of highest for the test. Equal ranks stay together."""
    rows = rows[np.argsort(rank[rows], kind="stable")]
    ordered = rank[rows]
    borders = np.flatnonzero(ordered[1:] != ordered[:-1]) + 1
    if len(borders) < 2:
        raise InputError("A split in order needs at least three different values. Use --split 60/20/20.")
    first, second = (int(np.abs(borders - cut).argmin()) for cut in _cuts(len(rows), shares))
    first = min(first, len(borders) - 2)
    return Split(*map(np.sort, np.split(rows, borders[[first, max(second, first + 1)]])))


def ranks(column: pl.Series, rows: np.ndarray) -> np.ndarray:
    if len(blank := rows[column.is_null().to_numpy()[rows]]):
        raise InputError(f"Row {blank[0] + 1:,} has no {column.name!r} to split by. Fill it in or remove it.")
    return column.rank("dense").fill_null(0).to_numpy()


def folds(rows: np.ndarray, strata: np.ndarray | None, count: int, seed: int) -> list[np.ndarray]:
    """The rows dealt into stratified parts."""
    rows, _ = _shuffled(rows, strata, seed)
    return [np.sort(rows[k::count]) for k in range(count)]


def split_column(table: pl.DataFrame) -> str | None:
    """The one column that says `train` and `test` or `validation`, and nothing else."""
    texts = (column for column in table if column.dtype in (pl.String, pl.Categorical, pl.Enum))
    words = {c.name: set(_words(c.unique()).drop_nulls()) for c in texts if c.head(1000).n_unique() < 20}
    found = [
        name
        for name, used in words.items()
        if used <= {*_PARTS, *_UNUSED} and {_PARTS[word] for word in used if word in _PARTS} > {0}
    ]
    if len(found) > 1:
        raise InputError(f"The columns {', '.join(found[:5])} each hold a split. Choose one with --split.")
    return found[0] if found else None


def from_column(column: pl.Series) -> Split:
    words = _words(column)
    if len(strange := (~words.is_in([*_PARTS, *_UNUSED])).arg_true()):
        raise InputError(
            f"Row {strange[0] + 1:,} of the split column {column.name!r} says {column[strange[0]]!r}. "
            "It must say train, validation or test, or be blank."
        )
    part = words.replace_strict(_PARTS, default=-1).fill_null(-1).to_numpy()
    return Split(*(np.flatnonzero(part == k) for k in range(3)))


def _words(column: pl.Series) -> pl.Series:
    return labels(column).str.to_lowercase()


def is_ordered(column: pl.Series) -> bool:
    return column.dtype.is_temporal() or (column.dtype.is_numeric() and column.n_unique() > 4)


def _shuffled(rows: np.ndarray, strata: np.ndarray | None, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """The rows in random order within each class, and their classes."""
    rows = np.random.default_rng(seed).permutation(rows)
    classes = np.zeros(len(rows), int) if strata is None else strata[rows]
    order = np.argsort(classes, kind="stable")
    return rows[order], classes[order]


def _cuts(n: int, shares: Shares) -> list[int]:
    validation, test = (max(round(n * share), share > 0) for share in shares[1:])
    return [max(n - validation - test, 1), n - test]


def _cross(rows: np.ndarray, strata: np.ndarray | None, count: int, seed: int) -> list[Split]:
    tests = folds(rows, strata, count, seed)
    return [at_random(np.setdiff1d(rows, t), strata, (0.9, 0.1, 0), seed)._replace(test=t) for t in tests]


def _usable(split: Split, labelled: np.ndarray, strata: np.ndarray | None, seed: int) -> Split:
    """The labelled rows of a split, with some held back for validation if it has none."""
    parts = [np.flatnonzero(p) if p.dtype == bool else p.astype(int) for p in map(np.asarray, split)]
    every = np.concatenate(parts)
    if ((every < 0) | (every >= len(labelled))).any() or np.bincount(every, minlength=1).max() > 1:
        raise InputError("A split must name rows that exist, and each of them once.")
    train, validation, test = (part[labelled[part]] for part in parts)
    if len(train) < 2 - bool(len(validation)):
        raise InputError(
            "The split has too few labelled rows to train on. Label more, or use another --split."
        )
    if not len(validation):
        train, validation, _ = at_random(train, strata, (1 - _HELD_BACK, _HELD_BACK, 0), seed)
    return Split(train, validation, test)
