"""The tuned kernels against plain torch, at awkward widths, and under threads and forks."""

import multiprocessing
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numba
import numpy as np
import pytest
import torch
from torch.autograd import gradcheck, gradgradcheck
from torch.testing import assert_close

import edgewise as ew
from edgewise.sparse import cpu, reference
from edgewise.sparse.checks import as_features
from edgewise.sparse.cpu import tensors
from edgewise.sparse.dropout import dropout
from edgewise.sparse.jit import Kernel
from edgewise.sparse.linear import linear
from graphs import normal, random_edges

F32 = torch.float32


@pytest.mark.parametrize(("heads", "dim"), [(1, 1), (1, 7), (1, 40), (1, 137), (3, 5), (4, 32), (2, 75)])
def test_sparse_kernels_match_the_reference(heads, dim):
    A, width = random_edges(50, 40, 2000).pattern, heads * dim
    x, y, w = (
        normal(*shape, seed=shape[0], dtype=F32) for shape in [(50, width), (40, width), (2000, heads)]
    )
    close = {"rtol": 1e-4, "atol": 1e-4}
    assert_close(cpu.spmm(A, w, x, y), reference.spmm(A, w, x, y), **close)
    assert_close(cpu.sddmm(A, x, y, heads), reference.sddmm(A, x, y, heads), **close)
    if heads == 1:
        assert torch.equal(cpu.argmax(A, x), reference.argmax(A, x))


@pytest.mark.parametrize(("rows", "inner", "width"), [(257, 1, 1), (1100, 75, 40), (301, 7, 137)])
@pytest.mark.parametrize("sparse", [False, True])
def test_linear_maps_and_their_gradients_match_torch(rows, inner, width, sparse):
    x = normal(rows, inner, dtype=F32).relu().requires_grad_(not sparse)
    weight, bias = (normal(*shape, dtype=F32).requires_grad_() for shape in [(inner, width), (width,)])
    outs = linear(as_features(x.to_sparse()) if sparse else x, weight, bias), x @ weight + bias
    inputs, seed = [weight, bias, x][: 3 - sparse], normal(rows, width, seed=3, dtype=F32)
    assert_close(*((out, *torch.autograd.grad(out, inputs, seed)) for out in outs), rtol=1e-4, atol=1e-3)


def test_linear_maps_have_second_gradients():
    inputs = [normal(*shape).requires_grad_() for shape in [(300, 3), (3, 2), (2,)]]
    assert gradgradcheck(linear, inputs, fast_mode=True)
    x = as_features(normal(20, 3).relu().to_sparse())
    assert gradgradcheck(lambda w, b: linear(x, w, b).square(), inputs[1:], fast_mode=True)


@pytest.mark.parametrize("p", [0.1, 0.5, 0.9])
def test_dropout_drops_its_share_independently(p):
    torch.manual_seed(0)
    first, second = (dropout(torch.ones(1000, 201), p) for _ in range(2))
    assert_close(first.unique(), torch.tensor([0, 1 / (1 - p)]))
    assert (first == 0).float().mean() == pytest.approx(p, abs=0.004)
    for other in second, first.roll(1, 0), first.roll(1, 1), first.roll(32, 1):
        assert abs(torch.corrcoef(torch.stack([first.flatten(), other.flatten()]))[0, 1]) < 0.01


@pytest.mark.parametrize("relu", [False, True])
def test_dropout_gradients_match_finite_differences(relu):
    def run(x):
        torch.manual_seed(0)
        return dropout(x, 0.4, relu=relu).square()

    x = normal(7, 5).requires_grad_()
    assert gradcheck(run, x)
    assert gradgradcheck(run, x, fast_mode=True)


def test_relu_keeps_a_nan_visible():
    assert dropout(torch.tensor([torch.nan, -1, 2]), 0, relu=True).nan_to_num(9).tolist() == [9, 0, 2]


def test_sparse_dropout_touches_only_the_stored_values():
    x = as_features(torch.eye(400).to_sparse())
    out = dropout(x, 0.5)
    assert out.layout == torch.sparse_csr
    assert set(out.to_dense().diagonal().tolist()) == {0, 2}
    assert x.values().eq(1).all()


def step(_=None):
    edges = random_edges(3000, m=40_000)
    torch.manual_seed(0)
    net = ew.nn.GNN("gat", 16, 16, 16, heads=2)
    out = net(normal(3000, 16, dtype=F32), edges)
    return out.detach(), *torch.autograd.grad(out, [stage.layer.linear.weight for stage in net.stages], out)


def test_any_thread_count_gives_the_same_bits():
    threads, results = torch.get_num_threads(), []
    for count in 1, 2:
        torch.set_num_threads(count)
        results.append(step())
        assert torch.get_num_threads() == count
    torch.set_num_threads(threads)
    assert_close(*results, rtol=0, atol=0)


def large_sum(_=None):
    return random_edges(3000, m=40_000).sum(normal(3000, 16, dtype=F32)).tolist()


def test_two_calling_threads_get_the_right_numbers():
    with ThreadPoolExecutor(2) as pool:
        assert all(result == large_sum() for result in list(pool.map(large_sum, range(6))))


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork.*")
def test_a_forked_loader_worker_gets_the_right_numbers():
    expected = large_sum()
    loader = torch.utils.data.DataLoader(
        [0], collate_fn=large_sum, num_workers=1, multiprocessing_context="fork", timeout=60
    )
    assert list(loader) == [expected]


def test_kernels_are_right_on_a_processor_without_wide_vectors(tmp_path):
    script = """if True:
        import torch, edgewise as ew
        edges = ew.Edges.from_pairs(*torch.randint(300, (2, 900)), 300)
        layer, x = ew.nn.GAT(5, 21, heads=3), torch.randn(300, 5)
        with ew.sparse.use_reference():
            expected = layer(x, edges)
        torch.testing.assert_close(layer(x, edges), expected)
    """
    environment = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": "", "NUMBA_CACHE_DIR": str(tmp_path)}
    subprocess.run([sys.executable, "-c", script], env=os.environ | environment, check=True)


def test_recycled_memory_is_never_handed_out_while_a_view_lives():
    view = tensors.empty((1000, 100), F32).fill_(1)[5:]
    address = tensors.empty((1000, 100), F32).fill_(2).data_ptr()
    assert tensors.empty((1000, 100), F32).fill_(3).data_ptr() == address
    assert view.eq(1).all()


def test_a_second_process_compiles_nothing():
    script = """if True:
        import logging, torch, edgewise as ew
        logging.basicConfig(level=logging.INFO)
        torch.set_num_threads(2)
        edges = ew.Edges.from_pairs(*torch.randint(3000, (2, 40_000)), 3000)
        ew.nn.GCN(16, 16)(torch.randn(3000, 16), edges).sum().backward()
    """
    runs = [subprocess.run([sys.executable, "-c", script], capture_output=True, check=True) for _ in range(2)]
    assert b"Compiling" not in runs[1].stderr


@Kernel
def _greedy():
    def run(part, parts, size, out):
        out[part] = len(np.empty(size * part))

    return run


@pytest.mark.skipif(numba.config.NUMBA_NUM_THREADS < 2, reason="needs two cores")
def test_a_failure_in_a_second_thread_is_raised(monkeypatch):
    monkeypatch.setattr(torch, "get_num_threads", lambda: 2)
    _greedy((), 5, out := np.ones(2), work=10**9)
    assert out.tolist() == [0, 5]
    with pytest.raises(MemoryError):
        _greedy((), 2**59, out, work=10**9)
