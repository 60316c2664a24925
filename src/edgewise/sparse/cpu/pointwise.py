"""Passes over every entry. A dropout mask is a hash of the seed and the position, so none is stored."""

from collections.abc import Callable
from typing import Any

import numpy as np

from edgewise.sparse.cpu.buffers import empty
from edgewise.sparse.cpu.memory import load, store
from edgewise.sparse.cpu.tensors import Array
from edgewise.sparse.cpu.vectors import count_up, exp, full, where
from edgewise.sparse.jit import Kernel, helper, share

LANES = 32
_WORDS = 128


@helper
def noise(position: Any, seed: int) -> Any:
    """32 random bits per lane. The seed enters twice, so that no seed's stream is another's shifted."""
    bits = (position + seed) * 0x9E3779B1
    bits = (bits ^ (bits >> 16) ^ (seed >> 32)) * 0x21F0AAAD
    bits = (bits ^ (bits >> 15)) * 0x735A2D97
    return bits ^ (bits >> 15)


@Kernel
def _drop(elu: bool) -> Callable[..., None]:
    def run(part: int, parts: int, x: Array, y: Any, floor: float, p: float, seed: int, out: Array) -> None:
        first, last = share(-(-x.shape[1] // LANES), part, parts)
        threshold, scale = np.int64(p * 2**32), 1 / (1 - p)
        for k in range(first * LANES, last * LANES, LANES):
            values = load(LANES, x, 0, k)
            if elu:
                values = where(values < 0, exp(values) - 1, values)
            if y is not None:
                result = load(LANES, y, 0, k)
                values *= where(result < 0, result * (1 - p) + 1, 1)
            dropped = (noise(count_up(LANES) + k, seed) < threshold) | (values < floor)
            store(where(dropped, 0, values * scale), out, 0, k)

    return run


def drop(x: Array, activation: str | None, p: float, seed: int, elu_out: Array | None = None) -> Array:
    """`activation(x) / (1 − p)`, with zeros in a random share `p` of its places.

    Given what an ELU with the same mask put out, `x` is a gradient, which takes on the ELU's slope.
    """
    out, floor = empty(x.shape, x.dtype), 0.0 if activation == "relu" else -np.inf
    arrays = _flat(x), _flat(elu_out), floor, float(p), seed, _flat(out)
    _drop((activation == "elu",), *arrays, work=2 * x.size)
    return out


def rectify(x: Array, p: float, seed: int) -> None:
    """`drop` after a ReLU, in place."""
    _drop((False,), flat := _flat(x), None, 0.0, p, seed, flat, work=2 * x.size)


@Kernel
def _gate() -> Callable[..., None]:
    def run(part: int, parts: int, x: Array, opened: Array, scale: float, out: Array) -> None:
        first, last = share(-(-x.shape[1] // LANES), part, parts)
        for k in range(first * LANES, last * LANES, LANES):
            store(where(load(LANES, opened, 0, k) == 0, 0, load(LANES, x, 0, k) * scale), out, 0, k)

    return run


def gate(x: Array, opened: Array, scale: float) -> Array:
    """`x × scale`, with zeros where `opened` has them."""
    out = empty(x.shape, x.dtype)
    _gate((), _flat(x), _flat(opened), scale, _flat(out), work=2 * x.size)
    return out


@Kernel
def _blend() -> Callable[..., None]:
    def run(part: int, parts: int, a: float, x: Array, b: float, y: Any, out: Array) -> None:
        first, last = share(-(-x.shape[1] // LANES), part, parts)
        for k in range(first * LANES, last * LANES, LANES):
            values = a * load(LANES, x, 0, k)
            if y is not None:
                values += b * load(LANES, y, 0, k)
            store(values, out, 0, k)

    return run


def blend(a: float, x: Array, b: float, y: Array | None) -> Array:
    """`a x + b y`."""
    out = empty(x.shape, x.dtype)
    _blend((), a, _flat(x), b, _flat(y), _flat(out), work=2 * x.size)
    return out


@Kernel
def _checksum() -> Callable[..., None]:
    def run(part: int, parts: int, words: Array, out: Array) -> None:
        first, last = share(len(out), part, parts)
        for piece in range(first, last):
            state = full(_WORDS, words, 0)
            start, stop = share(-(-words.shape[1] // _WORDS), piece, len(out))
            for k in range(start * _WORDS, stop * _WORDS, _WORDS):
                state = noise(state ^ load(_WORDS, words, 0, k), 1)
            store(state, out, piece, 0)

    return run


def checksum(x: Array) -> Array:
    """Hashes of many parts of `x`. One changed word always changes them, and several all but always."""
    out = np.empty((16, _WORDS), np.uint32)
    _checksum((), x.reshape(1, -1).view(np.uint32), out, work=2 * x.size)
    return out.view(np.int32)


def _flat(x: Array | None) -> Array | None:
    return None if x is None else x.reshape(1, -1)
