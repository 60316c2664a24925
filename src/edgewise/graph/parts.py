"""Work on long arrays a part at a time, so that only a part is ever in private memory."""

import mmap
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from math import prod
from typing import Any, TypeVar

import numpy as np
import torch

from edgewise.memory import roomy
from edgewise.sparse import Edges
from edgewise.sparse.pattern import Matrix, Pattern

CELLS = 2**22
AT_ONCE = 8  # parts, up to which work that costs more in parts is done whole
_THREADED_ROWS = 50_000

T = TypeVar("T")


def spans(n: int, width: int = 1, least: int = 1) -> list[slice]:
    """Runs of `n` rows of this width, each of at `least` so many rows. There is always one."""
    step = max(CELLS // max(width, 1), least, 1)
    return [slice(start, min(start + step, n)) for start in range(0, max(n, 1), step)]


def joined(parts: Iterable[np.ndarray], most: int) -> np.ndarray:
    """One or more arrays end to end, which have at `most` so many rows in all."""
    whole, end = None, 0
    for part in parts:
        if whole is None:
            whole = roomy((most, *part.shape[1:]), part.dtype)
        whole[end : (end := end + len(part))] = part
    assert whole is not None
    return whole[:end]


def by_parts(function: Callable[..., np.ndarray], *arrays: Any, width: int = 1) -> np.ndarray:
    """`function(*arrays)`, for a function that gives at most one row for each row, from that row alone."""
    n, width = len(arrays[0]), max(width, prod(arrays[0].shape[1:]))
    return joined((function(*(array[span] for array in arrays)) for span in spans(n, width)), n)


def together(function: Callable[[Any], T], items: Sequence[Any], rows: int) -> list[T]:
    """`function` of each of a few items, in a thread each if they have enough `rows` to repay that."""
    if rows < _THREADED_ROWS:
        return list(map(function, items))
    with ThreadPoolExecutor(len(items)) as pool:
        return list(pool.map(function, items))


def counted(numbers: np.ndarray, n: int) -> np.ndarray:
    """How often each number below `n` comes."""
    each = (np.bincount(numbers[span], minlength=n) for span in spans(len(numbers), least=n))
    return sum(each, np.zeros(n, np.int64))


def edge_blocks(edges: Edges) -> Iterator[Edges]:
    """The edges into each run of destinations in turn, with their weights. A small graph is one run."""
    if len(edges) <= CELLS:
        yield edges
        return
    indptr, src, weight = edges.pattern.indptr, edges.pattern.src, edges.matrix.values
    starts = np.searchsorted(indptr.cpu().numpy(), np.arange(0, len(edges), CELLS))
    for first, stop in pairwise(np.unique([*starts, edges.n_dst])):
        own = slice(int(indptr[first]), int(indptr[stop]))
        pattern = Pattern(indptr[first : stop + 1] - own.start, src[own], edges.n_src)
        yield Edges(Matrix(pattern, None if weight is None else weight[own]))


def as_array(x: torch.Tensor) -> np.ndarray:
    """NumPy has no bfloat16, which becomes float32."""
    return (x.float() if x.dtype == torch.bfloat16 else x).numpy(force=True)


def is_mapped(array: Any) -> bool:
    """Whether an array is a view of a file."""
    while isinstance(array, np.ndarray):
        array = array.base
    return isinstance(array, mmap.mmap)
