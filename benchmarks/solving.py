"""Solving: the policy alone against the optimum and the greedy heuristic, and its time on a large graph.

python benchmarks/solving.py [WORD ...]    # only the rows whose name holds every word, such as: vertex-cover
"""

import sys
import time

import networkx as nx
import numpy as np

import edgewise as ew
from harness import FEW_EPOCHS, scaled, table

GRAPHS, LINKS = scaled(100), 4
# Max-cut's optimum cannot be proven on 100 nodes in reasonable time.
NODES = {"vertex-cover": 100, "independent-set": 100, "max-cut": 20}
LARGE = scaled(100_000)


def ratio(sizes, answer):
    """At least 1, for a problem of either direction."""
    return np.mean(
        [max(each[answer], each["optimum"]) / min(each[answer], each["optimum"]) for each in sizes]
    )


def rows(words):
    large = None
    for problem, nodes in NODES.items():
        if not all(word in problem for word in words):
            continue
        large = large or ew.read(nx.barabasi_albert_graph(LARGE, LINKS, 0))
        start = time.process_time()
        solver = ew.Solver(problem, **FEW_EPOCHS).fit(nx.barabasi_albert_graph(100, LINKS, 0))
        trained = time.process_time() - start
        tests = (nx.barabasi_albert_graph(nodes, LINKS, 10_000 + k) for k in range(GRAPHS))
        sizes = [solver.solve(graph, exact=600).sizes for graph in tests]
        start = time.process_time()
        big = solver.solve(large).sizes
        yield (
            *(
                problem,
                f"{trained:.0f} s",
                nodes,
                f"{ratio(sizes, 'policy'):.4f}",
                f"{ratio(sizes, 'greedy'):.4f}",
            ),
            *(f"{big['policy']:,}", f"{big['greedy']:,}", f"{time.process_time() - start:.0f} s"),
        )


if __name__ == "__main__":
    small = "Nodes", "Policy / optimum", "Greedy / optimum"
    table(
        ("Problem", "Training", *small, f"Policy, {LARGE:,} nodes", "Greedy", "Both take"), rows(sys.argv[1:])
    )
