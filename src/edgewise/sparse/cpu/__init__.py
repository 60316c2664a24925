"""The CPU back end: threaded, vectorised Numba kernels, with the fused ones beyond `reference`'s."""

from edgewise.sparse.cpu.attention import softmax, softmax_gradient
from edgewise.sparse.cpu.buffers import empty
from edgewise.sparse.cpu.columns import moments, rescale
from edgewise.sparse.cpu.dense import column_sums, cross_product, product
from edgewise.sparse.cpu.gated import weight_gradient
from edgewise.sparse.cpu.perceptron import Unit, fuses_perceptron
from edgewise.sparse.cpu.pointwise import blend, drop, gate
from edgewise.sparse.cpu.rectified import rectified_gradient, rectified_scores, rectified_sum
from edgewise.sparse.cpu.sparse import argmax, group, scatter, sddmm, spmm

FUSED = True
__all__ = [
    "Unit",
    "argmax",
    "blend",
    "column_sums",
    "cross_product",
    "drop",
    "empty",
    "fuses_perceptron",
    "gate",
    "group",
    "moments",
    "product",
    "rectified_gradient",
    "rectified_scores",
    "rectified_sum",
    "rescale",
    "scatter",
    "sddmm",
    "softmax",
    "softmax_gradient",
    "spmm",
    "weight_gradient",
]
