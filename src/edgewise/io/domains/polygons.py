"""Meshes as lines of text: OBJ and OFF.

trimesh reads them a line at a time, and would split a vertex for each material, texture seam and normal.
"""

import re
from typing import NamedTuple

import numpy as np
import polars as pl

from edgewise.errors import InputError
from edgewise.io.formats.parts import numbered_lines


class Mesh(NamedTuple):
    vertices: np.ndarray
    faces: np.ndarray


def obj(text: str) -> Mesh:
    lines = _lines(text.replace("\\\n", " "))
    is_vertex, is_face = (lines.str.starts_with(f"{word} ") | (lines == word) for word in "vf")
    words = lines.filter(is_face).str.slice(2).str.split(" ")
    sizes, corners = words.list.len().to_numpy().astype(np.int64), words.explode(empty_as_null=False)
    if "/" in text:
        corners = corners.str.split_exact("/", 1).struct[0]
    numbers = corners.cast(pl.Int64, strict=False).fill_null(0).to_numpy()
    # A negative number counts back from the latest vertex.
    so_far = np.repeat(is_vertex.cum_sum().filter(is_face).to_numpy(), sizes)
    faces = _triangles(np.where(numbers < 0, numbers + so_far, numbers - 1), sizes, first=1)
    return Mesh(_vertices(lines.filter(is_vertex).str.slice(2)), faces)


def off(text: str) -> Mesh:
    """Colours and normals, which follow the coordinates and the corners, are left out."""
    lines = _lines(re.sub(r"^(?:\s*#.*\n)*\s*(?:ST)?C?N?OFF", "", text, count=1))
    if not len(lines) or not (counts := re.fullmatch(r"(\d+) (\d+)(?: \d+)?", lines[0])):
        raise InputError("It does not start with OFF and the counts of its vertices and faces. Is it a mesh?")
    n, faces = map(int, counts.groups())
    if n + faces >= len(lines):
        raise InputError(
            f"It claims {n:,} vertices and {faces:,} faces in {len(lines):,} lines. Is it cut short?"
        )
    words = lines[1 + n : 1 + n + faces].str.split(" ")
    lengths = words.list.len().to_numpy().astype(np.int64)
    numbers = words.explode(empty_as_null=False).cast(pl.Int64, strict=False).fill_null(-1).to_numpy()
    starts = lengths.cumsum() - lengths
    sizes = np.where(numbers[starts] < lengths, numbers[starts], 0).clip(min=0)
    place = np.arange(len(numbers)) - np.repeat(starts, lengths)
    corners = numbers[(place > 0) & (place <= np.repeat(sizes, lengths))]
    return Mesh(_vertices(lines[1 : 1 + n]), _triangles(corners, sizes, first=0))


def _lines(text: str) -> pl.Series:
    return numbered_lines(re.sub("#.*", "", text))[1]


def _vertices(lines: pl.Series) -> np.ndarray:
    axes = lines.str.split_exact(" ", 2).struct.unnest().cast(pl.Float64, strict=False)
    if len(short := axes.select(pl.any_horizontal(pl.all().is_null())).to_series().arg_true()):
        raise InputError(f"Vertex {short[0] + 1} needs three coordinates.")
    return axes.to_numpy()


def _triangles(corners: np.ndarray, sizes: np.ndarray, first: int) -> np.ndarray:
    """Polygons of these sizes as fans around their first corners. The file numbers vertices from `first`."""
    face = np.repeat(np.arange(len(sizes)), sizes)
    if len(bad := np.append(np.flatnonzero(sizes < 3), face[corners < 0])):
        raise InputError(f"Face {bad.min() + 1} needs three or more vertices, numbered from {first}.")
    hub = (sizes.cumsum() - sizes)[face]
    third = np.flatnonzero(np.arange(len(face)) - hub >= 2)
    return corners[np.column_stack([hub[third], third - 1, third])]


READERS = {"obj": obj, "off": off}
