"""The candidates that `auto` tries on nodes, in an order that the known labels suggest."""

from itertools import chain, zip_longest
from typing import Any

import torch
from torch import Tensor

from edgewise.graph import Graph
from edgewise.io.encoding import Schema
from edgewise.tasks import trees
from edgewise.tasks.heads import Classes
from edgewise.tasks.objective import Objective

Plan = list[dict[str, Any]]

_ALIKE = 0.3  # the correlation of neighbours' labels above which smoothing comes first
_FEW = 0.15  # the share of labelled nodes below which strong regularisation does
_BLOCKS = {"encoder": 1, "decoder": 1, "residual": "identity", "norm": "layer", "weight_decay": 1e-5}


def candidates(graph: Graph, schema: Schema, objective: Objective, known: Tensor) -> Plan:
    """Models that smooth over neighbours, and models that can set a node against them, in turn."""
    assert graph.x is not None
    dense, few = graph.x.layout == torch.strided, bool((~known.isnan()).any(1).float().mean() < _FEW)
    classes = [type(head) for head in objective.heads] == [Classes]
    smoothing, contrasting = _smoothing(few, classes), _contrasting(dense, bool(schema.edge_width))
    if dense and trees.suit(graph.x.shape[1], objective.width):
        contrasting.insert(0, {"model": "trees", "order": 2, "label_inputs": not few})
    if agreement(graph, objective, known) < _ALIKE:
        return _in_turn(contrasting, smoothing, 2 if dense else 0)
    return _in_turn(smoothing, contrasting, 3 if few else 1)


def sampled(edge_features: bool) -> Plan:
    """For a graph that is trained on samples, where few candidates can be afforded."""
    light = {"dropout": 0.2, "weight_decay": 1e-5, "lr": 0.005}
    return [
        light | {"model": "sage"},
        *[light | _BLOCKS | {"model": "gine"}] * edge_features,
        light | {"model": "gcn", "hidden": 64, "residual": "linear", "decoder": 1},
        light | _BLOCKS | {"model": "sage", "hidden": 128},
        light | {"model": "gat", "heads": 4, "attention_dropout": 0.0, "activation": "relu"},
    ]


def agreement(graph: Graph, objective: Objective, known: Tensor) -> float:
    """The correlation of the labels at an edge's two ends. With too few such edges, 1: the commoner case."""
    ideal, present = objective.ideal(known)
    centred, labelled = (ideal - objective.prior(known)) * present, present.any(1)
    edges = graph.edges.unweighted()
    edges = edges.where(labelled[edges.src] & labelled[edges.dst] & (edges.src != edges.dst))
    spread = float(edges.degree() @ centred.square().sum(1))
    return float((centred * edges.sum(centred)).sum()) / spread if len(edges) >= 40 and spread else 1.0


def _smoothing(few: bool, classes: bool) -> Plan:
    short = {"epochs": 300, "patience": 80}
    if not few:
        light = short | {"weight_decay": 5e-5, "dropout": 0.5}
        return [
            light | {"model": "gcn", "hidden": 64, "label_inputs": True, "residual": "linear", "decoder": 1},
            light | {"model": "appnp", "order": 5, "alpha": 0.2},
            light | {"model": "sage", "label_inputs": True},
            short | {"model": "gcn", "hidden": 64, "weight_decay": 5e-4},
            light | {"model": "gat", "heads": 4, "attention_dropout": 0.3, "lr": 0.01, "activation": "relu"},
        ]
    appnp = {"model": "appnp", "order": 8, "weight_decay": 5e-4, "epochs": 400}
    steady = [
        appnp | {"consistency": 1.0, "hidden": 32},
        {"model": "gcn", "hidden": 32, "weight_decay": 5e-4, "consistency": 0.5, "epochs": 400},
    ]
    return [
        *steady * classes,
        appnp | short,
        short | {"model": "gcn", "hidden": 64, "dropout": 0.7, "weight_decay": 5e-4},
        {"model": "gcnii", "layers": 8, "epochs": 400},
        short | {"model": "gat", "lr": 0.01},
    ]


def _contrasting(dense: bool, edge_features: bool) -> Plan:
    blocks = _BLOCKS | {"dropout": 0.2, "epochs": 300, "patience": 60}
    if not dense:  # thousands of words are learned by heart within a few epochs
        blocks |= {"dropout": 0.3, "lr": 0.003, "weight_decay": 1e-3}
    deep = {"layers": 8, "hidden": 32, "norm": "batch", "residual": "linear", "encoder": 0, "epochs": 500}
    on_edges = [blocks | {"model": "gine"}, blocks | {"model": "transformer", "attention_dropout": 0.1}]
    return [
        blocks | {"model": "sage", "layers": 2},
        *on_edges[:1] * edge_features,
        *[blocks | {"model": "sage"} | deep] * dense,
        blocks
        | {"model": "gcn", "hidden": 64, "layers": 3, "norm": "batch", "residual": "none", "encoder": 0},
        blocks | {"model": "sage", "label_inputs": True},
        *on_edges[1:] * edge_features,
        blocks | {"model": "sage", "aggregation": "sum"},
        blocks | {"model": "gat", "heads": 4, "attention_dropout": 0.0, "activation": "relu"},
    ]


def _in_turn(first: Plan, second: Plan, lead: int) -> Plan:
    """`lead` of the first, and then one of each by turns."""
    return [*first[:lead], *filter(None, chain(*zip_longest(second, first[lead:])))]
