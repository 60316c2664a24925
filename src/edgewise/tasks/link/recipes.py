"""Each link model's default settings, and the candidates of `auto`."""

from dataclasses import fields
from typing import Any

import torch

from edgewise.errors import InputError, unknown
from edgewise.nn import LAYERS
from edgewise.settings import Settings
from edgewise.settings.recipes import COMMON, RECIPES
from edgewise.tasks.link import ends
from edgewise.tasks.link.scorers import RULES
from edgewise.tasks.link.view import Scene
from edgewise.tasks.task import CUSTOM

_AUTOENCODER = COMMON | {"hidden": 32, "dropout": 0.0, "lr": 0.02, "weight_decay": 0.0}
_DECODED = {"lr": 0.005, "weight_decay": 1e-4, "epochs": 40, "patience": 10, "monitor": "score"}
_OWN: dict[str, dict[str, Any]] = {
    "gae": _AUTOENCODER | {"epochs": 200},
    "vgae": _AUTOENCODER | {"epochs": 400},
    "heuristics": _DECODED
    | {"hidden": 64, "dropout": 0.0, "lr": 0.01, "weight_decay": 0.0, "optimizer": "adam"},
    "ncn": COMMON | _DECODED,
}
_FOR_ALL = {"model", "seed", "scaling"}
_TRAINING = {"hidden", "dropout", "optimizer", "lr", "weight_decay", "schedule", "monitor"}
_TRAINING |= {"epochs", "stop_at", "patience", "batch_size"}
_OF_LABELS = {"label_inputs", "consistency", "target_kind"}


def usable(model: str) -> set[str]:
    """The settings that this model has a use for."""
    if model in RULES:
        return _FOR_ALL | ({"alpha"} if model == "popularity" else set())
    if model == "heuristics":
        return _FOR_ALL | _TRAINING
    return {field.name for field in fields(Settings)} - _OF_LABELS


def completed(settings: Settings, scene: Scene, custom: bool) -> Settings:
    """`settings` with the gaps filled from the model's recipe."""
    model = settings.model
    if model == "spectral":
        raise InputError(
            "A spectral layer belongs to one graph, and a link fit hides other links at each step. "
            "Use --model cheb, which filters the same spectrum on any graph."
        )
    if model not in (*_OWN, *RULES, *LAYERS) and not (model == CUSTOM and custom):
        raise unknown("link model", model, ["auto", *_OWN, *RULES, *LAYERS])
    if idle := sorted(settings.to_dict().keys() - usable(model)):
        raise InputError(f"The link model {model} has no use for `{idle[0]}`. Leave it out.")
    if model == "adamic-adar" and scene.links.bipartite:
        raise InputError("Nodes of two types have no common neighbours. Use --model item-item.")
    if model == "item-item" and not scene.links.bipartite:
        raise InputError("item-item needs two types of node. Add --bipartite, or use --model adamic-adar.")
    if model == "popularity" and settings.alpha and scene.links.time is None:
        raise InputError("`alpha` is the half-life of popularity, which needs a split by time.")
    if model == "mlp" and not scene.content.any():
        raise InputError("mlp reads no edge, so it needs node features. Give them with --nodes.")
    if model in RULES:
        return settings
    shape = {k: v for k, v in RECIPES.get(model, {}).items() if k not in _TRAINING and "decay" not in k}
    recipe = _OWN.get(model, _OWN["ncn"] | shape)
    if "input_dropout" in recipe and scene.own.layout == torch.strided:
        recipe = recipe | {"input_dropout": 0.0}
    return ends.checked(settings).filled(recipe)


def portfolio(settings: Settings) -> list[dict[str, Any]]:
    """The most promising first. Blocks of sampled neighbours cannot serve APPNP."""
    blocks = settings.fanout or settings.sampler in ("neighbors", "weighted")
    return [
        {"model": "heuristics"},
        {"model": "ncn"},
        *[{"model": "appnp", "hidden": 128, "order": 4}] * (not blocks),
        {"model": "gae", "hidden": 128, "activation": "tanh", "lr": 0.01, "edge_dropout": 0.2},
        {"model": "sage"},
    ]
