"""`edgewise solve`."""

from typing import Annotated, Literal

from cyclopts import Parameter

from edgewise.cli.options import (
    NO_FLAGS,
    NO_READING,
    Data,
    File,
    Flags,
    Output,
    Reading,
    Save,
    Trained,
    of_tasks,
    settings_of,
)
from edgewise.cli.outputs import noted, show, write_rows, wrote
from edgewise.cli.training import NO_TRAINING, Training, load_model, save_model
from edgewise.errors import InputError


def solve(
    problem: str,
    data: Data,
    *,
    output: Output,
    node_weight: str | None = None,
    answer: Literal["best", "policy", "greedy", "optimum"] = "best",
    exact: float | None = None,
    picture: File = None,
    save: Save = None,
    policy: Annotated[Trained, Parameter(name=["--policy", "--from"])] = None,
    training: Training = NO_TRAINING,
    flags: Annotated[Flags, of_tasks("solve")] = NO_FLAGS,
    reading: Reading = NO_READING,
) -> None:
    """Find a small vertex cover, a large cut or a large independent set, by reinforcement learning.

    Args:
        problem: vertex-cover, max-cut or independent-set.
        output: Write the chosen nodes' ids to this .csv, .tsv, .parquet, .jsonl or .xlsx file.
        node_weight: A column of what each node costs in a cover, or is worth in an independent set.
            A saved policy keeps its own, unless this is another or `none`.
        answer: Which to write. By default the better of the policy's and the greedy heuristic's.
        exact: The seconds in which to prove the optimum. By default 3 on up to 10,000 edges, else 0.
        picture: Also draw the answer to this .png, .svg or .pdf file.
    """
    settings = settings_of(flags, training.config)
    training.check(reading, data, policy, table=output, picture=picture, files=[save])
    if policy:
        training.refuse("A saved policy", settings, ["device"], save=save)
    from edgewise import io
    from edgewise.tasks.solve.exact import check_seconds
    from edgewise.tasks.solve.solver import Solver, problem_of

    check_seconds(exact)
    asked = problem_of(problem)
    if reading.weight not in (None, "none") and "edge weights" not in asked.reads:
        raise InputError(f"Edge weights play no part in {asked.name}. To weigh the nodes, use --node-weight.")
    if policy:
        solver = load_model(policy, settings.device, "solve", ["solve"])
    else:
        solver = Solver(asked, settings=settings, progress=True)
    solver.node_weight = None if node_weight == "none" else node_weight or solver.node_weight
    graph = noted(io.read(data, reading))
    if not policy:
        solver.fit(graph)
    save_model(solver, save)
    solution = solver.solve(graph, asked, exact=exact)
    if not policy:
        solution.report.seconds += solver.report.seconds
    show(solution.report, training.json)
    write_rows(solution.nodes(answer), output, "node")
    if picture:
        solution.draw(picture, answer)
        wrote("the picture", picture)
    training.record(solver, graph)
