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
                self._build(key, parallel=True)(parts, tuple(arrays))
            finally:
                _pool.lock.release()
        else:
            self._build(key, parallel=False)(0, 1, *arrays)

    def _build(self, key: tuple[Any, ...], parallel: bool) -> Any:
        if (build := self._builds.get((parallel, key))) is None:
            loop: Any = self._specialise(*key[0])
            if parallel:
                scope = {**globals(), "_share": self._build(key, parallel=False)}
                loop = FunctionType(_spread.__code__, scope)
            # Numba names a cache entry after the function and notices edits to its own file alone. A
            # name per build and source keeps entries fresh, and apart when processes compile together.
            identity = repr((key, parallel, _source_digest(self._specialise.__code__.co_filename)))
            loop.__qualname__ = (
                f"{self._specialise.__name__}_{hashlib.sha1(identity.encode()).hexdigest()[:16]}"
            )
            build = self._builds[parallel, key] = numba.njit(loop, parallel=parallel, **_OPTIONS)
            with contextlib.suppress(RuntimeError):  # no folder is writable
                build._cache = _Cache(loop)
        return build


class _Cache(caching.FunctionCache):
    def load_overload(self, signature: Any, context: Any) -> Any:
        """Numba's own first imports its whole compiler, of which compiled code needs only the runtime."""
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)

    def _index_key(self, signature: Any, codegen: Any) -> tuple[Any, ...]:
        """Numba's own hashes a closure's contents, and a helper among them hashes anew in each process."""
        return signature, codegen.magic_tuple()


_share: Any = None


def _spread(parts: int, arrays: tuple[Any, ...]) -> None:
    for part in numba.prange(parts):
        _share(np.int64(part), parts, *arrays)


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
