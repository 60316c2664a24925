"""`Edges`, and the kernels under them."""

from edgewise.sparse.edges import Edges

__all__ = ["Edges"]
