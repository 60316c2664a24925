import time

import numpy as np

import edgewise as ew
from harness import serve


def node2vec(path, out, mode, p, q, dimensions, walks, length, window):
    arrays = np.load(path)
    settings = {"p": p, "q": q, "dimensions": dimensions, "window": window, "seed": int(mode)}

    def embedded(**sizes):
        graph = ew.Graph(ew.Edges.from_csr(arrays["indptr"], arrays["indices"], len(arrays["indptr"]) - 1))
        model = ew.Embedder("node2vec", split="100/0/0", **settings, **sizes)
        return model.fit(graph).embed(graph).drop("id").to_numpy()

    embedded(epochs=1, walk_length=5)  # compiles the kernels
    start = time.perf_counter()
    rows = embedded(epochs=walks, walk_length=length)
    seconds = time.perf_counter() - start
    np.save(out, rows)
    return {"seconds": seconds}


if __name__ == "__main__":
    serve({"node2vec": node2vec})
