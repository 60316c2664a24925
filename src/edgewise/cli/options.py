"""The flags that several commands share. Their names and help come from `settings`."""

import json
from dataclasses import fields, make_dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Group, Parameter

from edgewise.errors import InputError
from edgewise.settings import ReadOptions, Settings

if TYPE_CHECKING:
    Flags = Any
else:
    # Every flag is unset by default, so that one which is given overrides --config whatever its value.
    # Lists are typed as one word, such as 15,10.
    Flags = make_dataclass(
        "Flags",
        [
            (field.name, (str if "tuple" in str(field.type) else field.type) | None, None)
            for field in fields(Settings)
            if field.name != "members"
        ],
        namespace={"__doc__": Settings.__doc__, "__module__": __name__},
        frozen=True,
        kw_only=True,
    )

Reading = Annotated[ReadOptions, Parameter(name="*", group=Group("Data", sort_key=2), negative_iterable=())]
Training = Annotated[Flags, Parameter(name="*", group=Group("Model", sort_key=1))]
Output = Annotated[Path, Parameter(name=["--output", "-o"])]
OptionalOutput = Annotated[Path | None, Parameter(name=["--output", "-o"])]
Json = Annotated[bool, Parameter(negative=())]
NO_READING, NO_FLAGS = ReadOptions(), Flags()


def settings_of(flags: Flags, config: Path | None, **defaults: Any) -> Settings:
    """The flags over the --config file, over these defaults."""
    from_file = Settings.from_toml(config).to_dict() if config else {}
    given = {name: value for name, value in vars(flags).items() if value is not None}
    return Settings().replace(**defaults | from_file | given)


def show(report: Any, as_json: bool) -> None:
    print(json.dumps(report.to_dict(), indent=2) if as_json else report)


def check_apart(output: Path | None, reading: ReadOptions, *inputs: str | Path | None) -> None:
    """Refuse, before any long work, an output that is a folder or would replace an input."""
    if output is None or not output.exists():
        return
    if output.is_dir():
        raise InputError(f"Cannot write {output}: it is a folder. Give the name of a file.")
    for source in (*inputs, *reading.nodes, *reading.edges, reading.features, reading.graphs):
        for name in (
            (str(source), str(source).partition("=")[2], str(source).partition("#")[0]) if source else ()
        ):
            if name and Path(name).expanduser().resolve() == output.resolve():
                raise InputError(f"Writing {output} would replace an input. Choose another name with -o.")
