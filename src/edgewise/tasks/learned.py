"""Which rows a model learned from, so that they are found again in later data."""

import io
import zlib
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl
import torch
from torch import Tensor

from edgewise.graph import EdgeTable, Graph
from edgewise.io.tables.kinds import labels
from edgewise.sparse.features import densified, take_rows

GRAPH_NUMBER = "graph_number"
_WITNESSES, _AGREEMENT, _TRAITS = 512, 0.25, 64
_TRAIT = ["node", "column", "value"]


@dataclass(frozen=True)
class Learned:
    """
    Attributes:
        keys: The name of each row that the model learned from or was chosen with.
        y: Their labels, blank for those that are no input of the model.
        witnesses: Where nodes are merely numbered, some edges by their ends' names. Node 7 of another
            graph is not the fitted node 7, and these tell the two graphs apart.
        traits: To the same end, a checksum of each column's value for some nodes, by their names.
        graphs: The user's id of each graph of a collection. Keys hold a graph's position among these.
    """

    keys: pl.Series
    y: Tensor
    witnesses: pl.DataFrame
    traits: pl.DataFrame
    graphs: pl.Series | None = None

    @classmethod
    def of(cls, graph: Graph, keys: pl.Series, y: Tensor) -> Self:
        rows, names = graph.rows, node_keys(graph)
        numbers = (names if graph.ids is None else labels(graph.ids)).cast(pl.Int64, strict=False)
        numbered = not numbers.has_nulls() and bool(numbers.is_between(0, 2 * graph.n_nodes).all())
        some, nodes = _sample(len(rows), _WITNESSES * numbered), _sample(len(names), _TRAITS * numbered)
        ends = {"src": names.gather(rows.src[some]), "dst": names.gather(rows.dst[some])}
        return cls(keys, y, pl.DataFrame(ends), _traits(graph, names, nodes), _graph_names(graph))

    def find(self, graph: Graph, keys: pl.Series) -> np.ndarray:
        """For each row with these keys, its position among the learned rows, or -1."""
        return positions(keys, self.keys) if self._recognises(graph) else np.full(len(keys), -1)

    def tensors(self) -> dict[str, Tensor]:
        graphs = {} if self.graphs is None else {"learned/graphs": _packed(self.graphs.to_frame("id"))}
        return graphs | {
            "learned/keys": _packed(self.keys.to_frame("key")),
            "learned/y": self.y,
            "learned/traits": _packed(self.traits),
            "learned/witnesses": _packed(self.witnesses),
        }

    @classmethod
    def from_tensors(cls, tensors: dict[str, Tensor]) -> Self:
        keys = _unpacked(tensors["learned/keys"], ["key"])["key"]
        witnesses = _unpacked(tensors["learned/witnesses"], ["src", "dst"])
        graphs = _unpacked(tensors["learned/graphs"], ["id"])["id"] if "learned/graphs" in tensors else None
        return cls(
            keys, tensors["learned/y"], witnesses, _unpacked(tensors["learned/traits"], _TRAIT), graphs
        )

    def _recognises(self, graph: Graph) -> bool:
        if self.witnesses.is_empty():
            return True
        names, rows = node_keys(graph, self.graphs), graph.rows
        src, dst = (positions(ends, names) for ends in self.witnesses)
        pairs = (np.minimum(src, dst) * graph.n_nodes + np.maximum(src, dst))[(src >= 0) & (dst >= 0)]
        same_edges = bool(len(pairs)) and bool(_listed(pairs, rows).mean() >= _AGREEMENT)
        return same_edges or self._same_traits(graph, names)

    def _same_traits(self, graph: Graph, names: pl.Series) -> bool:
        """Whether most columns agree with the fitted ones far beyond chance, by Cohen's kappa."""
        at = positions(self.traits["node"].unique(maintain_order=True), names)
        both = self.traits.join(_traits(graph, names, at[at >= 0]), ["node", "column"])
        columns = both.group_by("column").agg(
            agreed=(pl.col("value") == pl.col("value_right")).mean(),
            chance=((pl.col("value").unique_counts() / pl.len()) ** 2).sum(),
            rows=pl.len(),
        )
        telling = columns.filter(pl.col("rows") >= 10, pl.col("chance") < 0.95)
        kappa = (telling["agreed"] - telling["chance"]) / (1 - telling["chance"])
        return 2 * (kappa > 0.8).sum() > len(kappa)


