"""Whether a network fits in memory with the whole graph, and the batches to train on if it does not."""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

from edgewise.errors import InputError
from edgewise.graph import Graph
from edgewise.nn import LAYERS
from edgewise.settings import Settings
from edgewise.tasks import circumstances, ranks
from edgewise.tasks.networks import Layer, reads_edge_features
from edgewise.tasks.task import CUSTOM

BATCH = 1024
_BATCHES, _WALKED = (
    (BATCH, 512, 256, 128, 64),
    32,
)  # the sizes to choose from, and the nodes of a seed's walks
_USABLE = 0.75  # of the memory: the libraries, the tables and the labels take the rest
_PREDICTING = 2e9  # the most that a prediction takes on the CPU, unless it is given `memory`
# Bytes for each edge, as measured: the weights, the transpose, the blocks, and the sorts that make them.
_PER_EDGE, _NORMALISING, _BY_KIND = 72, 24, 16
_NORMALISED = ("gcn", "gcnii", "appnp", "cheb", "poly", "spectral", "recurrent")
_FANOUTS = {1: (25,), 2: (15, 10), 3: (10, 10, 5)}
_STEPS, _FEWEST_EPOCHS = 2000, 5


class Size(NamedTuple):
    """What a pass of a network covers."""

    nodes: int
    edges: int
    in_dim: int
    out_dim: int
    edge_dim: int = 0
    kinds: int = 1

    @classmethod
    def of(cls, graph: Graph, in_dim: int, out_dim: int) -> "Size":
        dense = graph.x is None or not graph.x.is_sparse_csr
        stored = in_dim if dense else math.ceil(3 * len(graph.x.values()) / max(graph.n_nodes, 1))  # type: ignore[union-attr]
        edges = graph.edges
        edge_dim = 0 if edges.features is None else edges.features.shape[1]
        kinds = 1 if edges.kind is None or not len(edges) else int(edges.kind.max()) + 1
        return cls(graph.n_nodes, len(edges), stored, out_dim, edge_dim, kinds)


def room() -> float:
    """The bytes that a network's passes may take."""
    return _USABLE * circumstances.current().free


def room_to_predict() -> float:
    settings = circumstances.current().settings
    return room() if settings.memory or settings.device != "cpu" else min(room(), _PREDICTING)


def need(settings: Settings, size: Size, training: bool) -> float:
    """An estimate of the bytes that one pass takes. Training keeps every layer's rows for the gradients."""
    s: Any = settings
    hidden, terms = s.hidden or 0, 1 + (s.order or 0) * (s.model in ("cheb", "poly"))
    kept = 2 * terms + (s.norm not in (None, "none")) + (s.residual not in (None, "none"))
    stages = (s.layers or 1) + (s.encoder or 0) + (s.decoder or 0)
    held = stages if training or s.jumping not in (None, "none") else 1
    per_node = size.in_dim + hidden * kept * held + size.out_dim * (4 if training else 2)
    in_layer = 3 * (s.heads or 0) + 5 * hidden * (s.model == "graphnet")
    reads = s.model == CUSTOM or (s.model in LAYERS and reads_edge_features(settings))
    per_edge = size.edge_dim * (4 if reads else 1) + in_layer * (s.layers if training else 1)
    indices = _PER_EDGE + _NORMALISING * (s.model in _NORMALISED) + _BY_KIND * (size.kinds > 1)
    # Each further kind of edge has a layer of its own. R-GCN's maps only the nodes that send that kind.
    by_kind = min(size.nodes * (size.kinds - 1), size.edges if s.model == "rgcn" else math.inf)
    by_kind *= hidden * max((s.layers or 1) - 1, 1) * (training and s.model != "mlp")
    return 4 * (size.nodes * per_node + by_kind) + size.edges * (indices + 4 * per_edge)


def is_sampled(settings: Settings) -> bool:
    return bool(settings.batch_size) or _has_sampler(settings)


def _has_sampler(settings: Settings) -> bool:
    return bool(settings.fanout or settings.sampler)


def hops_of(settings: Settings, layer: Layer | None) -> int | None:
    """How far each layer reaches, if blocks can serve it."""
    make = LAYERS.get(settings.model, layer)
    return None if settings.virtual_node else getattr(getattr(make, "func", make), "hops", None)


def fanout_for(layers: int) -> tuple[int, ...]:
    return _FANOUTS.get(layers, (3,) * layers)


