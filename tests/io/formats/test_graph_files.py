"""Single graph files, against their text and against what NetworkX, igraph and SciPy write."""

import gzip
import json
import re
from xml.etree import ElementTree

import networkx as nx
import numpy as np
import pytest
import scipy.io
import scipy.sparse
from hypothesis import given, settings
from hypothesis import strategies as st

import edgewise as ew
from format_samples import GEXF, GML, GRAPHML, PAJEK, SAMPLES, listed, npz

WRITERS = {
    "g.graphml": nx.write_graphml,
    "g.gexf": nx.write_gexf,
    "g.gml": nx.write_gml,
    "g.net": nx.write_pajek,
    "g.json": lambda graph, path: path.write_text(json.dumps(nx.node_link_data(graph, edges="links"))),
}


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize("directed", [False, True])
def test_a_file_from_networkx_keeps_ids_weights_and_direction(tmp_path, name, directed):
    ids = ["alice", "007", "7", "NA", "9007199254740993", "Zoë & Co", "alone"]
    network = nx.DiGraph() if directed else nx.Graph()
    network.add_nodes_from(ids)
    network.add_weighted_edges_from([(ids[i], ids[(2 * i + 1) % 6], 10.0 ** (i - 5)) for i in range(6)])
    WRITERS[name](network, tmp_path / name)
    graph = ew.read(tmp_path / name)
    assert (graph.ids.to_list(), graph.directed, graph.table("node").width) == (ids, directed, 0)
    assert graph.rows.weight == pytest.approx([network.edges[pair]["weight"] for pair in listed(graph)])
    assert len(graph.rows) == len(network.edges)


def test_graphml_types_defaults_and_blanks(opened):
    graph = opened("g.graphml", GRAPHML)
    assert graph.columns.to_dict(as_series=False) == {
        "age": [9007199254740993, None, None],
        "fraud": [True, None, False],
        "city": ["Köln", "Bonn", "Köln"],
    }
    assert (listed(graph), graph.rows.weight.tolist()) == ([("007", "7"), ("NA", "7")], [2.5, 1])


def test_an_undirected_edge_among_arcs_goes_both_ways(opened):
    graph = opened("g.graphml", GRAPHML.replace('source="NA"', 'directed="false" source="NA"'))
    assert graph.directed and listed(graph) == [("007", "7"), ("NA", "7"), ("7", "NA")]


def test_yed_groups_are_flattened_and_keep_their_text(opened):
    text = """<graphml xmlns:y="y"><key id="d" for="node" yfiles.type="nodegraphics"/><graph>
    <node id="n"><graph><node id="n::0"><data key="d"><y:Shape><y:NodeLabel>Hi</y:NodeLabel></y:Shape></data>
    </node></graph></node><edge source="n" target="n::0"/></graph></graphml>"""
    graph = opened("g.graphml", text)
    assert dict(zip(graph.ids, graph.columns["label"], strict=True)) == {"n::0": "Hi", "n": None}


def test_gexf_lists_defaults_and_repeated_edge_ids(opened):
    graph = opened("g.gexf", GEXF)
    assert graph.columns.to_dict(as_series=False) == {
        "label": ["Ann", "Bo", None],
        "tags": [["x", "y"], None, None],
        "size": [3, 5, 3],
    }
    assert (listed(graph), graph.directed) == ([("b", "a"), ("b", "c")], False)


def test_gml_entities_exponents_and_repeats(opened):
    graph = opened("g.gml", GML)
    assert listed(graph) == [("a?b&copy=1", "Zoë & Co")] * 2
    assert (graph.rows.weight.tolist(), graph.columns["group"].to_list()) == ([1e-5, 3], [1, None])


def test_gml_with_names_or_long_numbers_as_ids(write, opened):
    graph = ew.read(write(SAMPLES["gml with names"], "names"))
    assert (listed(graph), graph.table("edge")["w"].to_list()) == ([("a", "b")], [1e-5])
    long = opened("g.gml", "graph [ node [ id 9007199254740993 ] node [ id 9007199254740992 ] ]")
    assert long.ids.to_list() == [9007199254740993, 9007199254740992]


