import json

import numpy as np
import polars as pl
import pytest
import torch
from polars.testing import assert_frame_equal

import edgewise as ew
from edgewise.cli import main
from edgewise.errors import EdgewiseWarning
from edgewise.graph import EdgeTable
from edgewise.tasks import checkpoint
from edgewise.tasks.link import cold, ranking, trial
from planted import planted

QUICK = {"epochs": 4, "baselines": False}


def fit(graph, model="heuristics", **settings):
    return ew.LinkPredictor(model, **QUICK | settings).fit(graph)


def purchases(users=60, items=90, timed=True, seed=0):
    """Users and items are both numbered from 0, and each user favours a third of the items."""
    random = np.random.default_rng(seed)
    user = np.repeat(np.arange(users), 14)
    item = 3 * (items // 3 * random.random(len(user)) ** 2).astype(int) + user % 3
    table = pl.DataFrame({"user_id": user, "item_id": item})
    return table.with_columns(timestamp=random.permutation(len(user)) + 10**9) if timed else table


def shop(table, **options):
    return ew.read(table, bipartite=True, **options)


@pytest.fixture(scope="module")
def graph():
    return planted(classes=4, homophily=0.97, signal=2.0)


@pytest.fixture(scope="module")
def auto(graph):
    return fit(graph, "auto", trials=4, baselines=True)


@pytest.fixture(scope="module")
def recommender():
    return fit(shop(purchases()), "auto", trials=2, epochs=8, baselines=True)


def test_auto_finds_planted_groups_and_reports_beside_baselines(auto):
    report = auto.report
    assert report.test["roc_auc"] > 0.78 and report.uncertainty > 0 and "graph" in report.verdict
    assert list(report.baselines) == ["popularity", "Adamic-Adar", "no graph"]
    assert report.test["roc_auc"] > report.baselines["Adamic-Adar"]["roc_auc"]
    assert np.array(list(report.rows.values())) / sum(report.rows.values()) == pytest.approx(
        [0.85, 0.05, 0.1], abs=0.002
    )


@pytest.mark.parametrize("model", ["gae", "vgae", "ncn", "gat", "mlp", ew.nn.SAGE])
def test_each_network_learns_and_its_file_round_trips(graph, model, tmp_path):
    fitted = fit(graph, model, epochs=40 if model in ("gae", "vgae") else 3)
    assert fitted.report.test["roc_auc"] > 0.72
    fitted.save(tmp_path / "m.ew")
    loaded = ew.load(tmp_path / "m.ew", model if callable(model) else None)
    assert_frame_equal(loaded.predict(graph, top=2), fitted.predict(graph, top=2), check_exact=True)


def test_a_limit_in_trials_and_the_recorded_choice_repeat_exactly(graph, auto):
    again = fit(graph, "auto", trials=4, baselines=True), ew.LinkPredictor(**auto.report.settings).fit(graph)
    for model in again:
        assert_frame_equal(model.predict(graph, top=3), auto.predict(graph, top=3), check_exact=True)


@pytest.mark.parametrize("timed", [False, True])
def test_other_test_links_change_no_prediction(timed):
    def fitted(seed):
        """The last tenth of the pairs is for the test. Without features, positions come from the edges."""
        pairs = np.random.default_rng(0).permutation(np.transpose(np.triu_indices(60, 1)))
        pairs = np.r_[pairs[:360], np.random.default_rng(seed).permutation(pairs[360:])[:40]]
        parts = pl.DataFrame({"part": np.repeat(["train", "val", "test"], [340, 20, 40])})
        rows = EdgeTable(*pairs.T, 60, **{"time": np.arange(400)} if timed else {"columns": parts})
        return fit(ew.Graph(rows), "auto", trials=4, epochs=2), ew.Graph(rows.take(np.arange(360)))

    (one, known), (other, _) = fitted(1), fitted(2)
    assert one.report.validation == other.report.validation and one.report.test != other.report.test
    assert_frame_equal(one.predict(known), other.predict(known), check_exact=True)


@pytest.mark.parametrize("timed", [False, True])
def test_a_random_graph_with_repeated_and_reversed_rows_scores_at_chance(timed):
    random = np.random.default_rng(0)
    a, b = random.integers(300, size=(2, 2400))
    rows = EdgeTable(np.r_[a, b, a], np.r_[b, a, b], 300, time=random.random(7200) if timed else None)
    report = fit(ew.Graph(rows), "auto", trials=2, split="70/10/20").report
    assert report.test["roc_auc"] == pytest.approx(0.5, abs=0.06)
    assert report.test["hits@100"] == pytest.approx(100 / report.rows["test"], abs=0.08)


@pytest.mark.parametrize("users", [0, 300])
def test_a_node_that_only_a_held_out_row_names_does_not_betray_it(users):
    a, b = np.random.default_rng(0).integers(3000, size=(2, 3000))
    table = pl.DataFrame({"source": a % (users or 3000), "target": b})
    report = fit(ew.read(table, bipartite=bool(users)), split="70/10/20", baselines=True).report
    for scores in report.test, report.baselines["popularity"]:
        assert scores["roc_auc"] == pytest.approx(0.5, abs=0.06)
    assert not report.graph_helped
    assert any("recall only" in note for note in report.notes)


def test_newer_rows_alone_are_read_with_the_links_that_the_model_learned_from():
    table = purchases().sort("timestamp")
    model = fit(shop(table[:800]), "item-item", epochs=None, refit=True)
    owned = table.select(pl.col("user_id", "item_id").cast(pl.String))
    top = model.predict(shop(table[800:]), top=3)
    assert top.height == 3 * 60 and top.join(owned, owned.columns).is_empty()
    pairs = top.drop("score")
    assert_frame_equal(model.predict(shop(table), pairs=pairs), top)
    assert_frame_equal(model.predict(shop(table[800:]), pairs=pairs), top)


def test_top_gives_the_best_scored_pairs_that_are_no_links(graph, auto):
    every = [(a, b) for a in ("n0", "n7") for b in graph.ids if a != b]
    scored = auto.predict(graph, pairs=every)
    linked = set(zip(graph.ids[graph.edges.src.numpy()], graph.ids[graph.edges.dst.numpy()], strict=True))
    best = scored.filter(pl.Series([pair not in linked for pair in every])).sort("score", descending=True)
    top = auto.predict(graph, top=5)
    assert top.height == 5 * graph.n_nodes
    for node in "n0", "n7":
        assert_frame_equal(top.filter(src=node), best.filter(src=node).head(5), abs_tol=1e-4)


@pytest.mark.parametrize("model", ["popularity", "adamic-adar", "item-item", "gae", "ncn"])
def test_a_shortlist_keeps_the_best(graph, model, monkeypatch):
    graph = shop(purchases(items=300)) if model == "item-item" else graph
    fitted = fit(graph, model, epochs=3 if model in ("gae", "ncn") else None)
    exact = fitted.predict(graph, top=5)["score"].to_numpy()
    monkeypatch.setattr(ranking, "_FEW", 0)
    monkeypatch.setattr(ranking, "_SHORTLIST", 64 if model == "ncn" else 0)
    monkeypatch.setattr(ranking, "_CELLS", 0)
    same = np.isclose(fitted.predict(graph, top=5)["score"].to_numpy(), exact, atol=1e-5)
    assert same.mean() >= (0.95 if model == "ncn" else 1)


def test_recommendations_are_unseen_items_under_the_users_own_names(recommender):
    table = purchases()
    top = recommender.predict(table, top=10)
    assert top.columns == ["user_id", "item_id", "score"] and top.height == 600
    assert top.join(table, ["user_id", "item_id"]).is_empty()
    assert set(top["item_id"]) <= set(table["item_id"]) and set(top["user_id"]) == set(table["user_id"])
    assert (top["user_id"] % 3 == top["item_id"] % 3).mean() > 0.9
    assert recommender.predict(table, top=10**9).height == (
        60 * table["item_id"].n_unique() - table.n_unique(["user_id", "item_id"])
    )
    assert list(recommender.report.baselines) == ["popularity", "item-item"]
    assert recommender.report.metric == "recall@20" and recommender.report.graph_helped


def test_recall_is_that_of_the_recommendations_from_earlier_rows(recommender):
    table = purchases().sort("timestamp").unique(["user_id", "item_id"], keep="first", maintain_order=True)
    cut = table.height - recommender.report.rows["test"]
    items = pl.DataFrame({"item_id": table["item_id"].unique().sort()})
    top = recommender.predict(shop(table[:cut], nodes={"item": items}), top=20)
    found = table[cut:].join(top, ["user_id", "item_id"], "left")
    recall = found.group_by("user_id").agg(pl.col("score").is_not_null().mean())["score"].mean()
    assert recommender.report.test["recall@20"] == pytest.approx(recall, abs=0.01)


def test_a_new_user_gets_the_popular_items():
    table = purchases(timed=False)
    model = fit(shop(table), "gae")
    top = model.predict(shop(table, nodes={"user": pl.DataFrame({"user_id": range(61)})}), top=5)
    counts = dict(table.unique()["item_id"].value_counts().iter_rows())
    assert [counts[item] for item in top.filter(user_id=60)["item_id"]] == sorted(counts.values())[:-6:-1]
    with pytest.warns(EdgewiseWarning, match="'999'"):
        asked = model.predict(table, pairs=[(999, item) for item in top.filter(user_id=60)["item_id"]])
    assert asked["score"].to_list() == pytest.approx(top.filter(user_id=60)["score"].to_list())


def test_pairs_are_found_by_column_name_and_keep_their_order(recommender, tmp_path):
    table = purchases()
    top = recommender.predict(table, top=2).sample(30, seed=0, shuffle=True)
    top.select("item_id", "user_id").write_csv(tmp_path / "pairs.csv", separator=";")
    scored = recommender.predict(table, pairs=tmp_path / "pairs.csv")
    assert_frame_equal(scored, top.cast({"user_id": pl.String, "item_id": pl.String}), abs_tol=1e-5)


def test_shuffled_rows_predict_the_same(recommender):
    table = purchases()
    pairs = table.select("user_id", item_id=table["item_id"].reverse())
    shuffled = recommender.predict(table.sample(fraction=1.0, shuffle=True, seed=0), pairs=pairs)
    assert_frame_equal(shuffled, recommender.predict(table, pairs=pairs), abs_tol=1e-4)


def test_direction_is_learned():
    random = np.random.default_rng(0)
    rows = EdgeTable(random.integers(40, size=500), 40 + random.integers(40, size=500), 80)
    model = fit(graph := ew.Graph(rows, directed=True), "ncn", epochs=12)
    along, back = (model.predict(graph, pairs=np.c_[a : a + 40, b : b + 40]) for a, b in [(0, 40), (40, 0)])
    assert along["score"].mean() > 0.5 > 0.1 > back["score"].mean()


def test_evaluate_repeats_the_test_and_takes_the_later_rows_alone(graph, auto, recommender, tmp_path):
    assert auto.evaluate(graph).test == auto.report.test
    recommender.save(tmp_path / "m.ew")
    loaded, table = ew.load(tmp_path / "m.ew"), purchases().sort("timestamp")
    assert loaded.evaluate(table).test == recommender.report.test
    later = loaded.evaluate(table.tail(150))
    assert later.rows["test"] == recommender.report.rows["test"]
    assert later.test["recall@20"] == pytest.approx(recommender.report.test["recall@20"], abs=0.01)


def test_evaluate_splits_a_graph_of_other_nodes(graph, auto):
    other = planted(classes=4, homophily=0.97, signal=2.0, seed=1, ids=[f"m{k}" for k in range(240)])
    assert auto.evaluate(other).test["roc_auc"] > 0.72


def test_a_refitted_model_has_no_links_left_to_score(graph):
    model = fit(graph, refit=True, runs=2)
    assert len(model.report.runs) == 2 and model.report.runs[0] != model.report.runs[1]
    with pytest.raises(ew.InputError, match="learned from them all"):
        model.evaluate(graph)


def test_rows_between_other_types_only_carry_messages():
    friends = pl.DataFrame({"user_id": range(57), "friend": range(3, 60)})
    graph = ew.read(
        purchases(timed=False), edges=[friends], src="user=user_id", dst="item=item_id,user=friend"
    )
    model = fit(graph, "ncn")
    assert sum(model.report.rows.values()) == purchases(timed=False).n_unique()
    assert model.predict(graph, top=1).height == 60


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"model": "popularity"}, "no use for `epochs`"),
        ({"layers": 3}, "no use for `layers`"),
        ({"model": "auto", "label_inputs": True}, "no use for `label_inputs`"),
        ({"model": "item-item", "epochs": None}, "two types of node"),
        ({"model": "vgea"}, "Did you mean 'vgae'"),
        ({"split": "time"}, "no times to split by"),
        ({"split": "80/30/10"}, "add up to 100"),
    ],
)
def test_settings_that_do_not_apply_are_refused(graph, settings, message):
    with pytest.raises(ew.InputError, match=message):
        fit(graph, **settings)


