"""`edgewise fit`: train, score beside the baselines, and save."""

import os
import sys
from pathlib import Path
from typing import Annotated, Any

from cyclopts import App, Parameter

from edgewise.cli.forecast import forecast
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
from edgewise.errors import InputError
from edgewise.progress import announcing

app = App(name="fit", help="Train a model, and score it beside simple baselines.")

# Each task that predicts a column, with its line of help.
SUPERVISED = {
    "node": "Predict a column of the node table. Nodes with a blank label are the ones to predict.",
    "edge": "Predict a column of the edge table. Rows with a blank label are the ones to predict.",
    "graph": "Predict a column for each graph of a collection, such as a table of molecules.",
}
OTHERS = {"link": "Predict which pairs of nodes will be linked, or recommend items to users."}


def command(task: str) -> Any:
    """The `fit` command of one task."""

    def fit(
        data: str,
        *,
        target: Annotated[list[str] | None, Parameter(negative=(), show=task not in OTHERS)] = None,
        output: OptionalOutput = None,
        predictions: Path | None = None,
        report: Path | None = None,
        checkpoints: Path | None = None,
        perturb: float = 0,
        config: Path | None = None,
        save_config: Path | None = None,
        json: Json = False,
        flags: Annotated[Flags, of_tasks(task)] = NO_FLAGS,
        reading: Reading = NO_READING,
    ) -> None:
        """Train a model.

        Args:
            data: An edge table, a graph file, a folder, or a name such as `cora`.
            target: The column to predict, or several between commas. Data with its own labels needs none.
            output: Save the model to this file.
            predictions: Write the predictions to this .csv, .parquet or .xlsx file.
            report: Write curves, baselines, calibration and a map of the embedding to this .html file.
            checkpoints: The folder that an interrupted fit goes on from. By default MODEL.checkpoints.
            perturb: First remove (if negative) or add this percentage of the edges at random, by `--seed`.
            config: A TOML file of settings, which flags override.
            save_config: Write the settings that repeat the chosen model exactly to this TOML file.
            json: Print one JSON object instead of text.
        """
        if target and task in OTHERS:
            raise InputError(f"`fit {task}` predicts no column, so it takes no --target.")
        settings = settings_of(flags, config)
        check_outputs([output, predictions, report, save_config], reading, data)
        from edgewise import io
        from edgewise.io.write import check_output
        from edgewise.tasks.estimator import estimator_of

        if predictions:
            check_output(predictions)
        if report:
            from edgewise.insight import check_report

            check_report(report)
        columns = {"target": target[0] if len(target) == 1 else target} if target else {}
        checkpoints = checkpoints_of(checkpoints, output, settings)
        shared = "TORCHELASTIC_RUN_ID" in os.environ and int(os.environ["WORLD_SIZE"]) > 1
        model = estimator_of(task)(
            **columns, settings=settings, progress=True, checkpoints=checkpoints, distributed=shared
        )
        with announcing():
            graph = model.read_to_fit(data, reading)
        if perturb:
            from edgewise.graph import perturbation

            graph = perturbation.perturb(graph, perturb, settings.seed)
        if shared and int(os.environ["RANK"]):  # the first rank speaks and writes for all
            model.fit(graph)
            return
        for note in graph.notes:
            print(note, file=sys.stderr)
        show(model.fit(graph).report, json)
        if output:
            model.save(output)
            print(f"Saved the model to {output}.", file=sys.stderr)
        if predictions:
            io.write_table(model.predict(graph), predictions)
            print(f"Wrote the predictions to {predictions}.", file=sys.stderr)
        if report:
            from edgewise.insight import write_report

            write_report(model, graph, report)
            print(f"Wrote the report to {report}.", file=sys.stderr)
        if save_config:
            save_settings(model.report, save_config)

    return fit


for name, summary in (SUPERVISED | OTHERS).items():
    app.command(command(name), name=name, help=summary)
app.command(command("cluster"), name="cluster", help="Group the nodes. Any --target is only scored against.")
app.command(forecast)
