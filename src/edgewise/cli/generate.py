"""`edgewise generate`."""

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
    settings_of,
    show,
)
from edgewise.errors import InputError
from edgewise.progress import announcing
from edgewise.settings import Settings


def generate(
    data: str | None = None,
    *,
    output: Output,
    count: int = 100,
    node_type: str | None = None,
    edge_type: str | None = None,
    picture: Path | None = None,
    save: Path | None = None,
    trained: Annotated[Path | None, Parameter(name="--from")] = None,
    config: Path | None = None,
    json: Json = False,
    flags: Annotated[Flags, of_tasks("generate")] = NO_FLAGS,
    reading: Reading = NO_READING,
) -> None:
    """Learn a collection of graphs or a table of molecules, and write new ones.

    Args:
        data: A table of SMILES, an edge table with a graph id, a folder, or a name such as `MUTAG`.
        output: For molecules a table, such as new.csv. For other graphs a folder, or a table for the edges.
        count: How many to write. By default 100.
        node_type: The columns of the nodes' types, between commas, or `none`. By default all of categories.
        edge_type: Likewise for the edges.
        picture: Also draw some, and how they compare with the training set, to this .png, .svg or .pdf file.
        save: Save the model to this file.
        trained: Train nothing, and draw from the model in this file.
        config: A TOML file of settings, which flags override.
        json: Print one JSON object instead of text.
    """
    settings = settings_of(flags, config)
    check_outputs([picture, save], reading, data, trained, config)
    to_train = data or save or node_type or edge_type or json or reading != NO_READING
    if trained and (to_train or settings != Settings(device=settings.device, seed=settings.seed)):
        raise InputError(
            "--from trains nothing, so give it only -o, --count, --seed, --picture and --device."
        )
    if not (data or trained):
        raise InputError("Give the graphs to learn from, or a saved model with --from.")
    from edgewise import io, load
    from edgewise.io.inspection.picture import check_picture
    from edgewise.tasks.generate.generator import GraphGenerator, check_count
    from edgewise.tasks.generate.writing import sample_files, write_samples

    check_count(count)
    if picture:
        check_picture(picture)
    if trained:
        if not isinstance(model := load(trained, device=settings.device), GraphGenerator):
            raise InputError(
                f"{trained} is a {model.task} model. Make one with: edgewise generate ... --save FILE"
            )
        molecules = model.domain.noun == "molecule"
    else:
        model = GraphGenerator(node_type=node_type, edge_type=edge_type, settings=settings)
        with announcing():
            graph = io.read(data, reading)
        molecules = "smiles" in graph.reading
    check_outputs([*sample_files(output, molecules), picture, save], reading, data, trained, config)
    model.progress = True
    if not trained:
        for note in graph.notes:
            print(note, file=sys.stderr)
        show(model.fit(graph).report, json)
    if save:
        model.save(save)
        print(f"Saved the model to {save}.", file=sys.stderr)
    samples = model.sample(count, settings.seed)
    files = " and ".join(map(str, write_samples(samples, output)))
    print(f"Wrote {count:,} {model.domain.noun}s to {files}.", file=sys.stderr)
    if picture:
        model.draw(picture, samples)
        print(f"Drew them to {picture}.", file=sys.stderr)
