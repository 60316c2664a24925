"""What differs between generating plain graphs and generating molecules."""

import hashlib
import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from edgewise.graph import Graph
from edgewise.tasks.generate.sampler import Valence
from edgewise.tasks.generate.typed import Array, TypedGraphs
from edgewise.tasks.report import Scores

Traits = dict[str, Array]
"""By name, a value for each molecule, or for each node of each graph."""
Draw = Callable[[Array, Valence | None], TypedGraphs]
"""Gives a sample for each outline."""
Columns = str | Sequence[str] | None
"""Those that hold the types: names, in a list or between commas, or `none`. None leaves it to the data."""


class Collection(NamedTuple):
    """The usable graphs of some data: their positions in it, a hash of each, and what to tell the user."""

    domain: "Domain"
    graphs: TypedGraphs
    rows: Array
    hashes: Array
    notes: list[str]


class Exam(NamedTuple):
    """A model, and what its samples are compared with.

    Attributes:
        outlines: Those of the training graphs.
        training: The traits of some of them.
        known: The hashes of the graphs that are not novel.
        held_out: The traits of graphs that the model did not learn from, whose `sizes` follow.
        train, untrained: For the baselines that only a fit can score.
    """

    draw: Draw
    random: np.random.Generator
    outlines: Array
    training: Traits
    known: Array
    held_out: Traits
    sizes: Array
    baselines: bool
    train: TypedGraphs | None = None
    untrained: Draw | None = None


class Marks(NamedTuple):
    """The fields of a `Report` that an exam fills."""

    metric: str
    test: Scores
    baselines: dict[str, Scores]
    per_target: dict[str, Scores]
    verdict: str


@dataclass
class Domain(ABC):
    """The meaning of each type and kind. Its fields are plain JSON."""

    noun: ClassVar[str]

    @classmethod
    @abstractmethod
    def read(cls, graph: Graph, node_type: Columns, edge_type: Columns) -> Collection: ...

    def read_alike(self, graph: Graph) -> Collection:
        """Other data, in which a graph has the hash that it has here."""
        return self.read(graph, None, None)

    @property
    def valence(self) -> Valence | None:
        return None

    @property
    @abstractmethod
    def n_types(self) -> int: ...

    @property
    @abstractmethod
    def mirror(self) -> Array:
        """Each kind of pair as its other end sees it, with 0 for no edge."""

    @abstractmethod
    def to_graph(self, graphs: TypedGraphs, known: Array) -> Graph:
        """As the user's kind of collection, with a column that says which are `novel`."""

    @abstractmethod
    def traits(self, graphs: TypedGraphs) -> Traits: ...

    @abstractmethod
    def mark(self, exam: Exam) -> Marks: ...

    def valid(self, graphs: TypedGraphs) -> Array:
        """A mask of those that can be written."""
        return np.ones(len(graphs), bool)


def digests(values: Iterable[Any]) -> Array:
    """A 64-bit hash of each JSON value, which is the same in every process."""
    texts = (json.dumps(value, sort_keys=True).encode() for value in values)
    return np.frombuffer(
        b"".join(hashlib.blake2b(text, digest_size=8).digest() for text in texts), "<i8"
    ).copy()


def variety(hashes: Array, known: Array) -> Scores:
    """The share of the samples that are distinct, and the share of the distinct ones that are not known."""
    distinct = np.unique(hashes)
    novel = int(np.count_nonzero(~np.isin(distinct, known)))
    return {"uniqueness": len(distinct) / max(len(hashes), 1), "novelty": novel / max(len(distinct), 1)}


def affordable(outlines: Array, count: int) -> int:
    """So many samples to score, or fewer where graphs are large."""
    return int(np.clip(2**21 / np.mean(outlines[:, 0] ** 2), min(count, 8), count))
