"""`edgewise predict` and `edgewise evaluate`: a saved model on some data."""

import sys
from pathlib import Path

from edgewise.cli.options import NO_READING, Json, Output, Reading, check_outputs, show
from edgewise.errors import InputError


def predict(
    model: Path,
    data: str,
    *,
    output: Output,
    top: int | None = None,
    pairs: str | None = None,
    device: str = "cpu",
    reading: Reading = NO_READING,
) -> None:
    """Write a saved model's predictions, under your own ids.

    Args:
        model: A file that `fit -o` wrote.
        data: An edge table, a graph file, a folder, or a name such as `cora`.
        output: A .csv, .tsv, .parquet, .jsonl or .xlsx file.
        top: For a link model: so many of the likeliest new links of each node or user. By default 10.
        pairs: For a link model: a table of the pairs to score instead.
        device: Such as cpu, cuda or mps.
    """
    check_outputs([output], reading, model, data, pairs)
    from edgewise import io, load
    from edgewise.io.write import check_output

    check_output(output)
    estimator = load(model, device=device)
    asked = {name: value for name, value in {"top": top, "pairs": pairs}.items() if value is not None}
    if asked and estimator.task != "link":
        raise InputError(
            f"--{next(iter(asked))} is for link models, and {model} is a {estimator.task} model."
        )
    table = estimator.predict(estimator.read(data, reading), **asked)
    io.write_table(table, output)
    print(f"Wrote {table.height:,} predictions to {output}.", file=sys.stderr)


def evaluate(
    model: Path, data: str, *, json: Json = False, device: str = "cpu", reading: Reading = NO_READING
) -> None:
    """Score a saved model on labelled rows that it did not learn from.

    Args:
        model: A file that `fit -o` wrote.
        data: An edge table, a graph file, a folder, or a name such as `cora`.
        json: Print one JSON object instead of text.
        device: Such as cpu, cuda or mps.
    """
    from edgewise import load

    estimator = load(model, device=device)
    show(estimator.evaluate(estimator.read(data, reading)), json)
