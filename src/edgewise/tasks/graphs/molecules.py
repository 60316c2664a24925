"""What is particular to a collection that came from SMILES."""

import zlib

import numpy as np
import polars as pl

from edgewise.errors import InputError
from edgewise.graph import Graph
from edgewise.io.domains.molecules import REASON


def reasons(graph: Graph) -> pl.Series | None:
    """Why each molecule that did not parse has no atoms, if there are any such."""
    table = graph.table("graph")
    name = next((name for name in (f"{REASON}_smiles", REASON) if name in table), None)
    if name is None or "smiles" not in graph.reading or graph.offsets is None:
        return None
    empty = np.diff(graph.offsets) == 0
    return table[name].set(pl.Series(~empty), None) if empty.any() else None


def repeats(graph: Graph) -> np.ndarray:
    """A mask of the rows that repeat an earlier one in every cell, and so would give its label away."""
    if graph.reading.get("smiles") not in graph.table("graph").columns:
        return np.zeros(graph.n_graphs, bool)
    return ~graph.table("graph").hash_rows().is_first_distinct().to_numpy()


def scaffold_ranks(graph: Graph) -> np.ndarray:
    """A rank for each molecule's Bemis-Murcko scaffold: the commonest first, so the rare ones are tested.

    Ties go by a hash of the scaffold, as the order of a file often follows its labels.
    """
    if (column := graph.reading.get("smiles")) is None:
        advice = "Leave out --split to use the published one." if graph.splits else "Use --split 80/10/10."
        raise InputError(f"A scaffold split needs a table of SMILES, and {graph.name} is not one. {advice}")
    scaffolds = [_scaffold(text) for text in graph.table("graph")[column]]
    names, group, counts = np.unique(scaffolds, return_inverse=True, return_counts=True)
    return np.argsort(np.lexsort((np.array([zlib.crc32(name.encode()) for name in names]), -counts)))[group]


def _scaffold(smiles: str | None) -> str:
    from edgewise.io.domains import chemistry

    try:
        return chemistry.scaffold(chemistry.parse(smiles)[0])
    except chemistry.InvalidSmilesError:
        return ""
