"""The ways to put each node in a cluster. Clusters are numbered from the largest."""

import warnings
from abc import abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
import torch
from threadpoolctl import threadpool_limits
from torch import Tensor
from torch.nn.functional import normalize

from edgewise.graph import Graph
from edgewise.io.encoding import Schema
from edgewise.settings import Settings
from edgewise.sparse import Edges
from edgewise.tasks.cluster.communities import Ties, by_size
from edgewise.tasks.embed.encoders import DeepWalk, Node2Vec, Smoothed
from edgewise.tasks.embed.method import Inductive, Limit, Method, Network
from edgewise.tasks.networks import Layer

_COUNTS = (2, 3, 4, 5, 6, 7, 8, 10, 12, 15, 19, 24, 32, 48, 64, 96, 128)
_PEAK, _WORTH = 0.1, 0.02  # shares of the best modularity: the fall that marks a peak, and a cluster's price
_WIDTH = 32  # components, while the number of clusters is open
_SAMPLE = 20_000


class Communities(Method):
    """Leiden (Traag et al., 2019) or Louvain (Blondel et al., 2008), which read no feature."""

    recipe: ClassVar[Mapping[str, Any]] = {"clusters": None}

    def fit(self, graph: Graph, limit: Limit) -> Tensor:
        found = Ties.of(graph).communities(self.settings.model, self.settings.clusters, self.settings.seed)
        return torch.from_numpy(by_size(found)[found])


class _Centres(Method):
    """k-means on the rows that an `encoder` gives."""

    centres: Tensor

    def __init__(self, settings: Settings, schema: Schema, layer: Layer | None = None) -> None:
        super().__init__(settings, schema, layer)
        self.encoder: Any = self._encoder()

    @abstractmethod
    def _encoder(self) -> Method: ...

    def _columns(self, leading: int) -> int | None:
        """How many of the rows' first columns count, or None for all."""
        return None

    def fit(self, graph: Graph, limit: Limit) -> Tensor:
        rows = self.encoder.fit(graph, limit)
        count = self.settings.clusters or self._count(rows, Ties.of(graph), limit)
        self.settings = self.settings.replace(clusters=count, stop_at=self.encoder.settings.stop_at)
        centres = self._centres(rows, count, count, 10)
        self.keep(centres=centres[np.argsort(by_size(_nearest(rows, centres).numpy(), count))])
        return _nearest(rows, self.centres)

    def _count(self, rows: Tensor, ties: Ties, limit: Limit) -> int:
        """Where modularity peaks, if it clearly does, and otherwise where one more cluster adds little."""
        scores: dict[int, float] = {}

        def best() -> int:
            return max(scores, key=scores.__getitem__)

        def score(count: int) -> None:
            centres = self._centres(rows, count, max(count, _WIDTH), 3)
            scores[count] = ties.modularity(_nearest(rows, centres).numpy())

        for count in (count for count in _COUNTS if count <= len(rows)):
            score(count)
            if limit.late or count >= 2 * best() + 2:
                break
        top = abs(scores[best()])
        if scores[max(scores)] > scores[best()] - _PEAK * top:
            return max(scores, key=lambda count: scores[count] - _WORTH * top * count)
        while not limit.late:  # halve the gaps beside the peak
            peak, tried = best(), np.array(sorted(scores))
            beside = *tried[tried < peak][-1:], *tried[tried > peak][:1]
            if not (between := {int(peak + other) // 2 for other in beside} - set(scores)):
                break
            for count in sorted(between):
                score(count)
        return best()

    def _centres(self, rows: Tensor, count: int, leading: int, tries: int) -> Tensor:
        from sklearn import cluster, exceptions

        width = self._columns(leading)
        sample = np.random.default_rng(self.settings.seed).permutation(len(rows))[:_SAMPLE]
        model = cluster.KMeans(count, n_init=tries, random_state=self.settings.seed % 2**32)
        with (
            threadpool_limits(1),
            warnings.catch_warnings(action="ignore", category=exceptions.ConvergenceWarning),
        ):
            return torch.from_numpy(model.fit(normalize(rows[sample, :width]).numpy()).cluster_centers_)


class KMeans(_Centres, Inductive):
    """k-means on smoothed features.

    It takes as many leading components as clusters, since that many centres span no more (Ding and He, 2004).
    """

    recipe: ClassVar[Mapping[str, Any]] = {"clusters": None, "dimensions": None, "order": 8}

    def run(self, graph: Graph) -> Tensor:
        return _nearest(self.encoder.run(graph), self.centres)

    def _encoder(self) -> Method:
        width = max(_COUNTS[-1], self.settings.clusters or 0)
        return Smoothed(self.settings.filled({"dimensions": width}), self.schema)

    def _columns(self, leading: int) -> int | None:
        return None if self.settings.dimensions else leading


class OnDeepWalk(_Centres):
    recipe: ClassVar[Mapping[str, Any]] = {**DeepWalk.recipe, "clusters": None, "dimensions": 64}

    def _encoder(self) -> Method:
        return DeepWalk(self.settings, self.schema)


class OnNode2Vec(_Centres):
    recipe: ClassVar[Mapping[str, Any]] = {**Node2Vec.recipe, "clusters": None, "dimensions": 64}

    def _encoder(self) -> Method:
        return Node2Vec(self.settings, self.schema)


class DMoN(Network):
    """Deep modularity networks (Tsitsulin et al., 2023): a GNN gives each node its share `C` in each cluster.

        loss = −trace(Cᵀ (A − d dᵀ / 2m) C) / 2m + (√k / n) ‖Σ_i C_i‖ − 1

    Unless told how many clusters to find, it takes as many as `kmeans` would.
    """

    recipe: ClassVar[Mapping[str, Any]] = {
        **Network.recipe,
        "clusters": None,
        "hidden": 64,
        "layers": 1,
        "decoder": 1,
        "activation": "elu",
        "dropout": 0.5,
        "input_dropout": 0.5,
        "lr": 0.01,
        "weight_decay": 0.0,
        "epochs": 200,
    }
    numbers: Tensor

    def __init__(self, settings: Settings, schema: Schema, layer: Layer | None = None) -> None:
        super().__init__(settings, schema, layer)
        self._build()

    def loss(self, x: Tensor, edges: Edges) -> Tensor:
        shares, degree = self.net(x, edges).T.softmax(0).T.contiguous(), edges.degree().float()
        total, (n, count) = degree.sum(), shares.shape
        modularity = (shares * edges.sum(shares)).sum() / total - (degree @ shares / total).square().sum()
        return shares.sum(0).norm() * count**0.5 / n - 1 - modularity

    def fit(self, graph: Graph, limit: Limit) -> Tensor:
        if not self.settings.clusters:
            guide = KMeans(Settings(seed=self.settings.seed), self.schema)
            guide.fit(graph, limit)
            self.settings = self.settings.replace(clusters=guide.settings.clusters)
            self._build()
        self.learn(graph, limit)
        shares = self.outputs(graph)
        self.keep(numbers=by_size(shares.argmax(1).numpy(), shares.shape[1]))
        return self.numbers[shares.argmax(1)]

    def run(self, graph: Graph) -> Tensor:
        return self.numbers[self.outputs(graph).argmax(1)]

    def _build(self) -> None:
        if count := self.settings.clusters:
            self.build("gcn" if self.settings.model == "dmon" else self.settings.model, count)


def _nearest(rows: Tensor, centres: Tensor) -> Tensor:
    pieces = normalize(rows[:, : centres.shape[1]]).split(_SAMPLE)
    return torch.cat([(centres.square().sum(1) - 2 * piece @ centres.T).argmin(1) for piece in pieces])
