"""What a machine with a GPU will do with the code: compile it, import it, and choose among its kernels."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from torch.testing import assert_close

import edgewise as ew
from cuda_stand_ins import for_cpu_tensors
from edgewise.sparse import dispatch, reference
from edgewise.sparse.cuda import switches
from edgewise.sparse.cuda.pieces import cut
from graphs import dense, normal, random_edges

ROOT = Path(__file__).parents[2]
KERNELS = {"_spmm", "_sddmm", "_argmax", "_forward", "_fold", "_backward"}
ABSENT = "polars igraph clevercsv cyclopts fastexcel platformdirs pooch xlsxwriter openpyxl rdkit trimesh ray"


@pytest.mark.triton
def test_without_the_table_libraries_each_kernel_compiles_once_and_the_tests_import(tmp_path):
    pytest.importorskip("triton")
    script = f"""if True:
        import gc; gc.disable()  # collecting, and a tidy exit, only take time
        import json, os, runpy, sys, pytest
        sys.modules.update(dict.fromkeys({ABSENT.split()}))
        compile_for = runpy.run_path("tests/cuda/ahead_of_time.py")["compile_for"]
        print(json.dumps([compile_for(80, False), compile_for(90, False)]))
        tests = ["tests/cuda", "tests/sparse", "tests/nn/test_layers.py", "tests/sampling/test_neighbors.py"]
        os._exit(pytest.main(["--collect-only", "-qq", "--assert=plain", "-p", "no:cacheprovider", *tests]))
    """
    variables = os.environ | {"TRITON_CACHE_DIR": str(tmp_path), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    done = subprocess.run(
        [sys.executable, "-uc", script], cwd=ROOT, env=variables, capture_output=True, text=True, check=False
    )
    assert not done.returncode, done.stdout + done.stderr
    assert "test_layers_on_gpu.py" in done.stdout and "test_tasks_on_gpu.py" not in done.stdout
    for target, build in zip(("sm_80", "sm_90"), json.loads(done.stdout.splitlines()[0]), strict=True):
        assert {k["name"] for k in build["kernels"]} == KERNELS and not build["recompiled"]
        for k in build["kernels"]:
            assert (k["target"], k["offsets"], k["atomics"]) == (target, ["i64"], False)
            assert k["wide loads"] or k["name"] == "_argmax"


@pytest.mark.skipif(torch.cuda.is_available(), reason="the layer tests show it on a real GPU")
def test_rows_are_cut_into_bounded_pieces_without_waiting(gpu):
    A = random_edges(50, 4, 300).to("cuda").pattern
    gpu.waits.clear()
    pieces, _ = cut(A)
    assert not gpu.waits
    spans = [range(start, stop) for row, start, stop in pieces.table.tolist() if row >= 0]
    assert sorted(e for span in spans for e in span) == list(range(300)) and max(map(len, spans)) == 32


def test_only_proven_or_named_kernels_run_on_cuda(gpu, monkeypatch):
    pytest.importorskip("triton")
    x = torch.ones(1, device="cuda")

    def tuned(text):
        monkeypatch.setenv("EDGEWISE_CUDA", text)
        return {
            n
            for n in switches.TRITON
            if getattr(dispatch.backend(x), n, None) is not getattr(reference, n, None)
        }

    assert bool(tuned("")) <= bool(switches.PROVEN) and switches.switched_on() == set(switches.PROVEN)
    assert tuned("none") == set() and tuned("Argmax, sddmm") == {"argmax", "sddmm"}
    assert tuned("all") == set(switches.TRITON)
    with ew.sparse.use_reference():
        assert dispatch.backend(x) is reference
    with pytest.raises(ew.InputError, match="Did you mean 'attention'"):
        tuned("atention")


@pytest.mark.parametrize("m", [25, 60])  # the second has more edges than cells
@pytest.mark.parametrize("weighted", [False, True])
def test_torchs_csr_product_gives_the_sums_and_their_gradients(m, weighted):
    edges, x, onto = random_edges(7, 5, m, weighted=weighted), normal(7, 16).requires_grad_(), normal(16)
    with for_cpu_tensors(["cusparse"]):
        outs = edges.sum(x, onto=onto), dense(edges) @ x + onto
        assert_close(*((out, torch.autograd.grad(out, x, normal(5, 16))) for out in outs))


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs 9 GB on a GPU")
def test_rows_beyond_32_bits_of_address_are_reached_and_every_run_gives_the_same_bits(monkeypatch):
    monkeypatch.setenv("EDGEWISE_CUDA", "triton")
    n = 2**24 + 1000
    x, src = torch.randn(n, 128, device="cuda"), n - 1 - torch.arange(5000, device="cuda") % 900
    edges = ew.Edges.from_pairs(src, 0 * src, (n, 1))
    assert_close(edges.sum(x)[0], x[src].double().sum(0).float(), rtol=1e-4, atol=1e-2)
    assert torch.equal(edges.max(x)[0], x[src].amax(0))
    assert_close(edges.dot(x, x[:1]), x[src] @ x[0], rtol=1e-4, atol=1e-3)
    assert all(torch.equal(edges.sum(x), edges.sum(x)) for _ in range(5))
