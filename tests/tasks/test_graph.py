import json
from collections import Counter
from pathlib import Path

import networkx as nx
import numpy as np
import polars as pl
import pytest
import torch

import edgewise as ew
from edgewise.cli import main
from edgewise.graph import EdgeTable, Split, select
from edgewise.tasks.graphs import molecules

SAMPLES = Path(__file__).parents[2] / "examples/data"
QUICK = {"epochs": 8, "layers": 2, "baselines": False}


def shapes(count=90, seed=0):
    """Rings and paths with random colours. Only the edges tell them apart."""
    random, graphs = np.random.default_rng(seed), []
    ring = random.permutation(count) % 2
    for closed in ring:
        n = int(random.integers(5, 9))
        src = np.arange(n - 1 + closed)
        graphs.append(
            ew.Graph(EdgeTable(src, (src + 1) % n, n), columns={"colour": random.choice([*"rgb"], n)})
        )
    table = {"shape": np.where(ring, "ring", "path"), "noise": random.normal(size=count)}
    return ew.batch(graphs).replace(graph_columns=table, level="graph", target="shape")


@pytest.fixture(scope="module")
def compounds():
    pytest.importorskip("rdkit")
    return pl.read_csv(SAMPLES / "molecules.csv")


def test_structure_is_learned_and_the_baseline_has_none(tmp_path):
    graph = shapes(200)
    model = ew.GraphPredictor(model="gin", epochs=20, layers=2, split="60/10/30").fit(graph)
    report, predictions = model.report, model.predict(graph)
    assert report.test["accuracy"] > 0.95 and report.baselines["no graph"]["accuracy"] < 0.7
    assert report.graph_helped and report.notes[-1].endswith("names them: noise.")
    assert predictions.columns == ["graph_number", "prediction", "probability_path", "probability_ring"]
    model.save(tmp_path / "model.ew")
    loaded = ew.load(tmp_path / "model.ew")
    assert loaded.predict(graph).equals(predictions) and loaded.embed(graph).shape == (200, 65)
    assert loaded.evaluate(graph).test == pytest.approx(report.test)
    alone = loaded.predict(select(graph, [7]).replace(offsets=None))
    assert alone["probability_ring"][0] == pytest.approx(predictions["probability_ring"][7], abs=1e-5)


def test_auto_never_sees_a_test_label_and_its_choice_repeats(tmp_path):
    graph = shapes().replace(splits=[Split(*np.split(np.arange(90), [50, 70]))])
    model = ew.GraphPredictor(trials=3, **QUICK).fit(graph)
    table = graph.graph_columns
    mixed = graph.replace(graph_columns=pl.concat([table[:70], table[70:].reverse()]))
    model.save(tmp_path / "model.ew")
    for other in (
        ew.GraphPredictor(trials=3, **QUICK).fit(mixed),
        ew.GraphPredictor(**model.report.settings).fit(graph),
        ew.load(tmp_path / "model.ew"),
    ):
        assert other.predict(graph).equals(model.predict(graph))


def test_random_labels_score_at_chance_on_untouched_folds():
    graph = shapes(300)
    graph = graph.replace(graph_columns=graph.graph_columns.sample(fraction=1, shuffle=True, seed=1))
    report = ew.GraphPredictor(model="wl", folds=3, baselines=False).fit(graph).report
    assert len(report.runs) == 3 and report.rows["test"] == 100 and abs(report.test["accuracy"] - 0.5) < 0.09


def test_subtree_features_give_the_optimal_assignment_kernel():
    graph = shapes(12)
    model = ew.GraphPredictor(model="wl", order=2, baselines=False).fit(graph)
    owners, tokens = model.ensemble.members[0].models[0]._tokens(model.schema.apply(graph), np.arange(12))
    network = nx.Graph(zip(graph.rows.src, graph.rows.dst, strict=True))
    nx.set_node_attributes(network, dict(enumerate(graph.columns["colour"])), "colour")
    hashes = nx.weisfeiler_lehman_subgraph_hashes(network, None, "colour", 2, include_initial_labels=True)
    bags = [Counter(h for i in range(*graph.offsets[g : g + 2]) for h in hashes[i]) for g in range(12)]
    for a, b in np.ndindex(12, 12):
        assert len(set(tokens[owners == a]) & set(tokens[owners == b])) == (bags[a] & bags[b]).total()


@pytest.mark.parametrize("options", [{"model": "wl"}, {"model": "gcn", "readout": "attention"} | QUICK])
def test_several_targets_with_blanks(options):
    graph, blank = shapes(), np.random.default_rng(0).random((2, 90)) < 0.3
    table = graph.graph_columns.with_columns(size=np.diff(graph.offsets) + 0.5)
    table = table.with_columns(
        table[n].set(pl.Series(b), None) for n, b in zip(("shape", "size"), blank, strict=True)
    )
    graph = graph.replace(graph_columns=table)
    model = ew.GraphPredictor("shape,size", **{"baselines": False} | options).fit(graph)
    assert sum(model.report.rows.values()) == np.count_nonzero(~blank.all(0))
    assert {"accuracy", "rmse"} <= set(model.report.test)
    assert model.predict(graph).select("prediction_shape", "prediction_size").drop_nulls().height == 90


