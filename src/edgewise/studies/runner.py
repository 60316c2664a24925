"""Running a study's jobs on every core, with a journal from which an interrupted study goes on."""

import functools
import json
import tempfile
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

import cloudpickle
import joblib
import torch

from edgewise import __version__, engines
from edgewise.errors import EdgewiseWarning
from edgewise.progress import Progress
from edgewise.tasks.checkpoint import digest

Row = dict[str, Any]
JOURNAL = "journal.jsonl"


class Job(NamedTuple):
    """One call of a study's function. `identity` holds whatever else its result depends on, as JSON."""

    arguments: Row
    identity: Any


def run(
    work: Callable[..., Row],
    shared: Any,
    jobs: Sequence[Job],
    folder: Path | None,
    workers: int | None,
    progress: Progress,
    ray: str | None = None,
    gpu: bool = False,
) -> list[Row]:
    """Each job's arguments with the result of `work(shared, **arguments)`, in the order of `jobs`.

    Every job has one thread, so that its result does not depend on the number of workers, or on
    whether they are those of the Ray cluster at the address `ray`.
    """
    workers = workers or (1 if gpu else None)  # several would each size their fits to the whole of one GPU
    keys = [digest([__version__, work.__name__, *job]) for job in jobs]
    done = _journaled(folder / JOURNAL) if folder else {}
    waiting = {key: job.arguments for key, job in zip(keys, jobs, strict=True) if key not in done}
    with ExitStack() as stack:
        journal = stack.enter_context((folder / JOURNAL).open("a", encoding="utf-8")) if folder else None
        results = (
            _on_ray(work, shared, waiting, ray, gpu) if ray else _results(work, shared, waiting, workers)
        )
        for count, (key, result) in enumerate(results, 1):
            done[key] = result
            if journal:  # a line break first, in case the last line was cut short
                print(f"\n{json.dumps([key, result])}", end="", file=journal, flush=True)
            finished = len(jobs) - len(waiting) + count
            progress(f"{finished:,} of {len(jobs):,} trainings", finished / len(jobs))
    return [job.arguments | done[key] for key, job in zip(keys, jobs, strict=True)]


def _journaled(path: Path) -> dict[str, Row]:
    done = {}
    for line in path.read_bytes().splitlines() if path.exists() else []:
        try:
            key, result = json.loads(line)
            done[key] = dict(result)
        except (ValueError, TypeError):
            continue  # the line that an interruption cut short
    return done


def _results(
    work: Callable[..., Row], shared: Any, jobs: dict[str, Row], workers: int | None
) -> Iterator[tuple[str, Row]]:
    workers = min(workers or joblib.cpu_count(), len(jobs))
    if workers < 2:
        yield from ((key, _alone(work, shared, arguments)) for key, arguments in jobs.items())
        return
    with tempfile.TemporaryDirectory() as scratch:  # workers read the data once, not once for each job
        path = Path(scratch, "shared")
        path.write_bytes(cloudpickle.dumps(shared))
        pool = joblib.Parallel(workers, return_as="generator_unordered", batch_size=1)
        yield from pool(joblib.delayed(_in_worker)(work, path, *job) for job in jobs.items())


def _on_ray(
    work: Callable[..., Row], shared: Any, jobs: dict[str, Row], address: str, gpu: bool
) -> Iterator[tuple[str, Row]]:
    with engines.cluster(address, shared, gpu=gpu) as cluster:
        for job in jobs.items():
            cluster.submit(_keyed, work, *job)
        yield from cluster.results()


def _keyed(shared: Any, work: Callable[..., Row], key: str, arguments: Row) -> tuple[str, Row]:
    return key, _alone(work, shared, arguments)


def _alone(work: Callable[..., Row], shared: Any, arguments: Row) -> Row:
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with warnings.catch_warnings(action="ignore", category=EdgewiseWarning):
            return work(shared, **arguments)
    finally:
        torch.set_num_threads(threads)


def _in_worker(work: Callable[..., Row], path: Path, key: str, arguments: Row) -> tuple[str, Row]:
    return _keyed(_loaded(path), work, key, arguments)


@functools.lru_cache(maxsize=1)
def _loaded(path: Path) -> Any:
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # torch's notes on sparse tensors
        return cloudpickle.loads(path.read_bytes())
