"""From tables to nodes, edges, types and collections."""

import json

import numpy as np
import polars as pl
import pytest
import scipy.io
import scipy.sparse
import torch

from edgewise import Edges, Graph
from edgewise.errors import InputError
from edgewise.graph.statistics import count_rows
from edgewise.io.encoding import Schema
from edgewise.io.tables import attach_nodes, column_roles, read_tables
from edgewise.io.write import write_table
from edgewise.settings import ReadOptions

PATH = "from,to\na,b\nb,c\n"


def by_id(graph, column):
    return dict(zip(graph.ids, graph.columns[column], strict=True))


def test_ids_keep_their_spelling(read, tmp_path):
    given = ["alice", "007", "7", "NA", "9007199254740993"]
    graph = read("from,to\n" + "".join(f"{a},{b}\n" for a, b in zip(given, np.roll(given, 1), strict=True)))
    write_table(graph.ids.to_frame(), path := tmp_path / "out.csv")
    assert sorted(path.read_text().split()[1:]) == sorted(given)


def test_among_numbers_na_is_a_blank_end(read):
    graph = read("from,to\n" + "".join(f"{i},{i + 1}\n" for i in range(12)) + "3,NA\n")
    assert graph.ids.to_list() == list(range(13))
    assert any("1 row with a blank end, the first being row 14" in note for note in graph.notes)


def test_whole_floats_match_integers(read):
    graph = read("from,to\n1,2.0\n2,3.0\n", "id,v\n3,c\n2,b\n1,a\n")
    assert by_id(graph, "v") == {1: "a", 2: "b", 3: "c"}


def test_shuffled_rows_and_columns_are_joined_by_id(read):
    first = read("from,to\n10,500\n500,7\n", "id,age,city\n7,1.5,x\n10,2.5,y\n500,3.5,x\n")
    second = read("to,from\n7,500\n500,10\n", "City,Age,id\nx,3.5,500\nx,1.5,7\ny,2.5,10\n")
    schema = Schema.fit(first)
    one, other = (
        graph.edges.sum(schema.apply(graph).x)[graph.ids.arg_sort().to_list()] for graph in (first, second)
    )
    assert torch.equal(one, other)


def test_the_id_is_the_column_that_the_edges_refer_to(read):
    graph = read("from,to\n0,1\n1,2\n", "id,days,new_id\n901,5,2\n902,6,0\n903,7,1\n")
    assert (graph.ids.name, by_id(graph, "days")) == ("new_id", {2: 5, 0: 6, 1: 7})
    assert Schema.fit(graph).features == ("days",)
    with pytest.raises(InputError, match=r"'id' or to 'new_id'.*--id"):
        read("from,to\n0,1\n1,2\n", "id,new_id\n0,2\n1,0\n2,1\n")


def test_a_row_counter_is_not_the_id(read):
    graph = read(",u,v\n0,1,2\n1,2,0\n", ",id,age\n0,2,20\n1,1,10\n2,0,5\n")
    assert by_id(graph, "age") == {2: 20, 1: 10, 0: 5}
    assert Schema.fit(graph).features == ("age",)


def test_an_unlisted_node_is_kept_and_counted(read):
    graph = read(PATH, "id,age\na,1\nb,2\nlone,3\n")
    assert by_id(graph, "age") == {"a": 1, "b": 2, "lone": 3, "c": None}
    assert any("1 node that nodes.csv lacks" in note for note in graph.notes)


def test_mostly_unknown_ends_show_both_spellings(read):
    with pytest.raises(InputError, match=r"'1', '2', '3'.*'C001', 'C002'"):
        read("from,to\n1,2\n2,3\n", "id,age\nC001,40\nC002,50\nC003,60\n")


def test_a_table_of_labels_may_cover_few_nodes(read):
    edges = "from,to\n" + "".join(f"{i},{i + 1}\n" for i in range(99))
    graph = read(edges, "id,label\n" + "".join(f"{i},{i % 2}\n" for i in range(10)))
    assert (graph.n_nodes, graph.target, graph.columns["label"].count()) == (100, ("label",), 10)


