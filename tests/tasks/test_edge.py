import json

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import edgewise as ew
from edgewise.cli import main
from edgewise.errors import EdgewiseWarning
from edgewise.graph import EdgeTable
from edgewise.tasks.edge.history import DOUBT, History

QUICK = {"epochs": 6, "baselines": False}


def fit(data, target="fee", model="auto", **settings):
    search = {"trials": 3} if model == "auto" else {}
    return ew.EdgePredictor(target, model, **QUICK | search | settings).fit(data)


def payments(rows=800, nodes=40, timed=False, seed=0):
    """A fee that depends on the amount and on both ends. Many rows are parallel."""
    random = np.random.default_rng(seed)
    (src, dst), amount = random.integers(nodes, size=(2, rows)), random.normal(size=rows)
    effect = random.normal(size=(2, nodes))
    fee = amount + effect[0, src] + effect[1, dst] + 0.2 * random.normal(size=rows)
    ends = {"source": [f"n{k}" for k in src], "target": [f"n{k}" for k in dst]}
    table = pl.DataFrame(ends | {"amount": amount, "fee": fee})
    days = np.datetime64("2024-01-01") + np.arange(rows) // 4
    return table.with_columns(date=days) if timed else table


@pytest.fixture(scope="module")
def timed():
    return fit(payments(timed=True), epochs=20, baselines=True)


@given(st.lists(st.tuples(*[st.integers(0, 3)] * 3, st.booleans()), min_size=1, max_size=25), st.booleans())
def test_history_is_the_sum_over_the_rows_that_may_be_seen(table, timed):
    src, dst, time, known = np.array(table).T
    values, rows = (
        (known * np.arange(len(src)))[:, None],
        EdgeTable(src, dst, 4, time=time if timed else None),
    )
    a, b = src[:, None], dst[:, None]
    groups = np.array(
        [a == src, b == dst, a == dst, b == src, (a == src) & (b == dst), (a == dst) & (b == src)]
    )
    for seed in None, 0:
        history = History(rows, seed)
        seen = groups & (time < time[:, None] if timed else history.fold != history.fold[:, None])
        expected = np.stack([(seen @ values)[..., 0] / (seen @ known + DOUBT), np.log1p(seen @ known)], 2)
        assert np.allclose(history.labels(values, known), np.hstack(list(expected)), atol=1e-3)
    assert np.allclose(history.counts()[:, ::2], np.log1p((seen if timed else groups).sum(2)).T)


def test_auto_beats_its_baselines_and_splits_by_time(timed):
    report = timed.report
    assert "(by time)" in report.about and report.graph_helped and report.test["r2"] > 0.8
    assert list(report.baselines) == ["mean", "no graph", "node averages"]
    assert report.baselines["node averages"]["r2"] > 0.4


@pytest.mark.parametrize("model", ["gcn", "gine", "trees", ew.nn.SAGE])
def test_parallel_rows_get_their_own_classes_and_the_file_round_trips(model, tmp_path):
    table = payments(nodes=6).drop("fee").with_columns(big=pl.col("amount") + np.sin(np.arange(800)) > 0)
    fitted = fit(table, "big", model, epochs=25)
    assert fitted.report.test["accuracy"] > 0.72
    fitted.save(tmp_path / "m.ew")
    predictions = ew.load(tmp_path / "m.ew", model if callable(model) else None).predict(table.drop("big"))
    assert_frame_equal(predictions, fitted.predict(table), check_exact=True)
    assert_frame_equal(predictions.select("source", "target"), table.select("source", "target"))
    assert predictions.columns[2:] == ["prediction", "probability_false", "probability_true"]


@pytest.mark.parametrize("name", ["weight", "type", "fee"])
def test_shuffled_test_labels_change_no_prediction_whatever_role_their_name_suggests(name):
    table = payments(400).with_columns(part=np.repeat(["train", "val", "test"], [240, 80, 80]))
    label = (table["fee"] > 0).cast(pl.String) if name == "type" else table["fee"].abs()
    tables = [
        table.drop("fee").with_columns(each.alias(name))
        for each in (label, pl.concat([label[:320], label[320:].reverse()]))
    ]
    one, other = (fit(ew.read(each), name, epochs=3).predict(each) for each in tables)
    assert_frame_equal(one, other, check_exact=True)


def test_a_weight_with_blanks_can_be_the_target():
    table = payments(300).rename({"fee": "weight"})
    table = table.with_columns(weight=pl.when(pl.int_range(300) >= 20).then("weight"))
    assert fit(table, "weight", "gcn").predict(table)["prediction"].is_finite().all()


@pytest.mark.parametrize("listing", ["once", "timed", "both ways"])
def test_random_labels_score_at_chance(listing):
    table = payments(1000, 100, timed=listing == "timed").with_columns(
        fee=np.random.default_rng(1).random(1000) > 0.5
    )
    if listing == "both ways":
        table = pl.concat([table, table.with_columns(source="target", target="source")])
    model = fit(table)
    assert model.report.test["roc_auc"] == pytest.approx(0.5, abs=0.1)
    assert model.evaluate(table).rows["test"] == model.report.rows["test"] == pytest.approx(200, abs=20)


@pytest.mark.parametrize("turned", [{}, {"source": "target", "target": "source"}])
def test_a_row_that_is_listed_again_does_not_give_its_label_away(turned):
    table = payments(1000, 100).with_columns(fee=np.random.default_rng(1).random(1000) > 0.5)
    table = pl.concat([table, table.head(700).with_columns(**turned)])
    model = fit(table, model="averages", epochs=None)
    assert model.report.test["roc_auc"] == pytest.approx(0.5, abs=0.1)
    assert model.evaluate(table.reverse()).rows["test"] == model.report.rows["test"] == 200
    assert "(700)" in model.report.notes[-1] and model.predict(table).height == 1700


