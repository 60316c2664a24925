import json

import numpy as np
import polars as pl
import pytest
from scipy.special import logit

import edgewise as ew
from edgewise.cli import main
from edgewise.graph import EdgeTable
from insight.insight_cases import QUICK, Centred, check_trials, rings, sparse_graph, without

WEIGHTS = {"weight": lambda random, rows: random.uniform(0.5, 2, rows)}
HOSTILE = ["<script>alert(1)</script>", r"$\nope{$", "_x, y"]


@pytest.fixture(scope="module")
def graph():
    return sparse_graph()


@pytest.fixture(scope="module")
def model(graph):
    return ew.NodePredictor("group", "gcn", epochs=30, baselines=False).fit(graph)


def of_node(model, node):
    return lambda graph, name: model.predict(graph)[f"probability_{name}"][node]


@pytest.mark.parametrize(
    ("options", "graph"),
    [
        ({"model": "gcn"}, sparse_graph(directed=True, **WEIGHTS)),
        ({"model": "gcn", "label_inputs": True}, sparse_graph()),
        ({"model": "trees", "order": 2, "label_inputs": True}, sparse_graph()),
        ({"model": "gcn"}, (g := sparse_graph(24)).replace(columns=g.columns.select("group"))),
        ({"model": Centred}, sparse_graph()),
    ],
    ids=["directed and weighted", "label inputs", "trees", "no features", "a layer of one's own"],
)
def test_a_trial_is_the_prediction_on_the_graph_without_those_edges(options, graph):
    model = ew.NodePredictor("group", **options, **QUICK).fit(graph)
    _, values = check_trials(model, graph, of_node(model, 1), node="n1")
    assert np.ptp(values) > 1e-3


def test_it_explains_what_predict_gives_and_its_check_is_true(model, graph):
    found, row = ew.explain(model, graph, node="n30"), model.predict(graph).row(30, named=True)
    assert found.outcome == f"group = {row['prediction']}"
    assert found.value == pytest.approx(row[f"probability_{row['prediction']}"])
    assert found.edges["importance"].is_sorted(descending=True)
    top = {
        frozenset(ends) for ends in found.edges.sort("effect", descending=True)[: found.removed, :2].rows()
    }
    listed = [{f"n{a}", f"n{b}"} in top for a, b in zip(graph.rows.src, graph.rows.dst, strict=True)]
    rest = without(graph, np.flatnonzero(listed))
    assert found.without == pytest.approx(of_node(model, 30)(rest, row["prediction"]), abs=1e-4)
    ends = [int(id[1:]) for id in found.edges.row(0)[:2]]
    rest = without(graph, np.flatnonzero(np.isin(graph.rows.src, ends) & np.isin(graph.rows.dst, ends)))
    lost = logit(found.value) - logit(of_node(model, 30)(rest, row["prediction"]))
    assert found.edges["effect"][0] == pytest.approx(lost, abs=1e-3)
    assert found.table().equals(ew.explain(model, graph, node="n30").table())


def test_only_the_neighbourhood_is_tried(model):
    large = sparse_graph(6000)
    trials, _ = check_trials(model, large, of_node(model, 3000), node="n3000")
    assert len(trials.nodes) < 40


def test_a_hubs_effects_are_the_whole_graphs_though_a_part_gives_its_prediction(graph, monkeypatch):
    monkeypatch.setattr("edgewise.insight.trials._SIZES", [(1e-5, np.inf)])
    src, dst = np.append(graph.rows.src, [0] * 57), np.append(graph.rows.dst, np.arange(2, 59))
    graph = ew.Graph(EdgeTable(src, dst, 60), columns=graph.columns)
    model = ew.NodePredictor("group", "gcn", epochs=10, baselines=False).fit(graph)
    found = ew.explain(model, graph, node=0, effort=0.2)
    top = found.edges.sort("effect", descending=True)

    def after(count):
        listed = [pair in top[:count, :2].rows() for pair in zip(src, dst, strict=True)]
        return of_node(model, 0)(without(graph, np.flatnonzero(listed)), found.outcome[8:])

    assert top["effect"][0] == pytest.approx(logit(found.value) - logit(after(1)), abs=1e-4)
    assert found.without == pytest.approx(after(found.removed), abs=1e-5)
    assert "importances are rough" in found.notes[0]
    monkeypatch.undo()
    whole = ew.explain(model, graph, node=0, effort=0.2).columns
    assert dict(found.columns["column", "effect"].rows()) == pytest.approx(
        dict(whole["column", "effect"].rows()), abs=1e-3
    )


