"""The attention that a network pays to each edge."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np
from torch import nn

Seen = Callable[[np.ndarray, np.ndarray, np.ndarray], None]
"""Told the sources, the destinations and the mean attention over the heads."""


def attentive(net: nn.Module) -> list[nn.Module]:
    return [layer for layer in net.modules() if callable(getattr(layer, "attention", None))]


@contextmanager
def watching_attention(layers: list[nn.Module], n: int, seen: Seen) -> Iterator[None]:
    """Tell of each pass of these layers over all `n` nodes."""

    def watch(layer: Any, inputs: tuple[Any, ...]) -> None:
        x, edges = inputs[:2]
        if edges.origin is not None or edges.n_dst != n:
            return  # a piece of a graph that is too large to run whole, with other node numbers
        edges, weights = layer.attention(x, edges)
        weights = weights.flatten(1).mean(1) if weights.ndim > 1 else weights
        seen(edges.src.cpu().numpy(), edges.dst.cpu().numpy(), weights.cpu().numpy())

    with ExitStack() as hooks:
        for layer in layers:
            hooks.enter_context(layer.register_forward_pre_hook(watch))
        yield
