"""Molecules, through RDKit. An atom is an element and a charge, and hydrogens fill what valence is left."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from scipy.stats import wasserstein_distance

from edgewise.errors import InputError
from edgewise.graph import Graph
from edgewise.io import read
from edgewise.io.domains import chemistry
from edgewise.io.domains.chemistry import Chem, rdBase
from edgewise.tasks.generate.domain import (
    Collection,
    Columns,
    Domain,
    Draw,
    Exam,
    Marks,
    Traits,
    affordable,
    digests,
    variety,
)
from edgewise.tasks.generate.sampler import Valence
from edgewise.tasks.generate.typed import MOST_TYPES, Array, TypedGraphs
from edgewise.tasks.report import Scores
from edgewise.wording import count

UNTRAINED, HELD_OUT = "untrained", "held-out molecules"
SAMPLES = 1000
_BONDS = {1: Chem.BondType.SINGLE, 2: Chem.BondType.DOUBLE, 3: Chem.BondType.TRIPLE}
_ORDERS = {bond: order for order, bond in _BONDS.items()}
_LARGE_RING = 8


@dataclass
class Molecules(Domain):
    """Only a bond's order is written. The rest of its kind lets the model plan a ring from its first bond.

    Attributes:
        atoms: The atomic number and charge of each type, and the highest valence that it was seen with.
        bonds: The order of each kind, the size of its smallest ring, and whether it is aromatic.
    """

    atoms: list[list[int]]
    bonds: list[list[int]]
    noun = "molecule"

    @property
    def valence(self) -> Valence:
        return Valence(np.array([0, *(bond[0] for bond in self.bonds)]), np.array(self.atoms)[:, 2])

    @classmethod
    def read(cls, graph: Graph, node_type: Columns, edge_type: Columns) -> Collection:
        if node_type or edge_type:
            raise InputError(
                "The types of a molecule are its atoms and bonds. Leave out --node-type and --edge-type."
            )
        rows: dict[str, int] = {}
        atoms: list[tuple[int, int]] = []
        bonds, sizes, unusable = [], [], 0
        for row, text in enumerate(graph.table("graph")[graph.reading["smiles"]]):
            if (molecule := _usable(text)) is None:
                unusable += 1
            elif rows.setdefault(_smiles(molecule), row) == row:
                bonds += _bonds(molecule, len(atoms))
                each = map(molecule.GetAtomWithIdx, range(molecule.GetNumAtoms()))
                atoms += [(atom.GetAtomicNum(), atom.GetFormalCharge()) for atom in each]
                sizes.append(molecule.GetNumAtoms())
        if not bonds:
            raise InputError(f"{graph.name} has no usable molecule with a bond to learn from.")
        (types, of_atom), table = np.unique(atoms, axis=0, return_inverse=True), np.array(bonds)
        if len(types) > MOST_TYPES:
            raise InputError(
                f"There are {len(types)} pairs of element and charge, and the limit is {MOST_TYPES}."
            )
        kinds, of_bond = np.unique(table[:, 2:], axis=0, return_inverse=True)
        most = np.zeros(len(types), int)
        used = np.bincount(table[:, :2].ravel(), table[:, 2].repeat(2), len(atoms))
        np.maximum.at(most, of_atom.ravel(), used.astype(int))
        domain = cls(np.column_stack([types, most]).tolist(), kinds.tolist())
        joined = table[:, 0], table[:, 1], of_bond.ravel() + 1
        graphs = TypedGraphs.of(np.array(sizes), of_atom.ravel(), *joined, domain.mirror)
        left_out = {
            "that repeat a molecule, stereochemistry aside": graph.n_graphs - len(rows) - unusable,
            "that do not parse, or have an unusual valence or bond": unusable,
        }
        notes = [f"Rows {which} ({count:,}) are left out." for which, count in left_out.items() if count]
        return Collection(domain, graphs, np.array(list(rows.values())), digests(rows), notes)

    @property
    def n_types(self) -> int:
        return len(self.atoms)

    @property
    def mirror(self) -> Array:
        return np.arange(len(self.bonds) + 1)

    def smiles(self, graphs: TypedGraphs) -> list[str | None]:
        """Each graph's SMILES with every fragment, or None unless RDKit accepts it and reads it back."""
        with rdBase.BlockLogs():
            texts = [each and _smiles(each) for each in self._built(graphs)]
            return [text if text and Chem.MolFromSmiles(text) else None for text in texts]

    def valid(self, graphs: TypedGraphs) -> Array:
        return np.array([text is not None for text in self.smiles(graphs)])

    def to_graph(self, graphs: TypedGraphs, known: Array) -> Graph:
        smiles = self.smiles(graphs)
        table = pl.DataFrame({"smiles": smiles, "novel": ~np.isin(digests(smiles), known)})
        return read(table).replace(name="samples", notes=())

    def traits(self, graphs: TypedGraphs) -> Traits:
        from rdkit.Chem import rdMolDescriptors as describe

        properties: dict[str, Any] = {
            "atoms": Chem.Mol.GetNumAtoms,
            "weight": describe.CalcExactMolWt,
            "logp": lambda molecule: describe.CalcCrippenDescriptors(molecule)[0],
            "polar_area": describe.CalcTPSA,
            "rings": describe.CalcNumRings,
            "aromatic_rings": describe.CalcNumAromaticRings,
            "largest_ring": lambda molecule: max(map(len, molecule.GetRingInfo().AtomRings()), default=0),
            "fragments": lambda molecule: len(Chem.GetMolFrags(molecule)),
        }
        with rdBase.BlockLogs():
            built = list(filter(None, self._built(graphs)))
        return {name: np.array(list(map(value, built)), float) for name, value in properties.items()}

    def mark(self, exam: Exam) -> Marks:
        outlines = exam.random.choice(exam.outlines, affordable(exam.outlines, SAMPLES))

        def scored(draw: Draw, outlines: Array) -> tuple[Scores, Traits]:
            samples = draw(outlines, self.valence)
            smiles, traits = list(filter(None, self.smiles(samples))), self.traits(samples)
            unmasked = float(self.valid(draw(outlines, None)).mean())
            rates = {"validity": len(smiles) / len(outlines), "validity_unmasked": unmasked}
            return rates | variety(digests(smiles), exam.known) | _overall(traits, exam.training), traits

        (test, traits), baselines = scored(exam.draw, outlines), {}
        if exam.baselines and exam.untrained:
            baselines[UNTRAINED] = scored(exam.untrained, outlines[: SAMPLES // 10])[0]
        if exam.baselines:
            baselines[HELD_OUT] = _overall(exam.held_out, exam.training)
        properties = {
            name: _summary("samples", traits[name])
            | _summary("training", values)
            | {"distance": _distance(traits[name], values)}
            for name, values in exam.training.items()
            if len(traits[name])
        }
        verdict = (
            f"The rates are of {count(len(outlines), 'sample')}, with no repair and no fragment dropped.\n"
            "The valence mask alone makes them valid, so judge by the rate without it, and by the distances."
        )
        return Marks("validity", test, baselines, properties, verdict)

    def _built(self, graphs: TypedGraphs) -> Iterator[Any]:
        i, j, kind = graphs.pairs()
        starts = np.searchsorted(i, graphs.offsets)
        for k, first in enumerate(graphs.offsets[:-1]):
            molecule, own = Chem.RWMol(), slice(*starts[k : k + 2])
            for number, charge, _ in (
                self.atoms[each] for each in graphs.types[first : graphs.offsets[k + 1]]
            ):
                molecule.GetAtomWithIdx(molecule.AddAtom(Chem.Atom(number))).SetFormalCharge(charge)
            for a, b, each in np.column_stack([i[own] - first, j[own] - first, kind[own]]).tolist():
                molecule.AddBond(a, b, _BONDS[self.bonds[each - 1][0]])
            few_rings = own.stop - own.start - molecule.GetNumAtoms() < chemistry.MAX_RINGS
            valid = few_rings and not Chem.SanitizeMol(molecule, _AS_IT_IS, catchErrors=True)
            yield molecule if valid else None


# RDKit's clean-up steps would repair some valences, which is not for a measure of validity to do.
_AS_IT_IS = Chem.SANITIZE_ALL ^ Chem.SANITIZE_CLEANUP ^ Chem.SANITIZE_CLEANUP_ORGANOMETALLICS


def _usable(text: str | None) -> Any:
    try:
        molecule, unusual = chemistry.parse(text)
    except chemistry.InvalidSmilesError:
        return None
    bonds = {molecule.GetBondWithIdx(k).GetBondType() for k in range(molecule.GetNumBonds())}
    return _unlabelled(molecule) if bonds <= {*_ORDERS, Chem.BondType.AROMATIC} and not unusual else None


def _unlabelled(molecule: Any) -> Any:
    """Without atom maps, isotopes, stereochemistry and the hydrogens that only those made into atoms."""
    for atom in map(molecule.GetAtomWithIdx, range(molecule.GetNumAtoms())):
        atom.SetAtomMapNum(0)
        atom.SetIsotope(0)
    Chem.RemoveStereochemistry(molecule)
    with rdBase.BlockLogs():
        return Chem.RemoveHs(molecule)


def _bonds(molecule: Any, first: int) -> list[tuple[int, ...]]:
    """The two atoms of each bond, numbered from `first`, and its kind."""
    Chem.Kekulize(molecule)
    rings = molecule.GetRingInfo()
    return [
        (
            *(first + bond.GetBeginAtomIdx(), first + bond.GetEndAtomIdx(), _ORDERS[bond.GetBondType()]),
            *(min(rings.MinBondRingSize(bond.GetIdx()), _LARGE_RING), int(bond.GetIsAromatic())),
        )
        for bond in map(molecule.GetBondWithIdx, range(molecule.GetNumBonds()))
    ]


def _smiles(molecule: Any) -> str:
    return Chem.MolToSmiles(molecule, isomericSmiles=False)


def _summary(whose: str, values: Array) -> Scores:
    return {f"{whose}_mean": float(values.mean()), f"{whose}_sd": float(values.std())}


def _distance(values: Array, training: Array) -> float:
    return float(wasserstein_distance(values, training) / (training.std() or 1))


def _overall(traits: Traits, training: Traits) -> Scores:
    """The mean distance of the properties, other than the two that an outline gives."""
    learned = [name for name in training if name not in ("atoms", "fragments") and len(traits[name])]
    each = [_distance(traits[name], training[name]) for name in learned]
    return {"property_distance": float(np.mean(each))} if each else {}
