import time
from dataclasses import asdict
from typing import Any

import numpy as np
import polars as pl
from torch import Tensor

from edgewise.errors import InputError, unknown
from edgewise.graph import Graph
from edgewise.io.tables.roles import READING
from edgewise.progress import Progress, showing
from edgewise.settings import Settings
from edgewise.tasks import model_file
from edgewise.tasks.estimator import Estimator
from edgewise.tasks.loop import Randomness, Training
from edgewise.tasks.networks import Layer
from edgewise.tasks.report import Report
from edgewise.tasks.solve import exact as proof
from edgewise.tasks.solve import instance
from edgewise.tasks.solve.lesson import QLearning
from edgewise.tasks.solve.policy import Policy, play_greedily
from edgewise.tasks.solve.practice import SIZES, practice
from edgewise.tasks.solve.problem import Problem
from edgewise.tasks.solve.problems import PROBLEMS
from edgewise.tasks.solve.solution import SizeReport, Solution
from edgewise.tasks.solve.state import State

RECIPE = {
    **{"hidden": 32, "layers": 3, "norm": "layer", "residual": "identity", "encoder": 1, "decoder": 2},
    **{"dropout": 0.0, "optimizer": "adam", "lr": 3e-3, "epochs": 60, "schedule": "cosine", "batch_size": 48},
}
_TRAIN, _VALIDATION, _TEST = 384, 48, 48  # graphs


class Solver(Estimator):
    """Chooses a set of nodes, by a policy that Q-learning trains on small graphs.

        solver = Solver("vertex-cover", seed=0).fit(graph)
        solution = solver.solve(graph)
        solution.sizes, solution.nodes(), solver.save("cover.ew")

    Args:
        problem: `vertex-cover`, `max-cut`, `independent-set`, or a `Problem` of your own.
        model: A layer's name, or anything that makes a layer from `(in_dim, out_dim)`. `auto` is SAGE.
        node_weight: A column of what each node costs or is worth. Without it a size is a count.
        options: `settings`, `progress`, and the fields of `Settings` that build and train a network.
    """

    task = "solve"

    def __init__(
        self,
        problem: str | Problem | None = None,
        model: str | Layer | None = None,
        *,
        node_weight: str | None = None,
        **options: Any,
    ) -> None:
        super().__init__(model, **options)
        self.node_weight, self.problem = node_weight, None if problem is None else problem_of(problem)
        self._trained_for = self.problem.name if self.problem else ""
        if self.settings.model == "spectral":
            raise InputError(
                "A spectral layer belongs to one graph, and a policy meets many. Use another model."
            )
        if (self.settings.batch_size or 0) > _TRAIN:
            raise InputError(f"A policy practises on {_TRAIN} graphs, so batch_size can be at most that.")

    def solve(
        self, graph: Any, problem: str | Problem | None = None, *, exact: float | None = None
    ) -> Solution:
        """The policy's answer and the greedy one.

        Args:
            problem: The one that it was trained for. A loaded policy for a problem of your own needs it.
            exact: The seconds in which to prove the optimum. By default 3 on up to 10,000 edges, else 0.
        """
        self.report  # noqa: B018, which refuses a model that is not fitted
        graph, problem, began = self.read_to_fit(graph), self._problem(problem), time.perf_counter()
        state, notes = instance.start(graph, problem, self.node_weight), instance.notes(graph, problem)
        proof.check_seconds(exact)
        with showing(self.progress) as progress:
            ends = {
                "policy": self.policy.play(problem, state, progress),
                "greedy": play_greedily(problem, state),
            }
        answers = {name: problem.answer(end) for name, end in ends.items()}
        sizes = {name: float(problem.size(end).sum()) for name, end in ends.items()}
        if mixed := _better_of_each(problem, ends["policy"], ends["greedy"]):
            answers["best"], sizes["best"] = mixed
        seconds = proof.SECONDS * (len(state.edges) <= 2 * proof.MOST_EDGES) if exact is None else exact
        if seconds and (found := proof.optimum(problem, state, seconds)):
            answers["optimum"], sizes["optimum"] = found
        elif seconds and type(problem).program is not Problem.program:
            notes.append(f"The optimum was not proven in {seconds:g} seconds. --exact sets that time.")
        if self.node_weight:
            notes.append(f"A size is the sum of {self.node_weight!r}.")
        solution = Solution(
            graph, problem, state, answers, {name: _tidy(size) for name, size in sizes.items()}
        )
        solution.report.notes, solution.report.seconds = notes, time.perf_counter() - began
        solution.report.model, solution.report.settings = self.report.model, self.report.settings
        return solution

    def predict(self, graph: Any) -> pl.DataFrame:
        """The ids of the nodes in the better of the policy's answer and the greedy one."""
        return self.solve(self.read(graph), exact=0).nodes()

    def evaluate(self, graph: Any) -> Report:
        """The sizes of the policy's answer, the greedy one and any proven optimum."""
        return self.solve(self.read(graph)).report

    def _read_options(self) -> dict[str, Any]:
        return self._reading | {"skip_absent": True}

    def _fit(self, graph: Graph, progress: Progress) -> Report:
        problem, random = self._problem(None), np.random.default_rng(self.settings.seed)
        whole, self._reading = instance.start(graph, problem, self.node_weight), _reading(graph)
        train, validation, test = (practice(whole, count, random) for count in (_TRAIN, _VALIDATION, _TEST))
        settings, randomness = self._completed(), Randomness(self.settings.seed, self.settings.device)
        self._features = len(problem.features(test))
        with randomness():
            self.policy = Policy(settings, self.layer, self._features).to(settings.device)
        lesson = QLearning(self.policy, problem, train, validation, settings.batch_size or _TRAIN)
        training = Training(self.policy, lesson, settings, randomness)
        repeat = training.run(progress)

        def size(end: State) -> dict[str, float]:
            return {"size": _tidy(round(float(end.total(problem.size(end)).mean()), 4))}

        return SizeReport(
            *(self.task, settings.model, "size"),
            size(self.policy.play(problem, validation)),
            size(self.policy.play(problem, test)),
            {"greedy": size(play_greedily(problem, test))},
            about=f"{problem.name}: the mean on {_TEST} new practice graphs of up to {SIZES[1]} nodes",
            rows={"train": _TRAIN, "validation": _VALIDATION, "test": _TEST},
            settings=repeat.to_dict(),
            history=training.curves(),
        )

    def _completed(self) -> Settings:
        settings = self.settings.replace(model="sage") if self.settings.model == "auto" else self.settings
        return settings.filled(RECIPE | {"aggregation": "sum" if settings.model == "sage" else None})

    def _problem(self, given: str | Problem | None) -> Problem:
        problem = self.problem if given is None else problem_of(given)
        if problem is None and not self._trained_for:
            raise InputError(f"Name the problem: Solver(problem), with one of {', '.join(PROBLEMS)}.")
        if problem is None:
            raise InputError(
                f"This policy is for {self._trained_for}, a problem of its author's own. Give it in Python: "
                "solver.solve(graph, TheProblem())"
            )
        if problem.name != self._trained_for:
            raise InputError(f"This policy was trained for {self._trained_for}, not for {problem.name}.")
        if self.node_weight and "node weights" not in problem.reads:
            raise InputError(f"Node weights play no part in {problem.name}. Leave out --node-weight.")
        return problem

    def _identity(self) -> Any:
        return super()._identity(), self._trained_for, self.node_weight

    def _state(self) -> tuple[dict[str, Any], model_file.Tensors]:
        description = {
            "problem": self._trained_for,
            "node_weight": self.node_weight,
            "features": self._features,
            "reading": self._reading,
        }
        description["built_in"] = type(self.problem) in PROBLEMS.values()
        return description, model_file.flattened({"policy": self.policy})

    def _restore(self, description: dict[str, Any], tensors: model_file.Tensors) -> None:
        self._trained_for, self.node_weight = description["problem"], description["node_weight"]
        self._reading = description["reading"]
        self.problem = problem_of(self._trained_for) if description["built_in"] else None
        self._report, self._features = SizeReport(**asdict(self.report)), description["features"]
        settings = Settings().replace(**self.report.settings | {"device": self.settings.device})
        self.policy = Policy(settings, self.layer, self._features)
        model_file.restored(self.policy, "policy", tensors).to(settings.device)


