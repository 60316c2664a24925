"""The settings that the page offers. Their types, help and defaults come from `Settings` and the recipes."""

import inspect
import re
from collections.abc import Mapping
from dataclasses import fields
from typing import Any, get_args

from edgewise.errors import InputError, unknown
from edgewise.nn import GNN, LAYERS
from edgewise.nn.gnn import keywords
from edgewise.nn.graphnet import UPDATES
from edgewise.settings import Settings
from edgewise.settings.recipes import with_recipe
from edgewise.tasks.graphs.recipes import with_graph_recipe

MAIN = ("layers", "hidden", "aggregation", "updates", "heads", "order", "readout")
MORE = (
    *("epochs", "patience", "lr", "dropout", "optimizer", "activation", "norm", "residual", "jumping"),
    *("virtual_node", "seed", "baselines"),
)
LIMITS = {"layers": 64, "hidden": 512, "heads": 16, "order": 32, "epochs": 2000}
_QUICK_BASELINES = 20_000
_OF_LAYERS = ("aggregation", "updates", "heads", "order")
_WHEN_UNSET = {"norm": "none", "residual": "none", "jumping": "none"}


def describe(task: str, rows: int) -> dict[str, Any]:
    """Each control, and for each model the defaults of those controls that it has a use for.

    On many rows the baselines take far longer than a quick look at a model, so they start switched off.
    """
    helps = dict(re.findall(r"^\s+(\w+): (.+)$", Settings.__doc__ or "", re.MULTILINE))
    kinds: dict[str, Any] = {field.name: (*get_args(field.type), field.type)[0] for field in fields(Settings)}
    controls = [
        {
            "name": name,
            "help": helps.get(name, "").replace("`", ""),
            "type": _control_type(name, kinds[name]),
            "choices": UPDATES if name == "updates" else get_args(kinds[name]),
            "most": LIMITS.get(name),
            "main": name in MAIN,
        }
        for name in (*MAIN, *MORE)
    ]
    models = [model for model in LAYERS if (task, model) != ("graph", "spectral")]
    return {
        "controls": controls,
        "models": {model: _defaults(model, task, rows) for model in models},
        "start": {"model": "gin" if task == "graph" else "gcn", "baselines": rows <= _QUICK_BASELINES},
    }


def settings_of(values: Mapping[str, Any]) -> Settings:
    """The page's choices, checked against its limits."""
    for name in values.keys() - {"model", *MAIN, *MORE}:
        raise unknown("control", name, ["model", *MAIN, *MORE])
    settings = Settings(model="gcn").replace(**values)
    if settings.model not in LAYERS:
        raise unknown("model", settings.model, LAYERS)
    for name, most in LIMITS.items():
        if (getattr(settings, name) or 0) > most:
            raise InputError(f"In the playground, {name} is {most:,} at most. For more, use `edgewise fit`.")
    return settings


def _control_type(name: str, kind: Any) -> str:
    """`several` or `one` of some choices, or else the name of a plain type."""
    return "several" if name == "updates" else "one" if get_args(kind) else kind.__name__


def _defaults(model: str, task: str, graphs: int) -> dict[str, Any]:
    settings = Settings(model=model)
    settings = with_recipe(with_graph_recipe(settings, graphs) if task == "graph" else settings, sparse=False)
    own = {**inspect.signature(GNN).parameters, **inspect.signature(LAYERS[model]).parameters}
    # The recipe for graphs runs its whole schedule, however long that is.
    idle = {*_OF_LAYERS, "patience" if task == "graph" else "readout"} - set(keywords(LAYERS[model]))
    values = {name: getattr(settings, name) for name in (*MAIN, *MORE) if name not in idle}
    return {
        name: (_WHEN_UNSET.get(name) or own[name].default) if value is None else value
        for name, value in values.items()
    }
