"""What a user of PyG would write for each input: a path to the number of directed edges."""

import json
from functools import partial
from itertools import chain

import igraph
import networkx as nx
import numpy as np
import pandas as pd
import torch
import trimesh
from scipy import io, spatial
from torch_geometric import io as pyg_io
from torch_geometric.data import Batch, Data
from torch_geometric.transforms import FaceToEdge
from torch_geometric.utils import from_scipy_sparse_matrix, from_smiles, to_undirected


def undirected(pairs, n, weight=None, x=None):
    edge_index = torch.tensor(np.asarray(pairs), dtype=torch.long)
    weight = None if weight is None else torch.tensor(np.asarray(weight), dtype=torch.float32)
    return Data(x, *to_undirected(edge_index, weight, n)).num_edges


def encoded(nodes):
    """Categories one-hot, and everything else standardised, with the median for a blank."""
    x = pd.get_dummies(nodes, columns=["sector"]).astype(np.float32)
    x = x.fillna(x.median())
    return torch.tensor(((x - x.mean()) / x.std()).to_numpy())


def from_frame(edges, nodes=None):
    ends = pd.concat([edges.iloc[:, 0], edges.iloc[:, 1]])
    if nodes is None:
        (codes, ids), x = pd.factorize(ends), None
    else:
        codes, ids = pd.factorize(pd.concat([nodes["id"], ends]))
        codes, x = codes[len(nodes) :], encoded(nodes.drop(columns="id"))
    return undirected(codes.reshape(2, -1), len(ids), edges.get("weight"), x)


def tables(folder, **engine):
    nodes = pd.read_csv(folder / "nodes.csv", parse_dates=["joined"], **engine)
    nodes["joined"] = pd.to_datetime(nodes["joined"]).astype("int64")
    return from_frame(pd.read_csv(folder / "edges.csv", **engine), nodes)


def feature_lists(folder, **engine):
    lists = json.loads((folder / "features.json").read_bytes())
    columns = np.fromiter(chain.from_iterable(lists.values()), int)
    x = torch.zeros(len(lists), columns.max() + 1)
    x[np.repeat(np.arange(len(lists)), [len(row) for row in lists.values()]), columns] = 1
    ends = pd.read_csv(folder / "edges.csv", **engine).to_numpy().T.ravel()
    return undirected(pd.Index(map(int, lists)).get_indexer(ends).reshape(2, -1), len(x), x=x)


def with_either_engine(read):
    return {"pandas": read, "pandas, PyArrow engine": partial(read, engine="pyarrow")}


def from_igraph(graph):
    names = [name for name in ("score", "sector") if name in graph.vs.attributes()]
    x = encoded(pd.DataFrame({name: graph.vs[name] for name in names})) if names else None
    return undirected(np.array(graph.get_edgelist()).T, graph.vcount(), graph.es["weight"], x)


def gexf(path):
    network = nx.read_gexf(path)
    nodes = pd.DataFrame([{**values, "id": id} for id, values in network.nodes(data=True)])
    edges = pd.DataFrame(network.edges(data="weight"), columns=["source", "target", "weight"])
    return from_frame(edges, nodes.drop(columns="label"))


def node_link(path):
    content = json.loads(path.read_bytes())
    return from_frame(pd.DataFrame(content["links"]), pd.DataFrame(content["nodes"]))


def npz(path):
    with np.load(path) as arrays:
        x, _ = torch.from_numpy(arrays["node_features"]), arrays["node_labels"]
        return undirected(arrays["edges"].T, len(x), x=x)


def graph6(path):
    pairs, n = [], 0
    for graph in nx.read_graph6(path):
        pairs += [(n + src, n + dst) for src, dst in graph.edges]
        n += len(graph)
    return undirected(np.array(pairs).T, n)


def ogb(folder):
    """The calls of the `ogb` package's own reader."""
    names = "edge", "num-node-list", "num-edge-list", "node-feat", "node-label"
    edges, _, _, x, _ = (pd.read_csv(folder / f"raw/{name}.csv.gz", header=None).to_numpy() for name in names)
    return undirected(edges.T, len(x), x=torch.tensor(x, dtype=torch.float32))


