"""The embedding task: a row of numbers for each node, learned without labels."""

from edgewise.tasks.embed.embedder import Embedder

__all__ = ["Embedder"]
