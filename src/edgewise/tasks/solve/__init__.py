"""Combinatorial problems on graphs, by a policy that learns on small ones."""

from edgewise.tasks.solve.problem import Problem, Program
from edgewise.tasks.solve.solution import Solution
from edgewise.tasks.solve.solver import Solver
from edgewise.tasks.solve.state import State

__all__ = ["Problem", "Program", "Solution", "Solver", "State"]
