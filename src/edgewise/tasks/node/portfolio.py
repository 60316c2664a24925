"""The candidates that `auto` tries on nodes, in an order that the training rows suggest."""

from typing import Any

import torch
from torch import Tensor

from edgewise.graph import Graph
from edgewise.io.encoding import Schema
from edgewise.tasks.objective import Objective


def candidates(graph: Graph, schema: Schema, objective: Objective, known: Tensor) -> list[dict[str, Any]]:
    assert graph.x is not None and known is not None and torch
    return [
        {"model": "gcn", "hidden": 64},
        {"model": "sage"},
        {"model": "sage", "label_inputs": True},
        {"model": "trees", "order": 2, "label_inputs": True},
    ]
