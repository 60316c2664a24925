"""The answers to one problem on one graph, and how their sizes compare."""

import math
import os
from dataclasses import dataclass, field
from typing import Any

import polars as pl
from torch import Tensor

from edgewise.errors import InputError, unknown
from edgewise.graph import Graph
from edgewise.tasks.learned import graph_ids, node_ids, whereabouts
from edgewise.tasks.outputs import framed
from edgewise.tasks.report import Report
from edgewise.tasks.solve.problem import Problem
from edgewise.tasks.solve.state import State
from edgewise.wording import count

ANSWERS = ("best", "policy", "greedy", "optimum")


class SizeReport(Report):
    """The policy's size under `test`, and the others under `baselines`."""

    @property
    def sizes(self) -> dict[str, float]:
        return {name: scores["size"] for name, scores in ({"policy": self.test} | self.baselines).items()}

    def to_dict(self) -> dict[str, Any]:
        return self.sizes | super().to_dict()

    def tables(self) -> list[list[list[str]]]:
        return [[["", "size"], *([name, f"{size:,.10g}"] for name, size in self.sizes.items())]]


@dataclass(frozen=True, eq=False, repr=False)
class Solution:
    """What `Solver.solve` found. Every answer in it is feasible.

    Attributes:
        answers: A mask of the nodes of `policy`, `greedy` and, if it was proven, `optimum`. Where each of
            the first two wins on some graphs of a collection, `best` has the winner's of each graph.
        sizes: The size of each.
    """

    graph: Graph
    problem: Problem
    state: State
    answers: dict[str, Tensor]
    sizes: dict[str, float]
    report: SizeReport = field(init=False)

    def __post_init__(self) -> None:
        scores = {name: {"size": size} for name, size in self.sizes.items()}
        pairs = int((self.state.edges.src <= self.state.edges.dst).sum())
        size = f"{count(self.graph.n_nodes, 'node')}, {count(pairs, 'edge')}"
        about = f"{self.problem.name} of {self.graph.name}: {size}"
        report = SizeReport("solve", "policy", "size", {}, scores.pop("policy"), scores, about=about)
        report.verdict = self._verdict()
        object.__setattr__(self, "report", report)

    @property
    def best(self) -> str:
        """The name of the answer that is written by default."""
        if "best" in self.sizes:
            return "best"
        return (min if self.problem.minimise else max)(("policy", "greedy"), key=self.sizes.__getitem__)

    def nodes(self, answer: str = "best") -> pl.DataFrame:
        """The ids of the nodes of `best`, `policy`, `greedy` or `optimum`."""
        columns = [node_ids(self.graph), *whereabouts(self.graph)]
        if self.graph.offsets is not None:
            columns[-1] = graph_ids(self.graph).gather(columns[-1])
        return framed(columns, []).filter(self.mask(answer).numpy())

    def mask(self, answer: str = "best") -> Tensor:
        if answer not in ANSWERS:
            raise unknown("answer", answer, ANSWERS)
        if answer not in ("best", *self.answers):
            raise InputError(
                "The optimum was not proven. Give it more seconds with --exact, or take another answer."
            )
        return self.answers[self.best if answer == "best" else answer]

    def draw(self, path: str | os.PathLike[str], answer: str = "best") -> None:
        """Draw an answer, beside the sizes of all, to a .png, .svg or .pdf file."""
        from edgewise.tasks.solve.picture import draw

        draw(self, answer, path)

    def __repr__(self) -> str:
        return str(self.report)

    def _verdict(self) -> str:
        sizes, size = self.sizes, self.sizes[self.best]
        better = {
            "policy": "The policy beat the greedy heuristic",
            "greedy": "The greedy heuristic beat the policy",
            "best": "The policy won on some graphs and the greedy heuristic on others",
        }
        who = (
            "The policy and the greedy heuristic tie"
            if math.isclose(sizes["policy"], sizes["greedy"]) and self.best != "best"
            else better[self.best]
        )
        if "optimum" not in sizes:
            return f"{who}."
        if math.isclose(size, sizes["optimum"]):
            return f"{who}, and the answer is optimal."
        gap = abs(size - sizes["optimum"])
        return f"{who}. The optimum is better by {gap:,.6g}, and --answer optimum writes it."
