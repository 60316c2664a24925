"""The stack: which layers it is made of, and how rows pass through them."""

import inspect
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, cast

from torch import Tensor, nn

from edgewise.errors import InputError, unknown
from edgewise.nn.edge_dropout import drop_edges
from edgewise.nn.graphnet import GraphNet, State
from edgewise.nn.jumping import Jumping
from edgewise.nn.linear import Linear
from edgewise.nn.per_kind import PerKind
from edgewise.nn.spectral import Spectral
from edgewise.nn.stage import RESIDUALS, Stage, check_choices
from edgewise.nn.table import LAYERS
from edgewise.nn.virtual_node import VirtualNode
from edgewise.sparse import Edges
from edgewise.sparse.dropout import dropout
from edgewise.sparse.eager import eager


class GNN(nn.Module):
    """Layer, ReLU, dropout, ..., and a last layer with one head.

    Args:
        layer: A name in `LAYERS`, or anything that makes a layer from `(in_dim, out_dim)`.
        layers: How many of them.
        norm: `none`, `batch` or `layer`, before each activation. `batch` also goes inside GIN's MLP.
        residual: Add each hidden layer's input to its output, as it is (`identity` or True, with a
            linear map only where the widths differ) or always through a `linear` map.
        encoder, decoder: How many linear maps, which read no edge, come before and after the layers.
            GCNII has at least one of each, jumping at least one decoder, and a lone layer with a virtual
            node at least one encoder.
        jumping: Give the decoder every layer's output: `concatenate`, `max` or `lstm`.
        virtual_node: Pass messages through a node per graph before each layer that takes hidden rows.
        edge_dropout: The share of related pairs that each training pass leaves out.
        edge_dim: The width of the edge features, for a layer that takes `edge_dim`.
        kinds: The number of edge kinds. A layer that does not take `kinds` is made once for each.
        directed: The kinds are those of a directed `Graph`: the second half are the first half turned round.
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
        jumping: str | None = None,
        virtual_node: bool = False,
        edge_dropout: float = 0.0,
        edge_dim: int = 0,
        kinds: int = 1,
        directed: bool = False,
        **options: Any,
    ) -> None:
        super().__init__()
        if layers < 1 or encoder < 0 or decoder < 0:
            raise InputError("A GNN needs at least one layer, and no negative count of linear maps.")
        if directed and kinds % 2:
            raise InputError(f"A directed graph has each kind of edge both ways, so not {kinds} kinds.")
        options |= {"edge_dim": edge_dim} if edge_dim else {}
        make = _maker(layer, [*options, *["heads"] * (heads != 1)])
        family, bound = (make.func, make.keywords) if isinstance(make, partial) else (make, {})
        heads = bound.get("heads", 1) if heads == 1 else heads
        if edge_dropout and family is Spectral:
            raise InputError("A spectral layer belongs to one graph, so its edges cannot be dropped.")
        norm, residual = norm or "none", RESIDUALS[residual] if isinstance(residual, bool) else residual
        check_choices(norm, activation, residual)

        self.jumping = None if jumping in (None, "none") else Jumping(str(jumping), hidden, layers)
        keeps_width = getattr(family, "keeps_width", False)
        encoder = max(encoder, int(keeps_width or (virtual_node and layers == 1)))
        decoder = max(decoder, int(keeps_width or self.jumping is not None))
        self.input_dropout, self.edge_dropout = input_dropout, edge_dropout
        self.depth, self.encoder = layers, encoder
        rounds = range(0 if encoder else 1, layers) if virtual_node else ()
        self.virtual = nn.ModuleDict({str(k): VirtualNode(hidden) for k in rounds})

        self.stages = nn.ModuleList()
        width = in_dim
        for k in range(-encoder, layers + decoder):
            last, on_graph = k == layers + decoder - 1, 0 <= k < layers
            widths = width, out_dim if last else hidden
            offered = {"hidden": hidden, "kinds": kinds, "directed": directed, "depth": k + 1}
            offered |= {"batch_norm": True} if norm == "batch" else {}
            offered |= {name: bound[name] for name in offered if name in bound}
            offered |= {"heads": 1 if last else heads}
            module = _layer(make, widths, offered, options) if on_graph else Linear(*widths)
            after = () if last else (residual if on_graph else "none", norm, activation, dropout)
            self.stages.append(Stage(module, widths, *after))
            if isinstance(module, GraphNet):
                options |= {"edge_dim": module.edge_out, "global_dim": module.global_out}
            width = self.jumping.out_dim if self.jumping and k == layers - 1 else hidden
        self.x0_dropout = 0.0
        if encoder and (stages := cast(list[Stage], self.stages))[encoder].takes_x0:
            self.x0_dropout, stages[encoder - 1].p = dropout, 0.0  # `x0` is taken before the dropout

    @property
    def layers(self) -> list[Any]:
        """The layers that read the edges, from first to last."""
        return [stage.layer for stage in self.stages[self.encoder : self.encoder + self.depth]]

    @property
    def hops(self) -> int | None:
        """How far an output reaches, if a block for each layer trains just as the whole graph does."""
        normalised = any(isinstance(each, nn.BatchNorm1d) for each in self.modules())
        return None if normalised or self.edge_dropout else self.reach

    @property
    def reach(self) -> int | None:
        """How far an output reaches, if a block for each layer predicts just as the whole graph does."""
        hops = {getattr(layer, "hops", None) for layer in self.layers}
        if hops not in ({0}, {1}) or self.virtual:
            return None
        return self.depth if hops == {1} else 0

    def forward(self, x: Tensor, edges: Edges | Sequence[Edges]) -> Tensor:
        """`edges` is one graph for every layer, or a block for each, from the first to the last."""
        return self._run(x, edges, len(self.stages))

    def embed(self, x: Tensor, edges: Edges | Sequence[Edges]) -> Tensor:
        """The last hidden layer: what the final map takes in."""
        return self._run(x, edges, max(len(self.stages) - 1, 1))

    @eager
    def _run(self, x: Any, edges: Edges | Sequence[Edges], stages: int) -> Tensor:
        blocks = self._blocks(edges)
        state: Any = State(self._dropped(x, self.input_dropout))
        x0, v, outputs, virtual = None, None, [], self.virtual
        for k, stage in zip(range(-self.encoder, stages - self.encoder), self.stages, strict=False):
            block = blocks[k] if 0 <= k < self.depth else None
            if k == 0:
                x0, state = state.nodes, State(self._dropped(state.nodes, self.x0_dropout))
            if str(k) in virtual:
                x, v = virtual[str(k)](state.nodes, block, v)
                state = state._replace(nodes=x)
            state = stage(state, block, x0)
            if self.jumping is not None and block is not None:
                outputs.append(state.nodes)
                if k == self.depth - 1:
                    state = State(
                        self.jumping([h if len(h) == block.n_dst else h[: block.n_dst] for h in outputs])
                    )
        return state.nodes

    def _dropped(self, x: Tensor, p: float) -> Tensor:
        return dropout(x, p, self.training) if p else x

    def _blocks(self, edges: Any) -> list[Edges]:
        """The edges for each layer."""
        given = list(edges) if (is_list := isinstance(edges, list | tuple)) else [edges]
        if not all(isinstance(block, Edges) for block in given):
            raise InputError("A GNN takes Edges. Make them with Edges.from_pairs(src, dst, n).")
        if is_list and len(given) != self.depth:
            raise InputError(f"{self.depth} layers need {self.depth} blocks, not {len(given)}.")
        kept = [drop_edges(block, self.edge_dropout, self.training) for block in given]
        return kept if is_list else kept * self.depth


def keywords(make: Callable[..., Any]) -> list[str]:
    """The names of the arguments that a layer takes after its two widths."""
    return list(inspect.signature(make).parameters)[2:]


def _maker(layer: str | Callable[..., nn.Module], needed: list[str]) -> Callable[..., nn.Module]:
    if isinstance(layer, str) and layer not in LAYERS:
        raise unknown("model", layer, LAYERS)
    make = LAYERS[layer] if isinstance(layer, str) else layer
    for name in needed:
        if name not in keywords(make):
            raise InputError(f"{getattr(make, '__name__', 'This layer')} does not take `{name}`.")
    return make


def _layer(make: Any, widths: tuple[int, int], offered: dict[str, Any], options: dict[str, Any]) -> nn.Module:
    """A layer, given those of the `offered` keywords that it takes."""
    taken = {name: value for name, value in offered.items() if name in keywords(make)}
    copies = 1 if "kinds" in taken or make is Linear else offered["kinds"]
    made = [make(*widths, **(taken | options)) for _ in range(copies)]
    return made[0] if copies == 1 else PerKind(made, offered["directed"])
