"""`edgewise predict` and `edgewise evaluate`: a saved model on some data."""

import sys
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from edgewise.cli.options import NO_READING, Json, Output, Reading, check_outputs, show
from edgewise.errors import InputError

_TASKS = {"only": "node", "top": "link", "pairs": "link", "series": "forecast", "steps": "simulate"}


def predict(
    model: Path,
    data: str,
    *,
    output: Output,
    only: Annotated[list[str] | None, Parameter(negative=(), consume_multiple=True)] = None,
    top: int | None = None,
    pairs: str | None = None,
    series: str | None = None,
    steps: int | None = None,
    memory: str | None = None,
    device: str = "cpu",
    reading: Reading = NO_READING,
) -> None:
    """Write a saved model's predictions, under your own ids.

    Args:
        model: A file that `fit -o` wrote.
        data: An edge table, a graph file, a folder, or a name such as `cora`.
        output: A .csv, .tsv, .parquet, .jsonl or .xlsx file.
        only: For a node model: the ids to predict. Only their neighbourhood is computed.
        top: For a link model: so many of the likeliest new links of each node or user. By default 10.
        pairs: For a link model: a table of the pairs to score instead.
        series: For a forecaster: the readings so far. It predicts the steps after them.
        steps: For a simulator, whose data is a table of trajectories: how many steps to go on for.
        memory: What the prediction may take, such as 4GB. By default, what the fit was given.
        device: Such as cpu, cuda or mps.
    """
    check_outputs([output], reading, model, data, pairs, series)
    from edgewise import io, load
    from edgewise.io.write import check_output
    from edgewise.tasks.gpu_memory import advising

    check_output(output)
    estimator = load(model, device=device, memory=memory)
    asked = _own(estimator, model, only=only, top=top, pairs=pairs, steps=steps)
    graph = estimator.read(data, reading, **_own(estimator, model, series=series))
    with advising(estimator.settings):
        table = estimator.predict(graph, **asked)
    io.write_table(table, output)
    print(f"Wrote {table.height:,} predictions to {output}.", file=sys.stderr)


def evaluate(
    model: Path,
    data: str,
    *,
    series: str | None = None,
    json: Json = False,
    device: str = "cpu",
    reading: Reading = NO_READING,
) -> None:
    """Score a saved model on labelled rows that it did not learn from.

    Args:
        model: A file that `fit -o` wrote.
        data: An edge table, a graph file, a folder, or a name such as `cora`.
        series: For a forecaster: the readings to score it on.
        json: Print one JSON object instead of text.
        device: Such as cpu, cuda or mps.
    """
    from edgewise import load
    from edgewise.tasks.gpu_memory import advising

    estimator = load(model, device=device)
    graph = estimator.read(data, reading, **_own(estimator, model, series=series))
    with advising(estimator.settings):
        show(estimator.evaluate(graph), json)


def _own(estimator: Any, model: Path, **flags: Any) -> dict[str, Any]:
    """Those of these flags that were given, which must be for this model's task."""
    given = {name: value for name, value in flags.items() if value is not None}
    for name in given:
        if _TASKS[name] != estimator.task:
            raise InputError(
                f"--{name} is for {_TASKS[name]} models, and {model} is a {estimator.task} model."
            )
    return given
