import numpy as np
import polars as pl
import pytest
import torch
from polars.testing import assert_frame_equal

import edgewise as ew
from edgewise.errors import EdgewiseWarning
from edgewise.graph import EdgeTable
from edgewise.tasks.node.propagation import neighbor_labels
from edgewise.tasks.objective import Objective
from edgewise.tasks.search import varied
from planted import in_thirds, planted, with_columns


def fit(graph, target="group", model="gcn", **settings):
    quick = {} if model in ("trees", "propagation") else {"epochs": 40, "lr": 0.05}
    return ew.NodePredictor(target, model, **quick | {"baselines": False} | settings).fit(graph)


@pytest.mark.parametrize(("name", "least"), [("cora", 0.81), ("citeseer", 0.70), ("pubmed", 0.785)])
def test_gcn_reaches_the_published_accuracy(data, name, least):
    report = ew.NodePredictor(model="gcn", runs=10, baselines=False).fit(data / "planetoid" / name).report
    assert report.test["accuracy"] >= least


def test_the_graph_helps_where_neighbours_share_a_class():
    report = fit(planted(), baselines=True).report
    assert list(report.baselines) == ["majority", "no graph", "label propagation"]
    assert report.test["accuracy"] > 0.8 > report.baselines["no graph"]["accuracy"]
    assert report.baselines["label propagation"]["accuracy"] > 0.9
    assert report.graph_helped is True


def test_the_graph_is_said_not_to_help_where_edges_are_random():
    report = fit(planted(n=600, homophily=0, signal=2.5), baselines=True).report
    assert report.graph_helped is False
    assert "did not help" in str(report)


@pytest.mark.parametrize(
    "settings", [{"model": "sage", "label_inputs": True}, {"model": "auto", "trials": 3}]
)
def test_random_labels_on_a_random_graph_score_at_chance(settings):
    report = fit(planted(n=900, homophily=0, signal=0), **settings).report
    assert report.test["accuracy"] == pytest.approx(1 / 3, abs=0.1)


@pytest.mark.parametrize(
    "settings",
    [
        {"model": "gcn", "consistency": 1.0},
        {"model": "sage", "label_inputs": True},
        {"model": "trees", "order": 2, "label_inputs": True, "epochs": 5},
        {"model": "auto", "trials": 3, "baselines": True},
    ],
)
def test_the_test_labels_change_no_prediction(settings):
    graph = in_thirds(planted())
    group = graph.columns["group"].to_list()
    other = with_columns(graph, group=group[:160] + ["grey", *group[161:]][::-1])
    assert_frame_equal(*(fit(each, **settings).predict(each) for each in (graph, other)), check_exact=True)


def test_label_features_never_hold_a_nodes_own_label():
    graph = planted()
    table = graph.columns.select("group")
    objective = Objective.fit(table, np.arange(240), ["auto"])
    known = objective.encode(table)
    before = neighbor_labels(graph, objective, known)
    known[7] = (known[7] + 1) % 3
    after = neighbor_labels(graph, objective, known)
    assert torch.equal(before[7], after[7])
    assert not torch.equal(before, after)


def test_label_propagation_solves_its_linear_system():
    graph = in_thirds(planted(n=60))
    found = fit(graph, model="propagation", alpha=0.5).predict(graph)["prediction"]
    A = np.zeros((60, 60))
    A[graph.rows.src, graph.rows.dst] = 1
    A = np.maximum(np.maximum(A, A.T), np.eye(60))
    classes, codes = np.unique(graph.columns["group"], return_inverse=True)
    seeds = np.eye(3)[codes] * (np.arange(60) < 20)[:, None]
    exact = np.linalg.solve(np.eye(60) - 0.5 * A / np.sqrt(np.outer(A.sum(1), A.sum(1))), seeds)
    assert np.mean(classes[exact.argmax(1)] == found.to_numpy()) > 0.95


def test_predictions_carry_the_users_ids_and_cover_the_blank_labels():
    graph = planted()
    truth = graph.columns["group"]
    model = fit(with_columns(graph, group=truth.to_list()[:150] + [None] * 90))
    table = model.predict(graph)
    assert table.columns == ["id", "prediction", "probability_blue", "probability_green", "probability_red"]
    assert table["id"].to_list() == graph.ids.to_list()
    np.testing.assert_allclose(table[:, 2:].sum_horizontal(), 1, atol=1e-5)
    evaluation = model.evaluate(graph)
    assert evaluation.rows == {"test": 120}
    assert evaluation.test["accuracy"] > 0.75


def test_shuffled_rows_and_columns_predict_the_same():
    graph, new = planted(), np.random.default_rng(0).permutation(240)
    model, old = fit(graph, label_inputs=True), np.argsort(new)
    rows = EdgeTable(new[graph.rows.dst], new[graph.rows.src], 240)
    shuffled = ew.Graph(rows, ids=graph.ids[old], columns=graph.columns[old, ["b", "a"]])
    assert_frame_equal(model.predict(shuffled).sort("id"), model.predict(graph).sort("id"), abs_tol=1e-5)


