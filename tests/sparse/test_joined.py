"""Operations that are one step of autograd on a small graph, against the same ones taken apart."""

import pytest
import torch
from torch.testing import assert_close

from edgewise.sparse.additive import additive_scores, attend_additively
from edgewise.sparse.attend import attend
from edgewise.sparse.checks import as_features
from edgewise.sparse.linear import summed_linear
from graphs import normal, random_edges


def derivatives(function, inputs):
    """The result, its gradients in both ways of finding them, and second derivatives."""
    torch.manual_seed(0)
    out = function()
    first = torch.autograd.grad(out.sin().sum(), inputs, retain_graph=True)
    again = torch.autograd.grad(out.sin().sum(), inputs, create_graph=True)
    return out, first, again, torch.autograd.grad(sum(each.square().sum() for each in again), inputs)


@pytest.mark.parametrize(("n_dst", "heads", "p", "weighted"), [(30, 1, 0.0, False), (11, 2, 0.4, True)])
def test_additive_attention(n_dst, heads, p, weighted):
    edges = random_edges(30, n_dst, 90, weighted=weighted)
    h, a, bias = inputs = [
        normal(*shape).requires_grad_() for shape in ((30, 6), (2, heads, 6 // heads), (6,))
    ]
    joined = derivatives(lambda: attend_additively(edges, h, a, p, bias), inputs)
    assert "Additive" in type(joined[0].grad_fn).__name__
    assert_close(joined, derivatives(lambda: attend(edges, additive_scores(h, a), h, p, bias), inputs))


@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize("onto_shape", [(3,), (40, 3)])
def test_a_sum_of_mapped_rows(sparse, onto_shape):
    edges, x = random_edges(300, 40, 900, weighted=True), normal(300, 5).relu()
    dense = x.new_zeros(40, 300).index_put_((edges.dst, edges.src), edges.weight, accumulate=True)
    weight, onto = normal(5, 3).requires_grad_(), normal(*onto_shape).requires_grad_()
    given = as_features(x.to_sparse_coo()) if sparse else x.requires_grad_()
    inputs = [weight, onto] + [x] * (not sparse)
    joined = derivatives(lambda: summed_linear(edges.matrix, given, weight, onto), inputs)
    assert "Product" in type(joined[0].grad_fn).__name__
    assert_close(joined, derivatives(lambda: onto + dense @ x @ weight, inputs))
