"""CUDA graphs: a small graph's epoch is mostly the launching of kernels, so record them once and replay.

Only work that is the same at every call can be recorded: it may change tensors in place and draw random
numbers on the GPU, and nothing else. The optimiser stays outside, since its rate follows a schedule.
"""

import gc
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from typing import Any, TypeVar

import torch
from torch import Tensor

Result = TypeVar("Result")
REHEARSALS = 3


class Replay:
    """Calls some work a few times as it is, and from then on replays it into the same result tensors.

    Work that makes the host wait for the GPU, as edge dropout does, cannot be recorded, and is just called.
    """

    def __init__(self, device: torch.device) -> None:
        self.device, self.calls, self.recordable = device, 0, True
        self.graph: torch.cuda.CUDAGraph | None = None
        self.result: Any = None

    def __call__(self, work: Callable[[], Result]) -> Result:
        self.calls += 1
        if self.calls == 1 or not self.recordable:  # the first call fills the edges' memos, and so waits
            return work()
        with torch.cuda.device(self.device):
            if self.calls <= REHEARSALS:
                return self._rehearse(work)
            if self.graph is None:
                self.graph = self._recorded(work)
            self.graph.replay()
        return self.result

    def feed(self, feed: Callable[[], Iterable[Result]]) -> Callable[[], Iterator[Result]]:
        """A pass without gradients. Its outputs last until the next."""
        return lambda: iter(self(lambda: list(feed())))

    def losses(self, losses: Callable[[], Iterable[Tensor]], weights: Sequence[Tensor]) -> Iterator[Tensor]:
        """A lesson's single loss, whose `backward` hands the weights the gradients that came with it."""
        learning = [weight for weight in weights if weight.requires_grad]

        def work() -> tuple[Tensor, Sequence[Tensor | None]]:
            (loss,) = losses()
            grads = torch.autograd.grad(loss, learning, allow_unused=True)
            # The fused optimiser takes a gradient to be laid out as its weight is.
            return loss.detach(), [None if grad is None else grad.contiguous() for grad in grads]

        def hand_over(_: Tensor) -> None:
            for weight, grad in zip(learning, grads, strict=True):
                weight.grad = grad

        value, grads = self(work)
        loss = value.clone().requires_grad_()
        loss.register_hook(hand_over)
        yield loss

    def _recorded(self, work: Callable[[], Any]) -> torch.cuda.CUDAGraph:
        graph, collecting = torch.cuda.CUDAGraph(), gc.isenabled()
        # The end of any recording frees cuBLAS's scratch memory for its stream, which the others would still
        # write to. With none at hand, each takes its own from the memory that it keeps.
        torch._C._cuda_clearCublasWorkspaces()
        gc.disable()  # CUDA forbids freeing an earlier recording while it makes one
        try:
            # By default, a wait or an allocation in any other thread would spoil the recording.
            with torch.cuda.graph(graph, stream=_stream(self.device), capture_error_mode="thread_local"):
                self.result = work()
        finally:
            if collecting:
                gc.enable()
        return graph

    def _rehearse(self, work: Callable[[], Result]) -> Result:
        """Libraries set themselves up per stream, so this runs on the one that will record."""
        side, main, mode = _stream(self.device), torch.cuda.current_stream(), torch.cuda.get_sync_debug_mode()
        side.wait_stream(main)
        with warnings.catch_warnings(record=True, action="always") as heard, torch.cuda.stream(side):
            torch.cuda.set_sync_debug_mode("warn")
            try:
                result = work()
            finally:
                torch.cuda.set_sync_debug_mode(mode)
                main.wait_stream(side)
        self.recordable = not any("called a synchronizing" in str(each.message) for each in heard)
        return result


@cache
def _stream(device: torch.device) -> torch.cuda.Stream:
    return torch.cuda.Stream(device)
