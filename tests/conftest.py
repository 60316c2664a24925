import importlib.util
import os
from pathlib import Path

import pytest
import torch
from hypothesis import HealthCheck, settings

settings.register_profile(
    "quick",
    max_examples=40,
    deadline=None,
    derandomize=True,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def data():
    """The folder of real data sets."""
    if not os.environ.get("EDGEWISE_DATA"):
        pytest.skip("EDGEWISE_DATA is not set")
    return Path(os.environ["EDGEWISE_DATA"])


@pytest.fixture(autouse=True)
def no_publishers(monkeypatch, tmp_path):
    """No test can reach a publisher or the user's cache."""
    if importlib.util.find_spec("polars"):  # the kernel and layer tests also run without it
        monkeypatch.setattr("edgewise.io.named.PUBLISHERS", {})
    monkeypatch.setenv("EDGEWISE_CACHE", str(tmp_path / "cache"))


@pytest.fixture
def triton_kernels(monkeypatch):
    """Tensors on the CPU go through the Triton kernels: on the GPU if there is one, or else interpreted."""
    pytest.importorskip("triton")
    from cuda_stand_ins import for_cpu_tensors

    monkeypatch.setattr("edgewise.sparse.cuda.pieces.SHORTEST", 4)  # so that tiny graphs have hubs
    with for_cpu_tensors() as kernels:
        yield kernels


@pytest.fixture
def gpu(monkeypatch):
    """`cuda` works: it is the GPU if there is one, or else the `PretendGPU` that this yields."""
    if torch.cuda.is_available():
        yield None
    else:
        from pretend_gpu import PretendGPU

        monkeypatch.setenv("EDGEWISE_CUDA", "none")
        with PretendGPU().installed(monkeypatch) as pretend:
            yield pretend


@pytest.fixture(params=["none", *["triton", "cusparse"] * torch.cuda.is_available()])
def switches(request, gpu, monkeypatch):
    """Each set of CUDA kernels that can run here."""
    monkeypatch.setenv("EDGEWISE_CUDA", request.param)
    return request.param


def pytest_configure(config):
    config.addinivalue_line("markers", "triton: runs or compiles the Triton kernels")
    if not torch.cuda.is_available():
        os.environ["TRITON_INTERPRET"] = "1"  # Triton reads it on import
