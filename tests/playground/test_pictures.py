"""What is drawn, and what the editor makes of a sketch."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import edgewise as ew
from edgewise.graph import EdgeTable, select
from edgewise.graph.generators import block_model
from edgewise.graph.perturbation import perturb

pytest.importorskip("edgewise.playground", exc_type=ImportError)
from edgewise.playground import drawing, sketches
from edgewise.playground.dataset import Dataset, Source
from edgewise.playground.sketches import Sketch


def pairs(graph):
    return {frozenset(pair) for pair in zip(graph.rows.src.tolist(), graph.rows.dst.tolist(), strict=True)}


def test_a_large_graph_is_drawn_by_a_joined_sample(monkeypatch):
    monkeypatch.setattr(drawing, "MOST_ROWS", 700)
    graph = block_model(nodes=5_000, features=1)
    drawn, fewer = drawing.of_graph(graph), perturb(graph, -50)
    edges = drawn.edges(graph, fewer)
    kept, removed = (
        {frozenset(drawn.nodes[ends].tolist()) for ends in edges[k]} for k in ("kept", "removed")
    )
    assert len(drawn.nodes) == 700 and np.abs(drawn.places).max() == 1 and len(kept | removed) > 600
    assert kept <= pairs(fewer) and removed <= pairs(graph) - pairs(fewer) and edges["count"] == 5_000


def test_nodes_are_named_apart_and_their_cells_are_exact():
    edges = pl.DataFrame({"user": ["7", "007", "8"], "film": ["7", "9", "9"]})
    users = pl.DataFrame({"user": ["7", "007", "8"], "spent": [1234567.89, 20.0, 0.5], "y": list("aba")})
    graph = ew.read(edges, nodes={"user": users}, src="user=user", dst="film=film")
    dataset = Dataset(Source(graph), graph, "y")
    assert sorted(dataset.ids) == ["007", "8", "9", "film:7", "user:7"]
    assert [dataset.find(f" {id} ") for id in dataset.ids] == [0, 1, 2, 3, 4]
    with pytest.raises(ew.InputError, match="Several nodes are called '7'"):
        dataset.find("7")
    cells = [dataset.cells(dataset.find(id)) for id in ("user:7", "007")]
    assert cells == [[("spent", "1234567.89")], [("spent", "20")]]
    other = Dataset(Source(graph), graph, "spent")
    assert 1234567.89 in other.describe()["labels"] and other.drawing is dataset.drawing


@pytest.fixture(scope="module")
def letters():
    return ew.read("sample:letters")


def test_the_letters_are_labelled_by_their_edges(letters):
    letter, rows = letters.table("node")["letter"].to_numpy(), letters.rows
    meeting = np.isin(letter[rows.src] + letter[rows.dst], ["AB", "BA"])
    touching = np.unique(np.searchsorted(letters.offsets, rows.src[meeting], "right") - 1)
    assert touching.tolist() == (letters.table("graph")["A and B"] == "touch").arg_true().to_list()


@given(st.data())
def test_a_sketch_becomes_the_graph_that_it_shows(letters, data):
    old = data.draw(st.lists(st.integers(0, 6), unique=True))
    nodes = [(was, data.draw(st.sampled_from("ABC"))) for was in [*old, None]]
    ends = (
        data.draw(st.sets(st.frozensets(st.integers(0, len(old)), min_size=2, max_size=2))) if old else set()
    )
    graph = sketches.graph_of(letters, 5, Sketch(nodes, [(*pair, 1) for pair in ends]))
    assert pairs(graph) == ends and graph.table("node")["letter"].to_list() == [kind for _, kind in nodes]


def test_an_untouched_sketch_keeps_every_row():
    rows = EdgeTable(np.array([0, 1, 1, 2]), np.array([1, 0, 2, 2]), 3, weight=np.array([1.0, 2, 3, 4]))
    collection = ew.batch([ew.Graph(rows, np.eye(3) * k) for k in (1, 2)])
    shown = sketches.sketch_of(collection, 1)
    graph = sketches.graph_of(collection, 1, Sketch(list(enumerate(shown["kinds"])), shown["edges"]))
    assert graph.x.equal(select(collection, [1]).x)
    assert all(np.array_equal(getattr(graph.rows, k), getattr(rows, k)) for k in ("src", "dst", "weight"))


@pytest.mark.parametrize(
    "sketch",
    [
        Sketch([], []),
        Sketch([(None, "A")] * 101, []),
        Sketch([(0, "A"), (0, "A")], []),
        Sketch([(99, "A")], []),
        Sketch([(0, "Z")], []),
        Sketch([(0, "A"), (1, "A")], [(0, -1, 1)]),
        Sketch([(0, "A"), (1, "A")], [(0, 1, 1), (1, 0, 1)]),
    ],
)
def test_a_faulty_sketch_is_refused(letters, sketch):
    with pytest.raises(ew.InputError):
        sketches.graph_of(letters, 0, sketch)


def untouched(nodes, edges):
    return nodes, edges


@pytest.mark.parametrize(
    ("smiles", "edit", "expected"),
    [
        ("C[C@H](N)/C=C/c1cc[nH]c1[N+](=O)[O-]", untouched, None),
        ("c1ccccc1", lambda n, e: ([*n, (None, "O")], [*e, (0, 6, 1)]), "Oc1ccccc1"),
        ("c1ccccc1", lambda n, e: ([(0, "N"), *n[1:]], e), "c1ccncc1"),
        ("c1ccccc1", lambda n, e: (n, [(a, b, 1) for a, b, _ in e]), "C1CCCCC1"),
        ("[nH]1cccc1", lambda n, e: ([*n, (None, "C")], [*e, (0, 5, 1)]), "Cn1cccc1"),
        ("C[C@H](N)O", lambda n, e: (n[:3], e[:2]), "CCN"),
        ("CCO", lambda n, e: (n, [e[0], (1, 2, 2)]), "CC=O"),
    ],
)
def test_an_edited_molecule_is_the_one_that_a_chemist_would_write(smiles, edit, expected):
    chem = pytest.importorskip("rdkit.Chem")
    from edgewise.playground import molecules

    shown = molecules.sketch_of(smiles)
    sketch = Sketch(*edit(list(enumerate(shown["kinds"])), shown["edges"]))
    assert chem.CanonSmiles(molecules.edited(smiles, sketch)) == chem.CanonSmiles(expected or smiles)
