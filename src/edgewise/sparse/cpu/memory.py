"""Moving vectors between arrays and registers, and how many lanes suit this CPU."""

import functools
from collections.abc import Iterator
from typing import Any

import llvmlite.binding
import numba
from llvmlite import ir
from numba import types
from numba.core import cgutils

from edgewise.sparse.cpu.vectors import (
    I32,
    Vector,
    call,
    layout,
    pack,
    primitive,
    resize,
    splat,
    suffix,
    unpack,
)

_OVERRIDE = numba.config.CPU_FEATURES
_FEATURES = llvmlite.binding.get_host_cpu_features().flatten() if _OVERRIDE is None else _OVERRIDE
AVX512, AVX2 = "+avx512f" in _FEATURES, "+avx2" in _FEATURES
_REGISTER = 64 if AVX512 else 32
_CACHE_LINE = 64


@functools.cache
def lanes_for(width: int, itemsize: int, registers: int = 8) -> int:
    """The vector length that covers `width` in the fewest passes of at most so many registers."""
    step = _REGISTER // itemsize
    passes = -(-width // (registers * step))
    if passes == 1 and not AVX512:  # a partial load is slow there, so each width gets its own build
        return width
    return -(-width // (passes * step)) * step


def _element(context: Any, builder: Any, kind: Any, value: Any, kinds: Any, index: Any) -> tuple[Any, Any]:
    """The address of an element, and how many elements its row has from there on."""
    array = context.make_array(kind)(context, builder, value)
    at = [context.cast(builder, i, k, types.intp) for i, k in zip(index, kinds, strict=True)]
    left = builder.sub(builder.extract_value(array.shape, kind.ndim - 1), at[-1])
    return cgutils.get_item_pointer(context, builder, kind, array, at), left


def _whole_or_partial(
    context: Any, builder: Any, signature: Any, args: Any, lanes: int
) -> Iterator[list[Any]]:
    """Each piece's address, alignment and mask, in two branches: the row holds the vector, or ends early."""
    array = signature.args[1]
    first, left = _element(context, builder, array, args[1], signature.args[2:], args[2:])

    def place(start: int, used: int, masked: bool) -> tuple[Any, int, Any]:
        kind = ir.VectorType(context.get_data_type(array.dtype), used)
        pointer, mask = builder.bitcast(builder.gep(first, [I32(start)]), kind.as_pointer()), None
        if masked:
            positions = ir.Constant(ir.VectorType(I32, used), list(range(start, start + used)))
            mask = builder.icmp_signed("<", positions, splat(builder, builder.trunc(left, I32), used))
        return pointer, array.dtype.bitwidth // 8, mask

    with builder.if_else(builder.icmp_signed(">=", left, left.type(lanes))) as branches:
        for masked, branch in zip((False, True), branches, strict=True):
            with branch:
                yield [place(start, used, masked) for start, used, _ in layout(lanes)]


@primitive
def at(_: Any, array: Any, index: Any) -> Any:
    """`array[index]` without the test for a negative index, which costs as much as the read."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        several = isinstance(index, types.BaseTuple)
        kinds, values = (index, unpack(builder, args[1])) if several else ([index], args[1:])
        return builder.load(_element(context, builder, array, args[0], kinds, values)[0])

    return array.dtype(array, index), generate


@primitive
def load(_: Any, lanes: Any, array: Any, row: Any, column: Any) -> Any:
    """`array[row, column:column + lanes]`, with zeros past the end of the row."""
    vector = Vector(array.dtype, lanes.literal_value)

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        result = cgutils.alloca_once(builder, context.get_value_type(vector))
        for places in _whole_or_partial(context, builder, signature, args, vector.lanes):
            pieces = []
            for (pointer, align, mask), (_, _, length) in zip(places, layout(vector.lanes), strict=True):
                kind = pointer.type.pointee
                if mask is None:
                    piece = builder.load(pointer, align=align)
                else:
                    name = f"llvm.masked.load.{suffix(kind)}.p0"
                    piece = call(builder, name, kind, pointer, I32(align), mask, kind(None))
                pieces.append(resize(builder, piece, length))
            builder.store(pack(builder, pieces), result)
        return builder.load(result)

    return vector(lanes, array, row, column), generate


@primitive
def store(_: Any, vector: Any, array: Any, row: Any, column: Any) -> Any:
    """`array[row, column:column + lanes] = vector`, up to the end of the row."""
    if vector.dtype != array.dtype:
        return None

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        for places in _whole_or_partial(context, builder, signature, args, vector.lanes):
            for (pointer, align, mask), whole in zip(places, unpack(builder, args[0]), strict=True):
                piece = resize(builder, whole, pointer.type.pointee.count)
                if mask is None:
                    builder.store(piece, pointer, align=align)
                else:
                    name = f"llvm.masked.store.{suffix(piece.type)}.p0"
                    call(builder, name, ir.VoidType(), piece, pointer, I32(align), mask)

    return types.none(vector, array, row, column), generate


@primitive
def assume(_: Any, condition: Any) -> Any:
    """Tell the compiler what is so, such as a row's width, which spares `load` its test and a product."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        call(builder, "llvm.assume", ir.VoidType(), args[0])

    return types.none(condition), generate


@primitive
def seldom(_: Any, condition: Any) -> Any:
    """`condition`, marked as rare so that it stays a branch and is not worked out both ways."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return call(builder, "llvm.expect.i1", args[0].type, args[0], args[0].type(0))

    return types.boolean(condition), generate


@primitive
def prefetch(_: Any, lanes: Any, array: Any, row: Any, column: Any) -> Any:
    """Ask for what `load` would read. Any address is safe."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        pointer, _ = _element(context, builder, array, args[1], signature.args[2:], args[2:])
        start = builder.bitcast(pointer, cgutils.voidptr_t)
        size = lanes.literal_value * array.dtype.bitwidth // 8
        ends = [size - 1] * (lanes.literal_value > 1)  # a row need not start where a line does
        for offset in *range(0, size, _CACHE_LINE), *ends:
            line = builder.gep(start, [I32(offset)])
            call(builder, "llvm.prefetch.p0", ir.VoidType(), line, I32(0), I32(3), I32(1))

    return types.none(lanes, array, row, column), generate
