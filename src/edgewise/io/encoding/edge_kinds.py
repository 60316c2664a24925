"""The kinds of a later graph's edges, in the numbering that was fitted."""

import warnings

import numpy as np
import polars as pl

from edgewise.errors import EdgewiseWarning, InputError
from edgewise.graph import EdgeTable, parts
from edgewise.io.encoding.columns import recognised
from edgewise.io.tables import ids
from edgewise.wording import count


def fitted_kinds(rows: EdgeTable, known: tuple[str, ...], usual: int, of_tables: bool) -> np.ndarray | None:
    """Each row's kind as a position among the `known` ones, which may be the names `of_tables`."""
    if not known:
        return None
    if rows.kind is None:
        if len(known) > 1 and len(rows):
            raise InputError("The model was fitted with edge kinds, and this data has none. Use --edge-kind.")
        return np.zeros(len(rows), np.int32)
    given, fitted = (pl.Series(kinds, dtype=pl.String) for kinds in (rows.kinds, known))
    kind = parts.by_parts(recognised(given, fitted).astype(np.int32).take, rows.kind)
    if not (new := kind < 0).any():
        return kind
    unseen = given.gather(np.unique(rows.kind[new]))
    # A table under another name, or a whole other vocabulary, is a mistake and not a new category.
    if of_tables or (len(unseen) > 1 and new.mean() > 0.5):
        raise InputError(
            f"The model knows edge kinds such as {ids.examples(fitted)}, and this data has "
            f"{ids.examples(unseen)}. Spell them alike, or name a table's kind as in --edges KIND=FILE."
        )
    warnings.warn(
        f"The model has not seen the kind of {count(int(new.sum()), 'edge row')} "
        f"({ids.examples(unseen)}), and uses its commonest, {fitted[usual]!r}.",
        EdgewiseWarning,
        stacklevel=4,
    )
    kind[new] = usual
    return kind
