"""A molecule as the editor holds it. An edited one goes through its SMILES, as one in a table would."""

from typing import Any

import numpy as np
from rdkit import Chem, rdBase
from rdkit.Chem import rdDepictor

from edgewise.drawing.layout import fitted
from edgewise.errors import InputError, unknown
from edgewise.graph import Graph, select
from edgewise.io.domains import chemistry
from edgewise.playground.drawing import points
from edgewise.playground.sketches import Sketch, editable

PALETTE = ("C", "N", "O", "S", "F", "Cl", "Br")
_BONDS = {1: Chem.BondType.SINGLE, 2: Chem.BondType.DOUBLE, 3: Chem.BondType.TRIPLE}
_ORDERS = {bond: order for order, bond in _BONDS.items()}


def sketch_of(smiles: str) -> dict[str, Any]:
    molecule = _drawable(smiles)
    rdDepictor.Compute2DCoords(molecule)
    kinds = [atom.GetSymbol() for atom in molecule.GetAtoms()]
    return points(fitted(np.array(molecule.GetConformer().GetPositions()[:, :2]))) | {
        "kinds": kinds,
        "edges": [
            (bond.GetBeginAtomIdx(), bond.GetEndAtomIdx(), _order(bond)) for bond in molecule.GetBonds()
        ],
        "palette": list(dict.fromkeys([*PALETTE, *kinds])),
        "smiles": smiles,
    }


def edited(smiles: str, sketch: Sketch) -> str:
    """The SMILES of a sketch that began as `smiles`. Untouched atoms keep their charge and handedness."""
    molecule: Any = Chem.RWMol(_drawable(smiles))
    sketch.check(molecule.GetNumAtoms())
    palette = [*PALETTE, *(atom.GetSymbol() for atom in molecule.GetAtoms())]
    valences = [atom.GetValence(Chem.ValenceType.EXPLICIT) for atom in molecule.GetAtoms()]
    atoms = []
    for was, kind in sketch.nodes:
        if kind not in palette:
            raise unknown("element in the editor", kind, dict.fromkeys(palette))
        if was is not None and molecule.GetAtomWithIdx(was).GetSymbol() != kind:
            molecule.ReplaceAtom(was, Chem.Atom(kind))
        atoms.append(molecule.AddAtom(Chem.Atom(kind)) if was is None else was)
    _bond(molecule, {frozenset((atoms[a], atoms[b])): order for a, b, order in sketch.edges})
    molecule.UpdatePropertyCache(strict=False)
    for atom, valence in zip(molecule.GetAtoms(), valences, strict=False):
        if atom.GetValence(Chem.ValenceType.EXPLICIT) != valence:  # so its hydrogens are counted anew
            atom.SetNumExplicitHs(0)
            atom.SetNumRadicalElectrons(0)
            atom.SetNoImplicit(False)
    for atom in sorted(set(range(molecule.GetNumAtoms())) - set(atoms), reverse=True):
        molecule.RemoveAtom(atom)
    with rdBase.BlockLogs():
        Chem.SanitizeMol(molecule, Chem.SANITIZE_ALL ^ Chem.SANITIZE_PROPERTIES, catchErrors=True)
        return str(Chem.MolToSmiles(molecule))


def graph_of(collection: Graph, row: int, smiles: str) -> Graph:
    """The molecule, with the other columns of this row."""
    new = chemistry.collection([_parsed(smiles)])
    parts = {name: getattr(new, name) for name in ("structure", "ids", "columns", "offsets")}
    return select(collection, [row]).replace(**parts)


def _bond(molecule: Any, wanted: dict[frozenset[int], int]) -> None:
    for ends in [(bond.GetBeginAtomIdx(), bond.GetEndAtomIdx()) for bond in molecule.GetBonds()]:
        bond = molecule.GetBondBetweenAtoms(*ends)
        if (order := wanted.pop(frozenset(ends), None)) is None:
            molecule.RemoveBond(*ends)
        elif order != _order(bond):
            bond.SetBondType(_BONDS[order])
            bond.SetStereo(Chem.BondStereo.STEREONONE)
    for pair, order in wanted.items():
        molecule.AddBond(*pair, _BONDS[order])


def _order(bond: Any) -> int:
    return _ORDERS.get(bond.GetBondType(), 1)


def _drawable(smiles: str) -> Any:
    """With aromatic rings as single and double bonds, which can be edited one by one."""
    molecule = _parsed(smiles)
    editable(molecule.GetNumAtoms())
    Chem.Kekulize(molecule, clearAromaticFlags=True)
    return molecule


def _parsed(smiles: str) -> Any:
    try:
        return chemistry.parse(smiles)[0]
    except chemistry.InvalidSmilesError as error:
        raise InputError(f"This is no molecule: {error}.") from error
