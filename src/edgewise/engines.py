"""Work on a Ray cluster."""

import logging
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import urlsplit

import cloudpickle

from edgewise.errors import EdgewiseError, MissingExtraError

_RETRIES = 5
_WAIT = 10  # seconds for an address to answer
_loaded: dict[Any, Any] = {}


class Cluster:
    """Runs `work(shared, ...)` on workers that each read `shared` once. A lost job runs again."""

    def __init__(self, ray: Any, shared: Any, threads: int, gpu: bool) -> None:
        largest = max(node["Resources"].get("CPU", 0) for node in ray.nodes() if node["Alive"])
        cores = max(min(threads, int(largest)), 1)
        self.ray, self.shared = ray, [ray.put(cloudpickle.dumps(shared))]
        self.places = max(int(ray.cluster_resources().get("CPU", 0)) // cores, 1)
        if gpu and not ray.cluster_resources().get("GPU"):
            raise EdgewiseError("The Ray cluster has no GPU. Leave out --device, or add a node that has one.")
        self._job = ray.remote(num_cpus=cores, num_gpus=int(gpu), max_calls=0, max_retries=_RETRIES)(_job)
        self.threads, self.waiting = cores, set[Any]()

    def submit(self, work: Callable[..., Any], *arguments: Any) -> Any:
        """A handle for `result`. A handle among the `arguments` becomes its result."""
        self.waiting.add(job := self._job.remote(work, self.shared, self.threads, *arguments))
        return job

    def result(self, job: Any) -> Any:
        self.waiting.discard(job)
        try:
            return self.ray.get(job)
        except self.ray.exceptions.RayTaskError as error:
            raise error.cause from None
        except self.ray.exceptions.RayError as error:
            raise EdgewiseError(f"The Ray cluster could not finish a job: {error}") from error

    def results(self) -> Iterator[Any]:
        """Those of all the submitted jobs, as they come."""
        while self.waiting:
            yield self.result(self.ray.wait(list(self.waiting))[0][0])


@contextmanager
def cluster(address: str, shared: Any, threads: int = 1, gpu: bool = False) -> Iterator[Cluster]:
    """The running cluster at `address`, or the one that this process has joined already."""
    try:
        import ray
    except ImportError as error:
        raise MissingExtraError("Running on Ray", "ray") from error
    if not (joined := ray.is_initialized()):
        _check_address(address)
        try:
            ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
        except (ConnectionError, ValueError, RuntimeError) as error:
            raise EdgewiseError(f"Cannot join the Ray cluster at {address}: {error}") from error
    workers = None
    try:
        yield (workers := Cluster(ray, shared, threads, gpu))
    finally:
        for job in workers.waiting if workers else ():
            ray.cancel(job)
        if not joined:
            ray.shutdown()


def _check_address(address: str) -> None:
    """Ray itself keeps trying an address where nothing listens."""
    if address in ("auto", "local"):
        return
    try:
        where = urlsplit(address if "://" in address else f"//{address}")
        if where.hostname and where.port:  # Ray judges any other form
            socket.create_connection((where.hostname, where.port), _WAIT).close()
    except (OSError, ValueError) as error:
        raise EdgewiseError(
            f"No Ray cluster answers at {address} ({error}). Give the HOST:PORT of `ray start --head`."
        ) from error


def _job(work: Callable[..., Any], shared: list[Any], threads: int, *arguments: Any) -> Any:
    import ray
    import torch

    torch.set_num_threads(threads)
    if (key := shared[0].hex()) not in _loaded:
        _loaded.clear()
        _loaded[key] = cloudpickle.loads(ray.get(shared[0]))
    return work(_loaded[key], *arguments)
