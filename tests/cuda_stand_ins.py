"""The CUDA back end, for tests whose tensors are on the CPU."""

from contextlib import contextmanager
from functools import partial

import numpy as np
import torch

from edgewise.sparse import cuda, dispatch
from edgewise.sparse.pattern import Pattern

KERNELS = "spmm", "sddmm", "argmax", "attention", "attention_gradient"


@contextmanager
def for_cpu_tensors(names=tuple(cuda.TRITON)):
    kernels = cuda.assembled(names)
    if torch.cuda.is_available():
        for name in vars(kernels).keys() & KERNELS:
            setattr(kernels, name, partial(_on_the_gpu, getattr(kernels, name)))
    with dispatch.use(kernels), np.errstate(all="ignore"):  # the interpreter computes in NumPy
        yield kernels


def _on_the_gpu(kernel, *arguments):
    return _moved(kernel(*_moved(arguments, "cuda")), "cpu")


def _moved(value, device):
    if isinstance(value, Pattern):
        return Pattern(value.indptr.to(device), value.src.to(device), value.n_src)
    if isinstance(value, tuple):
        return getattr(value, "_make", tuple)(_moved(each, device) for each in value)
    return value.to(device) if isinstance(value, torch.Tensor) else value
