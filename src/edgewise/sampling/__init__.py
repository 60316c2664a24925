"""Parts of a graph to compute on."""

from edgewise.sampling.blocks import receptive_field

__all__ = ["receptive_field"]
