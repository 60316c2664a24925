"""The graph store: a folder that is read once and then opens without parsing or copying."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from edgewise.errors import InputError
from edgewise.graph import Graph
from edgewise.io.store import contents, flags, folder
from edgewise.io.store.folder import is_store
from edgewise.progress import Progress, showing
from edgewise.settings import ReadOptions

__all__ = ["convert", "is_store", "open_store"]


def convert(
    data: Any,
    store: str | os.PathLike[str],
    options: ReadOptions | None = None,
    /,
    *,
    target: str | Sequence[str] | None = None,
    progress: Progress | bool | None = None,
    **overrides: Any,
) -> Graph:
    """Write anything that `read` takes, with the same options, as a store, and open it.

    `target` names the columns that become the store's own labels. An older store there is replaced.
    """
    from edgewise.io.read import read

    options, path = replace(options or ReadOptions(), **overrides), Path(os.path.expanduser(store))  # noqa: PTH111
    folder.check_destination(path)
    with showing(progress) as tell:
        tell("reading", 0)
        graph = _with_target(read(data, options), target)
        tell("merging the edges", 0.6)
        description, files = contents.taken_apart(graph)
        tell("writing", 0.8)
        folder.write(path, {"graph": description, "options": flags.recorded(options)}, files)
    return open_store(path, ReadOptions())


def open_store(path: Path, options: ReadOptions) -> Graph:
    """The graph in a store, once every file has been checked."""
    with folder.opened(path) as (manifest, files):
        graph = contents.put_together(manifest["graph"], files)
        converted_with = dict(manifest["options"])
    return flags.applied(graph, options, converted_with, path)


def _with_target(graph: Graph, target: str | Sequence[str] | None) -> Graph:
    from edgewise.io.inspection.targets import chosen

    labelled = chosen(graph, target)
    if graph.splits and not labelled.splits:
        raise InputError(
            f"The splits of {graph.name} are of its {graph.level}s, and a store of {labelled.level} labels "
            "would lose them. Leave out --target here, and give it to `fit`."
        )
    # The data's own labels are never features, whatever else is predicted.
    if former := [name.replace(",", r"\,") for name in graph.target if name not in labelled.target]:
        return labelled.replace(
            reading={**graph.reading, "ignore": (*graph.reading.get("ignore", ()), *former)}
        )
    return labelled
