"""The ways to give each node a row of numbers."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
import torch
from scipy.sparse import csr_array
from threadpoolctl import threadpool_limits
from torch import Tensor
from torch.nn.functional import normalize

from edgewise.graph import Graph
from edgewise.io.encoding import Schema
from edgewise.settings import Settings
from edgewise.sparse import Edges
from edgewise.tasks.embed.method import Inductive, Limit, Method, Network
from edgewise.tasks.embed.skipgram import SkipGram
from edgewise.tasks.graphs.colours import entries
from edgewise.tasks.networks import Layer, is_featured, own_width

DIMENSIONS = 128


class DeepWalk(Method):
    """A lookup table, trained so that nodes which share random walks get similar rows."""

    recipe: ClassVar[Mapping[str, Any]] = {
        "dimensions": DIMENSIONS,
        "walk_length": 80,
        "window": 10,
        "epochs": 10,
        "lr": 0.04,
        "stop_at": None,
    }

    def fit(self, graph: Graph, limit: Limit) -> Tensor:
        settings: Any = self.settings
        model = SkipGram(graph.edges, settings)
        epochs = min(settings.epochs, settings.stop_at or settings.epochs)
        for epoch in range(1, epochs + 1):
            for done in model.epoch(epoch - 1):
                limit.progress(f"{settings.model}, epoch {epoch}", done)
            if limit.late and epoch < epochs:
                self.settings = settings.replace(stop_at=epoch)
                break
        return model.result()


class Node2Vec(DeepWalk):
    recipe: ClassVar[Mapping[str, Any]] = {**DeepWalk.recipe, "p": 1.0, "q": 1.0}


class Smoothed(Inductive):
    """The principal components of `(Â + Â² + ... + Â^order) X`, each row scaled to length one.

    Sparse features are weighted by TF-IDF. Nodes without features have their positions in their place.
    """

    recipe: ClassVar[Mapping[str, Any]] = {"dimensions": DIMENSIONS, "order": 4}
    rarity: Tensor
    mean: Tensor
    basis: Tensor

    def fit(self, graph: Graph, limit: Limit) -> Tensor:
        x, edges, random = self._own(graph), graph.edges.to("cpu"), np.random.default_rng(self.settings.seed)
        if isinstance(x, csr_array):
            self.keep(rarity=np.log1p(x.shape[0] / (1 + np.bincount(x.indices, minlength=x.shape[1]))))
        x = self._weighted(x)
        self.keep(mean=x.mean(0, dtype=float).astype(np.float32))
        width = min(self.settings.dimensions or DIMENSIONS, x.shape[1])
        basis = random.standard_normal((x.shape[1], min(width + 16, x.shape[1])), np.float32)
        rounds = 4 if basis.shape[1] < len(basis) else 0  # of subspace iteration (Halko et al., 2011)
        with threadpool_limits(1):  # or the sums would depend on how many threads there are
            for _ in range(rounds):
                back = self._smoothed(self._projected(x, edges, np.linalg.qr(basis)[0]), edges.reversed())
                basis = x.T @ back - np.outer(self.mean, back.sum(0))
            rows = self._projected(x, edges, basis := np.linalg.qr(basis)[0])
            self.keep(basis=basis @ np.linalg.eigh(rows.T @ rows)[1][:, ::-1][:, :width])
        self.settings = self.settings.replace(dimensions=width)
        return self.run(graph)

    def run(self, graph: Graph) -> Tensor:
        with threadpool_limits(1):
            x = self._weighted(self._own(graph))
            return normalize(torch.from_numpy(self._projected(x, graph.edges.to("cpu"), self.basis.numpy())))

    def _own(self, graph: Graph) -> Any:
        assert graph.x is not None
        schema, x = self.schema, graph.x.numpy() if graph.x.layout == torch.strided else entries(graph.x)
        if is_featured(schema):
            return x[:, : own_width(schema)]
        return x[:, -schema.positions :] if schema.positions else x

    def _weighted(self, x: Any) -> Any:
        from sklearn import preprocessing

        if not isinstance(x, csr_array):
            return x
        x.data = (x.data * self.rarity.numpy()[x.indices]).astype(np.float32)
        return preprocessing.normalize(x)

    def _projected(self, x: Any, edges: Edges, basis: np.ndarray) -> np.ndarray:
        return self._smoothed(x @ basis - self.mean.numpy() @ basis, edges)

    def _smoothed(self, rows: np.ndarray, edges: Edges) -> np.ndarray:
        total = start = torch.from_numpy(rows)
        for hop in reversed(range(self.settings.order or 0)):
            total = edges.normalized().sum(total, onto=start if hop else None)
        return total.numpy()


class SelfSupervised(Network):
    """CCA-SSG (Zhang et al., 2021): two dropouts of the graph should agree, on columns that differ.

    loss = −trace(Z₁ᵀ Z₂) + λ (‖Z₁ᵀ Z₁ − I‖² + ‖Z₂ᵀ Z₂ − I‖²),  each column of Z centred and of length one
    """

    recipe: ClassVar[Mapping[str, Any]] = {
        **Network.recipe,
        "dimensions": DIMENSIONS,
        "hidden": 128,
        "dropout": 0.0,
        "input_dropout": 0.2,
        "edge_dropout": 0.4,
        "lr": 0.003,
        "weight_decay": 0.0,
        "epochs": 50,
    }
    mean: Tensor
    scale: Tensor
    DECORRELATION = 0.5

    def __init__(self, settings: Settings, schema: Schema, layer: Layer | None = None) -> None:
        if settings.model == "spectral":
            settings = settings.filled({"edge_dropout": 0.0})
        super().__init__(settings, schema, layer)
        self.build(settings.model, self.settings.dimensions or DIMENSIONS)

    def loss(self, x: Tensor, edges: Edges) -> Tensor:
        views = [self.net(x, edges) for _ in range(2)]
        first, second = views = [normalize(z - z.mean(0), dim=0, eps=1e-8) for z in views]
        identity = torch.eye(first.shape[1], device=first.device)
        overlap = sum((z.T @ z - identity).square().sum() for z in views)
        return (self.DECORRELATION * overlap / len(identity) - (first * second).sum()) / len(identity)

    def fit(self, graph: Graph, limit: Limit) -> Tensor:
        self.learn(graph, limit)
        rows = self.outputs(graph).numpy()
        self.keep(mean=rows.mean(0), scale=np.where(rows.std(0) > 0, rows.std(0), 1))
        return self.run(graph)

    def run(self, graph: Graph) -> Tensor:
        return normalize((self.outputs(graph) - self.mean) / self.scale)
