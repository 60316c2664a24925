"""The default settings of models of graphs, and the candidates that `auto` tries."""

from typing import Any

import numpy as np

from edgewise.io.encoding import Schema
from edgewise.settings import Settings

_COMMON: dict[str, Any] = {
    "hidden": 64,
    "layers": 4,
    "decoder": 2,
    "readout": "sum",
    "norm": "batch",
    "residual": "identity",
    "dropout": 0.1,
    "input_dropout": 0.0,
    "optimizer": "adamw",
    "lr": 0.003,
    "weight_decay": 0.01,
    "schedule": "cosine",
    "monitor": "score",
}
_ATTENTION = {"heads": 4, "attention_dropout": 0.0}
_OWN: dict[str, dict[str, Any]] = {
    "mlp": {"layers": 2, "residual": "none"},
    "gin": {"layers": 5},
    "gat": _ATTENTION,
    "gatv2": _ATTENTION,
    "transformer": _ATTENTION,
    "appnp": {"layers": 1},
    "recurrent": {"layers": 1},
    "gcnii": {"layers": 8},
}


def with_graph_recipe(settings: Settings, graphs: int) -> Settings:
    """`settings` with the gaps filled. More graphs get larger batches and fewer epochs."""
    epochs = int(np.clip(2600 / graphs**0.5, 25, 100))
    sizes = {"batch_size": 32 if graphs < 2000 else 128, "epochs": epochs}
    settings = settings.filled(_COMMON | _OWN.get(settings.model, {}) | sizes)
    return settings.filled({"patience": settings.epochs})  # the schedule's last epochs are often its best


def candidates(schema: Schema, trees: bool) -> list[dict[str, Any]]:
    main = {"model": "gine" if schema.edge_width else "gin"}
    return [
        {"model": "wl"},
        main,
        *[{"model": "trees", "order": 2}] * trees,
        {"model": "wl", "order": 1},
        {"model": "sage", "readout": "mean", "layers": 3, "dropout": 0.3},
        main | {"virtual_node": True, "readout": "mean", "layers": 3},
    ]
