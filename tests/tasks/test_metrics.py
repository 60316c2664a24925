"""Scores, trees and calibration against scikit-learn and known answers."""

import numpy as np
import polars as pl
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as sk

from edgewise.errors import InputError
from edgewise.progress import silent
from edgewise.settings import Settings
from edgewise.tasks import blend, metrics
from edgewise.tasks.objective import Objective
from edgewise.tasks.report import standard_errors
from edgewise.tasks.trees import Trees


def objective_of(**columns):
    table = pl.DataFrame(columns)
    objective = Objective.fit(table, np.arange(table.height), ["auto"] * table.width)
    return objective, objective.encode(table)


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 5)), max_size=30))
def test_ranking_scores_match_scikit_learn_with_ties(rows):
    positive, scores = map(np.array, zip(*rows, (True, 2), (False, 3), strict=True))
    assert metrics.roc_auc(positive, scores) == pytest.approx(sk.roc_auc_score(positive, scores))
    assert metrics.average_precision(positive, scores) == pytest.approx(
        sk.average_precision_score(positive, scores)
    )
    best = max(sk.f1_score(positive, scores > level) for level in np.unique(scores)[:-1])
    assert sk.f1_score(positive, scores > metrics.best_threshold(positive, scores)) == pytest.approx(best)


def test_class_scores_match_scikit_learn_and_skip_blanks():
    random = np.random.default_rng(0)
    truth, p = random.choice(list("abc"), 60), random.dirichlet(np.ones(3), 61)
    objective, y = objective_of(t=[*truth.tolist(), None])
    guess = np.array(list("abc"))[p[:60].argmax(1)]
    expected = {
        "accuracy": sk.accuracy_score(truth, guess),
        "macro_f1": sk.f1_score(truth, guess, average="macro"),
    }
    assert objective.scores(torch.tensor(p), y) == pytest.approx(expected)
    assert objective.cost(torch.tensor(p), y) == pytest.approx(sk.log_loss(truth, p[:60]))


def test_number_scores_are_in_the_users_units():
    truth, guess = np.random.default_rng(0).normal(5e4, 1e3, (2, 50))
    objective, y = objective_of(t=truth)
    scores = objective.scores(objective.encode(pl.DataFrame({"t": guess})), y)
    expected = [f(truth, guess) for f in (sk.root_mean_squared_error, sk.mean_absolute_error, sk.r2_score)]
    assert list(scores.values()) == pytest.approx(expected, rel=1e-4)


def test_label_scores_match_scikit_learn():
    truth, p = np.random.default_rng(0).random((2, 40, 3))
    objective, y = objective_of(
        t=[[name for name, on in zip("abc", row, strict=True) if on] for row in truth < 0.6]
    )
    known = ~y[:, 0].isnan().numpy()
    scores, truth, p = objective.scores(torch.tensor(p), y), (truth < 0.6)[known], p[known]
    assert scores["micro_f1"] == pytest.approx(sk.f1_score(truth, p > 0.5, average="micro"))
    assert scores["roc_auc"] == pytest.approx(sk.roc_auc_score(truth, p))


def test_a_class_that_training_never_saw_counts_as_wrong():
    objective, _ = objective_of(t=["a", "b", "c"])
    y = objective.encode(pl.DataFrame({"t": ["a", "new"]}))
    assert objective.score(torch.eye(3)[[0, 0]], y) == 0.5


def test_the_temperature_undoes_a_known_overconfidence():
    random = torch.Generator().manual_seed(0)
    logits = torch.randn(5000, 4, generator=random)
    y = logits.softmax(1).multinomial(1, generator=random)[:, 0]
    found = blend.temperature(lambda t: float(torch.nn.functional.cross_entropy(3 * logits / t, y)), len(y))
    assert found == pytest.approx(3, rel=0.08)


def test_a_blend_mixes_independent_errors_and_leaves_out_noise():
    errors = torch.randn(3, 2000, generator=torch.Generator().manual_seed(0))
    chosen = blend.weights([errors[0], errors[1], 30 * errors[2]], lambda e: float(e.square().mean()))
    assert chosen == pytest.approx({0: 0.5, 1: 0.5}, abs=0.06)


@pytest.mark.parametrize("n", [400, 50_000])
def test_the_bootstrap_gives_the_binomial_error(n):
    right = np.arange(n) < 0.8 * n
    error, _ = standard_errors(lambda at: [right[at].mean()], n, 0)
    assert error == pytest.approx((0.8 * 0.2 / n) ** 0.5, rel=0.15)


@pytest.mark.parametrize("classes", [0, 2, 3])
def test_trees_kept_as_arrays_predict_as_scikit_learn_does(classes, monkeypatch):
    x = np.random.default_rng(0).normal(size=(200, 3)).astype(np.float32)
    score = x[:, 0] * x[:, 1]
    objective, y = objective_of(t=np.digitize(score, [-0.1, 0.2][: classes - 1]) if classes else score)
    task = type("Rows", (), {"objective": objective, "table": staticmethod(lambda _, rows, __: x[rows])})
    trees, boosters, make = Trees(Settings(epochs=8)), [], Trees._booster
    monkeypatch.setattr(
        Trees, "_booster", lambda *arguments: boosters.append(make(*arguments)) or boosters[-1]
    )
    trees.fit(task, y, np.arange(0), y[:0], silent)
    expected = boosters[0].predict_proba(x) if classes else boosters[0].predict(x)[:, None]
    np.testing.assert_allclose(
        objective.activate(trees.outputs(task, np.arange(200), y)), expected, atol=1e-5
    )
    trees.nodes[0, 2] = len(trees.nodes)
    with pytest.raises(InputError, match="trees are damaged"):
        trees.run(x)


def test_many_rows_of_few_classes_have_torchs_loss_and_probabilities():
    objective, y = objective_of(t=["a", "b", "c", None] * 1000)
    outputs, known = torch.randn(4000, 3), y[:, 0].isfinite()
    expected = torch.nn.functional.cross_entropy(outputs[known], y[known, 0].long())
    torch.testing.assert_close(objective.loss(outputs, y), expected)
    torch.testing.assert_close(objective.activate(outputs), outputs.softmax(1))
