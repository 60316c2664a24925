"""`edgewise explain`: the edges and the columns that a saved model's prediction rests on."""

import csv
import sys
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from edgewise.cli.options import NO_READING, Json, OptionalOutput, Reading, check_outputs, show
from edgewise.errors import InputError

Id = Annotated[str | None, Parameter(allow_leading_hyphen=True)]


def explain(
    model: Path,
    data: str,
    *,
    output: OptionalOutput = None,
    node: Id = None,
    pair: Id = None,
    row: int | None = None,
    graph: Id = None,
    picture: Path | None = None,
    target: str | None = None,
    label: Id = None,
    effort: float = 1.0,
    json: Json = False,
    device: str = "cpu",
    reading: Reading = NO_READING,
) -> None:
    """Show the edges and the columns that mattered to one prediction, or else to a sample of them.

    Args:
        model: A file that `fit -o` wrote.
        data: An edge table, a graph file, a folder, or a name such as `cora`.
        output: A table (.csv, .parquet, .xlsx), a picture (.png, .svg, .pdf), or a page with both (.html).
        node: For a node model: a node's id.
        pair: For a link or edge model: two ids with a comma between them.
        row: For an edge model: the number of a row, from 1.
        graph: For a graph model: a graph's id, as `predict` writes it.
        picture: Also draw it to this .png, .svg or .pdf file.
        target: Which of several targets. By default the first.
        label: The class whose probability is explained. By default the predicted one.
        effort: Multiplies the number of trials. Four times as many halve the noise.
        json: Print one JSON object instead of text.
        device: Such as cpu, cuda or mps.
    """
    check_outputs([output, picture], reading, model, data)
    ends = None if pair is None else next(csv.reader(pair.splitlines()[:1], skipinitialspace=True), [])
    if ends is not None and len(ends) != 2:
        raise InputError(
            f"""--pair takes two ids, not {pair!r}. Quote one that holds a comma: '"Doe, J",Roe'."""
        )
    from edgewise import insight, load
    from edgewise.insight.explaining import check_question
    from edgewise.insight.explanation import check_path
    from edgewise.io.inspection.picture import check_picture

    if output:
        check_path(output)
    if picture:
        check_picture(picture)
    estimator = load(model, device=device)
    asked: dict[str, Any] = {
        "node": node,
        "pair": ends,
        "row": row,
        "graph_id": graph,
        "target": target,
        "label": label,
    }
    check_question(estimator, asked, effort)
    found = insight.explain(estimator, estimator.read(data, reading), **asked, effort=effort)
    show(found, json)
    for path in filter(None, (output, picture)):
        found.save(path)
        print(f"Wrote the explanation to {path}.", file=sys.stderr)