def test_a_repeated_id_must_agree(read):
    assert read(PATH, "id,tag\na,x\nb,y\nc,z\na,x\n").n_nodes == 3
    table = "id,tag\na,x\nb,y\nc,z\na,w\n"
    with pytest.raises(InputError, match=r"rows 2 and 5 both have the id 'a'.*'x'.*'w'"):
        read(PATH, table)
    assert read(PATH, table, column_kinds="tag=list").columns["tag"].to_list() == [["x", "w"], ["y"], ["z"]]


def test_direction(read):
    assert read("from,to\na,b\n").edges.kind is None
    edges = read("from,to\na,b\n", directed=True).edges
    assert (edges.src.tolist(), edges.dst.tolist(), edges.kind.tolist()) == ([1, 0], [0, 1], [1, 0])
    gephi = read("Source,Target,Type,Weight\n1,2,Directed,3\n")
    assert (gephi.directed, gephi.rows.kind, gephi.rows.weight.tolist()) == (True, None, [3])


def test_repeats_merge_in_the_message_graph_only(read):
    graph = read("from,to,weight\na,b,1\na,b,2\nb,a,5\n")
    assert graph.edges.weight.tolist() == [4, 4]
    assert (len(graph.rows), count_rows(graph.rows, False).duplicates) == (3, 2)


def test_only_a_clear_name_makes_a_weight(read):
    text = "from,to,amount\na,b,2\nb,c,3\n"
    assert read(text).rows.weight is None
    assert read(text, weight="3").rows.weight.tolist() == [2, 3]
    assert read(text.replace("amount", "weight"), weight="none").rows.weight is None
    with pytest.raises(InputError, match="Did you mean 'amount'"):
        read(text, weight="amout")
    with pytest.raises(InputError, match=r"row 3.*blank.*--weight none"):
        read("from,to,weight\na,b,2\nb,c,\n")


def test_a_negative_weight_is_named_by_its_row(read):
    graph = read("from,to,weight\na,b,2\nb,c,-3\n")
    assert any("negative in 1 row, first in row 3" in note for note in graph.notes)
    with pytest.raises(InputError, match=r"row 2 \(b → c\).*--weight none"):
        graph.refuse_negative_weights()


def test_times_and_kinds(read):
    graph = read("head,relation,tail,seen\na,likes,b,2024-01-02\nb,blocks,c,2023-05-06\n")
    assert [graph.rows.kinds[kind] for kind in graph.rows.kind] == ["likes", "blocks"]
    assert graph.rows.time.astype("datetime64[D]").astype(str).tolist() == ["2024-01-02", "2023-05-06"]
    assert column_roles(graph, "edge") == {"relation": "edge kind", "seen": "time"}
    assert read("from,to,time\na,b,12\nb,c,5\n").rows.time is None


@pytest.mark.parametrize(
    ("text", "ends"),
    [
        ("id,amount,sender_id,receiver_id\n1,2.5,a,b\n", ("sender_id", "receiver_id")),
        ("start_date,end_date,gene1,gene2\n2024-01-01,2024-01-02,a,b\n", ("gene1", "gene2")),
        ("rating,movieId,userId\n4,7,1\n5,8,1\n", ("user=userId", "movie=movieId")),
        (
            "price,buyer,seller\n" + "".join(f"{i}00,p{i},p{(i + 1) % 9}\n" for i in range(9)),
            ("buyer", "seller"),
        ),
    ],
)
def test_ends_are_found_in_any_position(read, text, ends):
    reading = read(text).reading
    assert (reading["src"], reading["dst"]) == ends


