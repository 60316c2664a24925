"""The clustering task: a group for each node, found without labels."""

from edgewise.tasks.cluster.clusterer import Clusterer

__all__ = ["Clusterer"]
