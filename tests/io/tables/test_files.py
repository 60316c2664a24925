"""A table reads the same however it was saved."""

import gzip
import json
import zipfile
from datetime import datetime

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xlsxwriter

from edgewise.errors import InputError
from edgewise.io.tables import read_table, read_tables
from edgewise.settings import ReadOptions

CLEAN = "from,to,amount\nann,Zoë,1234.5\nZoë,cy,-2.25\ncy,ann,\nann,dee,4.0\n"
SEMICOLONS = CLEAN.replace(",", ";")
PAIRS = [("ann", "Zoë"), ("Zoë", "cy"), ("cy", "ann"), ("ann", "dee")]
AMOUNTS = [1234.5, -2.25, None, 4.0]
FRAME = pl.DataFrame(PAIRS, ["from", "to"], orient="row").with_columns(amount=pl.Series(AMOUNTS))

SAVINGS = {
    "clean": CLEAN,
    "semicolons": SEMICOLONS,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "spaces": CLEAN.replace(",", " "),
    "aligned": CLEAN.replace(",", "   ").replace("\n", "\n  "),
    "space after comma": CLEAN.replace(",", ", ").replace("dee", '"dee"'),
    "decimal commas": SEMICOLONS.replace(".", ","),
    "thousands points": SEMICOLONS.replace(".", ",").replace("1234", "1.234"),
    "thousands commas": CLEAN.replace("1234.5", '"1,234.50"'),
    "accounting": CLEAN.replace("-2.25", "($2.25)").replace("4.0", "$4"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "windows": CLEAN.encode("cp1252"),
    "one decomposed accent": CLEAN.replace("ë", "e\u0308", 1),
    "comments": '# a "note, with, many, commas\n' + CLEAN.replace("cy,ann", "# another\ncy,ann"),
    "commented header": "# Exported today\n# " + CLEAN,
    "title": "Transfers in May\n\n" + CLEAN,
    "padded title": "Transfers,,\n,,\n" + CLEAN,
    "export details": "Exported,2024-05-01\nBy,Ann\n\n" + CLEAN,
    "separator line": "sep=;\n" + SEMICOLONS,
    "units": CLEAN.replace("amount\n", "amount\n,,EUR\n"),
    "title with a comma": "Transfers, May, all branches\n" + CLEAN,
    "group names": "Parties,,Money\n" + CLEAN,
    "joined files": CLEAN.replace("cy,ann", "from,to,amount\ncy,ann"),
    "footer": CLEAN + "\nSource: the ledger\n",
    "total": CLEAN + "Total,,1236.25\n",
    "blank rows": CLEAN.replace("\n", "\n\n") + ",,\n   \n",
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "no header": CLEAN.split("\n", 1)[1],
    "gzip": gzip.compress(CLEAN.encode()),
    "backslash N": CLEAN.replace("ann,\n", "ann,\\N\n"),
    "NA": CLEAN.replace("ann,\n", "ann,NA\n"),
    "short row": CLEAN.replace("ann,\n", "ann\n"),
}


def check(graph, pairs):
    assert pairs(graph) == PAIRS
    assert graph.n_nodes == 4
    assert [column.to_list() for column in graph.rows.columns] == [AMOUNTS]


@pytest.mark.parametrize("saving", SAVINGS)
def test_a_saving_gives_the_clean_graph(read, pairs, saving):
    check(read(SAVINGS[saving]), pairs)


@pytest.mark.parametrize("suffix", ["parquet", "ipc", "ndjson", "json"])
def test_other_formats(tmp_path, pairs, suffix):
    getattr(FRAME, f"write_{suffix}")(path := tmp_path / f"edges [1].{suffix}")
    check(read_tables(path), pairs)


@pytest.mark.parametrize(
    "frame", [FRAME, FRAME.lazy(), pd.DataFrame(FRAME.to_dict(as_series=False)), pa.table(FRAME)]
)
def test_frames(frame, pairs):
    check(read_tables(frame), pairs)


def test_a_pandas_index_can_hold_the_ids():
    nodes = pd.DataFrame({"age": [30, 20, 10]}, index=["c", "b", "a"])
    graph = read_tables([("a", "b"), ("b", "c")], ReadOptions(nodes=nodes))
    assert dict(zip(graph.ids, graph.columns["age"], strict=True)) == {"a": 10, "b": 20, "c": 30}
    graph = read_tables(np.array([[0, 1], [1, 2]]), ReadOptions(nodes=nodes.reset_index(drop=True)))
    assert (graph.ids.to_list(), graph.columns.columns) == ([0, 1, 2], ["age"])


def test_a_workbook_with_notes_edges_and_nodes(tmp_path, pairs):
    with xlsxwriter.Workbook(path := tmp_path / "book.xlsx") as book:
        book.add_worksheet("Notes").write(0, 0, "Read me")
        FRAME.write_excel(book, "Transfers", position="B3")
        people = {"id": ["ann", "Zoë", "cy", "dee"], "dose": [1e-12, 2.0, 3.0, 4.0], "zip": ["007"] * 4}
        pl.DataFrame(people).write_excel(book, "People")
    graph = read_tables(path, ReadOptions(nodes=f"{path}#people"))
    check(graph, pairs)
    assert graph.columns.row(0) == (1e-12, "007")
    with pytest.raises(InputError, match="Did you mean 'Transfers'"):
        read_tables(path, ReadOptions(sheet="Transfer"))


def test_json_keeps_long_ids_lists_and_nested_values(file):
    records = [{"id": 9007199254740993, "at": {"x": 1.5}, "tags": ["a", "b"]}, {"id": 2, "tags": "c"}]
    table = read_table(file("\n".join(map(json.dumps, records)), "nodes.jsonl"))
    assert table.rows() == [(9007199254740993, 1.5, ["a", "b"]), (2, None, ["c"])]


def test_a_quote_inside_a_cell_is_text(file):
    assert read_table(file('id,size\na,5" nail\nb,"x, ""y"""\n'))["size"].to_list() == ['5" nail', 'x, "y"']


@pytest.mark.parametrize(
    "text",
    [
        "#Nodes: 3 Edges: 4\n1 2\n1 3\n2 3\n3 1\n",
        "3 4\n1 2\n1 3\n2 3\n3 1\n",
        "1::2\n1::3\n2::3\n3::1\n",
        "| from | to |\n|---|---|\n| 1 | 2 |\n| 1 | 3 |\n| 2 | 3 |\n| 3 | 1 |\n",
        'node,neighbours\n1,"[2, 3]"\n2,[3]\n3,[1]\n',
    ],
)
def test_other_ways_to_list_edges(read, pairs, text):
    assert pairs(read(text)) == [(1, 2), (1, 3), (2, 3), (3, 1)]


def test_the_edges_show_whether_a_node_table_has_a_header(read):
    for header in "", "who,colour\n":
        graph = read("from,to\na,b\nb,c\n", header + "a,red\nb,blue\nc,green\n")
        assert graph.columns.rows() == [("red",), ("blue",), ("green",)]


def test_hashtags_are_not_comments(read, pairs):
    assert pairs(read("from,to\n#ai,#ml\n#ml,#go\n")) == [("#ai", "#ml"), ("#ml", "#go")]


def test_edge_lists_from_numpy_and_networkx(tmp_path, pairs):
    import networkx as nx

    path, graph = tmp_path / "edges.txt", nx.les_miserables_graph()
    np.savetxt(path, [[0, 1], [1, 12]])
    assert pairs(read_tables(path)) == [(0, 1), (1, 12)]
    nx.write_edgelist(graph, path)
    found = read_tables(path)
    assert dict(zip(pairs(found), found.rows.weight, strict=True)) == nx.get_edge_attributes(graph, "weight")
    nx.write_adjlist(graph, path)
    assert sorted(pairs(read_tables(path))) == sorted(graph.edges)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["31/01/2024", "01/02/2024"], [datetime(2024, 1, 31), datetime(2024, 2, 1)]),
        (["1/31/24 1:05 PM", "2/1/24 12:00 AM"], [datetime(2024, 1, 31, 13, 5), datetime(2024, 2, 1)]),
        (["02.01.2024", "2024/03/04"], [datetime(2024, 1, 2), datetime(2024, 3, 4)]),
        (["31 Jan 2024", "March 4, 2024"], [datetime(2024, 1, 31), datetime(2024, 3, 4)]),
        (
            ["2024-01-31T23:30:00-02:00", "2024-01-31 10:00Z"],
            [datetime(2024, 2, 1, 1, 30), datetime(2024, 1, 31, 10)],
        ),
        (["45322", "45323.5"], [datetime(2024, 1, 31), datetime(2024, 2, 1, 12)]),
        (["20240131", "n/a"], [datetime(2024, 1, 31), None]),
    ],
)
def test_date_spellings(file, cells, expected):
    text = "id\tdate\n" + "".join(f"a{i}\t{cell}\n" for i, cell in enumerate(cells))
    assert read_table(file(text))["date"].to_list() == expected


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["12 kg", "1.5 kg"], [12, 1.5]),
        (["40%", "2.5%"], [0.4, 0.025]),
        (["1 234,5", "−3"], [1234.5, -3]),
        (["007", "12"], ["007", "12"]),
        (["1", "2", "1", "2", "1", "2", "3+"], ["1", "2", "1", "2", "1", "2", "3+"]),
        (["EU", "NA"], ["EU", "NA"]),
        (["cat", "NA", "None"], ["cat", None, "None"]),
        (["true", "false"], [True, False]),
        (["web", "web", "WEB", "web."], ["web"] * 4),
        (["Co", "Co", "Co", "CO"], ["Co", "Co", "Co", "CO"]),
        (["a|b", "c"], [["a", "b"], ["c"]]),
        (["red, blue", "blue, red", "red"], [["red", "blue"], ["blue", "red"], ["red"]]),
        (["Paris, France", "Lyon, France"] * 3, ["Paris, France", "Lyon, France"] * 3),
        (["['a b', 'c']", "[]"], [["a b", "c"], []]),
        (["[0.5 1.5]", "[2.5 3]"], [[0.5, 1.5], [2.5, 3]]),
    ],
)
def test_cell_spellings(file, cells, expected):
    text = "id\tvalue\n" + "".join(f"a{i}\t{cell}\n" for i, cell in enumerate(cells))
    assert read_table(file(text))["value"].to_list() == expected


