"""The CUDA back end: `reference`, with each function replaced whose tuned form is switched on."""

from collections.abc import Collection
from functools import partial
from importlib import import_module
from types import SimpleNamespace

from edgewise.sparse import reference

TRITON = {"spmm": "sparse", "sddmm": "sparse", "argmax": "sparse", "attention": "attention"}


def assembled(names: Collection[str]) -> SimpleNamespace:
    """A back end with these of `switches.NAMES`. Triton is imported only for a kernel that needs it."""
    kernels = SimpleNamespace(**vars(reference))
    for name in TRITON.keys() & names:
        setattr(kernels, name, getattr(import_module(f"{__name__}.{TRITON[name]}"), name))
    if "attention" in names:
        kernels.WIDEST_HEAD = import_module(f"{__name__}.tiles").WIDEST
        kernels.attention_gradient = import_module(f"{__name__}.attention").attention_gradient
    if "cusparse" in names:
        kernels.spmm = partial(import_module(f"{__name__}.cusparse").spmm, otherwise=kernels.spmm)
    return kernels
