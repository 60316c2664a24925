"""Each layer's equation, transcribed with dense float64 matrices. `A[i, j]` is the weight of j → i."""

from functools import partial
from math import log

import torch
from scipy import special
from torch.nn.functional import leaky_relu, one_hot

import edgewise as ew
from graphs import dense


def looped(edges):
    A = dense(edges)
    lacking = torch.ones(edges.n_dst, dtype=A.dtype)
    lacking[edges.src[edges.src == edges.dst]] = 0
    return A + lacking.diag()


def affine(linear, x):
    return x @ linear.weight + (0 if linear.bias is None else linear.bias)


def power(degree, exponent):
    return degree.pow(exponent).nan_to_num(posinf=0)


def normalized(edges):
    A = looped(edges)
    D = power(A.sum(1), -0.5).diag()
    return D @ A @ D


def laplacian(A):
    return torch.eye(len(A)) - power(A.sum(1), -0.5).diag() @ A @ power(A.sum(0), -0.5).diag()


def listed(edges, loops=False):
    """Matrices that pick each edge's source and destination, and its weight and features."""
    eye = torch.eye(edges.n_dst, dtype=torch.float64)
    lacking = (looped(edges) - dense(edges)).diagonal() > 0
    added = eye[lacking & loops]
    w = eye.new_ones(len(edges)) if edges.weight is None else edges.weight
    e = eye.new_zeros(len(edges), 0) if edges.features is None else edges.features
    src, dst = (torch.cat([eye[ends], added]) for ends in (edges.src, edges.dst))
    return (
        src,
        dst,
        torch.cat([w, added.sum(1)])[:, None],
        torch.cat([e, e.new_zeros(len(added), e.shape[1])]),
    )


