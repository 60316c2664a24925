import numpy as np
import polars as pl
import pytest
import torch
from polars.testing import assert_frame_equal

import edgewise as ew
from edgewise.graph import EdgeTable
from edgewise.studies.perturbation_report import Perturbed
from planted import in_thirds, planted, with_columns

QUICK = {"percent": [-100, 0, 100], "repeats": 3, "target": "group", "epochs": 25, "lr": 0.05}


@pytest.fixture(scope="module")
def whole():
    return ew.studies.perturb(planted(), workers=1, **QUICK)


def test_a_graph_that_helps_is_missed_once_it_is_gone(whole):
    means = dict(whole.results.group_by("percent").agg(pl.mean("accuracy")).rows())
    assert means[0] > means[-100] + 0.2
    assert whole.results.columns == ["dataset", "percent", "repeat", "accuracy", "epochs"]
    assert whole.results["epochs"].to_list() == [25] * 9
    assert "removing 100% of the edges costs" in whole.findings[0]


def test_two_processes_give_the_results_of_one(whole):
    assert_frame_equal(
        ew.studies.perturb(planted(), workers=2, **QUICK).results, whole.results, check_exact=True
    )


def test_an_interrupted_study_goes_on_unless_its_data_changed(whole, tmp_path):
    def study(graph, stop_after=None):
        seen = []

        def watch(doing, _):
            seen.append(doing)
            if len(seen) == stop_after:
                raise KeyboardInterrupt

        return ew.studies.perturb(graph, workers=1, output=tmp_path, progress=watch, **QUICK), seen

    with pytest.raises(KeyboardInterrupt):
        study(planted(), stop_after=4)
    with (tmp_path / "journal.jsonl").open("a") as journal:
        journal.write('\n["cut sho')
    resumed, seen = study(planted())
    assert seen[0] == "5 of 9 trainings"
    assert_frame_equal(pl.read_csv(tmp_path / "results.csv"), whole.results)
    assert resumed.findings == whole.findings
    with pytest.raises(KeyboardInterrupt):  # nothing would be left to train, were the data the same
        study(with_columns(planted(), a=-pl.col("a")), stop_after=1)


def test_a_name_stays_text_in_the_report(tmp_path):
    ew.studies.perturb({"<script>$\\x$": planted()}, [0], 1, target="group", epochs=1, output=tmp_path)
    assert "<script>" not in (tmp_path / "report.html").read_text("utf-8")
    assert (tmp_path / "figure.png").read_bytes().startswith(b"\x89PNG")


def test_the_curve_agrees_with_dgls(data):
    measured_in_dgl = {-100: 0.565, -40: 0.759, 0: 0.814, 80: 0.701}
    results = ew.studies.perturb(data / "planetoid" / "cora", list(measured_in_dgl), 2, workers=1).results
    assert dict(results.group_by("percent").agg(pl.mean("accuracy")).rows()) == pytest.approx(
        measured_in_dgl, abs=0.03
    )


@pytest.mark.parametrize(
    "arguments", [{"percent": [-120]}, {"repeats": 0}, {"percent": [1e9]}, {"percent": [0, 0.001, 50]}]
)
def test_an_impossible_study_is_refused_before_any_training(arguments):
    with pytest.raises(ew.InputError):
        ew.studies.perturb(planted(), **QUICK | arguments, progress=pytest.fail)


def test_a_folder_of_other_results_is_left_alone(tmp_path):
    (tmp_path / "results.csv").write_text("mine")
    with pytest.raises(ew.InputError, match="no study wrote"):
        ew.studies.perturb(planted(), output=tmp_path, **QUICK)
    assert (tmp_path / "results.csv").read_text() == "mine"


def test_uneven_classes_are_judged_by_ranking_and_a_giveaway_is_named():
    graph = with_columns(planted(), group=pl.col("group") == "red", copy=pl.col("group"))
    study = ew.studies.perturb(graph, [0], 1, target="group", epochs=2)
    assert study.results.columns[3:] == ["accuracy", "epochs", "roc_auc"]
    assert "'copy' alone gives" in study.findings[-1]


def by_level(study, column="accuracy"):
    return dict(study.results.group_by("percent").agg(pl.mean(column)).rows())


