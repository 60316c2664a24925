"""The stack: layers with activation, dropout, normalisation and residuals between them."""

import inspect
from collections.abc import Callable, Sequence
from typing import Any

from torch import Tensor, nn

from edgewise.errors import InputError, unknown
from edgewise.nn.linear import Linear
from edgewise.nn.per_kind import PerKind
from edgewise.nn.table import LAYERS
from edgewise.sparse import Edges
from edgewise.sparse.dropout import dropout
from edgewise.sparse.features import densified

NORMS = {"none": nn.Identity, "batch": nn.BatchNorm1d, "layer": nn.LayerNorm}
ACTIVATIONS = {"relu": nn.ReLU, "elu": nn.ELU, "gelu": nn.GELU, "tanh": nn.Tanh}
RESIDUALS = ("none", "identity", "linear")


class GNN(nn.Module):
    """Layer, ReLU, dropout, ..., and a last layer with one head.

    Args:
        layer: A name in `LAYERS`, or anything that makes a layer from `(in_dim, out_dim)`.
        layers: How many of them.
        norm: `none`, `batch` or `layer`, before each activation.
        residual: Add each hidden layer's input to its output, as it is (`identity` or True, with a
            linear map only where the widths differ) or always through a `linear` map.
        encoder, decoder: How many linear maps, which read no edge, come before and after the layers.
        edge_dim: The width of the edge features, for a layer that takes `edge_dim`.
        kinds: The number of edge kinds. A layer that does not take `kinds` is made once for each.
        options: Keywords for the layer.
    """

    def __init__(
        self,
        layer: str | Callable[..., nn.Module],
        in_dim: int,
        hidden: int,
        out_dim: int,
        layers: int = 2,
        dropout: float = 0.5,
        input_dropout: float = 0.0,
        heads: int = 1,
        *,
        norm: str | None = None,
        residual: str | bool = False,
        activation: str = "relu",
        encoder: int = 0,
        decoder: int = 0,
        edge_dim: int = 0,
        kinds: int = 1,
        **options: Any,
    ) -> None:
        super().__init__()
        if layers < 1 or encoder < 0 or decoder < 0:
            raise InputError("A GNN needs at least one layer, and no negative count of linear maps.")
        make = _choose("model", layer, LAYERS) if isinstance(layer, str) else layer
        options |= {"edge_dim": edge_dim} if edge_dim else {}
        for name in [*options, *["heads"] * (heads != 1)]:
            if name not in keywords(make):
                raise InputError(f"{getattr(make, '__name__', 'This layer')} does not take `{name}`.")
        residual = RESIDUALS[residual] if isinstance(residual, bool) else residual
        _choose("residual", residual, dict.fromkeys(RESIDUALS))
        make_norm = _choose("norm", norm or "none", NORMS)

        self.input_dropout, self.depth, self.encoder = input_dropout, layers, encoder
        self.stages = nn.ModuleList()
        count = encoder + layers + decoder
        for k in range(count):
            last, on_graph = k == count - 1, encoder <= k < encoder + layers
            widths = hidden if k else in_dim, out_dim if last else hidden
            offered = {"heads": 1 if last else heads, "hidden": hidden, "kinds": kinds}
            module = _layer(make, widths, offered, options) if on_graph else Linear(*widths)
            if last:
                self.stages.append(_Stage(module))
                continue
            skip = None
            if on_graph and residual != "none":
                skip = _Own() if residual == "identity" and widths[0] == widths[1] else Linear(*widths, False)
            after = make_norm(hidden), _choose("activation", activation, ACTIVATIONS)()
            self.stages.append(_Stage(module, skip, *after, dropout))

    @property
    def layers(self) -> list[Any]:
        """The layers that read the edges, from first to last."""
        return [stage.layer for stage in self.stages[self.encoder : self.encoder + self.depth]]

    @property
    def hops(self) -> int | None:
        """How far an output reaches, if a block for each layer trains just as the whole graph does."""
        reach = {getattr(layer, "hops", None) for layer in self.layers}
        if reach not in ({0}, {1}) or any(isinstance(each, nn.BatchNorm1d) for each in self.modules()):
            return None
        return self.depth if reach == {1} else 0

    def forward(self, x: Tensor, edges: Edges | Sequence[Edges]) -> Tensor:
        """`edges` is one graph for every layer, or a block for each, from the first to the last."""
        return self._run(x, edges, len(self.stages))

    def embed(self, x: Tensor, edges: Edges | Sequence[Edges]) -> Tensor:
        """The last hidden layer: what the final map takes in."""
        return self._run(x, edges, max(len(self.stages) - 1, 1))

    def _run(self, x: Tensor, edges: Edges | Sequence[Edges], stages: int) -> Tensor:
        blocks = list(edges) if isinstance(edges, list | tuple) else [edges] * self.depth
        if not all(isinstance(block, Edges) for block in blocks):
            raise InputError("A GNN takes Edges. Make them with Edges.from_pairs(src, dst, n).")
        if len(blocks) != self.depth:
            raise InputError(f"{self.depth} layers need {self.depth} blocks, not {len(blocks)}.")
        x = dropout(x, self.input_dropout, self.training)
        for k, stage in zip(range(-self.encoder, stages - self.encoder), self.stages, strict=False):
            x = stage(x, blocks[k] if 0 <= k < self.depth else None)
        return x


class _Stage(nn.Module):
    """A layer, and what follows it unless it is the last."""

    def __init__(
        self,
        layer: nn.Module,
        skip: nn.Module | None = None,
        norm: nn.Module | None = None,
        activation: nn.Module | None = None,
        p: float = 0.0,
    ) -> None:
        super().__init__()
        self.layer, self.skip, self.p = layer, skip, p
        self.norm = None if isinstance(norm, nn.Identity) else norm
        self.relu = isinstance(activation, nn.ReLU)
        self.activation = None if self.relu else activation
        self.takes_sparse = hasattr(layer, "hops")  # a layer of the user's own gets dense rows

    def forward(self, x: Tensor, edges: Edges | None) -> Tensor:
        h = self.layer(x if self.takes_sparse else densified(x), edges)
        if self.skip is not None:
            h = self.skip(x, edges, onto=h)
        if self.norm is not None:
            h = self.norm(h)
        if self.activation is not None:
            h = self.activation(h)
        return dropout(h, self.p, self.training, relu=self.relu)


class _Own(nn.Module):
    def forward(self, x: Tensor, edges: Edges, onto: Tensor) -> Tensor:
        return onto + densified(edges.dst_rows(x))


def keywords(make: Callable[..., Any]) -> list[str]:
    """The names of the arguments that a layer takes after its two widths."""
    return list(inspect.signature(make).parameters)[2:]


def _layer(make: Any, widths: tuple[int, int], offered: dict[str, int], options: dict[str, Any]) -> nn.Module:
    """A layer, given those of the `offered` keywords that it takes."""
    taken = {name: value for name, value in offered.items() if name in keywords(make)}
    copies = 1 if "kinds" in taken or make is Linear else offered["kinds"]
    made = [make(*widths, **taken, **options) for _ in range(copies)]
    return made[0] if copies == 1 else PerKind(made)


def _choose(what: str, name: str, table: dict[str, Any]) -> Any:
    if name not in table:
        raise unknown(what, name, table)
    return table[name]
