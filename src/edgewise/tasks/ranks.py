"""One fit in several processes, which `torchrun` starts. Each rank takes a share of every batch."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import torch
from torch import Tensor, distributed, nn

from edgewise.errors import InputError

_place = ContextVar("place", default=(0, 1))


def place() -> tuple[int, int]:
    """This process's rank among those that share the fit, and their number."""
    return _place.get()


@contextmanager
def joined(device: str) -> Iterator[None]:
    """Share the fits of this block among the ranks of the default process group, started if need be."""
    if not distributed.is_initialized():
        if "WORLD_SIZE" not in os.environ:
            raise InputError("A distributed fit needs several processes. Start it with torchrun.")
        on_gpu = torch.device(device).type == "cuda"
        if on_gpu:
            torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
        # torchrun's store outlives a restart, and would hand out the addresses of ranks that are gone.
        store, rank, world = next(distributed.rendezvous("env://"))
        store = distributed.PrefixStore(f"start {os.environ.get('TORCHELASTIC_RESTART_COUNT')}", store)
        backend = "cpu:gloo,cuda:nccl" if on_gpu else "gloo"
        distributed.init_process_group(backend, store=store, rank=rank, world_size=world)
    token = _place.set((distributed.get_rank(), distributed.get_world_size()))
    try:
        yield
    finally:
        _place.reset(token)


def agreed(*values: float) -> list[float]:
    """The first rank's values. Ranks that decided by their own would part ways, and wait for ever."""
    if place()[1] == 1:
        return list(values)
    distributed.broadcast(sent := torch.tensor(values, dtype=torch.float64), 0)
    return sent.tolist()


def unanimous(answer: bool) -> bool:
    """Whether every rank gives this answer."""
    return int(total(torch.tensor(int(answer)))) in (0, place()[1])


def on_this_machine() -> int:
    """How many of the ranks share this one's memory."""
    return int(os.environ.get("LOCAL_WORLD_SIZE", "1")) if place()[1] > 1 else 1


def total(values: Tensor) -> Tensor:
    """The sum over the ranks, in place."""
    if place()[1] > 1:
        distributed.all_reduce(values)
    return values


def averaging(net: nn.Module) -> nn.Module:
    """`net`, whose backward passes leave each rank with the mean of all the ranks' gradients."""
    if place()[1] == 1:
        return net
    return nn.parallel.DistributedDataParallel(net, find_unused_parameters=True)


def align(net: nn.Module) -> None:
    """Take the first rank's running statistics and random state, which follow from its own shares."""
    if place()[1] > 1:
        for values in (*net.buffers(), random := torch.get_rng_state()):
            distributed.broadcast(values, 0)
        torch.set_rng_state(random)
