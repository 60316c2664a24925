"""`edgewise fit`: train, score beside the baselines, and save."""

import logging
import os
from typing import Annotated, Any

from cyclopts import App, Parameter

from edgewise.cli.options import (
    NO_FLAGS,
    NO_READING,
    Checkpoints,
    Data,
    File,
    Flags,
    ModelOutput,
    Reading,
    Targets,
    of_tasks,
    settings_and_target,
    target_of,
)
from edgewise.cli.outputs import noted, show, write_rows, wrote
from edgewise.cli.training import NO_TRAINING, Training, checkpoints_of, save_model
from edgewise.errors import InputError

app = App(name="fit", help="Train a model, and score it beside simple baselines.")

_SUMMARIES = {
    "node": "Predict a column of the node table. Nodes with a blank label are the ones to predict.",
    "edge": "Predict a column of the edge table. Rows with a blank label are the ones to predict.",
    "graph": "Predict a column for each graph of a collection, such as a table of molecules.",
    "link": "Predict which pairs of nodes will be linked, or recommend items to users.",
    "cluster": "Group the nodes. Any --target is only scored against.",
}


def _command(task: str) -> Any:
    """The `fit` command of one task."""

    def fit(
        data: Data,
        *,
        target: Annotated[Targets, Parameter(show=task != "link")] = None,
        output: ModelOutput = None,
        predictions: File = None,
        checkpoints: Checkpoints = None,
        perturb: float = 0,
        training: Training = NO_TRAINING,
        flags: Annotated[Flags, of_tasks(task)] = NO_FLAGS,
        reading: Reading = NO_READING,
    ) -> None:
        """Train a model.

        Args:
            target: The column to predict, or several between commas. Data with its own labels needs none.
            predictions: Write the predictions to this .csv, .tsv, .parquet, .jsonl or .xlsx file.
            perturb: First remove (if negative) or add this percentage of the edges at random, by `--seed`.
        """
        if target and task == "link":
            raise InputError("`fit link` predicts no column, so it takes no --target.")
        settings, columns = settings_and_target(flags, training.config, target_of(target))
        columns = None if task == "link" else columns
        checkpoints = checkpoints_of(checkpoints, output, settings)
        training.check(reading, data, table=predictions, files=[output], folder=checkpoints)
        from edgewise.tasks.estimator import estimator_of

        shared = "TORCHELASTIC_RUN_ID" in os.environ and int(os.environ["WORLD_SIZE"]) > 1
        own = {"target": columns} if columns else {}
        model = estimator_of(task)(
            **own, settings=settings, progress=True, checkpoints=checkpoints, distributed=shared
        )
        graph = model.read_to_fit(data, reading)
        if perturb:
            from edgewise.graph import perturbation

            graph = perturbation.perturb(graph, perturb, settings.seed)
        if shared and int(os.environ["RANK"]):  # the first rank speaks and writes for all
            logging.disable(logging.INFO)
            model.fit(graph)
            return
        show(model.fit(noted(graph)).report, training.json)
        save_model(model, output)
        if predictions:
            write_rows(model.predict(graph), predictions, "prediction")
        training.record(model, graph, columns)

    return fit


for name, summary in _SUMMARIES.items():
    app.command(_command(name), name=name, help=summary)


@app.command
def forecast(
    data: str,
    *,
    series: str,
    target: str | None = None,
    output: ModelOutput = None,
    predictions: File = None,
    picture: File = None,
    checkpoints: Checkpoints = None,
    training: Training = NO_TRAINING,
    flags: Annotated[Flags, of_tasks("forecast")] = NO_FLAGS,
    reading: Reading = NO_READING,
) -> None:
    """Forecast a series on each node, `--horizon` steps ahead. The models are tcn, gru and linear.

    Args:
        data: The graph: an edge table, an adjacency matrix or a graph file.
        series: A table with a column for each node, a row for each node, or a row for each reading.
        target: The column of values, if a row is one reading and holds several numbers.
        predictions: Write the steps after the series end to this .csv, .tsv, .parquet, .jsonl or .xlsx file.
        picture: Also draw some forecasts and the errors to this .png, .svg or .pdf file.
    """
    settings, target = settings_and_target(flags, training.config, target)
    checkpoints = checkpoints_of(checkpoints, output, settings)
    training.check(
        reading, data, series, table=predictions, picture=picture, files=[output], folder=checkpoints
    )
    from edgewise.tasks.forecast import Forecaster

    model = Forecaster(target=target, settings=settings, progress=True, checkpoints=checkpoints)
    observed = noted(model.read_to_fit(data, reading, series))
    show(model.fit(observed).report, training.json)
    save_model(model, output)
    if predictions:
        write_rows(model.predict(observed), predictions, "prediction")
    if picture:
        model.draw(observed, None, picture)
        wrote("the picture", picture)
    training.record(model, observed, target)
