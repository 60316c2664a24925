"""`LinkPredictor`."""

from numbers import Integral
from typing import Any

import numpy as np
import polars as pl
import torch

from edgewise.errors import InputError
from edgewise.graph import Graph
from edgewise.io.encoding import Schema, saved
from edgewise.nn import LAYERS
from edgewise.progress import Progress, within
from edgewise.settings import Settings
from edgewise.tasks import circumstances, model_file, networks, sizing, splits
from edgewise.tasks.estimator import Estimator
from edgewise.tasks.growth import end_names
from edgewise.tasks.learned import node_ids, node_keys, positions
from edgewise.tasks.link.asked import read_pairs
from edgewise.tasks.link.ensemble import Ensemble, Member
from edgewise.tasks.link.exam import Exam, metric_of
from edgewise.tasks.link.links import Links, Relation
from edgewise.tasks.link.problem import Problem
from edgewise.tasks.link.ranking import Ranking
from edgewise.tasks.link.run import LinkRun
from edgewise.tasks.link.scorers import scorer
from edgewise.tasks.link.trial import Line
from edgewise.tasks.link.view import Scene, View
from edgewise.tasks.loop import curves
from edgewise.tasks.outputs import framed
from edgewise.tasks.past import Past
from edgewise.tasks.report import Report, Run
from edgewise.tasks.run import of_run
from edgewise.wording import count

TOP = 10


