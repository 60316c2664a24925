"""`Edges`, and the kernels under them."""

from edgewise.sparse.dispatch import release_memory, use_reference
from edgewise.sparse.edges import Edges

__all__ = ["Edges", "release_memory", "use_reference"]
