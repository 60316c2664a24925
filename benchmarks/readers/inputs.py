"""A generated input for each reader. A writer takes a folder and a size, and gives the path to read."""

import gzip
import json
import pickle
from collections import defaultdict
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy import io, sparse

ROWS_PER_NODE = 10
GROUPS = np.array(["retail", "energy", "health", "media", "travel", "public", "finance"])
FRAGMENTS = ["C", "CC", "N", "O", "C(=O)", "c1ccccc1", "C(Cl)", "[C@H](F)", "C1CCNCC1", "c1ccncc1", "C/C=C/C"]


class Case(NamedTuple):
    title: str
    write: object
    sizes: tuple[int, ...]
    unit: str = "edges"


def random():
    return np.random.default_rng(0)


def pairs(size):
    """Distinct pairs of different nodes in random order, and the node count. Every node has an edge."""
    n, draw = size // ROWS_PER_NODE, random()
    src, dst = np.arange(size) % n, draw.integers(n, size=size)
    keys = pl.Series((np.minimum(src, dst) * n + np.maximum(src, dst))[src != dst])
    order = draw.permutation(np.flatnonzero(src != dst)[keys.is_first_distinct().to_numpy()])
    return src[order], dst[order], n


def named(numbers):
    return "user_" + pl.Series(numbers).cast(pl.String).str.zfill(9)


def edge_frame(size, spell=named):
    src, dst, _ = pairs(size)
    return pl.DataFrame({"source": spell(src), "target": spell(dst)})


def attributed(size, spell=named):
    """Nodes with a number and a category, and edges with a weight."""
    edges, n, draw = edge_frame(size, spell), size // ROWS_PER_NODE, random()
    nodes = {
        "id": spell(np.arange(n)),
        "score": draw.normal(size=n).round(4),
        "sector": draw.choice(GROUPS, n),
    }
    return pl.DataFrame(nodes), edges.with_columns(weight=draw.uniform(0.1, 9, len(edges)).round(3))


def lines(frame, template):
    return frame.select(pl.format(template, *frame.columns).str.join("\n")).item() + "\n"


def text(path, *parts):
    path.write_text("".join(parts))
    return path


def numbers(path, matrix, separator=","):
    data = pl.DataFrame(matrix).write_csv(include_header=False).replace(",", separator).encode()
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(gzip.compress(data, 1) if path.suffix == ".gz" else data)


def words(n, width=500):
    return sparse.csr_matrix(random().random((n, width), np.float32) < 0.03, dtype=np.float32)


def csv(folder, size):
    edge_frame(size).write_csv(folder / "edges.csv")
    return folder / "edges.csv"


def integers(folder, size):
    edge_frame(size, lambda numbers: numbers * 7 + 1000).write_csv(folder / "edges.csv")
    return folder / "edges.csv"


def snap(folder, size):
    header = "# Undirected graph\n# FromNodeId\tToNodeId\n"
    return text(folder / "edges.txt", header, lines(edge_frame(size, np.asarray), "{}\t{}"))


def tables(folder, size):
    (nodes, edges), draw = attributed(size), random()
    n = len(nodes)
    nodes.with_columns(
        age=draw.integers(18, 90, n),
        income=pl.Series(draw.lognormal(10, 1, n).round(2)).scatter(np.arange(3, n, 17), None),
        active=draw.random(n) < 0.7,
        joined=np.datetime64("2015-01-01") + draw.integers(3000, size=n),
    ).sample(fraction=1, shuffle=True, seed=0).write_csv(folder / "nodes.csv")
    edges.write_csv(folder / "edges.csv")
    return folder


