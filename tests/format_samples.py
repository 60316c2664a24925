"""A small file or folder in each format, and what tests compare of a graph."""

import collections
import io
import pickle
import zipfile

import numpy as np
import scipy.sparse


def listed(graph):
    """The rows under the ids of their ends."""
    ids = list(range(graph.n_nodes)) if graph.ids is None else graph.ids.to_list()
    return [(ids[src], ids[dst]) for src, dst in zip(graph.rows.src, graph.rows.dst, strict=True)]


def npz(**arrays):
    file = io.BytesIO()
    np.savez(file, **arrays)
    return file.getvalue()


def zipped(files, method=zipfile.ZIP_DEFLATED):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", method) as archive:
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(name), content, method)
    return file.getvalue()


def planetoid(name="cora", protocol=2):
    """Six nodes: node i has feature i and class i % 2, and the test index lists 5 before 4."""
    x, y = np.eye(6, dtype=np.float32), np.eye(2, dtype=np.int32)[np.arange(6) % 2]
    parts = {
        "allx": scipy.sparse.csr_matrix(x[:4]),
        "tx": scipy.sparse.csr_matrix(x[[5, 4]]),
        "y": y[:2],
        "ally": y[:4],
        "ty": y[[5, 4]],
        "graph": collections.defaultdict(list, {0: [1, 1], 1: [0, 2], 2: [1], 3: [], 4: [5], 5: [4]}),
    }
    files = {f"ind.{name}.{part}": pickle.dumps(value, protocol) for part, value in parts.items()}
    return files | {f"ind.{name}.test.index": b"5\n4\n"}


GRAPHML = """<?xml version="1.0" encoding="UTF-8"?>
<graphml xmlns="http://graphml.graphdrawing.org/xmlns">
<key id="a" for="node" attr.name="age" attr.type="long"/>
<key id="f" for="node" attr.name="fraud" attr.type="boolean"/>
<key id="c" for="node" attr.name="city" attr.type="string"><default>Köln</default></key>
<key id="w" for="edge" attr.name="weight" attr.type="double"/>
<graph edgedefault="directed">
<node id="007"><data key="a">9007199254740993</data><data key="f">True</data></node>
<node id="7"><data key="c">Bonn</data></node>
<node id="NA"><data key="f">false</data></node>
<edge source="007" target="7"><data key="w">2.5</data></edge>
<edge source="NA" target="7"/>
</graph></graphml>"""

GEXF = """<gexf xmlns="http://gexf.net/1.3" version="1.3"><graph defaultedgetype="undirected">
<attributes class="node"><attribute id="0" title="tags" type="liststring"/>
<attribute id="1" title="size" type="integer"><default>3</default></attribute></attributes>
<nodes><node id="a" label="Ann"><attvalues><attvalue for="0" value="[x, y]"/></attvalues></node>
<node id="b" label="Bo"><attvalues><attvalue for="1" value="5"/></attvalues></node><node id="c"/></nodes>
<edges><edge id="0" source="b" target="a" weight="2"/><edge id="0" source="b" target="c"/></edges>
</graph></gexf>"""

GML = """# a comment
graph [ directed 1
  node [ id 10 label "Zo&#235; &amp; Co" group 1 graphics [ x 1.5 ] ]
  node [ id 20 label "a?b&copy=1" ]
  edge [ source 20 target 10 value 1e-05 ]
  edge [ source 20 target 10 value 3 ]
]"""

PAJEK = """% a comment
*Network friends
*Vertices 3
1 "Ann Lee" 0.1 0.2 0.5
2 "Bo"
3 "Cy"
*Arcs
1 2 2.5
*Edges
2 3 1
"""

TU = {
    "T_A.txt": "1, 2\n2, 1\n3, 4\n4, 3\n4, 5\n5, 4\n",
    "T_graph_indicator.txt": "1\n1\n2\n2\n2\n",
    "T_graph_labels.txt": "-1\n1\n",
    "T_node_labels.txt": "0\n1\n0\n2\n0\n",
    "T_node_attributes.txt": "0.5, 1\n1.5, 2\n2.5, 3\n3.5, 4\n4.5, 5\n",
    "T_edge_labels.txt": "0\n0\n1\n1\n0\n0\n",
}

OGB_NODES = {
    "raw/edge.csv": "0,1\n1,2\n3,2\n",
    "raw/num-node-list.csv": "4\n",
    "raw/num-edge-list.csv": "3\n",
    "raw/node-feat.csv": "0.5,1\n1,2\n2,3\n3,4\n",
    "raw/node-label.csv": "0\n1\n2\n1\n",
    "raw/node_year.csv": "2001\n2002\n2003\n2004\n",
    "split/time/train.csv": "0\n1\n",
    "split/time/valid.csv": "2\n",
    "split/time/test.csv": "3\n",
}

SAMPLES = {
    "graphml": {"g.graphml": GRAPHML},
    "gexf": {"g.gexf": GEXF},
    "gml": {"g.gml": GML},
    "gml with names": {
        "g.gml": 'graph [ node [ id "a" ] node [ id b ] edge [ source "a" target b w 1e-05 ] ]'
    },
    "pajek": {"g.net": PAJEK},
    "mtx": {"g.mtx": "%%MatrixMarket matrix coordinate real general\n3 3 2\n1 2 0.5\n3 1 2\n"},
    "graph6": {"g.g6": ">>graph6<<DQc\nA_\n"},
    "json": {
        "g.json": '{"nodes": [{"id": 1, "k": [1, 2]}, {"id": 2}], "links": [{"source": 1, "target": 2}]}'
    },
    "npz": {"g.npz": npz(edges=[[0, 1], [1, 2], [2, 0]], node_features=np.eye(3), node_labels=[0, 1, 0])},
    "linqs": {"s.content": "p1\t0\t1\tAI\np2\t1\t1\tDB\np3 1 0 DB\n", "s.cites": "p1\tp2\np1\tp3\np9\tp1\n"},
    "asu": {"nodes.csv": "1\n2\n3\n", "edges.csv": "1,2\n2,3\n", "group-edges.csv": "1,10\n1,2\n3,2\n"},
    "tu": TU,
    "tu zip": {"T.zip": zipped({f"T//{name}": text for name, text in TU.items()}, zipfile.ZIP_STORED)},
    "ogb": OGB_NODES,
    "planetoid": planetoid(),
    "obj": {"m.obj": "v 0 0 0\nv 1 0 0\nv 0 1 0\nv 1 1 0\nf 1/1 2/2 3/3\nf -1 -2 -3\n"},
    "off": {"m.off": "OFF\n4 2 0\n0 0 0\n1 0 0\n0 1 0\n1 1 0\n3 0 1 2\n3 3 2 1\n"},
    "ply": {
        "m.ply": "ply\nformat ascii 1.0\nelement vertex 3\nproperty float x\nproperty float y\n"
        "property float z\n"
        "element face 1\nproperty list uchar int vertex_indices\nend_header\n0 0 0\n1 0 0\n0 1 0\n3 0 1 2\n"
    },
}
