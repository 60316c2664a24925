"""The node task: a class, a number or labels for each node."""

from edgewise.tasks.node.predictor import NodePredictor

__all__ = ["NodePredictor"]
