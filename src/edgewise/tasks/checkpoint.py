"""Checkpoints: a fit that was interrupted or killed goes on to the result that it would have had.

A resumed fit simply runs again. Each training starts from its saved state and passes over the epochs that it
had done, and the clock and the scores read as they did then, so a search makes the same choices.
"""

import hashlib
import inspect
import json
import logging
import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property, partial
from numbers import Number
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import cloudpickle
import torch

from edgewise.errors import InputError
from edgewise.files import clear_leftovers
from edgewise.settings import Settings
from edgewise.tasks import circumstances, model_file, ranks
from edgewise.tasks.loop import Training, watching
from edgewise.tasks.model_file import Tensors, prefixed, under

INTERVAL = 5.0  # the fewest seconds between two saves
_PATIENCE = 20  # and so many times as long as the last save took


class Checkpoint:
    """One file in `folder`, named after the data and `identity`, so no other fit takes or replaces it."""

    def __init__(self, folder: Path, fingerprint: Callable[[], str], identity: Any) -> None:
        self.folder, self.fingerprint, self.identity = folder, fingerprint, identity
        self.states: dict[str, Tensors] = {}
        self.names: WeakKeyDictionary[Training, str] = WeakKeyDictionary()
        self.changed: set[Training] = set()
        self.begun, self.due = 0, time.monotonic() + INTERVAL

    @cached_property
    def path(self) -> Path:
        return self.folder / f"{digest([self.fingerprint(), self.identity])}.checkpoint"

    @property
    def written(self) -> Path | None:
        """The file, if there is one. Without a folder, the data is not even hashed."""
        return self.path if self.folder.is_dir() and self.path.exists() else None

    @contextmanager
    def keeping(self, settings: Settings) -> Iterator[None]:
        """Resume and save the trainings of this block."""
        with circumstances.logged(settings, self._read()) as self.log, watching(self._passed, self._adopt):
            yield

    def _read(self) -> dict[str, list[float]]:
        if not ranks.unanimous(bool(self.written)):
            raise InputError(
                f"Only some ranks find this fit's checkpoint in {self.folder}. Put that folder on storage "
                "that all of them share, or remove it to start afresh."
            )
        if not self.written:
            return {}
        logging.getLogger("edgewise.checkpoint").info("Going on from the checkpoint in %s.", self.folder)
        try:
            with model_file.reading(self.path, "checkpoint") as (description, tensors):
                if description["digest"] != _checksum(tensors):
                    raise InputError("it is damaged.")
                self.states = {name: under(name, tensors) for name in description["trainings"]}
        except InputError as error:
            raise InputError(f"{error} Remove that file to start afresh.") from error
        return {kind: values.tolist() for kind, values in under("readings", tensors).items()}

    def _adopt(self, training: Training) -> None:
        settings = training.settings
        self.names[training] = name = f"{self.begun} {digest([settings.of_model(), settings.seed])}"
        self.begun += 1
        if name not in self.states:
            return
        try:
            training.recall(self.states[name])
        except RuntimeError as error:
            raise InputError(
                f"The network has changed since {self.path} was written. Remove that file to start afresh."
            ) from error

    def _passed(self, training: Training) -> None:
        if ranks.place()[0] or training not in self.names:
            return
        self.changed.add(training)
        if (began := time.monotonic()) >= self.due:
            self._save()
            self.due = time.monotonic() + max(INTERVAL, _PATIENCE * (time.monotonic() - began))

    def _save(self) -> None:
        self.states |= {self.names[training]: training.state_dict() for training in self.changed}
        self.changed.clear()
        readings = {kind: torch.tensor(each, dtype=torch.float64) for kind, each in self.log.saved().items()}
        tensors = prefixed(self.states | {"readings": readings})
        model_file.write(self.path, {"trainings": list(self.states), "digest": _checksum(tensors)}, tensors)


def discard(path: Path) -> None:
    """Remove a checkpoint, and its folder if nothing else is in it."""
    clear_leftovers(path)
    with suppress(OSError):
        path.unlink()
        path.parent.rmdir()


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:24]


def source_digest(layer: Any) -> str:
    """A digest of a layer of the user's own, which changes when they edit it or a setting that it reads."""
    if isinstance(layer, partial):
        return digest([source_digest(layer.func), _plain(dict(enumerate(layer.args)) | layer.keywords)])
    try:
        source = inspect.getsource(layer)
    except (OSError, TypeError):  # typed at a prompt
        return digest(cloudpickle.dumps(layer).hex())
    functions = filter(inspect.isfunction, vars(layer).values() if inspect.isclass(layer) else [layer])
    read = []
    for function in functions:
        with suppress(ValueError):  # it names a variable that is not set yet
            outer = inspect.getclosurevars(function)
            defaults = dict(enumerate(function.__defaults__ or ())) | (function.__kwdefaults__ or {})
            read.append(_plain({**outer.globals, **outer.nonlocals, **defaults}))
    return digest([source, read])


def _plain(values: dict[Any, Any]) -> list[str]:
    """Numbers and text, and the names of classes and functions. Other objects differ between processes."""
    kinds = (Number, str, tuple, dict)
    shown = {name: v if isinstance(v, kinds) else getattr(v, "__name__", None) for name, v in values.items()}
    return sorted(re.sub(" at 0x\\w+", "", f"{name}={value!r}") for name, value in shown.items())


def _checksum(tensors: Tensors) -> str:
    total = hashlib.sha256()
    for name in sorted(tensors):
        total.update(tensors[name].cpu().contiguous().view(-1).view(torch.uint8).numpy().data)
    return total.hexdigest()
