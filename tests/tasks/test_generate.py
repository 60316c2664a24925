import json
from pathlib import Path

import networkx as nx
import numpy as np
import polars as pl
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import edgewise as ew
from edgewise.cli import main
from edgewise.graph import EdgeTable
from edgewise.tasks.generate import mmd, write_samples
from edgewise.tasks.generate.growth import Growth
from edgewise.tasks.generate.lesson import RECIPE, Decisions, surprise
from edgewise.tasks.generate.network import Builder
from edgewise.tasks.generate.plain import Plain
from edgewise.tasks.generate.sampler import Sampler
from edgewise.tasks.generate.writing import sample_files

MOLECULES = Path(__file__).parents[2] / "examples" / "data" / "molecules.csv"
SMALL = {"hidden": 16, "layers": 2}
FLAGS = ["--hidden=16", "--layers=2", "--epochs=1"]


@pytest.fixture(scope="module", autouse=True)
def few_samples():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("edgewise.tasks.generate.plain._SAMPLES", 40)
        yield


def typed(networks):
    return Plain.read(ew.read(networks), None, None)


def stars(count):
    """A hub that owns or rents each of its leaves, which are cars and homes."""
    for k in range(count):
        star = nx.DiGraph()
        star.add_node(0, role="hub")
        for leaf in range(1, 3 + k % 4):
            star.add_node(leaf, role="car" if (k >> leaf) % 2 else "home")
            star.add_edge(0, leaf, relation="owns" if (k >> leaf) % 2 else "rents")
        yield star


def contents(graph):
    """Each node's and each edge's values, whatever their order."""
    rows, edges = graph.rows, graph.table("edge")
    kinds = edges.rows() if edges.width else [(rows.kinds[kind],) for kind in rows.kind]
    ends = np.column_stack([rows.src, rows.dst])
    ends = ends if graph.directed else np.sort(ends, 1)
    return graph.table("node")["role"].to_list(), set(zip(map(tuple, ends.tolist()), kinds, strict=True))


@settings(max_examples=15)
@given(
    st.lists(st.tuples(st.integers(0, 4), st.integers(0, 4), st.sampled_from("ab")), min_size=1),
    st.booleans(),
)
def test_types_loops_and_directions_survive_encoding(rows, directed):
    src, dst, kind = map(list, zip(*rows, strict=True))
    table = EdgeTable(src, dst, 6, columns=pl.DataFrame({"sort": kind}))
    graph = ew.Graph(table, columns={"role": list("xyxzzy")}, directed=directed, offsets=[0, 5, 6])
    found = Plain.read(graph, "role", "sort")
    assert contents(found.domain.to_graph(found.graphs, found.hashes)) == contents(graph)


@pytest.mark.parametrize("model", ["gine", "gcn"])
def test_one_pass_gives_the_likelihood_that_sampling_drew_from(model):
    """Sampling cannot see later decisions, so this shows that training sees none either."""
    mirror, drawn = np.array([0, 2, 1, 3]), []
    torch.manual_seed(0)
    net = Builder(ew.Settings(model=model, **RECIPE | SMALL), None, 3, mirror, 13).eval()

    class Recording(Sampler):
        def _drawn(self, logits, bars):
            made = super()._drawn(logits, bars)
            odds = logits.log_softmax(1)[np.arange(len(made)), made]
            drawn.append(
                odds[: 1 + next(iter(np.flatnonzero(made)), len(made))].sum()
            )  # the rest are redrawn
            return made

    with torch.no_grad():
        grown = Recording(net, np.array([[14, 2, 30]]), np.random.default_rng(0), None).run()
        replay = Growth(np.array([[14, 2, 30]]), 3, mirror)
        replay.kinds, replay.types, replay.degrees = grown.kinds, grown.types, grown.degrees
        assert float(surprise(net, Decisions.of(replay))) == pytest.approx(-float(sum(drawn)), rel=1e-4)


def test_growth_rebuilds_each_graph_and_keeps_its_distances():
    networks = [nx.gnm_random_graph(n, m, 0) for n, m in ((9, 12), (1, 0), (12, 9), (6, 15))]
    found = typed(networks)
    growth = Growth.towards(found.graphs, 1, found.domain.mirror, np.random.default_rng(0))
    made = Decisions.of(growth)
    assert np.count_nonzero(made.kinds) == 36 and not growth.lacking.any() and not growth.pieces.any()
    for network, kinds, near in zip(networks, growth.kinds, growth.near, strict=True):
        n = len(network)
        assert nx.is_isomorphic(rebuilt := nx.from_numpy_array(kinds[:n, :n]), network)
        assert (near[:n, :n] == (13 - nx.floyd_warshall_numpy(rebuilt)).clip(0)).all()


