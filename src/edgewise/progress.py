"""Progress of long work, on standard error."""

import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

Progress = Callable[[str, float], None]
"""Told what is under way, and the share of the whole that is done."""

_LINE_EVERY = 10  # seconds between lines, where there is no terminal to redraw


def silent(doing: str, done: float) -> None:
    """The `Progress` that shows nothing."""


def within(progress: Progress, start: float, stop: float, prefix: str = "") -> Progress:
    """The `Progress` of a step that makes up this stretch of the whole."""
    return lambda doing, done: progress(prefix + doing, start + (stop - start) * min(done, 1))


@contextmanager
def showing(choice: Progress | bool | None) -> Iterator[Progress]:
    """A function of your own, a bar (True), nothing (False), or a bar if someone is watching (None)."""
    watched = (sys.stderr is not None and sys.stderr.isatty()) or "ipykernel" in sys.modules
    if callable(choice):
        yield choice
    elif choice is False or not (choice or watched):
        yield silent
    else:
        with _bar() if watched else _lines() as progress, announcing():
            yield progress


@contextmanager
def _bar() -> Iterator[Progress]:
    from rich import console, progress

    columns = progress.BarColumn(24), progress.TaskProgressColumn(), progress.TimeElapsedColumn()
    text = progress.TextColumn("{task.description}", markup=False)
    terminal = console.Console(stderr=True)
    with progress.Progress(*columns, text, console=terminal, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("", total=1)
        yield lambda doing, done: bar.update(task, description=doing, completed=done)


@contextmanager
def _lines() -> Iterator[Progress]:
    last = time.monotonic()

    def show(doing: str, done: float) -> None:
        nonlocal last
        if time.monotonic() - last >= _LINE_EVERY:
            last = time.monotonic()
            print(f"{done:4.0%} {doing}", file=sys.stderr, flush=True)

    yield show


class _Notices(logging.Handler):
    """Shows every warning, and the first notice of each logger."""

    def __init__(self) -> None:
        super().__init__()
        self.said: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno > logging.INFO or record.name not in self.said:
            self.said.add(record.name)
            print(self.format(record), file=sys.stderr, flush=True)


@contextmanager
def announcing() -> Iterator[None]:
    """Give each kind of notice once, such as that kernels are being compiled. Blocks may be nested."""
    logger = logging.getLogger("edgewise")
    handler, level = _Notices(), logger.level
    if not any(isinstance(each, _Notices) for each in logger.handlers):
        logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)
