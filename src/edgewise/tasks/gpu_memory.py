"""How much of a GPU's memory is left, and what to change when it runs out."""

import traceback
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from edgewise.errors import EdgewiseError
from edgewise.settings import Settings

_SIZED = ("node", "edge", "link")  # the tasks that choose their batches by `memory`
_BATCHED = ("graph", "forecast", "simulate", "generate", "solve")


class GPUMemoryError(EdgewiseError, torch.OutOfMemoryError):
    """torch's error, with a remedy."""


def available(device: str) -> int:
    """The free bytes, with those that torch keeps from earlier work and would reuse."""
    kept = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
    return torch.cuda.mem_get_info(device)[0] + kept


@contextmanager
def advising(settings: Settings, task: str | None = None) -> Iterator[None]:
    """Turn a lack of GPU memory into advice, for a fit of this `task` or else for a prediction."""
    try:
        yield
    except torch.OutOfMemoryError as error:
        if isinstance(error, GPUMemoryError) or torch.device(settings.device).type != "cuda":
            raise
        # A notebook keeps its last error, whose frames would hold the memory that the next try needs.
        traceback.clear_frames(error.__traceback__)
        raise GPUMemoryError(f"The GPU ran out of memory. {_remedy(settings, task)} --device cpu.") from error


def _remedy(settings: Settings, task: str | None) -> str:
    if task is None:
        return "Stop other programs that use it, or give"
    batch = settings.batch_size or (1024 if settings.fanout or settings.sampler else 0)
    smaller = [f"--batch-size {max(batch // 4, 1)}"] * (batch > 1)
    # The fit was sized by an estimate that has just proved too low, so ask for well under what it got.
    got = min(torch.cuda.memory_reserved(settings.device) / 1e9, settings.memory or torch.inf)
    if task in _SIZED and got:
        return f"Fit in smaller batches with {' '.join([f'--memory {got / 2:.2g}', *smaller])}, or give"
    smaller = (smaller if batch else ["--batch-size 4"]) * (task in _BATCHED)
    options = smaller + ["a lower --hidden"] * (task not in ("embed", "cluster"))
    return f"Try {', '.join(options)}, or" if options else "Give"
