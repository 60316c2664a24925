"""The tables that estimators give back, under the user's own ids."""

from collections.abc import Sequence

import polars as pl
from torch import Tensor


def framed(
    ids: Sequence[pl.Series], results: Sequence[pl.Series], beside: Sequence[pl.Series] = ()
) -> pl.DataFrame:
    """These columns in this order. The results keep their names, and any other that is taken gains a `_`."""
    taken = {column.name for column in results}

    def named(column: pl.Series) -> pl.Series:
        name = column.name
        while name in taken:
            name += "_"
        taken.add(name)
        return column.alias(name)

    return pl.DataFrame([*map(named, ids), *results, *map(named, beside)])


def embedding_columns(rows: Tensor) -> list[pl.Series]:
    return [pl.Series(f"embedding_{k}", column) for k, column in enumerate(rows.cpu().numpy().T)]
