"""Which of the CUDA fast paths are on: those proven on a GPU, or those that `EDGEWISE_CUDA` names."""

import os
from functools import cache
from importlib.util import find_spec

from edgewise.errors import InputError, unknown
from edgewise.sparse.cuda import TRITON

NAMES = (*TRITON, "cusparse", "graphs", "overlap")
PROVEN: tuple[str, ...] = ()  # a name goes here once benchmarks/on_gpu.py has passed on a real GPU


def switched_on() -> frozenset[str]:
    return _parsed(os.environ.get("EDGEWISE_CUDA", ""))


@cache
def _parsed(text: str) -> frozenset[str]:
    words, has_triton = text.lower().replace(",", " ").split(), find_spec("triton") is not None
    if not words:
        return frozenset(name for name in PROVEN if has_triton or name not in TRITON)
    groups = {name: (name,) for name in NAMES} | {"all": NAMES, "triton": tuple(TRITON), "none": ()}
    for word in words:
        if word not in groups:
            raise unknown("EDGEWISE_CUDA switch", word, groups)
    names = frozenset(name for word in words for name in groups[word])
    if names & TRITON.keys() and not has_triton:
        raise InputError("EDGEWISE_CUDA names a kernel that needs Triton. Install triton, or leave it out.")
    return names
