"""`edgewise embed`."""

import sys
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from edgewise.cli.options import (
    NO_FLAGS,
    NO_READING,
    Flags,
    Json,
    Output,
    Reading,
    check_outputs,
    of_tasks,
    save_settings,
    settings_of,
    show,
)
from edgewise.errors import InputError
from edgewise.progress import announcing
from edgewise.settings import Settings


def embed(
    data: str,
    *,
    output: Output,
    picture: Path | None = None,
    target: str | None = None,
    trained: Annotated[Path | None, Parameter(name="--from")] = None,
    save: Path | None = None,
    config: Path | None = None,
    save_config: Path | None = None,
    json: Json = False,
    flags: Annotated[Flags, of_tasks("embed")] = NO_FLAGS,
    reading: Reading = NO_READING,
) -> None:
    """Write a row of numbers for each node, such that related nodes get similar rows.

    Args:
        data: An edge table, a graph file, a folder, or a name such as `cora`.
        output: A .csv, .tsv, .parquet, .jsonl or .xlsx file.
        picture: Also draw the embedding in two dimensions to this .png, .svg or .pdf file.
        target: A column of labels to score against and to colour the picture by. It is never learned from.
        trained: Train nothing, and take the hidden layer of the model in this file.
        save: Save the model to this file.
        config: A TOML file of settings, which flags override.
        save_config: Write the settings that repeat the chosen model exactly to this TOML file.
        json: Print one JSON object instead of text.
    """
    settings = settings_of(flags, config)
    check_outputs([output, picture, save, save_config], reading, data, trained, config)
    if trained and (save or save_config or json or settings != Settings(device=settings.device)):
        raise InputError(
            "--from trains nothing, so leave out --save, --save-config, --json and any settings."
        )
    from edgewise import io, load
    from edgewise.io.inspection.picture import check_picture
    from edgewise.io.write import check_output
    from edgewise.tasks.embed import Embedder
    from edgewise.tasks.embed.picture import draw_model

    check_output(output)
    if picture:
        check_picture(picture)
    model = (
        load(trained, device=settings.device)
        if trained
        else Embedder(target=target, settings=settings, progress=True)
    )
    if not hasattr(model, "embed"):
        raise InputError(f"{trained} is a {model.task} model, which has no embedding. Leave out --from.")
    with announcing():
        graph = model.read(data, reading) if trained else io.read(data, reading)
    for note in graph.notes:
        print(note, file=sys.stderr)
    if not trained:
        show(model.fit(graph).report, json)
    table = model.embed(graph)
    io.write_table(table, output)
    print(f"Wrote {table.height:,} rows to {output}.", file=sys.stderr)
    if save:
        model.save(save)
        print(f"Saved the model to {save}.", file=sys.stderr)
    if save_config:
        save_settings(model.report, save_config)
    if picture:
        draw_model(model, graph, picture, target)
        print(f"Drew them to {picture}.", file=sys.stderr)
