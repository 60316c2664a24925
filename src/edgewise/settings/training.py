"""How to build and train a model."""

import json
import re
import sys
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, fields, replace
from math import inf
from numbers import Integral, Real
from pathlib import Path
from typing import Any, Literal, Self, get_args, get_origin

from edgewise.errors import InputError, unknown

# The lowest and highest value of each number. Sizes have a ceiling so that a slip is refused at once.
_RANGES = {
    "hidden": (1, 2**16),
    "layers": (1, 1024),
    "heads": (1, 1024),
    "encoder": (0, 64),
    "decoder": (0, 64),
    "order": (0, 1024),
    "eigenvectors": (1, 4096),
    "alpha": (0, 1),
    "contraction": (0, 0.999),
    "positional_dim": (1, 256),
    "clusters": (1, 1000),
    "dimensions": (1, 1024),
    "walk_length": (2, 1000),
    "window": (1, 100),
    "p": (1e-6, 1e6),
    "q": (1e-6, 1e6),
    "horizon": (1, 10_000),
    "lookback": (1, 10_000),
    "season": (1, inf),
    "radius": (1e-30, inf),
    "memory": (1e-6, 10**6),
    "edge_dropout": (0, 0.99),
    "dropout": (0, 0.99),
    "input_dropout": (0, 0.99),
    "attention_dropout": (0, 0.99),
    "lr": (1e-12, 100),
    "epochs": (1, inf),
    "stop_at": (1, inf),
    "batch_size": (1, inf),
    "fanout": (-1, inf),
    "patience": (1, inf),
    "seed": (0, 2**32 - 1),
    "runs": (1, 10_000),
    "folds": (2, 1000),
    "trials": (1, inf),
    "budget": (1e-3, inf),
}
OF_THE_RUN = (
    *("model", "seed", "runs", "budget", "trials", "members", "baselines", "refit", "device"),
    *("split", "folds", "target_kind", "scaling", "graph_features", "memory", "ray"),
)


