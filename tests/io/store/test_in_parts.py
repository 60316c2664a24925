"""Large data is worked on a part at a time, and gives what it would as a whole."""

import csv
import gzip
import io
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import edgewise as ew
from edgewise.errors import InputError
from edgewise.graph import EdgeTable
from edgewise.io.tables import delimited, read_table
from edgewise.io.tables.table import Findings
from edgewise.settings import ReadOptions
from graph_contents import as_if_large, contents, plain

SAMPLES = Path(__file__).parents[3] / "examples" / "data"


@given(
    st.integers(0, 30), st.integers(1, 9), st.lists(st.booleans(), min_size=4, max_size=4), st.integers(0, 99)
)
def test_messages(m, n, has, seed):
    random = np.random.default_rng(seed)
    extras = {
        "weight": random.random(m),
        "kind": random.integers(3, size=m),
        "features": random.random((m, 2)),
    }
    extras = {name: values for (name, values), wanted in zip(extras.items(), has, strict=False) if wanted}
    rows = EdgeTable(*random.integers(n, size=(2, m)), n, kinds=("a", "b", "c") * has[1], **extras)
    whole = contents(ew.Graph(rows, directed=has[3]))
    with as_if_large(2):
        assert contents(ew.Graph(rows, directed=has[3])) == whole


@settings(max_examples=25)
@given(
    st.lists(st.lists(st.text('aé中,"\n ', max_size=4).map("x{}.".format), max_size=2), max_size=6),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    st.integers(16, 40),
)
def test_text_is_cut_between_records(tmp_path, rows, end, encoding, block):
    rows = [["from", "to"], *rows]
    csv.writer(text := io.StringIO(), lineterminator=end, quoting=csv.QUOTE_ALL).writerows(rows)
    (path := tmp_path / "a.csv.gz").write_bytes(gzip.compress(text.getvalue().encode(encoding)))
    options = ReadOptions(encoding=encoding if encoding == "utf-16" else None, separator=",")
    with as_if_large(block=2 * block):
        cells = delimited.read(path, options, Findings())[0]
    assert [[cell for cell in row if cell] for row in cells.rows()] == rows


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_messy_tables(tmp_path, encoding):
    lines = ["Export of the bank", "", "from;to;weight;date;type;note"]
    for k in range(60):
        kind = ["Web", "web", "Shop"][k % 3]
        lines += [f'n{k % 17};n{k * k % 23};{k},5;{k % 28 + 1}/02/2024;{kind};{k % 5}" nail']
        lines += {20: ["# a comment", ""], 30: [lines[2]], 40: ["n1;;1;13/02/2024;Web;"]}.get(k, [])
    lines += ["n1;Zoë Müller;2,5;14/02/2024;Web;déjà vu à Genève", "Source: our own database"]
    (path := tmp_path / "edges.csv").write_bytes("\r\n".join(lines).encode(encoding))
    nodes = pl.DataFrame({"id": [f"n{k}" for k in (*range(20, 0, -1), 3)], "size": [*range(20, 0, -1), 3]})
    features = pl.DataFrame({"id": [f"n{k}" for k in range(20)], "a": np.arange(20.0)})
    whole = ew.read(path, nodes=nodes, features=features)
    assert len(whole.rows) == 61 and whole.rows.kinds == ("Shop", "Web") and "Zoë Müller" in whole.ids
    with as_if_large(32, block=600):
        assert contents(ew.read(path, nodes=nodes, features=features)) == contents(whole)


@pytest.mark.parametrize(
    "cells",
    [
        ["1", "2", "3", "4.5"],
        ["1.234", "2.345", "1,5", "2,5"],
        ["01/02/2024", "02/02/2024", "13/02/2024", "14/02/2024"],
        ["NA", "NA", "EU", "US"],
        [None, None, "1", "2"],
        ["1", "2", "007", "4"],
    ],
)
def test_a_late_cell_settles_the_whole_column(cells):
    whole = plain(read_table({"a": cells}))
    with as_if_large(2):
        assert plain(read_table({"a": cells})) == whole


def test_errors_name_the_row_of_the_whole_file(tmp_path):
    rows = ["from,to,weight", *(f"{k},{k + 1},{k}" for k in range(50))]
    for last, message in ("1,2,heavy", "row 52.*'heavy'"), ('1,"2\n3,4,5', "opens on line 52"):
        (tmp_path / "a.csv").write_text("\n".join([*rows, last]))
        with as_if_large(8, block=100), pytest.raises(InputError, match=message):
            ew.read(tmp_path / "a.csv", weight="weight")


def test_parquet_and_a_matrix(tmp_path):
    edges = pl.DataFrame({"src": [4, 1, 2, 3, 1], "dst": [1, 2, 0, 0, 2], "weight": [1.0, 2, 3, 4, 5]})
    kind = pl.Series(["b", "a", None, "a", "b"], dtype=pl.Enum(["b", "a"]))
    edges.with_columns(via=kind, tag=kind.cast(pl.Categorical)).write_parquet(tmp_path / "e.parquet")
    np.save(tmp_path / "x.npy", np.arange(10.0).reshape(2, 5))
    options = {"features": tmp_path / "x.npy", "edges": {"more": [(0, 4)]}}
    whole = ew.read(tmp_path / "e.parquet", **options)
    assert whole.x.tolist() == [[k, k + 5] for k in range(5)]
    with as_if_large():
        assert contents(ew.read(tmp_path / "e.parquet", **options)) == contents(whole)


@pytest.mark.parametrize("options", [{}, {"nodes": SAMPLES / "customers.csv", "edge_kind": "channel"}])
def test_encoding_and_inspection(options):
    graph = ew.read(SAMPLES / "transfers.csv", **options)

    def results():
        encoded = ew.io.Schema.fit(graph).apply(graph.replace())
        report = ew.io.inspect(graph, target="segment,age" * bool(options)).to_dict()
        return contents(encoded), report, [each.pop("correlation") for each in report["targets"]]

    *whole, correlations = results()
    with as_if_large(500):
        assert results() == (*whole, pytest.approx(correlations))
