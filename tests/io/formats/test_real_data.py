"""Every public data set opens with the counts that were measured on its files by other means."""

import os

import networkx as nx
import pytest

import edgewise as ew
from edgewise.graph.statistics import count_rows, simple_pairs

slow = pytest.mark.skipif(not os.environ.get("EDGEWISE_SLOW"), reason="EDGEWISE_SLOW is not set")

MEASURES = {
    "graphs": lambda graph: graph.n_graphs,
    "nodes": lambda graph: graph.n_nodes,
    "edges": lambda graph: simple_pairs(graph.rows).shape[1],
    "rows": lambda graph: len(graph.rows),
    "loops": lambda graph: count_rows(graph.rows, graph.directed).self_loops,
    "directed": lambda graph: graph.directed,
    "x": lambda graph: graph.x.shape[1],
    "classes": lambda graph: graph.table(graph.level)[graph.target[0]].drop_nulls().n_unique(),
    "splits": lambda graph: (len(graph.splits), *map(len, graph.splits[0])),
    "widths": lambda graph: (graph.table("node").width, graph.table("edge").width),
    "values": lambda graph: [column.n_unique() for column in graph.table("node") if column.name != "label"],
}


def counts(path, *marks, **expected):
    return pytest.param(path, expected, id=path, marks=marks)


