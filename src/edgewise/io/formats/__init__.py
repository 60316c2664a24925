"""Graph files and folders. A format is a module with `read(path, options)`."""

from importlib import import_module
from pathlib import Path

from edgewise.graph import Graph
from edgewise.io.formats.guards import parsing
from edgewise.settings import ReadOptions


def read(path: Path, name: str, options: ReadOptions) -> Graph:
    with parsing(path, name):
        return import_module(f"edgewise.io.formats.{name}").read(path, options)
