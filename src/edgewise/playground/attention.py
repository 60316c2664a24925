"""The attention that a network's first layer pays to each edge."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from scipy.sparse import csr_array


@contextmanager
def recording_attention(net: Any, n: int) -> Iterator[list[csr_array]]:
    """For a pass over all `n` nodes: a matrix of destinations by sources, averaged over the heads.

    There is one for each kind of edge. There is none without attention, or if the graph is taken in pieces.
    """
    found: list[csr_array] = []

    def record(layer: Any, inputs: tuple[Any, ...]) -> None:
        if inputs[1].n_dst < n:
            return
        edges, weights = layer.attention(*inputs)
        found.append(
            csr_array((weights.mean(1).numpy(), (edges.dst.numpy(), edges.src.numpy())), shape=(n, n))
        )

    with ExitStack() as hooks:
        for layer in net.layers[0].modules() if hasattr(net, "layers") else ():
            if hasattr(layer, "attention"):
                hooks.enter_context(layer.register_forward_pre_hook(record))
        yield found
