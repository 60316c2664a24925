"""A SIMD vector type for Numba, so that a kernel keeps a whole row in registers and still reads as Python.

A `Vector` has any length. It is held as a few LLVM vectors whose lengths are powers of two, because LLVM
breaks any other length into single numbers at each branch. Arithmetic and comparisons work lane by lane,
and a plain number stands for a vector full of it.
"""

import operator
from collections.abc import Callable, Iterable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

I32 = ir.IntType(32)
PIECE = 16


class Vector(types.Type):
    def __init__(self, dtype: Any, lanes: int) -> None:
        self.dtype, self.lanes = dtype, lanes
        super().__init__(f"Vector({dtype}, {lanes})")


def layout(lanes: int) -> list[tuple[int, int, int]]:
    """Each piece's first lane, how many of its lanes are used, and its length."""
    used = {start: min(PIECE, lanes - start) for start in range(0, lanes, PIECE)}
    return [(start, n, 1 << (n - 1).bit_length()) for start, n in used.items()]


@register_model(Vector)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        lane = manager.lookup(vector.dtype).get_value_type()
        pieces = [ir.VectorType(lane, length) for _, _, length in layout(vector.lanes)]
        super().__init__(manager, vector, ir.LiteralStructType(pieces))


def primitive(define: Callable[..., Any]) -> Any:
    """An intrinsic whose whole-number arguments, such as a lane count, may be read while compiling."""
    return intrinsic(prefer_literal=True)(define)


pack, unpack = cgutils.make_anonymous_struct, cgutils.unpack_tuple


def shuffle(builder: Any, vector: Any, picks: Iterable[int], other: Any = None) -> Any:
    """The chosen lanes of `vector` and then `other`. One past the end of a lone vector gives zero."""
    chosen = list(picks)
    mask = ir.Constant(ir.VectorType(I32, len(chosen)), chosen)
    return builder.shuffle_vector(vector, vector.type(None) if other is None else other, mask)


def resize(builder: Any, vector: Any, length: int) -> Any:
    count = vector.type.count
    return vector if count == length else shuffle(builder, vector, (min(k, count) for k in range(length)))


def splat(builder: Any, value: Any, lanes: int) -> Any:
    single = builder.insert_element(ir.Constant(ir.VectorType(value.type, 1), None), value, I32(0))
    return shuffle(builder, single, [0] * lanes)


def call(builder: Any, name: str, result: Any, *args: Any) -> Any:
    """Call one of LLVM's own functions."""
    signature = ir.FunctionType(result, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), args)


def suffix(vector: Any) -> str:
    return f"v{vector.count}{vector.element.intrinsic_name}"


def _joined(builder: Any, value: Any) -> Any:
    """All the pieces as one LLVM vector, which may have lanes to spare."""
    pieces = unpack(builder, value)
    while len(pieces) > 1:
        length = pieces[0].type.count
        pieces = [resize(builder, piece, length) for piece in pieces] + [None]
        pieces = [
            shuffle(builder, a, range(2 * length), b) for a, b in zip(pieces[::2], pieces[1::2], strict=False)
        ]
    return pieces[0]


def _picked(builder: Any, vector: Any, picks: list[int]) -> Any:
    """The chosen lanes of one LLVM vector as a `Vector`."""
    pieces = [
        shuffle(builder, vector, picks[start : start + used] + [vector.type.count] * (length - used))
        for start, used, length in layout(len(picks))
    ]
    return pack(builder, pieces)


