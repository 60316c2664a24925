"""The link task: which pairs of nodes that have no edge yet are likely to get one."""

from edgewise.tasks.link.predictor import LinkPredictor

__all__ = ["LinkPredictor"]
