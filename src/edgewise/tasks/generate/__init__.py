"""New graphs and molecules, like those of a collection."""

from edgewise.tasks.generate.generator import GraphGenerator
from edgewise.tasks.generate.writing import write_samples

__all__ = ["GraphGenerator", "write_samples"]
