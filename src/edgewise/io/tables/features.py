"""Node features from a file of their own: a matrix, or lists of feature ids by node."""

import json
import os
from collections.abc import Mapping
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import polars as pl
import torch
from torch import Tensor

from edgewise.errors import InputError
from edgewise.graph.parts import as_array, by_parts
from edgewise.io import formats
from edgewise.io.formats.guards import check_claim, parsing
from edgewise.io.formats.parts import indicators
from edgewise.io.lookup import positions
from edgewise.io.tables import arrays, delimited, ids, names
from edgewise.io.tables.sources import load, located
from edgewise.io.tables.table import Findings
from edgewise.settings import ReadOptions
from edgewise.sparse.checks import as_features
from edgewise.sparse.features import stack_rows, take_rows
from edgewise.wording import count

ONE_TYPE = "--features cannot tell node types apart. Give each type's features with --nodes."


class Features(NamedTuple):
    """A matrix, with the id of each row if the file gives them."""

    title: str
    x: Tensor
    keys: pl.Series | None = None


def load_features(options: ReadOptions, findings: Findings) -> Features | None:
    source: Any = options.features
    if source is None:
        return None
    if isinstance(source, Mapping):
        return _lists(source, "The features", options, findings, 10**7)
    if isinstance(source, Tensor | np.ndarray | list) or hasattr(source, "tocsr"):
        return Features("The feature matrix", as_features(source))
    if isinstance(source, str | os.PathLike):
        path = located(source)[0]
        suffix = formats.suffix(path)
        with parsing(path, "features"):
            if suffix == ".json":
                data = delimited.utf8(path, options, findings)
                return _lists(json.loads(data), path.name, options, findings, len(data))
            if suffix in arrays.SUFFIXES:
                return Features(path.name, as_features(arrays.read_matrix(path, suffix)))
    return _table(source, options, findings)


def aligned(features: Features, keys: pl.Series, listed: int, findings: Findings) -> Tensor:
    """A row for each of these keys, of which the first `listed` are in the order of a node table."""
    title, x, own = features
    n, rows = len(keys), x.shape[0]
    if own is None and rows != n and x.shape[1] == n and x.layout == torch.strided:
        x, rows = x.T, n
    if own is None:
        numbers = keys.cast(pl.Int64, strict=False)
        first = int(numbers.max() == rows)
        by_number = not numbers.has_nulls() and numbers.is_between(first, rows - 1 + first).all()
        in_order = 0 < listed == rows
        if by_number and in_order and not (numbers[:listed].diff() == 1).all():
            raise InputError(
                f"The rows of {title} could follow the node table or the node numbers, which are in another "
                "order. Sort the node table by id if they follow the numbers, or give them as a table with "
                "an id column."
            )
        if not by_number and not in_order:
            raise InputError(
                f"{title} has {count(rows, 'row')} without ids, and the graph has {count(n, 'node')}. "
                "Give a node table with a row for each in the same order, number the nodes from 0, or add "
                "an id column."
            )
        places = (
            (numbers - first).to_numpy() if by_number else np.where(np.arange(n) < listed, np.arange(n), -1)
        )
        findings.notes.append(
            f"{title}: rows follow "
            + (f"the node numbers, from {first}." if by_number else "the node table.")
        )
    else:
        places = positions(keys, own)
    lacking = int((places < 0).sum())
    if lacking > n / 2:
        raise InputError(
            f"{lacking:,} of the {count(n, 'node')} are not in {title}. The graph has "
            f"{ids.examples(keys.filter(places < 0))}, and the features have "
            f"{ids.examples(own) if own is not None else 'fewer rows'}. Spell the ids alike."
        )
    if lacking:
        findings.notes.append(f"{title} lacks {count(lacking, 'node')}, whose features are blank.")
    if np.array_equal(places, np.arange(x.shape[0])) and (x.layout != torch.strided or x.is_contiguous()):
        return x
    return _placed(x.float() if lacking and not x.is_floating_point() else x, places.astype(np.int64))


