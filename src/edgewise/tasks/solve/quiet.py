"""Keeping what a C library prints off standard output. SciPy 1.17's HiGHS prints even when told not to."""

import ctypes
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_lock = threading.Lock()  # two threads could otherwise restore each other's descriptor


@contextmanager
def printing_to_stderr() -> Iterator[None]:
    if sys.__stdout__ is None or sys.__stderr__ is None:
        yield
        return
    c = ctypes.CDLL("ucrtbase" if sys.platform == "win32" else None)
    with _lock:
        stdout = os.dup(1)
        try:
            os.dup2(2, 1)
            yield
        finally:
            c.fflush(None)  # C keeps what goes to a pipe or a file in a buffer of its own
            os.dup2(stdout, 1)
            os.close(stdout)
