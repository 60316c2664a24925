"""The one place that decides how Numba code is compiled, cached and spread over threads."""

import contextlib
import functools
import hashlib
import logging
import os
import threading
import time
from collections.abc import Callable
from pathlib import Path
from types import FunctionType
from typing import Any

import numba
import numpy as np
import torch
from numba.core import caching, event
from numba.core.runtime import rtsys

from edgewise.sparse import spreading
from edgewise.sparse.eager import eager

# Full fast-math would make `isnan` false, so only fused multiply-adds are allowed.
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"contract"},
    "no_cfunc_wrapper": True,
}
_WORK_PER_THREAD = 200_000

# A helper may neither make nor return an array. Otherwise each call would count references, in an inner loop.
helper: Any = numba.njit(forceinline=True, no_cpython_wrapper=True, _nrt=False, **_OPTIONS)


class Kernel:
    """A loop `run(part, parts, *arrays)` that does one share of a job, with one writer per output.

    It decorates a function that takes compile-time constants and returns that loop. Each combination
    of constants and argument types is compiled on first use and cached on disk.
    """

    def __init__(self, specialise: Callable[..., Callable[..., None]]) -> None:
        self._specialise = specialise
        self._builds: dict[tuple[Any, ...], Any] = {}
        self._spreads: dict[tuple[Any, ...], Callable[..., None]] = {}

    @eager
    def __call__(self, constants: tuple[int, ...], *args: Any, work: int = 0) -> None:
        """Run on these tensors, arrays and numbers, in as many threads as `work` multiply-adds deserve."""
        arrays = [
            a.detach().numpy() if type(a) is not np.ndarray and isinstance(a, torch.Tensor) else a
            for a in args
        ]
        key = constants, *[(a.dtype, a.ndim) if type(a) is np.ndarray else type(a) for a in arrays]
        parts = min(torch.get_num_threads(), _pool.size, work // _WORK_PER_THREAD)
        # A second calling thread works alone, since not every threading layer survives two launches.
        if parts > 1 and _pool.lock.acquire(blocking=False):
            try:
                _pool.resize(parts)
                self._spread(key, arrays)(parts, tuple(arrays))
            finally:
                _pool.lock.release()
        else:
            self._build(key)(0, 1, *arrays)

    def _build(self, key: tuple[Any, ...]) -> Any:
        if (build := self._builds.get(key)) is None:
            build = self._builds[key] = _compiled(self._specialise(*key[0]), self._specialise.__name__, key)
        return build

    def _spread(self, key: tuple[Any, ...], arrays: list[Any]) -> Callable[..., None]:
        """An address serves arguments of exactly one type, which includes the arrays' layouts."""
        exact = key, *[a.flags.num for a in arrays if type(a) is np.ndarray]
        if (found := self._spreads.get(exact)) is None:
            kinds = tuple(map(numba.typeof, (0, 1, *arrays)))
            loop = spreading.address(self._build(key), kinds)
            found = self._spreads[exact] = functools.partial(_spreader(kinds), _launcher(), loop)
        return found


def _compiled(function: Any, name: str, key: Any = None, parallel: bool = False) -> Any:
    # Numba names a cache entry after the function and notices edits to its own file alone. A
    # name per build and source keeps entries fresh, and apart when processes compile together.
    identity = repr((key, _source_digest(function.__code__.co_filename)))
    function.__qualname__ = f"{name}_{hashlib.sha1(identity.encode()).hexdigest()[:16]}"
    build: Any = numba.njit(function, parallel=parallel, **_OPTIONS)
    with contextlib.suppress(RuntimeError):  # no folder is writable
        build._cache = _Cache(function)
    return build


@functools.cache
def _spreader(kinds: tuple[Any, ...]) -> Any:
    """`spread` for these arguments and no others, since a call by address converts none."""
    build = _compiled(FunctionType(spreading.spread.__code__, vars(spreading)), "spread", kinds)
    build.compile((*spreading.LAUNCH, numba.types.BaseTuple.from_types(kinds[2:])))
    build.disable_compile()
    return build


@functools.cache
def _launch() -> Any:
    """Kept, since its machine code lives only as long as it does."""
    return _compiled(spreading.launch, "launch", parallel=True)


def _launcher() -> int:
    return spreading.address(_launch(), spreading.LAUNCH)


class _Cache(caching.FunctionCache):
    def load_overload(self, signature: Any, context: Any) -> Any:
        """Numba's own first imports its whole compiler, of which compiled code needs only the runtime."""
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)

    def _index_key(self, signature: Any, codegen: Any) -> tuple[Any, ...]:
        """Numba's own hashes a closure's contents, and a helper among them hashes anew in each process."""
        return signature, codegen.magic_tuple()


@helper
def share(n: int, part: int, parts: int) -> tuple[int, int]:
    """The range of `n` equal items that one part takes."""
    return n * part // parts, n * (part + 1) // parts


@helper
def share_rows(indptr: np.ndarray, part: int, parts: int) -> tuple[int, int]:
    """The range of rows that one part takes, balanced by their entries."""
    return _row_at(indptr, part, parts), _row_at(indptr, part + 1, parts)


@helper
def _row_at(indptr: np.ndarray, part: int, parts: int) -> int:
    low, high = 0, len(indptr) - 1
    goal = (indptr[high] + 4 * high) * part // parts  # a row costs about as much as four entries
    while low < high:
        middle = (low + high) // 2
        if indptr[middle] + 4 * middle < goal:
            low = middle + 1
        else:
            high = middle
    return low


@functools.cache
def _source_digest(file: str) -> str:
    sources = {Path(file), Path(__file__), *(Path(__file__).parent / "cpu").glob("*.py")}
    return hashlib.sha1(b"".join(source.read_bytes() for source in sorted(sources))).hexdigest()


class _Pool(threading.local):
    """Numba's threads, whose count is set per calling thread and follows torch's."""

    size = numba.config.NUMBA_NUM_THREADS
    lock = threading.Lock()
    threads = 0

    def resize(self, threads: int) -> None:
        if threads != self.threads:
            wanted = torch.get_num_threads()
            numba.set_num_threads(threads)
            if torch.get_num_threads() != wanted:  # starting Numba's threads resets torch's count
                torch.set_num_threads(wanted)
            self.threads = threads


class _Compiling(event.TimingListener):
    def on_start(self, compiling: Any) -> None:
        if compiling.data["dispatcher"].py_func.__module__.startswith("edgewise."):
            logging.getLogger("edgewise.compile").info("Compiling kernels for this machine, once.")
        super().on_start(compiling)


def clock() -> float:
    """Seconds that stand still while kernels compile, so that a first run does as much within a budget."""
    return time.monotonic() - (_compiling.duration if _compiling.done else 0)


_pool, _compiling = _Pool(), _Compiling()
event.register("numba:compile", _compiling)
if hasattr(os, "register_at_fork"):  # a parallel launch would kill a forked child
    os.register_at_fork(after_in_child=lambda: setattr(_Pool, "size", 1))
