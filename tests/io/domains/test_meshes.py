import sys

import numpy as np
import pytest

import edgewise as ew
from edgewise.errors import MissingExtraError
from format_samples import listed

trimesh = pytest.importorskip("trimesh")


@pytest.mark.parametrize("suffix", ["obj", "off", "ply", "stl", None])
def test_an_icosahedron_has_thirty_equal_edges(tmp_path, suffix):
    mesh = trimesh.creation.icosahedron()
    if suffix:
        mesh.export(tmp_path / f"m.{suffix}")
    graph = ew.read(tmp_path / f"m.{suffix}" if suffix else mesh)
    assert graph.edges.degree().tolist() == [5] * 12
    assert graph.rows.features.ravel() == pytest.approx([1 / np.sin(2 * np.pi / 5)] * 30)


def test_obj_keeps_its_vertices_across_materials_seams_and_relative_numbers(tmp_path):
    (tmp_path / "m.obj").write_text(
        "mtllib gone.mtl\no a\nv 9 9 9\nv 0 0 0\nv 1 0 0\nv 0 1 0\nusemtl red\nf -3/1/1 -2/2/1 -1/3/1\n"
        "o b\nv 1 1 0\nusemtl blue\nf 3//2 4//2 -1//2 # last\nv 8 8 8\n"
    )
    graph = ew.read(tmp_path / "m.obj")
    assert graph.x[:, 0].tolist() == [9, 0, 1, 0, 1, 8]
    assert listed(graph) == [(1, 2), (1, 3), (2, 3), (2, 4), (3, 4)]


def test_a_point_cloud_asks_how_to_join_it(tmp_path):
    trimesh.PointCloud([[0, 0, 0], [1, 0, 0], [5, 0, 0]]).export(tmp_path / "p.ply")
    with pytest.raises(ew.InputError, match="--neighbors"):
        ew.read(tmp_path / "p.ply")
    assert listed(ew.read(tmp_path / "p.ply", radius=2)) == [(0, 1)]


def test_without_trimesh_the_install_command_is_named(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "trimesh", None)
    (tmp_path / "m.off").write_text("OFF")
    with pytest.raises(MissingExtraError, match=r"pip install.*mesh"):
        ew.read(tmp_path / "m.off")


def test_an_obj_polygon_is_cut_as_trimesh_cuts_it(tmp_path):
    text = "".join(f"v {k} {k * k} 0\n" for k in range(6)) + "f 1 2 3 4 5\nf 2 3 5 6\n"
    (tmp_path / "plain.obj").write_text(text)
    (tmp_path / "spaced.obj").write_text(text.replace(" ", " \t"))
    scene = trimesh.load_scene(tmp_path / "plain.obj", process=False)
    assert listed(ew.read(tmp_path / "spaced.obj")) == listed(ew.read(scene))


@pytest.mark.parametrize("start", ["OFF\n4 1 4", "# a square\nCOFF\n\n4 1 0", "OFF4 1 0"])
def test_off_with_colours_and_the_header_of_modelnet(tmp_path, start):
    corners = "0 0 0 9 9 9\n1 0 0 9 9 9\n1 1 0 9 9 9\n0 1 0 9 9 9"
    (tmp_path / "m.off").write_text(f"{start}\n{corners}\n4 0 1 2 3 0.5 0.5 1\n")
    graph = ew.read(tmp_path / "m.off")
    assert listed(graph) == [(0, 1), (0, 2), (0, 3), (1, 2), (2, 3)] and graph.x[2].tolist() == [1, 1, 0]


def test_an_off_file_that_lacks_its_last_faces_is_refused(tmp_path):
    (tmp_path / "m.off").write_text("OFF\n3 2 0\n0 0 0\n1 0 0 # a corner\n1 1 0\n3 0 1 2\n")
    with pytest.raises(ew.InputError, match="2 faces in 4 lines"):
        ew.read(tmp_path / "m.off")
