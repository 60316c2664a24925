"""One playground for all these tests, on a small graph whose names hold markup and shell syntax."""

import shutil
from pathlib import Path

import pytest

from edgewise.settings import ReadOptions
from playground.client import Client, write_tables

EXAMPLES = Path(__file__).parents[2] / "examples" / "data"


@pytest.fixture(scope="session")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("playground")
    (folder / "tables" / "compounds").mkdir(parents=True)
    shutil.copy(EXAMPLES / "molecules.csv", folder / "tables" / "compounds")
    return folder


@pytest.fixture(autouse=True)
def named_sets(folder, monkeypatch):
    monkeypatch.setenv("EDGEWISE_DATA", str(folder))


@pytest.fixture(scope="session")
def address(folder):
    playground = pytest.importorskip("edgewise.playground", exc_type=ImportError)
    edges, nodes = write_tables(folder)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("EDGEWISE_DATA", str(folder))
        patch.setenv("EDGEWISE_CACHE", str(folder / "cache"))
        with playground.serving(edges, ReadOptions(nodes=[nodes], ignore=["spare"]), port=0) as address:
            patch.undo()
            yield address


@pytest.fixture
def client(address):
    return Client(address)