def feature_lists(folder, size):
    integers(folder, size)
    rows = words(size // ROWS_PER_NODE).tolil().rows
    text(folder / "features.json", json.dumps({i * 7 + 1000: row for i, row in enumerate(rows)}))
    return folder


def parquet(folder, size):
    edge_frame(size).write_parquet(folder / "edges.parquet")
    return folder / "edges.parquet"


def xlsx(folder, size):
    attributed(size)[1].write_excel(folder / "edges.xlsx")
    return folder / "edges.xlsx"


def jsonl(folder, size):
    attributed(size)[1].write_ndjson(folder / "edges.jsonl")
    return folder / "edges.jsonl"


def adjacency(folder, size):
    upper = np.triu(random().random((size, size)) < 0.1, 1)
    numbers(folder / "matrix.csv", (upper | upper.T).astype(int))
    return folder / "matrix.csv"


def graphml(folder, size):
    nodes, edges = attributed(size)
    keys = [("node", "score", "double"), ("node", "sector", "string"), ("edge", "weight", "double")]
    return text(
        folder / "graph.graphml",
        '<?xml version="1.0" encoding="UTF-8"?>\n<graphml xmlns="http://graphml.graphdrawing.org/xmlns">\n',
        *(
            '<key id="d{}" for="{}" attr.name="{}" attr.type="{}"/>\n'.format(i, *k)
            for i, k in enumerate(keys)
        ),
        '<graph edgedefault="undirected">\n',
        lines(nodes, '<node id="{}">\n  <data key="d0">{}</data>\n  <data key="d1">{}</data>\n</node>'),
        lines(edges, '<edge source="{}" target="{}">\n  <data key="d2">{}</data>\n</edge>'),
        "</graph>\n</graphml>\n",
    )


def gexf(folder, size):
    nodes, edges = attributed(size)
    values = '<attvalues><attvalue for="0" value="{}"/><attvalue for="1" value="{}"/></attvalues>'
    return text(
        folder / "graph.gexf",
        '<gexf xmlns="http://www.gexf.net/1.2draft" version="1.2">\n<graph defaultedgetype="undirected">\n',
        '<attributes class="node"><attribute id="0" title="score" type="double"/>',
        '<attribute id="1" title="sector" type="string"/></attributes>\n<nodes>\n',
        lines(nodes, f'<node id="{{}}">\n  {values}\n</node>'),
        "</nodes>\n<edges>\n",
        lines(edges.with_row_index(), '<edge id="{}" source="{}" target="{}" weight="{}"/>'),
        "</edges>\n</graph>\n</gexf>\n",
    )


def gml(folder, size):
    nodes, edges = attributed(size, np.asarray)
    return text(
        folder / "graph.gml",
        "graph [\n",
        lines(nodes, '  node [\n    id {}\n    score {}\n    sector "{}"\n  ]'),
        lines(edges, "  edge [\n    source {}\n    target {}\n    weight {}\n  ]"),
        "]\n",
    )


def pajek(folder, size):
    nodes, edges = attributed(size, lambda numbers: numbers + 1)
    vertices = lines(nodes.select("id", label=named(nodes["id"])), '{} "{}"')
    return text(
        folder / "graph.net", f"*Vertices {len(nodes)}\n", vertices, "*Edges\n", lines(edges, "{} {} {}")
    )


def node_link(folder, size):
    nodes, edges = (frame.write_json() for frame in attributed(size))
    return text(folder / "graph.json", f'{{"directed": false, "nodes": {nodes}, "links": {edges}}}')


def mtx(folder, size):
    src, dst, n = pairs(size)
    lower = np.maximum(src, dst), np.minimum(src, dst)
    matrix = sparse.coo_array((random().uniform(0.1, 9, len(src)).round(3), lower), (n, n))
    io.mmwrite(folder / "graph.mtx", matrix, symmetry="symmetric")
    return folder / "graph.mtx"


def npz(folder, size):
    src, dst, n = pairs(size)
    x, y = random().standard_normal((n, 75), np.float32), random().integers(7, size=n)
    np.savez(folder / "graph.npz", edges=np.column_stack([src, dst]), node_features=x, node_labels=y)
    return folder / "graph.npz"


def graph6(folder, size):
    bits = random().random((size, 11, 6)) < 0.3  # the 66 pairs of 12 nodes
    codes = np.column_stack([np.full(size, 12), bits @ 2 ** np.arange(5, -1, -1)]) + ord("?")
    return text(folder / "graphs.g6", *(bytes(code.tolist()).decode() + "\n" for code in codes))


def tu(folder, size):
    draw = random()
    owner = np.repeat(np.arange(size), draw.integers(10, 40, size))
    src = np.flatnonzero(owner[1:] == owner[:-1]) + 1
    dst = np.maximum(src - draw.integers(1, 4, len(src)), np.searchsorted(owner, owner[src]))
    numbers(folder / "SET_A.txt", np.column_stack([src, dst, dst, src]).reshape(-1, 2) + 1, ", ")
    numbers(folder / "SET_graph_indicator.txt", owner + 1)
    numbers(folder / "SET_node_labels.txt", draw.integers(7, size=len(owner)))
    numbers(folder / "SET_graph_labels.txt", draw.integers(2, size=size))
    return folder


def planetoid(folder, size):
    src, dst, n = pairs(size)
    x, y, known = words(n), np.eye(7, dtype=np.int32)[random().integers(7, size=n)], n - n // 5
    lists = sparse.coo_array((np.ones(2 * len(src)), (np.r_[src, dst], np.r_[dst, src]))).tolil().rows
    parts = {"graph": defaultdict(list, enumerate(lists)), "x": x[:20], "allx": x[:known], "tx": x[known:]}
    for name, part in (parts | {"y": y[:20], "ally": y[:known], "ty": y[known:]}).items():
        (folder / f"ind.set.{name}").write_bytes(pickle.dumps(part, 2 if name == "graph" else 4))
    numbers(folder / "ind.set.test.index", random().permutation(np.arange(known, n)))
    return folder


def ogb(folder, size):
    src, dst, n = pairs(size)
    files = {"edge": np.column_stack([src, dst]), "num-node-list": [n], "num-edge-list": [len(src)]}
    files |= {"node-feat": random().normal(size=(n, 32)).round(5), "node-label": random().integers(7, size=n)}
    for name, values in files.items():
        numbers(folder / "raw" / f"{name}.csv.gz", np.asarray(values))
    return folder


def linqs(folder, size):
    src, dst, n = pairs(size)
    content = np.column_stack([np.arange(n) + 35, words(n).toarray(), random().integers(7, size=n)])
    numbers(folder / "set.content", content.astype(int), "\t")
    numbers(folder / "set.cites", np.column_stack([src, dst]) + 35, "\t")
    return folder


def asu(folder, size):
    src, dst, n = pairs(size)
    numbers(folder / "nodes.csv", np.arange(n) + 1)
    numbers(folder / "edges.csv", np.column_stack([src, dst]) + 1)
    numbers(folder / "group-edges.csv", random().integers(1, [n + 1, 40], (2 * n, 2)))
    return folder


def smiles(folder, size):
    draw = random()
    molecules = ["C" + "".join(draw.choice(FRAGMENTS, draw.integers(4, 12))) + "C" for _ in range(size)]
    pl.DataFrame({"smiles": molecules, "solubility": draw.normal(size=size)}).write_csv(folder / "set.csv")
    return folder / "set.csv"


def mesh(suffix):
    def write(folder, size):
        import trimesh

        side = round(size**0.5)
        trimesh.creation.torus(2, 1, side, side).export(folder / f"torus.{suffix}")
        return folder / f"torus.{suffix}"

    return write


def points(folder, size):
    pl.DataFrame(random().random((size, 2)).round(7), ["x", "y"]).write_csv(folder / "points.csv")
    return folder / "points.csv"


def store(folder, size):
    import torch

    import edgewise as ew

    graph = ew.io.convert(npz(folder, size), folder / "store", progress=False)
    edge_index = torch.stack([graph.edges.src, graph.edges.dst]).long()
    torch.save({"x": graph.x.clone(), "y": graph.y, "edge_index": edge_index}, folder / "store.pt")
    return folder / "store"


CASES = {
    "csv": Case("CSV, string ids", csv, (7_000, 1_000_000, 10_000_000)),
    "integers": Case("CSV, integer ids", integers, (7_000, 2_000_000)),
    "snap": Case("SNAP edge list", snap, (7_000, 1_000_000)),
    "tables": Case("CSV with a node table of mixed columns", tables, (7_000, 1_000_000)),
    "feature_lists": Case("CSV with JSON feature lists", feature_lists, (7_000, 500_000)),
    "parquet": Case("Parquet", parquet, (7_000, 2_000_000)),
    "xlsx": Case("Excel", xlsx, (2_000, 50_000)),
    "jsonl": Case("JSON Lines", jsonl, (7_000, 300_000)),
    "adjacency": Case("Adjacency matrix", adjacency, (75, 1_500), "nodes"),
    "graphml": Case("GraphML", graphml, (7_000, 300_000)),
    "gexf": Case("GEXF", gexf, (7_000, 100_000)),
    "gml": Case("GML", gml, (7_000, 300_000)),
    "pajek": Case("Pajek", pajek, (7_000, 500_000)),
    "node_link": Case("Node-link JSON", node_link, (7_000, 300_000)),
    "mtx": Case("Matrix Market", mtx, (7_000, 2_000_000)),
    "npz": Case("NumPy archive", npz, (7_000, 2_000_000)),
    "graph6": Case("graph6", graph6, (200, 10_000), "graphs"),
    "tu": Case("TU", tu, (200, 10_000), "graphs"),
    "planetoid": Case("Planetoid", planetoid, (7_000, 300_000)),
    "ogb": Case("OGB", ogb, (7_000, 1_000_000)),
    "linqs": Case("LINQS", linqs, (7_000, 200_000)),
    "asu": Case("ASU", asu, (7_000, 1_000_000)),
    "smiles": Case("SMILES", smiles, (100, 2_000), "molecules"),
    "obj": Case("OBJ mesh", mesh("obj"), (2_500, 90_000), "vertices"),
    "off": Case("OFF mesh", mesh("off"), (2_500, 90_000), "vertices"),
    "ply": Case("PLY mesh", mesh("ply"), (2_500, 90_000), "vertices"),
    "points": Case("Points, 8 nearest", points, (2_000, 200_000), "points"),
    "store": Case("Store", store, (7_000, 2_000_000)),
}
