import shutil
from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse
from polars.testing import assert_frame_equal

import edgewise as ew
from edgewise import memory
from edgewise.tasks import sizing
from planted import planted

QUICK = {"epochs": 8, "lr": 0.05, "hidden": 16, "baselines": False}


@pytest.mark.parametrize(
    ("model", "batches"), [("sage", "sampled neighbours (fan-out 15,10)"), ("appnp", "random walks")]
)
def test_a_fit_samples_when_the_graph_does_not_fit_and_says_so(model, batches):
    graph = planted(n=600)
    whole, tight = (ew.NodePredictor("group", model, memory=m, **QUICK).fit(graph) for m in (None, "50kB"))
    assert "trained on the whole graph" in str(whole.report)
    assert batches in str(tight.report)
    assert tight.report.test["accuracy"] > 0.75
    again = ew.NodePredictor("group", **tight.report.settings).fit(graph)
    assert_frame_equal(again.predict(graph), tight.predict(graph))


@pytest.mark.parametrize(
    ("model", "memory", "batches"),
    [("sage", None, "all their neighbours"), ("sage", "50kB", "fan-out 15,10"), ("appnp", None, "walks")],
)
def test_a_batch_size_alone_gets_the_sampler_that_the_fit_needs(model, memory, batches):
    fit = ew.NodePredictor("group", model, memory=memory, batch_size=100, **QUICK | {"epochs": 1})
    about = fit.fit(planted()).report.about
    assert "batches of 100 " in about
    assert batches in about


def test_a_batch_is_as_large_as_its_own_nodes_and_edges_allow():
    model = ew.NodePredictor("group", "sage", memory="40MB", **QUICK | {"epochs": 1, "hidden": 64})
    assert model.fit(planted(n=30_000)).report.settings["batch_size"] == 256


def test_the_estimate_counts_kinds_and_features_of_edges():
    graph, settings = planted(), ew.Settings(model="sage", hidden=64, layers=2)
    described = graph.replace(structure=replace(graph.rows, features=np.ones((len(graph.rows), 16))))
    plain, *richer = (
        sizing.need(settings, sizing.Size.of(each, 2, 3), training=True)
        for each in (graph, graph.replace(directed=True), described)
    )
    assert min(richer) > 1.2 * plain


@pytest.mark.parametrize("sampler", ["neighbors", "clusters", "walks"])
def test_each_sampler_learns(sampler):
    model = ew.NodePredictor("group", "gcn", sampler=sampler, batch_size=64, **QUICK)
    assert model.fit(planted(n=600)).report.test["accuracy"] > 0.75


def test_the_reported_validation_score_is_exact_though_epochs_are_judged_on_samples():
    graph = planted().replace(splits=[split := ew.Split(*np.arange(240).reshape(3, -1))])
    model = ew.NodePredictor("group", "sage", memory="10kB", fanout=(1, 1), **QUICK).fit(graph)
    right = model.predict(graph)["prediction"] == graph.columns["group"]
    assert model.report.validation["accuracy"] == pytest.approx(right[split.validation].mean())


def test_predictions_do_not_depend_on_the_memory(tmp_path):
    graph = planted()
    ew.NodePredictor("group", "gat", heads=2, **QUICK).fit(graph).save(tmp_path / "m.ew")
    roomy, tight = ew.load(tmp_path / "m.ew"), ew.load(tmp_path / "m.ew", memory="1kB")
    assert_frame_equal(tight.predict(graph), roomy.predict(graph), abs_tol=1e-5)
    assert_frame_equal(tight.embed(graph), roomy.embed(graph), abs_tol=1e-5)


def test_auto_tries_models_that_can_be_sampled():
    report = ew.NodePredictor("group", memory="50kB", trials=2, epochs=5).fit(planted(n=900)).report
    assert report.graph_helped


def test_a_model_that_needs_the_whole_graph_says_how_much_that_takes():
    with pytest.raises(ew.InputError, match=r"about 0\.\d+ GB. Allow that with --memory"):
        ew.NodePredictor("group", "gcn", label_inputs=True, memory="10kB").fit(planted())


