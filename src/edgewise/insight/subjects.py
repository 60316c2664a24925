"""Finding the node, graph or edge row that a user names, or a sample if they name none."""

from typing import Any

import numpy as np
import polars as pl

from edgewise.errors import InputError
from edgewise.io.tables import ids

SAMPLE = 20


def sample(rows: np.ndarray) -> np.ndarray:
    return np.sort(np.random.default_rng(0).choice(rows, min(SAMPLE, len(rows)), replace=False))


def matching(column: pl.Series, id: Any) -> np.ndarray:
    """A mask of the cells that hold this id, whether it is given as a number or as text."""
    given = pl.Series([str(id)])
    return ids.keys(column).is_in([given[0], ids.keys(given)[0] or ""]).fill_null(False).to_numpy()


def find(what: str, column: pl.Series, id: Any, where: list[pl.Series] | None = None) -> int:
    """The one row with this id. Rows that share one are told apart by their type or graph, as `TYPE:ID`."""
    found = np.flatnonzero(matching(column, id))
    if where and len(found) != 1:
        full = pl.select(pl.concat_str(*where, ids.spelled(column), separator=":")).to_series()
        if len(found):
            raise InputError(
                f"Several {what}s are called {id!r}. Name one, as in {ids.examples(full[found])}."
            )
        found = np.flatnonzero(matching(full, id))
    if not len(found):
        known = f" Its {what}s have ids such as {ids.examples(ids.spelled(column))}." * bool(len(column))
        raise InputError(f"The model predicts no {what} {id!r} in this data.{known}")
    return int(found[0])


def two_ids(pair: Any) -> tuple[Any, Any]:
    if isinstance(pair, str) or not hasattr(pair, "__len__") or len(pair) != 2:
        raise InputError(f"A pair is two ids, as in pair=('alice', 'bob'), not {pair!r}.")
    first, second = pair
    return first, second
