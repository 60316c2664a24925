"""Which rows a model learned from, so that they are found again in later data."""

import io
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl
import torch
from torch import Tensor

from edgewise.graph import Graph
from edgewise.io.tables.kinds import labels

_WITNESSES, _AGREEMENT = 512, 0.25


@dataclass(frozen=True)
class Learned:
    """
    Attributes:
        keys: The name of each row that the model learned from or was chosen with.
        y: Their labels, blank for those that are no input of the model.
        witnesses: Where nodes are merely numbered, some edges by their ends' names. Node 7 of another
            graph is not the fitted node 7, and these tell the two graphs apart.
    """

    keys: pl.Series
    y: Tensor
    witnesses: pl.DataFrame

    @classmethod
    def of(cls, graph: Graph, keys: pl.Series, y: Tensor) -> Self:
        rows, names = graph.rows, node_keys(graph)
        numbers = (names if graph.ids is None else labels(graph.ids)).cast(pl.Int64, strict=False)
        numbered = not numbers.has_nulls() and bool(numbers.is_between(0, 2 * graph.n_nodes).all())
        some = np.random.default_rng(0).choice(
            len(rows), min(len(rows), _WITNESSES) * numbered, replace=False
        )
        return cls(
            keys, y, pl.DataFrame({"src": names.gather(rows.src[some]), "dst": names.gather(rows.dst[some])})
        )

    def find(self, graph: Graph, keys: pl.Series) -> np.ndarray:
        """For each row with these keys, its position among the learned rows, or -1."""
        return positions(keys, self.keys) if self._recognises(graph) else np.full(len(keys), -1)

    def tensors(self) -> dict[str, Tensor]:
        return {
            "learned/keys": _packed(self.keys.to_frame("key")),
            "learned/y": self.y,
            "learned/witnesses": _packed(self.witnesses),
        }

    @classmethod
    def from_tensors(cls, tensors: dict[str, Tensor]) -> Self:
        keys = _unpacked(tensors["learned/keys"], ["key"])["key"]
        return cls(keys, tensors["learned/y"], _unpacked(tensors["learned/witnesses"], ["src", "dst"]))

    def _recognises(self, graph: Graph) -> bool:
        if self.witnesses.is_empty():
            return True
        names, rows = node_keys(graph), graph.rows
        src, dst = (positions(ends, names) for ends in self.witnesses)
        pairs = (np.minimum(src, dst) * graph.n_nodes + np.maximum(src, dst))[(src >= 0) & (dst >= 0)]
        return bool(len(pairs)) and bool(np.isin(pairs, rows.pairs()).mean() >= _AGREEMENT)


def node_ids(graph: Graph) -> pl.Series:
    """The user's ids, or else the nodes' numbers."""
    return pl.Series("id", np.arange(graph.n_nodes)) if graph.ids is None else graph.ids


def node_types(graph: Graph) -> pl.Series:
    names, sizes = list(graph.types), [len(nodes) for nodes in graph.types.values()]
    return pl.Series("type", names, pl.String).gather(np.repeat(np.arange(len(names)), sizes))


def whereabouts(graph: Graph) -> list[pl.Series]:
    """The columns that tell nodes with one id apart."""
    columns = [node_types(graph).alias("node_type")] if len(graph.types) > 1 else []
    if graph.offsets is not None:
        columns.append(
            pl.Series("graph_number", np.repeat(np.arange(graph.n_graphs), np.diff(graph.offsets)))
        )
    return columns


def node_keys(graph: Graph) -> pl.Series:
    """A text for each node, distinct across node types and the graphs of a collection."""
    keys = node_ids(graph).cast(pl.String)
    if graph.offsets is not None and graph.ids is not None:
        keys = (
            pl.Series(np.repeat(np.arange(graph.n_graphs), np.diff(graph.offsets))).cast(pl.String)
            + "\n"
            + keys
        )
    return node_types(graph) + "\n" + keys if len(graph.types) > 1 else keys


def positions(keys: pl.Series, among: pl.Series) -> np.ndarray:
    """Where each key first stands in `among`, or -1."""
    index = among.to_frame("key").with_row_index().unique("key", keep="first")
    found = keys.to_frame("key").join(index, "key", "left", maintain_order="left")["index"]
    return found.cast(pl.Int64).fill_null(-1).to_numpy()


def _packed(frame: pl.DataFrame) -> Tensor:
    return torch.from_numpy(np.frombuffer(frame.write_ndjson().encode(), np.uint8).copy())


def _unpacked(data: Tensor, names: list[str]) -> pl.DataFrame:
    schema = dict.fromkeys(names, pl.String)
    return (
        pl.read_ndjson(io.BytesIO(data.numpy().tobytes()), schema=schema)
        if len(data)
        else pl.DataFrame(schema=schema)
    )
