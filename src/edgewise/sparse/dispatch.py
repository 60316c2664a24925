"""Which back end runs a kernel. Every back end is a module with the functions of `reference`."""

import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cache
from importlib import import_module
from typing import Any

from torch import Tensor

from edgewise.sparse import cuda, reference
from edgewise.sparse.cuda.switches import switched_on

_tuned: dict[str, Any] = {}
_assembled = cache(cuda.assembled)


def backend(tensor: Tensor) -> Any:
    """The back end for this tensor's device."""
    if not tensor.is_cpu:
        return (_tuned.get("cuda") or _assembled(switched_on())) if tensor.is_cuda else reference
    if "cpu" not in _tuned:
        _tuned["cpu"] = import_module("edgewise.sparse.cpu")
    return _tuned["cpu"]


def release_memory() -> None:
    """Give back the memory that is kept for the outputs of later kernels."""
    if buffers := sys.modules.get("edgewise.sparse.cpu.buffers"):
        buffers.release()


def use_reference() -> AbstractContextManager[None]:
    """Run every kernel in plain torch, in all threads, to compare against."""
    return use(reference)


@contextmanager
def use(kernels: Any) -> Iterator[None]:
    """Run this back end on the CPU and on CUDA, in all threads."""
    before = dict(_tuned)
    _tuned.update(cpu=kernels, cuda=kernels)
    try:
        yield
    finally:
        _tuned.clear()
        _tuned.update(before)
