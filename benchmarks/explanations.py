"""Explanations: whether they find planted motifs, whether their top edges matter, and how long they take.

python benchmarks/explanations.py [WORD ...]    # only the rows whose name holds every word, such as: cora
"""

import sys
import time

import networkx as nx
import numpy as np
from scipy.sparse.csgraph import dijkstra
from sklearn.metrics import roc_auc_score

import edgewise as ew
from edgewise.graph import EdgeTable
from edgewise.graph.batching import select
from edgewise.graph.fourier import adjacency_matrix
from harness import brief, record, scaled, table

EXPLAINED, HOPS = scaled(30, 2), 3
HOUSE = [(0, 1), (1, 2), (2, 3), (3, 0), (0, 4), (1, 4)]
RING = [(0, 1), (1, 2), (2, 3), (3, 4), (4, 0)]


def graph_of(pairs, n, motif, **fields):
    """With one constant feature, so that only edges tell nodes apart, and each row's `motif` or -1."""
    graph = ew.Graph(EdgeTable(*np.array(pairs).T, n), np.ones((n, 1)), **fields)
    return graph, np.array(motif)


def houses(seed):
    """BA-Shapes (Ying et al., 2019): 80 houses on a Barabási-Albert graph. A class is a place in one."""
    random, pairs = np.random.default_rng(seed), list(nx.barabasi_albert_graph(300, 5, seed).edges)
    motif = [-1] * len(pairs)
    for k in range(80):
        first = 300 + 5 * k
        pairs += [(first + a, first + b) for a, b in HOUSE] + [(first, random.integers(300))]
        motif += [k] * len(HOUSE) + [-1]
    pairs, motif = pairs + random.integers(700, size=(20, 2)).tolist(), motif + [-1] * 20
    place = ["outside"] * 300 + ["middle", "middle", "bottom", "bottom", "top"] * 80
    return graph_of(pairs, 700, motif, columns={"place": place}, target="place")


def two_motifs(seed):
    """BA-2motifs (Luo et al., 2020): 400 trees of 20 nodes, each with a house or a ring: its class."""
    random, pairs, motif = np.random.default_rng(seed), [], []
    for k in range(400):
        tree = [*nx.barabasi_albert_graph(20, 1, 1000 * seed + k).edges, (random.integers(20), 20)]
        shape = [(20 + a, 20 + b) for a, b in (HOUSE if k % 2 else RING)]
        pairs += [(25 * k + a, 25 * k + b) for a, b in tree + shape]
        motif += [-1] * len(tree) + [k] * len(shape)
    shapes = {"graph_columns": {"shape": ["ring", "house"] * 200}, "target": "shape", "level": "graph"}
    return graph_of(pairs, 10_000, motif, offsets=25 * np.arange(401), **shapes)