def _sample(count: int, most: int) -> np.ndarray:
    return np.random.default_rng(0).choice(count, min(count, most), replace=False)


def _listed(pairs: np.ndarray, rows: EdgeTable) -> np.ndarray:
    """Whether each of a few pairs is among the rows, of which only those that touch them are copied."""
    ends = np.zeros(rows.n_nodes, bool)
    ends[pairs // rows.n_nodes] = ends[pairs % rows.n_nodes] = True
    near = np.flatnonzero(ends[rows.src])
    return np.isin(pairs, EdgeTable(rows.src[near], rows.dst[near], rows.n_nodes).pairs())


def _traits(graph: Graph, names: pl.Series, nodes: np.ndarray) -> pl.DataFrame:
    if not len(nodes):
        return pl.DataFrame(schema=dict.fromkeys(_TRAIT, pl.String))
    columns = {
        c.name: labels(c.gather(nodes)) for c in graph.table("node")[:, :16] if not c.dtype.is_nested()
    }
    if graph.x is not None:
        x = densified(take_rows(graph.x.detach().cpu(), torch.from_numpy(nodes))).float().numpy()
        columns[""] = pl.Series([str(zlib.crc32(row.tobytes())) for row in x], dtype=pl.String)
    named = names.gather(nodes).to_list()
    rows = [
        (node, name, str(zlib.crc32(value.encode())))
        for name, column in columns.items()
        for node, value in zip(named, column.to_list(), strict=True)
        if value is not None
    ]
    return pl.DataFrame(rows, dict.fromkeys(_TRAIT, pl.String), orient="row")


def node_ids(graph: Graph) -> pl.Series:
    """The user's ids, or else the nodes' numbers."""
    return pl.Series("id", np.arange(graph.n_nodes)) if graph.ids is None else graph.ids


def node_types(graph: Graph) -> pl.Series:
    names, sizes = list(graph.types), [len(nodes) for nodes in graph.types.values()]
    return pl.Series("type", names, pl.String).gather(np.repeat(np.arange(len(names)), sizes))


def whereabouts(graph: Graph) -> list[pl.Series]:
    """The columns that tell nodes with one id apart."""
    columns = [node_types(graph).alias("node_type")] if len(graph.types) > 1 else []
    return columns if graph.offsets is None else [*columns, pl.Series(GRAPH_NUMBER, owners(graph))]


def owners(graph: Graph) -> np.ndarray:
    """The number of each node's graph in a collection."""
    assert graph.offsets is not None
    return np.repeat(np.arange(graph.n_graphs), np.diff(graph.offsets))


def graph_ids(graph: Graph) -> pl.Series:
    """The user's id of each graph, or else its number."""
    ids = given_graph_ids(graph)
    return pl.Series(GRAPH_NUMBER, np.arange(graph.n_graphs)) if ids is None else ids


def given_graph_ids(graph: Graph) -> pl.Series | None:
    table, names = graph.table("graph"), (graph.reading.get("graph_id"), "file")
    return next((table[name] for name in names if name and name in table), None)


def node_keys(graph: Graph, graphs: pl.Series | None = None) -> pl.Series:
    """A text for each node, distinct across node types and the graphs of a collection.

    Given the ids of the fitted `graphs`, those among them get their keys again wherever they stand now.
    """
    keys = node_ids(graph).cast(pl.String)
    if graph.offsets is not None and graph.ids is not None:
        numbers = np.arange(graph.n_graphs)
        if graphs is not None and (names := _graph_names(graph)) is not None:
            fitted = positions(names, graphs)
            numbers = np.where(fitted < 0, len(graphs) + numbers, fitted)
        keys = pl.Series(numbers[owners(graph)]).cast(pl.String) + "\n" + keys
    return node_types(graph) + "\n" + keys if len(graph.types) > 1 else keys


def _graph_names(graph: Graph) -> pl.Series | None:
    """The ids of a collection's graphs as text, if they and its nodes' ids name each node."""
    ids = None if graph.offsets is None or graph.ids is None else given_graph_ids(graph)
    return labels(ids) if ids is not None and ids.is_unique().all() else None


def positions(keys: pl.Series, among: pl.Series) -> np.ndarray:
    """Where each key first stands in `among`, or -1."""
    index = among.to_frame("key").with_row_index()
    if 100 * len(keys) < len(among):  # a table of the few is quicker to build
        index = index.join(keys.to_frame("key"), "key", "semi", maintain_order="left")
    index = index.unique("key", keep="first")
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
