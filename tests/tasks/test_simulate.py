import json

import numpy as np
import polars as pl
import pytest
import torch
from PIL import Image
from polars.testing import assert_frame_equal
from scipy.integrate import solve_ivp
from scipy.spatial.distance import cdist
from torch.utils._python_dispatch import TorchDispatchMode

import edgewise as ew
from edgewise.cli import main
from edgewise.errors import InputError
from edgewise.graph.geometry import within_groups
from edgewise.sparse.dispatch import use_reference
from edgewise.tasks.simulate import springs
from edgewise.tasks.simulate.system import Springs

RADIUS = 1.6
QUICK = {"epochs": 1, "hidden": 8, "batch_size": 20, "steps": 3, "baselines": False}


@pytest.fixture(autouse=True, scope="module")
def without_compiling():
    with use_reference():
        yield


@pytest.fixture(scope="module")
def fitted():
    model = ew.Simulator("graphnet", epochs=10, hidden=16, lr=0.02, batch_size=16, baselines=False)
    return model.fit(springs(8, runs=10, steps=52))


@pytest.fixture(scope="module")
def near():
    return ew.Simulator("graphnet", radius=RADIUS, layers=2, **QUICK).fit(springs(8, 5, 20, RADIUS))


@pytest.mark.parametrize("radius", [None, RADIUS])
def test_the_springs_agree_with_scipy(radius):
    tracks, edges = springs(7, runs=2, steps=30, radius=radius)
    tracks = tracks.filter(run=1)
    start, lengths = tracks.head(7), np.zeros((7, 7))
    for _, i, j, length in [] if radius else edges.filter(run=1).rows():
        lengths[i, j] = lengths[j, i] = length

    def slope(_, state):
        x, v = state.reshape(2, 7, 2)
        d = cdist(x, x) + np.eye(7)
        pull = (
            30 * (d - 1) * (1 - d / radius) * (d < radius) if radius else 10 * (d - lengths) * (lengths > 0)
        )
        return np.append(v, ((pull / d)[:, :, None] * (x - x[:, None])).sum(1) / start[["mass"]].to_numpy())

    state = np.append(start["x", "y"].to_numpy(), start["vx", "vy"].to_numpy())
    exact = solve_ivp(slope, (0, 1.5), state, t_eval=tracks["time"].unique().sort(), rtol=1e-8, atol=1e-8)
    np.testing.assert_allclose(tracks["x", "y"].to_numpy(), exact.y[:14].T.reshape(-1, 2), atol=1e-3)


def test_groups_are_joined_only_within_themselves():
    points, groups = np.random.default_rng(0).normal(size=(60, 2)), np.arange(60) % 3
    expected = np.argwhere(np.triu((cdist(points, points) <= 0.7) & (groups[:, None] == groups), 1))
    np.testing.assert_array_equal(within_groups(points, groups, 0.7), expected)


@pytest.mark.parametrize("particles", [8, 16])
def test_fifty_steps_from_a_new_start_have_a_fifth_of_the_error_of_constant_velocity(fitted, particles):
    tracks, edges = springs(particles, runs=3, steps=52, seed=9)
    rolled = fitted.predict(tracks.filter(pl.col("time") < 0.07), edges)
    assert_frame_equal(rolled["run", "time", "particle"], tracks.filter(pl.col("time") > 0.07)[:, :3])
    first, second, true = (tracks.filter(time=time)["x", "y"].to_numpy() for time in (0, 0.05, 2.55))
    guesses = rolled.filter(time=2.55)["x", "y"].to_numpy(), second + 50 * (second - first), second
    own, constant, still = (np.square(each - true).sum(1).mean() ** 0.5 for each in guesses)
    assert own < min(constant, still) / 5
    assert fitted.errors(tracks, edges).row(-1) == pytest.approx((50, own, constant, still), rel=1e-3)


def test_a_rollout_goes_on_from_its_own_table_and_rebuilds_the_radius_graph(near):
    rows = [
        (time, id, side * (3 - 0.2 * k), 0.1 * id, 1.0)
        for k, time in enumerate((0, 0.05))
        for id, side in enumerate((-1, 1))
    ]
    start = pl.DataFrame(rows, ["time", "particle", "x", "y", "mass"], orient="row")
    both, alone = near.predict(start, steps=16), near.predict(start.filter(particle=0), steps=16)
    felt = (both.filter(particle=0)["x"] - alone["x"]).abs()
    assert felt[:5].max() < 1e-6 < felt[-1]
    assert_frame_equal(near.predict(both.head(8), steps=12), both.tail(24))


