"""Learning to repeat the decisions that build known graphs, all steps of a batch at once."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from edgewise.settings import Settings
from edgewise.sparse import Edges
from edgewise.tasks.generate.growth import Growth
from edgewise.tasks.generate.network import Builder
from edgewise.tasks.generate.typed import Array, TypedGraphs, runs
from edgewise.tasks.loop import Check

RECIPE = {
    **{"hidden": 64, "layers": 4, "norm": "layer", "residual": "identity", "encoder": 1, "dropout": 0.0},
    **{"optimizer": "adamw", "lr": 8e-3, "weight_decay": 0.05, "schedule": "cosine"},
}
_BATCH_PAIRS, _STEPS, _PAIRS, _EPOCHS = 25_000, 2500, 30_000_000, 300  # what a default fit keeps within
_EPOCH = 2048, 2**20  # the most graphs, and pairs of nodes, that an epoch draws
_CHECK = 256, 2**18


class Decisions(NamedTuple):
    """Each decision that builds some graphs, with its features. Those before `later` have a row per node."""

    before: Array
    joined: Array
    x: Array
    types: Array
    degrees: Array
    prospects: Array
    last: Array
    later: Array
    earlier: Array
    features: Array
    kinds: Array

    @classmethod
    def of(cls, growth: Growth) -> "Decisions":
        """Those that are written in a growth that has not begun."""
        starts, steps, nodes = growth.sizes.cumsum() - growth.sizes, [], []
        for i in range(growth.sizes.max()):
            b = np.flatnonzero(growth.sizes > i)
            (at, j), before = growth.offers(i, b), growth.before(i, b)
            first, offers = starts[b[at]], []
            if len(j):
                offers = [first + i, first + j, growth.of_offers(i, b[at], j), growth.kinds[b[at], i, j]]
            own = growth.types[b, i], growth.degrees[b, i], growth.prospects(i, b), growth.sizes[b] == i + 1
            nodes.append((starts[b] + i, before, growth.join(i, b), growth.settle(i, b), *own))
            steps += [offers] * bool(offers)
        none = np.zeros(0, int)
        steps.append([none, none, growth.of_offers(1, none, none), none])
        return cls(*_in_order(nodes)[1:], *_in_order(steps))

    def part(self, start: int, stop: int) -> "Decisions":
        """Those of the graphs that hold this range of nodes."""
        offers = slice(*np.searchsorted(self.later, [start, stop]))
        ends = self.later[offers] - start, self.earlier[offers] - start
        of_offers = [*ends, self.features[offers], self.kinds[offers]]
        nodes = [rows[start:stop] for rows in self[: self._fields.index("later")]]
        return Decisions(*nodes, *of_offers)


def surprise(net: Builder, made: Decisions) -> Tensor:
    """The negative log-likelihood of all the decisions."""
    n, taken, kinds = len(made.x), made.kinds > 0, net.tensor(made.kinds).long()
    h = net.states(made.x, made.later[taken], made.earlier[taken], made.kinds[taken])
    offers = Edges.from_csr(np.searchsorted(made.later, np.arange(n + 1)), made.earlier, n).to(net.device)
    previous = h.roll(1, 0) * net.tensor(np.roll(~made.last, 1))[:, None]
    for_offers, own = net.scenes(made.before, previous, h, offers)
    of_kinds, z = net.kinds(offers.at_dst(for_offers) + offers.at_src(net.offered(h)), made.features)
    at = net.tensor(np.flatnonzero(taken))
    message = offers.where(kinds > 0).reduce(net.messages(z.index_select(0, at), kinds[at]), "mean")
    types, (of_types, u) = net.tensor(made.types), net.types(own, message, made.joined)
    of_degrees = net.degrees(u, types, made.prospects)
    pairs = (of_kinds, kinds), (of_types, types), (of_degrees, net.tensor(made.degrees))
    return torch.stack([cross_entropy(logits, truth, reduction="sum") for logits, truth in pairs]).sum()


class Imitation:
    """Each epoch builds its graphs in new orders. The loss is in nats for each node."""

    def __init__(self, net: Builder, train: TypedGraphs, validation: TypedGraphs, batch_size: int) -> None:
        self.net, self.train, self.batch_size = net, train, batch_size
        random = _numbers()
        some = validation.take(np.resize(random.permutation(len(validation)), _share(validation, _CHECK, 8)))
        self.validation = list(self._batches(some, random, 8 * batch_size))

    def start(self) -> None:
        """Set the network to how often each decision is made."""
        batches = [(batch.kinds, batch.types, batch.degrees) for batch in self.epoch()]
        self.net.guess([torch.from_numpy(np.concatenate(made)).long() for made in zip(*batches, strict=True)])

    def losses(self) -> Iterator[Tensor]:
        nodes = self.batch_size * self.train.sizes.mean()
        return (surprise(self.net, batch) / nodes for batch in self.epoch())

    def validate(self) -> Check:
        total = sum(float(surprise(self.net, batch)) for batch in self.validation)
        loss = total / sum(len(batch.x) for batch in self.validation)
        return Check(-loss, loss)

    def epoch(self) -> Iterator[Decisions]:
        random = _numbers()
        drawn = self.train.take(random.permutation(len(self.train))[: _epoch_size(self.train)])
        return self._batches(drawn, random, self.batch_size)

    def _batches(self, graphs: TypedGraphs, random: np.random.Generator, size: int) -> Iterator[Decisions]:
        for run in runs(graphs.sizes, size):
            some = graphs.take(np.arange(run.start, run.stop))
            made = Decisions.of(Growth.towards(some, self.net.n_types, self.net.mirror, random))
            for first in range(0, len(some), size):
                yield made.part(some.offsets[first], some.offsets[min(first + size, len(some))])


def completed(settings: Settings, train: TypedGraphs) -> Settings:
    """Batches and epochs shrink as graphs grow, so that a default fit takes about as long on any."""
    pairs, drawn = np.mean(train.sizes**2) / 2, _epoch_size(train)
    size = settings.batch_size or int(np.clip(min(_BATCH_PAIRS / pairs, drawn / 4), 1, 32))
    epochs = min(_STEPS / math.ceil(drawn / size), _PAIRS / (pairs * drawn), _EPOCHS)
    return settings.filled(RECIPE | {"batch_size": size, "epochs": math.ceil(epochs)})


def _epoch_size(graphs: TypedGraphs) -> int:
    return _share(graphs, _EPOCH, 1)


def _numbers() -> np.random.Generator:
    """NumPy's random numbers, drawn from torch's, which are the ones that a checkpoint keeps."""
    return np.random.default_rng(int(torch.randint(2**62, ())))


def _share(graphs: TypedGraphs, most: tuple[int, int], times: int) -> int:
    """How many graphs to draw, each at most so many times."""
    return min(times * len(graphs), most[0], max(int(2 * most[1] / np.mean(graphs.sizes**2)), 1))


def _in_order(steps: list) -> list[Array]:
    """The arrays of all steps end to end, sorted by the first of them."""
    columns = [np.concatenate(parts) for parts in zip(*steps, strict=True)]
    order = np.argsort(columns[0], kind="stable")
    return [column[order] for column in columns]
