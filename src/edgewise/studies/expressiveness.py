"""The expressivity study: which graphs can each model tell apart, beside the 1-WL test?"""

from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from typing import Any

import numpy as np
import polars as pl
import torch
from torch import Tensor, nn

from edgewise.errors import InputError, unknown
from edgewise.graph import Graph, batch, select, wl_classes
from edgewise.io.encoding import Schema
from edgewise.nn import LAYERS, Readout
from edgewise.sampling import GraphLoader
from edgewise.settings import Settings
from edgewise.settings.recipes import with_recipe
from edgewise.sparse.edges import REDUCTIONS
from edgewise.sparse.features import densified
from edgewise.studies import lookalikes, runner
from edgewise.studies.expressiveness_report import WL, Verdicts, expressed, refined
from edgewise.studies.lab import MOST_PANELS, Lab, named
from edgewise.studies.study import Study
from edgewise.tasks import networks
from edgewise.tasks.checkpoint import source_digest
from edgewise.tasks.loop import Randomness
from edgewise.tasks.networks import Layer
from edgewise.tasks.task import CUSTOM

MODELS = ("mlp", "sage", "gat", "gcn", "cheb", "sage+sum", "gin", "gin+walk")
# Without the norm, sums grow until every ReLU is linear on them, and a network only counts walks.
_SIZES = {"hidden": 32, "layers": 8, "norm": "layer", "readout": "sum"}
_USED = {*networks.KEYWORDS, *_SIZES, "model", "positional", "positional_dim", "seed", "device", "baselines"}
_IDLE = {field.name for field in fields(Settings) if field.name not in _USED or "dropout" in field.name}
# Well above the rounding of float64, and of the float32 in which positional features come.
_TOLERANCE, _TOLERANCE_WITH_POSITIONS = 1e-11, 1e-5
_CONTROLS, _BATCH_NODES = 200, 1 << 14


def expressivity(
    data: Any = None,
    models: Sequence[str | Layer] | Mapping[str, str | Layer] | None = None,
    repeats: int = 3,
    **options: Any,
) -> Study:
    """Count the pairs of different graphs to which an untrained model gives the same output.

    Args:
        data: Collections of graphs, as a list or a dict by name. Single graphs are compared with one another.
            By default, families that are known to be hard.
        models: Layers or their names. A name may go on with `+sum`, `+mean`, `+max` or `+min` for the
            aggregation, and `+walk` or `+laplacian` for positional features.
        repeats: Draws of random weights. A pair is told apart if any of them does it.
        options: Those of `Lab`. The settings of the network hold for every model.
    """
    given = options.get("model") or getattr(options.get("settings"), "model", "auto") != "auto"
    lab = Lab("graph", "gin", **options)
    lab.refuse(_IDLE, "this study trains nothing")
    if lab.recipe.target:
        raise InputError("This study reads no labels. Leave out the target.")
    if given and models is not None:
        raise InputError("Give either one model or a list of models.")
    chosen = _models(
        [lab.recipe.layer or lab.settings.model] if given else MODELS if models is None else models
    )
    lab.fill(**_SIZES)
    whole = lookalikes.classics() if data is None else _collections(named(data))
    encoded = {name: _encoded(graph) for name, graph in whole.items()}
    kept = {name: lookalikes.originals(graph) for name, graph in encoded.items()}
    for name, positions in kept.items():
        if len(positions) < 2:
            raise InputError(f"The graphs of {name} are all one graph, up to the order of their nodes.")
    graphs = {name: select(graph, kept[name]) for name, graph in encoded.items()}
    layers = {label: layer for label, (layer, _) in chosen.items() if layer}
    cases = [{"dataset": n, "label": label, "values": v} for n in graphs for label, (_, v) in chosen.items()]
    identity = {label: source_digest(layer) for label, layer in layers.items()}
    rows = lab.run(_told_apart, graphs, cases, repeats, identity, layers)
    verdicts = {
        name: Verdicts(
            graph, kept[name], whole[name], wl_classes(graph), [r for r in rows if r["dataset"] == name]
        )
        for name, graph in graphs.items()
    }
    return lab.saved(expressed(verdicts, lab.settings, repeats), intervals=False)


def _models(models: Any) -> dict[str, tuple[Layer | None, runner.Row]]:
    """The layer, if it is the user's own, and the settings of each model by its label."""
    if not isinstance(models, Mapping):
        listed = dict.fromkeys([models] if isinstance(models, str) or callable(models) else models)
        labels = [m if isinstance(m, str) else getattr(m, "__name__", CUSTOM) for m in listed]
        numbered = (f"{label} ({k + 1})" if label in labels[:k] else label for k, label in enumerate(labels))
        models = dict(zip(numbered, listed, strict=True))
    if not models or {WL, "dataset", "graph", "id"} & set(models):
        raise InputError(f"Give at least one model, and call none of them {WL}, dataset, graph or id.")
    chosen: dict[str, tuple[Layer | None, runner.Row]] = {}
    extras = dict.fromkeys(REDUCTIONS, "aggregation") | dict.fromkeys(("walk", "laplacian"), "positional")
    for label, model in models.items():
        name, *words = [CUSTOM] if callable(model) else map(str.strip, model.lower().split("+"))
        if not callable(model) and (name not in LAYERS or name == "spectral"):
            raise unknown("layer for collections", name, (each for each in LAYERS if each != "spectral"))
        for word in set(words) - set(extras):
            raise unknown("addition to a model", word, extras)
        chosen[str(label)] = (
            model if callable(model) else None,
            {"model": name} | {extras[w]: w for w in words},
        )
    return chosen


