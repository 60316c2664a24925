"""The graph task: a class, a number or several targets for each graph of a collection."""

from edgewise.tasks.graphs.predictor import GraphPredictor

__all__ = ["GraphPredictor"]
