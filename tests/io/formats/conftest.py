import pytest

import edgewise as ew


@pytest.fixture
def write(tmp_path):
    """Writes files from a dictionary of their names and contents, and gives their folder."""

    def write(files, folder="set"):
        for name, content in files.items():
            path = tmp_path / folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / folder

    return write


@pytest.fixture
def opened(write):
    """Reads one file with this name and content."""
    return lambda name, content, **options: ew.read(write({name: content}) / name, **options)
