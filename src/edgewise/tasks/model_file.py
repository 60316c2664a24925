"""A model file: one safetensors file, whose metadata is JSON. Reading it runs no code from it."""

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import safetensors
import safetensors.torch
import torch
from torch import Tensor, nn

from edgewise import __version__
from edgewise.errors import EdgewiseError, InputError
from edgewise.files import replacing

FORMAT = 1
Tensors = dict[str, Tensor]


class Keeper(nn.Module):
    """A module that learns plain arrays, whose shapes only a fit or a file can tell."""

    def keep(self, **arrays: Any) -> None:
        for name, array in arrays.items():
            self.register_buffer(name, torch.as_tensor(array))

    def load_state_dict(self, state_dict: Mapping[str, Any], *args: Any, **options: Any) -> Any:
        for name, array in state_dict.items():
            path, _, leaf = name.rpartition(".")
            if isinstance(owner := self.get_submodule(path), Keeper):
                owner.keep(**{leaf: array})
        return super().load_state_dict(state_dict, *args, **options)


def write(path: str | os.PathLike[str], description: Mapping[str, Any], tensors: Tensors) -> None:
    text = json.dumps({"format": FORMAT, "written_by": __version__, **description}, allow_nan=False)
    with replacing(path) as scratch:
        scratch.write_bytes(packed(tensors, {"edgewise": text}))


def packed(tensors: Tensors, metadata: dict[str, str] | None = None) -> bytes:
    copies = {name: tensor.detach().cpu().contiguous().clone() for name, tensor in tensors.items()}
    return safetensors.torch.save(copies, metadata)


@contextmanager
def reading(path: str | os.PathLike[str], what: str = "model") -> Iterator[tuple[dict[str, Any], Tensors]]:
    """The description and tensors. Whatever the block finds wrong with them becomes one clear error."""
    if not Path(path).is_file():
        raise InputError(f"There is no model file {path}. Make one with: edgewise fit ... -o {path}")
    try:
        with safetensors.safe_open(path, "pt") as file:
            description = json.loads((file.metadata() or {})["edgewise"])
            tensors = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118
        newer = description["format"] > FORMAT
    except (safetensors.SafetensorError, OSError, KeyError, TypeError, ValueError, RecursionError) as error:
        raise InputError(f"{path} is not an edgewise {what}, or it was cut short.") from error
    if newer:
        raise InputError(f"{path} was written by a newer edgewise. Upgrade edgewise to open it.")
    try:
        yield description, tensors
    except EdgewiseError as error:
        raise InputError(f"Cannot open {path}: {error}") from error
    except (
        KeyError,
        TypeError,
        ValueError,
        IndexError,
        AttributeError,
        RuntimeError,
        AssertionError,
    ) as error:
        reason = " ".join(str(error).split())[:200]
        raise InputError(
            f"{path} is damaged, or does not match the layer given for it ({reason})."
        ) from error


def prefixed(states: Mapping[str, Mapping[str, Tensor]]) -> Tensors:
    """Each state's tensors under its name."""
    return {f"{name}/{key}": value for name, state in states.items() for key, value in state.items()}


def under(name: str, tensors: Tensors) -> Tensors:
    """The state that `prefixed` kept under this name."""
    return {key.removeprefix(f"{name}/"): t for key, t in tensors.items() if key.startswith(f"{name}/")}


def flattened(modules: Mapping[str, nn.Module]) -> Tensors:
    return prefixed({name: each.state_dict() for name, each in modules.items()})


def restored(module: nn.Module, name: str, tensors: Tensors) -> nn.Module:
    """`module` with the state that `flattened` kept under this name."""
    module.load_state_dict(under(name, tensors))
    return module.eval()