def test_the_column_that_a_number_is_made_of_comes_first_under_its_own_name(graph):
    columns = graph.columns.with_columns(
        price=1000 + 500 * (pl.col("shape") == "round").cast(float) + pl.col("size")
    )
    graph = graph.replace(columns=columns)
    model = ew.NodePredictor(["group", "price"], "mlp", epochs=60, dropout=0, baselines=False).fit(graph)
    found = ew.explain(model, graph, node="n5", target="price")
    assert found.value == pytest.approx(model.predict(graph)["prediction_price"][5])
    assert found.edges.is_empty()
    name, _, effect, own, neighbours = found.columns.row(0)
    assert (name, own, neighbours) == ("shape", effect, 0)
    assert effect == pytest.approx(columns["price"][5] - columns["price"].mean(), rel=0.4)


def test_a_planted_edge_is_found_and_removing_it_matters_most():
    """A node is at risk when it is linked to a flagged one. Each has three other neighbours."""
    random, n = np.random.default_rng(0), 120
    flagged = 100 + random.integers(20, size=50)
    src = np.concatenate([np.arange(50), np.repeat(np.arange(100), 3)])
    table = EdgeTable(src, np.concatenate([flagged, random.integers(100, size=300)]), n)
    graph = ew.Graph(
        table, columns={"flag": np.arange(n) >= 100, "risk": ["yes"] * 50 + ["no"] * 50 + [None] * 20}
    )
    model = ew.NodePredictor("risk", "trees", order=1, epochs=20, baselines=False).fit(graph)
    for node in range(3):
        found = ew.explain(model, graph, node=node, effort=0.2)
        assert found.edges.row(0)[:2] == (node, flagged[node])
        assert found.columns["column"][0] == "flag"
        assert found.without < 0.5 < found.value


@pytest.mark.parametrize("options", [{"model": "wl"}, {"model": "gcn", "epochs": 2}], ids=str)
def test_a_graph_model(options):
    graphs = rings()
    model = ew.GraphPredictor(**options, baselines=False).fit(graphs)
    check_trials(model, graphs, of_node(model, 0), graph_id=3)
    found = ew.explain(model, graphs, graph_id="3", effort=0.2)
    assert found.edges.height == 6
    assert found.value == pytest.approx(
        model.predict(graphs).row(3, named=True)[f"probability_{found.outcome[9:]}"]
    )


def test_a_link_rests_on_the_edges_to_common_neighbours(graph):
    model = ew.LinkPredictor("adamic-adar", baselines=False).fit(graph)
    check_trials(
        model, graph, lambda rest, _: model.predict(rest, pairs=[("n3", "n5")])["score"][0], pair=("n3", "n5")
    )
    found = ew.explain(model, graph, pair=("n5", "n3"))
    assert {frozenset(ends) for ends in found.edges[:2, :2].rows()} == {
        frozenset({"n4", end}) for end in ("n3", "n5")
    }
    assert not found.notes
    assert "already links" in ew.explain(model, graph, pair=("n3", "n4"), effort=0.1).notes[0]
    with pytest.raises(ew.InputError, match="no node 'n5x'"):
        ew.explain(model, graph, pair=("n3", "n5x"))