SETS = [
    counts("planetoid/cora", nodes=2708, edges=5278, x=1433, classes=7, splits=(1, 140, 500, 1000)),
    counts("planetoid/citeseer", nodes=3327, edges=4552, x=3703, classes=6, splits=(1, 120, 500, 1000)),
    counts(
        "planetoid/pubmed", nodes=19717, edges=44324, loops=3, x=500, classes=3, splits=(1, 60, 500, 1000)
    ),
    counts("linqs/cora", nodes=2708, rows=5429, edges=5278, x=1433, classes=7),
    counts("tu/MUTAG", graphs=188, nodes=3371, edges=3721, values=[7], classes=2),
    counts("tu/zips/MUTAG.zip", graphs=188, nodes=3371, edges=3721, values=[7], classes=2),
    counts("tu/PROTEINS", graphs=1113, nodes=43471, edges=81044, values=[3], x=1, classes=2),
    counts("tu/NCI1", graphs=4110, nodes=122747, edges=132753, values=[37], classes=2),
    counts("tu/IMDB-BINARY", graphs=1000, nodes=19773, edges=96531, rows=96531, classes=2),
    counts(
        "heterophilous/minesweeper", nodes=10000, edges=39402, x=7, classes=2, splits=(10, 5000, 2500, 2500)
    ),
    counts("heterophilous/chameleon_filtered", nodes=890, edges=8854, x=2325, splits=(10, 409, 287, 194)),
    counts("heterophilous/cornell", nodes=183, edges=277, x=1703, classes=5, splits=(10, 87, 59, 37)),
    counts("gnn-benchmark/cora", nodes=2708, rows=5429, x=1433, classes=7),
    counts("musae/twitch_engb", nodes=7126, edges=35324, x=3170),
    counts("musae/github", nodes=37700, edges=289003, classes=2),
    counts("musae/wikipedia_chameleon", nodes=2277, rows=36101, edges=31371, x=3132),
    counts("musae/lastfm_asia", nodes=7624, edges=27806, classes=18),
    counts("snap/email-Eu-core", nodes=1005, rows=25571, loops=642, classes=42),
    counts("snap/ego-Facebook", nodes=4039, edges=88234),
    counts("snap/ca-GrQc", nodes=5242, rows=28980, edges=14484, loops=12),
    counts("snap/soc-Slashdot0902", nodes=82168, rows=948464, loops=78303),
    counts("asu/BlogCatalog3", nodes=10312, edges=333983),
    counts("moleculenet/esol", graphs=1128, nodes=14991, edges=15428),
    counts("moleculenet/bbbp", graphs=2050),
    counts("moleculenet/tox21", graphs=7831),
    counts("moleculenet/hiv", slow, graphs=41127),
    counts("temporal/chickenpox", nodes=20, rows=102),
    counts("interchange/karate/karate.gml", nodes=34, edges=78),
    counts("interchange/karate/karate.mtx", nodes=34, edges=78),
    counts("interchange/dolphins/dolphins.gml", nodes=62, edges=159),
    counts("interchange/dolphins/dolphins.mtx", nodes=62, edges=159),
    counts("interchange/football", nodes=115, edges=613, values=[12]),
    counts("interchange/lesmis/lesmiserables.gml", nodes=77, edges=254),
    counts("interchange/lesmis/LesMiserables.gexf", nodes=77, edges=254),
    counts("interchange/polblogs", nodes=1490, rows=19090, directed=True),
    counts("interchange/airlines", nodes=235, rows=2101, edges=1297, directed=False),
    counts("interchange/celegans", nodes=306, rows=2359),
    counts("interchange/jazz", nodes=198, rows=5484, edges=2742, directed=False),
    counts(
        "ogb/ogbg_molbace", graphs=1513, nodes=51577, edges=55768, splits=(1, 1210, 151, 152), widths=(9, 3)
    ),
    counts(
        "ogb/ogbg_molesol", graphs=1128, nodes=14991, edges=15428, splits=(1, 902, 113, 113), widths=(9, 3)
    ),
    counts("movielens/ml-latest-small/ratings.csv", nodes=610 + 9724, rows=100836),
    # A closed mesh has three edges for every two faces.
    counts("mesh/libigl/bunny.off", nodes=3485, edges=6966 * 3 // 2),
    counts("mesh/libigl/fertility.off", nodes=4494, edges=9000 * 3 // 2),
    counts("mesh/libigl/fandisk.off", nodes=7229, edges=14454 * 3 // 2),
    counts("mesh/libigl/decimated-max.obj", nodes=5272, edges=10540 * 3 // 2),
    counts("mesh/libigl/cube.obj", nodes=8, edges=12 * 3 // 2),
    counts("expressivity/sr25", graphs=15, nodes=15 * 25, edges=15 * 150),
    counts("expressivity/graph8c", graphs=11117, nodes=11117 * 8),
]


@pytest.mark.parametrize(("path", "expected"), SETS)
def test_counts(data, path, expected):
    graph = ew.read(data / path)
    assert {name: MEASURES[name](graph) for name in expected} == expected


def test_blogcatalog_memberships(data):
    groups = ew.read(data / "asu/BlogCatalog3").columns["groups"].explode(empty_as_null=True)
    assert (len(groups), groups.n_unique()) == (14476, 39)


def test_los_loop(data):
    matrix, _ = ew.io.to_scipy(ew.read(data / "temporal/los_loop"))
    assert (matrix.shape, matrix.nnz) == ((207, 207), 2833)


def test_openflights_needs_its_columns_named(data):
    folder = data / "openflights/openflights"
    with pytest.raises(ew.InputError, match=r"routes\.dat"):
        ew.read(folder)
    graph = ew.read(folder / "routes.dat", nodes=folder / "airports.dat", src=4, dst=6)
    listed = graph.columns["column_2"].is_not_null().to_numpy()
    assert (listed.sum(), (listed[graph.rows.src] & listed[graph.rows.dst]).sum()) == (7698, 67663 - 892)


def test_three_copies_of_cora_agree(data):
    def profile(graph):
        words = graph.x.to_dense().sum(1).tolist()
        network = nx.Graph(simple_pairs(graph.rows).T.tolist())
        return sorted((words[node], sorted(words[other] for other in network[node])) for node in network)

    first, *others = (
        profile(ew.read(data / name / "cora")) for name in ("planetoid", "linqs", "gnn-benchmark")
    )
    assert others == [first, first]


@pytest.mark.parametrize(
    ("name", "graphs"), [("cora", 1), ("MUTAG", 188), ("ogbg-molesol", 1128), ("esol", 1128)]
)
def test_names_are_found_in_the_data_folder(data, name, graphs):
    assert ew.read(name).n_graphs == graphs
