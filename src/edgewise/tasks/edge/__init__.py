"""The edge task: a class, a number or labels for each row of the edge table."""

from edgewise.tasks.edge.predictor import EdgePredictor

__all__ = ["EdgePredictor"]