@dataclass(frozen=True, kw_only=True)
class Settings:
    """Hyperparameters. One that is left unset takes its value from the model's recipe.

    Attributes:
        model: `auto` to search, or the name of a layer such as gcn, sage, gat or gin.
        hidden: The width of the hidden layers.
        layers: How many layers read the edges.
        heads: Attention heads, which must divide the width.
        aggregation: How a node pools its neighbours.
        norm: The normalisation before each activation.
        residual: How each hidden layer's input is added to its output.
        activation: The function between layers.
        encoder: Linear maps before the layers.
        decoder: Linear maps after the layers.
        jumping: How a node combines the outputs of all the layers.
        virtual_node: Add a node to each graph that is joined to all its nodes.
        order: The degree of a polynomial filter, or APPNP's steps: how many hops a layer sees.
        basis: The polynomials that `poly` is built on.
        eigenvectors: How many of the Laplacian's lowest eigenvectors `spectral` filters.
        alpha: The share of the first hidden state that APPNP and GCNII mix back in.
        strength: GCNII's λ: how far its weights may move each layer from the identity.
        contraction: The factor, below 1, by which each step of `recurrent` shrinks distances.
        updates: Which of node, edge and global `graphnet` updates, such as node,edge.
        positional: Add each node's place in the graph to its features.
        positional_dim: How many numbers that takes.
        readout: How a graph pools its nodes.
        graph_features: Columns of the table of graphs or molecules to use as features, between commas.
        clusters: How many clusters to find. By default the graph decides.
        dimensions: How many numbers an embedding has.
        walk_length: The nodes in each random walk. An epoch is one walk from every node.
        window: How many steps apart two nodes of a walk may be and still count as a pair.
        p: node2vec's return parameter: below 1, walks turn back more often.
        q: node2vec's in-out parameter: below 1, walks stray further.
        horizon: How many steps ahead to forecast.
        lookback: How many past steps a forecast or a simulated step starts from.
        season: The steps after which a series repeats itself. By default the data decides.
        radius: Join the particles that are at most this far apart, anew at each step.
        noise: How far a simulator's training positions are jittered, so that it learns to correct itself.
        edge_dropout: The share of edges dropped in training.
        dropout: The share of hidden values dropped in training.
        input_dropout: The share of features dropped in training.
        attention_dropout: The share of attention weights dropped in training.
        scaling: How a feature matrix is scaled: each row to sum to one, or each column to unit spread.
        label_inputs: Give the model the known labels of other nodes as features.
        consistency: The weight of a loss that holds unlabelled nodes to their own confident predictions.
        optimizer: The update rule.
        lr: The learning rate.
        weight_decay: The L2 penalty.
        first_decay: The L2 penalty of the first layer that reads the edges, if it differs.
        layer_decay: The L2 penalty of all the layers that read the edges, if it differs.
        epochs: The most passes over the training rows.
        schedule: How the learning rate changes over the epochs.
        stop_at: End at this epoch, wherever the schedule is.
        batch_size: Training rows in each step, for tasks that train in batches.
        fanout: Train on so many sampled edges into each node, for each layer, such as 15,10.
        sampler: What a batch is: sampled neighbours (uniform or by weight), clusters, or random walks.
        memory: What a fit may take, such as 4GB. If the whole graph needs more, it trains on samples.
        patience: Stop after so many epochs without a better validation result.
        monitor: What picks the best epoch: the validation score or the validation loss.
        budget: Seconds for each run. A search takes 60; a named model has no limit unless given one.
        trials: The most models that `auto` tries. Given without a budget, it makes the search repeatable.
        members: The models that `auto` trains and blends without a search, as it records its choice.
        baselines: Also score simple baselines, which show whether the graph helped.
        refit: After scoring, train the kept model again on every labelled row.
        split: A column, shares such as 70/10/20, `time` or `scaffold`. By default the published split.
        folds: Cross-validate over so many folds.
        target_kind: Whether the target holds classes, a number, or a list of labels per row.
        runs: Repeat over so many seeds, and over the published splits where there are several.
        seed: The first run's seed.
        device: Such as cpu, cuda or mps.
        ray: The address of a Ray cluster, on which `auto` trains its candidates and a study its models.
    """

    model: str = "auto"
    hidden: int | None = None
    layers: int | None = None
    heads: int | None = None
    aggregation: Literal["mean", "sum", "max", "min"] | None = None
    norm: Literal["none", "batch", "layer"] | None = None
    residual: Literal["none", "identity", "linear"] | None = None
    activation: Literal["relu", "elu", "gelu", "tanh"] | None = None
    encoder: int | None = None
    decoder: int | None = None
    jumping: Literal["none", "concatenate", "max", "lstm"] | None = None
    virtual_node: bool | None = None
    order: int | None = None
    basis: Literal["monomial", "chebyshev", "jacobi"] | None = None
    eigenvectors: int | None = None
    alpha: float | None = None
    strength: float | None = None
    contraction: float | None = None
    updates: str | None = None
    positional: Literal["none", "laplacian", "walk"] | None = None
    positional_dim: int | None = None
    readout: Literal["sum", "mean", "max", "min", "attention"] | None = None
    graph_features: str | None = None
    clusters: int | None = None
    dimensions: int | None = None
    walk_length: int | None = None
    window: int | None = None
    p: float | None = None
    q: float | None = None
    horizon: int | None = None
    lookback: int | None = None
    season: int | None = None
    radius: float | None = None
    noise: float | None = None
    edge_dropout: float | None = None
    dropout: float | None = None
    input_dropout: float | None = None
    attention_dropout: float | None = None
    scaling: Literal["auto", "rows", "standard", "none"] | None = None
    label_inputs: bool | None = None
    consistency: float | None = None
    optimizer: Literal["adam", "adamw", "sgd", "rmsprop"] | None = None
    lr: float | None = None
    weight_decay: float | None = None
    first_decay: float | None = None
    layer_decay: float | None = None
    epochs: int | None = None
    schedule: Literal["constant", "cosine"] | None = None
    stop_at: int | None = None
    batch_size: int | None = None
    fanout: tuple[int, ...] | None = None
    sampler: Literal["neighbors", "weighted", "clusters", "walks"] | None = None
    memory: float | None = None
    patience: int | None = None
    monitor: Literal["score", "loss"] | None = None
    budget: float | None = None
    trials: int | None = None
    members: tuple[dict[str, Any], ...] = ()
    baselines: bool = True
    refit: bool = False
    split: str | None = None
    folds: int | None = None
    target_kind: Literal["auto", "classes", "number", "labels"] = "auto"
    runs: int = 1
    seed: int = 0
    device: str = "cpu"
    ray: str | None = None

    def __post_init__(self) -> None:
        if isinstance(self.model, str):
            object.__setattr__(self, "model", self.model.lower())
        if isinstance(self.residual, bool):
            object.__setattr__(self, "residual", "identity" if self.residual else "none")
        for field in fields(self):
            if (value := getattr(self, field.name)) is not None or field.default is not None:
                object.__setattr__(self, field.name, _checked(field.name, field.type, value))

    def replace(self, **values: Any) -> Self:
        """A copy with these values."""
        names = [field.name for field in fields(self)]
        for name in values.keys() - names:
            raise unknown("setting", name, names)
        return replace(self, **values)

    def filled(self, defaults: Mapping[str, Any]) -> Self:
        """A copy in which whatever is unset takes its value from `defaults`."""
        return self.replace(**{k: value for k, value in defaults.items() if getattr(self, k, None) is None})

    def to_dict(self) -> dict[str, Any]:
        """The values that differ from the defaults, as keywords or TOML keys."""
        values = {name: value for name, value in asdict(self).items() if value != getattr(Settings, name)}
        return {name: list(value) if isinstance(value, tuple) else value for name, value in values.items()}

    def to_toml(self, target: str | Sequence[str] | None = None) -> str:
        """The text that `from_toml` and `--config` read. A `target` stands in for `--target`."""

        def lines(values: Mapping[str, Any]) -> str:
            return "".join(f"{k} = {json.dumps(v, ensure_ascii=False)}\n" for k, v in values.items())

        members = "".join(f"\n[[members]]\n{lines(member)}" for member in self.members)
        return lines(({"target": target} if target else {}) | self.replace(members=()).to_dict()) + members

    @classmethod
    def from_toml(cls, path: str | Path) -> Self:
        """The settings in a file of `name = value` lines. Its `target`, if any, is for the command alone."""
        return cls().replace(**read_toml(path)[0])

    def of_model(self) -> dict[str, Any]:
        """The values that were given for a model itself, as opposed to the run that trains and scores it."""
        return {name: value for name, value in self.to_dict().items() if name not in OF_THE_RUN}


