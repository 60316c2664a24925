"""`Edges`, and the kernels under them."""

from edgewise.sparse.dispatch import use_reference
from edgewise.sparse.edges import Edges

__all__ = ["Edges", "use_reference"]