def test_evaluating_the_fitted_data_gives_the_fits_test_score():
    graph = planted()
    model = fit(graph)
    assert model.evaluate(graph).test == pytest.approx(model.report.test)


def test_a_refitted_model_knows_that_it_has_seen_every_label():
    graph = planted()
    model = fit(graph, refit=True)
    assert model.report.test == fit(graph).report.test
    with pytest.raises(ew.InputError, match="learned from them all"):
        model.evaluate(graph)


def test_numbered_nodes_of_another_graph_are_not_taken_for_the_fitted_ones():
    first, second = (planted(seed=seed, ids=None) for seed in (0, 1))
    assert fit(first).evaluate(second).rows == {"test": 240}
    with pytest.raises(ew.InputError, match="none of those nodes"):
        fit(first, model="propagation").predict(second)


def test_a_number_is_predicted_in_its_own_units():
    graph = planted()
    income = (
        5e4
        + 1e4 * graph.columns["group"].rank("dense").to_numpy()
        + np.random.default_rng(0).normal(0, 500, 240)
    )
    graph = graph.replace(columns=graph.columns.drop("group").with_columns(income=income))
    model = fit(graph, "income", baselines=True)
    assert model.report.test["rmse"] < 0.8 * model.report.baselines["mean"]["rmse"]
    assert model.predict(graph)["prediction"].mean() == pytest.approx(income.mean(), rel=0.03)


def test_several_targets_each_get_a_prediction_despite_blanks():
    graph = planted()
    red = [None if k % 3 else name == "red" for k, name in enumerate(graph.columns["group"])]
    table = fit(graph := with_columns(graph, red=red), "group,red").predict(graph)
    assert table.columns[:3] == ["id", "prediction_group", "prediction_red"]
    assert (table["prediction_red"] == (graph.columns["group"] == "red")).mean() > 0.8


def test_a_rare_class_gets_its_threshold_and_its_recall():
    graph = planted(n=999)
    rare = np.arange(999) < 15
    graph = with_columns(graph, group=np.where(rare, "fraud", "ok"), a=graph.columns["a"] + 3.5 * rare)
    report = fit(graph, model="sage").report
    assert report.metric == "average_precision"
    assert report.per_class["fraud"]["recall"] > 0
    assert "recall" in str(report)


@pytest.mark.parametrize("dtype", [np.float64, np.int64])
def test_features_of_any_type_are_cast_and_the_wrong_width_is_named(dtype):
    graph = planted()
    graph = graph.replace(
        x=(graph.columns.select("a", "b").to_numpy() * 10).astype(dtype),
        columns=graph.columns["group"].to_frame(),
    )
    model = fit(graph)
    assert model.report.test["accuracy"] > 0.7
    with pytest.raises(ew.InputError, match="expected 2 features, got 5"):
        model.predict(graph.replace(x=np.ones((240, 5))))


def test_a_column_that_gives_the_target_away_is_named():
    with pytest.warns(EdgewiseWarning, match="'copy' alone gives 'group' away"):
        fit(with_columns(planted(), copy=pl.col("group").str.to_uppercase()), epochs=1)


def test_a_negative_weight_is_named_by_its_row_and_ids():
    graph = planted()
    rows = EdgeTable(graph.rows.src, graph.rows.dst, 240, np.where(np.arange(960) == 9, -50.0, 1))
    with pytest.raises(ew.InputError, match=r"Edge row 10 \(n2 → "):
        fit(graph.replace(structure=rows), baselines=True)
    assert fit(graph.replace(structure=rows), model="gin").report.test["accuracy"] > 0.5


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"target": None}, "--target. The node columns are: a, b, group"),
        ({"target": "grop"}, "Did you mean 'group'"),
        ({"model": "gnc"}, "Did you mean 'gcn'"),
        ({"hiden": 3}, "Did you mean 'hidden'"),
        ({"dropout": 1.5}, "from 0 to 0.99"),
        ({"heads": 2}, "does not take `heads`"),
        ({"trials": 2}, "are for auto"),
        ({"model": "propagation", "layers": 2}, "no use for `layers`"),
        ({"fanout": "5,5", "layers": 3}, "3 layers need as many fan-outs"),
        ({"device": "tpu"}, "cannot be used here"),
    ],
)
def test_a_mistake_gets_a_message(arguments, message):
    with pytest.raises(ew.InputError, match=message):
        fit(planted(), **arguments)


def test_auto_repeats_under_a_limit_in_trials_and_records_settings_that_repeat_it(tmp_path):
    graph = planted()
    first, second = (fit(graph, model="auto", trials=4, epochs=15) for _ in range(2))
    (tmp_path / "chosen.toml").write_text(ew.Settings(**first.report.settings).to_toml())
    again = ew.NodePredictor("group", settings=ew.Settings.from_toml(tmp_path / "chosen.toml")).fit(graph)
    assert_frame_equal(first.predict(graph), second.predict(graph), check_exact=True)
    assert_frame_equal(first.predict(graph), again.predict(graph), check_exact=True)


