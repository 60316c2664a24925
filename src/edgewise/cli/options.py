"""The flags that several commands share, each with its one name and line of help."""

import os
from collections.abc import Sequence
from dataclasses import Field, fields, make_dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import ArgumentCollection, Group, Parameter, Token

from edgewise.errors import InputError
from edgewise.settings import ReadOptions, Settings
from edgewise.settings.training import read_toml
from edgewise.settings.uses import has_use


def _flag_type(field: Field[Any]) -> Any:
    """A list is typed as one word, such as 15,10, and a size may have a unit."""
    return str if field.name in ("fanout", "memory") else field.type


if TYPE_CHECKING:
    Flags = Any
else:
    # Every flag is unset by default, so that one which is given overrides --config whatever its value.
    Flags = make_dataclass(
        "Flags",
        [
            (field.name, _flag_type(field) | None, None)
            for field in fields(Settings)
            if field.name not in ("members", "radius")  # `--radius` is a flag of the reading
        ],
        namespace={"__doc__": Settings.__doc__, "__module__": __name__},
        frozen=True,
        kw_only=True,
    )
NO_READING, NO_FLAGS = ReadOptions(), Flags()


def _expanded(_: Any, tokens: Sequence[Token]) -> Path:
    """A shell leaves the `~` of `--output=~/model.ew` as it is."""
    return Path(os.path.expanduser(tokens[0].value))  # noqa: PTH111, as Path's own raises on an unknown user


_PATH, _SAVE = Parameter(converter=_expanded), "Save the model to this file."
File = Annotated[Path | None, _PATH]
Switch = Annotated[bool, Parameter(negative=())]
Output = Annotated[Path, _PATH, Parameter(name=["--output", "-o"])]
OptionalOutput = Annotated[File, Parameter(name=["--output", "-o"])]
Data = Annotated[str, Parameter(help="An edge table, a graph file, a folder, or a name such as `cora`.")]
Reading = Annotated[ReadOptions, Parameter(name="*", group=Group("Data", sort_key=2), negative_iterable=())]
Targets = Annotated[list[str] | None, Parameter(negative=())]
Json = Annotated[Switch, Parameter(help="Print one JSON object instead of text.")]
Config = Annotated[File, Parameter(help="A TOML file of settings, which flags override.")]
Checkpoints = Annotated[
    File, Parameter(help="The folder that an interrupted fit goes on from. By default MODEL.checkpoints.")
]
Save = Annotated[File, Parameter(help=_SAVE)]
ModelOutput = Annotated[File, Parameter(name=["--output", "--save", "-o"], help=_SAVE)]
Trained = Annotated[File, Parameter(name="--from", help="Train nothing, and use the model in this file.")]
Model = Annotated[Path, _PATH, Parameter(help="A file that `fit -o` or `--save` wrote.")]
Device = Annotated[str, Parameter(help="Such as cpu, cuda or mps.")]
Memory = Annotated[
    str | None, Parameter(help="What predicting may take, such as 4GB. By default, what the fit was given.")
]


def of_tasks(*tasks: str) -> Parameter:
    """Marks `Flags`, so that the help lists only these tasks' settings. The rest parse, to be refused."""

    def listing(console: Any, options: Any, panel: Any) -> None:
        from cyclopts.help import DefaultFormatter

        named = [(entry, entry.names[0].removeprefix("--").replace("-", "_")) for entry in panel.entries]
        kept = [entry for entry, name in named if any(has_use(task, name) for task in tasks)]
        DefaultFormatter()(console, options, panel.copy(entries=kept))

    return Parameter(name="*", group=Group("Model", sort_key=1, help_formatter=listing))


def refuse_fractions(_app: Any, _commands: Any, arguments: ArgumentCollection) -> None:
    """Cyclopts would round the 2.5 of `--layers 2.5`, which the Python keyword refuses."""
    for argument in arguments:
        for token in argument.tokens if argument.hint in (int, int | None) else ():
            if _is_fraction(token.value):
                raise InputError(f"{argument.name} must be a whole number, not {token.value}.")


def _is_fraction(text: str) -> bool:
    try:
        return not float(text).is_integer()
    except ValueError:  # Cyclopts has its own message for that
        return False


def target_of(targets: list[str] | None) -> str | list[str] | None:
    """One `--target` may hold several names between commas. Repeated, each is one name."""
    return targets[0] if targets and len(targets) == 1 else targets


def settings_and_target(
    flags: Flags, config: Path | None, target: Any, **defaults: Any
) -> tuple[Settings, Any]:
    """The flags over the --config file, over these defaults."""
    values, saved_target = read_toml(config) if config else ({}, None)
    given = {name: value for name, value in vars(flags).items() if value is not None}
    return Settings().replace(**defaults | values | given), target or saved_target


def settings_of(flags: Flags, config: Path | None) -> Settings:
    """Likewise, for a command that has no target. One file may serve several commands."""
    return settings_and_target(flags, config, None)[0]
