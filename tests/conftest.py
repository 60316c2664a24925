import importlib.util
import os
from pathlib import Path

import pytest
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
