"""What `Edges` accept, and each method against its dense form, on every back end."""

import contextlib
from functools import partial

import numpy as np
import pytest
import scipy.sparse
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.autograd import gradcheck, gradgradcheck
from torch.testing import assert_close

import edgewise as ew
from edgewise.sparse.checks import csr_tensor
from graphs import any_edges, dense, normal, random_edges, undirected


@pytest.fixture(params=["tuned", "reference", pytest.param("triton", marks=pytest.mark.triton)])
def interpreted(request):
    """Selects each back end in turn, and says whether it is Triton's interpreter, which gets less work."""
    if request.param == "triton":
        request.getfixturevalue("triton_kernels")
    with ew.sparse.use_reference() if request.param == "reference" else contextlib.nullcontext():
        yield request.param == "triton" and not torch.cuda.is_available()


def holds(check, interpreted, *strategies):
    settings(max_examples=6 if interpreted else 40)(given(*strategies)(check))()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([0, -1], [0, 1], 2), "Edge 1 has src -1"),
        (([0, 1], [2, 1], 2), "Edge 0 has dst 2"),
        (([0, 0.5], [0, 1], 2), "Edge 1 has src 0.5"),
        (([0, np.nan], [0, 1], 2), "Edge 1 has src nan"),
        (([0, 2**40], [0, 1], 2), "Edge 1 has src"),
        (([0, 1], [0], 2), "expected 2, got 1"),
        (([0, 1], [0, 1], 2, [1.0]), "expected 2, got 1"),
        (([0, 1], [0, 1], 2, [1.0, np.inf]), "Edge 1 has weight inf"),
        ((["a"], ["b"], 2), "array of numbers"),
        (([0], [0], 2**31), "whole number from 0"),
    ],
)
def test_bad_pairs_are_refused(arguments, message):
    with pytest.raises(ew.InputError, match=message):
        ew.Edges.from_pairs(*arguments)


def test_later_changes_to_the_inputs_do_not_reach_the_edges():
    src, weight = np.array([0, 1], np.int32), np.ones(2, np.float32)
    edges = ew.Edges.from_pairs(src, [1, 0], 2, weight)
    src[:], weight[:] = 10**6, 9
    edges.src.fill_(10**6)
    assert edges.sum(torch.tensor([1.0, 2.0])).tolist() == [2, 1]


def test_a_matrix_gives_the_edges_that_multiply_like_it():
    matrix, x = scipy.sparse.random(5, 7, 0.4, random_state=0), normal(7, 3)
    assert_close(ew.Edges.from_matrix(matrix).sum(x), torch.from_numpy(matrix @ x.numpy()))


def test_reductions_match_the_dense_matrix(interpreted):
    holds(check_reductions, interpreted, any_edges, st.sampled_from([0, 1, 3, 8]))


def check_reductions(edges, width):
    A, x = dense(edges), normal(edges.n_src, width)
    assert_close(edges.sum(x), A @ x)
    assert_close(edges.mean(x), (A / A.sum(1, keepdim=True)).nan_to_num() @ x)
    assert_close(edges.degree().double(), A.sum(1))
    assert_close(dense(edges.reversed()), A.T)
    assert_close(edges.reduce(edges.at_src(x)), A @ x)
    largest, smallest = edges.unweighted().max(x), edges.unweighted().min(x)
    for i, row in enumerate(A):
        neighbors = x[row > 0] if row.any() else x.new_zeros(1, width)
        assert_close(largest[i], neighbors.amax(0))
        assert_close(smallest[i], neighbors.amin(0))


def test_values_per_edge_match_indexing(interpreted):
    holds(check_values_per_edge, interpreted, any_edges)


def check_values_per_edge(edges):
    a, b = normal(edges.n_src, 2, 3), normal(edges.n_dst, 2, 3, seed=2)
    scores = edges.dot(a, b)
    assert_close(scores, (a[edges.src] * b[edges.dst]).sum(2))
    assert_close(edges.at_dst(b), b[edges.dst])
    weights = edges.softmax(scores)
    for i in range(edges.n_dst):
        assert_close(weights[edges.dst == i], scores[edges.dst == i].softmax(0))


