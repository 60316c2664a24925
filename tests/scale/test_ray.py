import os
import socket
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from types import SimpleNamespace

import pytest

import edgewise as ew
from edgewise.errors import EdgewiseError, MissingExtraError
from planted import planted


@pytest.mark.skipif(not find_spec("ray"), reason="needs the extra `ray`")
def test_a_study_and_a_search_on_ray_give_the_local_results(tmp_path):
    # Without this file, Ray asks the cloud's metadata service where it runs, even with statistics off.
    (tmp_path / "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
    offline = {
        "HOME": str(tmp_path),
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    }
    done = subprocess.run(
        [sys.executable, Path(__file__).with_name("on_ray.py"), tmp_path],
        env=os.environ | offline | {"PYTHONPATH": str(Path(__file__).parents[1]), "OMP_NUM_THREADS": "1"},
        capture_output=True,
        text=True,
        timeout=400,
    )
    assert done.returncode == 0, done.stderr


def test_without_the_extra_the_error_names_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    with pytest.raises(MissingExtraError, match=r"\[ray\]"):
        ew.NodePredictor("group", ray="auto", baselines=False).fit(planted())


@pytest.mark.parametrize("form", ["127.0.0.1:{}", "ray://127.0.0.1:{}", "127.0.0.1:port"])
def test_an_address_where_nothing_listens_is_refused_before_ray_tries_it(monkeypatch, form):
    monkeypatch.setitem(sys.modules, "ray", SimpleNamespace(is_initialized=lambda: False))
    with socket.socket() as closed, pytest.raises(EdgewiseError, match="No Ray cluster answers"):
        closed.bind(("127.0.0.1", 0))
        ew.NodePredictor("group", ray=form.format(closed.getsockname()[1]), baselines=False).fit(planted())


def test_a_single_model_has_nothing_to_share_out():
    with pytest.raises(ew.InputError, match="use torchrun"):
        ew.NodePredictor("group", "gcn", ray="auto")
