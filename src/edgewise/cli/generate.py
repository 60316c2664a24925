"""`edgewise generate`."""

from typing import Annotated

from edgewise import wording
from edgewise.cli.options import (
    NO_FLAGS,
    NO_READING,
    File,
    Flags,
    Output,
    Reading,
    Save,
    Trained,
    of_tasks,
    settings_of,
)
from edgewise.cli.outputs import noted, show, wrote
from edgewise.cli.training import NO_TRAINING, Training, load_model, save_model
from edgewise.errors import InputError


def generate(
    data: str | None = None,
    *,
    output: Output,
    count: int = 100,
    node_type: str | None = None,
    edge_type: str | None = None,
    picture: File = None,
    save: Save = None,
    trained: Trained = None,
    training: Training = NO_TRAINING,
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
    """
    settings = settings_of(flags, training.config)
    training.check(reading, data, trained, picture=picture, files=[save])
    if trained and (data or reading != NO_READING):
        raise InputError("--from trains nothing, so leave out the data and its flags.")
    if not (data or trained):
        raise InputError("Give the graphs to learn from, or a saved model with --from.")
    from edgewise.tasks.generate.generator import GraphGenerator, check_count
    from edgewise.tasks.generate.writing import sample_files, write_samples

    check_count(count)
    if trained:
        idle = {"save": save, "node_type": node_type, "edge_type": edge_type, "json": training.json}
        training.refuse("--from", settings, ["device", "seed"], **idle)
        model, graph = load_model(trained, settings.device, "generate", ["generate"]), None
        molecules = model.domain.noun == "molecule"
    else:
        model = GraphGenerator(node_type=node_type, edge_type=edge_type, settings=settings, progress=True)
        graph = noted(model.read_to_fit(data, reading))
        molecules = "smiles" in graph.reading
    # Which files -o stands for depends on what the data holds.
    training.check(reading, data, trained, picture=picture, files=[save, *sample_files(output, molecules)])
    if not trained:
        show(model.fit(graph).report, training.json)
    save_model(model, save)
    samples = model.sample(count, settings.seed)
    wrote(wording.count(count, model.domain.noun), *write_samples(samples, output))
    if picture:
        model.draw(picture, samples)
        wrote("the picture", picture)
    training.record(model, graph)
