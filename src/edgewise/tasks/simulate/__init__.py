"""Learning how particles move, and moving new ones."""

from edgewise.tasks.simulate.simulator import Simulator
from edgewise.tasks.simulate.system import springs

__all__ = ["Simulator", "springs"]