def _lanewise(vector: Vector, emit: Callable[..., Any], skip: int = 0) -> Callable[..., Any]:
    """Code that applies `emit` to each piece of the arguments, all but the first `skip`."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        def pieces(kind: Any, value: Any) -> list[Any]:
            if isinstance(kind, Vector):
                return unpack(builder, value)
            value = context.cast(builder, value, kind, vector.dtype)
            return [splat(builder, value, length) for _, _, length in layout(vector.lanes)]

        operands = map(pieces, signature.args[skip:], args[skip:])
        return pack(builder, [emit(builder, *each) for each in zip(*operands, strict=True)])

    return generate


def _define(operations: Iterable[Any], on_floats: Any, on_integers: Any, compares: bool = False) -> None:
    @intrinsic
    def lanewise(_: Any, a: Any, b: Any) -> Any:
        vector = a if isinstance(a, Vector) else b
        emit = on_floats if isinstance(vector.dtype, types.Float) else on_integers
        return (Vector(types.boolean, vector.lanes) if compares else vector)(a, b), _lanewise(vector, emit)

    def choose(a, b):  # type: ignore[no-untyped-def]  # noqa: ANN001, ANN202 (Numba compares signatures)
        return (lambda a, b: lanewise(a, b)) if isinstance(a, Vector) or isinstance(b, Vector) else None

    for operation in operations:
        overload(operation, jit_options={"forceinline": True, "no_cpython_wrapper": True})(choose)


def _fusable(name: str) -> Any:
    return lambda builder, a, b: getattr(builder, name)(a, b, flags=["contract"])


_define((operator.add, operator.iadd), _fusable("fadd"), ir.IRBuilder.add)
_define((operator.sub,), _fusable("fsub"), ir.IRBuilder.sub)
_define((operator.mul, operator.imul), _fusable("fmul"), ir.IRBuilder.mul)
_define((operator.truediv,), ir.IRBuilder.fdiv, None)
_define((operator.xor,), None, ir.IRBuilder.xor)
_define((operator.or_,), None, ir.IRBuilder.or_)
_define((operator.and_,), None, ir.IRBuilder.and_)
_define((operator.lshift,), None, ir.IRBuilder.shl)
_define((operator.rshift,), None, ir.IRBuilder.lshr)
_define(
    (operator.lt,),
    lambda b, x, y: b.fcmp_ordered("<", x, y),
    lambda b, x, y: b.icmp_unsigned("<", x, y),
    True,
)
_define((operator.eq,), lambda b, x, y: b.fcmp_ordered("==", x, y), None, True)
_define((operator.ne,), lambda b, x, y: b.fcmp_unordered("!=", x, y), None, True)


@primitive
def anywhere(_: Any, condition: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        lanes = resize(builder, _joined(builder, args[0]), condition.lanes)
        return call(builder, f"llvm.vector.reduce.or.{suffix(lanes.type)}", ir.IntType(1), lanes)

    return types.boolean(condition), generate


@primitive
def full(_: Any, lanes: Any, like: Any, value: Any) -> Any:
    """`value` in every lane, with the number type of an array or vector."""
    vector = Vector(like.dtype, lanes.literal_value)
    return vector(lanes, like, value), _lanewise(vector, lambda _, piece: piece, skip=2)


@primitive
def count_up(_: Any, lanes: Any) -> Any:
    """0, 1, 2, ... as unsigned 32-bit numbers."""
    n = lanes.literal_value
    numbers = ir.Constant(ir.VectorType(I32, n), list(range(n)))
    return Vector(types.uint32, n)(lanes), lambda _, builder, *__: _picked(builder, numbers, list(range(n)))


@primitive
def where(_: Any, condition: Any, a: Any, b: Any) -> Any:
    vector = a if isinstance(a, Vector) else b
    return vector(condition, a, b), _lanewise(vector, ir.IRBuilder.select)


@primitive
def repeat(_: Any, vector: Any, times: Any) -> Any:
    """Each lane `times` over: a value per head becomes a value per feature."""
    n, each = vector.lanes * times.literal_value, times.literal_value

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _picked(builder, _joined(builder, args[0]), [lane // each for lane in range(n)])

    return Vector(vector.dtype, n)(vector, times), generate


@primitive
def sums(_: Any, vector: Any, groups: Any) -> Any:
    """The sum of each of `groups` equal runs of lanes: a value per feature becomes a value per head."""
    count = groups.literal_value

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        def lanes(value: Any, size: int, start: int, stop: int) -> Any:
            return shuffle(builder, value, (g * size + k for g in range(count) for k in range(start, stop)))

        value, size = _joined(builder, args[0]), vector.lanes // count
        while size > 1:
            pieces = next(factor for factor in range(2, size + 1) if size % factor == 0)
            step = PIECE if size > PIECE and size % PIECE == 0 else size // pieces
            total = lanes(value, size, 0, step)
            for start in range(step, size, step):
                total = builder.fadd(total, lanes(value, size, start, start + step))
            value, size = total, step
        return _picked(builder, value, list(range(count)))

    return Vector(vector.dtype, count)(vector, groups), generate


@primitive
def exp(_: Any, vector: Any) -> Any:
    """`exp` of lanes that are below 80. LLVM would call the C library once per lane, as float64 does."""

    def emit(builder: Any, x: Any) -> Any:
        if vector.dtype == types.float64:
            return call(builder, f"llvm.exp.{suffix(x.type)}", x.type, x)

        def every(value: float) -> Any:
            return ir.Constant(x.type, [value] * x.type.count)

        def fma(a: Any, b: Any, c: Any) -> Any:
            return call(builder, f"llvm.fmuladd.{suffix(x.type)}", x.type, a, b, c)

        # exp(x) = 2^n exp(r), with n the nearest whole number to x / ln 2 and a Taylor series for r.
        # Adding 1.5 × 2^23 rounds n into the low bits, and the 127 makes them the exponent of 2^n.
        shifter = 1.5 * 2**23 + 127
        shifted = fma(x, every(1.4426950408889634), every(shifter))
        n = builder.fsub(shifted, every(shifter))
        r = fma(n, every(2.1219444005469057e-4), fma(n, every(-0.693359375), x))
        series = every(1 / 720)
        for factorial in 120, 24, 6, 2, 1, 1:
            series = fma(series, r, every(1 / factorial))
        bits = ir.VectorType(I32, x.type.count)
        power = builder.shl(builder.bitcast(shifted, bits), ir.Constant(bits, [23] * x.type.count))
        result = builder.fmul(series, builder.bitcast(power, x.type))
        return builder.select(builder.fcmp_ordered("<", x, every(-80.0)), every(0.0), result)

    return vector(vector), _lanewise(vector, emit)
