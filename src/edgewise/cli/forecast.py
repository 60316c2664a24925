"""`edgewise fit forecast`: learn a series on each node, score it beside the baselines, and save."""

import sys
from pathlib import Path
from typing import Annotated

from edgewise.cli.options import (
    NO_FLAGS,
    NO_READING,
    Flags,
    Json,
    OptionalOutput,
    Reading,
    check_outputs,
    checkpoints_of,
    of_tasks,
    save_settings,
    settings_of,
    show,
)
from edgewise.progress import announcing


def forecast(
    data: str,
    *,
    series: str,
    target: str | None = None,
    output: OptionalOutput = None,
    predictions: Path | None = None,
    picture: Path | None = None,
    checkpoints: Path | None = None,
    config: Path | None = None,
    save_config: Path | None = None,
    json: Json = False,
    flags: Annotated[Flags, of_tasks("forecast")] = NO_FLAGS,
    reading: Reading = NO_READING,
) -> None:
    """Forecast a series on each node, `--horizon` steps ahead. The models are tcn, gru and linear.

    Args:
        data: The graph: an edge table, an adjacency matrix or a graph file.
        series: A table with a column for each node, a row for each node, or a row for each reading.
        target: The column of values, if a row is one reading and holds several numbers.
        output: Save the model to this file.
        predictions: Write the steps after the series end to this .csv, .parquet or .xlsx file.
        picture: Draw some forecasts and the errors to this .png, .svg or .pdf file.
        checkpoints: The folder that an interrupted fit goes on from. By default MODEL.checkpoints.
        config: A TOML file of settings, which flags override.
        save_config: Write the settings that repeat the chosen model exactly to this TOML file.
        json: Print one JSON object instead of text.
    """
    settings = settings_of(flags, config)
    check_outputs([output, predictions, picture, save_config], reading, data, series)
    from edgewise.io.write import check_output, write_table
    from edgewise.tasks.forecast import Forecaster

    if predictions:
        check_output(predictions)
    if picture:
        from edgewise.io.inspection.picture import check_picture

        check_picture(picture)
    checkpoints = checkpoints_of(checkpoints, output, settings)
    model = Forecaster(target=target, settings=settings, progress=True, checkpoints=checkpoints)
    with announcing():
        observed = model.read_to_fit(data, reading, series)
    for note in observed.notes:
        print(note, file=sys.stderr)
    show(model.fit(observed).report, json)
    if output:
        model.save(output)
        print(f"Saved the model to {output}.", file=sys.stderr)
    if predictions:
        write_table(model.predict(observed), predictions)
        print(f"Wrote the forecasts to {predictions}.", file=sys.stderr)
    if picture:
        model.draw(observed, None, picture)
        print(f"Drew {picture}.", file=sys.stderr)
    if save_config:
        save_settings(model.report, save_config)
