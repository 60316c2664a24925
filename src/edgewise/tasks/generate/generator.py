import copy
import math
import os
from dataclasses import asdict
from numbers import Integral
from typing import Any

import numpy as np
import polars as pl
import torch

from edgewise.errors import InputError
from edgewise.graph import Graph
from edgewise.io.tables.roles import READING
from edgewise.progress import Progress, showing, silent, within
from edgewise.settings import Settings
from edgewise.tasks import model_file, splits
from edgewise.tasks.estimator import Estimator
from edgewise.tasks.generate.domain import Collection, Columns, Domain, Draw, Exam, Marks, affordable
from edgewise.tasks.generate.lesson import Imitation, epoch_size
from edgewise.tasks.generate.network import Builder
from edgewise.tasks.generate.plain import Plain
from edgewise.tasks.generate.report import SampleReport
from edgewise.tasks.generate.sampler import sample
from edgewise.tasks.generate.typed import MOST_NODES, Array, TypedGraphs
from edgewise.tasks.graphs.molecules import scaffold_ranks
from edgewise.tasks.loop import Randomness, Training
from edgewise.tasks.networks import Layer
from edgewise.tasks.report import Report
from edgewise.tasks.task import CUSTOM

RECIPE = {
    **{"hidden": 64, "layers": 4, "norm": "layer", "residual": "identity", "encoder": 1, "dropout": 0.0},
    **{"optimizer": "adamw", "lr": 8e-3, "weight_decay": 0.05, "schedule": "cosine"},
}
# The layers whose output at a node depends only on the nodes that can reach it.
MODELS = ("gine", "gin", "sage", "gcn", "gat", "gatv2", "transformer", "mlp")
FEWEST_GRAPHS, MOST_SAMPLES = 10, 100_000
_SHARES = 0.7, 0.1, 0.2
_BATCH_PAIRS, _STEPS, _PAIRS, _EPOCHS = 25_000, 2500, 30_000_000, 300  # what a default fit keeps within
_COMPARED, _REDRAWS = 1000, 20


