"""Tables as consoles, R, pandas and people write them give the clean file's graph, or say why not."""

import io

import numpy as np
import polars as pl
import pytest

import edgewise as ew
from edgewise.errors import EdgewiseWarning, InputError
from edgewise.io import Schema

FAN = [("a", "b"), ("a", "c"), ("b", "c")]


@pytest.mark.parametrize(
    "text",
    [
        " src | dst \n-----+-----\n a   | b\n a   | c\n b   | c\n(3 rows)\n\n",
        "+---+---+\n| from | to |\n+---+---+\n| a | b |\n| a | c |\n| b | c |\n+---+---+\n3 rows in set\n",
        "src dst\n--- ---\na b\na c\nb c\n\n(3 rows affected)\n",
        "Name,Friend 1,Friend 2,Age\na,b,c,9\nb,c,,8\nc,,,9\n",
        'Name,Works with\na,"b, c"\nb,c\nc,\n',
        "from,to\na,b\na,c\nb,c\nc,NULL\n#N/A,a\nb,N/A\n",
    ],
)
def test_other_layouts_give_the_same_graph(read, pairs, text):
    graph = read(text)
    assert (pairs(graph), graph.n_nodes) == (FAN, 3)
    assert pairs(read(text, **Schema.fit(graph).read_options)) == FAN


def test_a_listed_node_may_be_called_null(read, pairs):
    assert pairs(read("from,to\na,NULL\n", "id,v\na,1\nNULL,2\n")) == [("a", "NULL")]


def test_row_numbers_are_not_chosen_by_numbered_ends(read, pairs):
    assert pairs(read("edge,node1,node2\n1,2,3\n2,3,1\n3,1,1\n")) == [(2, 3), (3, 1), (1, 1)]


@pytest.mark.parametrize("spelled", ["1e+05", '"100,000"'])
def test_a_formatted_number_is_the_same_id(read, pairs, spelled):
    graph = read(f"from,to\n1,2\n2,{spelled}\n{spelled},1\n", "id,v\n1,5\n2,6\n100000,7\n")
    assert pairs(graph) == [(1, 2), (2, 100_000), (100_000, 1)]


def test_a_blank_in_a_float_column_is_not_a_rounded_id(pairs):
    assert pairs(ew.read(pl.DataFrame({"src": [1.0, 2.0, np.nan], "dst": [2, 3, 1]}))) == [(1, 2), (2, 3)]


@pytest.mark.parametrize(("used", "listed"), [("1", "01"), ("Ann", "ann")])
def test_an_id_that_the_two_files_spell_differently_is_refused(read, used, listed):
    with pytest.raises(InputError, match=f"'{used}' in the first is '{listed}' in the second"):
        read(f"from,to\n{used},10\n10,11\n11,12\n", f"id,v\n{listed},1\n10,2\n11,3\n12,4\n")


def test_the_middle_of_a_triple_is_no_node(read, pairs):
    triples = [(f"person{i}", ("born_in", "lives_in")[i % 2], f"city{i % 5}") for i in range(20)]
    assert pairs(read("\n".join(map("\t".join, triples)))) == [(a, b) for a, _, b in triples]


def test_a_review_after_user_and_item_is_no_end(read):
    assert read("".join(f"u{i % 9}\ti{i % 4}\tnice {i}\n" for i in range(20))).n_nodes == 9 + 4


def test_parents_with_zero_for_none_are_no_cross_table(read, pairs):
    text = "task,after,done\n1,0,1\n2,0,0\n3,2,0\n4,3,0\n"
    assert pairs(read(text, bipartite=False)) == [(1, 0), (2, 0), (3, 2), (4, 3)]


def test_two_ends_under_one_name(read, pairs):
    assert pairs(read("id,id,amount\na,b,1\nb,c,2\n")) == [("a", "b"), ("b", "c")]


@pytest.mark.parametrize(("yes", "no"), [("1", "0"), ("x", "")])
def test_a_cross_table_joins_rows_to_columns(read, pairs, yes, no):
    text = f"Name,Choir,Chess\nAnn,{yes},{no}\nBob,{no},{yes}\nCy,{yes},{yes}\nDee,{no},{no}\n"
    graph = read(text)
    assert pairs(graph) == [("Ann", "Choir"), ("Bob", "Chess"), ("Cy", "Choir"), ("Cy", "Chess")]
    assert [len(nodes) for nodes in graph.types.values()] == [4, 2]
    again = read(text, **Schema.fit(graph).read_options)
    assert (pairs(again), again.types) == (pairs(graph), graph.types)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("Manager,Report\nAnn,Bob\n,Cy\n,Dee\nEve,Fay\n,Gus\n", "row 3.*fill it down"),
        ("cell_id,X,Y,type\nc1,0.5,1.5,a\nc2,2.5,0.1,b\nc3,1.1,0.2,a\n", "--neighbors"),
        ("<!DOCTYPE html>\n<html></html>", "web page"),
        ("version https://git-lfs.github.com/spec/v1\nsize 12\n", "LFS"),
        ("digraph G {\n a -> b;\n}\n", "Graphviz"),
        (b"MATLAB 5.0 MAT-file\xff\x81", "MATLAB"),
    ],
)
def test_what_is_no_edge_table_says_what_it_is(read, content, cause):
    with pytest.raises(InputError, match=cause):
        read(content)


def test_an_open_file_is_refused():
    with pytest.raises(InputError, match="open file"):
        ew.read(io.StringIO("from,to\na,b\n"))


def test_a_row_counter_with_gaps_is_no_feature(read):
    graph = read("from,to\na,b\nb,c\nc,unlisted\n", ",id,v\n0,a,5\n1,b,2\n4,c,3\n")
    assert Schema.fit(graph).features == ("v",)


def test_typed_answers_are_two_classes_and_a_question_mark_is_blank(read):
    answers = ["Yes", "Y", "no", "N", "?", "Yes", "no", "y", "no", "Yes"]
    edges = "from,to\n" + "".join(f"n{i},n{i + 1}\n" for i in range(9))
    graph = read(edges, "id,left\n" + "".join(f"n{i},{answer}\n" for i, answer in enumerate(answers)))
    assert list(graph.columns["left"]) == ["Yes", "Yes", "no", "no", None, "Yes", "no", "Yes", "no", "Yes"]


def test_an_unseen_edge_kind_counts_as_the_commonest(read):
    schema = Schema.fit(read("from,to,type\na,b,app\nb,c,web\nc,a,web\n"))
    schema = Schema.from_dict(schema.to_dict())
    with pytest.warns(EdgewiseWarning, match="1 edge row.*'fax'.*'web'"):
        assert list(schema.apply(read("from,to,type\na,b,APP\nb,c,fax\n")).rows.kind) == [0, 1]
    with pytest.raises(InputError, match=r"'app', 'web'.*'1', '2'"):
        schema.apply(read("from,to,type\na,b,1\nb,c,2\n"))


def test_a_table_under_another_name_is_no_new_kind(file, read):
    edges = "from,to\na,b\nb,c\n"
    schema = Schema.fit(read(edges, edges=file(edges, "calls.csv")))
    with pytest.raises(InputError, match=r"'calls_2025'.*KIND=FILE"):
        schema.apply(read(edges, edges=file(edges, "calls_2025.csv")))
