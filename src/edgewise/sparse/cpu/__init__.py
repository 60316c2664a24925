"""The CPU back end: threaded, vectorised Numba kernels, with the fused ones beyond `reference`'s."""

from edgewise.sparse.cpu.attention import softmax, softmax_gradient
from edgewise.sparse.cpu.dense import column_sums, cross_product, product
from edgewise.sparse.cpu.pointwise import drop, gate
from edgewise.sparse.cpu.sparse import argmax, group, scatter, sddmm, spmm

FUSED = True
__all__ = [
    "argmax",
    "column_sums",
    "cross_product",
    "drop",
    "gate",
    "group",
    "product",
    "scatter",
    "sddmm",
    "softmax",
    "softmax_gradient",
    "spmm",
]
