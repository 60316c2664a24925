"""Reading users' data into graphs, encoding its columns, and writing results."""

from edgewise.io.read import read

__all__ = ["read"]