def attend(dst, w, scores, values):
    """`values` has a row per edge, split among the heads that `scores` has a column for."""
    powers = w * scores.exp()
    total = dst @ dst.T @ powers
    α = powers / total.where(total > 0, 1)
    return dst.T @ (α.repeat_interleave(values.shape[1] // scores.shape[1], 1) * values)


def by_head(rows, heads):
    return rows.unflatten(1, (heads, -1)).sum(2)


def mlp(layer, x):
    return affine(layer.second, affine(layer.first, x).relu())


def gcn(layer, x, edges):
    return affine(layer.linear, normalized(edges) @ x)


def sage(layer, x, edges):
    A = dense(edges)
    if layer.aggregation == "max":
        rows = [x[row > 0].amax(0) if row.any() else x.new_zeros(x.shape[1]) for row in A]
        pooled = torch.stack(rows) if rows else x
    else:
        pooled = (power(A.sum(1), -1).diag() @ A if layer.aggregation == "mean" else A) @ x
    return affine(layer.own, x) + affine(layer.neighbors, pooled)


def gat(layer, x, edges):
    heads = []
    for h, a_src, a_dst in zip(affine(layer.linear, x).chunk(layer.heads, 1), *layer.a, strict=True):
        weights = looped(edges) * leaky_relu((h @ a_dst)[:, None] + (h @ a_src)[None, :], 0.2).exp()
        heads.append(weights / weights.sum(1, keepdim=True) @ h)
    return torch.cat(heads, 1) + layer.bias


def gin(layer, x, edges):
    return mlp(layer, (1 + layer.epsilon) * x + dense(edges) @ x)


def gine(layer, x, edges):
    src, dst, w, e = listed(edges)
    messages = (src @ x + (0 if layer.edge is None else e @ layer.edge)).relu()
    return mlp(layer, (1 + layer.epsilon) * x + dst.T @ (w * messages))


def gatv2(layer, x, edges):
    src, dst, w, e = listed(edges, loops=True)
    h = src @ affine(layer.src, x)
    z = h + dst @ affine(layer.dst, x) + (0 if layer.edge is None else e @ layer.edge)
    return attend(dst, w, by_head(leaky_relu(z, 0.2) * layer.a.flatten(), layer.heads), h) + layer.bias


def transformer(layer, x, edges):
    src, dst, w, e = listed(edges)
    k, v = (
        src @ affine(W, x) + (0 if layer.edge is None else e @ layer.edge) for W in (layer.key, layer.value)
    )
    scores = by_head(dst @ affine(layer.query, x) * k, layer.heads) / (k.shape[1] / layer.heads) ** 0.5
    return affine(layer.own, x) + attend(dst, w, scores, v)


def rgcn(layer, x, edges):
    (src, dst, w, _), out = listed(edges), affine(layer.own, x)
    for r, W in enumerate(layer.relations):
        A = dst.T @ (w * (edges.kind == r)[:, None] * src)
        out = out + affine(W, (power(A.sum(1), -1).diag() @ A if layer.mean else A) @ x)
    return out


def graphnet_state(layer, h, e, u, edges):
    """For one graph: the new nodes, edges and global."""

    def update(net, **inputs):
        row = torch.cat([inputs[name] for name in net.first], 1)
        return affine(net.second, (row @ torch.cat([W.weight for W in net.first.values()]) + net.bias).relu())

    src, dst, w, _ = listed(edges)
    kind = one_hot(edges.kind.long(), layer.kinds).double() if layer.kinds > 1 else None
    e = update(layer.edge, e=e, src=src @ h, dst=dst @ h, kind=kind, u=u.expand(len(src), -1))
    h = update(layer.node, h=h, e=dst.T @ (w * e), u=u.expand(len(h), -1))
    return h, e, update(layer.graph, h=h.mean(0, True), e=e.mean(0, True), u=u)


def graphnet(layer, x, edges):
    return graphnet_state(layer, x, edges.features, x.new_zeros(1, 0), edges)[0]


def polynomial(family):
    def equation(layer, x, edges):
        A, λ = dense(edges), layer.lambda_max
        if λ is None:
            λ = max(torch.linalg.eigvalsh(laplacian(A + A.T)).tolist(), default=0) or 2
        S = 2 * laplacian(A) / λ - torch.eye(len(A))
        P = [
            sum(c * S.matrix_power(p) for p, c in enumerate(family(k)[::-1]))
            for k in range(len(layer.weight))
        ]
        return sum(P_k @ x @ W for P_k, W in zip(P, layer.weight, strict=True)) + layer.bias

    return equation


def spectral(layer, x, edges):
    A = dense(edges) + dense(edges).T
    λ, U = torch.linalg.eigh(laplacian(A + (A.sum(1) == 0).double().diag()))
    space = (λ.diff(prepend=λ.new_zeros(1)) > 1e-8).cumsum(0)
    cut = int((space == 0).sum()) + len(layer.gain) - 1
    kept = space < space[cut] if cut < len(λ) else space >= 0
    U = U[:, kept]
    return U @ (layer.gain[space[kept]] * (U.T @ affine(layer.linear, x))) + layer.bias


def appnp(layer, x, edges):
    h = h0 = affine(layer.linear, x)
    for _ in range(layer.order):
        h = (1 - layer.alpha) * normalized(edges) @ h + layer.alpha * h0
    return h


def gcnii(layer, x, edges, x0=None, β=log(0.5 / 3 + 1)):  # noqa: B008
    mixed = (1 - layer.alpha) * normalized(edges) @ x + layer.alpha * (x if x0 is None else x0)
    return (1 - β) * mixed + β * mixed @ layer.weight


def recurrent(layer, x, edges):
    """Unrolled, so that autograd goes back through every step."""
    κ, W, A = layer.solver.contraction, layer.change + torch.eye(len(layer.change)), normalized(edges)
    h = u = (1 - κ) * affine(layer.input, x)
    W = W / torch.linalg.svdvals(W)[0]
    for _ in range(50):
        h = (κ * A @ h @ W + u).relu()
    return affine(layer.output, h + u)


class Mine(torch.nn.Module):
    """The layer of a user's own from docs/layers.md."""

    hops = 1

    def __init__(self, in_dim, out_dim):
        super().__init__()
        self.message = torch.nn.Linear(2 * in_dim, out_dim)
        self.combine = torch.nn.Linear(in_dim + out_dim, out_dim)

    def forward(self, x, edges):
        messages = self.message(torch.cat([edges.at_src(x), edges.at_dst(x)], 1)).relu()
        return self.combine(torch.cat([edges.dst_rows(x), edges.reduce(messages, "mean")], 1))


def mine(layer, x, edges):
    src, dst, w, _ = listed(edges)
    total = dst.T @ (w * layer.message(torch.cat([src @ x, dst @ x], 1)).relu())
    return layer.combine(torch.cat([x, total * power(dst.T @ w, -1)], 1))


EQUATIONS = {
    "gcn": (ew.nn.GCN, gcn),
    "sage": (ew.nn.SAGE, sage),
    "sage sum": (partial(ew.nn.SAGE, aggregation="sum"), sage),
    "sage max": (partial(ew.nn.SAGE, aggregation="max"), sage),
    "gat": (ew.nn.GAT, gat),
    "gat heads": (partial(ew.nn.GAT, heads=2), gat),
    "gin": (ew.nn.GIN, gin),
    "gin epsilon": (partial(ew.nn.GIN, epsilon=0.3, learn_epsilon=True), gin),
    "gine": (ew.nn.GINE, gine),
    "gine features": (partial(ew.nn.GINE, edge_dim=2, epsilon=0.3, learn_epsilon=True), gine),
    "gatv2": (partial(ew.nn.GATv2, heads=2), gatv2),
    "gatv2 features": (partial(ew.nn.GATv2, heads=2, edge_dim=2), gatv2),
    "transformer": (ew.nn.Transformer, transformer),
    "transformer features": (partial(ew.nn.Transformer, heads=2, edge_dim=2), transformer),
    "rgcn kinds": (partial(ew.nn.RGCN, kinds=3), rgcn),
    "rgcn many kinds": (partial(ew.nn.RGCN, kinds=9), rgcn),
    "rgcn sum, many kinds": (partial(ew.nn.RGCN, kinds=9, aggregation="sum"), rgcn),
    "graphnet": (ew.nn.GraphNet, graphnet),
    "graphnet features, kinds": (partial(ew.nn.GraphNet, edge_dim=2, kinds=3), graphnet),
    "cheb": (partial(ew.nn.Cheb, order=3), polynomial(lambda k: special.chebyt(k).coeffs)),
    "cheb computed": (partial(ew.nn.Cheb, lambda_max=None), polynomial(lambda k: special.chebyt(k).coeffs)),
    "poly monomial": (
        partial(ew.nn.Poly, basis="monomial", lambda_max=1.5),
        polynomial(lambda k: [1] + [0] * k),
    ),
    "poly jacobi": (
        partial(ew.nn.Poly, order=4, jacobi=(1.5, -0.5)),
        polynomial(lambda k: special.jacobi(k, 1.5, -0.5).coeffs),
    ),
    "spectral": (partial(ew.nn.Spectral, eigenvectors=3), spectral),
    "appnp": (partial(ew.nn.APPNP, order=3, alpha=0.2), appnp),
    "gcnii": (lambda in_dim, _: ew.nn.GCNII(in_dim, in_dim, depth=3), gcnii),
    "recurrent": (partial(ew.nn.Recurrent, contraction=0.6, tolerance=1e-11), recurrent),
    "mine": (Mine, mine),
}
