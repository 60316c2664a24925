"""`edgewise predict`, `evaluate` and `explain`: a saved model on some data."""

import csv
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from edgewise.cli.options import (
    NO_READING,
    Data,
    Device,
    File,
    Json,
    Memory,
    Model,
    OptionalOutput,
    Output,
    Reading,
)
from edgewise.cli.outputs import check_outputs, noted, show, write_rows, wrote
from edgewise.errors import InputError

Id = Annotated[str | None, Parameter(allow_leading_hyphen=True)]
_TASKS = {"only": "node", "top": "link", "pairs": "link", "series": "forecast", "steps": "simulate"}


def predict(
    model: Model,
    data: Data,
    *,
    output: Output,
    only: Annotated[list[str] | None, Parameter(negative=(), consume_multiple=True)] = None,
    top: int | None = None,
    pairs: str | None = None,
    series: str | None = None,
    steps: int | None = None,
    memory: Memory = None,
    device: Device = "cpu",
    reading: Reading = NO_READING,
) -> None:
    """Write a saved model's predictions, under your own ids.

    Args:
        output: A .csv, .tsv, .parquet, .jsonl or .xlsx file.
        only: For a node model: the ids to predict. Only their neighbourhood is computed.
        top: For a link model: so many of the likeliest new links of each node or user. By default 10.
        pairs: For a link model: a table of the pairs to score instead.
        series: For a forecaster: the readings so far. It predicts the steps after them.
        steps: For a simulator, whose data is a table of trajectories: how many steps to go on for.
    """
    check_outputs(reading, model, data, pairs, series, table=output)
    with _opened(model, device, memory) as estimator:
        asked = _own(estimator, model, only=only, top=top, pairs=pairs, steps=steps)
        graph = noted(estimator.read(data, reading, **_own(estimator, model, series=series)))
        write_rows(estimator.predict(graph, **asked), output, "prediction")


def evaluate(
    model: Model,
    data: Data,
    *,
    output: OptionalOutput = None,
    series: str | None = None,
    json: Json = False,
    memory: Memory = None,
    device: Device = "cpu",
    reading: Reading = NO_READING,
) -> None:
    """Score a saved model on labelled rows that it did not learn from.

    Args:
        output: Also write the scores to this .csv, .tsv, .parquet, .jsonl or .xlsx file.
        series: For a forecaster: the readings to score it on.
    """
    check_outputs(reading, model, data, series, table=output)
    with _opened(model, device, memory) as estimator:
        graph = noted(estimator.read(data, reading, **_own(estimator, model, series=series)))
        report = estimator.evaluate(graph)
    show(report, json)
    if output:
        import polars as pl

        lines = {report.model: report.test, **report.baselines}
        write_rows(pl.DataFrame([{"model": name, **scores} for name, scores in lines.items()]), output)


def explain(
    model: Model,
    data: Data,
    *,
    output: OptionalOutput = None,
    node: Id = None,
    pair: Id = None,
    row: int | None = None,
    graph: Id = None,
    picture: File = None,
    target: str | None = None,
    label: Id = None,
    effort: float = 1.0,
    json: Json = False,
    memory: Memory = None,
    device: Device = "cpu",
    reading: Reading = NO_READING,
) -> None:
    """Show the edges and the columns that mattered to one prediction, or else to a sample of them.

    Args:
        output: A table (.csv, .parquet, .xlsx), a picture (.png, .svg, .pdf), or a page with both (.html).
        node: For a node model: a node's id.
        pair: For a link or edge model: two ids with a comma between them.
        row: For an edge model: the number of a row, from 1.
        graph: For a graph model: a graph's id, as `predict` writes it.
        picture: Also draw it to this .png, .svg or .pdf file.
        target: Which of several targets. By default the first.
        label: The class whose probability is explained. By default the predicted one.
        effort: Multiplies the number of trials. Four times as many halve the noise.
    """
    check_outputs(reading, model, data, picture=picture, files=[output])
    ends = None if pair is None else _ends(pair)
    from edgewise import insight
    from edgewise.insight.explaining import check_question
    from edgewise.insight.explanation import check_path

    if output:
        check_path(output)
    asked: dict[str, Any] = {"node": node, "pair": ends, "row": row, "graph_id": graph}
    asked |= {"target": target, "label": label}
    with _opened(model, device, memory) as estimator:
        check_question(estimator, asked, effort)
        found = insight.explain(estimator, noted(estimator.read(data, reading)), **asked, effort=effort)
    show(found, json)
    for path in filter(None, (output, picture)):
        found.save(path)
        wrote("the explanation", path)


@contextmanager
def _opened(path: Path, device: str, memory: str | None) -> Iterator[Any]:
    """A saved model. Running out of a GPU's memory in the block gives advice."""
    from edgewise import load
    from edgewise.tasks.gpu_memory import advising

    estimator = load(path, device=device, memory=memory)
    with advising(estimator.settings):
        yield estimator


def _own(estimator: Any, path: Path, **flags: Any) -> dict[str, Any]:
    """Those of these flags that were given, which must be for this model's task."""
    given = {name: value for name, value in flags.items() if value is not None}
    for name in given:
        if _TASKS[name] != estimator.task:
            raise InputError(
                f"{path} is a model of the {estimator.task} task, and --{name} is for {_TASKS[name]} models."
            )
    return given


def _ends(pair: str) -> list[str]:
    ends = next(csv.reader(pair.splitlines()[:1], skipinitialspace=True), [])
    if len(ends) != 2:
        raise InputError(
            f"""--pair takes two ids, not {pair!r}. Quote one that holds a comma: '"Doe, J",Roe'."""
        )
    return ends
