"""`edgewise predict` and `edgewise evaluate`: a saved model on some data."""

import sys
from pathlib import Path

from edgewise.cli.options import NO_READING, Json, Output, Reading, check_apart, show


def predict(
    model: Path, data: str, *, output: Output, device: str = "cpu", reading: Reading = NO_READING
) -> None:
    """Write a saved model's predictions, under your own ids.

    Args:
        model: A file that `fit -o` wrote.
        data: An edge table, a graph file, a folder, or a name such as `cora`.
        output: A .csv, .tsv, .parquet, .jsonl or .xlsx file.
        device: Such as cpu, cuda or mps.
    """
    check_apart(output, reading, model, data)
    from edgewise import io, load
    from edgewise.io.write import check_output

    check_output(output)
    estimator = load(model, device=device)
    table = estimator.predict(estimator.read(data, reading))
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