def test_tables_with_a_label_on_every_node_do_not_leak_it():
    graph, random = shapes(), np.random.default_rng(0)
    owner = np.repeat(np.arange(90), np.diff(graph.offsets))
    name = np.char.add("g", owner.astype(str))
    nodes = graph.columns.with_columns(id=np.arange(len(owner)), graph=name, label=random.random(90)[owner])
    edges = pl.DataFrame({"graph": name[graph.rows.src], "src": graph.rows.src, "dst": graph.rows.dst})
    read = ew.read(edges, nodes=nodes, graph_id="graph")
    model = ew.GraphPredictor("label", "trees", order=1, baselines=False).fit(read)
    assert model.schema.features == ("colour",) and model.report.test["r2"] < 0.5
    assert set(model.predict(read)["graph"]) == set(name)


def test_a_molecules_other_columns_are_features_only_when_named(compounds):
    table = compounds.with_columns(guess=pl.col("solubility") + 0.1)
    plain, with_guess = (ew.GraphPredictor("solubility", "gine", **QUICK).fit(t) for t in (compounds, table))
    assert plain.predict(compounds).equals(with_guess.predict(compounds.select("smiles")))
    with pytest.warns(UserWarning, match="'guess' alone gives"):
        told = ew.GraphPredictor("solubility", "trees", graph_features="guess", baselines=False).fit(table)
    assert told.report.test["r2"] > 0.9
    with pytest.raises(ew.InputError, match="no graph column 'guess'"):
        told.predict(compounds)
    with pytest.raises(ew.InputError, match="is a target"):
        ew.GraphPredictor("solubility", graph_features="solubility").fit(table)


def test_evaluate_knows_learned_molecules_in_any_order_and_spelling(compounds):
    from rdkit import Chem

    model = ew.GraphPredictor("solubility", "wl", baselines=False).fit(compounds[:100])
    spelled = [Chem.MolToRandomSmilesVect(Chem.MolFromSmiles(text), 1, 1)[0] for text in compounds["smiles"]]
    assert model.evaluate(compounds.with_columns(smiles=pl.Series(spelled)).reverse()).rows == {"test": 70}


def test_a_repeated_row_of_molecules_is_not_on_both_sides_of_the_split(compounds):
    doubled = pl.concat([compounds, compounds])
    once, twice = (
        ew.GraphPredictor("solubility", "wl", baselines=False).fit(t) for t in (compounds, doubled)
    )
    assert twice.report.rows == once.report.rows and twice.report.test == pytest.approx(
        once.report.test, 0.01
    )
    assert twice.evaluate(doubled).rows == {"test": 16} and twice.predict(doubled).height == 320


def test_no_scaffold_is_on_both_sides_of_a_split(compounds):
    from rdkit.Chem.Scaffolds.MurckoScaffold import MurckoScaffoldSmiles

    ranks = molecules.scaffold_ranks(ew.read(compounds))
    scaffolds = [MurckoScaffoldSmiles(text) for text in compounds["smiles"]]
    assert len(set(zip(ranks, scaffolds, strict=True))) == len(set(ranks)) == len(set(scaffolds))
    assert (np.diff(np.bincount(ranks)) <= 0).all()
    model = ew.GraphPredictor("solubility", "constant", split="scaffold", baselines=False)
    assert "by scaffold" in model.fit(compounds).report.about


def test_an_invalid_molecule_is_an_error_or_a_blank_row_with_its_reason(
    compounds, tmp_path, capsys, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    broken = compounds.with_columns(compounds["smiles"].clone().scatter(4, "C1CC")).rename({"smiles": "mol"})
    broken.write_csv("all.csv")
    broken[3:6].write_csv("three.csv")
    fit = [
        "fit",
        "graph",
        "all.csv",
        "--smiles",
        "mol",
        "--target",
        "solubility",
        "--model",
        "wl",
        "-o",
        "m.ew",
    ]
    assert main(fit) == 2 and "line 6" in capsys.readouterr().err
    assert main([*fit, "--skip-invalid", "--json", "--no-baselines", "--id", "compound"]) == 0
    assert sum(json.loads(capsys.readouterr().out)["rows"].values()) == 159
    assert main(["predict", "m.ew", "three.csv", "-o", "out.csv"]) == 2
    assert main(["predict", "m.ew", "three.csv", "-o", "out.csv", "--skip-invalid"]) == 0
    out = pl.read_csv("out.csv")
    assert out.columns == ["compound", "prediction", "invalid"] and "does not parse" in out["invalid"][1]
    assert out["prediction"].is_null().to_list() == out["invalid"].is_not_null().to_list() == [0, 1, 0]


def test_empty_and_featureless_graphs_get_finite_predictions():
    graph = shapes(30).replace(columns=None)
    table = pl.concat([graph.graph_columns, graph.graph_columns[:2]])
    graph = graph.replace(offsets=[0, *graph.offsets, graph.n_nodes], graph_columns=table)
    predictions = ew.GraphPredictor(trials=4, epochs=2).fit(graph).predict(graph)
    assert predictions.height == 32 and predictions["probability_ring"].is_finite().all()


def test_what_cannot_be_used_is_refused():
    for options, graph, cause in [
        ({}, ew.Graph(ew.Edges.from_pairs([0], [1], 2), torch.ones(2, 1)), "is one graph"),
        ({"split": "scaffold"}, shapes(), "needs a table of SMILES"),
        ({"label_inputs": True}, shapes(), "no use for `label_inputs`"),
        ({"model": "wl", "hidden": 8}, shapes(), "no use for `hidden`"),
    ]:
        with pytest.raises(ew.InputError, match=cause):
            ew.GraphPredictor(baselines=False, **options).fit(graph)


def test_a_published_split_is_used(data):
    report = ew.GraphPredictor(model="wl", order=1, baselines=False).fit(data / "ogb/ogbg_molbace").report
    assert report.rows == {"train": 1210, "validation": 151, "test": 152} and report.test["roc_auc"] > 0.7
