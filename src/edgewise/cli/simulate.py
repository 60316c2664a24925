"""`edgewise simulate`: learn how particles move, and roll out new starts."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from edgewise.cli.options import (
    NO_FLAGS,
    NO_READING,
    Flags,
    Json,
    OptionalOutput,
    Reading,
    check_outputs,
    checkpoints_of,
    of_tasks,
    save_settings,
    settings_of,
    show,
)
from edgewise.errors import InputError
from edgewise.progress import announcing
from edgewise.settings import ReadOptions

BUILT_IN = "springs"


def simulate(
    data: str = BUILT_IN,
    *,
    output: OptionalOutput = None,
    start: str | None = None,
    start_edges: str | None = None,
    steps: int | None = None,
    rollout: Path | None = None,
    animation: Path | None = None,
    particles: int | None = None,
    save_data: Path | None = None,
    checkpoints: Path | None = None,
    config: Path | None = None,
    save_config: Path | None = None,
    json: Json = False,
    flags: Annotated[Flags, of_tasks("simulate")] = NO_FLAGS,
    reading: Reading = NO_READING,
) -> None:
    """Learn how particles move, joined by `--edges` or within a `--radius`, and roll out from a new start.

    Args:
        data: A table with a row for each time and particle, the built-in `springs`, or a saved .ew model.
        output: Save the model to this file.
        start: A table with at least two steps to go on from. By default the held-out steps are replayed.
        start_edges: The edges of the start, if they are not those of `--edges`.
        steps: How many steps to roll out. By default 50.
        rollout: Write the positions to this .csv, .parquet or .xlsx file.
        animation: Draw the first run to this .gif file, or its last frame to a .png, .svg or .pdf.
        particles: How many particles the built-in system has. By default 20.
        save_data: Only write the built-in system's trajectories.csv and edges.csv, to this folder.
        checkpoints: The folder that an interrupted fit goes on from. By default MODEL.checkpoints.
        config: A TOML file of settings, which flags override.
        save_config: Write the settings that repeat the chosen model exactly to this TOML file.
        json: Print one JSON object instead of text.
    """
    # `--radius` is the flag of a read option, and here it is a setting.
    settings = settings_of(flags, config)
    settings = settings if reading.radius is None else settings.replace(radius=reading.radius)
    reading, is_saved = replace(reading, radius=None), Path(data).suffix.lower() == ".ew"
    built_in = data == BUILT_IN and not Path(data).is_file()
    check_outputs([output, rollout, animation, save_config], reading, data, start, start_edges)
    if (particles is not None or save_data) and not built_in:
        raise InputError(
            f"--particles and --save-data are for the built-in system: edgewise simulate {BUILT_IN}"
        )
    if (start or start_edges or is_saved) and not (start and (rollout or animation)):
        raise InputError("To roll out a new start, give it with --start, and add --rollout or --animation.")
    if steps is not None and not (rollout or animation):
        raise InputError("--steps is the length of a rollout. Add --rollout or --animation.")
    if is_saved and (output or checkpoints or save_config or json or settings.to_dict().keys() - {"device"}):
        raise InputError(
            f"{data} is fitted already, so it takes no settings or --json. Give trajectories to fit again."
        )
    of_a_fit = output or checkpoints or save_config or json or settings.to_dict().keys() - {"radius", "seed"}
    if save_data and (of_a_fit or rollout or animation):
        raise InputError("--save-data only writes the data. Fit in a command of its own.")
    from edgewise import load
    from edgewise.io.write import check_output, write_table
    from edgewise.tasks.simulate import Simulator, springs
    from edgewise.tasks.simulate.simulator import checked_steps

    steps = steps if steps is None else checked_steps(steps)
    if rollout:
        check_output(rollout)
    if animation:
        from edgewise.tasks.simulate.animation import check_animation

        check_animation(animation)
    source: Any = (
        springs(20 if particles is None else particles, radius=settings.radius, seed=settings.seed)
        if built_in
        else data
    )
    if save_data:
        return _save_tables(source, save_data)
    if is_saved:
        model = load(data, device=settings.device)
        if model.task != "simulate":
            raise InputError(f"{data} is a {model.task} model. Use it with edgewise predict.")
    else:
        checkpoints = checkpoints_of(checkpoints, output, settings)
        model = Simulator(settings=settings, progress=True, checkpoints=checkpoints)
        source = _fitted(model, source, reading, json)
    if output:
        model.save(output)
        print(f"Saved the model to {output}.", file=sys.stderr)
    if save_config:
        save_settings(model.report, save_config)
    if start:
        source = model.read(start, replace(reading, edges=(start_edges,)) if start_edges else reading)
    if rollout:
        write_table((model.predict if start else model.replay)(source, steps=steps), rollout)
        print(f"Wrote the rollout to {rollout}.", file=sys.stderr)
    if animation:
        model.animate(source, animation, steps=steps, replay=not start)
        print(f"Drew {animation}.", file=sys.stderr)
    return None


def _fitted(model: Any, source: Any, reading: ReadOptions, json: bool) -> Any:
    with announcing():
        trajectories = model.read_to_fit(source, reading)
    for note in trajectories.notes:
        print(note, file=sys.stderr)
    show(model.fit(trajectories).report, json)
    return trajectories


def _save_tables(system: Any, folder: Path) -> None:
    from edgewise.io.write import write_table

    tables = {folder / f"{name}.csv": table for name, table in system._asdict().items() if table is not None}
    if taken := [path for path in tables if path.exists()]:
        raise InputError(f"{taken[0]} exists already. Choose another folder.")
    for path, table in tables.items():
        write_table(table, path)
        print(f"Wrote {path}.", file=sys.stderr)