@pytest.mark.parametrize(("text", "size"), [("4", 4), ("4G", 4), ("500 MB", 0.5), ("1GiB", 2**30 / 1e9)])
def test_memory_takes_a_unit(text, size):
    assert ew.Settings(memory=text).memory == size


@pytest.mark.parametrize("value", ["lots", "-1", 4e9, 0])
def test_a_size_that_cannot_be_meant_is_refused(value):
    with pytest.raises(ew.InputError, match="memory must be"):
        ew.Settings(memory=value)


@pytest.mark.parametrize(
    "files",
    [
        {"memory.max": "9000", "memory.current": "7000", "memory.stat": "anon 4000\ninactive_file 3000"},
        {
            "memory/memory.limit_in_bytes": "9000",
            "memory/memory.usage_in_bytes": "7000",
            "memory/memory.stat": "total_rss 4000\ntotal_active_file 3000",
        },
    ],
)
def test_a_containers_limit_bounds_the_available_memory(tmp_path, files):
    (tmp_path / "memory").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text + "\n")
    assert memory.available(tmp_path) == 5000
    (tmp_path / next(iter(files))).write_text("max\n")
    assert memory.available(tmp_path) > 10**6


def test_the_limit_of_a_batch_job_above_the_processs_own_group_counts(tmp_path):
    for group, limit in ("job", "9000"), ("job/step", "max"):
        (tmp_path / group).mkdir()
        for name, text in ("max", limit), ("current", "7000"), ("stat", "anon 7000"):
            (tmp_path / group / f"memory.{name}").write_text(text + "\n")
    (tmp_path / "own").write_text("0::/job/step\n")
    assert memory.available(tmp_path, tmp_path / "own") == 2000


def test_working_data_that_the_disk_cannot_hold_is_refused():
    with pytest.raises(ew.InputError, match="TMPDIR"):
        memory.roomy((shutil.disk_usage("/").total, 1024))


@pytest.mark.parametrize(
    "members",
    [
        [{"model": "gcn", "norm": "batch"}],
        [{"model": "sage", "label_inputs": True}, {"model": "trees", "order": 1, "epochs": 2}],
        [{"model": "appnp"}],
    ],
)
def test_a_few_nodes_are_predicted_as_among_all(members):
    graph = planted(n=900)
    model = ew.NodePredictor("group", members=members, epochs=3, baselines=False).fit(graph)
    few = model.predict(graph, only=["n700", "n3", "n700"])
    assert_frame_equal(few, model.predict(graph)[[700, 3, 700]], abs_tol=1e-5)
    with pytest.raises(ew.InputError, match="no node 'n900'"):
        model.predict(graph, only=["n3", "n900"])


def test_known_labels_weigh_the_same_beside_a_few_rows_of_sparse_features():
    graph = planted(n=900)
    x = scipy.sparse.csr_array((np.ones(90), (np.arange(90), np.arange(90))), (900, 300))
    graph = graph.replace(x=x, columns=graph.columns.select("group"))
    model = ew.NodePredictor("group", "sage", label_inputs=True, **QUICK).fit(graph)
    assert_frame_equal(model.predict(graph, only="n3"), model.predict(graph)[3], abs_tol=1e-5)


def test_ids_may_come_between_commas_or_hold_one_or_name_a_node_of_each_type():
    ids = ["Lee, Ann", *(f"n{k % 120}" for k in range(1, 240))]
    graph = planted(ids=ids, types={"a": range(120), "b": range(120, 240)})
    model = ew.NodePredictor("group", "sage", **QUICK | {"epochs": 1}).fit(graph)
    for only, rows in (["Lee, Ann", "n5, n0,"], [0, 5, 125, 120]), ({"n0"}, [120]), ([], []):
        assert_frame_equal(model.predict(graph, only=only), model.predict(graph)[rows], abs_tol=1e-5)
    with pytest.raises(ew.InputError, match=r"no node 'x' to predict, nor 1 more .* like 'Lee, Ann'"):
        model.predict(graph, only="n1,x,y")
