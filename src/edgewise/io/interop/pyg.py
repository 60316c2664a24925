"""PyTorch Geometric's `Data`. Messages go from the first row of `edge_index` to the second, as here."""

from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl
import torch
from torch import Tensor

from edgewise.errors import InputError, MissingExtraError
from edgewise.graph import EdgeTable, Graph
from edgewise.graph.parts import as_array
from edgewise.io.formats.direction import fold
from edgewise.io.formats.parts import masked_splits, named_columns, node_ids
from edgewise.io.formats.records import column, given_ids
from edgewise.io.interop.arcs import arcs
from edgewise.sparse.features import take_rows
from edgewise.wording import count

MASKS = ("train_mask", "val_mask", "test_mask")
OWN = {"x", "y", "node_id", "batch", "ptr", "columns", "num_nodes", "edge_index", *MASKS}
ROLES = {"weight": "edge_weight", "features": "edge_attr", "kind": "edge_type", "time": "edge_time"}


def from_pyg(data: Any, *, directed: bool | None = None) -> Graph:
    """A `Data` as a graph, or a `Batch`, a list of `Data` or a data set as a collection.

    It is undirected if every edge has an equal one back. `node_id` gives the ids, `y` the target, the masks
    the splits, and other attributes with a value per node become columns.
    """
    classes = _classes()
    if not hasattr(data, "to_dict"):
        data = data[0] if len(data) == 1 else classes.Batch.from_data_list(list(data))
    if isinstance(data, classes.HeteroData):
        raise InputError("A HeteroData has features of several widths. Call its to_homogeneous() first.")
    given, n = data.to_dict(), data.num_nodes or 0
    if "adj_t" in given and "edge_index" not in given:
        raise InputError("This Data has adj_t and no edge_index. Load it without ToSparseTensor.")
    offsets = _array(given.get("ptr"))
    rows, directed = fold(_rows(given, n), directed)
    columns = _columns(given, n)
    fields: dict[str, Any] = {}
    if (y := _array(given.get("y"))) is not None:
        labels = named_columns("y", np.atleast_1d(y))
        if y.dtype.kind == "i" and y.min(initial=0) == -1 and (y == 0).any():
            fields["notes"] = ("The classes in y count from 0, so -1 was read as a blank.",)
            labels = labels.select(pl.when(pl.col(name) >= 0).then(name) for name in labels.columns)
        if len(labels) == (1 if offsets is None else len(offsets) - 1) and (offsets is not None or n != 1):
            fields |= {"graph_columns": labels, "level": "graph"}
        elif len(labels) == n:
            columns = columns.with_columns(labels)
        else:
            raise InputError(
                f"y has {count(len(labels), 'row')}: not one for each node, nor one for each graph."
            )
        fields["target"] = tuple(labels.columns)
    if MASKS[0] in given:
        masks = [given.get(name, torch.zeros_like(given[MASKS[0]])) for name in MASKS]
        widest = torch.broadcast_tensors(*(mask.reshape(n, -1) for mask in masks))
        fields["splits"] = masked_splits([mask.numpy(force=True).T for mask in widest], n)
    ids = given_ids(_per_node(given.get("node_id"), n), distinct=offsets is None and "node_type" not in given)
    return Graph(rows, given.get("x"), ids=ids, columns=columns, directed=directed, offsets=offsets, **fields)


