"""What the commands that train have in common, and how each uses a saved model instead."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cyclopts import Parameter

from edgewise.cli.options import Config, File, Json
from edgewise.cli.outputs import check_outputs, wrote
from edgewise.errors import InputError
from edgewise.files import replacing
from edgewise.settings import ReadOptions, Settings


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class Training:
    """The flags of every command that trains a model.

    Attributes:
        report: Write a page about the fit, with its curves and baselines, to this .html file.
        save_config: Write the settings that repeat the chosen model exactly to this TOML file.
    """

    report: File = None
    config: Config = None
    save_config: File = None
    json: Json = False

    def check(
        self, reading: ReadOptions, *inputs: Any, files: Iterable[Path | None] = (), **outputs: Path | None
    ) -> None:
        """`check_outputs`, with the files of these flags among the rest."""
        every = *files, self.save_config
        check_outputs(reading, self.config, *inputs, report=self.report, files=every, **outputs)

    def refuse(self, cause: str, settings: Settings, allowed: Iterable[str], **flags: Any) -> None:
        """Refuse what only a fit would use: these `flags`, its files, and the settings not `allowed`."""
        flags |= {"report": self.report, "save_config": self.save_config}
        idle = [name for name, value in flags.items() if value]
        idle += [name for name in settings.to_dict() if name not in allowed]
        if idle:
            listed = ", ".join(f"--{name.replace('_', '-')}" for name in idle)
            raise InputError(f"{cause} trains nothing, so leave out {listed}.")

    def record(self, model: Any, data: Any, target: Any = None) -> None:
        """Write the files of `--save-config` and `--report`."""
        if self.save_config:
            with replacing(self.save_config) as scratch:
                scratch.write_text(Settings().replace(**model.report.settings).to_toml(target), "utf-8")
            wrote("the settings", self.save_config)
        if self.report:
            from edgewise.insight import write_report

            write_report(model, data, self.report)
            wrote("the report", self.report)


NO_TRAINING = Training()


def checkpoints_of(given: Path | None, output: Path | None, settings: Settings) -> Path | None:
    """The folder that was given, or else one beside the model. A search on Ray has none."""
    return given or (Path(f"{output}.checkpoints") if output and not settings.ray else None)


def save_model(model: Any, path: Path | None) -> None:
    if path:
        model.save(path)
        wrote("the model", path)


def load_model(path: Path, device: str, command: str, tasks: Iterable[str]) -> Any:
    """A saved model, which must be of one of these tasks."""
    from edgewise import load

    model = load(path, device=device)
    if model.task not in tasks:
        raise InputError(
            f"{path} is a model of the {model.task} task, which `{command}` cannot use. "
            f"Make one with: edgewise {command} ... --save FILE"
        )
    return model