def problem_of(problem: Any) -> Problem:
    if isinstance(problem, str):
        if (name := problem.lower().replace("_", "-")) not in PROBLEMS:
            raise unknown("problem", problem, PROBLEMS)
        return PROBLEMS[name]()
    if not isinstance(problem, Problem):
        raise InputError("The problem is a name, or an instance of a class derived from Problem.")
    return problem


def _reading(graph: Graph) -> dict[str, Any]:
    """A policy serves any graph, so a table with no column to weigh by says nothing of a later one's."""
    bare = not graph.table("edge").width
    kept = {k: v for k, v in graph.reading.items() if k in READING and not (bare and v == "none")}
    return kept | ({"directed": True} if graph.directed else {})


def _better_of_each(problem: Problem, one: State, other: State) -> tuple[Tensor, float] | None:
    """The better answer of each graph and the size of them all, unless one state has every one."""
    own, rival = problem.cost(one), problem.cost(other)
    differ = ~own.isclose(rival, rtol=1e-9, atol=0)
    if not ((differ & (own < rival)).any() and (differ & (own > rival)).any()):
        return None
    wins = (own <= rival)[one.owner]
    size = problem.size(one).where(wins, problem.size(other))
    return problem.answer(one).where(wins, problem.answer(other)), float(size.sum())


def _tidy(size: float) -> float:
    """A whole number as one, and any other without the rounding errors of its sum."""
    size = float(f"{size:.13g}")
    return int(size) if size.is_integer() else size
