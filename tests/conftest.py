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