def test_overlapping_numbers_are_never_merged_silently(read):
    assert read("userId,movieId\n1,1\n2,1\n").types == {"user": range(2), "movie": range(2, 3)}
    text = "plant,insect\n1,1\n2,1\n"
    with pytest.raises(InputError, match=r"--bipartite.*--no-bipartite"):
        read(text)
    assert [read(text, bipartite=choice).n_nodes for choice in (True, False)] == [3, 2]


def test_several_node_types_and_edge_tables(file, pairs):
    users = file("id,age,rating\n1,30,good\n2,40,bad\n", "users.csv")
    films = file("id,genres,rating\n1,a|b,4.5\n2,b,3.5\n3,a,2\n", "films.csv")
    sources = {
        "nodes": [f"user={users}", f"film={films}"],
        "edges": file("source,target\n1,2\n", "follows.csv"),
    }
    rates = file("source,target,stars\n1,3,5\n2,1,4\n", "rates.csv")
    with pytest.raises(InputError, match="fit both user and film"):
        read_tables(rates, ReadOptions(**sources))
    graph = read_tables(rates, ReadOptions(**sources, src="user=source", dst="film=target,user=target"))
    assert graph.types == {"user": range(2), "film": range(2, 5)}
    assert (graph.rows.src.tolist(), graph.rows.dst.tolist()) == ([0, 1, 0], [4, 2, 1])
    assert [graph.rows.kinds[kind] for kind in graph.rows.kind] == ["rates", "rates", "follows"]
    assert graph.columns["film.rating"].to_list() == [None, None, 4.5, 3.5, 2]
    schema = Schema.fit(graph)
    again = read_tables(rates, ReadOptions(**sources, **schema.read_options))
    assert pairs(again) == pairs(graph)
    assert torch.equal(schema.apply(again).x, schema.apply(graph).x)


def test_tables_of_one_type_add_nodes_and_columns(file):
    tables = [file("id,age\na,1\nb,2\n", "old.csv"), file("id,age,city\nb,2,x\nc,3,y\n", "new.csv")]
    graph = read_tables(file(PATH), ReadOptions(nodes=tables))
    assert graph.columns.rows() == [(1, None), (2, "x"), (3, "y")]
    with pytest.raises(InputError, match="node 'b' the 'age' 9"):
        read_tables(file(PATH), ReadOptions(nodes=[tables[0], file("id,age\nb,9\n", "other.csv")]))


def test_graphs_that_each_number_their_own_nodes(read, file):
    edges = "graph_id,src,dst\ng2,0,1\ng1,0,1\ng1,1,2\n"
    nodes = "graph_id,node_id,label\ng2,0,C\ng1,0,N\ng1,1,C\ng1,2,O\ng2,1,O\n"
    graph = read(edges, nodes, graphs=file("graph_id,label\ng1,1\ng2,0\ng3,1\n", "graphs.csv"))
    assert (graph.offsets.tolist(), graph.ids.to_list()) == ([0, 3, 5, 5], [0, 1, 2, 0, 1])
    assert (graph.rows.src.tolist(), graph.rows.dst.tolist()) == ([3, 0, 1], [4, 1, 2])
    assert (graph.level, graph.y.tolist(), graph.columns["label"].to_list()) == (
        "graph",
        [1, 0, 1],
        list("NCOCO"),
    )
    assert Schema.fit(graph, exclude=["label"], level="graph").features == ("label",)


def test_a_graph_label_on_node_rows_is_no_feature(read):
    nodes = "id,graph,size,label\na,1,1.5,x\nc,2,2.5,y\nb,1,3.5,x\nd,2,4.5,y\n"
    graph = read("from,to\na,b\nc,d\n", nodes)
    assert graph.graph_columns.rows() == [(1, "x"), (2, "y")]
    assert Schema.fit(graph).features == ("size",)
    with pytest.raises(InputError, match="'b' to 'c' joins two graphs"):
        read(PATH, nodes)


