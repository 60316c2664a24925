"""The Triton kernels against plain torch and the layers' dense equations. `tests/sparse` runs on them too."""

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.testing import assert_close

import edgewise as ew
from edgewise.sparse import reference
from edgewise.sparse.attend import additive, attend, rectified, scaled_dot
from graphs import any_edges, normal, random_edges
from nn.equations import EQUATIONS

pytestmark = pytest.mark.triton
ON_GPU = torch.cuda.is_available()
SHAPES = [
    (1, 1),
    (1, 40),
    (3, 5),
    (2, 516),
    *[(1, 7), (1, 128), (4, 32), (8, 8), (8, 128), (600, 1)] * ON_GPU,
]


def with_hubs(weighted=False, n=7, m=14):
    """Node 0 has three pieces in each direction, and the last node has no edge."""
    n, m = (1000, 9000) if ON_GPU else (n, m)
    edges, spokes = random_edges(n - 1, m=m), torch.arange(m * 2 // 3) % (n - 1)
    src, dst = torch.cat([edges.src, spokes, 0 * spokes]), torch.cat([edges.dst, 0 * spokes, spokes])
    return ew.Edges.from_pairs(src, dst, n, normal(len(src)).relu() if weighted else None)


@pytest.mark.parametrize(("heads", "dim"), SHAPES)
@pytest.mark.parametrize("dtype", [torch.float32, *[torch.float64] * ON_GPU])
def test_sparse_kernels_match_the_reference(triton_kernels, heads, dim, dtype):
    A = (random_edges(3, m=6) if dim > 512 and not ON_GPU else with_hubs()).pattern
    x, y = (normal(A.n_src, heads * dim, seed=seed, dtype=dtype) for seed in (1, 2))
    w, close = normal(A.n_edges, heads, dtype=dtype), {"rtol": 1e-4, "atol": 1e-2 if ON_GPU else 1e-4}
    assert_close(triton_kernels.spmm(A, w, x, y), reference.spmm(A, w, x, y), **close)
    assert_close(triton_kernels.sddmm(A, x, y, heads), reference.sddmm(A, x, y, heads), **close)
    tied = x.round().where(y > -1.5, torch.nan).where(y < 1, -torch.inf)
    assert torch.equal(triton_kernels.argmax(A, tied), reference.argmax(A, tied))


def step(score, edges, heads, dim, p, dtype=torch.float64):
    """The result and every gradient."""
    shapes = (
        *[(n, heads * dim) for n in (edges.n_src, edges.n_dst, edges.n_src)],
        (heads, dim),
        (heads * dim,),
    )
    inputs = [normal(*shape, seed=k).to(dtype).requires_grad_() for k, shape in enumerate(shapes)]
    keys, queries, values, vector, onto = inputs
    if score == "additive":
        scores = additive(keys[:, :heads], queries[:, :heads])
    else:
        scores = scaled_dot(keys, queries, heads) if score == "dot" else rectified(keys, queries, vector)
    torch.manual_seed(0)
    out = attend(edges, scores, keys if score == "rectified" else values, p, onto)
    return out, *torch.autograd.grad(
        out, inputs, normal(*out.shape, seed=9).to(dtype), materialize_grads=True
    )


@pytest.mark.parametrize("score", ["additive", "rectified", "dot"])
@pytest.mark.parametrize(("heads", "dim", "p"), [(3, 5, 0.4), *[(4, 32, 0), (1, 1, 0), (8, 128, 0)] * ON_GPU])
def test_fused_attention_matches_its_composition(triton_kernels, monkeypatch, score, heads, dim, p):
    edges = with_hubs(weighted=p > 0)
    with ew.sparse.use_reference():
        expected = step(score, edges, heads, dim, p)
    monkeypatch.delattr(triton_kernels, "spmm")  # which the composition would need
    assert_close(step(score, edges, heads, dim, p), expected)


@settings(max_examples=40 if ON_GPU else 4)
@given(any_edges, st.sampled_from(["additive", "rectified", "dot"]))
def test_fused_attention_is_right_on_any_block(triton_kernels, edges, score):
    with ew.sparse.use_reference():
        expected = step(score, edges, 2, 3, 0)
    assert_close(step(score, edges, 2, 3, 0), expected)


def test_fused_attention_sums_half_precision_in_float32(triton_kernels):
    edges = ew.Edges.from_pairs(range(24), [0] * 24, (24, 1))
    values = torch.tensor([2048.0, -2048] + [1] * 22, dtype=torch.bfloat16).roll(-1)[:, None]
    out = attend(edges, additive(0 * values, 0 * values[:1]), values)
    assert_close(out, torch.tensor([[22 / 24]], dtype=torch.bfloat16))


def test_fused_attention_bears_huge_scores_and_masked_rows(triton_kernels):
    edges = ew.Edges.from_pairs(range(6), [0, 0, 1, 1, 2, 2], (6, 3), [1.0, 1, 0, 0, 1, 1])
    keys = torch.tensor([1e30, -1e30, 1, 2, torch.inf, 0])[:, None].requires_grad_()
    out = attend(edges, additive(keys, torch.zeros(3, 1)), torch.arange(1.0, 7)[:, None])
    assert out.flatten().tolist() == [1, 0, 5]
    assert torch.autograd.grad(out.sum(), keys)[0].eq(0).all()


@pytest.mark.parametrize("name", ["gat heads", "gatv2", "transformer"])
def test_attention_layers_match_their_equations_to_the_second_derivative(triton_kernels, monkeypatch, name):
    torch.manual_seed(0)
    layer, edges = EQUATIONS[name][0](3, 4).double(), random_edges(4, m=4, weighted=True)
    x = normal(4, 3).requires_grad_()
    monkeypatch.setattr(triton_kernels, "spmm", reference.spmm)  # tested above, and slow to interpret
    monkeypatch.setattr(triton_kernels, "sddmm", reference.sddmm)

    def derivatives(out):
        (slope,) = torch.autograd.grad(out.sin().sum(), x, create_graph=True)
        wanted = [x, *layer.parameters()]
        return out, slope, *torch.autograd.grad(slope.square().sum(), wanted, materialize_grads=True)

    assert_close(derivatives(layer(x, edges)), derivatives(EQUATIONS[name][1](layer, x, edges)))
