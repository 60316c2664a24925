"""`Past`: the rows that a model learned from, which stand in for any that later data leaves out."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import torch

from edgewise.errors import InputError
from edgewise.graph import EdgeTable, Graph
from edgewise.io.encoding import Schema
from edgewise.io.tables import ids
from edgewise.tasks.growth import find_nodes, with_nodes
from edgewise.tasks.learned import Learned, node_keys
from edgewise.tasks.model_file import Tensors, prefixed, under

_FIELDS = ("src", "dst", "weight", "kind", "time", "features")


@dataclass(frozen=True)
class Past:
    """Encoded edge rows, whose ends are positions among `nodes`."""

    rows: EdgeTable
    nodes: Learned

    @classmethod
    def of(cls, encoded: Graph, at: np.ndarray) -> Self:
        rows = replace(encoded.rows.take(at), columns=None)
        used, ends = np.unique([rows.src, rows.dst], return_inverse=True)
        src, dst = ends.reshape(2, -1)
        nodes = Learned.of(encoded, node_keys(encoded).gather(used), torch.zeros(0))
        return cls(replace(rows, src=src, dst=dst, n_nodes=len(used)), by_name(nodes, encoded))

    def with_nodes(self, graph: Graph) -> tuple[Graph, np.ndarray] | None:
        """The graph with all these rows' nodes, and the place of each. None if it names none of them."""
        if graph.ids is None or graph.offsets is not None:
            return None
        types, keys = [None] * self.rows.n_nodes, self.nodes.keys
        if len(graph.types) > 1:
            parts = keys.str.splitn("\n", 2).struct
            types, keys = parts[0].to_list(), parts[1]
        sides = {name: np.flatnonzero(np.array(types, object) == name) for name in dict.fromkeys(types)}
        keys = ids.keys(keys)
        if not sides.keys() <= {None, *graph.types} or all(
            (find_nodes(graph, name, keys.gather(nodes)) < 0).all() for name, nodes in sides.items()
        ):
            return None
        for name, nodes in sides.items():
            graph = with_nodes(graph, name, keys.gather(nodes))
        place = np.empty(len(keys), np.int64)
        for name, nodes in sides.items():
            place[nodes] = find_nodes(graph, name, keys.gather(nodes))
        return graph, place

    def restored(self, graph: Graph, schema: Schema, at: np.ndarray) -> Graph | None:
        """The graph encoded, with these of the rows after its own. None if it names none of their nodes."""
        if not len(at) or not (grown := self.with_nodes(graph)):
            return None
        graph, place = grown
        encoded, own = schema.apply(graph), self.rows.take(at)
        own = replace(own, src=place[own.src], dst=place[own.dst], n_nodes=graph.n_nodes)
        rows = _joined(encoded.rows, own)
        return schema.restricted(encoded.replace(structure=rows, splits=()), np.arange(len(rows)))

    def precedes(self, graph: Graph) -> bool:
        """Whether the graph starts after the first of these rows, and no earlier than the last."""
        own, time = self.rows.time, graph.rows.time
        if own is None or time is None or not len(time):
            return False
        return bool(own.min() < time.min() >= own.max())

    def timed_alike(self, graph: Graph) -> Graph:
        """The graph with times only if these rows have them."""
        time, own = graph.rows.time, self.rows.time
        if own is None:
            return graph if time is None else graph.replace(structure=replace(graph.rows, time=None))
        if time is None:
            raise InputError(
                "The model was fitted with times, and this data has none. Name them with --time."
            )
        if (time.dtype.kind == "M") != (own.dtype.kind == "M"):
            kind = "dates" if own.dtype.kind == "M" else "numbers"
            raise InputError(
                f"The model was fitted with {kind} as times. Write this data's times as {kind} too."
            )
        return graph

    def tensors(self) -> Tensors:
        arrays = {name: each for name in _FIELDS if (each := getattr(self.rows, name)) is not None}
        if "time" in arrays and arrays["time"].dtype.kind == "M":
            arrays["date"] = arrays.pop("time").astype("datetime64[us]").astype(np.int64)
        own = {name: torch.tensor(each) for name, each in arrays.items()}
        return prefixed({"past": own | self.nodes.tensors()})

    @classmethod
    def from_tensors(cls, tensors: Tensors) -> Self:
        own = under("past", tensors)
        arrays: dict[str, Any] = {name: own[name].numpy() for name in _FIELDS if name in own}
        if "date" in own:
            arrays["time"] = own["date"].numpy().astype("datetime64[us]")
        nodes = Learned.from_tensors(own)
        return cls(EdgeTable(n_nodes=len(nodes.keys), **arrays), nodes)


def by_name(learned: Learned, graph: Graph) -> Learned:
    """Ids from a user's table name the same nodes in a later table, however few of the same rows it has."""
    return learned if graph.ids is None else replace(learned, witnesses=learned.witnesses.clear())


def _joined(first: EdgeTable, second: EdgeTable) -> EdgeTable:
    both = {name: (getattr(first, name), getattr(second, name)) for name in _FIELDS}
    fields: dict[str, Any] = {name: np.concatenate(two) for name, two in both.items() if two[1] is not None}
    return replace(first, columns=None, **fields)
