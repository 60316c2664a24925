import json

import numpy as np
import polars as pl
import pytest
import torch
from polars.testing import assert_frame_equal

import edgewise as ew
from edgewise.cli import main
from edgewise.errors import InputError
from edgewise.io.timeline import Timeline
from edgewise.nn.temporal import Affinity, EachStep, Exchange, GraphGRU, TemporalConv
from edgewise.sparse.dispatch import use_reference
from edgewise.tasks.forecast.season import find_season
from edgewise.tasks.forecast.windows import Scales, Shape, Windows
from rivers import GAUGES, RIVER, levels

QUICK = {"epochs": 1, "hidden": 8, "batch_size": 64}


@pytest.fixture(autouse=True, scope="module")
def without_compiling():
    with use_reference():
        yield


@pytest.fixture(scope="module")
def river():
    return ew.read(RIVER, directed=True)


@pytest.fixture(scope="module")
def fitted(river):
    return ew.Forecaster("tcn", horizon=2, epochs=6, hidden=16, layers=1, lr=0.02).fit(river, levels())


def with_gaps(table, share=0.1):
    random = np.random.default_rng(1)
    return table.with_columns(
        table[g].set(pl.Series(random.random(table.height) < share), None) for g in GAUGES
    )


def test_the_layers_follow_their_equations():
    torch.manual_seed(0)
    A, h, z = torch.rand(5, 5) * (torch.rand(5, 5) < 0.6), torch.randn(5, 3, 2, 4), torch.randn(5, 2)
    A[4] = 0
    given, affinity, exchange, rows = [ew.Edges.from_matrix(A)], Affinity(2, 2, 1), Exchange(4), h.view(-1, 4)
    edges, alpha = affinity(given, z)[1:], A * (z @ affinity.forms[0][:, 2:] @ z.T).T.exp()
    alpha = alpha / alpha.sum(1, keepdim=True).clamp(min=1e-30)

    def exchanged(h):
        return h + torch.einsum("ij,j...->i...", alpha, h) @ exchange.maps[0].weight

    conv = TemporalConv(4, [exchange])
    kernel = conv.convolutions[0].weight.view(2, 4, 4).permute(2, 1, 0)
    in_time = torch.conv1d(h.flatten(0, 1).mT, kernel, stride=2).view(5, 3, 4)
    torch.testing.assert_close(conv(rows, edges), exchanged(in_time.relu()).view(-1, 4))
    gru, state, steps = GraphGRU(4, [exchange]), torch.zeros(5, 3, 4), torch.randn(5, 3, 4, 4)
    for x in steps.unbind(2):
        state = gru.cells[0](exchanged(x + state).flatten(0, 1), state.flatten(0, 1)).view(5, 3, 4)
    torch.testing.assert_close(gru(steps.view(-1, 4), edges), state.view(-1, 4))
    each = EachStep(ew.nn.GCN, 4)
    out = each(rows, given).view(h.shape)
    torch.testing.assert_close(out[:, 2, 1], h[:, 2, 1] + each.layers[0](h[:, 2, 1], given[0]))


@pytest.mark.parametrize(("horizon", "season"), [(2, 5), (7, 3), (3, 3)])
def test_a_window_is_the_same_whatever_follows_it(horizon, season):
    values = np.random.default_rng(0).normal(size=(3, 30))
    values[np.random.default_rng(1).random(values.shape) < 0.3] = np.nan
    rest = Scales(np.zeros(3), np.ones(3)), Shape(4, horizon, season, (5.0,)), Timeline(), "cpu"
    whole = Windows(values, *rest)
    for origin in range(1, 30):
        cut, at = Windows(values[:, :origin], *rest), torch.tensor([origin])
        torch.testing.assert_close(cut.batch(at), whole.batch(at))
        torch.testing.assert_close(cut.a_season_ago(at), whole.a_season_ago(at))


@pytest.mark.parametrize("model", ["auto", "gcn"])
def test_the_test_period_changes_no_weight(river, model):
    late = pl.int_range(200) >= 160
    table = with_gaps(levels(200)).with_columns(Fen=pl.when(late).then("Fen"))
    changed = table.with_columns(
        pl.when(late).then(pl.col(g).fill_null(0) * -50).otherwise(g).alias(g) for g in GAUGES
    )
    one, other = (ew.Forecaster(model, horizon=3, **QUICK).fit(river, each) for each in (table, changed))
    assert one.report.validation == other.report.validation
    assert one.report.test["rmse"] < other.report.test["rmse"]
    (described, tensors), (described_too, tensors_too) = one._state(), other._state()
    assert described == described_too
    torch.testing.assert_close(tensors, tensors_too, rtol=0, atol=0, equal_nan=True)


def test_scores_are_those_of_the_predictions_and_of_plain_baselines(river):
    table = with_gaps(levels(120))
    model = ew.Forecaster("linear", horizon=2, season=24, split="80/15/5").fit(river, table)
    truth, filled = (each[GAUGES].to_numpy() for each in (table, table.fill_null(strategy="forward")))
    forecasts = {
        "linear": lambda t: model.predict(river, table[:t])["prediction"].to_numpy().reshape(-1, 2).T,
        "last value": lambda t: filled[t - 1],
        "seasonal": lambda t: filled[t - 24 : t - 22],
        "average": lambda t: np.nanmean(truth[:96], 0),
    }
    for name, forecast in forecasts.items():
        errors = np.array([forecast(t) - truth[t : t + 2] for t in range(114, 119)])
        expected = {"rmse": np.nanmean(errors**2) ** 0.5, "mae": np.nanmean(np.abs(errors))}
        assert model.report.baselines[name] == pytest.approx(expected, rel=1e-4)