def test_a_change_at_test_time_starts_from_the_same_model(whole):
    study = ew.studies.perturb(planted(), test_only=True, workers=1, **QUICK)
    assert_frame_equal(study.results.filter(percent=0), whole.results.filter(percent=0))
    assert by_level(study)[-100] < by_level(study)[0] - 0.2


@pytest.mark.parametrize("change", ["rewire", "features"])
def test_other_changes_take_away_what_the_model_learns_from(change):
    graph = with_columns(planted(), part=["train", "validation", "test"] * 80)
    options = QUICK | {"percent": [0, 100], "repeats": 1}
    scores = by_level(ew.studies.perturb(graph, change=change, test_only=True, workers=1, **options))
    assert scores[100] < scores[0] - 0.2


def test_a_star_cannot_be_rewired_and_the_study_says_so():
    star = planted().replace(structure=EdgeTable(np.zeros(239, int), np.arange(1, 240), 240))
    study = ew.studies.perturb(star, [0, 50], 1, change="rewire", target="group", epochs=1, workers=1)
    assert "only 0% of the edges could be rewired" in study.findings[1]


class Parity(torch.nn.Module):
    """Attends three times as much to a neighbour whose number has the node's own parity."""

    def __init__(self, in_dim, out_dim):
        super().__init__()
        self.linear = torch.nn.Linear(in_dim, out_dim)

    def attention(self, x, edges):
        return edges, 1 + 2 * ((edges.src + edges.dst) % 2 == 0).float()

    def forward(self, x, edges):
        return edges.mean(self.linear(x))


def test_details_measure_attention_and_degrees():
    nodes = np.arange(240)  # original edges keep the parity, and half of the random ones do
    src, dst = np.append(nodes, nodes[:60]), np.append((nodes + 2) % 240, nodes[:60] + 60)
    graph = in_thirds(planted().replace(structure=EdgeTable(src, dst, 240)))
    options = {"target": "group", "epochs": 5, "workers": 1}
    study = ew.studies.perturb(graph, [0, 200], 2, detail=True, model=Parity, **options)
    assert by_level(study, "attention") == {0: None, 200: pytest.approx(2 / 3, abs=0.04)}
    assert study.results["converged"].is_between(1, 5).all()
    # The test nodes, 160 to 239, all have the lower of the two degrees.
    assert study.results["low_degree"].equals(study.results["accuracy"])
    assert study.results["high_degree"].is_null().all()


def findings_from(costs, noise=0.001):
    """Of five repeats that lose so many points at each level."""
    rows = [
        {"dataset": "d", "percent": level, "repeat": repeat, "epochs": 50, "converged": 50}
        | {"test": {"accuracy": 0.8 - cost / 100 + noise * (repeat - 2) * bool(level)}, "bands": [{}] * 3}
        for level, cost in sorted((costs | {0: 0}).items())
        for repeat in range(5)
    ]
    return " ".join(Perturbed(rows, "gcn", "edges", False, True)._findings(0))


def test_the_start_of_the_fall_is_given_in_levels_that_ran():
    found = findings_from({10: 0.5, 20: 2, 30: 1, 40: 3, 50: 4})
    assert "less than a point up to 10%, and more than a point from 40%." in found
    assert "more than a point from 100% (the least tried)." in findings_from({100: 14})
    assert "Give it more, to see when it converges" in found


@pytest.mark.parametrize("cost", [0.5, 5])
def test_noise_is_called_neither_a_cost_nor_harmless(cost):
    found = findings_from({50: cost}, noise=0.05)
    assert "has no clear effect" in found and "the runs do not show where" in found


def test_curves_that_cross_are_not_averaged():
    found = findings_from({-80: 15, -20: 1, 20: 4, 80: 12})
    assert "Adding clearly hurts more at 20%, and removing at 80%." in found


def test_a_rule_can_be_perturbed_and_one_repeat_is_doubted():
    study = ew.studies.perturb(planted(), [-100, 0], 1, target="group", model="propagation", workers=1)
    assert by_level(study)[-100] < by_level(study)[0] - 0.2
    assert "One repeat cannot tell an effect from chance" in study.findings[1]
