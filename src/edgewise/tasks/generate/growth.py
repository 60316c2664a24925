"""Graphs that grow a node at a time, and what can be known of them at each decision.

A new node is offered to each earlier one that still lacks edges, from the latest back. It then gets a type,
and the degree that it is to end with. Training and sampling both read their features from here.
"""

import numpy as np

from edgewise.tasks.generate.kernels import FAR, TALLIES, shorten_paths, tally_offers
from edgewise.tasks.generate.typed import Array, TypedGraphs


class Growth:
    """Each method takes the number `i` of the new node, and the graphs `b` that have so many.

    Attributes:
        kinds: `[b, i, j]` is the kind of a pair as `i` sees it, or 0.
        lacking: The edges that each node is still to get.
        held: How many edges of each kind each node has.
        near: `FAR` less the hops between two nodes, so that zero is far.
        pieces: How many connected pieces each graph has still to begin.
        unplanned: What the degrees of each graph's remaining nodes should add up to.
    """

    def __init__(self, outlines: Array, n_types: int, mirror: Array) -> None:
        self.sizes, self.pieces, self.unplanned = outlines[:, 0], outlines[:, 1].copy(), 2 * outlines[:, 2]
        self.n_types, self.mirror, shape = n_types, mirror, (len(outlines), int(self.sizes.max(initial=2)))
        self.kinds, self.near = np.zeros((*shape, shape[1]), np.uint8), np.zeros((*shape, shape[1]), np.int8)
        self.types, self.degrees, self.lacking = np.zeros((3, *shape), np.int64)
        self.held = np.zeros((*shape, len(mirror) - 1), np.float32)

    @classmethod
    def towards(
        cls, graphs: TypedGraphs, n_types: int, mirror: Array, random: np.random.Generator
    ) -> "Growth":
        """With the decisions that build these graphs written in, for a random one of their search orders."""
        growth, owner, entries = cls(graphs.outlines, n_types, mirror), graphs.owner, graphs.kinds.tocoo()
        place = np.arange(len(owner)) - graphs.offsets[owner]
        given = owner[entries.row], place[entries.row], place[entries.col]
        growth.kinds[given] = 1  # only for the search, since a second such array would double the memory
        place = _search(growth.kinds, graphs.sizes, random)[owner, place]
        growth.kinds[given] = 0
        growth.kinds[owner[entries.row], place[entries.row], place[entries.col]] = entries.data
        growth.types[owner, place], growth.degrees[owner, place] = graphs.types, graphs.degrees
        return growth

    def offers(self, i: int, b: Array) -> tuple[Array, Array]:
        """Each offer in turn, as a position in `b` and an earlier node."""
        at, back = np.nonzero(self.lacking[b, :i][:, ::-1] > 0)
        return at, i - 1 - back

    def before(self, i: int, b: Array) -> Array:
        """The features of each graph as node `i` arrives."""
        n, lacking = self.sizes[b], self.lacking[b, :i]
        total, left = lacking.sum(1), n - i
        columns = [i / n, np.log(n) / 2, np.log(left) / 2, np.log1p(total), np.log1p(total / left)]
        columns += [np.log1p((lacking > 0).sum(1)), np.log1p(self.pieces[b]), np.full(len(b), 1 / (i + 1))]
        rings = (self.unplanned[b] + total) / 2 - left + self.pieces[b]
        columns += [np.arcsinh(rings), np.arcsinh(self.unplanned[b] / left)]
        return _stacked(*columns, rings <= 0, left == 1, left == 2, left == 3, total == 1, total == 2)

    def of_offers(self, i: int, b: Array, j: Array) -> Array:
        """The features of offering each `j`, which read the answers to earlier offers alone."""
        tallies = np.empty((TALLIES, len(b)), np.int64)
        tally_offers((), i, b, j, self.kinds, self.near, self.lacking, tallies)
        had, seen, common, met, to_come, to_meet, lacked, shared, nearest, kind = tallies
        n, lacking, degree = self.sizes[b], self.lacking[b, j], self.degrees[b, j]
        counts = [had, seen - had, common, met - common, to_come, to_meet, lacking, degree - lacking, i - j]
        shares = [
            common / (had + 1),
            common / (met + 1),
            had / (seen + 1),
            j / n,
            self.near[b, j, i - 1] / FAR,
        ]
        needs = [np.log(lacking / (n - i)) / 2, lacking >= n - i, lacking == 1, had == 0, to_come == 0]
        # What its neighbours lack shows how many nodes its community has still to get.
        usual = lacked / np.maximum(degree - lacking, 1)
        shares += [shared / (degree - lacking + 1)]
        return _stacked(
            np.log1p([*counts, usual]).T,
            np.array([*shares, *needs, np.log(lacking / (usual + 0.5))]).T,
            _one_hot(nearest, FAR),
            _one_hot(kind, len(self.mirror))[:, 1:],
            self.held[b, j].clip(max=4),
        )

    def join(self, i: int, b: Array) -> Array:
        """Take in the new node's edges, and give the features from which its type and degree follow."""
        row = self.kinds[b, i, :i]
        at, j = np.nonzero(row)
        kind, had, of = row[at, j], np.bincount(at, minlength=len(b)), b[at]
        self.kinds[of, j, i] = self.mirror[kind]
        self.lacking[of, j] -= 1
        self.held[of, j, self.mirror[kind] - 1] += 1
        np.add.at(self.held[:, i], (of, kind - 1), 1)
        self.pieces[b] = np.maximum(self.pieces[b] - (had == 0), 0)
        shorten_paths((), i, b, self.kinds, self.near)
        total = self.lacking[b, :i].sum(1)
        counts = np.log1p([had, total, total / (self.sizes[b] - i), self.pieces[b]])
        return _stacked(*counts, total == 0, had == 0, had == 1, self.held[b, i].clip(max=4))

    def had(self, i: int, b: Array) -> Array:
        """The new node's edges so far."""
        return np.count_nonzero(self.kinds[b, i, :i], axis=1)

    def prospects(self, i: int, b: Array) -> Array:
        """The least and the most that the degree of the new node can be, and the mean of those to come."""
        had, left = self.had(i, b), self.sizes[b] - i
        return _stacked(had, had + left - 1, self.unplanned[b].clip(0) / left)

    def settle(self, i: int, b: Array) -> Array:
        """Take in the new node's type and degree, and give the features that the layers start from."""
        degree, n = self.degrees[b, i], self.sizes[b]
        self.unplanned[b] -= degree
        self.lacking[b, i] = lacking = degree - self.had(i, b)
        return _stacked(
            *(np.log1p(degree), np.log1p(lacking), i / n, np.log(n) / 2),
            _one_hot(degree.clip(max=5), 6),
            _one_hot(self.types[b, i], self.n_types),
            self.held[b, i].clip(max=4),
        )

    def grown(self) -> tuple[Array, ...]:
        """The arguments of `TypedGraphs.of`, with the pairs' ends numbered within their graphs."""
        ends = np.stack(np.unravel_index(np.flatnonzero(self.kinds != 0), self.kinds.shape))
        b, i, j = ends[:, ends[1] > ends[2]]
        return self.types[np.arange(self.types.shape[1]) < self.sizes[:, None]], b, i, j, self.kinds[b, i, j]


