"""Formats of several files, and folders in which each file has to be recognised."""

import gzip
import io
import tarfile

import numpy as np
import pytest
import torch

import edgewise as ew
from format_samples import GML, GRAPHML, OGB_NODES, SAMPLES, TU, listed, planetoid, zipped


@pytest.mark.parametrize("protocol", [2, 4, 5])
def test_planetoid_puts_test_rows_at_their_index(write, protocol):
    graph = ew.read(write(planetoid(protocol=protocol)))
    assert torch.equal(graph.x.to_dense(), torch.eye(6))
    assert (graph.y.tolist(), listed(graph)) == ([0, 1] * 3, [(0, 1), (1, 2), (4, 5)])
    assert [part.tolist() for part in graph.splits[0]] == [[0, 1], [2, 3], [4, 5]]


@pytest.mark.parametrize("sample", ["tu", "tu zip"])
def test_tu(write, sample):
    graph = ew.read(write(SAMPLES[sample]))
    assert (listed(graph), graph.directed) == ([(1, 2), (3, 4), (4, 5)], False)
    assert (graph.offsets.tolist(), graph.y.tolist(), graph.x[4].tolist()) == ([0, 2, 5], [0, 1], [4.5, 5])
    assert graph.table("edge")["edge_label"].to_list() == ["0", "1", "0"]


def test_tu_with_interleaved_graphs_and_one_way_arcs(write):
    graph = ew.read(write({"T_A.txt": "1, 3\r\n4 , 2 \r\n\r\n", "T_graph_indicator.txt": "1\n2\n1\n2\n"}))
    assert (graph.ids.to_list(), listed(graph), graph.directed) == ([1, 3, 2, 4], [(1, 3), (4, 2)], True)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"T_A.txt": "1, 2\n2, 3\n"}, "Row 2 of T_A.txt joins two different graphs"),
        ({"T_A.txt": "1, 2\n0, 1\n"}, "Row 2 of T_A.txt has 0"),
        ({"T_A.txt": "1 2\n"}, "T_A.txt"),
        ({"T_node_labels.txt": "0\n"}, "T_node_labels.txt has 1 row where 5"),
    ],
)
def test_a_damaged_tu_set(write, change, message):
    with pytest.raises(ew.InputError, match=message):
        ew.read(write(TU | change))


def test_ogb_node_layout(write):
    graph = ew.read(write({f"{name}.gz": gzip.compress(text.encode()) for name, text in OGB_NODES.items()}))
    assert (listed(graph), graph.y.tolist(), graph.level) == ([(0, 1), (1, 2), (3, 2)], [0, 1, 2, 1], "node")
    assert (graph.columns["year"][3], graph.x[0].tolist()) == (2004, [0.5, 1])
    assert [part.tolist() for part in graph.splits[0]] == [[0, 1], [2], [3]]


def test_ogb_graph_layout_with_blank_labels_and_a_graph_without_edges(write):
    files = {"edge": "0,1\n1,0\n", "num-node-list": "2\n1\n2\n", "num-edge-list": "1\n0\n1\n"}
    files |= {"graph-label": "1.0,\n,0.0\n0.0,1.0\n", "node-feat": "5\n6\n5\n7\n5\n"}
    graph = ew.read(write({f"raw/{name}.csv": text for name, text in files.items()}))
    assert (listed(graph), graph.y.tolist()) == ([(0, 1), (4, 3)], [[1, -1], [-1, 0], [0, 1]])


@pytest.mark.parametrize("new_container", [False, True])
def test_ogb_link_layout(write, new_container):
    files = {name: text for name, text in OGB_NODES.items() if "split" not in name and "label" not in name}
    files |= {"raw/edge_weight.csv": "1\n2\n3\n", "raw/edge_year.csv": "2000\n2001\n2002\n"}
    for part, pair, year in ("valid", [0, 2], 2003), ("test", [0, 3], 2004):
        saved, file = {"edge": [pair], "weight": [7], "year": [year], "edge_neg": [[1, 3]]}, io.BytesIO()
        arrays = {name: np.array(values) for name, values in saved.items()}
        torch.save(arrays, file, _use_new_zipfile_serialization=new_container)
        files[f"split/time/{part}.pt"] = file.getvalue()
    graph = ew.read(write(files))
    assert (listed(graph)[3:], graph.level) == ([(0, 2), (0, 3)], "edge")
    assert (graph.rows.weight.tolist(), graph.rows.time[-1]) == ([1, 2, 3, 7, 7], 2004)
    assert [part.tolist() for part in graph.splits[0]] == [[0, 1, 2], [3], [4]]


def test_linqs_edges_run_from_the_citing_paper_and_may_name_others(write):
    graph = ew.read(write(SAMPLES["linqs"]))
    assert listed(graph) == [("p2", "p1"), ("p3", "p1"), ("p1", "p9")]
    assert (graph.x.tolist(), graph.y.tolist()) == ([[0, 1], [1, 1], [1, 0], [0, 0]], [0, 1, 1, -1])


def test_asu_groups_are_a_list_column(write):
    graph = ew.read(write(SAMPLES["asu"]))
    assert (graph.columns["groups"].to_list(), graph.target) == ([["2", "10"], None, ["2"]], ("groups",))


def test_a_tar_archive_reads_like_its_folder(write, tmp_path):
    with tarfile.open(tmp_path / "s.tgz", "w:gz") as archive:
        archive.add(write(SAMPLES["linqs"]), "s")
    assert listed(ew.read(tmp_path / "s.tgz")) == listed(ew.read(tmp_path / "set"))


def test_a_folder_of_graph_files_is_a_collection(write):
    graph = ew.read(write({"a.graphml": GRAPHML, "b.graphml": GRAPHML, "README.txt": "Two graphs."}))
    assert (graph.offsets.tolist(), graph.graph_columns["file"].to_list()) == (
        [0, 3, 6],
        ["a.graphml", "b.graphml"],
    )


TABLES = {"citation_edges.csv": "from,to\n0,1\n1,2\n", "x_target.csv": "id,age\n2,30\n1,20\n0,10\n"}


@pytest.mark.parametrize("packed", [False, True])
def test_a_folder_of_tables(write, packed):
    files = TABLES | {
        "x.json": '{"0": [0], "1": [3], "2": [0, 1]}',
        "LICENSE.txt": "MIT",
        "prices.csv": "a\n1\n",
    }
    graph = ew.read(write({"x.zip": zipped(files)}) / "x.zip" if packed else write(files))
    assert dict(zip(map(str, graph.ids), graph.columns["age"], strict=True)) == {"0": 10, "1": 20, "2": 30}
    assert graph.x.shape == (3, 4) and "Not read: prices.csv." in graph.notes


def test_a_node_table_joins_onto_a_graph_file(write):
    folder = write({"g.graphml": GRAPHML, "more.csv": "id,score\nNA,3\n007,1\n7,2\n"})
    graph = ew.read(folder / "g.graphml", nodes=folder / "more.csv")
    assert dict(zip(graph.ids, graph.columns["score"], strict=True)) == {"007": 1, "7": 2, "NA": 3}


@pytest.mark.parametrize(
    "files",
    [
        {"ratings.csv": "a,b\n1,2\n", "links.csv": "a,b\n1,2\n"},
        TABLES | {"y_edges.csv": "from,to\n0,1\n"},
        {"a.gml": GML, "b.graphml": GRAPHML},
        {"photo.png": b"\x89PNG"},
    ],
)
def test_an_ambiguous_folder_lists_its_files(write, files):
    with pytest.raises(ew.InputError, match=f"Cannot tell.*{min(files)}"):
        ew.read(write(files))