def test_a_user_and_an_item_may_come_in_either_order():
    rows = pl.DataFrame({"user": [f"u{k % 7}" for k in range(40)], "item": [f"i{k % 9}" for k in range(40)]})
    graph = ew.read(rows, bipartite=True)
    model = ew.LinkPredictor("popularity", baselines=False).fit(graph)
    found = ew.explain(model, graph, pair=("i8", "u0"), effort=0.1)
    assert found.subject == "pair u0 – i8"
    assert found.value == pytest.approx(model.predict(graph, pairs=[("u0", "i8")])["score"][0])


def test_an_edge_row_draws_on_earlier_rows_alone():
    graph = sparse_graph(
        time=lambda random, rows: random.permutation(rows),
        columns=lambda random, rows: pl.DataFrame({"paid": random.normal(size=rows)}),
    )
    model = ew.EdgePredictor("paid", "averages", baselines=False).fit(graph)
    rows = graph.rows
    row = int(np.argsort(rows.time)[50])
    found = ew.explain(model, graph, row=row + 1, effort=0.2)
    assert found.value == pytest.approx(model.predict(graph)["prediction"][row], abs=1e-5)
    earlier = {
        frozenset({f"n{a}", f"n{b}"})
        for a, b, time in zip(rows.src, rows.dst, rows.time, strict=True)
        if time < 50
    }
    assert found.edges.height
    assert {frozenset(ends) for ends in found.edges[:, :2].rows()} <= earlier


def test_with_no_subject_a_sample_is_explained(model, graph, monkeypatch):
    monkeypatch.setattr("edgewise.insight.subjects.SAMPLE", 6)
    overview = ew.explain(model, graph, effort=0.05)
    sizes = [each.columns.filter(column="size")["importance"].sum() for each in overview.explanations]
    assert overview.columns.row(0) == ("size", pytest.approx(np.mean(sizes)))
    assert overview.table()["subject"].n_unique() == 6


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        ({"node": "nobody"}, "no node 'nobody'.*such as 'n0'"),
        ({"pair": ("n1", "n2")}, "takes --node ID, not --pair"),
        ({"node": "n1", "label": "rde"}, "Did you mean 'red'"),
        ({"node": "n1", "target": "size"}, "no target 'size'"),
        ({"node": "n1", "effort": 0}, "effort must be above 0"),
    ],
)
def test_a_question_that_has_no_answer_is_refused(model, graph, asked, message):
    with pytest.raises(ew.InputError, match=message):
        ew.explain(model, graph, **asked)


def test_the_command_keeps_markup_as_text(graph, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    ids = pl.Series("id", [*HOSTILE, *graph.ids[3:]])
    pl.DataFrame({"a": ids[graph.rows.src], "b": ids[graph.rows.dst]}).write_csv("edges.csv")
    group = pl.col("group").replace(["red", "green", "blue"], HOSTILE)
    graph.columns.select(ids, group, pl.col("size").alias("$^$ <b>")).write_csv("nodes.csv")
    read = ew.read("edges.csv", nodes="nodes.csv")
    ew.NodePredictor("group", "gcn", **QUICK).fit(read).save("m.ew")
    command = [
        "explain",
        "m.ew",
        "edges.csv",
        "--nodes",
        "nodes.csv",
        "--node",
        HOSTILE[1],
        "--effort",
        "0.2",
    ]
    assert main([*command, "-o", "why.csv", "--picture", "why.svg", "--json"]) == 0
    printed, table = json.loads(capsys.readouterr().out), pl.read_csv("why.csv")
    assert table.columns[:6] == ["kind", "a", "b", "column", "importance", "effect"]
    assert {*table["a"], *table["b"]} >= set(HOSTILE)
    assert table["column"][-1] == printed["columns"][0]["column"] == "$^$ <b>"
    assert main([*command, "-o", "why.html"]) == 0
    assert "&lt;script&gt;" in (page := (tmp_path / "why.html").read_text("utf-8"))
    assert "<script" not in page + (tmp_path / "why.svg").read_text("utf-8")
    assert main([*command, "-o", "why.doc"]) == main([*command, "-o", "nodes.csv"]) == 2
