"""A mesh as a graph: a node at each vertex, with its position as features, and an edge along each side."""

import io
import re
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from edgewise.errors import InputError, MissingExtraError
from edgewise.graph import Graph
from edgewise.graph.geometry import coordinates, distinct, joined
from edgewise.io.domains.points import asks_for_points, join
from edgewise.io.formats import suffix
from edgewise.io.formats.guards import read_bytes
from edgewise.io.formats.parts import features, numbered_lines, positions, read_text
from edgewise.settings import ReadOptions
from edgewise.wording import count


class _Mesh(NamedTuple):
    vertices: np.ndarray
    faces: np.ndarray


def read(path: Path, options: ReadOptions) -> Graph:
    if (kind := suffix(path)[1:]) == "obj":
        return convert(_obj(read_text(path, options)), options)
    try:
        import trimesh
    except ImportError as error:
        raise MissingExtraError("Reading a mesh", "mesh") from error

    data = read_bytes(path)
    if kind == "ply":
        _check_ply(data)
    asked: Any = {"process": False, "maintain_order": True, "skip_materials": True, "fix_texture": False}
    with np.errstate(all="ignore"):  # a coordinate that overflows is named below
        parts = list(trimesh.load_scene(io.BytesIO(data), kind, **asked).geometry.values())
    if not parts:
        raise InputError("It holds no vertices. Is it a mesh?")
    mesh: Any = parts[0] if len(parts) == 1 else trimesh.util.concatenate(parts)
    if kind == "stl":  # which lists the corners of each triangle afresh
        corners, faces = np.unique(np.asarray(mesh.vertices) + 0.0, axis=0, return_inverse=True)
        mesh = trimesh.Trimesh(corners, faces.ravel()[mesh.faces], process=False)
    return convert(mesh, options)


def convert(mesh: Any, options: ReadOptions) -> Graph:
    """The graph of a trimesh mesh or point cloud. Each edge's feature is its length."""
    if hasattr(mesh, "to_geometry"):  # the scene that trimesh makes of a file with several parts
        mesh = mesh.to_geometry()
    if not hasattr(mesh, "vertices"):
        raise InputError(f"A trimesh {type(mesh).__name__} has no vertices. Give a mesh or a point cloud.")
    at, faces = coordinates(mesh.vertices), np.asarray(getattr(mesh, "faces", ()))
    if asks_for_points(options):
        return Graph(join(at, options), features(at))
    if not len(faces):
        raise InputError("It has points but no faces. Join them with --neighbors, --radius or --delaunay.")
    corners = positions(faces, len(at), "its faces", width=3).T
    sides = distinct(np.stack([corners.T.ravel(), np.roll(corners.T, 1, 0).ravel()]).T, len(at))
    rows = joined(at, np.compress(sides[:, 0] != sides[:, 1], sides, 0))
    return Graph(rows, features(at), notes=(f"The edges are the sides of {count(len(faces), 'triangle')}.",))


def _obj(text: str) -> _Mesh:
    """Not by trimesh, which would split a vertex for each material, texture seam and normal."""
    _, lines = numbered_lines(re.sub("#.*", "", text.replace("\\\n", " ")))
    is_vertex, is_face = (lines.str.starts_with(f"{word} ") | (lines == word) for word in "vf")
    axes = (
        lines.filter(is_vertex).str.split_exact(" ", 3).struct.unnest()[:, 1:].cast(pl.Float64, strict=False)
    )
    if len(short := axes.select(pl.any_horizontal(pl.all().is_null())).to_series().arg_true()):
        raise InputError(f"Vertex {short[0] + 1} needs three coordinates.")
    words = lines.filter(is_face).str.slice(2).str.split(" ")
    sizes, corners = words.list.len().to_numpy().astype(np.int64), words.explode(empty_as_null=False)
    if "/" in text:
        corners = corners.str.split_exact("/", 1).struct[0]
    face, numbers = (
        np.repeat(np.arange(len(sizes)), sizes),
        corners.cast(pl.Int64, strict=False).fill_null(0).to_numpy(),
    )
    # A negative number counts back from the latest vertex.
    numbers = np.where(
        numbers < 0, numbers + is_vertex.cum_sum().filter(is_face).to_numpy()[face], numbers - 1
    )
    if len(bad := np.union1d(np.flatnonzero(sizes < 3), face[numbers < 0])):
        raise InputError(f"Face {bad[0] + 1} needs three or more vertices, numbered from 1.")
    first = (sizes.cumsum() - sizes)[face]
    third = np.flatnonzero(np.arange(len(face)) - first >= 2)  # a polygon is a fan around its first corner
    return _Mesh(axes.to_numpy(), numbers[np.column_stack([first[third], third - 1, third])])


def _check_ply(data: bytes) -> None:
    header = data.partition(b"end_header")[0]
    for name, claimed in re.findall(rb"element\s+(\S+)\s+(\S+)", header):
        if not 0 <= int(claimed) <= len(data):
            what = name.decode("latin1")
            raise InputError(f"It claims {int(claimed):,} of {what} in {len(data):,} bytes. Is it cut short?")
