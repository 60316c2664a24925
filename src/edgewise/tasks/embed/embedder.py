import os
from typing import Any

import numpy as np
import polars as pl
from torch import Tensor

from edgewise.errors import InputError
from edgewise.graph import Graph
from edgewise.progress import Progress, within
from edgewise.settings import Settings
from edgewise.tasks import metrics, splits
from edgewise.tasks.circumstances import clock
from edgewise.tasks.embed.encoders import DeepWalk, Node2Vec, SelfSupervised, Smoothed
from edgewise.tasks.embed.method import Inductive, Limit, Method
from edgewise.tasks.embed.scores import Hidden, probe
from edgewise.tasks.embed.unsupervised import Unsupervised
from edgewise.tasks.learned import node_ids
from edgewise.tasks.networks import is_featured
from edgewise.tasks.outputs import embedding_columns
from edgewise.tasks.report import Report, Run, Scores, standard_errors
from edgewise.tasks.run import NO_GRAPH
from edgewise.tasks.search import seconds_for
from edgewise.wording import count

SHARES = "85/5/10"


class Embedder(Unsupervised):
    """Gives each node a row of numbers, such that related nodes get similar rows.

        model = Embedder("node2vec", dimensions=64, seed=0).fit(graph)
        model.report, model.embed(graph), model.picture(graph, "map.png"), model.save("rows.ew")

    It is scored on links hidden from a first fit, and then fitted on the whole graph. With `split="100/0/0"`
    it is only fitted.

    Args:
        model: `auto`, `deepwalk`, `node2vec`, `smoothed`, or a layer or its name for a self-supervised GNN.
        target: A column of known labels. It is scored against and colours the picture, and is never learned.
        options: `settings`, `progress`, and the fields of `Settings` that the model uses.
    """

    task = "embed"
    methods = {"deepwalk": DeepWalk, "node2vec": Node2Vec, "smoothed": Smoothed}  # noqa: RUF012
    network = SelfSupervised
    of_the_run = (*Unsupervised.of_the_run, "split")

    def embed(self, graph: Any) -> pl.DataFrame:
        """The user's ids, then `embedding_0`, `embedding_1` and so on."""
        graph = self.read(graph)
        return self._table(graph, embedding_columns(self._rows(graph)))

    def predict(self, graph: Any) -> pl.DataFrame:
        """The same as `embed`."""
        return self.embed(graph)

    def picture(self, graph: Any, path: str | os.PathLike[str]) -> None:
        """Draw the embedding in two dimensions to a .png, .svg or .pdf file."""
        from edgewise.tasks.embed.picture import draw_model

        draw_model(self, self.read(graph), path)

    def evaluate(self, graph: Any) -> Report:
        """The scores of a linear model that learns half the labels from the embedding, on the other half."""
        graph = self.read(graph)
        labels = self.labels(graph)
        if labels is None or not (scores := probe(self._rows(graph), labels, self.settings.seed)):
            raise InputError(
                "A saved embedding is scored on labels, as it has learned the links. Give data with at least "
                "ten, and name their column with --target when you embed."
            )
        about = f"{graph.name}: a linear model of {labels.name} on the embedding, on half the labelled nodes"
        return Report(self.task, self.settings.model, next(iter(scores)), {}, scores, about=about)

    def _rows(self, graph: Graph) -> Tensor:
        if isinstance(self.method, Inductive):
            return self.method.run(self.schema.apply(graph))
        rows, new = self._looked_up(graph)
        if new.any():
            raise InputError(
                f"A {self.method.settings.model} embedding is a lookup table, so it cannot score a new node. "
                f"It has no row for {new.sum():,} of these {len(new):,}, such as "
                f"{node_ids(graph)[int(new.argmax())]!r}. Embed this graph afresh, or use --model gcn."
            )
        return rows

    def _portfolio(self, featured: bool) -> list[dict[str, Any]]:
        """Hidden links alone would often favour walks, which throw the features away."""
        if featured:
            return [{"model": "smoothed"}, {"model": "gcn"}, {"model": "smoothed", "order": 2}]
        return [{"model": "node2vec"} | values for values in ({}, {"q": 0.5}, {"q": 2.0})]

    def _run(self, graph: Graph, plan: list[Settings], progress: Progress) -> tuple[Method, Tensor, Run]:
        began, seconds, seed = clock(), seconds_for(self.settings), plan[0].seed
        hidden = Hidden.of(graph, splits.parse_shares(self.settings.split or SHARES), seed)
        blind = self._blind(graph, seed) if self.settings.baselines else None
        chosen, run, done = plan[0], Run({}, {}, {}), 0.0
        if hidden is not None:
            plan = plan if len(hidden.validation.linked) else plan[:1]
            done = len(plan) / (len(plan) + 1)
            limit = Limit(began + 0.45 * seconds, within(progress, 0, done))
            chosen, run = self._on_links(hidden, plan, blind, limit)
        method = self._method(chosen)
        rows = method.fit(self.schema.apply(graph), Limit(began + 0.9 * seconds, within(progress, done, 1)))
        if not rows.isfinite().all():
            raise InputError("Training diverged: the embedding is not finite. Try a lower --lr.")
        labels = self.labels(graph)
        run.test.update(probe(rows, labels, seed))
        if blind is not None and (scores := probe(blind, labels, seed)):
            run.baselines.setdefault(NO_GRAPH, {}).update(scores)
        return method, rows, run

    def _on_links(
        self, hidden: Hidden, plan: list[Settings], blind: Tensor | None, limit: Limit
    ) -> tuple[Settings, Run]:
        """The candidate that does best on the validation pairs, with its scores."""
        validation, test = hidden.validation, hidden.test
        results = [
            (validation.scores(validation.cosines(rows)), test.cosines(rows))
            for _, rows in self._tried(self.schema.apply(hidden.graph), plan, limit)
        ]
        best = max(range(len(results)), key=lambda k: results[k][0].get("roc_auc", 0))
        scores, likeness = results[best]
        rival = np.zeros(len(likeness)) if blind is None else test.cosines(blind)
        baselines: dict[str, Scores] = {}
        if self.settings.baselines and len(likeness):
            baselines[NO_GRAPH] = test.scores(rival)
            baselines["common neighbours"] = test.scores(test.common_neighbors(hidden.graph))
        errors = standard_errors(
            lambda at: [metrics.roc_auc(test.linked[at], each[at]) for each in (likeness, rival)],
            len(likeness),
            plan[0].seed,
        )
        return plan[best], Run(
            scores, test.scores(likeness), baselines, errors, NO_GRAPH if baselines else None
        )

    def _blind(self, graph: Graph, seed: int) -> Tensor | None:
        """The embedding of the features alone."""
        if not is_featured(self.schema):
            return None
        return Smoothed(Settings(order=0, seed=seed), self.schema).fit(self.schema.apply(graph), Limit())

    def _reported(self, graph: Graph, result: Tensor, runs: list[Run]) -> Report:
        about = f"{graph.name}: {count(result.shape[1], 'number')} for each of {count(len(result), 'node')}"
        report = Report.of(self.task, self.settings.model, "roc_auc", runs, about=about)
        if "roc_auc" in report.test:
            report.notes.append("ROC AUC is that of the cosine, on links that were hidden from a first fit.")
        else:
            report.verdict = "No links were hidden for a test, so nothing shows whether the graph helped."
        if report.test.keys() - {"roc_auc"} and (labels := self.labels(graph)) is not None:
            report.notes.append(
                f"A linear model of {labels.name}, on half the labels, gives the other scores."
            )
        if result.shape[1] < (self.settings.dimensions or 0):
            report.notes.append(f"The features have only {count(result.shape[1], 'dimension')} to give.")
        if not isinstance(self.method, Inductive):
            report.notes.append("This embedding is a lookup table: it cannot score a new node.")
        return report
