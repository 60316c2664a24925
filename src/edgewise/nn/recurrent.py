import torch
from torch import Tensor, nn

from edgewise.errors import InputError
from edgewise.nn.fixed_point import Solver
from edgewise.nn.linear import Linear
from edgewise.sparse import Edges
from edgewise.sparse.checks import check_share
from edgewise.sparse.dropout import Rectifier
from edgewise.sparse.gradients import widened
from edgewise.sparse.linear import linear
from edgewise.sparse.pointwise import blend


class Recurrent(nn.Module):
    """The recurrent graph network (Scarselli et al., 2009): a state iterated to its fixed point.

        h = F(h, x) = ReLU(κ Â h W / ‖W‖₂ + u),    u = (1 − κ) (x U + b)
        o = G(h, x) = (h + u) V + c

    `Â` is GCN's normalised adjacency. Whatever `W` learns, and on any graph, `F` shrinks distances by the
    `contraction` κ in the norm `max_i ‖h_i‖ / √d_i`, so every start leads to the same state. The state is
    `hidden` wide: by default `out_dim`, and at least 16. Memory does not grow with the iterations.
    """

    hops = None

    def __init__(
        self,
        in_dim: int,
        out_dim: int,
        contraction: float = 0.9,
        tolerance: float = 1e-3,
        max_steps: int | None = None,
        hidden: int = 0,
    ) -> None:
        super().__init__()
        if not 0 < tolerance < 1 or (max_steps is not None and max_steps < 1):
            raise InputError("tolerance must be between 0 and 1, and max_steps at least 1.")
        hidden = hidden or max(out_dim, 16)
        self.solver = Solver(check_share("contraction", contraction, whole=False), tolerance, max_steps)
        self.input, self.output = Linear(in_dim, hidden), Linear(hidden, out_dim)
        self.change = nn.Parameter(torch.randn(hidden, hidden) * 1e-3)  # W − I, so decay keeps its reach

    def forward(self, x: Tensor, edges: Edges) -> Tensor:
        u = self._drive(x)
        return self.output(blend(1, self._settle(u, edges, u), 1, u))

    def state(self, x: Tensor, edges: Edges, start: Tensor | None = None) -> Tensor:
        """The fixed point `h`."""
        u = self._drive(x)
        return self._settle(u, edges, u if start is None else start)

    def _drive(self, x: Tensor) -> Tensor:
        return blend(1 - self.solver.contraction, widened(self.input(x)))

    def _settle(self, u: Tensor, edges: Edges, start: Tensor) -> Tensor:
        edges.refuse_block("The recurrent layer")
        A = edges.normalized()

        def F(h: Tensor, W: Tensor, u: Tensor) -> Tensor:
            return linear(h, W, u, sums=A.matrix, then=Rectifier())

        with torch.autocast(u.device.type, enabled=False):  # half precision could not meet the tolerance
            W = self.change.to(u.dtype) + torch.eye(len(self.change)).to(u)
            norm = torch.linalg.matrix_norm(W.nan_to_num(), 2).clamp(min=1e-12)
            return self.solver(F, start, W * (self.solver.contraction / norm), u)
