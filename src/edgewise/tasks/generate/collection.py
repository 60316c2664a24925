"""Whether a user's collection can be learned from, as what, and which of its graphs are held out."""

import numpy as np

from edgewise.errors import InputError
from edgewise.graph import Graph
from edgewise.settings import Settings
from edgewise.tasks import splits
from edgewise.tasks.generate.domain import Domain
from edgewise.tasks.generate.plain import Plain
from edgewise.tasks.generate.typed import MOST_NODES, Array
from edgewise.tasks.graphs.molecules import scaffold_ranks
from edgewise.wording import count

FEWEST_GRAPHS = 10
_SHARES = 0.7, 0.1, 0.2


def checked(graph: Graph) -> Graph:
    if graph.offsets is None:
        raise InputError(
            f"{graph.name} is one graph, and `generate` learns from many. Name the column that tells "
            "them apart with --graph-id, or that of the molecules with --smiles."
        )
    if (sizes := np.diff(graph.offsets)).max() > MOST_NODES or not sizes.any():
        raise InputError(
            f"Graph {sizes.argmax() + 1:,} of {graph.name} has {sizes.max():,} nodes, and `generate` "
            f"takes from 1 to {MOST_NODES:,}. Leave such graphs out."
        )
    return graph


def domain_of(graph: Graph) -> type[Domain]:
    return domain_for("smiles" in graph.reading)


def domain_for(molecules: bool) -> type[Domain]:
    if not molecules:
        return Plain
    from edgewise.tasks.generate.molecules import Molecules  # which needs the `chem` extra

    return Molecules


def split(graph: Graph, usable: Array, settings: Settings) -> list[Array]:
    """The positions among the `usable` graphs of those to learn from, to choose with and to hold out."""
    if len(usable) < FEWEST_GRAPHS:
        raise InputError(
            f"{graph.name} has {count(len(usable), 'usable graph')}, and `generate` needs {FEWEST_GRAPHS}."
        )
    mask, orderings = np.isin(np.arange(graph.n_graphs), usable), {"scaffold": lambda: scaffold_ranks(graph)}
    parts = splits.plan(settings, graph.table("graph"), mask, None, _SHARES, graph.splits, orderings).runs[0][
        0
    ]
    if not len(parts.test):
        raise InputError("Samples are scored against held-out graphs. Give a --split that has a test part.")
    return [np.searchsorted(usable, part) for part in parts]
