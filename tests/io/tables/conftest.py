import pytest

from edgewise.io.tables import read_tables
from edgewise.settings import ReadOptions


@pytest.fixture
def file(tmp_path):
    """Write text or bytes to a file with this name."""

    def write(content, name="edges.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return str(path)

    return write


@pytest.fixture
def read(file):
    """The graph of an edge table and a node table, each given as its text."""

    def read(edges, /, table=None, **options):
        if table is not None:
            options["nodes"] = file(table, "nodes.csv")
        return read_tables(file(edges), ReadOptions(**options))

    return read


@pytest.fixture
def pairs():
    """A graph's rows as pairs of the user's ids."""
    return lambda graph: list(zip(graph.ids[graph.rows.src], graph.ids[graph.rows.dst], strict=True))