def to_pyg(graph: Graph) -> Any:
    """A `Data`, or for a collection a `Batch`, which `to_data_list()` takes apart.

    It has `node_id`, and the node table as the dictionary `columns`. `x` stays sparse if it is.
    """
    classes, rows = _classes(), arcs(graph)
    nodes: dict[str, Any] = {"node_id": node_ids(graph).to_list()}
    per_graph: dict[str, Any] = {}
    lists = any(graph.table(graph.level)[name].dtype.is_nested() for name in graph.target)
    if graph.level != "edge" and not lists and (y := graph.y) is not None:
        (nodes if graph.level == "node" else per_graph)["y"] = y
    if graph.level == "node":
        nodes |= _masks(graph)
    if graph.types:
        nodes["node_type"] = torch.zeros(graph.n_nodes, dtype=torch.long)
        for number, members in enumerate(graph.types.values()):
            nodes["node_type"][members.start : members.stop] = number
    labels = graph.target if "y" in nodes else ()
    columns = {values.name: values.to_list() for values in graph.table("node") if values.name not in labels}
    edges = {
        name: _tensor(values) for role, name in ROLES.items() if (values := getattr(rows, role)) is not None
    }
    edge_index = _tensor(np.array([rows.src, rows.dst]))

    def one(number: int, start: int, stop: int) -> Any:
        # Arcs are in the order of their destinations.
        first, last = np.searchsorted(rows.dst, np.array([start, stop], rows.dst.dtype))
        data = classes.Data(
            x=None if graph.x is None else take_rows(graph.x, torch.arange(start, stop)),
            edge_index=edge_index[:, first:last] - start,
            num_nodes=stop - start,
            **{name: values[start:stop] for name, values in nodes.items()},
            **{name: values[first:last] for name, values in edges.items()},
            **{name: values[number : number + 1] for name, values in per_graph.items()},
        )
        if columns:
            data.columns = {name: values[start:stop] for name, values in columns.items()}
        return data

    if graph.offsets is None:
        return one(0, 0, graph.n_nodes)
    bounds = pairwise(graph.offsets.tolist())
    return classes.Batch.from_data_list([one(number, *span) for number, span in enumerate(bounds)])


def _classes() -> Any:
    try:
        import torch_geometric.data
    except ImportError as error:
        raise MissingExtraError("Converting to and from PyTorch Geometric", "pyg") from error
    return torch_geometric.data


def _rows(given: dict[str, Any], n: int) -> EdgeTable:
    src, dst = given.get("edge_index", torch.zeros(2, 0, dtype=torch.long)).numpy(force=True)
    roles: dict[str, Any] = {role: _array(given.get(name)) for role, name in ROLES.items()}
    if roles["features"] is not None:
        roles["features"] = np.atleast_2d(roles["features"].T).T.astype(np.float32)
    if roles["kind"] is not None:
        kinds, roles["kind"] = np.unique(roles["kind"], return_inverse=True)
        roles["kinds"] = tuple(map(str, kinds))
    return EdgeTable(src, dst, n, **roles)


def _columns(given: dict[str, Any], n: int) -> pl.DataFrame:
    table = pl.DataFrame(height=n)
    others = {name: values for name, values in given.items() if name not in OWN and "edge" not in name}
    for name, values in (others | given.get("columns", {})).items():
        values = _per_node(values, n)
        if isinstance(values, list):
            table = table.with_columns(column(name, values))
        elif values is not None and values.ndim <= 2:
            table = table.with_columns(named_columns(name, values))
    return table


def _per_node(values: Any, n: int) -> Any:
    """An array or list with an entry for each node, or None. A batch keeps a list for each graph."""
    if isinstance(values, list) and all(isinstance(each, list) for each in values):
        joined = [value for each in values for value in each]
        values = joined if len(joined) == n else values
    values = _array(values) if isinstance(values, Tensor) and values.layout == torch.strided else values
    return values if _is_listed(values) and len(values) == n else None


def _masks(graph: Graph) -> dict[str, Tensor]:
    if not graph.splits:
        return {}
    masks = torch.zeros(3, graph.n_nodes, len(graph.splits), dtype=torch.bool)
    for number, split in enumerate(graph.splits):
        for mask, members in zip(masks, split, strict=True):
            mask[torch.tensor(members), number] = True
    return dict(zip(MASKS, masks.squeeze(2), strict=True))


def _array(values: Any) -> Any:
    if values is None:
        return None
    return as_array(values) if isinstance(values, Tensor) else np.asarray(values)


def _tensor(values: np.ndarray) -> Tensor:
    return torch.tensor(values, dtype=torch.float32 if values.dtype.kind == "f" else torch.long)


def _is_listed(values: Any) -> bool:
    return isinstance(values, list) or (isinstance(values, np.ndarray) and values.ndim > 0)
