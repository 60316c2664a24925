import copy
import os
from dataclasses import asdict
from numbers import Integral
from typing import Any

import numpy as np
import polars as pl
import torch

from edgewise.errors import InputError
from edgewise.graph import Graph
from edgewise.io.tables.roles import repeatable
from edgewise.progress import Progress, showing, silent, within
from edgewise.settings import Settings
from edgewise.tasks import model_file
from edgewise.tasks.estimator import Estimator
from edgewise.tasks.generate.collection import checked, domain_for, domain_of, split
from edgewise.tasks.generate.domain import Collection, Columns, Draw, Exam, Marks, affordable
from edgewise.tasks.generate.lesson import Imitation, completed
from edgewise.tasks.generate.network import Builder
from edgewise.tasks.generate.report import SampleReport
from edgewise.tasks.generate.sampler import sample
from edgewise.tasks.generate.typed import Array, TypedGraphs
from edgewise.tasks.loop import Randomness, Training
from edgewise.tasks.networks import Layer
from edgewise.tasks.report import Report
from edgewise.tasks.task import CUSTOM

# The layers whose output at a node depends only on the nodes that can reach it.
MODELS = ("gine", "gin", "sage", "gcn", "gat", "gatv2", "transformer", "mlp")
MOST_SAMPLES = 100_000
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
        found = domain_of(checked(samples)).read(samples, None, None)
        shown = affordable(found.graphs.outlines, min(len(found.graphs), _COMPARED))
        some = found.graphs.take(np.arange(shown))
        draw(samples, some, found.domain.traits(some), self._training, path)

    def predict(self, graph: Any) -> pl.DataFrame:
        raise InputError(
            "A generator predicts nothing. Draw from it with: edgewise generate --from MODEL -o OUT"
        )

    def evaluate(self, graph: Any) -> Report:
        """New samples against those of these graphs that the model did not learn from."""
        self.report  # noqa: B018
        graph, random = self.read(graph), np.random.default_rng(self.settings.seed)
        if (given := domain_of(graph).noun) != self.domain.noun:
            raise InputError(f"This model makes {self.domain.noun}s, and {graph.name} holds {given}s.")
        found = self.domain.read_alike(checked(graph))
        if not len(new := np.flatnonzero(~np.isin(found.hashes, self._learned))):
            raise InputError(f"The model learned from every {given} of {graph.name}. Give it others.")
        marks = self.domain.mark(self._exam(found, new, random, silent))
        about = f"{graph.name}: {len(new):,} of its {len(found.graphs):,} {given}s are new to the model"
        return self._reported(marks, about=about, rows={"test": len(new)})

    @property
    def _model(self) -> str:
        return "gine" if self.settings.model == "auto" else self.settings.model

    def _read_options(self) -> dict[str, Any]:
        return self._reading | {"skip_absent": True}

    def _fit(self, graph: Graph, progress: Progress) -> Report:
        progress("reading the graphs", 0)
        found = domain_of(checked(graph)).read(graph, self.node_type, self.edge_type)
        random = np.random.default_rng(self.settings.seed)
        self._reading = repeatable(graph)
        self._reading |= {"directed": True} if graph.directed else {}
        graphs, self.domain, parts = found.graphs, found.domain, split(graph, found.rows, self.settings)
        train, validation = graphs.take(parts[0]), graphs.take(parts[1])
        if not train.kinds.nnz:
            raise InputError(
                f"The training graphs of {graph.name} have no edge between two nodes to learn from."
            )
        self._outlines, self._known = train.outlines, np.unique(found.hashes)
        self._learned = np.unique(found.hashes[np.concatenate(parts[:2])])
        self._training = self.domain.traits(_some(train, np.arange(len(train)), random))

        settings = completed(self.settings.replace(model=self._model), train)
        randomness = Randomness(settings.seed, settings.device)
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

    def _network(self, settings: Settings, most_edges: int) -> Builder:
        net = Builder(settings, self.layer, self.domain.n_types, self.domain.mirror, most_edges)
        return net.to(settings.device)

    def _exam(
        self, found: Collection, held_out: Array, random: np.random.Generator, progress: Progress
    ) -> Exam:
        some, draw = _some(found.graphs, held_out, random), _drawing(self.net, random, progress)
        learned = self._outlines, self._training, self._known
        return Exam(draw, random, *learned, found.domain.traits(some), some.sizes, self.settings.baselines)

    def _reported(self, marks: Marks, validation: dict[str, float] | None = None, **rest: Any) -> Report:
        return SampleReport(self.task, self._model, validation=validation or {}, **marks._asdict(), **rest)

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
            "columns": [self.node_type, self.edge_type],
            "traits": list(self._training),
        }
        arrays = {"outlines": self._outlines, "known": self._known, "learned": self._learned} | self._training
        tensors = {name: torch.tensor(array) for name, array in arrays.items()}
        return description, model_file.flattened({"net": self.net}) | tensors

    def _restore(self, description: dict[str, Any], tensors: model_file.Tensors) -> None:
        self.domain = domain_for(description["noun"] == "molecule")(**description["domain"])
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


def _drawing(net: Builder, random: np.random.Generator, progress: Progress) -> Draw:
    return lambda outlines, valence: sample(net, outlines, random, valence, progress)


def _some(graphs: TypedGraphs, among: Array, random: np.random.Generator) -> TypedGraphs:
    """As many of these as are worth comparing."""
    return graphs.take(random.permutation(among)[: affordable(graphs.outlines[among], _COMPARED)])
