"""`edgewise study`: many trainings, one table and one figure."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from cyclopts import App, Group, Parameter

from edgewise.cli.options import (
    NO_FLAGS,
    NO_READING,
    Config,
    Flags,
    Json,
    Output,
    Reading,
    Switch,
    of_tasks,
    settings_and_target,
)
from edgewise.cli.outputs import check_outputs, noted, show, wrote
from edgewise.errors import InputError
from edgewise.settings import ReadOptions

app = App(name="study", help="Run many trainings, and draw what they show.")
_GENERATING = "factors", "expressivity"  # without data, they make their own graphs
_FILES = "results.csv", "figure.png", "report.html"


@Parameter(name="*", group=Group("Every study", sort_key=0))
@dataclass(frozen=True, kw_only=True)
class Common:
    """
    Attributes:
        output: The folder for results.csv, figure.png and report.html. An interrupted study goes on from it.
        target: The column to predict. Data with its own labels needs none.
        workers: Processes. By default, one for each core.
    """

    output: Output
    target: str | None = None
    workers: int | None = None
    config: Config = None
    json: Json = False


Percent = Annotated[str | None, Parameter(allow_leading_hyphen=True)]
Assignments = Annotated[tuple[str, ...], Parameter(negative_iterable=())]


@app.command
def perturb(
    *data: str,
    common: Common,
    percent: Percent = None,
    repeats: int | None = None,
    change: Literal["edges", "rewire", "features"] = "edges",
    test_only: Switch = False,
    detail: Switch = False,
    flags: Annotated[Flags, of_tasks("node", "graph")] = NO_FLAGS,
    reading: Reading = NO_READING,
) -> None:
    """Remove or add edges at random, and see how much the model owes to the graph.

    Args:
        data: One or more edge tables, graph files, folders, or names such as `cora`.
        percent: The changes, such as -80,-40,0,40. Negative ones remove. By default -100 to 100 in tens.
        repeats: Trainings at each level: 10 by default.
        change: Instead of removing or adding edges, rewire them and keep every degree, or give nodes one
            another's features.
        test_only: Train on the unchanged graph, and change only the one that the model is tested on.
        detail: Also find the score by degree, the epochs to converge, the attention that new edges get, and
            the levels between which a point is lost.
    """
    own = {"percent": _percent(percent), "change": change, "test_only": test_only, "detail": detail}
    _study("perturb", data, common, flags, reading, repeats=repeats, **own)


@app.command
def factors(
    *data: str,
    common: Common,
    vary: Assignments = (),
    base: Assignments = (),
    percent: Percent = None,
    repeats: int | None = None,
    flags: Annotated[Flags, of_tasks("node")] = NO_FLAGS,
    reading: Reading = NO_READING,
) -> None:
    """On generated graphs, find what makes a model sensitive to removed and added edges.

    Args:
        data: A graph of yours, for the generated ones to resemble. It may be left out.
        vary: A factor and its values, such as homophily=0.5,0.9. Give it again for another. By default all:
            features, information, classes, skew, homophily, nodes and degree.
        base: A factor and the value that it keeps while the others vary, such as nodes=500.
        percent: The changes of the edges: -50,50 by default. Negative ones remove.
        repeats: Graphs of each kind: 10 by default.
    """
    kept = {
        name: values[0] if len(values) == 1 else values for name, values in _assigned("base", base).items()
    }
    own = {"vary": _assigned("vary", vary) or None, "base": kept, "percent": _percent(percent)}
    _study("factors", data, common, flags, reading, repeats=repeats, **own)


@app.command
def depth(
    *data: str,
    common: Common,
    depths: str | None = None,
    stacks: str | None = None,
    repeats: int | None = None,
    flags: Annotated[Flags, of_tasks("node", "graph")] = NO_FLAGS,
    reading: Reading = NO_READING,
) -> None:
    """See what more layers do to the score and to over-smoothing, in four kinds of stack.

    Args:
        data: One or more edge tables, graph files, folders, or names such as `cora`.
        depths: The numbers of layers: 1,2,3,4,8,16 by default.
        stacks: Some of plain,residual,jumping,virtual. By default all.
        repeats: Trainings of each stack at each depth: 5 by default.
    """
    own = {"depths": depths and list(map(_value, _listed(depths))), "stacks": stacks and _listed(stacks)}
    _study("depth", data, common, flags, reading, repeats=repeats, **own)


@app.command
def design(
    *data: str,
    common: Common,
    vary: Assignments = (),
    designs: int | None = None,
    repeats: int | None = None,
    flags: Annotated[Flags, of_tasks("node", "graph")] = NO_FLAGS,
    reading: Reading = NO_READING,
) -> None:
    """See what width, depth, aggregation, optimiser and updates do to the score.

    Args:
        data: One or more edge tables, graph files, folders, or names such as `cora`.
        vary: Instead of those five, a setting and its values, such as hidden=16,64 or updates=node,node+edge.
            Give it again for another.
        designs: The most combinations to train: 60 by default.
        repeats: Trainings of each: 2 by default.
    """
    own = {"vary": _assigned("vary", vary) or None, "designs": designs}
    _study("design", data, common, flags, reading, repeats=repeats, **own)


@app.command
def expressivity(
    *data: str,
    common: Common,
    models: str | None = None,
    repeats: int | None = None,
    flags: Annotated[Flags, of_tasks("graph")] = NO_FLAGS,
    reading: Reading = NO_READING,
) -> None:
    """Find the graphs that each model, and the 1-WL test, cannot tell apart.

    Args:
        data: Collections of graphs, or single graphs to compare. By default, families known to be hard.
        models: Layers, such as gcn,sage+max,gin+walk. After a + comes an aggregation or positional features.
        repeats: Draws of random weights: 3 by default.
    """
    own = {"models": models and _listed(models), "repeats": repeats}
    _study("expressivity", data, common, flags, reading, **own)


def _study(
    name: str,
    data: Sequence[str],
    common: Common,
    flags: Flags,
    reading: ReadOptions,
    **own: Any,
) -> None:
    """Run a study. Those of its `own` arguments that are None keep their default."""
    settings, target = settings_and_target(flags, common.config, common.target, model="")
    if not data and (name not in _GENERATING or reading != NO_READING):
        raise InputError(f"Say which data to study, as in: edgewise study {name} DATA -o study")
    files = [common.output / file for file in (*_FILES, "groups.csv")]
    check_outputs(reading, common.config, *data, files=files, folder=common.output)
    from edgewise import io, studies

    study = getattr(studies, name)(
        [noted(io.read(each, reading)) for each in data] or None,
        **{key: value for key, value in own.items() if value not in (None, "")},
        output=common.output,
        target=target,
        workers=common.workers,
        model=settings.model or None,
        settings=settings.replace(model=settings.model or "auto"),
        progress=True,
    )
    show(study, common.json)
    wrote(", ".join([*_FILES, *(f"{table}.csv" for table in study.tables)]), common.output)


def _listed(text: str) -> list[str]:
    return [part.strip() for part in text.replace("−", "-").split(",") if part.strip()]


def _percent(text: str | None) -> list[float] | None:
    try:
        return [float(part.strip(" %")) for part in _listed(text)] if text else None
    except ValueError as error:
        raise InputError(
            f"--percent takes numbers between commas, such as -40,0,40, not {text!r}."
        ) from error


def _assigned(flag: str, texts: Sequence[str]) -> dict[str, list[Any]]:
    assigned: dict[str, list[Any]] = {}
    for text in texts:
        name, _, values = text.partition("=")
        if not values or "=" in values:
            raise InputError(
                f"Each --{flag} takes one NAME=VALUES, with commas between the values, not {text!r}."
            )
        assigned.setdefault(name.strip().replace("-", "_"), []).extend(map(_value, _listed(values)))
    return assigned


def _value(text: str) -> Any:
    """A number, true or false, or else a word, in which `+` stands for the comma of a list."""
    for kind in int, float, json.loads:
        try:
            return kind(text.lower())
        except ValueError:
            continue
    return text.replace("+", ",")