def test_adjacency_tables(read, pairs):
    labelled = read(",a,b,c\nb,2,0,0\na,0,2,0\nc,0,0,0\n")
    assert (sorted(pairs(labelled)), labelled.n_nodes, labelled.rows.weight.tolist()) == (
        [("a", "b"), ("b", "a")],
        3,
        [2, 2],
    )
    assert pairs(read("0 1 0\n1 0 1\n0 1 0\n")) == [(0, 1), (1, 0), (1, 2), (2, 1)]
    assert pairs(read("0,1,5\n1,2,7\n2,0,9\n")) == [(0, 1), (1, 2), (2, 0)]
    assert pairs(read("0,1\n0,0\n", format="adjacency")) == [(0, 1)]


def test_feature_ids_stay_sparse(read, file):
    features = file(json.dumps({"c": [4, 0, 4], "a": [1], "b": []}), "features.json")
    graph = read(PATH, features=features)
    assert graph.x.layout == torch.sparse_csr
    assert graph.x.to_dense().tolist() == [[0, 1, 0, 0, 0], [0] * 5, [1, 0, 0, 0, 1]]
    later = read(
        PATH, features=file('{"a": [9], "b": [1], "c": [0]}', "f.json"), **Schema.fit(graph).read_options
    )
    assert later.x.shape == (3, 5)
    with pytest.raises(InputError, match="claims"):
        read(PATH, features=file('{"a": [2000000000], "b": []}', "f.json"))


