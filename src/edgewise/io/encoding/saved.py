"""Fitted encodings as plain JSON, and back with every value checked."""

import math
from dataclasses import fields, is_dataclass
from types import NoneType, UnionType
from typing import Any, TypeVar, get_args, get_origin, get_type_hints

from edgewise.errors import InputError

T = TypeVar("T")


def dump(value: Any) -> Any:
    if is_dataclass(value):
        return {"is": type(value).__name__} | {f.name: dump(getattr(value, f.name)) for f in fields(value)}
    if isinstance(value, dict):
        return {key: dump(item) for key, item in value.items()}
    return [dump(item) for item in value] if isinstance(value, tuple | list) else value


def load(cls: type[T], saved: Any) -> T:
    """The `cls` that `dump` wrote. Only the types that its fields name are ever built."""
    try:
        return _load(cls, saved)
    except (TypeError, ValueError, KeyError, OverflowError) as error:
        raise InputError(f"The saved {cls.__name__.lower()} is damaged ({error}). Fit it again.") from error


def require(condition: object, what: str) -> None:
    if not condition:
        raise ValueError(what)


def _load(hint: Any, value: Any) -> Any:
    origin, inner = get_origin(hint), get_args(hint)
    if origin is UnionType:
        found = value.get("is") if isinstance(value, dict) else type(value).__name__
        named = [each for each in inner if getattr(each, "__name__", None) == found]
        return _load(named[0] if named else inner[-1] if inner[-1] is not NoneType else inner[0], value)
    if origin is tuple:
        require(isinstance(value, list), "a list was expected")
        return tuple(_load(inner[0], item) for item in value)
    if origin is dict:
        require(isinstance(value, dict), "a mapping was expected")
        return {key: _load(inner[1], item) for key, item in value.items()}
    if isinstance(hint, type) and is_dataclass(hint):
        require(isinstance(value, dict) and value.get("is") == hint.__name__, f"no {hint.__name__}")
        hints = get_type_hints(hint)
        return hint(**{field.name: _load(hints[field.name], value[field.name]) for field in fields(hint)})
    if hint is float:
        require(type(value) in (int, float) and math.isfinite(value), "a finite number was expected")
        return float(value)
    require(type(value) is hint, f"{hint.__name__} was expected")
    return value
