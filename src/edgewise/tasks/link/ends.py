"""A stack's rows for the ends of some pairs without a pass over the whole graph, for links and edge rows."""

import torch
from torch import Tensor

from edgewise.errors import InputError
from edgewise.graph import Graph
from edgewise.io.encoding import Schema
from edgewise.nn import GNN, LAYERS
from edgewise.sampling import NeighborLoader, WalkLoader
from edgewise.sampling.neighbors import ALL
from edgewise.sampling.prefetch import prefetched
from edgewise.settings import Settings
from edgewise.tasks import networks, sizing
from edgewise.tasks.networks import Layer, own_width


def checked(settings: Settings) -> Settings:
    """Settings with as many layers as fan-outs. Known labels skip the stack, so they allow sampling."""
    if settings.sampler == "clusters":
        raise InputError("A pair's ends may lie in two clusters. Use --sampler walks, or --fanout.")
    if not (settings.fanout or settings.sampler):
        return settings
    settings = sizing.with_fanout(settings.replace(label_inputs=None)).replace(
        label_inputs=settings.label_inputs
    )
    if settings.fanout and settings.model in LAYERS and sizing.hops_of(settings, None) is None:
        raise InputError(
            f"This {settings.model} reaches further than sampled neighbours do. Use --sampler walks."
        )
    return settings


def in_width(settings: Settings, schema: Schema) -> int:
    return networks.in_width(own_width(schema) if settings.model == "mlp" else schema.width, settings)


def sized(settings: Settings, graph: Graph, schema: Schema, out_dim: int, layer: Layer | None) -> Settings:
    """With a sampler if the whole graph would not fit, which a batch size alone does not change."""
    plain = settings.replace(label_inputs=None, batch_size=None)
    chosen = sizing.sized(plain, graph, in_width(settings, schema), out_dim, layer, walks=True)
    size = settings.batch_size or (chosen.batch_size and chosen.batch_size // 2)  # a pair has two ends
    return settings.replace(fanout=chosen.fanout, sampler=chosen.sampler, batch_size=size)


def samples(stack: GNN, settings: Settings) -> bool:
    """Whether each training step reads only the surroundings of its own pairs."""
    return bool(settings.fanout or settings.sampler or (settings.batch_size and stack.hops is not None))


def by_layers(stack: GNN, graph: Graph, settings: Settings) -> bool:
    """Whether its exact rows have to be computed a layer at a time, and can be."""
    assert graph.x is not None
    size = sizing.Size.of(graph, graph.x.shape[1], stack.stages[-1].out_dim)  # type: ignore[arg-type]
    return stack.reach is not None and sizing.need(settings, size, training=False) > sizing.room_to_predict()


def sampled(stack: GNN, graph: Graph, nodes: Tensor, settings: Settings, device: torch.device) -> Tensor:
    """A row for each of these distinct nodes, from a fresh sample of their surroundings."""
    loader: WalkLoader | NeighborLoader
    if settings.sampler == "walks":
        loader = WalkLoader(graph, nodes, len(nodes), shuffle=False)
    else:
        fanout = [0] * stack.depth if stack.reach == 0 else settings.fanout or [ALL] * stack.depth
        weighted = settings.sampler == "weighted"
        loader = NeighborLoader(graph, nodes, fanout, len(nodes), weighted=weighted, shuffle=False)
    (z,) = (stack(batch.x, batch.edges) for batch in prefetched(loader, device, stack))
    return z if len(z) == len(nodes) else z[: len(nodes)]
