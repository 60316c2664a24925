"""Keeping `torch.compile` out of code that it cannot trace, without importing its compiler."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

from torch._C._dynamo.eval_frame import get_eval_frame_callback
from torch.compiler import disable, is_dynamo_compiling

Function = TypeVar("Function", bound=Callable[..., Any])


def eager(function: Function) -> Function:
    """Run as written inside a compiled program. `disable` as a decorator would load the compiler at once."""

    @functools.wraps(function)
    def call(*args: Any, **keywords: Any) -> Any:
        # The compiler may give up on this frame and still trace those that it calls, so ask both.
        if is_dynamo_compiling() or get_eval_frame_callback() is not None:
            return disable(function)(*args, **keywords)
        return function(*args, **keywords)

    return cast(Function, call)
