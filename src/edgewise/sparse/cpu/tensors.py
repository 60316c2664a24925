"""Between torch's tensors and the arrays that kernels work on. Both sides share the memory."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from edgewise.sparse.cpu import buffers

Array = np.ndarray


def array(x: Any) -> Any:
    """A tensor as a contiguous array, and anything else as it is."""
    return x.contiguous().numpy(force=True) if isinstance(x, Tensor) else x


def tensor(x: Array | None) -> Any:
    return None if x is None else torch.from_numpy(x)


def on_tensors(function: Callable[..., Any]) -> Callable[..., Any]:
    """A function of arrays, which gives one or a tuple of them, as a function of tensors."""

    def call(*args: Any) -> Any:
        out = function(*map(array, args))
        return tuple(map(tensor, out)) if type(out) is tuple else torch.from_numpy(out)

    return call


def empty(shape: tuple[int, ...], dtype: torch.dtype) -> Tensor:
    """`torch.empty` on recycled memory, for float32 or float64."""
    return torch.from_numpy(buffers.empty(shape, np.dtype(f"f{dtype.itemsize}")))
