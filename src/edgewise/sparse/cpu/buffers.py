"""Output arrays on recycled memory. Touching fresh pages costs more than most kernels' arithmetic."""

import ctypes
import os
import threading
import weakref
from collections import deque
from math import prod
from typing import Any

import numpy as np

_SMALL = 1 << 18
_ALIGN = 64


class _Pool:
    """Blocks come back when the last tensor on them dies. Idle ones add at most a quarter to the peak."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.lent: dict[int, tuple[weakref.ref[np.ndarray], np.ndarray]] = {}
        self.returned: deque[weakref.ref[np.ndarray]] = deque()  # filled as arrays die, so without the lock
        self.idle: list[np.ndarray] = []
        self.in_use = self.peak = 0

    def lend(self, shape: tuple[int, ...], dtype: np.dtype, size: int) -> np.ndarray:
        step = 1 << size.bit_length() - 5
        size = -(-size // step) * step  # a few sizes serve batches that differ slightly
        with self.lock:
            self._collect()
            fits = [k for k, block in enumerate(self.idle) if size <= len(block) <= size * 1.25]
            block = self.idle.pop(fits[-1]) if fits else _aligned((size,), np.uint8, size)
            self.in_use += len(block)
            self.peak = max(self.peak, self.in_use)
            while not fits and self.idle and self.in_use + sum(map(len, self.idle)) > 1.25 * self.peak:
                self.idle.pop(0)
            array: np.ndarray = np.ndarray(shape, dtype, block.data)
            watch = weakref.ref(array, self.returned.append)
            self.lent[id(watch)] = watch, block
            return array

    def release(self) -> None:
        with self.lock:
            self._collect()
            self.idle.clear()
            self.peak = self.in_use

    def _collect(self) -> None:
        while self.returned:
            self.idle.append(self.lent.pop(id(self.returned.popleft()))[1])
            self.in_use -= len(self.idle[-1])


def _aligned(shape: tuple[int, ...], dtype: Any, size: int) -> np.ndarray:
    """An array that starts on a cache line, since a vector that spans two is slow."""
    block = np.empty(size + _ALIGN, np.uint8)
    return np.ndarray(shape, dtype, block, -ctypes.addressof(ctypes.c_char.from_buffer(block.data)) % _ALIGN)


_pool = _Pool()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: setattr(_pool, "lock", threading.Lock()))


def empty(shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
    size = prod(shape) * dtype.itemsize
    return _aligned(shape, dtype, size) if size < _SMALL else _pool.lend(shape, dtype, size)


def release() -> None:
    _pool.release()
