import sys
from collections import Counter

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import edgewise as ew
from edgewise.errors import MissingExtraError
from edgewise.graph import select

Chem = pytest.importorskip("rdkit.Chem")


def molecules(*smiles, **options):
    return ew.read(pl.DataFrame({"smiles": smiles}), **options)


def test_atoms_and_bonds_of_acetate_and_benzene():
    graph = molecules("CC(=O)[O-]", "c1ccccc1 ")
    acetate, benzene = select(graph, 0), select(graph, 1)
    assert acetate.columns.select("element", "hydrogens", "charge").rows() == [
        ("C", "3", "0"),
        ("C", "0", "0"),
        ("O", "0", "0"),
        ("O", "0", "-1"),
    ]
    bonds = zip(acetate.rows.src, acetate.rows.dst, acetate.rows.columns["bond"], strict=True)
    assert list(bonds) == [(0, 1, "single"), (1, 2, "double"), (1, 3, "single")]
    assert benzene.columns["aromatic"].all() and benzene.rows.columns["bond"].to_list() == ["aromatic"] * 6


@pytest.mark.parametrize("smiles", ["N[C@@H](C)C(=O)O", "C/C=C/c1ccccc1", "[H]OC([H])=O", "[Na+].[Cl-]"])
def test_every_spelling_of_a_molecule_has_the_same_features(smiles):
    graph = molecules(smiles, *Chem.MolToRandomSmilesVect(Chem.MolFromSmiles(smiles), 5, randomSeed=1))
    each = [select(graph, number) for number in range(6)]
    found = [(Counter(one.columns.rows()), Counter(one.table("edge").rows())) for one in each]
    assert found == found[:1] * 6


def test_mirror_images_differ():
    graph = molecules("N[C@@H](C)C(=O)O", "N[C@H](C)C(=O)O")
    assert graph.columns["chirality"].gather([1, 7]).to_list() == ["S", "R"]


@pytest.mark.parametrize(
    "bad", ["C1CC", "not a molecule", "C C", "c1cccc1", "C(C)(C)(C)(C)C", "CCé", "", "C" * 4001]
)
def test_a_bad_smiles_names_its_line_or_is_skipped(tmp_path, bad):
    path = tmp_path / "m.csv"
    path.write_text(f"name,SMILES,y\na,CCO,1\n\nb,{bad},2\nc,N,3\n", "utf-8")
    with pytest.raises(ew.InputError, match=r"m\.csv, line 4.*--skip-invalid"):
        ew.read(path)
    graph = ew.read(path, skip_invalid=True)
    assert graph.offsets.tolist() == [0, 3, 3, 4]
    assert graph.graph_columns["invalid"].is_not_null().to_list() == [False, True, False]
    assert graph.graph_columns["y"].to_list() == [1, 2, 3]


def test_an_unusual_valence_is_kept_and_noted():
    graph = molecules("CN(C)(C)C")
    assert graph.n_nodes == 5 and any("unusual valence" in note for note in graph.notes)


@given(st.text("CNOcn()[]=#@+-123%./\\H* ", max_size=14) | st.text(max_size=5))
def test_any_text_is_a_molecule_or_has_a_reason(text):
    graph = molecules("C", text, skip_invalid=True)
    assert (graph.n_nodes == 1) == ("invalid" in graph.graph_columns)


@pytest.mark.parametrize("name", ["m.csv", "m.csv.gz", "m.parquet", "m.jsonl", "m.xlsx"])
def test_any_table_format_is_recognised(tmp_path, name):
    ew.io.write_table(pl.DataFrame({"canonical_smiles": ["CCO", "C"], "label": [1, 0]}), tmp_path / name)
    graph = ew.read(tmp_path / name)
    assert (graph.offsets.tolist(), graph.y.tolist()) == ([0, 3, 4], [1, 0])


def test_pairs_of_molecules_are_an_edge_table():
    assert ew.read(pl.DataFrame({"smiles_1": ["CC", "CO"], "smiles_2": ["CO", "CN"]})).n_nodes == 3


def test_esol_agrees_with_the_copy_of_ogb(data):
    def bonded(graph, elements):
        ends = zip(graph.rows.src, graph.rows.dst, strict=True)
        return Counter(tuple(sorted((elements[src], elements[dst]))) for src, dst in ends)

    ours, theirs = ew.read(data / "moleculenet/esol"), ew.read(data / "ogb/ogbg_molesol")
    symbols = [Chem.GetPeriodicTable().GetElementSymbol(int(n) + 1) for n in theirs.columns["node_feature_1"]]
    assert bonded(ours, ours.columns["element"].to_list()) == bonded(theirs, symbols)


def test_labels_of_bbbp(data):
    assert ew.read(data / "moleculenet/bbbp").graph_columns["p_np"].sum() == 1567


def test_without_rdkit_the_install_command_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "rdkit", None)
    monkeypatch.delitem(sys.modules, "edgewise.io.domains.chemistry", raising=False)
    monkeypatch.delattr("edgewise.io.domains.chemistry", raising=False)
    with pytest.raises(MissingExtraError, match=r"pip install.*chem"):
        molecules("C")


@pytest.mark.parametrize("header", ["", "SMILES Name\n"])
def test_a_smi_file_has_a_molecule_on_each_line(tmp_path, header):
    (tmp_path / "few.smi").write_text(f"{header}CCO ethanol\nc1ccccc1 benzene\nC methane\n")
    assert list(ew.read(tmp_path / "few.smi").offsets) == [0, 3, 9, 10]
