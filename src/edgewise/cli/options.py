"""The flags that several commands share. Their names and help come from `settings`."""

import json
import os
from collections.abc import Iterable
from dataclasses import fields, make_dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Group, Parameter

from edgewise.errors import InputError
from edgewise.files import replacing
from edgewise.settings import ReadOptions, Settings
from edgewise.settings.training import read_toml
from edgewise.settings.uses import has_use

if TYPE_CHECKING:
    Flags = Any
else:
    # Every flag is unset by default, so that one which is given overrides --config whatever its value.
    # Lists are typed as one word, such as 15,10, and a size may have a unit.
    Flags = make_dataclass(
        "Flags",
        [
            (
                field.name,
                (str if "tuple" in str(field.type) or field.name == "memory" else field.type) | None,
                None,
            )
            for field in fields(Settings)
            if field.name not in ("members", "radius")  # `--radius` is a flag of the reading
        ],
        namespace={"__doc__": Settings.__doc__, "__module__": __name__},
        frozen=True,
        kw_only=True,
    )

Reading = Annotated[ReadOptions, Parameter(name="*", group=Group("Data", sort_key=2), negative_iterable=())]
Output = Annotated[Path, Parameter(name=["--output", "-o"])]
OptionalOutput = Annotated[Path | None, Parameter(name=["--output", "-o"])]
Json = Annotated[bool, Parameter(negative=())]
_NEVER_DATA = (".ew", ".toml", ".png", ".svg", ".pdf")
NO_READING, NO_FLAGS = ReadOptions(), Flags()


def of_tasks(*tasks: str) -> Parameter:
    """Marks `Flags`, so that the help lists only these tasks' settings. The rest parse, to be refused."""

    def listing(console: Any, options: Any, panel: Any) -> None:
        from cyclopts.help import DefaultFormatter

        named = [(entry, entry.names[0].removeprefix("--").replace("-", "_")) for entry in panel.entries]
        kept = [entry for entry, name in named if any(has_use(task, name) for task in tasks)]
        DefaultFormatter()(console, options, panel.copy(entries=kept))

    return Parameter(name="*", group=Group("Model", sort_key=1, help_formatter=listing))


def settings_of(flags: Flags, config: Path | None, **defaults: Any) -> Settings:
    """The flags over the --config file, over these defaults."""
    from_file = read_toml(config) if config else {}
    given = {name: value for name, value in vars(flags).items() if value is not None}
    return Settings().replace(**defaults | from_file | given)


def checkpoints_of(given: Path | None, output: Path | None, settings: Settings) -> Path | None:
    """The folder that was given, or else one beside the model. A search on Ray has none."""
    return given or (output.with_name(f"{output.name}.checkpoints") if output and not settings.ray else None)


def show(report: Any, as_json: bool) -> None:
    print(json.dumps(report.to_dict(), indent=2) if as_json else report)


def save_settings(report: Any, path: Path) -> None:
    with replacing(path) as scratch:
        scratch.write_text(Settings().replace(**report.settings).to_toml(), "utf-8")


def check_outputs(outputs: Iterable[Path | None], reading: ReadOptions, *inputs: str | Path | None) -> None:
    """Refuse, before any long work, outputs that cannot be written or would replace an input."""
    given = (*inputs, *reading.nodes, *reading.edges, reading.features, reading.graphs)
    names = [str(source) for source in given if source]
    names += [part for name in names for part in (name.partition("=")[2], name.partition("#")[0]) if part]
    sources, written = {Path(os.path.realpath(Path(name).expanduser())) for name in names}, set()
    for output in filter(None, outputs):
        path = output.resolve()
        folder = next(parent for parent in path.parents if parent.exists())
        if path.is_dir() or not folder.is_dir() or not os.access(folder, os.W_OK):
            raise InputError(f"Cannot write {output}: it is a folder, or its folder cannot be written to.")
        among_data = path.suffix not in _NEVER_DATA and not sources.isdisjoint(path.parents)
        if path.exists() and (path in sources or among_data):
            raise InputError(f"Writing {output} would replace an input. Choose another name or folder.")
        if path in written:
            raise InputError(f"Two outputs are both called {output}. Give each a file of its own.")
        written.add(path)