def test_gml_keeps_node_attributes_that_are_called_as_ends_are(opened):
    text = """graph [ # a "remark
    node [ id "a#1" source "id x" target 0.5 note "label 1.e" ] node [ id 7 source 3 target 2 size 1.E-05 ]
    edge [ source "a#1" target 7 label "&lt;" ] ]"""
    assert not opened("g.gml", 'graph [ node [ id 1 label "" ] ]').table("node").width
    graph = opened("g.gml", text)
    assert (listed(graph), graph.table("edge")["label"].to_list()) == ([("a#1", "7")], ["<"])
    assert graph.columns.rows() == [("id x", 0.5, "label 1.e", None), ("3", 2, None, 1e-5)]


def test_pajek_arcs_beside_edges(opened):
    graph = opened("g.net", PAJEK)
    assert listed(graph) == [("Ann Lee", "Bo"), ("Bo", "Cy"), ("Cy", "Bo")]
    assert graph.directed and graph.rows.weight.tolist() == [2.5, 1, 1]


@pytest.mark.parametrize(
    ("links", "directed"),
    [("*Arcslist\n1 2 3\n", True), ("*Edgeslist\n1 2 3\n", False), ("*Arcs\n1 2\n1 3\n*Edges\n", True)],
)
def test_pajek_lists_and_empty_sections(opened, links, directed):
    graph = opened("g.net", "*Vertices 3\n" + links)
    assert (listed(graph), graph.directed) == ([(1, 2), (1, 3)], directed)


def test_pajek_matrix_relations_and_two_modes(opened):
    assert listed(opened("g.net", "*Vertices 2\n*Matrix\n0 1\n0 0\n")) == [(1, 2)]
    graph = opened("g.net", '*Vertices 3 1\n*Arcs :1 "likes"\n1 2\n*Arcs :2 "avoids"\n1 3\n')
    assert [graph.rows.kinds[kind] for kind in graph.rows.kind] == ["likes", "avoids"]
    assert list(graph.types.values()) == [range(1), range(1, 3)]


@pytest.mark.parametrize("shape", [(5, 5), (3, 5)])
@pytest.mark.parametrize("layout", [np.asarray, scipy.sparse.coo_array])
def test_matrix_market_from_scipy(tmp_path, shape, layout):
    matrix = np.random.default_rng(0).integers(3, size=shape).astype(float)
    scipy.io.mmwrite(tmp_path / "m.mtx", layout(matrix))
    graph = ew.read(tmp_path / "m.mtx")
    assert listed(graph) == [(i + 1, j + 1) for i, j in zip(*matrix.nonzero(), strict=True)]
    assert graph.rows.weight.tolist() == matrix[matrix != 0].tolist()
    assert (graph.directed, len(graph.types)) == ((True, 0) if shape == (5, 5) else (False, 2))


def test_graph6_gives_the_example_of_its_specification(write):
    graph = ew.read(write(SAMPLES["graph6"]))
    assert sorted(listed(graph)) == [(0, 2), (0, 4), (1, 3), (3, 4), (5, 6)]
    assert graph.offsets.tolist() == [0, 5, 7]


@pytest.mark.parametrize(
    "content",
    [
        {"nodes": [{"name": "a"}, {"name": "b"}], "links": [{"source": 1, "target": 0}]},
        {"nodes": [{"id": "a"}, {"id": "b"}], "edges": [{"from": "b", "to": "a"}]},
        {"elements": {"nodes": [{"data": {"id": "a"}}, {"data": {"id": "b"}}], "edges": [["b", "a"]]}},
        {"graph": {"nodes": {"a": {}, "b": {}}, "edges": [{"source": "b", "target": "a"}]}},
        {"edges": [[1, 0]], "node_ids": {"b": 1, "a": 0}},
    ],
)
def test_json_layouts(opened, content):
    graph = opened("g.json", json.dumps(content))
    assert (graph.ids.to_list(), listed(graph)) == (["a", "b"], [("b", "a")])


