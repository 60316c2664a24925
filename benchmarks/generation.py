"""Generation with the default settings: two-community graphs beside Erdős-Rényi, and molecules.

python benchmarks/generation.py [NAME ...]    # only these of: small, large, esol, bbbp, tox21

The MoleculeNet tables are read from the folder EDGEWISE_DATA, and each picture is written to build/NAME.png.
"""

import sys
import time
from pathlib import Path

import networkx as nx
import numpy as np

import edgewise as ew
from harness import FEW_EPOCHS, SCALE, scaled
from workloads import DATA

# The range of nodes and the density within a community, after You et al. (2018).
COMMUNITIES = {"small": (12, 20, 0.7), "large": (60, 160, 0.3)}
MOLECULES = {"esol": "delaney-processed.csv", "bbbp": "BBBP.csv", "tox21": "tox21.csv"}
GRAPHS = scaled(500, 30)


def two_communities(fewest, most, density, random):
    """Two equal random graphs, with an edge between them for every 20 nodes."""
    n = int(random.integers(fewest, most + 1))
    halves = (
        nx.gnp_random_graph(size, density, int(random.integers(2**32))) for size in (n // 2, n - n // 2)
    )
    graph = nx.disjoint_union(*halves)
    graph.add_edges_from(random.integers([0, n // 2], [n // 2, n], (round(n / 20), 2)).tolist())
    return graph


def collection(name):
    if name in MOLECULES:
        return ew.read(Path(DATA, "moleculenet", name, MOLECULES[name]), skip_invalid=True)
    random = np.random.default_rng(1)
    return ew.read([two_communities(*COMMUNITIES[name], random) for _ in range(GRAPHS)]).replace(name=name)


if __name__ == "__main__":
    Path("build").mkdir(exist_ok=True)
    for name in sys.argv[1:] or ((*COMMUNITIES, *MOLECULES) if SCALE >= 1 else ["small"]):
        graphs, start = collection(name), time.process_time()
        model = ew.GraphGenerator(**FEW_EPOCHS).fit(graphs)
        print(
            f"{model.report}\nFitting and scoring took {time.process_time() - start:.0f} s of CPU time.\n",
            flush=True,
        )
        model.draw(Path("build", f"{name}.png"))
