"""Any bytes give a graph or our own error, and any table that is written reads back."""

import csv
import io
import json

import polars as pl
from hypothesis import given
from hypothesis import strategies as st

from edgewise.errors import InputError
from edgewise.io.encoding import Schema
from edgewise.io.tables import read_tables
from edgewise.io.tables.ids import Coded
from edgewise.io.write import write_table
from edgewise.settings import ReadOptions

NAMES = ["from", "to", "id", "weight", "date", "type", "graph_id", "userId", "movieId", "label", "", "*", "#"]
CELLS = ["", "a", "b", "0", "1", "2", "1.5", "1,5", "-1", "inf", "NA", "\\N", "a|b", "[1, 2]", "[]", "true"]
CELLS += ["2024-01-31", "1/2/24", "99/99/9999", '"', " ", "# ", "Total", "1e999", "\x1f", "é", "9" * 20]
cells = st.sampled_from(["a", "b", "0", "1"]) | st.sampled_from(CELLS)


@st.composite
def tables(draw):
    width = draw(st.integers(1, 4))
    header = draw(st.sampled_from([[], ["from", "to"], ["id"]])) + draw(
        st.lists(st.sampled_from(NAMES), min_size=width, max_size=width)
    )
    rows = draw(st.lists(st.lists(cells, min_size=len(header), max_size=len(header)), max_size=6))
    separator = draw(st.sampled_from(",;\t "))
    return "\n".join(map(separator.join, [header] * draw(st.integers(0, 1)) + rows))


values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | cells,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(NAMES), inner, max_size=3),
    max_leaves=5,
)
records = st.fixed_dictionaries({"from": cells, "to": cells}, optional=dict.fromkeys(NAMES[2:7], values))


def graph_or_error(source, **options):
    try:
        graph = read_tables(source, ReadOptions(**options))
        schema = Schema.fit(graph)
    except InputError:
        return
    x = schema.apply(graph).x.to_dense()
    assert x.shape == (graph.n_nodes, schema.width) and x.isfinite().all()
    again = read_tables(source, ReadOptions(**options | schema.read_options))
    assert schema.apply(again).x.to_dense().equal(x)


@given(
    st.sampled_from([b"", b"PAR1", b"ARROW1", b"PK\x03\x04", b"\x1f\x8b", b"\xff\xfe", b"a,b\n"]), st.binary()
)
def test_any_bytes(file, start, rest):
    for name in "edges.csv", "edges.jsonl":
        graph_or_error(file(start + rest, name))
    for name in "x.npy", "x.npz", "x.mtx", "x.json":
        graph_or_error([(0, 1)], features=file(start + rest, name))


@given(tables())
def test_any_edge_table(file, edges):
    graph_or_error(file(edges))


@given(
    st.just("from,to\na,b\n0,1\n") | tables(),
    tables(),
    st.sampled_from(["nodes", "edges", "features", "graphs"]),
)
def test_any_second_table(file, edges, other, option):
    graph_or_error(file(edges), **{option: file(other, "other.csv")})


@given(st.lists(records, max_size=4) | st.lists(values, max_size=3))
def test_any_json(file, lines):
    graph_or_error(file("\n".join(map(json.dumps, lines)), "edges.jsonl"))
    graph_or_error([(0, 1)], features=file(json.dumps(dict(enumerate(lines))), "x.json"))


names = st.text("ab01 ,;\"'|éЖ中", min_size=1, max_size=5).map(lambda text: f"n{text}n")


@given(st.lists(st.tuples(names, names), min_size=1, max_size=8), st.sampled_from(",;\t"))
def test_what_the_csv_module_writes_reads_back(read, pairs, rows, separator):
    csv.writer(text := io.StringIO(), delimiter=separator).writerows([("source", "target"), *rows])
    assert pairs(read(text.getvalue())) == rows


@given(st.lists(st.none() | st.integers(0, 300), max_size=400), st.sampled_from([pl.Int64, pl.String]))
def test_coding_loses_nothing(numbers, dtype):
    coded = Coded.of(pl.Series(numbers, dtype=pl.Int64).cast(dtype))
    assert [None if code < 0 else int(coded.keys[int(code)]) for code in coded.codes] == numbers
    assert len(coded.keys) == len(set(numbers) - {None})


@given(st.sampled_from(["a.xlsx", "a.parquet", "a.csv.gz"]), st.integers(0, 10_000), st.binary(max_size=3))
def test_a_damaged_file(tmp_path, name, at, patch):
    write_table(pl.DataFrame({"from": [1, 2], "to": [2, 3], "tag": ["a", None]}), path := tmp_path / name)
    data = path.read_bytes()
    at %= len(data)
    path.write_bytes(data[:at] + patch + (data[at + len(patch) :] if patch else b""))
    graph_or_error(path)
