"""Output tensors on recycled memory. Touching fresh pages costs more than most kernels' arithmetic."""

import os
import threading
import weakref
from collections import deque
from math import prod

import numpy as np
import torch
from torch import Tensor

_SMALL = 1 << 18
_ALIGN = 64
_CPU = torch.device("cpu")
_DTYPES = {torch.float32: np.float32, torch.float64: np.float64, torch.int32: np.int32, torch.int64: np.int64}


class _Pool:
    """Blocks come back when the last tensor on them dies. Idle ones add at most a quarter to the peak."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.lent: dict[int, tuple[weakref.ref[np.ndarray], np.ndarray]] = {}
        self.returned: deque[weakref.ref[np.ndarray]] = deque()  # filled as arrays die, so without the lock
        self.idle: list[np.ndarray] = []
        self.in_use = self.peak = 0

    def lend(self, shape: tuple[int, ...], dtype: type, size: int) -> np.ndarray:
        step = 1 << size.bit_length() - 5
        size = -(-size // step) * step  # a few sizes serve batches that differ slightly
        with self.lock:
            self._collect()
            fits = [k for k, block in enumerate(self.idle) if size <= len(block) <= size * 1.25]
            block = self.idle.pop(fits[-1]) if fits else _aligned(size)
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


def _aligned(size: int) -> np.ndarray:
    block = np.empty(size + _ALIGN, np.uint8)
    return block[-block.ctypes.data % _ALIGN :][:size]


_pool = _Pool()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: setattr(_pool, "lock", threading.Lock()))


def empty(shape: tuple[int, ...], dtype: torch.dtype) -> Tensor:
    size = prod(shape) * dtype.itemsize
    if size < _SMALL:
        return torch.empty(shape, dtype=dtype, device=_CPU)
    return torch.from_numpy(_pool.lend(shape, _DTYPES[dtype], size))


def release() -> None:
    _pool.release()