def test_graphs_with_nothing_to_predict_are_refused():
    complete = ew.Graph(EdgeTable(*np.triu_indices(8, 1), 8))
    both = ew.Graph(
        EdgeTable(np.arange(16) // 4, 4 + np.arange(16) % 4, 8), types={"a": range(4), "b": range(4, 8)}
    )
    few = ew.Graph(EdgeTable(np.arange(3), np.arange(1, 4), 4))
    empty = ew.Graph(ew.Edges.from_pairs([], [], 4))
    cases = (complete, "only 0"), (both, "every item"), (few, "only 3 pairs"), (empty, "only 0 pairs")
    for graph, message in *cases, (ew.batch([few, few]), "within one graph"):
        with pytest.raises(ew.InputError, match=message):
            fit(graph)


def test_the_smallest_graph_fits():
    ring = ew.Graph(EdgeTable(np.arange(6), (np.arange(6) + 1) % 6, 6), torch.eye(6))
    assert fit(ring, "auto", trials=5, baselines=True).predict(ring).height == 6 * 3


def test_bad_requests_are_refused(recommender):
    table = purchases()
    for request, message in [
        ({"top": 0}, "at least 1"),
        ({"top": 2, "pairs": [(1, 2)]}, "not both"),
        ({"pairs": [("u1", "i1")]}, "Most ids"),
        ({"pairs": [(1, 2), (1, None)]}, "row 2.*blank"),
        ({"pairs": [(1, 2, 3)]}, "two ids"),
    ]:
        with pytest.raises(ew.InputError, match=message):
            recommender.predict(table, **request)
    with pytest.raises(ew.InputError, match="--time"):
        recommender.predict(table.drop("timestamp"))


def test_the_command(tmp_path, capsys):
    data, model, out = (str(tmp_path / name) for name in ("d.csv", "m.ew", "out.csv"))
    purchases().write_csv(data)
    assert (
        main(["fit", "link", data, "--model", "item-item", "--split", "70/10/20", "--json", "-o", model]) == 0
    )
    report = json.loads(capsys.readouterr().out)
    assert report["task"] == "link" and report["test"] == report["baselines"]["item-item"]
    assert report["test"].keys() == {"roc_auc", "average_precision", "hits@100", "recall@20"}
    assert main(["predict", model, data, "--top", "2", "-o", out]) == 0
    assert pl.read_csv(out).shape == (120, 3)
    assert main(["predict", model, data, "--pairs", out, "-o", out]) == 2
    assert main(["predict", model, data, "--pairs", data, "-o", out]) == 0
    assert pl.read_csv(out).height == 840
    assert main(["fit", "link", data, "--target", "item_id"]) == 2


@pytest.mark.parametrize("users", [0, 300])
def test_a_node_table_of_linked_nodes_alone_does_not_betray_the_held_out_links(users):
    random = np.random.default_rng(0)
    a, b = random.integers(6000, size=(2, 3000))
    used, ends = np.unique([a % users, users + b] if users else [a, b], return_inverse=True)
    types = {"user": range(users), "item": range(users, len(used))} if users else {}
    x = random.standard_normal((len(used), 3), np.float32)
    graph = ew.Graph(EdgeTable(*ends.reshape(2, -1), len(used)), x, types=types)
    report = fit(graph, split="70/10/20").report
    assert report.test["roc_auc"] == pytest.approx(0.5, abs=0.06)


def test_a_checkpoint_from_before_non_links_were_matched_is_validated_again(tmp_path, monkeypatch):
    random = np.random.default_rng(0)
    ends = 4 * random.integers(100, size=(2, 300)) + random.integers(4, size=300)
    used, ends = np.unique(ends, return_inverse=True)
    graph = ew.Graph(EdgeTable(*ends.reshape(2, -1), len(used)), np.eye(4, dtype=np.float32)[used % 4])
    monkeypatch.setattr(checkpoint, "INTERVAL", 0)
    settings = {"epochs": 1, "split": "70/20/10"}  # an autoencoder trains on the same pairs either way
    with monkeypatch.context() as older:
        older.setattr(cold, "matched", lambda view, non_links, *_: non_links)
        older.setattr(trial._Lesson, "state_dict", lambda self: {"epoch": torch.tensor(self.epoch)})
        fit(graph, "gae", **settings, checkpoints=tmp_path)
    assert any(tmp_path.iterdir())
    resumed, fresh = fit(graph, "gae", **settings, checkpoints=tmp_path), fit(graph, "gae", **settings)
    assert_frame_equal(resumed.predict(graph, top=1), fresh.predict(graph, top=1))


def test_a_spectral_layer_is_refused_with_the_reason(graph):
    with pytest.raises(ew.InputError, match=r"hides other links at each step. Use --model cheb"):
        fit(graph, "spectral")


@pytest.mark.parametrize("width", [50, 1000, 1013])
def test_the_highest_of_a_long_row_are_those_that_a_sort_finds(width):
    scores = torch.randn(40, width, generator=torch.Generator().manual_seed(0))
    scores[0, -1] = 9
    assert torch.equal(ranking.highest(scores, 4).sort().values, scores.topk(4).indices.sort().values)