def test_npz_with_the_names_of_pyg(opened):
    graph = opened("g.npz", npz(edge_index=[[0, 0], [1, 2]], x=np.eye(3), y=[1, 0, 1]))
    assert (listed(graph), graph.y.tolist()) == ([(0, 1), (0, 2)], [1, 0, 1])


@pytest.mark.parametrize("name", ["gml", "pajek", "json", "mtx", "gexf", "graph6", "obj"])
@pytest.mark.parametrize("saving", ["crlf", "utf-8-sig", "utf-16", "gzip"])
def test_a_file_saved_another_way_is_the_same_graph(opened, name, saving):
    ((file, text),) = SAMPLES[name].items()
    if saving == "gzip":
        other = opened(file + ".gz", gzip.compress(text.encode()))
    else:
        other = opened(file, text.replace("\n", "\r\n") if saving == "crlf" else text.encode(saving))
    assert listed(other) == listed(opened(file, text))


def test_options_override_the_file(opened):
    assert not opened("g.graphml", GRAPHML, directed=False).directed
    assert opened("g.graphml", GRAPHML, weight="none").rows.weight is None
    assert opened("g.gml", GML, time="value").rows.time.tolist() == [1e-5, 3]
    assert len(opened("export.txt", GML, format="gml").rows) == 2
    with pytest.raises(ew.InputError, match="Did you mean 'weight'"):
        opened("g.graphml", GRAPHML, weight="wieght")


def test_an_unlisted_end_is_kept_and_counted(opened):
    graph = opened("g.graphml", GRAPHML.replace('source="NA"', 'source="new"'))
    assert graph.ids[-1] == "new" and "1 unlisted" in graph.notes[0]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("g.graphml", GRAPHML.replace('<node id="', '<node id="n'), "such as '007'.*such as 'n007'"),
        ("g.graphml", GRAPHML.replace('id="NA"', 'id="7"'), "'7' is listed twice.*Bonn.*False"),
        ("g.graphml", GRAPHML.replace("2.5", "2,5"), "'weight' is a double.*'2,5'"),
        ("g.graphml", GRAPHML.replace("2.5", "INF"), "row 1: the weight"),
        ("g.graphml", GRAPHML[:-30], "line 12"),
        ("g.graphml", GEXF, "starts with <gexf>"),
        ("g.gml", GML.replace("target 10", "target 30"), "line 5"),
        ("g.net", PAJEK.replace("2 3 1", "2 4 1"), "vertex"),
        ("g.net", PAJEK.replace("2 3 1", "2 x"), "line 10"),
        ("g.g6", "DQc\nD Q\n", "Line 2"),
        ("g.npz", npz(other=[1]), "It holds other"),
        ("g.gml", "", "GML"),
    ],
)
def test_a_bad_file_is_named_with_its_fault(opened, name, text, message):
    with pytest.raises(ew.InputError, match=f"{name}.*{message}"):
        opened(name, text)


def test_an_attribute_can_be_the_id(opened):
    assert opened("g.gml", GML, id="id").ids.to_list() == [10, 20]
    assert listed(opened("g.gexf", GEXF.replace('id="c"', 'id="c" label="Cy"'), id="label"))[0] == (
        "Bo",
        "Ann",
    )
    with pytest.raises(ew.InputError, match="Node 3 has no 'label'"):
        opened("g.gexf", GEXF, id="label")


@pytest.mark.parametrize("option", [{"neighbors": 3}, {"smiles": "s"}, {"edges": "more.csv"}, {"src": "a"}])
def test_an_option_for_tables_is_refused_and_not_ignored(opened, option):
    with pytest.raises(ew.InputError, match=f"--{next(iter(option))} is for tables"):
        opened("g.gml", GML, **option)


@pytest.mark.parametrize("sample", SAMPLES)
def test_a_fitted_schema_reads_and_encodes_the_same_data_alike(write, sample):
    folder = write(SAMPLES[sample])
    graph = ew.read(folder)
    schema = ew.io.Schema.fit(graph)
    first, again = schema.apply(graph), schema.apply(ew.read(folder, **schema.read_options))
    assert listed(first) == listed(again)
    assert np.array_equal(first.x.to_dense(), again.x.to_dense())
    assert np.array_equal(first.edges.weight, again.edges.weight)


