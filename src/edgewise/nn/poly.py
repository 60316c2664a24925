import torch
from torch import Tensor, nn

from edgewise.errors import InputError, unknown
from edgewise.graph.fourier import laplacian, largest_eigenvalues
from edgewise.nn.linear import glorot
from edgewise.sparse import Edges
from edgewise.sparse.checks import check_count
from edgewise.sparse.linear import linear
from edgewise.sparse.pattern import remembered
from edgewise.sparse.pointwise import blend

BASES = ("monomial", "chebyshev", "jacobi")


class Poly(nn.Module):
    """A polynomial filter, which sees exactly `order` hops.

        h' = Σ_k P_k(S) h W_k + b,    S = 2 L_sym / λ_max − I,    k = 0 … order

    `P_k` is `S^k`, Chebyshev's `T_k`, or the Jacobi polynomial with the two parameters `jacobi`.
    With `lambda_max=None` it is computed for each graph of a batch.
    """

    hops = None

    def __init__(
        self,
        in_dim: int,
        out_dim: int,
        order: int = 2,
        basis: str = "jacobi",
        lambda_max: float | None = 2.0,
        jacobi: tuple[float, float] = (1.0, 1.0),
    ) -> None:
        super().__init__()
        if basis not in BASES:
            raise unknown("basis", basis, BASES)
        if min(jacobi) <= -1 or (lambda_max is not None and not lambda_max > 0):
            raise InputError("lambda_max must be above 0, and Jacobi's parameters above -1.")
        if basis != "jacobi" and tuple(jacobi) != (1, 1):
            raise InputError(f"The {basis} basis does not take `jacobi`.")
        self.lambda_max = lambda_max
        self.recurrence = [_recurrence(basis, k, *jacobi) for k in range(check_count("order", order) + 1)]
        self.weight, self.bias = glorot(order + 1, in_dim, out_dim), nn.Parameter(torch.zeros(out_dim))

    def forward(self, x: Tensor, edges: Edges) -> Tensor:
        # Clenshaw's rule, from the highest degree down, so that the edges carry only rows of the output.
        edges.refuse_block("A polynomial filter")
        minus_S, (*weights, last) = _minus_shift(edges, self.lambda_max), self.weight.unbind()
        h, before = linear(x, last, None if weights else self.bias), None
        for k in reversed(range(len(weights))):
            (a, b, _), (_, _, c) = self.recurrence[k : k + 2]
            moved = minus_S.sum(h, onto=None if k else self.bias / -a)  # the bias joins the last sum
            raised = blend(1, blend(-a, moved, -c, before), b, h)
            h, before = linear(x, weights[k], raised), h
        return h

    def response(self) -> tuple[Tensor, Tensor]:
        """Eigenvalues up to `λ_max`, and the gain at each, with a column per pair of input and output."""
        s = torch.linspace(-1, 1, 201).to(self.weight)
        P = [0 * s, torch.ones_like(s)]
        for a, b, c in self.recurrence[:-1]:
            P.append((a * s + b) * P[-1] - c * P[-2])
        return (s + 1) * (self.lambda_max or 2) / 2, torch.stack(P[1:], 1) @ self.weight.detach().flatten(1)


class Cheb(Poly):
    """ChebNet (Defferrard, Bresson and Vandergheynst, 2016): `Poly` on `T_k = 2 S T_{k−1} − T_{k−2}`.

    `order` is the degree, so there are `order + 1` weights.
    """

    def __init__(self, in_dim: int, out_dim: int, order: int = 2, lambda_max: float | None = 2.0) -> None:
        super().__init__(in_dim, out_dim, order, "chebyshev", lambda_max)


def _recurrence(basis: str, k: int, α: float, β: float) -> tuple[float, float, float]:
    """The `a`, `b` and `c` of `P_{k+1} = (a S + b) P_k − c P_{k−1}`."""
    if basis != "jacobi":
        return (2, 0, 1) if basis == "chebyshev" and k else (1, 0, 0)
    if not k:
        return (α + β + 2) / 2, (α - β) / 2, 0
    t = 2 * k + α + β
    divisor = 2 * (k + 1) * (k + α + β + 1) * t
    terms = t * (t + 1) * (t + 2), (t + 1) * (α * α - β * β), 2 * (k + α) * (k + β) * (t + 2)
    return terms[0] / divisor, terms[1] / divisor, terms[2] / divisor


@remembered
def _minus_shift(edges: Edges, lambda_max: float | None) -> Edges:
    """`−S = I − 2 L_sym / λ_max`."""
    if lambda_max == 2:
        return edges.balanced()
    L = laplacian(edges)
    if lambda_max is not None:
        return L.times(-2 / lambda_max).plus_identity()
    weight, largest = L.weight, largest_eigenvalues(edges)
    assert weight is not None
    per_node = edges.pooling().at_dst(largest.where(largest > 1e-9, 2).to(weight))
    return L.with_weight(-2 * weight / L.at_dst(per_node)).plus_identity()