class GraphGenerator(Estimator):
    """Learns a collection of graphs or a table of molecules, and samples new ones a node at a time.

        model = GraphGenerator(seed=0).fit("molecules.csv")
        model.report, model.sample(100), model.save("molecules.ew")

    Args:
        model: A layer's name, or anything that makes a layer from `(in_dim, out_dim)`. `auto` is GINE.
        node_type, edge_type: The columns that hold the types, in a list or between commas, or `none`. By
            default all those of categories.
        options: `settings`, `progress`, and the fields of `Settings` that build and train a network.
    """

    task = "generate"

    def __init__(
        self,
        model: str | Layer | None = None,
        *,
        node_type: Columns = None,
        edge_type: Columns = None,
        **options: Any,
    ) -> None:
        super().__init__(model, **options)
        self.node_type, self.edge_type = node_type, edge_type
        if self.settings.model not in ("auto", CUSTOM, *MODELS):
            raise InputError(
                f"A generator cannot use {self.settings.model!r}. Choose from: {', '.join(MODELS)}."
            )
        if self.settings.norm == "batch":
            raise InputError("Batch normalisation would show a node the ones after it. Use --norm layer.")

    def sample(self, count: int = 100, seed: int | None = None) -> Graph:
        """A collection of new graphs, with sizes drawn from the training graphs'.

        `graph_columns` says which are `novel`, and holds the `smiles` of molecules. An invalid molecule is
        drawn again.
        """
        with showing(self.progress) as progress:
            return self.domain.to_graph(self._valid(count, seed, progress), self._known)

    def draw(self, path: str | os.PathLike[str], samples: Graph | None = None) -> None:
        """Draw some samples, and how they compare with the training graphs, to a .png, .svg or .pdf file."""
        from edgewise.tasks.generate.picture import draw

        self.report  # noqa: B018, which refuses a model that is not fitted
        samples = self.sample(affordable(self._outlines, 200)) if samples is None else samples
        found = _domain_of(_checked(samples)).read(samples, None, None)
        some = found.graphs.take(
            np.arange(affordable(found.graphs.outlines, min(len(found.graphs), _COMPARED)))
        )
        draw(samples, some, found.domain.traits(some), self._training, path)

    def predict(self, graph: Any) -> pl.DataFrame:
        raise InputError(
            "A generator predicts nothing. Draw from it with: edgewise generate --from MODEL -o OUT"
        )

    def evaluate(self, graph: Any) -> Report:
        """New samples against those of these graphs that the model did not learn from."""
        self.report  # noqa: B018
        graph, random = self.read(graph), np.random.default_rng(self.settings.seed)
        if (given := _domain_of(graph).noun) != self.domain.noun:
            raise InputError(f"This model makes {self.domain.noun}s, and {graph.name} holds {given}s.")
        found = self.domain.read_alike(_checked(graph))
        if not len(new := np.flatnonzero(~np.isin(found.hashes, self._learned))):
            raise InputError(f"The model learned from every {given} of {graph.name}. Give it others.")
        marks = self.domain.mark(self._exam(found, new, random, silent))
        about = f"{graph.name}: {len(new):,} of its {len(found.graphs):,} {given}s are new to the model"
        return self._reported(marks, about=about, rows={"test": len(new)})

    def _read_options(self) -> dict[str, Any]:
        return self._reading | {"skip_absent": True}

    def _fit(self, graph: Graph, progress: Progress) -> Report:
        progress("reading the graphs", 0)
        found = _domain_of(_checked(graph)).read(graph, self.node_type, self.edge_type)
        random = np.random.default_rng(self.settings.seed)
        self._reading = {name: value for name, value in graph.reading.items() if name in READING}
        self._reading |= {"directed": True} if graph.directed else {}
        graphs, self.domain, parts = found.graphs, found.domain, self._split(graph, found)
        train, validation = graphs.take(parts[0]), graphs.take(parts[1])
        if not train.kinds.nnz:
            raise InputError(
                f"The training graphs of {graph.name} have no edge between two nodes to learn from."
            )
        self._outlines, self._known = train.outlines, np.unique(found.hashes)
        self._learned = np.unique(found.hashes[np.concatenate(parts[:2])])
        self._training = self.domain.traits(_some(train, np.arange(len(train)), random))

        settings, randomness = self._completed(train), Randomness(self.settings.seed, self.settings.device)
        with randomness():
            self.net = self._network(settings, int(max(train.degrees.max(), validation.degrees.max())))
            lesson = Imitation(self.net, train, validation, settings.batch_size or 1)
            lesson.start()
        untrained, training = copy.deepcopy(self.net), Training(self.net, lesson, settings, randomness)
        repeat = training.run(within(progress, 0, 0.9))

        exam = self._exam(found, parts[2], random, within(progress, 0.9, 1))
        marks = self.domain.mark(exam._replace(train=train, untrained=_drawing(untrained, random, silent)))
        sizes, rows = graphs.sizes, dict(zip(("train", "validation", "test"), map(len, parts), strict=True))
        return self._reported(
            marks,
            {"loss": training.history[training.best_epoch - 1].validation_loss},
            about=f"{graph.name}: {len(graphs):,} {self.domain.noun}s of {sizes.min():,} to "
            f"{sizes.max():,} nodes; " + ", ".join(f"{size:,} {part}" for part, size in rows.items()),
            rows=rows,
            settings=repeat.to_dict(),
            notes=found.notes,
            history=training.curves(),
        )

    def _split(self, graph: Graph, found: Collection) -> list[Array]:
        """The positions among the usable graphs of those to learn from, to choose with and to hold out."""
        if len(found.rows) < FEWEST_GRAPHS:
            raise InputError(
                f"{graph.name} has {len(found.rows)} usable graphs, and `generate` needs {FEWEST_GRAPHS}."
            )
        usable, orderings = (
            np.isin(np.arange(graph.n_graphs), found.rows),
            {"scaffold": lambda: scaffold_ranks(graph)},
        )
        plan = splits.plan(
            self.settings, graph.table("graph"), usable, None, _SHARES, graph.splits, orderings
        )
        if not len((split := plan.runs[0][0]).test):
            raise InputError(
                "Samples are scored against held-out graphs. Give a --split that has a test part."
            )
        return [np.searchsorted(found.rows, part) for part in split]

    def _completed(self, train: TypedGraphs) -> Settings:
        """Batches and epochs shrink as graphs grow, so that a default fit takes about as long on any."""
        settings = self.settings.replace(model="gine") if self.settings.model == "auto" else self.settings
        pairs, drawn = np.mean(train.sizes**2) / 2, epoch_size(train)
        size = settings.batch_size or int(np.clip(min(_BATCH_PAIRS / pairs, drawn / 4), 1, 32))
        epochs = min(_STEPS / math.ceil(drawn / size), _PAIRS / (pairs * drawn), _EPOCHS)
        return settings.filled(RECIPE | {"batch_size": size, "epochs": math.ceil(epochs)})

    def _network(self, settings: Settings, most_edges: int) -> Builder:
        return Builder(settings, self.layer, self.domain.n_types, self.domain.mirror, most_edges).to(
            settings.device
        )

    def _exam(
        self, found: Collection, held_out: Array, random: np.random.Generator, progress: Progress
    ) -> Exam:
        some, draw = _some(found.graphs, held_out, random), _drawing(self.net, random, progress)
        learned = self._outlines, self._training, self._known
        return Exam(draw, random, *learned, found.domain.traits(some), some.sizes, self.settings.baselines)

    def _reported(self, marks: Marks, validation: dict[str, float] | None = None, **rest: Any) -> Report:
        model = "gine" if self.settings.model == "auto" else self.settings.model
        return SampleReport(self.task, model, validation=validation or {}, **marks._asdict(), **rest)

    def _valid(self, count: int, seed: int | None, progress: Progress) -> TypedGraphs:
        self.report  # noqa: B018
        check_count(count)
        random = np.random.default_rng([(self.settings if seed is None else Settings(seed=seed)).seed, 1])
        for more in range(_REDRAWS):
            outlines = random.choice(self._outlines, count + count // 1000 + more * (count // 10 + 2))
            graphs = sample(self.net, outlines, random, self.domain.valence, progress)
            if len(valid := np.flatnonzero(self.domain.valid(graphs))) >= count:
                return graphs.take(valid[:count])
        raise InputError("Too few of the model's samples are valid. Train it for more --epochs.")

    def _identity(self) -> Any:
        return super()._identity(), self.node_type, self.edge_type

    def _state(self) -> tuple[dict[str, Any], model_file.Tensors]:
        description = {
            "noun": self.domain.noun,
            "domain": asdict(self.domain),
            "most_edges": self.net.most_edges,
            "reading": self._reading,
        }
        description |= {"columns": [self.node_type, self.edge_type], "traits": list(self._training)}
        arrays = {"outlines": self._outlines, "known": self._known, "learned": self._learned} | self._training
        return description, model_file.flattened({"net": self.net}) | {
            k: torch.tensor(v) for k, v in arrays.items()
        }

    def _restore(self, description: dict[str, Any], tensors: model_file.Tensors) -> None:
        self.domain = _domain(description["noun"] == "molecule")(**description["domain"])
        self._report, self._reading = SampleReport(**asdict(self.report)), description["reading"]
        self.node_type, self.edge_type = description["columns"]
        self._outlines, self._known, self._learned = (
            tensors[k].numpy() for k in ("outlines", "known", "learned")
        )
        self._training = {name: tensors[name].numpy() for name in description["traits"]}
        settings = Settings().replace(**self.report.settings | {"device": self.settings.device})
        self.net = self._network(settings, description["most_edges"])
        model_file.restored(self.net, "net", tensors)


def check_count(count: int) -> None:
    if not isinstance(count, Integral) or not 1 <= count <= MOST_SAMPLES:
        raise InputError(f"count must be a whole number from 1 to {MOST_SAMPLES:,}, not {count!r}.")


def _checked(graph: Graph) -> Graph:
    if graph.offsets is None:
        raise InputError(
            f"{graph.name} is one graph, and `generate` learns from many. Name the column that tells "
            "them apart with --graph-id, or that of the molecules with --smiles."
        )
    if (sizes := np.diff(graph.offsets)).max() > MOST_NODES or not sizes.any():
        raise InputError(
            f"Graph {sizes.argmax() + 1:,} of {graph.name} has {sizes.max():,} nodes, and `generate` "
            f"takes from 1 to {MOST_NODES:,}. Leave such graphs out."
        )
    return graph


def _domain_of(graph: Graph) -> type[Domain]:
    return _domain("smiles" in graph.reading)


def _domain(molecules: bool) -> type[Domain]:
    if not molecules:
        return Plain
    from edgewise.tasks.generate.molecules import Molecules  # which needs the `chem` extra

    return Molecules


def _drawing(net: Builder, random: np.random.Generator, progress: Progress) -> Draw:
    return lambda outlines, valence: sample(net, outlines, random, valence, progress)


def _some(graphs: TypedGraphs, among: Array, random: np.random.Generator) -> TypedGraphs:
    """As many of these as are worth comparing."""
    return graphs.take(random.permutation(among)[: affordable(graphs.outlines[among], _COMPARED)])
