import importlib
import socket
import sys

import pytest

from edgewise.cli import main
from edgewise.errors import MissingExtraError
from playground.client import SOURCE


def test_it_listens_on_loopback_with_a_strict_policy(client):
    page = client.send("/")
    policy = page.headers["Content-Security-Policy"]
    assert client.host.startswith("127.0.0.1:") and b"edgewise playground" in page.content
    assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy and "unsafe" not in policy
    assert client.send("/", headers={"Host": "localhost:9", "Origin": "http://localhost:9"}).status == 200


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "elsewhere.invalid"},
        {"Host": "localhost.elsewhere.invalid", "Origin": "http://localhost.elsewhere.invalid"},
        {"Origin": "http://elsewhere.invalid"},
        {"Origin": "http://127.0.0.1:9"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
    ],
)
def test_foreign_pages_are_refused(client, headers):
    before = client.ask("runs")
    assert client.send("/api/sources", headers=headers).status == 403
    assert client.send("/api/runs", {"source": SOURCE}, headers).status == 403
    assert client.ask("runs") == before


def test_no_request_names_a_file(client, folder):
    for path in "/static/../app.py", "/static/..%2Fapp.py", "/static/app.py", "/docs", "/openapi.json":
        assert client.send(path).status == 404
    for source in str(folder / f"{SOURCE}.csv"), "cora":  # a file that exists, and a download
        assert "offers no such data" in client.ask("data", {"source": source}, 400)["detail"]
    client.ask("data", {"source": SOURCE, "nodes": "my nodes.csv"}, 422)
    assert client.ask("sources")["On this computer"] == ["compounds"]


@pytest.mark.parametrize(
    ("body", "status", "words"),
    [
        ({"settings": {"epochs": 10**6}}, 400, "2,000 at most"),
        ({"settings": {"hidden": 4096}}, 400, "512 at most"),
        ({"settings": {"layers": "two"}}, 400, "whole number"),
        ({"settings": {"runs": 100}}, 400, "no control 'runs'"),
        ({"settings": {"model": "auto"}}, 400, "no model 'auto'"),
        ({"percent": 500}, 422, "percent"),
        ({"target": "nothing"}, 400, "no target 'nothing'"),
    ],
)
def test_work_is_bounded(client, body, status, words):
    assert words in client.ask("runs", {"source": SOURCE} | body, status)["detail"]


def test_large_bodies_and_absent_rows_are_refused(client):
    assert client.send("/api/find", {"source": SOURCE, "id": "x" * 2**17}).status == 413
    for row in -1, 60, 10**30:
        assert "no node number" in client.ask("node", {"source": SOURCE, "row": row}, 400)["detail"]


def test_the_command_says_what_is_wrong(address, folder, capsys):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert main(["play", "--port", str(taken.getsockname()[1])]) == 2
    assert "Choose another with --port" in capsys.readouterr().err
    assert main(["play", str(folder / f"{SOURCE}.csv"), "--port", "0"]) == 2
    assert "no column with one class or number" in capsys.readouterr().err
    assert main(["play", "--target", "label"]) == 2


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.delitem(sys.modules, "edgewise.playground", raising=False)
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    with pytest.raises(MissingExtraError, match=r"\[play\]"):
        importlib.import_module("edgewise.playground")
