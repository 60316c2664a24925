"""One step of the stack: a layer, and the residual, normalisation, activation and dropout after it."""

import inspect
from typing import Any, cast

from torch import Tensor, nn

from edgewise.errors import InputError, unknown
from edgewise.nn.fused_gin import fused
from edgewise.nn.graphnet import GraphNet, State
from edgewise.nn.hooks import watched
from edgewise.nn.linear import Linear
from edgewise.nn.norms import BatchNorm
from edgewise.nn.per_kind import PerKind
from edgewise.nn.table import LAYERS
from edgewise.sparse import Edges
from edgewise.sparse.dropout import Rectifier, dropout
from edgewise.sparse.features import densified
from edgewise.sparse.pointwise import blend

NORMS = {"none": None, "batch": BatchNorm, "layer": nn.LayerNorm}
ACTIVATIONS = {"relu": None, "elu": None, "gelu": nn.GELU, "tanh": nn.Tanh}  # None: fused with the dropout
RESIDUALS = ("none", "identity", "linear")
_TAKE_THEN = {
    each for each in LAYERS.values() if "then" in inspect.signature(cast(Any, each).forward).parameters
}


def check_choices(norm: str, activation: str, residual: str) -> None:
    for what, name, known in (
        ("norm", norm, NORMS),
        ("activation", activation, ACTIVATIONS),
        ("residual", residual, RESIDUALS),
    ):
        if name not in known:
            raise unknown(what, name, known)


class Stage(nn.Module):
    """Without an `activation`, it is the layer alone."""

    def __init__(
        self,
        layer: nn.Module,
        widths: tuple[int, int],
        residual: str = "none",
        norm: str = "none",
        activation: str | None = None,
        p: float = 0.0,
    ) -> None:
        super().__init__()
        self.layer, self.p, self.residual = layer, p, residual != "none"
        is_mapped = residual == "linear" or (self.residual and widths[0] != widths[1])
        self.skip = Linear(*widths, bias=False) if is_mapped else None
        make_norm, make_activation = NORMS[norm], ACTIVATIONS.get(activation or "")
        self.norm = make_norm and make_norm(widths[1])
        self.activation = make_activation and make_activation()
        self.relu, self.elu = activation == "relu", activation == "elu"

        inner: Any = layer[0] if isinstance(layer, PerKind) else layer
        self.is_builtin, self.name, self.out_dim = (
            type(inner) in LAYERS.values(),
            type(inner).__name__,
            widths[1],
        )
        self.takes_x0 = "x0" in inspect.signature(inner.forward).parameters
        self.takes_state = isinstance(layer, GraphNet)

    def forward(self, state: State, edges: Edges | None, x0: Tensor | None) -> State:
        x: Any = state.nodes
        (_, e, u), layer = state, self.layer
        if type(layer) in _TAKE_THEN and self._only_rectifies() and not watched(layer):
            return State(layer(x, edges, then=Rectifier(self.p * self.training)), e, u)
        if self.training and self.norm is not None and (rows := fused(self, x, edges)) is not None:
            return State(dropout(rows, self.p), e, u)
        if self.takes_state:
            h, e, u = layer(state, edges)
            if self.residual:
                e, u = _plus(e, state.edges), _plus(u, state.globals)
        else:
            more: dict[str, Any] = {"x0": x0} if self.takes_x0 else {}
            h = layer(x, edges, **more) if self.is_builtin else self._run_own(x, edges, more)
        if self.skip is not None:
            h = self.skip(x, edges, onto=h)
        elif self.residual and edges is not None:
            h = blend(1, h, 1, densified(edges.dst_rows(x)))
        if self.norm is not None:
            h = self.norm(h)
        if self.activation is not None:
            h = self.activation(h)
        return State(dropout(h, self.p, self.training, relu=self.relu, elu=self.elu), e, u)

    def _only_rectifies(self) -> bool:
        return self.relu and not self.residual and self.skip is self.norm is self.activation is None

    def _run_own(self, x: Tensor, edges: Any, more: dict[str, Tensor]) -> Tensor:
        """A layer of the user's own gets dense rows, and is held to the shape that it was made for."""
        h = self.layer(densified(x), edges, **{name: densified(rows) for name, rows in more.items()})
        shape = edges.n_dst if len(x) == edges.n_src else len(x), self.out_dim
        if not isinstance(h, Tensor) or h.shape != shape:
            raise InputError(
                f"{self.name} must return a row of out_dim numbers for each destination: {shape}, not "
                f"{tuple(h.shape) if isinstance(h, Tensor) else type(h).__name__}. "
                "edges.dst_rows(x) gives the destinations' own rows."
            )
        return h


def _plus(new: Tensor | None, old: Tensor | None) -> Tensor | None:
    """A residual for an edge or global state that was updated and kept its width."""
    return (
        new if new is None or old is None or new is old or new.shape != old.shape else blend(1, new, 1, old)
    )
