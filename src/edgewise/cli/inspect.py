"""`edgewise inspect`."""

from json import dumps
from pathlib import Path

from edgewise.cli.options import Reading
from edgewise.settings import ReadOptions


def inspect(
    data: str,
    *,
    reading: Reading = ReadOptions(),  # noqa: B008, as it is frozen
    target: str | None = None,
    picture: Path | None = None,
    json: bool = False,
) -> None:
    """Show what was understood of the data, and what looks wrong.

    Args:
        data: An edge table, a graph file, a folder, or a name such as `cora`.
        target: The column to predict, or several between commas, for class balance and homophily.
        picture: Also draw the graph, its degrees and its labels to this .png, .svg or .pdf file.
        json: Print one JSON object instead of text.
    """
    from edgewise import io

    report = io.inspect(data, reading, target=target)
    if picture:
        report.picture(picture)
    print(dumps(report.to_dict(), indent=2) if json else report)