def measure(model, graph, subject, motif, random, count):
    """For one prediction: two ROC AUCs of the motif's edges, four falls in probability, and the time.

    The edges that are ranked and drawn from are those of the graph, or those within three hops.
    """
    name = {"node": "node", "graph": "graph_id", "link": "pair"}[model.task]
    start = time.process_time()
    found = ew.explain(model, graph, **{name: subject})
    seconds, planted = time.process_time() - start, None
    if model.task == "graph":
        planted = None if motif is None else motif[graph.rows.src // 25 == subject] >= 0
        graph, hops = select(graph, subject), np.zeros(graph.n_nodes)
    else:
        planted = None if motif is None else motif == (subject - 300) // 5
        hops = dijkstra(adjacency_matrix(graph.edges), False, subject, unweighted=True, min_only=True)
    rows, pairs = graph.rows, graph.rows.pairs()
    near, distance = np.maximum(hops[rows.src], hops[rows.dst]) <= HOPS, hops[rows.src] + hops[rows.dst]
    listed = {frozenset(row[:2]): row[2:4] for row in found.edges.rows()}
    ends = zip(rows.src, rows.dst, strict=True)
    importance, effect = np.array([listed.get(frozenset(each), (0, 0)) for each in ends]).T

    def fall(rank):
        """Without the first `count` pairs. Ties are broken at random."""
        order = pairs[near][np.lexsort((random.random(near.sum()), rank[near]))]
        removed = order[np.sort(np.unique(order, return_index=True)[1])][:count]
        rest = graph.replace(structure=rows.take(np.flatnonzero(~np.isin(pairs, removed))))
        if model.task == "link":
            return found.value - model.predict(rest, pairs=[subject])["score"][0]
        column = model.predict(rest)["probability_" + found.outcome.split(" = ")[1]]
        return found.value - column[subject if model.task == "node" else 0]

    aucs = [
        np.nan if planted is None else roc_auc_score(planted[near], s[near]) for s in (importance, -distance)
    ]
    return *aucs, fall(-effect), fall(-importance * (effect >= 0)), fall(0 * effect), fall(distance), seconds


def scored(name, model, graph, subjects, motif=None):
    """The rows of one model. Five edges are a quarter of a small graph's, so graphs also lose two."""
    report = model.fit(graph).report
    if model.task == "link":  # the likeliest new link of each of some nodes
        subjects = model.predict(graph, top=1)[:, :2].rows()
    for count in (5, 2) if model.task == "graph" else (5,):
        random = np.random.default_rng(0)
        some = [subjects[k] for k in random.permutation(len(subjects))[:EXPLAINED].tolist()]
        results = np.array([measure(model, graph, subject, motif, random, count) for subject in some]).T
        aucs = ["" if motif is None else f"{each.mean():.2f}" for each in results[:2]]
        falls = [f"{100 * f.mean():.0f} ± {196 * f.std(ddof=1) / len(f) ** 0.5:.0f}" for f in results[2:6]]
        if model.task == "graph":  # a graph has no edge that is nearer than another
            aucs[1] = falls[3] = ""
        for title, statistic in ("Median", np.median), ("Slowest", np.max):
            record(
                "explanations",
                f"{name}, {title}",
                {"edgewise": {"ms": 1e3 * statistic(results[6])}},
                threads=1,
            )
        yield name, f"{report.test[report.metric]:.0%}", *aucs, count, *falls


def rows(words, seed=1):
    deep = {"layers": 3, "hidden": 32, "dropout": 0.0, "weight_decay": 0.0, "norm": "batch", "patience": 100}
    for name, options in {
        "houses auto, no features": {"trials": 2},
        "houses gcn": deep,
        "houses gin": deep,
        "two-motifs gin": {"epochs": 20, "layers": 3},
        "two-motifs wl": {},
        "cora gcn": {},
        "cora auto": {"trials": 2},
        "cora ncn, links": {"epochs": 10},
        "MUTAG gin": {},
    }.items():
        if not all(word in name for word in words):
            continue
        data, model = name.replace(",", "").split()[:2]
        options = brief(**options | {"model": model, "baselines": False})
        if data == "houses":
            graph, motif = houses(seed)
            graph = graph.replace(x=None) if "no features" in name else graph
            yield from scored(name, ew.NodePredictor(**options), graph, range(300, 700), motif)
        elif data == "two-motifs":
            graph, motif = two_motifs(seed)
            yield from scored(name, ew.GraphPredictor(**options), graph, range(400), motif)
        elif (graph := ew.read(data)).level == "graph":
            yield from scored(name, ew.GraphPredictor(**options), graph, range(graph.n_graphs))
        else:
            task = ew.LinkPredictor if "links" in name else ew.NodePredictor
            yield from scored(name, task(**options), graph, graph.splits[0].test.tolist())


if __name__ == "__main__":
    falls = "Edges removed", "Fall: by effect", "By importance", "At random", "Nearest"
    table(("Data and model", "Score", "Motif's ROC AUC", "By nearness", *falls), rows(sys.argv[1:]))
