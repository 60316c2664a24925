"""Repeatable results from igraph, whose algorithms take no seed."""

import random
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_lock = threading.Lock()  # igraph has one random generator


@contextmanager
def seeded_igraph(seed: int) -> Iterator[None]:
    import igraph

    with _lock:
        igraph.set_random_number_generator(random.Random(seed))
        try:
            yield
        finally:
            igraph.set_random_number_generator(random)