XML_TEXT = st.text("ab é<>&\"'/=\n", min_size=1, max_size=5).filter(str.strip)
XML_SPELLINGS = {
    "plain": lambda text: text,
    "comment": lambda text: text.replace("<node", '<!-- <node id="x"/> --><node'),
    "spaced": lambda text: text.replace(' id="', '\n\tid = "').replace("</node>", "</node >"),
    "bare >": lambda text: text.replace("&gt;", ">"),
    "single quotes": lambda text: text.replace('key="k"', "key='k'"),
    "cdata": lambda text: text.replace("</data>", "<![CDATA[]]></data>"),
    "prefix": lambda text: re.sub("<(/?)", r"<\1g:", text).replace("<g:graphml", '<g:graphml xmlns:g="g"'),
    "latin-1": lambda text: f'<?xml version="1.0" encoding="latin1"?>{text}'.encode("latin1"),
    "utf-16": lambda text: text.encode("utf-16"),
}


@settings(max_examples=40)
@given(st.dictionaries(XML_TEXT, XML_TEXT, min_size=1, max_size=3), st.sampled_from(list(XML_SPELLINGS)))
def test_xml_is_read_as_elementtree_wrote_it(opened, notes, spelling):
    root = ElementTree.Element("graphml")
    inner, first = ElementTree.SubElement(root, "graph"), next(iter(notes))
    for id, note in notes.items():
        ElementTree.SubElement(ElementTree.SubElement(inner, "node", id=id), "data", key="k").text = note
        ends = {"source": id, "target": first}
        ElementTree.SubElement(inner, "edge", dict(reversed(ends.items())) if len(id) % 2 else ends)
    graph = opened("g.graphml", XML_SPELLINGS[spelling](ElementTree.tostring(root, "unicode")))
    assert dict(zip(graph.ids, graph.columns["k"], strict=True)) == notes
    assert listed(graph) == [(id, first) for id in notes]


def test_graphml_joins_the_keys_that_networkx_declares_for_each_type(tmp_path):
    nx.write_graphml(nx.Graph([(0, 1, {"weight": 2}), (1, 2, {"weight": 0.5})]), tmp_path / "g.graphml")
    assert ew.read(tmp_path / "g.graphml").rows.weight.tolist() == [2, 0.5]


def test_a_gexf_weight_that_changes_is_its_last(opened):
    values = '<attvalues><attvalue for="weight" value="3"/><attvalue for="weight" value="4"/></attvalues>'
    graph = opened("g.gexf", GEXF.replace('target="c"/>', f'target="c" weight="9">{values}</edge>'))
    assert graph.rows.weight.tolist() == [2, 4] and "changes over time" in graph.notes[0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("graph [\n node [ id ]\n node [ id 2 ] ]", "line 2"),
        ("graph [ node [ id 1 ] ]\n]", "line 2"),
        ("graph [\n node [ id 1 2 3 ] ]", "line 2"),
        ("graph [ node [ id 1 ]", "end of file"),
        ("graph [ node [ id 1 ] ] graph [ node [ id 2 ] ]", "several graphs"),
    ],
)
def test_a_bad_gml_file(opened, text, message):
    with pytest.raises(ew.InputError, match=message):
        opened("g.gml", text)


def test_a_symmetric_matrix_market_file_is_undirected_unless_asked(opened):
    text = "%%MatrixMarket matrix coordinate real symmetric\n3 3 3\n2 1 0.5\n3 3 4\n3 1 2\n"
    graph = opened("g.mtx", text)
    assert (listed(graph), graph.rows.weight.tolist()) == ([(1, 2), (1, 3), (3, 3)], [0.5, 2, 4])
    assert not graph.directed and len(opened("g.mtx", text, directed=True).rows) == 5


@pytest.mark.parametrize("around", ["// exported\n{}", "```json\n{}\n```\n"])
def test_a_json_graph_below_a_remark_is_not_taken_for_a_table(opened, around):
    assert listed(opened("g.json", around.format(SAMPLES["json"]["g.json"]))) == [(1, 2)]
