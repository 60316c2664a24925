"""The CPU back end: threaded, vectorised Numba kernels, with the fused ones beyond `reference`'s.

Its modules work on NumPy arrays, which cost less to make and pass on than tensors.
"""

from edgewise.sparse.cpu import (
    additive,
    affine,
    attention,
    columns,
    dense,
    filled,
    pointwise,
    rectified,
    sparse,
)
from edgewise.sparse.cpu.additive import additive_ends as additive_ends
from edgewise.sparse.cpu.additive import fuses_additive as fuses_additive
from edgewise.sparse.cpu.perceptron import Unit as Unit
from edgewise.sparse.cpu.perceptron import fuses_perceptron as fuses_perceptron
from edgewise.sparse.cpu.tensors import empty as empty
from edgewise.sparse.cpu.tensors import on_tensors

FUSED = True

argmax = on_tensors(sparse.argmax)
group = on_tensors(sparse.group)
sddmm = on_tensors(sparse.sddmm)
spmm = on_tensors(sparse.spmm)
rectified_gradient = on_tensors(rectified.rectified_gradient)
rectified_scores = on_tensors(rectified.rectified_scores)
rectified_sum = on_tensors(rectified.rectified_sum)

additive_gradient = on_tensors(additive.additive_gradient)
additive_sums = on_tensors(additive.additive_sums)
affine_gradient = on_tensors(affine.affine_gradient)
affine_map = on_tensors(affine.affine_map)
blend = on_tensors(pointwise.blend)
checksum = on_tensors(pointwise.checksum)
column_sums = on_tensors(dense.column_sums)
drop = on_tensors(pointwise.drop)
gate = on_tensors(pointwise.gate)
moments = on_tensors(columns.moments)
rescale = on_tensors(columns.rescale)
softmax = on_tensors(attention.softmax)
softmax_gradient = on_tensors(attention.softmax_gradient)
times = on_tensors(filled.times)
