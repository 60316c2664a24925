"""Fast graph neural networks, from your own tables to predictions."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from edgewise import io, nn, sampling, studies
    from edgewise.errors import EdgewiseError, InputError
    from edgewise.graph import Graph, Split, batch
    from edgewise.insight import explain, write_report
    from edgewise.io import read
    from edgewise.settings import Settings
    from edgewise.sparse import Edges
    from edgewise.tasks import (
        Clusterer,
        EdgePredictor,
        Embedder,
        Forecaster,
        GraphGenerator,
        GraphPredictor,
        LinkPredictor,
        NodePredictor,
        Simulator,
        Solver,
        load,
    )

__version__ = "0.1.0"
__all__ = [
    "Clusterer",
    "EdgePredictor",
    "Edges",
    "EdgewiseError",
    "Embedder",
    "Forecaster",
    "Graph",
    "GraphGenerator",
    "GraphPredictor",
    "InputError",
    "LinkPredictor",
    "NodePredictor",
    "Settings",
    "Simulator",
    "Solver",
    "Split",
    "batch",
    "explain",
    "io",
    "load",
    "nn",
    "read",
    "sampling",
    "studies",
    "write_report",
]

# Names load on first use, so that `edgewise --help` does not wait for torch.
_EXPORTS = {
    "errors": ("EdgewiseError", "InputError"),
    "settings": ("Settings",),
    "sparse": ("Edges",),
    "graph": ("Graph", "Split", "batch"),
    "nn": (),
    "io": ("read",),
    "sampling": (),
    "tasks": (
        "Clusterer",
        "Embedder",
        "EdgePredictor",
        "LinkPredictor",
        "GraphPredictor",
        "NodePredictor",
        "Forecaster",
        "Simulator",
        "GraphGenerator",
        "Solver",
        "load",
    ),
    "studies": (),
    "insight": ("explain", "write_report"),
}


def __getattr__(name: str) -> Any:
    if name in _EXPORTS:
        return import_module(f"edgewise.{name}")
    for package, names in _EXPORTS.items():
        if name in names:
            return getattr(import_module(f"edgewise.{package}"), name)
    raise AttributeError(f"module 'edgewise' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
