"""Operations that are one step of autograd on a small graph, against the same ones taken apart."""

import copy

import pytest
import torch
from torch.testing import assert_close

import edgewise as ew
from edgewise.sparse.additive import additive_scores, attend_additively
from edgewise.sparse.attend import attend
from edgewise.sparse.checks import as_features
from edgewise.sparse.dropout import Rectifier, dropout, rectified
from edgewise.sparse.linear import linear
from graphs import dense, normal, random_edges


def derivatives(function, inputs):
    """The result, its gradients in both ways of finding them, and second derivatives."""
    torch.manual_seed(0)
    out = function()
    first = torch.autograd.grad(out.sin().sum(), inputs, retain_graph=True)
    again = torch.autograd.grad(out.sin().sum(), inputs, create_graph=True)
    return out, first, again, torch.autograd.grad(sum(each.square().sum() for each in again), inputs)


@pytest.mark.parametrize(
    ("n_dst", "heads", "p", "weighted", "then"),
    [(30, 1, 0.0, False, None), (11, 2, 0.4, True, Rectifier(0.3))],
)
@pytest.mark.parametrize("size", [1, 1000])
def test_additive_attention(n_dst, heads, p, weighted, then, size):
    """Queries of any size keep the fused kernels, and large keys leave them."""
    edges = random_edges(30, n_dst, 90, weighted=weighted)
    h, a, bias = inputs = [normal(*shape) for shape in ((30, 6), (2, heads, 6 // heads), (6,))]
    for end in 1, 0:
        a.detach()[end] *= size
        inputs = [each.requires_grad_() for each in inputs]
        joined = derivatives(lambda: attend_additively(edges, h, a, p, bias, then), inputs)
        assert ("Additive" in joined[0].grad_fn.name()) == (end == 1 or size == 1)
        apart = derivatives(lambda: rectified(attend(edges, additive_scores(h, a), h, p, bias), then), inputs)
        assert_close(joined, apart)


def test_attention_to_a_hub_and_with_heads_wider_than_a_vector():
    n = 1500
    star = ew.Edges.from_pairs([*range(n), *[0] * n], [*[0] * n, *range(n)], n)
    h, a = inputs = [each.requires_grad_() for each in (normal(n, 70), normal(2, 2, 35) / 4)]
    joined = derivatives(lambda: attend_additively(star, h, a, 0.0, None), inputs)
    assert_close(joined, derivatives(lambda: attend(star, additive_scores(h, a), h), inputs))


@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize(
    ("n_dst", "n_edges", "biased"), [(40, 900, False), (200, 900, True), (200, 17_000, True)]
)
def test_a_sum_of_mapped_rows_beside_their_own(sparse, n_dst, n_edges, biased):
    edges, x = random_edges(200, n_dst, n_edges, weighted=True), normal(200, 5).relu()
    W, V, onto = inputs = [normal(5, 3), normal(5, 3, seed=2), normal(*[n_dst] * (not biased), 3)]
    inputs = [each.requires_grad_() for each in inputs + [x] * (not sparse)]
    given = as_features(x.to_sparse_coo()) if sparse else x
    around = {"sums": edges.matrix, "then": Rectifier(0.3)}
    joined = derivatives(lambda: linear(given, W, onto, beside=(edges.dst_rows(given), V), **around), inputs)
    assert "Affine" in joined[0].grad_fn.name()
    apart = derivatives(lambda: dropout(onto + dense(edges) @ x @ W + x[:n_dst] @ V, 0.3, relu=True), inputs)
    assert_close(joined, apart)


def test_a_gradient_that_is_passed_on_is_never_added_onto():
    x, W, grad = normal(300, 5), normal(5, 3), normal(300, 3)
    onto, given = normal(300, 3).requires_grad_(), grad.clone()
    for _ in range(2):
        linear(x, W, onto).backward(given)
    assert_close((given, onto.grad), (grad, 2 * grad))


def test_a_large_bias_costs_the_gradients_of_attention_no_digits():
    edges, h, a = random_edges(30, 30, 90), normal(30, 6).requires_grad_(), normal(2, 1, 6).requires_grad_()
    outs = [attend_additively(edges, h, a, 0.0, normal(6) * size) for size in (0, 1e12)]
    outs += [attend_additively(edges, h, a, 0.0, h.new_full((6,), size), Rectifier()) for size in (5, 1e12)]
    first, *others = (torch.autograd.grad(out, (h, a), normal(30, 6, seed=2)) for out in outs)
    assert_close(others, [first] * 3)


def test_gradients_overflow_in_silence():
    W = normal(5, 3).requires_grad_()
    linear(torch.ones(1024, 5).double(), W).backward(torch.full((1024, 3), 3e305, dtype=W.dtype))
    assert W.grad.isinf().all()


def test_a_wide_map_s_gradient_may_be_taken_under_autocast():
    x, W = torch.ones(256, 600), torch.ones(600, 600, requires_grad=True)
    out = linear(x, W)
    with torch.autocast("cpu"):
        out.sum().backward()
    assert W.grad.eq(256).all()


def test_an_infinity_reaches_only_its_neighbours_in_a_dense_graph():
    edges, x = random_edges(200, 200, 17_000), normal(200, 3)
    x[7] = torch.inf
    out = linear(x, torch.ones(3, 3).double(), sums=edges.matrix)
    assert (~out[:, 0].isfinite()).nonzero()[:, 0].tolist() == edges.dst[edges.src == 7].unique().tolist()


def test_remembered_sums_follow_every_change_of_the_features():
    edges, x, layer = random_edges(50, 50, 400), normal(50, 4), ew.nn.GCN(4, 4).double()
    row = x.numpy()[49]
    for change in [lambda: None] * 3 + [lambda: row.fill(9), lambda: x.data.neg_(), lambda: x.data.neg_()]:
        change()
        assert torch.equal(layer(x, edges), layer(x.clone(), edges))
    other = random_edges(50, 50, 401)
    assert torch.equal(layer(x, other), layer(x.clone(), other))


@pytest.mark.parametrize("name", ["gcn", "sage", "gat", "mlp"])
def test_hooks_see_what_they_would_without_any_joining(name):
    edges, x = random_edges(50, 50, 400), normal(50, 4)
    net, seen = ew.nn.GNN(name, 4, 6, 2).double().eval(), []
    joined, first = net(x, edges), net.layers[0]
    for module in first.modules():
        module.register_forward_hook(lambda module, _, out: seen.append(out))
    assert_close(net(x, edges), joined)
    assert len(seen) == len(list(first.modules()))
    assert seen[-1].min() < 0


class Doubled(ew.nn.Linear):
    def forward(self, x, *edges):
        return 2 * super().forward(x, *edges)


@pytest.mark.parametrize(
    ("name", "options"), [("gcn", {}), ("sage", {}), ("rgcn", {}), ("gin", {}), ("gin", {"epsilon": 0.5})]
)
def test_a_subclass_in_place_of_a_linear_map_is_called(name, options):
    edges, x = random_edges(50, 50, 400), normal(50, 4)
    plain = ew.nn.LAYERS[name](4, 6, **options).double()
    edited = copy.deepcopy(plain)
    for module in edited.modules():
        if type(module) is ew.nn.Linear:
            module.__class__ = Doubled
    for weight in plain.parameters():
        weight.data *= 2
    assert_close(edited(x, edges), plain(x, edges))


@pytest.mark.parametrize("name", ["gcn", "sage", "gat"])
def test_a_layer_s_output_may_be_changed_in_place(name):
    edges, x, layer = random_edges(50, 50, 400), normal(50, 4), ew.nn.LAYERS[name](4, 6).double()
    both = [
        torch.autograd.grad(relu(layer(x, edges)).sum(), [*layer.parameters()])
        for relu in (torch.relu, torch.relu_)
    ]
    assert_close(*both)
