"""PecanPy's walks, which gensim's word2vec then learns from. Compiling is left out of the time."""

import os
import time

import numpy as np
from pecanpy import pecanpy

from harness import serve


def node2vec(path, out, mode, p, q, dimensions, walks, length, window):
    model = getattr(pecanpy, mode)(p=p, q=q, workers=os.cpu_count(), random_state=0)
    model.read_npz(path, weighted=False)
    start = time.perf_counter()
    model.simulate_walks(1, 1)  # it compiles at each call, so one that only compiles is taken off
    compiling, start = time.perf_counter() - start, time.perf_counter()
    rows = model.embed(dimensions, walks, length - 1, window)
    seconds = time.perf_counter() - start - compiling
    np.save(out, rows)
    return {"seconds": seconds}


if __name__ == "__main__":
    serve({"node2vec": node2vec})
