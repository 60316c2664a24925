"""Which back end runs a kernel. Every back end is a module with the functions of `reference`."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

from torch import Tensor

from edgewise.sparse import reference

_tuned: dict[str, Any] = {}


def backend(tensor: Tensor) -> Any:
    """The back end for this tensor's device."""
    if not tensor.is_cpu:
        return reference
    if "cpu" not in _tuned:
        _tuned["cpu"] = import_module("edgewise.sparse.cpu")
    return _tuned["cpu"]


def release_memory() -> None:
    """Give back the memory that is kept for the outputs of later kernels."""
    if buffers := sys.modules.get("edgewise.sparse.cpu.buffers"):
        buffers.release()


@contextmanager
def use_reference() -> Iterator[None]:
    """Run every kernel in plain torch, in all threads, to compare against."""
    before = dict(_tuned)
    _tuned["cpu"] = reference
    try:
        yield
    finally:
        _tuned.clear()
        _tuned.update(before)