def test_structure_and_mmd_agree_with_networkx_and_scikit_learn():
    from sklearn.metrics.pairwise import rbf_kernel

    networks = [nx.gnm_random_graph(8, m, m) for m in (4, 15)]
    traits = mmd.structure(typed(networks).graphs)
    assert traits["degree"].tolist() == [d for each in networks for _, d in each.degree]
    assert np.allclose(traits["clustering"], [c for each in networks for c in nx.clustering(each).values()])
    assert np.allclose(traits["spectral"], np.concatenate([*map(nx.normalized_laplacian_spectrum, networks)]))
    x, y = np.random.default_rng(0).random((5, 1)), np.array([[0.0], [1], [3]])  # the median distance is 2
    xx, yy, xy = (rbf_kernel(a, b, gamma=1 / 8).mean() for a, b in ((x, x), (y, y), (x, y)))
    assert mmd.mmd(x, y) == pytest.approx(xx + yy - 2 * xy)


def test_two_communities_beat_erdos_renyi():
    odds = [[0.9, 0.03], [0.03, 0.9]]
    networks = [nx.Graph(nx.stochastic_block_model([6, 6], odds, seed=seed).edges) for seed in range(100)]
    report = ew.GraphGenerator(epochs=20, lr=0.02, **SMALL).fit(networks).report
    assert all(report.test[name] < value / 2 for name, value in report.baselines["Erdős-Rényi"].items())
    assert "on all three" in str(report)


@pytest.fixture(scope="module")
def of_stars():
    return ew.GraphGenerator(epochs=30, lr=0.02, baselines=False, **SMALL).fit(list(stars(40)))


def test_types_and_directions_are_learned(of_stars):
    roles, edges = contents(of_stars.sample(40))
    seen = [(roles[src], *kind, roles[dst]) for (src, dst), kind in edges]
    assert np.mean([each in (("hub", "owns", "car"), ("hub", "rents", "home")) for each in seen]) > 0.85


@pytest.mark.parametrize("name", ["folder", "new.parquet"])
def test_what_is_written_reads_back(of_stars, tmp_path, name):
    files = write_samples(samples := of_stars.sample(12), tmp_path / name)
    back = ew.read(tmp_path / name) if name == "folder" else ew.read(files[0], nodes=files[1])
    assert back.directed and back.offsets.tolist() == samples.offsets.tolist()
    assert contents(back) == contents(samples)


def test_samples_that_overlap_in_time_leave_each_other_alone(of_stars):
    """As those of two threads do. Here one is drawn in the middle of a step of the other."""
    alone, waiting = contents(of_stars.sample(3)), [1]

    def interrupt(*_):
        if waiting:
            of_stars.sample(5, seed=waiting.pop())

    with of_stars.net.layers.register_forward_pre_hook(interrupt):
        assert contents(of_stars.sample(3)) == alone
    assert not waiting


def test_a_model_file_and_a_seed_give_the_same_samples(of_stars, tmp_path):
    of_stars.save(tmp_path / "stars.ew")
    loaded = ew.load(tmp_path / "stars.ew")
    assert str(loaded.report) == str(of_stars.report)
    assert contents(loaded.sample(9)) == contents(of_stars.sample(9)) != contents(loaded.sample(9, seed=1))
    with pytest.raises(ew.InputError, match="learned from every graph"):
        loaded.evaluate([each for each in stars(40) if len(each) == 3])
    others = [each.reverse() for each in stars(2)]
    assert loaded.evaluate([*others, next(stars(1))]).rows == {"test": 2}
    with pytest.raises(ew.InputError, match="makes directed graphs"):
        loaded.evaluate(ew.read([each.to_undirected() for each in others]))