def widths(n_types: int, mirror: Array) -> tuple[int, ...]:
    """Those of `before`, `of_offers`, `join` and `settle`."""
    growth, b = Growth(np.array([[2, 1, 1]]), n_types, mirror), np.zeros(1, int)
    growth.lacking[0, 0] = growth.degrees[0, 0] = 1
    rows = growth.before(1, b), growth.of_offers(1, b, b), growth.join(1, b), growth.settle(1, b)
    return tuple(each.shape[1] for each in rows)


def _search(joined: Array, sizes: Array, random: np.random.Generator) -> Array:
    """Each node's place in a maximum cardinality search (Tarjan and Yannakakis, 1984).

    The next node has the most placed neighbours and, of those, the latest. So a ring closes as soon as it
    can, and a community is mostly finished before the next begins.
    """
    count, n = joined.shape[:2]
    ties = np.where(np.arange(n) < sizes[:, None], random.random((count, n)), -np.inf)
    placed, latest, place = np.zeros((3, count, n), np.int64)
    for i in range(n):
        b = np.flatnonzero(sizes > i)
        node = (placed[b] * (n + 1) + latest[b] + ties[b]).argmax(1)
        place[b, node], ties[b, node] = i, -np.inf
        at, neighbour = np.nonzero(joined[b, node])
        placed[b[at], neighbour] += 1
        latest[b[at], neighbour] = i + 1
    return place


def _one_hot(values: Array, width: int) -> Array:
    return values[:, None] == np.arange(width)


def _stacked(*columns: Array) -> Array:
    return np.concatenate(
        [each[:, None] if each.ndim == 1 else each for each in columns], 1, dtype=np.float32
    )