def with_fanout(settings: Settings) -> Settings:
    """Settings that ask for batches, with as many layers as fan-outs."""
    if settings.label_inputs or settings.consistency:
        raise InputError("Label inputs and consistency need the whole graph, so they cannot be sampled.")
    if settings.model == "spectral":
        raise InputError("A spectral layer belongs to one graph, so it cannot be trained on samples.")
    if not settings.fanout:
        if settings.sampler in ("neighbors", "weighted"):
            return settings.replace(fanout=fanout_for(settings.layers or 2), layers=settings.layers or 2)
        return settings
    if settings.sampler in ("clusters", "walks"):
        raise InputError(f"The sampler `{settings.sampler}` takes no fan-out. Leave one of them out.")
    if settings.layers not in (None, len(settings.fanout)):
        raise InputError(f"{settings.layers} layers need as many fan-outs, not {len(settings.fanout)}.")
    return settings.replace(layers=len(settings.fanout))


def sized(
    settings: Settings,
    graph: Graph,
    in_dim: int,
    out_dim: int,
    layer: Layer | None = None,
    walks: bool = False,
) -> Settings:
    """Completed `settings`, with batches if the whole graph would not fit or the fit is distributed.

    Layers that blocks cannot serve get random-walk subgraphs if the task has those (`walks`).
    """
    size, hops = Size.of(graph, in_dim, out_dim), hops_of(settings, layer)
    whole = need(settings, size, training=True)
    roomy = whole <= room() and ranks.place()[1] == 1
    # A batch size alone keeps every neighbour, which takes blocks, and nearly the whole graph's memory.
    if _has_sampler(settings) or (roomy and (hops is not None or not settings.batch_size)):
        return settings
    if settings.label_inputs or settings.consistency or settings.model == "spectral":
        what = "This model trains on the whole graph alone"
        if ranks.place()[1] > 1:
            raise InputError(f"{what}, so its fit cannot be distributed. Choose another, such as sage.")
        raise InputError(
            f"{what}, which takes about {whole / _USABLE / 1e9:.2g} GB. Allow that with --memory, "
            "or choose a model that trains on samples, such as sage."
        )
    assert settings.layers is not None
    fanout = (0,) * settings.layers if hops == 0 else _FANOUTS.get(settings.layers) if hops else None
    if fanout is None and not walks:
        return settings
    # The next batch is sampled while one is in use.
    fitting = (seeds for seeds in _BATCHES if 2 * _batch_need(settings, size, fanout, seeds) <= room())
    batch = settings.batch_size or next(fitting, _BATCHES[-1])
    return settings.replace(fanout=fanout, batch_size=batch, sampler=None if fanout else "walks")


def _batch_need(settings: Settings, size: Size, fanout: tuple[int, ...] | None, seeds: int) -> float:
    """The bytes of a training step on so many seeds, with sampled neighbours or else with walks."""
    if fanout is None:
        return need(settings, size._replace(nodes=_WALKED * seeds, edges=_WALKED * seeds), training=True)
    inner = outer = seeds
    edges = 0
    for most in reversed(fanout):
        drawn = min(outer * most, size.edges)
        # Draws fall on nodes that the batch has already, and more often as it covers more of the graph.
        new = max(size.nodes - outer, 0) * -math.expm1(-drawn / max(size.nodes, 1))
        inner, outer, edges = outer, outer + round(new), edges + drawn
    if settings.encoder:
        inner = outer
    # The last hop's nodes pass through no layer: they have their inputs and at most one map of them.
    unlayered = 4 * (outer - inner) * (size.in_dim + (settings.hidden or 0))
    return unlayered + need(settings, size._replace(nodes=inner, edges=edges), training=True)


def shortened(given: Settings, settings: Settings, rows: int) -> Settings:
    """A recipe counts on one step an epoch. Where `sized` made that many steps, fewer epochs do."""
    if _has_sampler(given) or not _has_sampler(settings):
        return settings
    if not settings.batch_size or not settings.epochs or not settings.lr:
        return settings
    steps = math.ceil(rows / settings.batch_size)
    epochs = min(settings.epochs, max(math.ceil(_STEPS / max(steps, 1)), _FEWEST_EPOCHS))
    patience = settings.patience and max(settings.patience * epochs // settings.epochs, 3)
    return settings.replace(epochs=given.epochs or epochs, patience=given.patience or patience)


def trained(members: Iterable[Settings]) -> str:
    """A line on how the networks among a blend's members were trained, if it has any."""
    ways = dict.fromkeys(describe(each) for each in members if each.layers)
    return f"\ntrained {', and '.join(ways)}" * bool(ways)


def describe(settings: Settings) -> str:
    """How a network was trained, to end a sentence."""
    if not is_sampled(settings):
        return "on the whole graph"
    if settings.fanout and not any(settings.fanout):
        return f"on batches of {settings.batch_size or BATCH:,}"
    parts = {"clusters": "in clusters", "walks": "with random walks from them"}.get(settings.sampler or "")
    if parts is None:
        fanout = ",".join(map(str, settings.fanout or ()))
        parts = f"with sampled neighbours (fan-out {fanout})" if fanout else "with all their neighbours"
    return f"on batches of {settings.batch_size or BATCH:,} {parts}"
