"""Keeping `torch.compile` out of code that it cannot trace, without importing its compiler."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

from torch.compiler import disable, is_dynamo_compiling

Function = TypeVar("Function", bound=Callable[..., Any])


def eager(function: Function) -> Function:
    """Run as written inside a compiled program. `disable` as a decorator would load the compiler at once."""

    @functools.wraps(function)
    def call(*args: Any, **keywords: Any) -> Any:
        return (disable(function) if is_dynamo_compiling() else function)(*args, **keywords)

    return cast(Function, call)