@pytest.mark.parametrize(
    ("text", "message", "options", "first"),
    [
        (
            "from,to,v\na,b,01/02/2024\n",
            "row 2.*2024-02-01 or 2024-01-02.*--date-order",
            {"date_order": "mdy"},
            datetime(2024, 1, 2),
        ),
        ("from;to;v\na;b;1.234\n", "row 2.*1.234 or 1234.*--decimal", {"decimal": ","}, 1234),
        ('from,to,v\na,b,"1,234"\n', "row 2.*--decimal", {"decimal": "."}, 1234),
        (
            "from,to,v\na,b,ten\n" + "a,b,1.5\n" * 5,
            "row 2, column 'v': 'ten' is not a number",
            {"missing": "ten"},
            None,
        ),
    ],
)
def test_an_ambiguous_cell_is_named_and_an_option_settles_it(read, text, message, options, first):
    with pytest.raises(InputError, match=message):
        read(text)
    assert read(text, **options).rows.columns["v"][0] == first


def test_a_doubtful_header_is_asked_about(read):
    with pytest.raises(InputError, match="--no-header"):
        read("ann,bob\ncy,dee\n")
    assert [len(read("ann,bob\ncy,dee\n", header=header).rows) for header in (True, False)] == [1, 2]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("from,to\n", "no rows"),
        ("from,to,w\na,b,1\nb,c,1,5\n", "row 3 has more cells"),
        ('from,to\na,b\nc,"d\ne,f\n', "quote .* line 3"),
        ('from,to\na,"b\nc,d\ne,"f"\n', "quote .* line 2"),
        ("from\na\nb\n", "two columns"),
        ("from,to\n1.23457E+15,1.23458E+15\n", "rounded"),
        ("from;to\nИван;Пётр\nМария;Ольга\n".encode("cp1251"), "--encoding"),
        ("," * 60_000, "limit is 50,000"),
    ],
    ids=range(9),
)
def test_a_bad_file_is_refused_with_its_cause(read, content, message):
    with pytest.raises(InputError, match=f"edges.csv.*{message}"):
        read(content)


def test_a_stray_cell_cannot_make_a_workbook_huge(tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "book.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write("A1", 1)
        sheet.write("XFD1048576", 1)
    with pytest.raises(InputError, match="XFD1048576"):
        read_tables(path)


def test_a_zip_that_is_no_workbook_is_refused(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "book.xlsx", "w") as archive:
        archive.writestr("a.txt", "a")
    with pytest.raises(InputError, match=r"Cannot read .*book\.xlsx"):
        read_tables(path)
