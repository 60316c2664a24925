"""Plain loops that reach this machine's memory bandwidth and dense rate, and `spmm` and a step."""

import numpy as np
import torch
from torch.nn.functional import embedding_bag

import edgewise as ew
from contenders.common import load
from contenders.in_edgewise import step
from contenders.turns import take_turns
from edgewise.sparse.linear import linear
from edgewise.sparse.pattern import Matrix, Pattern


def streaming(how, floats):
    a, b = torch.ones(floats // 2), torch.ones(floats // 2)
    return (lambda: a.sum() + b.sum()) if how == "read" else lambda: b.copy_(a)


def random_rows(how, n, width, bags, size):
    """Sums of so many rows that the outputs count for nothing."""
    x, rows = torch.from_numpy(np.ones((n, width), np.float32)), torch.randint(n, (bags, size))
    if how == "torch":
        return lambda: embedding_bag(rows, x, mode="sum")
    edges = ew.Edges(Matrix(Pattern(torch.arange(bags + 1) * size, rows.ravel().int(), n)))
    return lambda: edges.sum(x)


def product(how, rows, width):
    a, b, out = torch.randn(rows, width), torch.randn(width, width), torch.empty(rows, width)
    if how == "oneDNN":
        a, b = a.to_mkldnn(), b.to_mkldnn()
        return lambda: torch.nn.functional.linear(a, b)
    return {
        "torch": lambda: torch.mm(a, b, out=out),
        "OpenBLAS": lambda: np.matmul(a.numpy(), b.numpy(), out=out.numpy()),
        "edgewise": lambda: linear(a, b),
    }[how]


def spmm(path):
    data = load(path)
    edges = ew.Edges.from_pairs(data.src, data.dst, data.n).normalized()
    return lambda: edges.sum(data.x)


def build(mode, **sizes):
    loop, *how = mode.split(", ")
    if loop == "step":
        return step(mode="", **sizes[loop])
    make = {"streaming": streaming, "random rows": random_rows, "spmm": spmm}.get(loop, product)
    return make(*how, **sizes[loop])


if __name__ == "__main__":
    take_turns(build)