@pytest.mark.parametrize("name", ["x.npy", "x.npz", "x.mtx", "x.csv", "ids.csv"])
def test_feature_matrices(read, tmp_path, name):
    x, path = np.array([[0.5, 0], [0, 1.5], [2.5, 3.5]]), tmp_path / name
    {
        "x.npy": lambda: np.save(path, x),
        "x.npz": lambda: scipy.sparse.save_npz(path, scipy.sparse.csr_array(x)),
        "x.mtx": lambda: scipy.io.mmwrite(path, scipy.sparse.coo_array(x)),
        "x.csv": lambda: np.savetxt(path, x, delimiter=","),
        "ids.csv": lambda: path.write_text("id,p,q\n2,2.5,3.5\n0,0.5,0\n1,0,1.5\n"),
    }[name]()
    assert read("from,to\n2,1\n1,0\n", features=str(path)).x.to_dense().tolist() == x.tolist()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (",a,b,c,note\na,0,1,0,x\nb,1,0,2,y\nc,0,2,0,z\n", "column 'note' has no row"),
        (",a,b,c\na,about 0,1,0\nb,1,0,2\nc,0,2,0\n", "row 2, column 'a'.*not a number"),
    ],
)
def test_a_flawed_adjacency_matrix_is_not_taken_for_a_list_of_edges(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_a_matrix_without_ids_is_never_matched_by_chance(read):
    with pytest.raises(InputError, match="3 rows without ids"):
        read(PATH, features=np.eye(3))
    with pytest.raises(InputError, match="node table or the node numbers"):
        read("from,to\n0,1\n1,2\n", "id,v\n2,a\n0,b\n1,c\n", features=np.eye(3))


def test_tables_attach_to_a_graph_file(file):
    graph = Graph(
        Edges.from_pairs([0], [1], 3), ids=pl.Series("name", ["a", "b", "c"]), columns={"v": [1, 2, 3]}
    )
    options = ReadOptions(
        nodes=file("name,age\nb,20\na,10\nz,0\n"), features={"a": [0], "b": [1, 2]}, ignore="v"
    )
    graph = attach_nodes(graph, options)
    assert graph.columns.rows() == [(1, 10), (2, 20), (3, None)]
    assert graph.x.to_dense().tolist() == [[1, 0, 0], [0, 1, 1], [0, 0, 0]]
    assert Schema.fit(graph).features == ("age",)


def test_options_override_kinds_and_misspellings_are_refused(read):
    table = "id,zone,note\na,1,x\nb,2,y\nc,1,z\n"
    graph = read(PATH, table, column_kinds={"zone": "category"}, ignore="note")
    assert column_roles(graph, "node") == {"zone": "category", "note": "ignored"}
    with pytest.raises(InputError, match="Did you mean 'note'"):
        read(PATH, table, ignore="notes")


REAL = [
    (
        "musae/twitch_engb",
        "ENGB_edges.csv",
        {"nodes": "ENGB_target.csv", "features": "ENGB.json"},
        7126,
        35_324,
        35_324,
    ),
    ("musae/github", "git_edges.csv", {"nodes": "git_target.csv"}, 37_700, 289_003, 289_003),
    (
        "musae/wikipedia_chameleon",
        "chameleon_edges.csv",
        {"features": "chameleon.json"},
        2277,
        36_101,
        31_371,
    ),
    ("musae/lastfm_asia", "lastfm_asia_edges.csv", {"nodes": "lastfm_asia_target.csv"}, 7624, 27_806, 27_806),
    (
        "snap/email-Eu-core",
        "email-Eu-core.txt.gz",
        {"nodes": "email-Eu-core-department-labels.txt"},
        1005,
        25_571,
        16_064,
    ),
    ("snap/ego-Facebook", "facebook_combined.txt.gz", {}, 4039, 88_234, 88_234),
    ("snap/ca-GrQc", "ca-GrQc.txt", {}, 5242, 28_980, 14_484),
    ("snap/soc-Slashdot0902", "soc-Slashdot0902.txt.gz", {}, 82_168, 948_464, 504_230),
    ("movielens/ml-latest-small", "ratings.csv", {"nodes": "movies.csv"}, 610 + 9742, 100_836, 100_836),
    ("temporal/los_loop", "los_adj.csv", {"features": "los_speed.csv"}, 207, 2833, (2833 - 207) // 2),
]


@pytest.mark.parametrize(
    ("folder", "edges", "others", "nodes", "rows", "distinct"), REAL, ids=[r[0] for r in REAL]
)
def test_published_counts(data, folder, edges, others, nodes, rows, distinct):
    options = ReadOptions(**{option: data / folder / name for option, name in others.items()})
    graph = read_tables(data / folder / edges, options)
    assert (graph.n_nodes, len(graph.rows), count_rows(graph.rows, False).edges) == (nodes, rows, distinct)
    widths = {"ENGB.json": 3170, "chameleon.json": 3132, "los_speed.csv": 2016, None: None}
    assert (None if graph.x is None else graph.x.shape[1]) == widths[others.get("features")]


def test_openflights(data):
    folder = data / "openflights/openflights"
    assert len(read_tables(folder / "routes.dat").rows) == 67_663
    graph = read_tables(folder / "routes.dat", ReadOptions(nodes=folder / "airports.dat"))
    listed = graph.columns["column_2"].is_not_null().to_numpy()
    assert (listed.sum(), (listed[graph.rows.src] & listed[graph.rows.dst]).sum()) == (7698, 67_663 - 892)


@pytest.mark.parametrize("second", ["Account", "Account.1"])
def test_accounts_and_not_their_banks_are_the_ends(read, pairs, second):
    rows = "10,A1,11,B1,5.5\n10,A2,10,A1,7.25\n11,B1,10,A2,1.5\n"
    graph = read(f"From Bank,Account,To Bank,{second},Amount\n{rows}")
    assert pairs(graph) == [("A1", "B1"), ("A2", "A1"), ("B1", "A2")]
    assert pairs(read(f"From Bank,Branch,To Bank,Branch,Amount\n{rows}"))[0] == (10, 11)


@pytest.mark.parametrize("last", [2**70, 2**53 + 1])
def test_json_lines_keep_every_digit_of_a_late_long_id(file, pairs, last):
    lines = [{"from": k, "to": k + 1} for k in (*range(60), last)]
    graph = read_tables(file("\n".join(map(json.dumps, lines)), "edges.jsonl"))
    assert [str(id) for id in pairs(graph)[-1]] == [str(last), str(last + 1)]
