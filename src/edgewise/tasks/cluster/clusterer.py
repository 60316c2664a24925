from typing import Any

import numpy as np
import polars as pl
import torch
from torch import Tensor

from edgewise.errors import InputError
from edgewise.graph import Graph
from edgewise.progress import Progress, within
from edgewise.settings import Settings
from edgewise.tasks.circumstances import clock
from edgewise.tasks.cluster.communities import Ties
from edgewise.tasks.cluster.methods import Communities, DMoN, KMeans, OnDeepWalk, OnNode2Vec
from edgewise.tasks.cluster.scores import Truth, correlation_ratio, follows_edges
from edgewise.tasks.embed.encoders import Smoothed
from edgewise.tasks.embed.method import Inductive, Limit, Method
from edgewise.tasks.embed.unsupervised import Unsupervised
from edgewise.tasks.networks import is_featured
from edgewise.tasks.report import Report, Run, Scores, standard_errors
from edgewise.tasks.run import NO_GRAPH
from edgewise.tasks.search import seconds_for
from edgewise.wording import count

SHUFFLED = "shuffled edges"
_COMPONENTS = 32  # of the features, on which candidates are compared


class Clusterer(Unsupervised):
    """Puts each node in a cluster, by its edges and its features.

        model = Clusterer(clusters=7, seed=0).fit(graph)
        model.report, model.predict(graph), model.save("clusters.ew")

    Args:
        model: `auto`, `kmeans`, `dmon`, `leiden`, `louvain`, `deepwalk` or `node2vec`; or a layer or its
            name, for DMoN with that layer.
        target: A column of known classes. It is scored against, and informs neither the fit nor the choice.
        options: `settings`, `progress`, `clusters`, and the other fields of `Settings` that the model uses.
    """

    task = "cluster"
    methods = {  # noqa: RUF012
        "kmeans": KMeans,
        "dmon": DMoN,
        "leiden": Communities,
        "louvain": Communities,
        "deepwalk": OnDeepWalk,
        "node2vec": OnNode2Vec,
    }
    network = DMoN

    def predict(self, graph: Any) -> pl.DataFrame:
        """The user's ids, and the cluster as `prediction`. Cluster 0 was the largest."""
        graph = self.read(graph)
        clusters = pl.Series("prediction", self._clusters(graph))
        return self._table(graph, [clusters.set(clusters < 0, None)])

    def evaluate(self, graph: Any) -> Report:
        """The modularity of the model's clusters on this graph, and their NMI if it has the labels."""
        graph = self.read(graph)
        graph.refuse_negative_weights()
        clusters, ties = self._clusters(graph), Ties.of(graph)
        clusters = np.where(clusters < 0, clusters.max(initial=0) + 1 + np.arange(len(clusters)), clusters)
        truth = Truth.of(self.labels(graph, required=False))
        run = Run({}, _scores(clusters, ties, truth), {}, _errors(clusters, clusters, ties, truth))
        return Report.of(
            self.task, self.settings.model, next(iter(run.test)), [run], about=_about(graph, clusters)
        )

    def _clusters(self, graph: Graph) -> np.ndarray:
        """Where the clusters are a table, a new node joins its neighbours, or gets -1 if it reaches none."""
        if isinstance(self.method, Inductive):
            return self.method.run(self.schema.apply(graph)).numpy()
        clusters, new = self._looked_up(graph)
        if new.all():
            raise InputError(
                f"These {self.method.settings.model} clusters list the fitted nodes, and this graph "
                "has none of them. Fit on this graph, or use --model kmeans, which moves between graphs."
            )
        return Ties.of(graph).spread(np.where(new, -1, clusters.numpy()))

    def _portfolio(self, featured: bool) -> list[dict[str, Any]]:
        if not featured:
            return [{"model": "leiden"}, {"model": "kmeans"}]
        wide = {"model": "kmeans", "dimensions": max(_COMPONENTS, self.settings.clusters or 0)}
        return [
            {"model": "kmeans"},
            {"model": "leiden"},
            {"model": "kmeans", "order": 4},
            wide,
            {"model": "dmon"},
        ]

    def _run(self, graph: Graph, plan: list[Settings], progress: Progress) -> tuple[Method, Tensor, Run]:
        if (self.settings.clusters or 0) > graph.n_nodes:
            raise InputError(
                f"{graph.name} has {count(graph.n_nodes, 'node')}, "
                f"too few for {self.settings.clusters} clusters."
            )
        limit = Limit(clock() + 0.8 * seconds_for(self.settings), within(progress, 0, 0.9))
        truth, encoded, ties = Truth.of(self.labels(graph)), self.schema.apply(graph), Ties.of(graph)
        method, result = self._chosen(encoded, ties, plan, limit)
        clusters, seed = result.numpy(), plan[0].seed
        run = Run({}, _scores(clusters, ties, truth), {}, _errors(clusters, clusters, ties, truth))
        if not self.settings.baselines:
            return method, result, run
        progress("baselines", 0.9)
        blind = np.random.default_rng(seed).permutation(clusters)
        if is_featured(self.schema):
            alone = Settings(clusters=min(len(np.unique(clusters)), 1000), order=0, seed=seed)
            blind = KMeans(alone, self.schema).fit(encoded, Limit()).numpy()
        shuffled = ties.shuffled(seed)
        baselines = {
            NO_GRAPH: _scores(blind, ties, truth),
            "leiden": _scores(ties.communities("leiden", None, seed), ties, truth),
            SHUFFLED: _scores(shuffled.communities("leiden", method.settings.clusters, seed), shuffled, None),
        }
        if self.settings.model == "leiden":
            del baselines["leiden"]
        errors, rival = _errors(clusters, blind, ties, truth), NO_GRAPH if truth else SHUFFLED
        return method, result, run._replace(baselines=baselines, errors=errors, rival=rival)

    def _chosen(self, graph: Graph, ties: Ties, plan: list[Settings], limit: Limit) -> tuple[Method, Tensor]:
        """The highest modularity; times the correlation ratio of the features, if they follow the edges."""
        if len(plan) > 1 and is_featured(self.schema):
            plain = Settings(order=0, dimensions=_COMPONENTS, seed=plan[0].seed)
            rows = Smoothed(plain, self.schema).fit(graph, Limit()).numpy()
            if follows_edges(rows, ties):

                def merit(clusters: np.ndarray) -> float:
                    return ties.modularity(clusters) * correlation_ratio(rows, clusters)

                # The ratio grows with the number of clusters, so the first candidate sets it for the rest.
                (first,) = self._tried(graph, plan[:1], Limit(limit.deadline, within(limit.progress, 0, 0.3)))
                rest = [
                    each.replace(clusters=first[0].settings.clusters) for each in plan[1:] if not limit.late
                ]
                others = self._tried(graph, rest, Limit(limit.deadline, within(limit.progress, 0.3, 1)))
                return max([first, *others], key=lambda tried: merit(tried[1].numpy()))
            plan = sorted(plan, key=lambda each: each.model != "leiden")[:2]
        return max(self._tried(graph, plan, limit), key=lambda tried: ties.modularity(tried[1].numpy()))

    def _reported(self, graph: Graph, result: Tensor, runs: list[Run]) -> Report:
        clusters, metric = result.numpy(), next(iter(runs[0].test))
        report = Report.of(self.task, self.settings.model, metric, runs, about=_about(graph, clusters))
        if metric == "modularity":
            report.verdict = report.verdict.replace("than without it", "than with its edges shuffled")
        if (found := len(torch.unique(result))) < (self.settings.clusters or 0):
            report.notes.append(f"Only {found:,} of the {self.settings.clusters:,} clusters got any node.")
        return report

    def labels(self, graph: Graph, required: bool = True) -> pl.Series | None:
        labels = super().labels(graph, required)
        if self.target and required and Truth.of(labels) is None:
            raise InputError(
                f"NMI needs one class for each node, and {self.target!r} holds none. To keep it out "
                "of the features, use --ignore."
            )
        return labels


def _scores(clusters: np.ndarray, ties: Ties, truth: Truth | None) -> Scores:
    return ({"nmi": truth.nmi(clusters)} if truth else {}) | {"modularity": ties.modularity(clusters)}


def _errors(clusters: np.ndarray, rival: np.ndarray, ties: Ties, truth: Truth | None) -> tuple[float, float]:
    if truth is None:
        return ties.standard_error(clusters), 2**0.5 * ties.standard_error(clusters)
    return standard_errors(
        lambda at: [truth.nmi(each, at) for each in (clusters, rival)], len(truth.nodes), 0
    )


def _about(graph: Graph, clusters: np.ndarray) -> str:
    sizes = np.sort(np.unique(clusters, return_counts=True)[1])[::-1]
    listed = ", ".join(map(str, sizes[:10])) + ", ..." * (len(sizes) > 10)
    return f"{graph.name}: {count(len(clusters), 'node')} in {count(len(sizes), 'cluster')} of {listed}"
