"""The tables that estimators give back, under the user's own ids."""

from collections.abc import Sequence

import polars as pl
from torch import Tensor

from edgewise.graph import Graph
from edgewise.tasks.learned import given_graph_ids, owners, whereabouts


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


def beside_nodes(graph: Graph) -> list[pl.Series]:
    """What follows a node's results: its type, and in a collection its graph's number and the user's id."""
    ids = None if graph.offsets is None else given_graph_ids(graph)
    return whereabouts(graph) + ([] if ids is None else [ids.gather(owners(graph))])


def embedding_columns(rows: Tensor) -> list[pl.Series]:
    return [pl.Series(f"embedding_{k}", column) for k, column in enumerate(rows.cpu().numpy().T)]
