"""Batches on their way to a GPU, while the host goes on to sample the next.

Copies from pinned memory do not make the host wait. Self-loops and normalisation would, since their sizes and
checks are read back. So whatever the layers derived from the first batch's edges is derived on the host for
the later ones, and travels with them.
"""

from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from dataclasses import replace
from functools import cache
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

import torch
from torch import Tensor

from edgewise.sampling.loader import moved
from edgewise.sparse import Edges
from edgewise.sparse.checks import csr_tensor
from edgewise.sparse.cuda.switches import switched_on
from edgewise.sparse.features import as_matrix, with_values
from edgewise.sparse.pattern import Matrix, Pattern

Batch = TypeVar("Batch", bound=tuple[Any, ...])
Needs = dict[Any, "Needs"]  # by position in a batch or a list, and by memo key in edges
_PARTS = "features", "kind", "offsets", "opposite"  # of edges, beside their matrix
_learned: WeakKeyDictionary[Any, Needs] = WeakKeyDictionary()


def prefetched(batches: Iterable[Batch], device: torch.device | str, reader: Any = None) -> Iterator[Batch]:
    """A loader's batches, on `device`. Name the network as `reader` to spare later passes the first wait."""
    if (device := torch.device(device)).type != "cuda":
        yield from (moved(batch, device) for batch in batches)
        return
    stream, rest = _stream(device) if "overlap" in switched_on() else None, iter(batches)
    if (first := next(rest, None)) is None:
        return
    yield (
        first := _Upload(first, {} if reader is None else _learned.get(reader, {}), device, stream).arrived()
    )
    needs, first, waiting = _needs(first), None, deque[_Upload]()
    if reader is not None:
        _learned[reader] = needs
    for batch in rest:
        waiting.append(_Upload(batch, needs, device, stream))
        if stream is None or len(waiting) > 1:
            yield waiting.popleft().arrived()
    while waiting:
        yield waiting.popleft().arrived()


@cache
def _stream(device: torch.device) -> torch.cuda.Stream:
    """One for all passes, because torch keeps freed memory apart for each stream."""
    return torch.cuda.Stream(device)


def _needs(value: Any) -> Needs:
    if isinstance(value, Edges):
        return {key: _needs(each) for key, each in (value.memo or {}).items() if hasattr(Edges, key[0])}
    return dict(enumerate(map(_needs, value))) if isinstance(value, list | tuple) else {}


class _Upload:
    """The copy of one batch, on a stream of its own if it is given one."""

    def __init__(self, batch: Any, needs: Needs, device: torch.device, stream: Any) -> None:
        self.device = device
        self.copies: dict[Any, Any] = {}  # by original, so that what is shared stays shared
        with torch.inference_mode(False), nullcontext() if stream is None else torch.cuda.stream(stream):
            self.batch = self._copy(batch, needs)
        self.done = None if stream is None else stream.record_event()

    def arrived(self) -> Any:
        if self.done is not None:
            consumer = torch.cuda.current_stream(self.device)
            consumer.wait_event(self.done)
            for copy in self.copies.values():
                if isinstance(copy, Tensor) and copy.layout == torch.strided:
                    copy.record_stream(consumer)  # or its memory could be reused while a kernel reads it
        return self.batch

    def _copy(self, value: Any, needs: Needs) -> Any:
        if isinstance(value, list | tuple):
            make = getattr(value, "_make", type(value))
            return make(self._copy(each, needs.get(k, {})) for k, each in enumerate(value))
        if not isinstance(value, Edges | Pattern | Tensor):
            return value
        if value not in self.copies:
            self.copies[value] = self._plain_copy(value)
        copy = self.copies[value]
        if isinstance(value, Edges) and copy.memo is not None:
            for (name, *arguments), inner in needs.items():
                copy.memo[name, *arguments] = self._copy(getattr(value, name)(*arguments), inner)
        return copy

    def _plain_copy(self, value: Edges | Pattern | Tensor) -> Any:
        def copies(*parts: Any) -> Any:
            return self._copy(parts, {})

        if isinstance(value, Pattern):
            return Pattern(*copies(value.indptr, value.src, value.n_src))
        if isinstance(value, Edges):
            parts = {name: self._copy(getattr(value, name), {}) for name in _PARTS}
            return replace(value, matrix=Matrix(*copies(value.pattern, value.matrix.values)), **parts)
        if value.layout != torch.strided:  # checked here, it need not be checked there
            X = as_matrix(value)
            pattern, columns, values = copies(X.pattern, X.pattern.src.long(), X.values)
            shape = pattern.n_dst, pattern.n_src
            return with_values(csr_tensor(pattern.indptr, columns, values, shape), pattern, values)
        return (value.pin_memory() if value.is_cpu else value).to(self.device, non_blocking=True)
