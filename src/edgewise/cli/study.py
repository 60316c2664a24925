"""`edgewise study`: many trainings, one table and one figure."""

import sys
from pathlib import Path
from typing import Annotated

from cyclopts import App, Parameter

from edgewise.cli.options import (
    NO_FLAGS,
    NO_READING,
    Json,
    Output,
    Reading,
    Training,
    check_outputs,
    settings_of,
    show,
)
from edgewise.errors import InputError

app = App(name="study", help="Run many trainings, and draw what they show.")


@app.command
def perturb(
    *data: str,
    output: Output,
    percent: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None,
    repeats: int = 10,
    target: str | None = None,
    workers: int | None = None,
    config: Path | None = None,
    json: Json = False,
    flags: Training = NO_FLAGS,
    reading: Reading = NO_READING,
) -> None:
    """Remove or add edges at random, and see how much the model owes to the graph.

    Args:
        data: One or more edge tables, graph files, folders, or names such as `cora`.
        output: The folder for results.csv, figure.png and report.html. An interrupted study goes on from it.
        percent: The changes, such as -80,-40,0,40. Negative ones remove. By default -100 to 100 in tens.
        repeats: Trainings at each level: 10 by default.
        target: The column to predict. Data with its own labels needs none.
        workers: Processes. By default, one for each core.
        config: A TOML file of settings, which flags override.
        json: Print one JSON object instead of text.
    """
    settings = settings_of(flags, config, model="gcn")
    if not data:
        raise InputError("Say which data to study, as in: edgewise study perturb cora -o study")
    try:
        levels = (
            {"percent": [float(p.strip(" %")) for p in percent.replace("−", "-").split(",")]}
            if percent
            else {}
        )
    except ValueError as error:
        raise InputError(
            f"--percent takes numbers between commas, such as -40,0,40, not {percent!r}."
        ) from error
    check_outputs([output / "results.csv"], reading, *data)
    from edgewise import io, studies

    graphs = [io.read(each, reading) for each in data]
    options = {
        "target": target,
        "model": settings.model,
        "settings": settings,
        "output": output,
        "workers": workers,
        "progress": True,
    }
    show(studies.perturb(graphs, repeats=repeats, **levels, **options), json)  # type: ignore[arg-type]
    print(f"Wrote results.csv, figure.png and report.html to {output}.", file=sys.stderr)
