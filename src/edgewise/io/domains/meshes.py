"""A mesh as a graph: a node at each vertex, with its position as features, and an edge along each side."""

import io
import re
from pathlib import Path
from typing import Any

import numpy as np

from edgewise.errors import InputError, MissingExtraError
from edgewise.graph import Graph
from edgewise.graph.geometry import coordinates, distinct, joined
from edgewise.io.domains.points import asks_for_points, join
from edgewise.io.formats import suffix
from edgewise.io.formats.guards import read_bytes
from edgewise.io.formats.parts import features, positions, read_text
from edgewise.settings import ReadOptions
from edgewise.wording import count


def read(path: Path, options: ReadOptions) -> Graph:
    try:
        import trimesh
    except ImportError as error:
        raise MissingExtraError("Reading a mesh", "mesh") from error

    kind = suffix(path)[1:]
    if kind in ("obj", "off"):
        data = (_geometry_of_obj if kind == "obj" else _whole_off)(read_text(path, options))
    else:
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


def _geometry_of_obj(text: str) -> bytes:
    """Only vertices and faces: trimesh would split a vertex for each material, texture seam and normal."""
    vertices: list[str] = []
    faces: list[str] = []
    for line in text.replace("\\\n", " ").split("\n"):
        word, *values = line.partition("#")[0].split() or [""]
        if word == "v":
            if len(values) < 3:
                raise InputError(f"Vertex {len(vertices) + 1} needs three coordinates.")
            vertices.append("v " + " ".join(str(float(value)) for value in values[:3]))
        elif word == "f":
            corners = [int(value.partition("/")[0]) for value in values]
            # A negative number counts back from the latest vertex.
            corners = [corner + (len(vertices) + 1) * (corner < 0) for corner in corners]
            if len(corners) < 3 or min(corners) < 1:
                raise InputError(f"Face {len(faces) + 1} needs three or more vertices, numbered from 1.")
            faces.append("f " + " ".join(map(str, corners)))
    return "\n".join(vertices + faces).encode()


def _whole_off(text: str) -> bytes:
    """Without comments. trimesh would take what is left of a file that is cut short."""
    text = re.sub("#.*", "", text)
    if counts := re.search(r"OFF\s*(\d+)\s+(\d+)", text):
        n, faces = map(int, counts.groups())
        if n + faces > (lines := len(re.findall(r"\n[^\S\n]*\S", text[counts.end() :]))):
            raise InputError(
                f"It claims {n:,} vertices and {faces:,} faces in {count(lines, 'line')}. Is it cut short?"
            )
    return text.encode()


def _check_ply(data: bytes) -> None:
    header = data.partition(b"end_header")[0]
    for name, claimed in re.findall(rb"element\s+(\S+)\s+(\S+)", header):
        if not 0 <= int(claimed) <= len(data):
            what = name.decode("latin1")
            raise InputError(f"It claims {int(claimed):,} of {what} in {len(data):,} bytes. Is it cut short?")
