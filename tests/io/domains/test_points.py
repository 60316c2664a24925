import runpy
from itertools import combinations
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

import edgewise as ew
from edgewise.graph import geometry, select
from format_samples import listed


def pairs(rows):
    return {frozenset(pair) for pair in zip(rows.src.tolist(), rows.dst.tolist(), strict=True)}


@given(seed=st.integers(0, 99), n=st.integers(1, 30), k=st.integers(1, 6), axes=st.sampled_from([1, 3, 20]))
def test_nearest_and_within_match_all_distances(seed, n, k, axes):
    at = np.random.default_rng(seed).integers(4, size=(n, axes))  # with ties and repeated points
    distance = cdist(at, at) + np.diag(np.full(n, np.inf))
    rows, k = geometry.nearest(at, k), min(k, n - 1)
    assert np.sort(distance[rows.src, rows.dst].reshape(n, k)) == pytest.approx(np.sort(distance)[:, :k])
    assert rows.features.ravel() == pytest.approx(distance[rows.src, rows.dst])
    assert pairs(geometry.within(at, 1.5)) == set(map(frozenset, np.argwhere(distance <= 1.5).tolist()))


def test_delaunay_joins_the_triangles_whose_circle_is_empty():
    at, expected = np.random.default_rng(0).random((12, 2)), set()
    for corners in combinations(range(12), 3):
        a, *others = at[list(corners)]
        centre = np.linalg.solve(2 * (others - a), np.square(others).sum(1) - a @ a)
        if (cdist(at, [centre]) > np.linalg.norm(a - centre) - 1e-9).all():
            expected |= set(map(frozenset, combinations(corners, 2)))
    assert pairs(geometry.delaunay(at)) == pairs(geometry.delaunay(np.c_[at, np.ones(12)] + 1e6)) == expected


def test_delaunay_of_a_line_and_of_repeated_points():
    assert pairs(geometry.delaunay([[0, 0], [2, 2], [1, 1]])) == {frozenset({0, 2}), frozenset({1, 2})}
    assert set().union(*pairs(geometry.delaunay([[0, 0], [0, 1], [1, 0], [0, 0]]))) == {0, 1, 2, 3}


def test_a_radius_that_joins_everything_is_refused():
    with pytest.raises(ew.InputError, match="smaller radius"):
        geometry.within(np.random.default_rng(0).random((25_000, 2)), 5)


def test_a_table_of_points_keeps_ids_and_columns(tmp_path):
    (tmp_path / "p.csv").write_text("cell_id;X;Y;label\n007;0,5;0;u\n7;1,5;0;v\nc;4,0;0;u\n")
    graph = ew.read(tmp_path / "p.csv", neighbors=1)
    assert {frozenset(pair) for pair in listed(graph)} == {frozenset({"007", "7"}), frozenset({"7", "c"})}
    assert (graph.rows.features.ravel().tolist(), graph.y.tolist()) == ([1, 2.5], [0, 1, 0])
    assert listed(ew.read(tmp_path / "p.csv", neighbors=1, directed=True)) == [
        ("7", "007"),
        ("007", "7"),
        ("7", "c"),
    ]


def test_points_are_joined_only_within_their_graph():
    table = pl.DataFrame({"slide": list("abab"), "east": [0.0, 0.1, 5.0, 9.0], "north": [0.0] * 4})
    graph = ew.read(table, points=["east", "north"], graph_id="slide", delaunay=True)
    assert (listed(graph), graph.offsets.tolist()) == ([(0, 2), (1, 3)], [0, 2, 4])


def test_an_array_is_all_coordinates():
    assert listed(ew.read(np.array([[0, 0, 0], [3, 0, 0], [0, 0, 1]]), radius=2)) == [(0, 2)]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("x,y\n1,2\n3,\n", {"neighbors": 1}, "row 3: a coordinate is blank"),
        ("a,b\n1,2\n", {"neighbors": 1}, "--points"),
        ("x,y\n1,2\n", {"points": "x,yy"}, "no column 'yy'"),
        ("id,x,y\na,1,2\na,3,4\n", {"neighbors": 1}, "'a' is blank or repeated"),
        ("x,y\n1,2\n", {"neighbors": 0}, "at least 1"),
        ("x,y\n1,2\n", {"radius": -1}, "above 0"),
        ("x,y\n1,2\n", {"neighbors": 1, "delaunay": True}, "one of them"),
    ],
)
def test_bad_points(tmp_path, text, options, message):
    (tmp_path / "p.csv").write_text(text)
    with pytest.raises(ew.InputError, match=message):
        ew.read(tmp_path / "p.csv", **options)


def test_the_cell_graph_example(data):
    example = runpy.run_path(str(Path(__file__).parents[3] / "examples/cell_graphs.py"))
    folder = data / "pathology/CRCHistoPhenotypes"
    everything = example["cell_graphs"](example["nuclei"](folder, ["detection"]))
    assert (everything.n_graphs, everything.n_nodes) == (100, 29756)
    counts = example["nuclei"](folder)["cell_type"].value_counts(sort=True)["count"]
    assert counts.to_list() == [7722, 6971, 5712, 2039]

    one = select(everything, 0)
    at = one.columns.select("x", "y").to_numpy()
    distance = cdist(at, at)
    closest = np.argsort(distance)[:, 1:6].tolist()
    assert pairs(one.rows) == {
        frozenset((i, j)) for i, row in enumerate(closest) for j in row if distance[i, j] <= 50
    }
