"""The command line that repeats a run."""

import os
import re
import shlex
from collections.abc import Mapping
from typing import Any

from edgewise.playground.dataset import Dataset
from edgewise.settings import Settings


def command(dataset: Dataset, settings: Settings, percent: int) -> str | None:
    """For the folder in which the playground was started. None if the data is in memory, and has no name."""
    source = dataset.source
    tables = source.data, *source.reading.nodes, *source.reading.edges
    tables += tuple(table for table in (source.reading.features, source.reading.graphs) if table is not None)
    if not all(isinstance(table, str | os.PathLike) for table in tables):
        return None
    data = os.fspath(source.data)
    reading = source.reading.given()
    flags = (
        reading | {"target": dataset.target} | settings.to_dict() | ({"perturb": percent} if percent else {})
    )
    words = ["edgewise", "fit", dataset.task, "./" * data.startswith("-") + data, *_words(flags)]
    return " ".join(map(_for_powershell if os.name == "nt" else shlex.quote, words))


def _words(flags: Mapping[str, Any]) -> list[str]:
    words = []
    for name, values in flags.items():
        flag = name.replace("_", "-")
        values = ",".join(map(str, values)) if isinstance(values, list) else values  # a setting such as 15,10
        for value in values if isinstance(values, tuple) else [values]:
            if isinstance(value, bool):
                words.append(f"--{flag}" if value else f"--no-{flag}")
            else:  # a value that starts with a dash would pass for a flag
                words += [f"--{flag}={value}"] if str(value).startswith("-") else [f"--{flag}", str(value)]
    return words


def _for_powershell(word: str) -> str:
    return word if re.fullmatch(r"[\w./\\:=-]+", word) else "'" + re.sub("(['‘’‚‛])", r"\1\1", word) + "'"
