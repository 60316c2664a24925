"""Each named model's default settings: its paper's for Cora, where there is one."""

from typing import Any

from edgewise.settings.training import Settings

COMMON: dict[str, Any] = {
    "hidden": 64,
    "layers": 2,
    "dropout": 0.5,
    "input_dropout": 0.5,
    "scaling": "auto",
    "optimizer": "adam",
    "lr": 0.01,
    "weight_decay": 5e-4,
    "epochs": 300,
    "patience": 100,
    "monitor": "score",
}

_KIPF = {"hidden": 16, "weight_decay": 0.0, "first_decay": 5e-4, "epochs": 200}
_ATTENTION = {
    "heads": 8,
    "activation": "elu",
    "dropout": 0.6,
    "input_dropout": 0.6,
    "attention_dropout": 0.6,
    "lr": 0.005,
    "epochs": 1000,
}
_ENCODED = {"encoder": 1, "decoder": 1}

RECIPES: dict[str, dict[str, Any]] = {
    "gcn": _KIPF,
    "gat": _ATTENTION,
    "gatv2": _ATTENTION,
    "transformer": {"heads": 4, "attention_dropout": 0.3},
    "gine": {"encoder": 1},
    "graphnet": _ENCODED | {"hidden": 32, "aggregation": "mean", "residual": "identity"},
    "cheb": _KIPF | {"order": 2},
    "poly": {"order": 3},
    "spectral": {"encoder": 1, "layers": 1, "eigenvectors": 64},
    "appnp": {
        "encoder": 1,
        "layers": 1,
        "order": 10,
        "alpha": 0.1,
        "weight_decay": 5e-3,
        "layer_decay": 0.0,
        "epochs": 1000,
    },
    "gcnii": _ENCODED
    | {
        "layers": 64,
        "alpha": 0.1,
        "strength": 0.5,
        "dropout": 0.6,
        "input_dropout": 0.6,
        "layer_decay": 0.01,
        "epochs": 1500,
        "monitor": "loss",
    },
    "recurrent": {"layers": 1, "contraction": 0.9, "epochs": 150},
}


def with_recipe(settings: Settings, *, sparse: bool) -> Settings:
    """`settings` with the gaps filled from the recipe.

    The papers drop inputs from bags of words, where each word tells little. A table's few columns
    cannot be spared, so dense features are not dropped unless that is asked for.
    """
    recipe = COMMON | RECIPES.get(settings.model, {})
    if not sparse:
        recipe["input_dropout"] = 0.0
    if settings.weight_decay is not None:  # one that the user gives holds for every layer
        recipe |= {"first_decay": None, "layer_decay": None}
    return settings.filled(recipe)
