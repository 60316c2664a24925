"""Reading users' data into graphs, encoding its columns, and writing results."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from edgewise.io.read import read

if TYPE_CHECKING:
    from edgewise.io.encoding import Schema, Target
    from edgewise.io.inspection import Inspection, inspect
    from edgewise.io.interop.matrices import from_scipy, to_scipy
    from edgewise.io.interop.networks import from_networkx, to_networkx
    from edgewise.io.interop.pyg import from_pyg, to_pyg
    from edgewise.io.store import convert
    from edgewise.io.write import write_table

__all__ = [
    "Inspection",
    "Schema",
    "Target",
    "convert",
    "from_networkx",
    "from_pyg",
    "from_scipy",
    "inspect",
    "read",
    "to_networkx",
    "to_pyg",
    "to_scipy",
    "write_table",
]

_EXPORTS = {
    "encoding": ("Schema", "Target"),
    "inspection": ("Inspection", "inspect"),
    "interop.matrices": ("from_scipy", "to_scipy"),
    "interop.networks": ("from_networkx", "to_networkx"),
    "interop.pyg": ("from_pyg", "to_pyg"),
    "store": ("convert",),
    "write": ("write_table",),
}
_MODULES = {name: module for module, names in _EXPORTS.items() for name in names}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'edgewise.io' has no attribute {name!r}")
    return getattr(import_module(f"edgewise.io.{_MODULES[name]}"), name)
