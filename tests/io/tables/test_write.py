"""Results keep the user's ids and text in every format."""

import openpyxl
import polars as pl
import pytest

from edgewise.errors import InputError
from edgewise.io.tables import read_table
from edgewise.io.write import check_output, write_table

RESULT = pl.DataFrame(
    {"id": ["007", "7", 'a,"b"'], "tags": [["x", "y"], ["y"], ["x"]], "score": [0.25, None, 1e-12]}
)


@pytest.mark.parametrize("name", ["a.csv", "a.CSV", "a.csv.gz", "a.tsv", "a.parquet", "a.jsonl", "a.xlsx"])
def test_a_result_reads_back(tmp_path, name):
    write_table(RESULT, path := tmp_path / "new" / name)
    assert read_table(path).rows() == RESULT.rows()


def test_text_stays_text_in_a_workbook(tmp_path):
    given = ["=1+1", "{=A1}", "<script>", "<r><t>x</t></r>", "<r>&</r>", "https://example.org", "007"]
    write_table(pl.DataFrame({"=id": given, "long": [9007199254740993] * 7}), path := tmp_path / "a.xlsx")
    ids, long = openpyxl.load_workbook(path).active.columns
    assert [(cell.value, cell.data_type) for cell in ids] == [(text, "s") for text in ["=id", *given]]
    assert long[1].value == "9007199254740993"


def test_a_failed_write_leaves_the_old_file(tmp_path):
    (path := tmp_path / "a.xlsx").write_text("old")
    with pytest.raises(InputError, match=r"\.parquet instead"):
        write_table(pl.DataFrame({"id": ["x" * 40_000]}), path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_a_bad_path_is_refused_before_any_work(tmp_path):
    (tmp_path / "folder.csv").mkdir()
    (tmp_path / "file").touch()
    for name, message in (
        ("a.doc", "End its name"),
        ("folder.csv", "a folder"),
        ("file/a.csv", "not a folder"),
    ):
        with pytest.raises(InputError, match=message):
            check_output(tmp_path / name)
