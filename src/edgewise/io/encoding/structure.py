"""Features from the edges alone, for nodes that have no others."""

import numpy as np
import polars as pl
import torch

from edgewise.graph import Graph, parts
from edgewise.io.encoding.columns import hashes
from edgewise.io.tables.kinds import labels
from edgewise.sparse import Edges

DEGREE_STEPS = (1, 2, 3, 4, 5, 6, 8, 12, 16, 32, 64)
PROFILE_WIDTH = 4 + len(DEGREE_STEPS) + 1
POSITIONS = 128
POSITION_CELLS = 2**25


def degree_profile(graph: Graph) -> np.ndarray:
    """The log degree, its mean, maximum and minimum among the neighbours, and the degree's band."""
    edges = graph.edges.with_weight(None)
    degree = edges.degree().float().cpu()
    own = degree.log1p()[:, None].to(edges.device)
    around = (torch.cat([e.mean(own), e.max(own), e.min(own)], 1).cpu() for e in parts.edge_blocks(edges))
    profile = torch.cat([own.cpu(), torch.cat(list(around))], 1).numpy()
    bands = np.eye(len(DEGREE_STEPS) + 1, dtype=np.float32)

    def with_bands(rows: np.ndarray, degrees: np.ndarray) -> np.ndarray:
        return np.hstack([rows, bands[np.digitize(degrees, DEGREE_STEPS)]])

    return parts.by_parts(with_bands, profile, degree.numpy(), width=PROFILE_WIDTH)


def position_width(graph: Graph) -> int:
    """Graphs of a collection share no nodes, so a position in one says nothing about another."""
    if graph.offsets is not None:
        return 0
    return POSITIONS if graph.n_nodes * POSITIONS <= POSITION_CELLS else POSITIONS // 4


def positions(graph: Graph, width: int) -> torch.Tensor:
    """Where each node lies: random signs drawn from the ids, averaged over walks of two to four steps.

    Nearby nodes get similar rows. The signs depend on a node's id alone, so known nodes keep their place
    when the graph grows, and a new node lands among its neighbours.
    """
    edges = graph.edges.with_weight(None)
    walked = _averaged(edges, parts.by_parts(lambda seeds: _signs(seeds, width), _seeds(graph), width=width))
    total = parts.by_parts(np.zeros_like, walked)
    for _ in range(3):
        walked = _averaged(edges, walked)
        for span in parts.spans(*total.shape):
            total[span] += _of_length(walked[span], 1)
    return torch.from_numpy(parts.by_parts(lambda rows: _of_length(rows, width**0.5 / 2), total))


def _averaged(edges: Edges, x: np.ndarray) -> np.ndarray:
    rows = torch.from_numpy(x).to(edges.device)
    return parts.joined((block.mean(rows).numpy(force=True) for block in parts.edge_blocks(edges)), len(x))


def _of_length(rows: np.ndarray, length: float) -> np.ndarray:
    return torch.nn.functional.normalize(torch.from_numpy(rows)).mul_(length).numpy()


def _seeds(graph: Graph) -> np.ndarray:
    ids = pl.Series(np.arange(graph.n_nodes)) if graph.ids is None else graph.ids
    seeds = hashes(labels(ids).fill_null(""))
    for name, nodes in graph.types.items():
        seeds[nodes.start : nodes.stop] += hashes(pl.Series([name])) << np.uint64(32)
    return seeds


def _signs(seeds: np.ndarray, width: int) -> np.ndarray:
    # SplitMix64, so that each node has a stream of its own.
    state = seeds[:, None] + np.arange(1, width // 64 + 2, dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1):
        state = (state ^ (state >> np.uint64(shift))) * np.uint64(factor)
    bits = np.unpackbits(state.astype("<u8").view(np.uint8), axis=1, count=width)
    return bits.astype(np.float32) * 2 - 1
