from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
import torch
from torch import Tensor

from edgewise.errors import InputError, unknown
from edgewise.graph import Graph
from edgewise.io.tables import names
from edgewise.io.tables.roles import feature_kinds
from edgewise.progress import Progress
from edgewise.sampling.prefetch import prefetched
from edgewise.tasks import splits
from edgewise.tasks.graphs import colours, molecules
from edgewise.tasks.graphs.network import GraphNetwork
from edgewise.tasks.graphs.task import GraphTask
from edgewise.tasks.learned import graph_ids, owners
from edgewise.tasks.networks import NETWORK_SETTINGS
from edgewise.tasks.outputs import embedding_columns, framed
from edgewise.tasks.report import Report
from edgewise.tasks.run import Contest
from edgewise.tasks.supervised import Prepared, Subjects, Supervised

_OF_RULES = {"wl": ("order",), "trees": ("order", "epochs"), "constant": ()}
_OF_NETWORKS = ("readout", "batch_size", "patience", "monitor")
_OF_THE_GRAPH = "graph: "  # starts the name of a graph's column once it is copied to the nodes


class GraphPredictor(Supervised):
    """Predicts a column for each graph of a collection, such as a table of molecules.

        model = GraphPredictor("solubility", model="auto", seed=0).fit("molecules.csv")
        model.report, model.predict("new.csv"), model.embed("new.csv"), model.save("solubility.ew")

    Args:
        target: The column to predict, or several. Data with labels of its own needs none.
        model: `auto`, `wl`, `trees`, a layer's name, or anything that makes a layer from `(in_dim, out_dim)`.
        options: `settings`, `progress`, and any field of `Settings`. A graph's other columns are features
            only if `graph_features` names them.
    """

    task = "graph"
    problem = GraphTask
    shares = (0.8, 0.1, 0.1)

    def predict(self, graph: Any) -> pl.DataFrame:
        """Each graph's id, `prediction` and probabilities. An invalid molecule gets blanks and the reason."""
        graph = self.read(graph)
        return _blanked(super().predict(graph), graph)

    def embed(self, graph: Any) -> pl.DataFrame:
        """Each graph's id and its row after the readout. Of a blend, the heaviest network gives it."""
        graph = self.read(graph)
        task, ensemble, _ = self.prepared(graph)
        member = next((each for each in ensemble.members if isinstance(each.models[0], GraphNetwork)), None)
        if member is None:
            raise InputError(f"This model ({ensemble.describe()}) has no hidden layer. Fit with --model gin.")
        assert isinstance(task, GraphTask)
        net: Any = member.models[0].to(task.device).eval()
        with torch.no_grad():
            batches = task.scoring(member.settings, np.arange(graph.n_graphs))
            hidden = torch.cat(
                [net.embed(batch.x, batch.edges) for batch in prefetched(batches, task.device)]
            )
        return _blanked(framed([graph_ids(graph)], embedding_columns(hidden)), graph)

    def _fit(self, graph: Graph, progress: Progress) -> Report:
        self._refuse_idle_settings()
        graph = self._with_graph_features(graph)
        report = super()._fit(graph, progress)
        assert graph.offsets is not None
        if count := np.count_nonzero(molecules.repeats(graph)):
            report.notes.append(f"Rows that repeat another in every column ({count:,}) do not count again.")
        reasons = molecules.reasons(graph)
        used: set[Any] = {*self.ensemble.objective.names, *self.schema.features, *self.schema.edge_features}
        used |= {name.removeprefix(_OF_THE_GRAPH) for name in used}
        used |= {
            graph_ids(graph).name,
            self.split_column,
            graph.reading.get("smiles"),
            getattr(reasons, "name", ""),
        }
        if unused := [name for name in feature_kinds(graph, "graph") if name not in used]:
            listed = ", ".join(unused[:6]) + f" and {len(unused) - 6:,} more" * (len(unused) > 6)
            report.notes.append(f"Not used as features, unless --graph-features names them: {listed}.")
        return report

    def _refuse_idle_settings(self) -> None:
        model, given = self.settings.model, set(self.settings.to_dict())
        if model in _OF_RULES and (
            idle := given & set(NETWORK_SETTINGS + _OF_NETWORKS) - set(_OF_RULES[model])
        ):
            raise InputError(f"For graphs, {model} has no use for `{min(idle)}`. Leave it out.")

    def _keep(self, graph: Graph, contest: Contest, y: Tensor, progress: Progress) -> None:
        """Graphs are known by their contents, whichever collection they turn up in."""
        super()._keep(graph, contest, y, progress)
        self.learned = replace(self.learned, witnesses=self.learned.witnesses.clear(), graphs=None)

    def _keys(self, graph: Graph, graphs: pl.Series | None = None) -> pl.Series:
        """A hash of each graph, and how many equal ones come before it."""
        hashes = pl.DataFrame({"hash": colours.fingerprints(self.encoded(graph))})
        return hashes.select(pl.format("{} {}", "hash", pl.int_range(pl.len()).over("hash"))).to_series()

    def subjects(self, graph: Graph) -> Subjects:
        return Subjects(np.arange(graph.n_graphs), [graph_ids(graph)], [])

    def _orderings(self, graph: Graph) -> tuple[Mapping[str, splits.Ordering], str | None]:
        return {"scaffold": lambda: molecules.scaffold_ranks(graph)}, None

    def _labels(self, graph: Graph, target: str | Sequence[str] | None) -> pl.DataFrame:
        """The label of an invalid molecule, or of a repeated row, is neither learned nor scored."""
        table, reasons = super()._labels(graph, target), molecules.reasons(graph)
        if named := [c for c in table.columns if _OF_THE_GRAPH + c in graph.table("node")]:
            raise InputError(f"{named[0]!r} is a target, so it cannot be one of the --graph-features.")
        kept = pl.Series(~molecules.repeats(graph)) & (True if reasons is None else reasons.is_null())
        return table if kept.all() else table.select(pl.when(kept).then(pl.all()).name.keep())

    def prepared(self, graph: Graph, rows: np.ndarray | None = None) -> Prepared:
        unknown_labels = torch.full((graph.n_graphs, self.learned.y.shape[1]), torch.nan)
        task = self._task(self.encoded(graph), self.ensemble.objective)
        return Prepared(task, self.ensemble, unknown_labels)

    def encoded(self, graph: Graph, rows: np.ndarray | None = None) -> Graph:
        """One graph alone is a collection of one."""
        graph = graph.replace(offsets=[0, graph.n_nodes]) if graph.offsets is None else graph
        return self.schema.apply(self._with_graph_features(graph))

    def _with_graph_features(self, graph: Graph) -> Graph:
        """With the named columns of each graph copied to its nodes, where every model can read them."""
        if graph.offsets is None:
            raise InputError(
                f"{graph.name} is one graph, and `fit graph` learns from many. Name the column that tells "
                "them apart with --graph-id, or that of the molecules with --smiles."
            )
        table, wanted = graph.table("graph"), self.settings.graph_features
        if not wanted:
            return graph
        owner, copies = owners(graph), []
        for name in [wanted] if names.find(wanted, table.columns) else map(str.strip, wanted.split(",")):
            if (column := names.find(name, table.columns)) is None:
                raise unknown("graph column", name, table.columns)
            copies.append(table[column].gather(owner).alias(_OF_THE_GRAPH + column))
        return graph.replace(columns=pl.DataFrame({c.name: c for c in (*graph.table("node"), *copies)}))

    def _other_features(self) -> set[str]:
        return {name.removeprefix(_OF_THE_GRAPH) for name in self.schema.features}


def _blanked(table: pl.DataFrame, graph: Graph) -> pl.DataFrame:
    """With only the id and the reason in the row of each molecule that did not parse."""
    if (reasons := molecules.reasons(graph)) is None:
        return table
    blanks = [
        pl.when(reasons.is_null()).then(column).alias(column.name) for column in table.get_columns()[1:]
    ]
    return table.with_columns(*blanks, reasons)