def test_evaluate_never_takes_a_training_graph_for_a_new_one(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    pl.DataFrame({"case": np.arange(12).repeat(2), "from": [0, 1] * 12, "to": [1, 2] * 12}).with_columns(
        timestamp=pl.date(2020, 1, 1 + pl.col("case"))
    ).write_csv("cases.csv")
    nodes = pl.DataFrame({"case": np.arange(12).repeat(3), "id": [0, 1, 2] * 12, "role": list("abb") * 12})
    nodes.write_csv("nodes.csv")
    nodes.with_columns(team=pl.Series(list("xxy") * 12)).write_csv("more.csv")
    graphs = ew.read("cases.csv", nodes="nodes.csv", graph_id="case")
    (model := ew.GraphGenerator(node_type=["role"], epochs=1, **SMALL).fit(graphs)).save("cases.ew")
    assert "Not generated: edge times." in model.report.notes
    model.node_type = None
    model.save("default.ew")
    for arguments, message in [
        (["cases.ew", "cases.csv", "--nodes=nodes.csv"], "learned from every graph"),
        (["default.ew", "cases.csv", "--nodes=more.csv"], "learned from every graph"),
        (["default.ew", "cases.csv"], "with --nodes"),
    ]:
        assert main(["evaluate", *arguments]) == 2
        assert message in capsys.readouterr().err


def test_graphs_without_columns_are_read():
    bare = ew.Graph(EdgeTable([0, 2, 3], [1, 3, 4], 5), offsets=[0, 2, 2, 5])
    assert Plain.read(bare, None, None).graphs.outlines.tolist() == [[2, 1, 1], [3, 1, 2]]


def test_molecules_are_valid_whole_and_counted_as_rdkit_counts(tmp_path, monkeypatch, capsys):
    Chem = pytest.importorskip("rdkit.Chem")
    monkeypatch.setattr("edgewise.tasks.generate.molecules.SAMPLES", 60)
    monkeypatch.chdir(tmp_path)
    assert (
        main(["generate", str(MOLECULES), "-o", "new.csv", "--count=40", "--json", "--save=m.ew", *FLAGS])
        == 0
    )
    report, new = json.loads(capsys.readouterr().out), pl.read_csv("new.csv")
    assert report["test"]["validity"] == 1 > report["test"]["validity_unmasked"]
    known = {Chem.CanonSmiles(text, useChiral=0) for text in pl.read_csv(MOLECULES)["smiles"]}
    assert new["novel"].to_list() == [Chem.CanonSmiles(text) not in known for text in new["smiles"]]
    assert set(np.diff(ew.read("new.csv").offsets)) <= set(np.diff(ew.read(MOLECULES).offsets))
    assert main(["generate", "--from=m.ew", "-o", "again.smi", "--count=40"]) == 0
    assert ew.read("again.smi").table("graph").to_series().to_list() == new["smiles"].to_list()


def test_molecules_survive_encoding():
    Chem = pytest.importorskip("rdkit.Chem")
    from edgewise.tasks.generate.molecules import Molecules

    texts = ["c1cc[nH]c1", "C[N+](C)(C)C.[Cl-]", "O=N(=O)c1ccc2ccccc2c1", "C[C@H](N)C#N", "CS(=O)(=O)O", "C"]
    again = ["N1C=CC=C1", "[CH4:1]", "[2H]C", "[13CH3][C@@H]([NH2:7])C#N"]
    found = Molecules.read(ew.read(pl.DataFrame({"smiles": texts + again})), None, None)
    assert found.domain.smiles(found.graphs) == [Chem.CanonSmiles(text, useChiral=0) for text in texts]


def test_the_command_draws_and_refuses(of_stars, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    of_stars.save("stars.ew")
    assert main(["generate", "--from=stars.ew", "-o", "new", "--count=3", "--picture=new.svg"]) == 0
    assert "role: hub" in (tmp_path / "new.svg").read_text("utf-8")
    (tmp_path / "one.csv").write_text("src,dst\na,b\n")
    for arguments, message in [
        (["one.csv"], "is one graph"),
        (["new"], "needs 10"),
        (["new", "--node-type=rol"], "Did you mean 'role'"),
        (["new", "--norm=batch"], "ones after it"),
        (["new", "--model=cheb"], "cannot use 'cheb'"),
        (["new", "--virtual-node"], "no use for `virtual_node`"),
        (["new", "--count=0"], "from 1 to"),
        (["new", "--from=stars.ew"], "trains nothing"),
    ]:
        assert main(["generate", "-o", "out", *arguments]) == 2
        assert message in capsys.readouterr().err
    assert main(["generate", "new", "-o", "new"]) == 2
    assert "edges.csv exists" in capsys.readouterr().err
    with pytest.raises(ew.InputError, match="Graph 2 of graph has 1,001 nodes"):
        ew.GraphGenerator().fit([nx.path_graph(3), nx.path_graph(1001)])


def test_a_folders_own_tables_are_never_replaced(tmp_path):
    (tmp_path / "nodes.csv").write_text("mine")
    with pytest.raises(ew.InputError, match=r"nodes\.csv exists"):
        sample_files(tmp_path, molecules=False)