def test_the_graph_helps_where_water_flows_along_it(fitted, river):
    assert fitted.report.graph_helped
    assert fitted.report.test["rmse"] < 0.9 * min(each["rmse"] for each in fitted.report.baselines.values())
    unrelated = pl.DataFrame(np.random.default_rng(0).normal(size=(300, 8)), GAUGES)
    assert not ew.Forecaster("tcn", **QUICK).fit(river, unrelated).report.graph_helped


@pytest.mark.parametrize("season", [7, 24, 50, None])
def test_the_season_is_found(season):
    steps, noise = np.arange(600), np.random.default_rng(0).normal(size=(10, 600))
    assert (
        find_season(noise + 0.01 * steps + (2 * np.sin(2 * np.pi * steps / season) if season else 0))
        == season
    )


def test_a_saved_model_forecasts_from_recent_steps_in_any_layout(fitted, river, tmp_path):
    fitted.save(tmp_path / "model.ew")
    expected, recent = fitted.predict(river, levels()), levels()[-180:]
    long = recent.unpivot(index="time", variable_name="id").sample(fraction=1, shuffle=True, seed=0)
    assert_frame_equal(ew.load(tmp_path / "model.ew").predict(RIVER.reverse(), long), expected)
    assert expected.columns == ["id", "prediction", "step", "time"]
    assert [str(time) for time in expected["time"][:2]] == ["2024-03-17 16:00:00", "2024-03-17 17:00:00"]


def test_a_new_node_is_forecast_at_its_own_level_and_a_silent_one_is_blank(fitted, river):
    table = levels().with_columns(Isle=pl.col("Holm") * 100, Ash=pl.lit(None, pl.Float64))
    first = dict(fitted.predict(river, table).filter(step=1)["id", "prediction"].rows())
    assert first["Ash"] is None
    assert first["Isle"] == pytest.approx(table["Isle"][-1], rel=0.1)


@pytest.mark.parametrize("dated", [True, False])
def test_evaluate_leaves_out_the_steps_that_were_learned(river, dated):
    table = levels(200, dated=dated)
    model = ew.Forecaster("linear", horizon=2).fit(river, table)
    assert model.evaluate(river, table).test == model.report.test
    assert model.evaluate(river, table[100:]).rows == {"test": 39}
    with pytest.raises(InputError, match="Add later readings"):
        model.evaluate(river, table[20:150])
    with pytest.raises(InputError, match="Add later readings"):
        ew.Forecaster("gru", refit=True, baselines=False, **QUICK).fit(river, table).evaluate(river, table)


def test_a_budget_cuts_the_epochs_and_the_reported_settings_repeat_it(river):
    cut = ew.Forecaster("gru", budget=0.001, baselines=False, **QUICK | {"epochs": 1000}).fit(
        river, levels(100)
    )
    assert len(cut.report.history) == 1
    assert ew.Forecaster(**cut.report.settings).fit(river, levels(100)).report.test == cut.report.test


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"heads": 2}, "no use for `heads`"),
        ({"model": "linear", "hidden": 4}, "no use for `hidden`"),
        ({"model": "tnc"}, "Did you mean 'tcn'"),
        ({"horizon": 40}, "100 steps, too few"),
        ({"split": "random"}, "future"),
        ({"season": 70}, "shorter --season"),
        ({"lookback": 70}, "shorter --lookback"),
    ],
)
def test_refusals(river, options, message):
    with pytest.raises(InputError, match=message):
        ew.Forecaster(**options).fit(river, levels(100))


def test_a_second_fit_may_have_another_layout(river):
    model, wide = ew.Forecaster("linear"), levels(60)
    first = model.fit(river, wide.unpivot(index="time", variable_name="id")).report.test
    assert model.fit(river, wide).report.test == first


def test_another_step_is_refused(fitted, river):
    with pytest.raises(InputError, match="step of 2:00:00, and the model was fitted on one of 1:00:00"):
        fitted.predict(river, levels().gather_every(2))


def test_the_commands(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    RIVER.write_csv("river.csv")
    levels(100).write_csv("levels.csv")
    data = ["river.csv", "--series", "levels.csv"]
    fit = ["fit", "forecast", *data, "--horizon", "3", "--epochs", "1", "--trials", "1", "--directed"]
    assert main([*fit, "-o", "m.ew", "--predictions", "a.csv", "--json"]) == 0
    report = json.loads(capsys.readouterr().out)
    assert {"task", "model", "validation", "test", "baselines", "seconds"} <= report.keys()
    assert main(["evaluate", "m.ew", *data, "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["baselines"] == report["baselines"]
    assert main(["predict", "m.ew", *data, "-o", "b.csv"]) == 0
    assert_frame_equal(pl.read_csv("a.csv"), pl.read_csv("b.csv"))
    assert main(["predict", "m.ew", *data, "-o", "levels.csv"]) == 2
    assert main(["predict", "m.ew", "river.csv", "-o", "b.csv"]) == 2
    assert "--series" in capsys.readouterr().err


def test_los_loop_has_its_published_last_value_error(data):
    files = (data / "temporal" / "los_loop" / f"los_{name}.csv" for name in ("adj", "speed"))
    report = ew.Forecaster("linear", horizon=3).fit(*files).report
    assert report.baselines["last value"]["rmse"] == pytest.approx(5.54, abs=0.02)
    assert report.settings["season"] == 288
