"""Data sets by name, and downloads from a server that the test starts on this machine."""

import hashlib
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest

import edgewise as ew
from edgewise.io import named
from format_samples import OGB_NODES, TU, planetoid, zipped


@pytest.fixture
def server(monkeypatch, tmp_path):
    """Stands in for every publisher. `files` is what it serves, and `asked` what it was asked for."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            name = self.path[1:]
            server.asked.append(name)
            if name not in server.files:
                return self.send_error(404)
            self.send_response(200)
            self.send_header("Content-Length", str(len(server.files[name]) + server.withheld))
            self.end_headers()
            return self.wfile.write(server.files[name])

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.asked, server.withheld = planetoid(), [], 0
        sums = (f"{name} {hashlib.sha256(content).hexdigest()}\n" for name, content in server.files.items())
        (tmp_path / "checksums.txt").write_text("".join(sums))
        address = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setattr(named, "PUBLISHERS", dict.fromkeys(("planetoid", "tu", "ogb"), address))
        monkeypatch.setattr(named, "CHECKSUMS", tmp_path / "checksums.txt")
        monkeypatch.setenv("no_proxy", "*")
        monkeypatch.delenv("EDGEWISE_DATA", raising=False)
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def cached():
    return list(named.cache().glob("*/*"))


def test_a_set_is_downloaded_once(server, capsys):
    assert ew.read("Cora").n_nodes == ew.read("cora").n_nodes == 6
    assert sorted(server.asked) == sorted(server.files)
    assert capsys.readouterr().out == ""


@pytest.mark.parametrize(
    ("fault", "message"), [("changed", "checksum"), ("gone", "404"), ("cut", "connection")]
)
def test_a_failed_download_leaves_nothing_and_can_be_repeated(server, fault, message):
    if fault == "changed":
        server.files["ind.cora.graph"] += b" "
    elif fault == "gone":
        del server.files["ind.cora.graph"]
    else:
        server.withheld = 10
    with pytest.raises(ew.InputError, match=f"{message}.*put the set's files in"):
        ew.read("cora")
    assert cached() == []
    server.files, server.withheld = planetoid(), 0
    assert ew.read("cora").n_nodes == 6


@pytest.mark.parametrize(
    ("name", "address", "files", "nodes"),
    [
        ("mutag", "MUTAG.zip", TU, 5),
        ("tu:Letter-high", "Letter-high.zip", TU, 5),
        ("ogbn-arxiv", "nodeproppred/arxiv.zip", OGB_NODES, 4),
    ],
)
def test_tu_and_ogb_sets_are_unpacked(server, name, address, files, nodes):
    server.files[address] = zipped({f"inner/{file}": text for file, text in files.items()})
    assert ew.read(name).n_nodes == ew.read(name).n_nodes == nodes
    assert server.asked == [address]


@pytest.mark.parametrize("content", [zipped({"../../../out.txt": "1"}), b"<html>Sign in</html>"])
def test_a_bad_archive_from_the_server_is_not_kept(server, tmp_path, content):
    server.files["MUTAG.zip"] = content
    with pytest.raises(ew.InputError, match=r"MUTAG\.zip"):
        ew.read("MUTAG")
    assert cached() == [] == list(tmp_path.rglob("out.txt"))


def test_the_data_folder_comes_before_any_download(server, write, monkeypatch):
    files = {f"planetoid/cora/{name}": content for name, content in planetoid().items()}
    files |= {f"{place}/{name}": text for name, text in TU.items() for place in ("a/cora", "own/my_set")}
    monkeypatch.setenv("EDGEWISE_DATA", str(write(files)))
    assert (ew.read("cora").n_nodes, ew.read("my-set").n_nodes, server.asked) == (6, 5, [])


@pytest.mark.parametrize("name", ["corra", "edges.csv", "tu:../x", "", "x" * 5000, "a\0b"])
def test_an_unknown_name_downloads_nothing(server, name):
    with pytest.raises(ew.InputError, match="There is no file"):
        ew.read(name)
    assert server.asked == []


def test_a_cache_that_cannot_be_written_names_the_remedy(server, tmp_path):
    (tmp_path / "cache").write_text("a file")
    with pytest.raises(ew.InputError, match="EDGEWISE_CACHE"):
        ew.read("cora")


def test_the_checksums_are_those_of_the_published_files(data):
    lines = named.CHECKSUMS.read_text().splitlines()
    for name, checksum in map(str.split, lines):
        assert (
            hashlib.sha256((data / "planetoid" / name.split(".")[1] / name).read_bytes()).hexdigest()
            == checksum
        )
    assert len(lines) == 3 * len(planetoid())


def test_reading_cora_loads_no_heavy_library(write):
    folder = write(planetoid(), "data/planetoid/cora")
    code = (
        "import sys, edgewise as ew; ew.io.named.PUBLISHERS.clear(); ew.read('cora'); "
        "print(*{'sklearn', 'pandas', 'duckdb', 'networkx', 'pooch', 'igraph'} & set(sys.modules))"
    )
    env = os.environ | {"EDGEWISE_DATA": str(folder.parents[1])}
    assert subprocess.check_output([sys.executable, "-c", code], env=env).strip() == b""


def test_digits_have_few_labels_and_alike_neighbours():
    graph = ew.read("digits")
    y, (split,) = graph.y.numpy(), graph.splits
    assert np.bincount(y[split.train]).tolist() == [5] * 10
    assert sorted(np.concatenate(split)) == list(range(1797))
    assert (y[graph.rows.src] == y[graph.rows.dst]).mean() > 0.9
