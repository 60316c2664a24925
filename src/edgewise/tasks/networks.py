"""From settings to a network and its inputs."""

from collections.abc import Callable
from typing import Any

from torch import Tensor, nn

from edgewise.graph import Graph
from edgewise.graph.positions import POSITIONS
from edgewise.io.encoding import Schema
from edgewise.nn import GNN, LAYERS
from edgewise.nn.gnn import keywords
from edgewise.settings import Settings
from edgewise.sparse.features import beside

Layer = Callable[..., nn.Module]

# The settings that `GNN` takes under the same name, for itself or for its layers.
KEYWORDS = (
    "layers",
    "dropout",
    "input_dropout",
    "heads",
    "norm",
    "residual",
    "activation",
    "encoder",
    "decoder",
    "aggregation",
    "attention_dropout",
    "jumping",
    "virtual_node",
    "edge_dropout",
    "order",
    "basis",
    "eigenvectors",
    "alpha",
    "strength",
    "contraction",
    "updates",
)
# Every setting that builds or trains a network, in any task.
NETWORK_SETTINGS = (
    *(*KEYWORDS, "hidden", "positional", "positional_dim", "optimizer", "lr", "weight_decay"),
    *("first_decay", "layer_decay", "epochs", "schedule", "stop_at"),
)
_POSITIONAL_DIM = 16


def inputs(graph: Graph, settings: Settings) -> Tensor:
    """The rows that the network takes in: the encoded features, with any positional ones beside them."""
    assert graph.x is not None
    if not (dim := in_width(0, settings)):
        return graph.x
    return beside(graph.x, POSITIONS[str(settings.positional)](graph.edges, dim))


def in_width(width: int, settings: Settings) -> int:
    """The width of `inputs` for so many encoded features."""
    return width + (settings.positional_dim or _POSITIONAL_DIM) * (settings.positional in POSITIONS)


def own_width(schema: Schema) -> int:
    """How many of the features, which come first, owe nothing to the edges."""
    return schema.width - schema.positions - (schema.profile.width if schema.profile else 0)


def is_featured(schema: Schema) -> bool:
    """Whether the nodes have features beyond their type and those that are made from the edges."""
    return own_width(schema) > len(schema.types)


def reads_edge_features(settings: Settings, layer: Layer | None = None) -> bool:
    return "edge_dim" in keywords(layer or LAYERS[settings.model])


def stack(settings: Settings, layer: Layer | None, schema: Schema, in_dim: int, out_dim: int) -> GNN:
    """The `network` for edges that `schema` encodes."""
    return network(settings, layer, in_dim, out_dim, schema.edge_width, schema.kinds, schema.directed)


def network(
    settings: Settings,
    layer: Layer | None,
    in_dim: int,
    out_dim: int,
    edge_dim: int = 0,
    kinds: int = 1,
    directed: bool = False,
) -> GNN:
    """The stack that `settings` describe, of the user's own `layer` if there is one."""
    options: dict[str, Any] = {k: value for k in KEYWORDS if (value := getattr(settings, k)) is not None}
    if edge_dim and reads_edge_features(settings, layer):
        options["edge_dim"] = edge_dim
    assert settings.hidden is not None
    options |= {"kinds": kinds, "directed": directed}
    return GNN(layer or settings.model, in_dim, settings.hidden, out_dim, **options)