def test_a_step_does_work_in_proportion_to_the_particles(near):
    class Counting(TorchDispatchMode):
        def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
            out = operation(*args, **kwargs or {})
            written[-1] += out.numel() if isinstance(out, torch.Tensor) else 0
            return out

    written = []
    for particles in 400, 4000:
        start = near.read(springs(particles, runs=1, steps=2, radius=RADIUS))
        written.append(0)
        with Counting():
            near.predict(start, steps=1)
    assert 9 < written[1] / written[0] < 11.5


def test_the_test_steps_change_no_weight_and_particles_may_come_and_go():
    tracks = springs(6, runs=1, steps=52, radius=RADIUS).trajectories
    tracks = tracks.filter((pl.col("particle") != 2) | pl.col("time").is_between(0.5, 1.2))
    changed = tracks.with_columns(x=pl.col("x") * pl.when(pl.col("time") > 2.07).then(3).otherwise(1))
    one, other = (ew.Simulator("graphnet", **QUICK).fit(each) for each in (tracks, changed))
    assert one.report.test["rmse"] < other.report.test["rmse"]
    assert one._state()[0] == other._state()[0]
    torch.testing.assert_close(one._state()[1], other._state()[1], rtol=0, atol=0)
    assert one.evaluate(tracks).test == one.report.test


def test_unseen_steps_are_told_from_learned_ones_far_from_the_origin():
    tracks = springs(4, runs=2, steps=20, radius=RADIUS).trajectories.with_columns(pl.col("x", "y") + 5e7)
    model = ew.Simulator("graphnet", **QUICK).fit(tracks.filter(run=0))
    assert model.evaluate(tracks.filter(run=1)).rows == {"test": 6}


def test_more_edges_than_memory_holds_are_refused(near, monkeypatch):
    start = near.read(
        springs(400, runs=1, steps=2, radius=RADIUS).trajectories.with_columns(pl.col("x", "y") / 99)
    )
    monkeypatch.setattr("edgewise.memory.available", lambda: 10**7)
    with pytest.raises(InputError, match="smaller --radius"):
        near.predict(start)


def test_a_start_must_be_like_what_was_fitted(fitted):
    tracks, edges = springs(4, runs=1, steps=2)
    unfitted = ew.Simulator()
    learned = unfitted.read_to_fit(springs(4, runs=1, steps=20))
    unfitted.check_start(learned, Springs(tracks, edges))
    for start, joins, message in [
        (tracks, None, "--edges"),
        (tracks.drop("mass"), edges, "column 'mass'"),
        (tracks, edges.drop("length"), "column 'length'"),
        (tracks.tail(7), edges, "last 2 steps.*particle 0"),
        (tracks.with_columns(pl.col("time") * 2), edges, "step of 0.1"),
    ]:
        with pytest.raises(InputError, match=message):
            fitted.predict(start, joins)
        with pytest.raises(InputError, match=message):
            unfitted.check_start(learned, Springs(start, joins))


def test_the_commands(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    tracks, edges = springs(4, runs=5, steps=8)
    tracks.write_csv("tracks.csv")
    edges.write_csv("edges.csv")
    fit = ["simulate", "tracks.csv", "--edges", "edges.csv", "--epochs", "1", "--batch-size", "9"]
    new = ["--start", "tracks.csv", "--steps", "2"]
    assert main([*fit, *new, "-o", "m.ew", "--rollout", "a.csv", "--animation", "a.gif", "--json"]) == 0
    report = json.loads(capsys.readouterr().out)
    assert list(report["baselines"]) == ["constant velocity", "standing still", "no graph"]
    with Image.open("a.gif") as gif:
        assert gif.n_frames == 3
    assert main(["simulate", "m.ew", *new, "--edges", "edges.csv", "--rollout", "b.csv"]) == 0
    assert main(["predict", "m.ew", "tracks.csv", "--edges", "edges.csv", "--steps", "2", "-o", "c.csv"]) == 0
    assert len({(tmp_path / name).read_text() for name in ("a.csv", "b.csv", "c.csv")}) == 1
    assert main(["evaluate", "m.ew", "tracks.csv", "--edges", "edges.csv", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["test"] == report["test"]
    for unused in ["--dropout", "0.1"], ["--radius", "0"], ["--steps", "9"]:
        assert main([*fit, *unused]) == 2
    assert main([*fit, "--rollout", "tracks.csv"]) == 2
