"""`edgewise inspect`."""

from edgewise.cli.options import NO_READING, Data, File, Json, Reading, Targets, target_of
from edgewise.cli.outputs import check_outputs, show, wrote


def inspect(
    data: Data,
    *,
    target: Targets = None,
    picture: File = None,
    json: Json = False,
    reading: Reading = NO_READING,
) -> None:
    """Show what was understood of the data, and what looks wrong.

    Args:
        target: The column to predict, or several between commas, for class balance and homophily.
        picture: Also draw the graph, its degrees and its labels to this .png, .svg or .pdf file.
    """
    check_outputs(reading, data, picture=picture)
    from edgewise import io

    found = io.inspect(data, reading, target=target_of(target))
    show(found, json)
    if picture:
        found.picture(picture)
        wrote("the picture", picture)
