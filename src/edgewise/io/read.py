"""`read`: whatever the user has, as a `Graph`."""

import os
import re
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from edgewise.errors import InputError, unknown
from edgewise.graph import Graph, batch
from edgewise.io import archives, folders, formats, named
from edgewise.io.formats.guards import parsing
from edgewise.io.formats.roles import with_roles
from edgewise.settings import ReadOptions

MAX_NESTING = 8
TABLE_FORMATS = ("table", "csv", "tsv", "jsonl", "parquet", "xlsx", "edges", "adjacency")


def read(data: Any, options: ReadOptions | None = None, /, **overrides: Any) -> Graph:
    """Read a table, a graph file, a folder, a store, an archive, a named data set or another library's graph.

    The keywords are those of `ReadOptions`, such as `nodes="customers.csv"` or `directed=True`.
    """
    options = replace(options or ReadOptions(), **overrides)
    if not isinstance(data, str | os.PathLike):
        return _from_object(data, options)
    name = os.fspath(data)
    # Path's own methods raise on a long name and on an unknown user.
    if os.path.exists(path := os.path.expanduser(name)):  # noqa: PTH110, PTH111
        return _from_path(Path(path), options)
    if name.lower() == "digits":
        from edgewise.io.digits import digits

        return _from_object(digits(), options)
    if name.lower().startswith("sample:"):
        from edgewise.io.samples import sample

        return _from_object(sample(name), options)
    if re.search("[=#]", name):  # `kind=edges.csv` or `book.xlsx#Sheet`
        return _from_table(name, options)
    return _from_path(named.locate(name), options)


def _from_path(path: Path, options: ReadOptions, depth: int = 0) -> Graph:
    if depth > MAX_NESTING:
        raise InputError(f"{path} lies too deep in folders or archives. Give the data itself.")
    if path.is_dir():
        from edgewise.io.store import is_store, open_store

        with parsing(path, "a folder"):
            stored = is_store(path)
        if stored:
            return open_store(path, options)
        with parsing(path, "a folder"):
            files, options, notes = folders.contents(path, options)
        graph = _from_path(files[0], options, depth + 1) if len(files) == 1 else _from_files(files, options)
        return graph.replace(notes=(*notes, *graph.notes))
    if archives.is_archive(path):
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
            folder = Path(scratch, formats.stem(path).strip(".") or "archive")
            folder.mkdir()
            archives.unpack(path, folder)
            try:
                return _from_path(folder, options, depth + 1)
            except InputError as error:
                raise InputError(str(error).replace(str(folder), str(path))) from error
    name = options.format or formats.of_file(path)
    if name not in (None, *formats.FORMATS, *TABLE_FORMATS):
        raise unknown("format", name, (*formats.FORMATS, *TABLE_FORMATS))
    if name not in formats.FORMATS:
        return _from_table(path, options)
    return _completed(formats.read(path, name, options), options)


def _from_files(files: list[Path], options: ReadOptions) -> Graph:
    graphs = [formats.read(path, options.format or formats.of_file(path) or "", options) for path in files]
    with parsing(files[0].parent, "a collection"):
        graph = batch(graphs)
    names = [path.name for path, one in zip(files, graphs, strict=True) for _ in range(one.n_graphs)]
    name = files[0].absolute().parent.name
    return _completed(
        graph.replace(graph_columns=pl.DataFrame({"file": names}), name=name, notes=()), options
    )


def _from_object(data: Any, options: ReadOptions) -> Graph:
    several = isinstance(data, list | tuple) and len(data) > 0
    libraries = {kind.__module__.partition(".")[0] for kind in type(data[0] if several else data).__mro__}
    if "torch_geometric" in libraries:
        from edgewise.io.interop.pyg import from_pyg

        return _completed(with_roles(from_pyg(data, directed=options.directed), options), options)
    if not libraries & {"edgewise", "networkx", "scipy", "trimesh"}:
        return _from_table(data, options)
    if isinstance(data, Graph) and repr(options) == repr(ReadOptions()):  # `==` fails on frames and arrays
        return data
    graphs = [_converted(each, libraries, options) for each in (data if several else [data])]
    graph = batch(graphs) if several else graphs[0]
    return _completed(with_roles(graph, options, formats.JOINING * ("trimesh" in libraries)), options)


def _converted(data: Any, libraries: set[str], options: ReadOptions) -> Graph:
    if "networkx" in libraries:
        from edgewise.io.interop.networks import convert

        return convert(data)
    if "scipy" in libraries:
        from edgewise.io.interop.matrices import from_scipy

        return from_scipy(data, directed=options.directed, bipartite=options.bipartite)
    if "trimesh" in libraries:
        from edgewise.io.domains import meshes

        return meshes.convert(data, options)
    return data if isinstance(data, Graph) else Graph(data)


def _from_table(source: Any, options: ReadOptions) -> Graph:
    from edgewise.io.domains import molecules, points
    from edgewise.io.tables import read_tables

    if points.asks_for_points(options):
        graph = _completed(points.read(source, options), replace(options, ignore=(), column_kinds=()))
    elif found := molecules.table_of(source, options):
        graph = molecules.read(*found)
    else:
        return read_tables(source, options)
    return graph.replace(name=formats.stem(Path(source))) if isinstance(source, str | Path) else graph


def _completed(graph: Graph, options: ReadOptions) -> Graph:
    if not (options.nodes or options.features is not None or options.ignore or options.column_kinds):
        return graph
    from edgewise.io.tables import attach_nodes

    return attach_nodes(graph, options)