def _collections(graphs: dict[str, Graph]) -> dict[str, Graph]:
    singles = {name: graph for name, graph in graphs.items() if graph.offsets is None}
    collections = {name: graph for name, graph in graphs.items() if name not in singles}
    if len(singles) == 1:
        raise InputError(
            f"{next(iter(singles))} is one graph, and this study compares graphs. Give another, or name the "
            "column that tells them apart with --graph-id, or that of the molecules with --smiles."
        )
    if singles:
        try:
            joined = batch([graph.replace(ids=None, graph_columns=None) for graph in singles.values()])
        except (pl.exceptions.PolarsError, InputError) as error:
            raise InputError(
                f"To be compared, {', '.join(singles)} need the same features and weights, or none. "
                "Save them with the same columns."
            ) from error
        collections["the given graphs"] = joined.replace(graph_columns=pl.DataFrame({"file": list(singles)}))
    return named(collections, MOST_PANELS)


def _encoded(collection: Graph) -> Graph:
    """With the features that it came with, or else a constant: degrees would do a model's work for it."""
    schema = Schema.fit(collection, exclude=collection.target, level="graph")
    graph: Any = schema.apply(collection)
    x = torch.ones(graph.n_nodes, 1) if schema.structural else densified(graph.x)
    return Graph(graph.edges, x, offsets=graph.offsets)


def _told_apart(shared: Any, dataset: str, label: str, values: runner.Row, repeat: int) -> runner.Row:
    """A number for each graph, the same for two whose outputs agree."""
    graphs, recipe, layers = shared
    graph, settings = graphs[dataset], with_recipe(recipe.settings.replace(**values), sparse=False)
    edges, seed, hidden = graph.edges, recipe.seed(repeat), settings.hidden or 1
    edge_width = 0 if edges.features is None else edges.features.shape[1]
    kinds = 1 if edges.kind is None else int(edges.kind.numpy().max(initial=0)) + 1
    width = networks.in_width(graph.x.shape[1], settings)
    with Randomness(seed)(), torch.no_grad():
        stack = networks.network(settings, layers.get(label), width, hidden, edge_width, kinds)
        parts = nn.ModuleList([stack, Readout(str(settings.readout), hidden)]).double().eval()
        for parameter in parts.parameters():
            if parameter.ndim < 2:  # without biases, a constant input stays on one line through every ReLU
                parameter.add_(torch.randn_like(parameter) / 2)
        outputs = _outputs(parts, graph, settings)
        some = np.random.default_rng(seed).permutation(graph.n_graphs)[:_CONTROLS]
        again = _outputs(parts, _renumbered(select(graph, some), seed), settings)
    if not np.isfinite(outputs).all():
        raise InputError(f"The outputs of {label} on {dataset} are not finite. Try fewer --layers.")
    tolerance = _TOLERANCE_WITH_POSITIONS if width > graph.x.shape[1] else _TOLERANCE
    unsteady = (np.abs(again - outputs[some]) > tolerance).any(1).mean()
    return {"classes": close_rows(outputs, tolerance).tolist(), "unsteady": float(unsteady)}


def close_rows(rows: np.ndarray, tolerance: float) -> np.ndarray:
    """A number for each row, the same for those that no column parts by a gap of more than `tolerance`."""
    classes = np.zeros(len(rows), np.int64)
    for column in rows.T:
        order = np.lexsort((column, classes))
        parted = (np.diff(classes[order]) != 0) | (np.diff(column[order]) > tolerance)
        classes[order] = np.append(0, parted.cumsum())
    return refined([classes])


def _outputs(parts: Any, graph: Graph, settings: Settings) -> np.ndarray:
    """A row for each graph, on a scale where a gap is relative to the row's size, as rounding is."""
    stack, readout = parts.to(settings.device)
    graph = graph.with_features(networks.inputs(graph, settings))
    size = max(_BATCH_NODES * graph.n_graphs // max(graph.n_nodes, 1), 1)
    batches: Any = GraphLoader(graph, batch_size=size, device=settings.device)
    rows: Tensor = torch.cat([readout(stack(each.x.double(), each.edges), each.edges) for each in batches])
    scale = 1 + rows.abs().amax(1, keepdim=True)
    return torch.cat([scale.log(), rows / scale], 1).cpu().numpy()


def _renumbered(collection: Graph, seed: int) -> Graph:
    """The same graphs, with the nodes of each in another order."""
    owner = collection.edges.pooling().dst.numpy()
    old = np.lexsort((np.random.default_rng(seed).random(len(owner)), owner))
    new, rows, x = np.argsort(old), collection.rows, collection.x
    assert x is not None
    return collection.replace(structure=replace(rows, src=new[rows.src], dst=new[rows.dst]).exact(), x=x[old])