def test_rows_that_agree_by_chance_all_count():
    table = payments(1000, 10).select("source", "target", fee=pl.col("fee") > 0)
    assert sum(fit(table, model="averages", epochs=None).report.rows.values()) == 1000


@pytest.mark.parametrize(
    ("model", "settings"),
    [("trees", {"hidden": 8}), ("averages", {"order": 2}), ("averages", {"label_inputs": False})],
)
def test_a_rule_refuses_the_settings_that_it_cannot_follow(model, settings):
    with pytest.raises(ew.InputError, match=f"The model {model}"):
        fit(payments(), model=model, epochs=None, **settings)


def test_dates_are_written_without_a_time_of_day(timed, tmp_path):
    payments(timed=True).write_csv(tmp_path / "rows.csv")
    assert timed.predict(tmp_path / "rows.csv").write_csv().splitlines()[1].endswith(",2024-01-01")


@pytest.mark.parametrize("seed", range(4))
def test_the_majority_baseline_names_the_majority_of_uneven_classes(seed):
    table = payments(150, seed=seed).select("source", "target", fee=pl.int_range(150) < 41)
    model = fit(table, members=[{"model": "averages"}], trials=None, epochs=None, baselines=True, seed=seed)
    assert model.report.baselines["majority"]["accuracy"] > 0.65


@pytest.mark.parametrize("settings", [{"model": "sage"}, {"model": "trees", "order": 2}])
def test_later_rows_change_no_earlier_prediction(settings):
    table = payments(timed=True)
    nodes = pl.DataFrame({"id": [f"n{k}" for k in range(40)], "age": np.arange(40.0) ** 2})
    late = payments(timed=True, seed=1)[720:].with_columns(pl.col("amount") * 100)
    for options in {}, {"nodes": nodes}:
        graphs = [ew.read(each, **options) for each in (table, pl.concat([table[:720], late]))]
        one, other = (fit(each, label_inputs=True, **settings).predict(each)[:720] for each in graphs)
        assert_frame_equal(one, other, abs_tol=1e-5)


def test_new_rows_alone_are_predicted_as_they_are_after_the_learned_ones(timed, tmp_path):
    timed.save(tmp_path / "m.ew")
    model, table = ew.load(tmp_path / "m.ew"), payments(timed=True)
    new = table[640:660].with_columns(
        source=pl.when(pl.int_range(20) == 0).then(pl.lit("new")).otherwise("source")
    )
    whole = model.predict(pl.concat([table[:640], new]))[640:]
    assert_frame_equal(model.predict(new.drop("fee")), whole, abs_tol=2e-3)
    assert whole.columns == ["source", "target", "prediction", "date"]
    assert model.evaluate(table[600:]).test == pytest.approx(timed.report.test, abs=1e-3)
    assert model.evaluate(table).test == pytest.approx(timed.report.test)
    with pytest.raises(ew.InputError, match="--time"):
        model.predict(new.drop("date"))


def test_shuffled_rows_predict_the_same_and_the_choice_repeats():
    table = payments()
    model, order = fit(table), np.random.default_rng(0).permutation(800)
    predictions = model.predict(table)
    assert_frame_equal(model.predict(table[order]), predictions[order], abs_tol=2e-3)
    assert model.evaluate(table[order]).rows["test"] == 160
    again = ew.EdgePredictor("fee", **model.report.settings).fit(table)
    assert_frame_equal(again.predict(table), predictions, check_exact=True)


def test_a_graph_of_other_nodes_gets_a_warning():
    table = payments(200)
    model = fit(table, model="averages", epochs=None)
    with pytest.warns(EdgewiseWarning, match="none of the nodes"):
        model.predict(table.with_columns(pl.col("source", "target") + "x"))


def test_the_command(tmp_path, capsys):
    data, model, out = (str(tmp_path / name) for name in ("d.csv", "m.ew", "out.csv"))
    payments(300, timed=True).write_csv(data)
    flags = ["--model", "gcn", "--epochs", "3", "--no-baselines", "--split", "70/10/20", "--json"]
    assert main(["fit", "edge", data, "--target", "fee", "-o", model, *flags]) == 0
    report = json.loads(capsys.readouterr().out)
    assert report["task"] == "edge" and "by time" in report["about"] and report["rows"]["train"] in (208, 212)
    assert main(["predict", model, data, "-o", out]) == 0
    assert pl.read_csv(out).height == 300
    assert main(["predict", model, data, "--top", "3", "-o", out]) == 2
    assert main(["fit", "edge", data]) == 2
    assert "--target" in capsys.readouterr().err


def test_a_spectral_layer_is_refused_where_each_period_has_its_own_graph():
    with pytest.raises(ew.InputError, match="Use --model cheb, or --time none"):
        fit(payments(timed=True), model="spectral")


def test_the_rows_of_a_collection_come_with_their_graphs_id():
    table = payments().with_columns(branch=pl.Series(["east", "west"] * 400))
    graph = ew.read(table, graph_id="branch")
    predicted = fit(graph, model="averages", epochs=None).predict(graph)
    columns = "source", "target", "branch"
    assert sorted(predicted.select(columns).rows()) == sorted(table.select(columns).rows())
