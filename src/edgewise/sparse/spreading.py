"""Running a compiled loop on several threads by its address.

A parallel loop of Numba's own around each kernel would take twice as long to compile as the kernel.
"""

from typing import Any

import numba
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

_WORD = ir.IntType(64)
_TASK = ir.FunctionType(ir.VoidType(), [_WORD, _WORD])
LAUNCH = (types.int64,) * 3


def launch(task: int, job: int, parts: int) -> None:
    for part in numba.prange(parts):
        _perform(task, job, part)


def spread(launcher: int, loop: int, parts: int, arrays: tuple[Any, ...]) -> None:
    """`loop(part, parts, *arrays)` for each part. `launcher` is the address of the compiled `launch`."""
    if _spread(launcher, loop, parts, arrays):
        raise MemoryError("A kernel could not allocate its scratch space.")


def address(build: Any, kinds: tuple[Any, ...]) -> int:
    """Of the machine code for arguments of these types."""
    build.compile(kinds)
    compiled = build.overloads[kinds]
    return compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name)


def _call(context: Any, builder: Any, address: Any, kinds: tuple[Any, ...], values: list[Any]) -> Any:
    """Call compiled code, and give whether it raised an error."""
    pointer = builder.inttoptr(address, context.call_conv.get_function_type(types.none, kinds).as_pointer())
    return context.call_conv.call_function(builder, pointer, types.none, kinds, values)[0].is_error


@intrinsic
def _perform(_: Any, task: Any, job: Any, part: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.call(builder.inttoptr(args[0], _TASK.as_pointer()), args[1:])

    return types.none(*LAUNCH), generate


@intrinsic
def _spread(_: Any, launcher: Any, loop: Any, parts: Any, arrays: Any) -> Any:
    """Put the arguments on the stack as a job, and launch a task that does one part of it."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        failed = cgutils.alloca_once_value(builder, cgutils.false_byte)
        job = cgutils.alloca_once_value(builder, cgutils.make_anonymous_struct(builder, [failed, *args[1:]]))

        task = ir.Function(builder.module, _TASK, "task")
        task.linkage, (place, part), inner = "internal", task.args, ir.IRBuilder(task.append_basic_block())
        flag, code, count, given = cgutils.unpack_tuple(inner, inner.load(inner.inttoptr(place, job.type)))
        values = [part, count, *cgutils.unpack_tuple(inner, given)]
        with inner.if_then(_call(context, inner, code, (types.int64, types.int64, *arrays), values)):
            inner.store(cgutils.true_byte, flag)
        inner.ret_void()

        addresses = [builder.ptrtoint(pointer, _WORD) for pointer in (task, job)]
        _call(context, builder, args[0], LAUNCH, [*addresses, args[2]])
        return builder.load(failed)

    return types.uint8(*LAUNCH, arrays), generate