OPERATIONS = {
    "sum with a weight per head": (lambda e, x, w: e.sum(x, w), (6, 4), (18, 2)),
    "sum onto a row": (lambda e, x, b: e.sum(x, onto=b), (6, 4), (4,)),
    "max": (lambda e, x: e.max(x).square(), (6, 4)),
    "dot": (lambda e, a, b: e.dot(a, b), (6, 2, 2), (6, 2, 2)),
    "softmax": (lambda e, s: e.softmax(s), (18, 2)),
    "additive attention": (lambda e, a, b: e.additive_attention(a, b), (6, 2), (6, 2)),
    "ends": (lambda e, a, b: e.at_src(a) * e.at_dst(b), (6, 4), (6, 4)),
}


@pytest.mark.parametrize("name", OPERATIONS)
def test_first_and_second_gradients_match_finite_differences(interpreted, name):
    (operation, *shapes), edges = OPERATIONS[name], random_edges(6)
    inputs = [normal(*shape, seed=k).requires_grad_() for k, shape in enumerate(shapes)]
    run = partial(operation, edges)
    assert gradcheck(run, inputs, fast_mode=interpreted, check_undefined_grad=not interpreted)
    if not interpreted or name == "dot":  # which reaches every kernel that the others' would
        assert gradgradcheck(run, inputs, fast_mode=True, check_undefined_grad=not interpreted)


@pytest.mark.parametrize("values", [[0.0, -1.0, -2.0], [3.0, 3.0, 3.0]])
def test_the_gradient_of_a_maximum_sums_to_one(interpreted, values):
    x = torch.tensor(values, dtype=torch.float64)[:, None].requires_grad_()
    ew.Edges.from_pairs([0, 1, 2], [0, 0, 0], (3, 1)).max(x).sum().backward()
    assert x.grad.sum() == 1


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_a_hubs_mean_of_ones_is_one_in_half_precision(interpreted, dtype):
    n = int(2.1 / torch.finfo(dtype).eps) if interpreted else 100_000  # past where adding one is lost
    mean = ew.Edges.from_pairs(np.arange(n), np.zeros(n), (n, 1)).mean(torch.ones(n, 2, dtype=dtype))
    assert mean.dtype == dtype
    assert mean.tolist() == [[1, 1]]


def test_huge_scores_stay_finite_and_a_masked_row_gives_zeros(interpreted):
    edges = ew.Edges.from_pairs([0] * 6, [0, 0, 1, 1, 2, 2], 3)
    scores = torch.tensor([1e30, -1e30, -np.inf, -np.inf, np.inf, 0], requires_grad=True)
    weights = edges.softmax(scores)
    weights.square().sum().backward()
    assert weights.tolist() == [1, 0, 0, 0, 1, 0]
    assert scores.grad.isfinite().all()


def test_a_self_loop_keeps_its_weight_and_is_not_doubled():
    edges = ew.Edges.from_pairs([0, 0], [0, 1], 2, [3.0, 2.0]).with_self_loops().with_self_loops()
    assert dense(edges).tolist() == [[3, 0], [2, 1]]


def test_a_negative_weight_is_named_where_it_cannot_be_normalised():
    with pytest.raises(ew.InputError, match="has weight -5"):
        ew.nn.GCN(1, 1)(torch.ones(2, 1), undirected([(0, 1)], 2, [-5.0]))


def test_pooling_gives_a_row_for_an_empty_graph_too():
    graphs = [ew.Graph(undirected([(0, 1)] * (n > 0), n), torch.ones(n, 1)) for n in (0, 2, 0)]
    joined = ew.batch(graphs)
    assert joined.edges.pooling().sum(joined.x).tolist() == [[0], [2], [0]]


def test_an_input_of_the_wrong_length_never_reaches_a_kernel():
    with pytest.raises(ew.InputError, match="expected 5, got 4"):
        random_edges(5).sum(normal(4, 2))


def test_weights_that_change_before_backward_are_noticed():
    x, weight = normal(5, 2).requires_grad_(), normal(15)
    total = random_edges(5).sum(x, weight).sum()
    weight.fill_(2)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        total.backward()


def test_a_sparse_tensor_with_too_few_values_never_reaches_a_kernel():
    x = csr_tensor(torch.tensor([0, 2, 3]), torch.tensor([0, 1, 2]), torch.ones(1), (2, 3))
    with pytest.raises(ew.InputError, match="malformed"):
        ew.nn.Linear(3, 2)(x)


@pytest.mark.parametrize("shape", [(2,), (2, 1), (2, 1, 1)])
def test_an_edge_of_weight_three_draws_the_attention_of_three(shape):
    weights = ew.Edges.from_pairs([0, 1], [0, 0], 2, [1.0, 3.0]).attention(torch.zeros(shape))
    assert_close(weights, torch.tensor([0.25, 0.75]).view(shape))
