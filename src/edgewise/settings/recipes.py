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

RECIPES: dict[str, dict[str, Any]] = {
    "gcn": {"hidden": 16, "weight_decay": 0.0, "first_decay": 5e-4, "epochs": 200},
    "gat": {
        "heads": 8,
        "activation": "elu",
        "dropout": 0.6,
        "input_dropout": 0.6,
        "attention_dropout": 0.6,
        "lr": 0.005,
        "epochs": 1000,
    },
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
