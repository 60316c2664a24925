"""`edgewise simulate`: learn how particles move, and roll out new starts."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from edgewise.cli.options import (
    NO_FLAGS,
    NO_READING,
    Checkpoints,
    File,
    Flags,
    ModelOutput,
    Reading,
    Trained,
    of_tasks,
    settings_of,
)
from edgewise.cli.outputs import check_outputs, noted, show, write_rows, wrote
from edgewise.cli.training import NO_TRAINING, Training, checkpoints_of, load_model, save_model
from edgewise.errors import InputError
from edgewise.settings import Settings

BUILT_IN = "springs"


def simulate(
    data: str = BUILT_IN,
    *,
    output: ModelOutput = None,
    trained: Trained = None,
    start: str | None = None,
    start_edges: str | None = None,
    steps: int | None = None,
    rollout: File = None,
    animation: File = None,
    particles: int | None = None,
    save_data: File = None,
    checkpoints: Checkpoints = None,
    training: Training = NO_TRAINING,
    flags: Annotated[Flags, of_tasks("simulate")] = NO_FLAGS,
    reading: Reading = NO_READING,
) -> None:
    """Learn how particles move, joined by `--edges` or within a `--radius`, and roll out from a new start.

    Args:
        data: A table with a row for each time and particle, the built-in `springs`, or a saved .ew model.
        start: A table with at least two steps to go on from. By default the held-out steps are replayed.
        start_edges: The edges of the start, if they are not those of `--edges`.
        steps: How many steps to roll out. By default 50.
        rollout: Write the positions to this .csv, .tsv, .parquet, .jsonl or .xlsx file.
        animation: Draw the first run to this .gif file, or its last frame to a .png, .svg or .pdf.
        particles: How many particles the built-in system has. By default 20.
        save_data: Only write the built-in system's trajectories.csv and edges.csv, to this folder.
    """
    settings = settings_of(flags, training.config)
    if reading.radius is not None:  # the flag of a read option, which here is a setting
        settings, reading = settings.replace(radius=reading.radius), replace(reading, radius=None)
    if trained and data != BUILT_IN:
        raise InputError(f"--from trains nothing, so give {data} with --start.")
    if Path(data).suffix.lower() == ".ew":
        trained = Path(data).expanduser()
    built_in = data == BUILT_IN and not trained and not Path(data).is_file()
    if (particles is not None or save_data) and not built_in:
        raise InputError(
            f"--particles and --save-data are for the built-in system: edgewise simulate {BUILT_IN}"
        )
    if (start or start_edges or trained) and not (start and (rollout or animation)):
        raise InputError("To roll out a new start, give it with --start, and add --rollout or --animation.")
    if steps is not None and not (rollout or animation):
        raise InputError("--steps is the length of a rollout. Add --rollout or --animation.")
    of_a_fit = {"output": output, "checkpoints": checkpoints, "json": training.json}
    if trained:
        training.refuse("A saved model", settings, ["device"], **of_a_fit)
    if save_data:
        training.refuse(
            "--save-data", settings, ["radius", "seed"], **of_a_fit, rollout=rollout, animation=animation
        )
        check_outputs(reading, folder=save_data)
        _write_tables(_springs(particles, settings), save_data)
        return
    checkpoints = checkpoints_of(checkpoints, output, settings)
    inputs = data, trained, start, start_edges
    training.check(reading, *inputs, table=rollout, files=[output, animation], folder=checkpoints)
    from edgewise.tasks.simulate.simulator import Simulator, checked_steps

    if steps is not None:
        checked_steps(steps)
    if animation:
        from edgewise.tasks.simulate.animation import check_animation

        check_animation(animation)
    start_reading = replace(reading, edges=(start_edges,)) if start_edges else reading
    if trained:
        model, learned = load_model(trained, settings.device, "simulate", ["simulate"]), None
    else:
        model = Simulator(settings=settings, progress=True, checkpoints=checkpoints)
        learned = noted(model.read_to_fit(_springs(particles, settings) if built_in else data, reading))
        if start:
            model.check_start(learned, start, start_reading)
        show(model.fit(learned).report, training.json)
    save_model(model, output)
    source = noted(model.read(start, start_reading)) if start else learned
    if rollout:
        write_rows((model.predict if start else model.replay)(source, steps=steps), rollout)
    if animation:
        model.animate(source, animation, steps=steps, replay=not start)
        wrote("the animation", animation)
    training.record(model, learned)


def _springs(particles: int | None, settings: Settings) -> Any:
    from edgewise.tasks.simulate import springs

    return springs(20 if particles is None else particles, radius=settings.radius, seed=settings.seed)


def _write_tables(system: Any, folder: Path) -> None:
    tables = {folder / f"{name}.csv": table for name, table in system._asdict().items() if table is not None}
    if taken := [path for path in tables if path.exists()]:
        raise InputError(f"{taken[0]} exists already. Choose another folder.")
    for path, table in tables.items():
        write_rows(table, path)