def _placed(x: Tensor, places: np.ndarray) -> Tensor:
    """The rows at these places, and a blank one for -1."""
    if x.layout != torch.strided:
        if (places < 0).any():
            x = stack_rows([x, torch.zeros(1, x.shape[1], dtype=x.dtype)])
        return take_rows(x, torch.from_numpy(places % x.shape[0]))

    def rows(at: np.ndarray) -> np.ndarray:
        taken = as_array(x[at])
        return np.where(at[:, None] < 0, np.nan, taken) if x.is_floating_point() else taken

    return torch.from_numpy(by_parts(rows, places, width=x.shape[1]))


def _lists(lists: Any, title: str, options: ReadOptions, findings: Findings, size: int) -> Features:
    """Lists of feature ids, or of measurements if they are equally long and not all whole."""
    keys = ids.keys(pl.Series(list(map(str, lists)), dtype=pl.String)) if isinstance(lists, Mapping) else None
    rows = list(lists.values()) if isinstance(lists, Mapping) else lists
    if not isinstance(rows, list) or not all(
        issubclass(kind, list | tuple | np.ndarray) for kind in set(map(type, rows))
    ):
        raise InputError(f'{title} must give each node a list of feature ids, as in {{"alice": [3, 17]}}.')
    if keys is not None and (keys.has_nulls() or not keys.is_unique().all()):
        raise InputError(f"{title} has a blank or repeated node id.")
    lengths = np.fromiter(map(len, rows), np.int64, len(rows))
    try:
        values = np.fromiter(chain.from_iterable(rows), np.float64, lengths.sum())
    except (TypeError, ValueError) as error:
        raise InputError(f"{title} must hold only numbers in its lists.") from error
    whole = bool(((values >= 0) & (values < 2**31) & (values == np.floor(values))).all())
    if len(rows) and lengths.min() == lengths.max() > 0 and options.feature_count is None:
        matrix = values.reshape(len(rows), -1)
        if not whole or (np.diff(np.sort(matrix), axis=1) == 0).any(1).mean() > 0.5:
            return Features(title, torch.from_numpy(matrix), keys)
    if not whole:
        raise InputError(
            f"{title} must hold whole feature ids from 0, or equally long lists of measurements."
        )
    width = int(values.max(initial=0)) + 1 if options.feature_count is None else options.feature_count
    check_claim(width, "features", size)
    findings.options["feature_count"] = width
    if beyond := int((values >= width).sum()):
        findings.notes.append(f"{title}: left out {count(beyond, 'feature id')} of {width:,} or more.")
    kept = values < width
    x = indicators(
        np.repeat(np.arange(len(rows)), lengths)[kept], values[kept].astype(np.int64), (len(rows), width)
    )
    return Features(title, x, keys)


def _table(source: Any, options: ReadOptions, findings: Findings) -> Features:
    """A table of numbers. Ids may be its first column, or its header if it has a column for each node."""
    table = load(source, options, findings, "feature")
    index = {"Unnamed: 0"} if not table.textual and table.cells.width > 1 else set()
    first = next((name for name in table.names if name not in index), table.names[0])
    values = ids.keys(table.cells[first])
    wordy = values.cast(pl.Float64, strict=False).null_count() > len(values) / 2
    numbering = (
        not table.headed
        and values.str.contains(r"^\d+$").all()
        and values.is_unique().all()
        and len(values) > 9
    )
    id = table.given("id", required=False) or (
        first
        if names.is_id(first) or wordy or numbering or (table.headed and names.is_unnamed(first))
        else None
    )
    leaving = {id or "", *index}
    columns = table.typed(leaving, {name: "number" for name in table.names if name not in leaving})
    if not columns.width:
        raise InputError(f"{table.title} has no columns of numbers.")
    x = torch.from_numpy(by_parts(lambda part: part.cast(pl.Float64).to_numpy(), columns))
    if id:
        keys = ids.keys(table.cells[id])
        if len(bad := (keys.is_null() | ~keys.is_first_distinct()).arg_true()):
            raise InputError(f"{table.place(bad[0])} has a blank or repeated id. Give each node one row.")
        return Features(table.title, x, keys)
    counting = columns.columns == list(map(str, range(columns.width)))
    if table.headed and not counting and all(name.isdigit() for name in columns.columns):
        return Features(table.title, x.T.contiguous(), pl.Series(columns.columns))
    return Features(table.title, x)
