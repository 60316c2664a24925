"""Graph files and folders. A format is a module with `read(path, options)` and a line in `FORMATS`."""

from importlib import import_module
from pathlib import Path
from typing import NamedTuple

from edgewise.errors import InputError
from edgewise.graph import Graph
from edgewise.io.formats.guards import parsing
from edgewise.io.formats.roles import with_roles
from edgewise.settings import ReadOptions


class Format(NamedTuple):
    """A file is known by its suffix. A folder is known by a `marker` file, which its reader is given.

    `uses` names the read options, otherwise for tables only, that its reader takes.
    """

    title: str
    module: str
    suffixes: tuple[str, ...] = ()
    marker: str | None = None
    uses: tuple[str, ...] = ()


JOINING = ("neighbors", "radius", "delaunay")

# Where a folder holds one graph in two formats, the earlier line is read.
FORMATS = {
    "planetoid": Format("a Planetoid set", "formats.planetoid", marker="ind.*.graph"),
    "tu": Format("a TU set", "formats.tu", marker="*_graph_indicator.txt"),
    "ogb": Format("an OGB set", "formats.ogb", marker="num-node-*.csv*"),
    "linqs": Format("a LINQS set", "formats.linqs", (".cites", ".content"), marker="*.cites"),
    "asu": Format("an ASU set", "formats.asu", marker="group-edges.csv"),
    "npz": Format("a NumPy archive", "formats.npz", (".npz",)),
    "graphml": Format("GraphML", "formats.graphml", (".graphml", ".graphmlz", ".xml")),
    "gexf": Format("GEXF", "formats.gexf", (".gexf",)),
    "gml": Format("GML", "formats.gml", (".gml",)),
    "pajek": Format("Pajek", "formats.pajek", (".net", ".pajek")),
    "mtx": Format("Matrix Market", "formats.mtx", (".mtx", ".mm")),
    "graph6": Format("graph6", "formats.graph6", (".g6", ".graph6")),
    "json": Format("a JSON graph", "formats.node_link", uses=("src", "dst")),
    "mesh": Format("a mesh", "domains.meshes", (".obj", ".off", ".ply", ".stl"), uses=JOINING),
}


def read(path: Path, name: str, options: ReadOptions) -> Graph:
    """The graph at `path`, in the format called `name`."""
    title, module, _, _, uses = FORMATS[name]
    with parsing(path, title):
        graph = with_roles(import_module(f"edgewise.io.{module}").read(path, options), options, uses)
        if not graph.n_nodes:
            raise InputError(f"It holds no nodes. Is it {title}?")
    return graph.replace(name=stem(path)) if graph.name == "graph" else graph


def of_file(path: Path) -> str | None:
    """The format that a file's name, or the start of a JSON file, gives it."""
    if suffix(path) == ".json":
        from edgewise.io.formats.node_link import holds_graph

        return "json" if holds_graph(path) else None
    return next((name for name, format in FORMATS.items() if suffix(path) in format.suffixes), None)


def markers(folder: Path) -> list[tuple[Path, str]]:
    """The marker files in a folder or its `raw` folder, each with its format."""
    return [
        (path, name)
        for name, format in FORMATS.items()
        if format.marker
        for place in (folder, folder / "raw")
        for path in sorted(place.glob(format.marker))
        if not path.name.startswith(".")
    ]


def suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def stem(path: Path) -> str:
    return Path(path.name.removesuffix(".gz")).stem
