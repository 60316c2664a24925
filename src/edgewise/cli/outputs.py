"""What a command prints and writes: results on standard output, and all else on standard error."""

import json
import os
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from edgewise.errors import InputError
from edgewise.files import check_writable
from edgewise.settings import ReadOptions
from edgewise.wording import count

_NEVER_DATA = (".ew", ".toml", ".html", ".png", ".svg", ".pdf", ".gif")


def show(result: Any, as_json: bool) -> None:
    print(json.dumps(result.to_dict(), indent=2) if as_json else result)


def noted(data: Any) -> Any:
    """The data, once its reader's notes are shown."""
    for note in data.notes:
        print(note, file=sys.stderr)
    return data


def wrote(what: str, *paths: Path) -> None:
    print(f"Wrote {what} to {' and '.join(map(str, paths))}.", file=sys.stderr)


def write_rows(table: Any, path: Path, noun: str = "row") -> None:
    from edgewise.io.write import write_table

    write_table(table, path)
    wrote(count(table.height, noun), path)


def check_outputs(
    reading: ReadOptions,
    *inputs: str | Path | None,
    table: Path | None = None,
    picture: Path | None = None,
    report: Path | None = None,
    files: Iterable[Path | None] = (),
    folder: Path | None = None,
) -> None:
    """Refuse, before any work, an output that cannot be written or would replace an input or another."""
    outputs = [path for path in (table, picture, report, *files) if path]
    sources = _sources(*inputs, *reading.nodes, *reading.edges, reading.features, reading.graphs)
    if folder:
        check_writable(folder, folder=True)
    for output in outputs:
        check_writable(output)
        if _replaces(output.resolve(), sources):
            raise InputError(f"Writing {output} would replace an input. Choose another name or folder.")
    places = [path.resolve() for path in (*outputs, folder) if path]
    for output in outputs:
        if sum(place.is_relative_to(output.resolve()) for place in places) > 1:
            raise InputError(f"Two outputs are both called {output}. Give each a file of its own.")
    _check_formats(table, picture, report)


def _sources(*inputs: str | Path | None) -> list[str]:
    """The files and folders that these may name, also as `kind=edges.csv` or `book.xlsx#Sheet`."""
    names = [str(each) for each in inputs if each]
    names += [name.partition("=")[2] for name in names]
    names += [name.rpartition("#")[0] for name in names]
    return list(filter(os.path.exists, map(os.path.expanduser, names)))


def _replaces(path: Path, sources: list[str]) -> bool:
    """Whether it is an input, or may be data in a folder that is one. Names may differ, as in their case."""
    places = [path] if path.suffix.lower() in _NEVER_DATA else [path, *path.parents]
    return path.exists() and any(place.samefile(source) for place in places for source in sources)


def _check_formats(table: Path | None, picture: Path | None, report: Path | None) -> None:
    """Each import is slow, so only a command that writes such a file waits for it."""
    if table:
        from edgewise.io.write import check_output

        check_output(table)
    if picture:
        from edgewise.drawing.figures import check_picture

        check_picture(picture)
    if report:
        from edgewise.insight import check_report

        check_report(report)