class LinkPredictor(Estimator):
    """Predicts which pairs of nodes will be linked. With users and items it is a recommender.

        model = LinkPredictor(model="auto", seed=0).fit(graph)
        model.report, model.predict(graph, top=10), model.predict(graph, pairs="pairs.csv")

    Args:
        model: `auto`, `ncn`, `heuristics`, `gae`, `vgae`, `adamic-adar`, `item-item` or `popularity`. A
            layer's name, or anything that makes a layer from `(in_dim, out_dim)`, is `ncn`'s encoder.
        options: `settings`, `progress`, and any field of `Settings`.
    """

    task = "link"
    relation: Relation
    ensemble: Ensemble
    past: Past
    read_in_test: torch.Tensor  # of each row of `past`

    def predict(self, graph: Any, *, top: int | None = None, pairs: Any = None) -> pl.DataFrame:
        """Both ids and a `score`: the chance of a link, were links and non-links equally common.

        Args:
            top: So many of the likeliest links that each node or user lacks, best first. By default 10.
            pairs: Score these instead: a table with two id columns, or a list of pairs of ids.
        """
        if top is not None and pairs is not None:
            raise InputError("Give either --top or --pairs, not both.")
        if top is not None and (not isinstance(top, Integral) or isinstance(top, bool) or top < 1):
            raise InputError(f"top must be a whole number of at least 1, not {top!r}.")
        view, ends, columns = self.viewed(graph, pairs)
        with circumstances.logged(self.settings):
            ranking, links, graph = Ranking(self.ensemble, view), view.links, view.links.graph
        if pairs is not None:
            logits = ranking.logits(*ends)
        else:
            sources = np.arange(links.sources.start, links.sources.stop)
            src, dst, logits = ranking.top(sources, min(top or TOP, len(links.targets)))
            named = zip((src, dst), end_names(graph), strict=True)
            columns = [node_ids(graph).gather(nodes).alias(name) for nodes, name in named]
        return framed(columns, [pl.Series("score", torch.from_numpy(logits).sigmoid().numpy())])

    def viewed(self, graph: Any, pairs: Any = None) -> tuple[View, list[np.ndarray], list[pl.Series]]:
        """What `predict` reads, with the two ends of any pairs and their ids as they were given."""
        links = self._links(self.read(graph))
        grown = self.past.with_nodes(links.graph) if self.past.precedes(links.graph) else None
        graph, ends, columns = grown[0] if grown else links.graph, [], list[pl.Series]()
        if pairs is not None:
            graph, (src, dst), columns = read_pairs(pairs, graph, self.relation.types)
        encoded = self.past.restored(graph, self.schema, np.arange(len(self.past.rows))) if grown else None
        if encoded or graph is not links.graph:
            links = Links(encoded or graph, self.relation)
        if pairs is not None:
            ends = [src, dst] if links.directed else list(links.in_order(src, dst))
        return Scene(links, self.schema, self.settings.device, encoded).view(), ends, columns

    def evaluate(self, graph: Any) -> Report:
        """Scores on the links that the model did not learn from, given those that it did.

        A graph of other nodes is split as for a fit, and its test links are scored.
        """
        exam, held_out, learned = self.exam(graph := self.read(graph))
        with circumstances.logged(self.settings):
            result = exam.result(self.ensemble)
        about = f"{graph.name}: {count(held_out, 'link')} and as many non-links"
        about += f", given the {learned:,} that the model learned from" * bool(learned)
        run = Run({}, result.scores, {}, exam.errors(result))
        details: dict[str, Any] = {"about": about, "rows": {"test": held_out}, "notes": exam.notes()}
        return Report.of(self.task, self.settings.model, exam.metric, [run], **details)

    def exam(self, graph: Any) -> tuple[Exam, int, int]:
        """What `evaluate` scores, and the number of links that are held out and that were learned from."""
        links = self._links(self.read(graph))
        encoded = self.past.restored(links.graph, self.schema, self._lacking(links))
        links = Links(encoded, self.relation) if encoded else links
        scene, seed = Scene(links, self.schema, self.settings.device, encoded), self.settings.seed
        keys, known = self._keys(links), self.past.rows.pairs()
        learned, visible = np.isin(keys, known), np.isin(keys, known[self.read_in_test.numpy()])
        held_out = np.flatnonzero(~learned)
        if not learned.any():
            split = links.plan(self.settings.replace(runs=1, **self._way_to_split(links))).runs[0][0]
            held_out, visible = split.test, ~np.isin(np.arange(len(links)), split.test)
        elif links.time is not None:
            visible = links.when(np.arange(len(links))) <= links.when(np.flatnonzero(learned)).max()
            held_out = np.flatnonzero(~visible)
        if not len(held_out):
            raise InputError("No links are left to score: the model learned from them all. Add newer ones.")
        exam = Exam(scene.view(np.flatnonzero(visible), held_out), held_out, np.arange(len(links)), seed)
        return exam, len(held_out), int(learned.sum())

    def _fit(self, graph: Graph, progress: Progress) -> Report:
        settings, runs = self.settings, []
        self.relation = Relation.of(graph, settings)
        links = Links(self.relation.applied(graph), self.relation)
        plan = links.plan(settings)
        for k, (split, seed) in enumerate(plan.runs):
            schema = self._schema(links, links.rows_of(split.train, split.validation))
            scene = Scene(links, schema, settings.device)
            run = LinkRun(scene, settings.replace(seed=seed), split, self.layer)
            runs.append(run.run(of_run(progress, k, len(plan.runs))))
            if not k:
                first = run
        self._keep(first, within(progress, 1, 1, "refitting "))
        return self._reported(first, plan, runs)

    def _schema(self, links: Links, rows: np.ndarray) -> Schema:
        graph, settings = links.graph, self.settings
        named = bool(self.layer) or settings.model in LAYERS
        return Schema.fit(
            graph.replace(structure=graph.rows.take(rows), splits=()),
            exclude=list(filter(None, [self.relation.column])),
            scaling=settings.scaling or "auto",
            edge_features=named and networks.reads_edge_features(settings, self.layer),
        )

    def _keep(self, run: LinkRun, progress: Progress) -> None:
        links, seen, visible = run.scene.links, run.seen, run.visible
        self.schema, self.ensemble = run.scene.schema, run.ensemble
        if self.settings.refit:
            seen = visible = np.arange(len(links))
            problem = Problem(run.scene, seen, seen[:0], self.settings.seed)
            self.ensemble = self.ensemble.refitted(problem, self.layer, progress)
        rows = links.rows_of(seen, np.setdiff1d(run.split.test, seen))
        rows = rows[links.pair[rows] >= 0]
        self.past = Past.of(run.scene.encoded, rows)
        self.read_in_test = torch.from_numpy(np.isin(links.pair[rows], visible))

    def _reported(self, first: LinkRun, plan: splits.Plan, runs: list[Run]) -> Report:
        links, settings = first.scene.links, self.settings
        sizes = {name: len(part) for name, part in first.split._asdict().items()}
        between = " from {} to {}".format(*self.relation.types) if self.relation.types else ""
        about = f"{links.graph.name}: predicting links{between}\n"
        about += "{train:,} training, {validation:,} validation and {test:,} test pairs ".format(**sizes)
        about += f"({plan.method}), with as many non-links" + f", mean of {len(runs)} runs" * (len(runs) > 1)
        about += sizing.trained(each.settings for each in first.ensemble.members)
        notes = [f"auto chose {first.ensemble.describe()}."] * (settings.model == "auto")
        notes += first.test.notes()
        notes += ["After these scores, the kept model was trained again on every link."] * settings.refit
        return Report.of(
            *(self.task, settings.model, metric_of(links.bipartite), runs, settings.folds or 1),
            about=about,
            rows=sizes,
            notes=notes,
            settings=first.choice().replace(runs=1).to_dict(),
            history=curves(first.history),
        )

    def _links(self, graph: Graph) -> Links:
        graph = self.past.timed_alike(self.relation.applied(graph))
        return Links(graph.replace(directed=self.schema.directed), self.relation)

    def _way_to_split(self, links: Links) -> dict[str, Any]:
        """The fitted way, unless that was by a column which this graph lacks."""
        column = self.relation.column
        return {"split": None} if column and column not in links.graph.table("edge") else {}

    def _keys(self, links: Links) -> np.ndarray:
        """Each pair as the past's `pairs` would number it, or a negative number if it has a new end."""
        place = self.past.nodes.find(links.graph, node_keys(links.graph, self.past.nodes.graphs))
        low, high = np.sort([place[links.src], place[links.dst]], axis=0)
        return low * self.past.rows.n_nodes + high

    def _lacking(self, links: Links) -> np.ndarray:
        """The rows of the past whose pair these links lack, or have only from a later time."""
        at = positions(pl.Series(self.past.rows.pairs()), pl.Series(self._keys(links)))
        lacking, time = at < 0, links.graph.rows.time
        if time is not None and self.past.rows.time is not None:
            lacking[at >= 0] = self.past.rows.time[at >= 0] < time[links.first[at[at >= 0]]]
        return np.flatnonzero(lacking)

    def _state(self) -> tuple[dict[str, Any], model_file.Tensors]:
        def described(member: Member) -> dict[str, Any]:
            values = vars(member) | {"settings": member.settings.to_dict()}
            return {name: value for name, value in values.items() if name != "model"}

        members, newcomer = self.ensemble.members, self.ensemble.newcomer
        description = {
            "relation": saved.dump(self.relation),
            "members": [described(member) for member in members],
            "newcomer": newcomer and described(newcomer),
        }
        models = model_file.flattened({str(k): member.model for k, member in enumerate(members)})
        return description, models | self.past.tensors() | {"read_in_test": self.read_in_test}

    def _restore(self, description: dict[str, Any], tensors: model_file.Tensors) -> None:
        def member(name: object, values: dict[str, Any]) -> Member:
            settings = Settings().replace(**values["settings"])
            model = scorer(settings, self.layer, self.schema)
            model_file.restored(model, str(name), tensors)
            line = Line(*map(float, values["line"]))
            return Member(settings, model, line, float(values["weight"]), int(values["best_epoch"]))

        members, newcomer = description["members"], description["newcomer"]
        self.ensemble = Ensemble(
            [member(*each) for each in enumerate(members)], newcomer and member("new", newcomer)
        )
        self.relation = saved.load(Relation, description["relation"])
        self.past, self.read_in_test = Past.from_tensors(tensors), tensors["read_in_test"]