def test_a_model_cut_short_by_its_budget_records_where_it_stopped():
    graph = planted()
    cut = fit(graph, epochs=10**6, patience=10**6, budget=0.2)
    assert cut.report.settings["stop_at"] == len(cut.report.history)
    assert_frame_equal(cut.predict(graph), fit(graph, **cut.report.settings).predict(graph), check_exact=True)


def test_embeddings_separate_the_classes():
    graph = planted()
    rows = fit(graph).embed(graph).drop("id").to_numpy()
    same = graph.columns["group"].to_numpy()[:, None] == graph.columns["group"].to_numpy()
    distance = np.linalg.norm(rows[:, None] - rows, axis=2)
    assert distance[same].mean() < 0.7 * distance[~same].mean()


def test_labels_stay_text_in_a_notebook():
    graph = planted()
    graph = with_columns(graph, group=["<script>"] * 20 + ["ok"] * 220)
    html = fit(graph, epochs=1).report._repr_html_()
    assert "&lt;script&gt;" in html
    assert "<script>" not in html


def test_auto_keeps_a_model_for_graphs_without_the_labels_that_it_spreads():
    members = [{"model": "propagation"}, {"model": "gcn", "epochs": 3}]
    model = ew.NodePredictor("group", members=members).fit(planted(homophily=1, signal=0.3))
    assert "auto chose propagation." in model.report.notes
    other = planted(seed=1, ids=[f"m{k}" for k in range(240)])
    with pytest.warns(EdgewiseWarning, match="none of the nodes"):
        assert model.predict(other)["probability_red"].n_unique() > 200


def test_a_model_that_reads_no_edge_claims_nothing_for_the_graph():
    report = fit(planted(homophily=0, signal=2), model="mlp", baselines=True).report
    assert (report.graph_helped, report.verdict.startswith("This model reads no edge")) == (None, True)


def test_numbered_nodes_with_the_same_columns_and_other_edges_are_the_fitted_ones():
    graph = planted(ids=None)
    assert fit(graph).evaluate(graph.replace(structure=planted(seed=1).structure)).rows == {"test": 48}


def test_flags_and_the_seed_reach_the_members_of_a_recorded_choice():
    members = [{"model": "gcn", "epochs": 9, "hidden": 8, "stop_at": 2}]
    models = [
        fit(in_thirds(planted()), model="auto", members=members, epochs=5, seed=seed) for seed in (0, 1)
    ]
    assert [len(model.report.history) for model in models] == [5, 5]
    assert models[0].report.history != models[1].report.history


def test_auto_varies_nothing_that_the_user_gave():
    start = ew.Settings(lr=0.01, hidden=8, dropout=0.5)
    tried = [varied(start, np.random.default_rng(seed), {"lr", "hidden"}) for seed in range(9)]
    assert {(each.lr, each.hidden) for each in tried} == {(0.01, 8)}
    assert len({each.dropout for each in tried}) > 1


def test_sampled_training_is_within_a_point_of_the_whole_graphs(data):
    graph, options = ew.read(data / "planetoid" / "cora"), {"model": "gcn", "runs": 4, "baselines": False}
    whole, sampled = (ew.NodePredictor(**options, fanout=f).fit(graph).report.test for f in (None, "5,5"))
    assert sampled["accuracy"] == pytest.approx(whole["accuracy"], abs=0.01)


def classrooms(*names):
    """Each room is a path of the same six ids, and has one label throughout."""
    nodes = [(f"seat{k}", name, name.upper() if k % 2 else None) for name in names for k in range(6)]
    edges = [(f"seat{k}", f"seat{k + 1}", name) for name in names for k in range(5)]
    nodes = pl.DataFrame(nodes, ["id", "room", "y"], orient="row")
    return ew.read(pl.DataFrame(edges, ["src", "dst", "room"], orient="row"), nodes=nodes, graph_id="room")


def test_the_nodes_of_a_collection_are_written_and_found_again_by_their_graphs_id(tmp_path):
    fit(classrooms("a", "b", "c"), "y", "propagation", refit=True).save(tmp_path / "m.ew")
    model = ew.load(tmp_path / "m.ew")
    later = model.predict(classrooms("c", "b"))
    assert later.columns[-2:] == ["graph_number", "room"]
    assert later["prediction"].to_list() == later["room"].str.to_uppercase().to_list()
    assert model.evaluate(classrooms("d", "b")).rows == {"test": 3}


def test_trees_tell_of_each_round():
    told = []
    fit(planted(), model="trees", epochs=4, progress=lambda doing, done: told.append(done))
    assert len(set(told)) >= 4
