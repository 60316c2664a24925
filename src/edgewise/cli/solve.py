"""`edgewise solve`."""

import sys
from pathlib import Path
from typing import Annotated, Literal

from edgewise.cli.options import (
    NO_FLAGS,
    NO_READING,
    Flags,
    Json,
    Output,
    Reading,
    check_outputs,
    of_tasks,
    settings_of,
    show,
)
from edgewise.errors import InputError
from edgewise.progress import announcing
from edgewise.settings import Settings


def solve(
    problem: str,
    data: str,
    *,
    output: Output,
    node_weight: str | None = None,
    answer: Literal["best", "policy", "greedy", "optimum"] = "best",
    exact: float | None = None,
    picture: Path | None = None,
    save: Path | None = None,
    policy: Path | None = None,
    config: Path | None = None,
    json: Json = False,
    flags: Annotated[Flags, of_tasks("solve")] = NO_FLAGS,
    reading: Reading = NO_READING,
) -> None:
    """Find a small vertex cover, a large cut or a large independent set, by reinforcement learning.

    Args:
        problem: vertex-cover, max-cut or independent-set.
        data: An edge table, a graph file, a folder, or a name such as `cora`.
        output: Write the chosen nodes' ids to this .csv, .tsv, .parquet, .jsonl or .xlsx file.
        node_weight: A column of what each node costs in a cover, or is worth in an independent set.
            A saved policy keeps its own, unless this is another or `none`.
        answer: Which to write. By default the better of the policy's and the greedy heuristic's.
        exact: The seconds in which to prove the optimum. By default 3 on up to 10,000 edges, else 0.
        picture: Also draw the answer to this .png, .svg or .pdf file.
        save: Save the policy to this file.
        policy: Train nothing, and use the policy in this file.
        config: A TOML file of settings, which flags override.
        json: Print one JSON object instead of text.
    """
    settings = settings_of(flags, config)
    check_outputs([output, picture, save], reading, data, policy, config)
    if policy and (save or settings != Settings(device=settings.device)):
        raise InputError("--policy trains nothing, so leave out --save and any settings.")
    from edgewise import io, load
    from edgewise.io.inspection.picture import check_picture
    from edgewise.io.write import check_output
    from edgewise.tasks.solve.exact import check_seconds
    from edgewise.tasks.solve.solver import Solver, problem_of

    check_output(output)
    check_seconds(exact)
    if picture:
        check_picture(picture)
    asked = problem_of(problem)
    if reading.weight not in (None, "none") and "edge weights" not in asked.reads:
        raise InputError(f"Edge weights play no part in {asked.name}. To weigh the nodes, use --node-weight.")
    solver = load(policy, device=settings.device) if policy else Solver(asked, settings=settings)
    if not isinstance(solver, Solver):
        raise InputError(
            f"{policy} is a {solver.task} model. Make a policy with: edgewise solve ... --save FILE"
        )
    solver.progress = True
    solver.node_weight = None if node_weight == "none" else node_weight or solver.node_weight
    with announcing():
        graph = io.read(data, reading)
    for note in graph.notes:
        print(note, file=sys.stderr)
    if not policy:
        solver.fit(graph)
    if save:
        solver.save(save)
        print(f"Saved the policy to {save}.", file=sys.stderr)
    solution = solver.solve(graph, asked, exact=exact)
    if not policy:
        solution.report.seconds += solver.report.seconds
    show(solution.report, json)
    io.write_table(table := solution.nodes(answer), output)
    print(f"Wrote {table.height:,} nodes to {output}.", file=sys.stderr)
    if picture:
        solution.draw(picture, answer)
        print(f"Drew them to {picture}.", file=sys.stderr)
