import json

import networkx as nx
import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import edgewise as ew
from edgewise.cli.inspect import inspect as command
from edgewise.graph import EdgeTable
from edgewise.io import inspect
from edgewise.settings import ReadOptions

PAIRS = st.lists(st.tuples(st.integers(0, 9), st.integers(0, 9)), max_size=25)


def graph_of(pairs, n, weight=None, **fields):
    return ew.Graph(EdgeTable(*np.array(pairs, int).reshape(-1, 2).T, n, weight), **fields)


def ring(n, **fields):
    return graph_of([(i, (i + 1) % n) for i in range(n)], n, **fields)


@given(PAIRS, st.booleans())
def test_counts_match_networkx(pairs, directed):
    network = nx.empty_graph(10, nx.DiGraph if directed else nx.Graph)
    network.add_edges_from(pairs)
    loops, simple = nx.number_of_selfloops(network), nx.Graph(network)
    simple.remove_edges_from(list(nx.selfloop_edges(simple)))
    degrees = [degree for _, degree in simple.degree]
    expected = {
        "graphs": 1,
        "nodes": 10,
        "edges": len(network.edges) - loops,
        "self_loops": loops,
        "duplicates": len(pairs) - len(network.edges),
        "features": 0,
        "components": nx.number_connected_components(simple),
        "largest_component": max(map(len, nx.connected_components(simple))),
        "isolated": nx.number_of_isolates(simple),
    }
    found = inspect(graph_of(pairs, 10, directed=directed)).to_dict()
    assert {key: found[key] for key in expected} == expected
    assert (found["degrees"]["max"], found["degrees"]["mean"]) == (max(degrees), np.mean(degrees))
    assert found["degrees"]["histogram"].get("2-3", 0) == degrees.count(2) + degrees.count(3)


def test_homophily_and_correlation_match_networkx():
    network = nx.karate_club_graph()
    nx.set_node_attributes(network, {node: node**0.5 for node in network}, "size")
    club, size = inspect(network, target="club,size").targets
    adjusted = (club.homophily - club.chance) / (1 - club.chance)
    assert adjusted == pytest.approx(nx.attribute_assortativity_coefficient(network, "club"))
    assert size.correlation == pytest.approx(nx.numeric_assortativity_coefficient(network, "size"))
    assert club.classes == {"Mr. Hi": 17, "Officer": 17}


def test_lists_of_labels():
    graph = graph_of(
        [(0, 1), (1, 2), (2, 3)], 4, columns=pl.DataFrame({"tags": [["a"], ["a", "b"], ["c"], None]})
    )
    (tags,) = inspect(graph, target="tags").targets
    assert (tags.classes, tags.homophily, tags.blank) == ({"a": 2, "b": 1, "c": 1}, 0.5, 1)


HALVES = np.arange(100) // 50
SPLIT = ew.Split(np.arange(60), np.arange(50, 70), np.arange(70, 100))
FAULTS = {
    "No edge": graph_of([], 3),
    "without a neighbour: 2 of 4, such as 'c'": graph_of([(0, 1)], 4, ids=list("abcd")),
    "largest component has only 2": graph_of([(0, 1), (2, 3), (4, 5)], 6),
    "Node 0 is joined to 99": graph_of([(0, i) for i in range(1, 100)], 100),
    "repeat an earlier one: 1": graph_of([(0, 1), (0, 1)], 2),
    "--directed": graph_of([(0, 1), (1, 0), (1, 2)], 3),
    "first in edge row 2": graph_of([(0, 1), (1, 2)], 3, np.array([1.0, -1])),
    "Graphs without a node: 1": ring(3, offsets=[0, 3, 3]),
    "entries in the feature matrix: 1": ring(3, x=np.array([1, np.nan, 2])),
    "Infinite values": ring(3, columns={"a": [1.0, np.inf, 2.0]}),
    "a (33%)": ring(3, columns=pl.DataFrame({"a": [1.5, None, 2]})),
    "split 1 share rows": ring(100, splits=[SPLIT]),
    "Unbalanced": ring(100, columns={"y": np.arange(100) < 6}, target="y"),
    "only one class": ring(9, columns={"y": ["a"] * 9}, target="y"),
    "fewer than 5 examples: b": ring(9, columns={"y": ["a"] * 6 + ["b"] * 3}, target="y"),
    "on 0% of edges": ring(100, columns={"y": np.arange(100) % 2}, target="y"),
    "'copy' alone gives 'y' away": ring(100, columns={"y": HALVES, "copy": HALVES * 3.5}, target="y"),
}


@pytest.mark.parametrize("message", FAULTS)
def test_each_fault_is_named(message):
    assert any(message in problem for problem in inspect(FAULTS[message]).problems)


def test_a_sound_graph_has_no_problems():
    columns = {"y": HALVES, "noise": np.random.default_rng(0).random(100)}
    report = inspect(ring(100, columns=columns), target="Y")
    assert (report.problems, report.features) == ((), 1)


def test_users_text_stays_text(tmp_path):
    attack = "<script>$\\bad{$\x1b[2J漢"
    graph = ring(
        4, ids=[attack, *"abc"], columns={attack: [attack, attack, "b", "b"]}, target=attack, name=attack
    )
    report = inspect(graph.replace(notes=(attack,)))
    for page in report._repr_html_(), graph._repr_html_():
        assert "<script" not in page and "&lt;script&gt;" in page
    assert "\x1b" not in str(report)
    assert attack in report.picture(tmp_path / "p.png").get_suptitle()


@pytest.mark.parametrize("graph", [graph_of([], 0), ring(3, offsets=[0, 0, 3])])
def test_graphs_with_nothing_in_them(graph):
    report = inspect(graph)
    assert json.loads(json.dumps(report.to_dict(), allow_nan=False))["nodes"] == graph.n_nodes
    assert f"{graph.n_nodes} nodes" in report.picture().get_suptitle()


def test_the_command_shows_the_guesses(tmp_path, capsys):
    (tmp_path / "e.csv").write_text("from,to,weight\na,b,1\na,b,2\nb,a,1\nc,c,1\n")
    (tmp_path / "n.csv").write_text("name,city,age\na,X,1\nb,Y,2\nc,X,4\n")
    reading = ReadOptions(nodes=tmp_path / "n.csv", ignore="age")
    command(str(tmp_path / "e.csv"), reading=reading, json=True)
    found = json.loads(capsys.readouterr().out)
    assert [found[key] for key in ("nodes", "edges", "self_loops", "duplicates", "features")] == [
        3,
        1,
        1,
        2,
        2,
    ]
    command(str(tmp_path / "e.csv"), reading=reading)
    text = capsys.readouterr().out
    assert (
        "'weight' gives each edge's weight" in text and "city: category" in text and "(ignored): age" in text
    )


def test_bad_requests(tmp_path):
    with pytest.raises(ew.InputError, match="Did you mean 'label'"):
        inspect(ring(3, columns={"label": [1, 2, 3]}), target="labl")
    with pytest.raises(ew.InputError, match=r"\.png"):
        inspect(ring(3)).picture(tmp_path / "p.doc")