def read_toml(path: str | Path) -> tuple[dict[str, Any], str | None]:
    """The checked values in a file of settings, even those that equal a default, and any target."""
    try:
        values = {k.replace("-", "_"): v for k, v in tomllib.loads(Path(path).read_text("utf-8-sig")).items()}
        target = _checked("target", str, values.pop("target", ""))
        Settings().replace(**values)
    except OSError as error:
        raise InputError(f"Cannot use the settings in {path}: {error.strerror}.") from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"Cannot use the settings in {path}: {error}") from error
    return values, target or None


def _checked(name: str, annotation: Any, value: Any) -> Any:
    """`value` as the plain type that its field is declared with."""
    kind = annotation if get_origin(annotation) in (None, Literal, tuple) else get_args(annotation)[0]
    if get_origin(kind) is Literal:
        if value not in get_args(kind):
            raise unknown(name, value, get_args(kind))
        return value
    if name == "members":
        if not isinstance(value, list | tuple) or not all(isinstance(each, Mapping) for each in value):
            raise InputError("members must be a list of tables of settings.")
        return tuple(Settings().replace(**each).to_dict() for each in value)
    if get_origin(kind) is tuple:
        return tuple(_checked(name, int, each) for each in _numbers(value))
    if kind is str:
        parts = value if isinstance(value, list | tuple) else [value]
        return ("/" if name == "split" else ",").join(map(str, parts))
    if kind is bool:
        if not isinstance(value, bool):
            raise InputError(f"{name} must be true or false, not {value!r}.")
        return value
    if name == "memory" and isinstance(value, str):
        value = _gigabytes(value)
    return _number(name, kind, value)


def _number(name: str, kind: type, value: Any) -> Any:
    low, high = _RANGES.get(name, (0, inf))
    is_number = isinstance(value, Integral if kind is int else Real) and not isinstance(value, bool)
    if not (is_number and low <= value <= min(high, sys.maxsize if kind is int else sys.float_info.max)):
        span = f"of at least {low:g}" if high == inf else f"from {low:g} to {high:,}"
        raise InputError(f"{name} must be a {'whole ' * (kind is int)}number {span}, not {value!r}.")
    return kind(value)


def _gigabytes(text: str) -> float:
    if not (match := re.fullmatch(r"\s*(\d+\.?\d*|\.\d+)\s*(?:([kmgt])(i?)b?)?\s*", text.lower())):
        raise InputError(f"memory must be a size such as 4GB or 500MB, not {text!r}.")
    return float(match[1]) * (1024 if match[3] else 1000) ** (1 + "kmgt".index(match[2] or "g")) / 1e9


def _numbers(value: Any) -> list[Any]:
    """A list as it is, or the whole numbers in a text such as `15,10`."""
    parts = value if isinstance(value, list | tuple) else str(value).split(",")
    return [int(part) if str(part).strip().removeprefix("-").isdecimal() else part for part in parts]
