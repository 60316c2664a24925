"""The fused kernels against what they fuse, on both back ends."""

import contextlib
import copy

import pytest
import torch
from torch.autograd import gradcheck, gradgradcheck
from torch.nn.functional import elu, leaky_relu
from torch.testing import assert_close

import edgewise as ew
from edgewise.sparse.cpu import buffers, tensors
from edgewise.sparse.dropout import dropout
from edgewise.sparse.pointwise import blend, concatenate
from graphs import normal, random_edges

F32 = torch.float32


def leaves(*shapes, dtype=F32):
    return [normal(*shape, seed=k, dtype=dtype).requires_grad_() for k, shape in enumerate(shapes)]


def assert_same_with_gradients(found, expected, inputs, tolerance=1e-3):
    seed = normal(*found.shape, seed=9, dtype=found.dtype)
    both = [(out, *torch.autograd.grad(out, inputs, seed)) for out in (found, expected)]
    assert_close(*both, rtol=tolerance, atol=tolerance)


@pytest.mark.parametrize("tuned", [True, False])
@pytest.mark.parametrize(("heads", "dim"), [(6, 35), (1, 137)])
def test_rectified_scores_and_sums_match_indexing(tuned, heads, dim):
    edges, width = random_edges(50, 4, 5000, weighted=True, dtype=F32), heads * dim
    edges = edges.with_features(normal(5000, 3, dtype=F32).round())
    # Halves add up exactly, so that rounding never moves a value across the kink.
    a, b, W, v = (
        t.detach().mul(2).round().div(2).requires_grad_()
        for t in leaves((50, width), (4, width), (3, width), (heads, dim))
    )

    def z():
        return a[edges.src] + edges.features @ W

    with contextlib.nullcontext() if tuned else ew.sparse.use_reference():
        scores = (leaky_relu(z() + b[edges.dst], 0.2).view(-1, heads, dim) * v).sum(2)
        assert_same_with_gradients(edges.rectified_scores(a, b, v, W), scores, [a, b, W, v])
        if heads == 1:
            sums = b.index_add(0, edges.dst, edges.weight[:, None] * z().relu())
            assert_same_with_gradients(edges.rectified_sum(a, W, onto=b), sums, [a, b, W])


def test_rectified_terms_of_the_wrong_shape_never_reach_a_kernel():
    edges = random_edges(5).with_features(normal(15, 2))
    with pytest.raises(ew.InputError, match="one width"):
        edges.rectified_sum(normal(5, 4), normal(2, 3), onto=normal(5, 4))
    with pytest.raises(ew.InputError, match="heads × width"):
        edges.rectified_scores(normal(5, 4), normal(5, 4), normal(2, 3))


def test_blends_and_concatenations_match_torch():
    x, y = leaves((1001, 67), (1001, 67))
    assert_same_with_gradients(blend(2, x, -0.5, y), 2 * x - y / 2, [x, y], 1e-6)
    assert_same_with_gradients(concatenate([x, y], 1), torch.cat([x, y], 1), [x, y], 0)


def test_elu_with_dropout_matches_torch_where_it_keeps():
    x = normal(7, 5).round(decimals=0).requires_grad_()  # with exact zeros, which look dropped

    def run(x, **activation):
        torch.manual_seed(0)
        return dropout(x, 0.4, **activation)

    assert_same_with_gradients(run(x, elu=True), run(elu(x)), [x], 1e-12)
    assert gradcheck(lambda x: run(x + 0.3, elu=True), x)
    assert gradgradcheck(lambda x: run(x + 0.3, elu=True), x, fast_mode=True)


def test_batch_norm_matches_torch_even_far_from_zero():
    ours, theirs = ew.nn.BatchNorm(67), torch.nn.BatchNorm1d(67).double()
    x, ours.weight.data, ours.bias.data = leaves((1001, 67), (67,), (67,))
    theirs.load_state_dict(ours.state_dict())
    x = x + 1000
    seed, found, expected = normal(1001, 67, dtype=F32), ours(x), theirs(x.double()).float()
    for out, norm in (found, ours), (expected, theirs):
        norm.results = [
            t.float()
            for t in (
                out,
                *torch.autograd.grad(out, [x, *norm.parameters()], seed),
                norm.running_mean,
                norm.running_var,
            )
        ]
    assert_close(ours.results, theirs.results, rtol=1e-3, atol=5e-3)


def test_batch_norm_has_second_gradients():
    (x,), norm = leaves((1001, 67)), ew.nn.BatchNorm(67)

    def curvature(norm):
        (slope,) = torch.autograd.grad(norm(x).sin().sum(), x, create_graph=True)
        return torch.autograd.grad(slope.square().sum(), x)

    with ew.sparse.use_reference():
        expected = curvature(copy.deepcopy(norm))
    assert_close(curvature(norm), expected, rtol=1e-3, atol=1e-3)


def test_released_memory_is_no_longer_held():
    tensors.empty((1000, 100), F32)
    ew.sparse.release_memory()
    assert not buffers._pool.idle
    assert not buffers._pool.returned
