import json
import os
import runpy
import socket
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from polars.testing import assert_frame_equal

import edgewise as ew
from edgewise.cli import main
from planted import planted

SCRIPT = Path(__file__).with_name("ranked.py")


def test_two_ranks_give_one_processs_gradients_and_outlive_a_kill(tmp_path):
    ew.io.convert(planted().replace(target="group"), store := tmp_path / "store")
    # 144 training nodes: the last batch has 43, so the ranks' shares differ.
    fit = ["fit", "node", str(store), "--model", "sage", "--fanout", "3,3", "--batch-size", "101", "--json"]
    fit += ["--dropout", "0", "--epochs", "5", "--no-baselines", "--memory", "10kB", "-o"]
    with runpy.run_path(SCRIPT)["record"](tmp_path, "alone"):
        assert main([*fit, str(tmp_path / "alone.ew")]) == 0

    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--max-restarts=1"]
    torchrun += ["--master-addr=127.0.0.1", "--local-addr=127.0.0.1", f"--master-port={port}"]
    done = subprocess.run(
        [*torchrun, SCRIPT, tmp_path, *fit, tmp_path / "shared.ew"],
        env=os.environ | {"GLOO_SOCKET_IFNAME": socket.if_indextoname(1)},
        capture_output=True,
        text=True,
        timeout=400,
    )
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["task"] == "node"
    assert "Going on from the checkpoint" in done.stderr
    assert not (tmp_path / "rank0-try1-1.pt").exists()
    for name, epoch in ("rank0-try0", 1), ("rank1-try0", 1), ("rank1-try1", 5):
        shared, alone = (torch.load(tmp_path / f"{each}-{epoch}.pt") for each in (name, "alone"))
        torch.testing.assert_close(shared, alone, atol=1e-5, rtol=1e-4)
    shared, alone = (ew.load(tmp_path / name).predict(store) for name in ("shared.ew", "alone.ew"))
    assert_frame_equal(shared, alone, abs_tol=1e-4)


def test_a_distributed_fit_needs_torchrun_and_the_node_task():
    with pytest.raises(ew.InputError, match="Start it with torchrun"):
        ew.NodePredictor("group", "sage", distributed=True).fit(planted())
    with pytest.raises(ew.InputError, match="Only node fits"):
        ew.LinkPredictor(distributed=True)
