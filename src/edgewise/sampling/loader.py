"""What the loaders share: their batches, their random stream, and each process's share of a batch."""

from typing import Any, NamedTuple, TypeVar

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from edgewise.errors import InputError
from edgewise.graph import Graph
from edgewise.sparse.checks import as_tensor, check_index
from edgewise.sparse.features import take_rows
from edgewise.sparse.gathered import Gathered

AnyBatch = TypeVar("AnyBatch", bound=tuple[Any, ...])


def moved(batch: AnyBatch, device: torch.device | str) -> AnyBatch:
    """The same batch on another device."""

    def move(value: Any) -> Any:
        return (
            list(map(move, value)) if isinstance(value, list) else None if value is None else value.to(device)
        )

    return type(batch)(*map(move, batch))


class NodeBatch(NamedTuple):
    """The first rows of `net(batch.x, batch.edges)` are those of `batch.seeds`.

    Attributes:
        x: The features of `nodes`.
        edges: A block for each layer from the first to the last, or one subgraph for them all.
        nodes: The graph's number for each row of `x`. The seeds come first.
        positions: Where each seed stands among all the loader's seeds.
    """

    x: Any
    edges: Any
    seeds: Tensor
    nodes: Tensor
    positions: Tensor

    def to(self, device: torch.device | str) -> "NodeBatch":
        return moved(self, device)


class Loader:
    """Batches of `count` items, of which the process `rank` of `world` holds its own share."""

    def __init__(
        self,
        graph: Graph,
        count: int,
        batch_size: int,
        shuffle: bool,
        seed: int | None,
        rank: int,
        world: int,
    ) -> None:
        self.batch_size, self.world = at_least_one("batch_size", batch_size), at_least_one("world", world)
        if not isinstance(rank, int | np.integer) or not 0 <= rank < world:
            raise InputError(f"rank must be a whole number from 0 to {world - 1}, not {rank!r}.")
        if seed is not None and not (isinstance(seed, int | np.integer) and -(2**63) <= seed < 2**64):
            raise InputError(f"seed must be a whole number of at most 64 bits, not {seed!r}.")
        self.graph, self.x = graph, None if graph.x is None else graph.x.cpu()
        self.count, self.shuffle, self.rank = count, shuffle, int(rank)
        self.generator = None if seed is None else torch.Generator().manual_seed(int(seed))

    def __len__(self) -> int:
        return -(-self.count // self.batch_size)

    def _steps(self, streams: int) -> list[tuple[Tensor, list[int]]]:
        """For each step of a new pass: the positions of all processes' items, and so many random seeds."""
        order = self._order(self.count)
        seeds = torch.randint(2**62, (len(self), streams), generator=self.generator).tolist()
        return list(zip(order.split(self.batch_size), seeds, strict=False))

    def _order(self, count: int) -> Tensor:
        return torch.randperm(count, generator=self.generator) if self.shuffle else torch.arange(count)

    def _share(self, items: Tensor) -> Tensor:
        return items if self.world == 1 else items.tensor_split(self.world)[self.rank]

    def _places(self) -> np.ndarray:
        return np.full(self.graph.n_nodes, -1, np.int32)

    def _features(self, nodes: Tensor) -> Tensor | None:
        x = self.x
        if x is None:
            return None
        plain = x.layout == torch.strided and x.dtype == torch.float32 and not x.requires_grad
        return Gathered(x, nodes) if plain and x.is_contiguous() else take_rows(x, nodes)


def node_count(graph: Graph) -> int:
    if not isinstance(graph, Graph):
        raise InputError(f"A loader takes a Graph, such as Graph(edges, x), not {type(graph).__name__}.")
    return graph.n_nodes


def seed_nodes(graph: Graph, seeds: ArrayLike) -> Tensor:
    """Node numbers, from themselves or from a mask."""
    n, given = node_count(graph), as_tensor("seeds", seeds).cpu()
    if given.dtype == torch.bool and given.shape == (n,):
        given = given.nonzero()[:, 0]
    return check_index("node", given, n, "Seed").long()


def at_least_one(name: str, value: Any) -> int:
    if not isinstance(value, int | np.integer) or value < 1:
        raise InputError(f"{name} must be a whole number of at least 1, not {value!r}.")
    return int(value)