def linqs(folder):
    content = pd.read_csv(folder / "set.content", sep="\t", header=None, index_col=0)
    ends = pd.read_csv(folder / "set.cites", sep="\t", header=None).to_numpy().T.ravel()
    x = torch.tensor(content.iloc[:, :-1].to_numpy(np.float32))
    return undirected(content.index.get_indexer(ends).reshape(2, -1), len(x), x=x)


def asu(folder):
    names = "nodes", "edges", "group-edges"
    nodes, edges, groups = (pd.read_csv(folder / f"{name}.csv", header=None).to_numpy() - 1 for name in names)
    torch.zeros(len(nodes), groups[:, 1].max() + 1)[groups[:, 0], groups[:, 1]] = 1
    return undirected(edges.T, len(nodes))


def with_lengths(pos, edge_index):
    return Data(pos, edge_index, (pos[edge_index[0]] - pos[edge_index[1]]).norm(dim=1)).num_edges


def from_mesh(data):
    return with_lengths(data.pos, FaceToEdge()(data).edge_index)


def through_trimesh(path):
    mesh = trimesh.load(path, process=False)
    return from_mesh(Data(pos=torch.tensor(mesh.vertices).float(), face=torch.tensor(mesh.faces).T))


def points(path):
    at = pd.read_csv(path).to_numpy()
    near = spatial.KDTree(at).query(at, 9, workers=torch.get_num_threads())[1][:, 1:]
    edge_index = torch.tensor(np.stack([near.ravel(), np.arange(len(at)).repeat(8)]))
    return with_lengths(torch.tensor(at).float(), to_undirected(edge_index, num_nodes=len(at)))


def smiles(path):
    return Batch.from_data_list([from_smiles(text) for text in pd.read_csv(path)["smiles"]]).num_edges


def adjacency(path):
    return torch.tensor(np.loadtxt(path, np.float32, delimiter=",")).nonzero().T.shape[1]


_CSV = with_either_engine(lambda path, **engine: from_frame(pd.read_csv(path, **engine)))
PEERS = {
    "csv": _CSV,
    "integers": _CSV,
    "snap": {"pandas": lambda path: from_frame(pd.read_csv(path, sep="\t", comment="#", header=None))},
    "tables": with_either_engine(tables),
    "feature_lists": with_either_engine(feature_lists),
    "parquet": {"pandas": lambda path: from_frame(pd.read_parquet(path))},
    "xlsx": {"pandas": lambda path: from_frame(pd.read_excel(path))},
    "jsonl": with_either_engine(lambda path, **engine: from_frame(pd.read_json(path, lines=True, **engine))),
    "adjacency": {"NumPy": adjacency},
    "graphml": {"igraph": lambda path: from_igraph(igraph.Graph.Read_GraphML(str(path)))},
    "gexf": {"NetworkX": gexf},
    "gml": {"igraph": lambda path: from_igraph(igraph.Graph.Read_GML(str(path)))},
    "pajek": {"igraph": lambda path: from_igraph(igraph.Graph.Read_Pajek(str(path)))},
    "node_link": {"json and pandas": node_link},
    "mtx": {"SciPy": lambda path: from_scipy_sparse_matrix(io.mmread(path))[0].shape[1]},
    "npz": {"NumPy": npz},
    "graph6": {"NetworkX": graph6},
    "tu": {"PyG": lambda folder: pyg_io.read_tu_data(str(folder), "SET")[0].num_edges},
    "planetoid": {"PyG": lambda folder: pyg_io.read_planetoid_data(str(folder), "set").num_edges},
    "ogb": {"pandas": ogb},
    "linqs": {"pandas": linqs},
    "asu": {"pandas": asu},
    "smiles": {"PyG": smiles},
    "obj": {"PyG": lambda path: from_mesh(pyg_io.read_obj(str(path))), "trimesh": through_trimesh},
    "off": {"trimesh": through_trimesh},
    "ply": {"trimesh": through_trimesh},
    "points": {"SciPy": points},
    "store": {"torch.load": lambda path: Data(**torch.load(path.with_suffix(".pt"))).num_edges},
}
readers = PEERS.get
