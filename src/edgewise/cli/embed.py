"""`edgewise embed`."""

from typing import Annotated

from edgewise.cli.options import (
    NO_FLAGS,
    NO_READING,
    Data,
    File,
    Flags,
    Output,
    Reading,
    Save,
    Trained,
    of_tasks,
    settings_and_target,
)
from edgewise.cli.outputs import noted, show, write_rows, wrote
from edgewise.cli.training import NO_TRAINING, Training, load_model, save_model


def embed(
    data: Data,
    *,
    output: Output,
    target: str | None = None,
    picture: File = None,
    save: Save = None,
    trained: Trained = None,
    training: Training = NO_TRAINING,
    flags: Annotated[Flags, of_tasks("embed")] = NO_FLAGS,
    reading: Reading = NO_READING,
) -> None:
    """Write a row of numbers for each node, such that related nodes get similar rows.

    Args:
        output: A .csv, .tsv, .parquet, .jsonl or .xlsx file.
        target: A column of labels to score against and to colour the picture by. It is never learned from.
        picture: Also draw the embedding in two dimensions to this .png, .svg or .pdf file.
    """
    settings, target = settings_and_target(flags, training.config, target)
    training.check(reading, data, trained, table=output, picture=picture, files=[save])
    if trained:
        training.refuse("--from", settings, ["device"], save=save, json=training.json)
        model = load_model(trained, settings.device, "embed", ["embed", "node", "graph"])
        graph = noted(model.read(data, reading))
    else:
        from edgewise.tasks.embed import Embedder

        model = Embedder(target=target, settings=settings, progress=True)
        graph = noted(model.read_to_fit(data, reading))
        show(model.fit(graph).report, training.json)
    save_model(model, save)
    write_rows(model.embed(graph), output)
    if picture:
        from edgewise.tasks.embed.picture import draw_model

        draw_model(model, graph, picture, target)
        wrote("the picture", picture)
    training.record(model, graph, target)
