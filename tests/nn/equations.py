"""Each layer's equation, transcribed with dense float64 matrices. `A[i, j]` is the weight of j → i."""

from functools import partial

import torch
from torch.nn.functional import leaky_relu

import edgewise as ew
from graphs import dense


def looped(edges):
    A = dense(edges)
    lacking = torch.ones(edges.n_dst, dtype=A.dtype)
    lacking[edges.src[edges.src == edges.dst]] = 0
    return A + lacking.diag()


def affine(linear, x):
    return x @ linear.weight + (0 if linear.bias is None else linear.bias)


def power(degree, exponent):
    return degree.pow(exponent).nan_to_num(posinf=0)


def gcn(layer, x, edges):
    A = looped(edges)
    D = power(A.sum(1), -0.5).diag()
    return affine(layer.linear, D @ A @ D @ x)


def sage(layer, x, edges):
    A = dense(edges)
    if layer.aggregation == "max":
        rows = [x[row > 0].amax(0) if row.any() else x.new_zeros(x.shape[1]) for row in A]
        pooled = torch.stack(rows) if rows else x
    else:
        pooled = (power(A.sum(1), -1).diag() @ A if layer.aggregation == "mean" else A) @ x
    return affine(layer.own, x) + affine(layer.neighbors, pooled)


def gat(layer, x, edges):
    heads = []
    for h, a_src, a_dst in zip(affine(layer.linear, x).chunk(layer.heads, 1), *layer.a, strict=True):
        weights = looped(edges) * leaky_relu((h @ a_dst)[:, None] + (h @ a_src)[None, :], 0.2).exp()
        heads.append(weights / weights.sum(1, keepdim=True) @ h)
    return torch.cat(heads, 1) + layer.bias


def gin(layer, x, edges):
    return affine(layer.second, affine(layer.first, (1 + layer.epsilon) * x + dense(edges) @ x).relu())


EQUATIONS = {
    "gcn": (ew.nn.GCN, gcn),
    "sage": (ew.nn.SAGE, sage),
    "sage sum": (partial(ew.nn.SAGE, aggregation="sum"), sage),
    "sage max": (partial(ew.nn.SAGE, aggregation="max"), sage),
    "gat": (ew.nn.GAT, gat),
    "gat heads": (partial(ew.nn.GAT, heads=2), gat),
    "gin": (ew.nn.GIN, gin),
    "gin epsilon": (partial(ew.nn.GIN, epsilon=0.3, learn_epsilon=True), gin),
}
