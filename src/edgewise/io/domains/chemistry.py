"""SMILES strings as atoms and bonds, through RDKit. Hydrogens are counted on their atom."""

from array import array
from collections.abc import Iterable
from typing import Any

import numpy as np
import polars as pl

from edgewise.errors import MissingExtraError
from edgewise.graph import EdgeTable, Graph

try:
    from rdkit import Chem, rdBase
except ImportError as error:
    raise MissingExtraError("Reading SMILES", "chem") from error

MAX_CHARACTERS = 50_000
MAX_ATOMS, MAX_RINGS = 4_000, 300  # finding rings takes far more than linear time
CARBON = 6


def _names(enumeration: Any) -> dict[int, str]:
    return {number: str(value).lower().removeprefix("stereo") for number, value in enumeration.values.items()}


def _handedness(atom: Any) -> int:
    """R or S, which unlike `@` and `@@` does not depend on the order in which the SMILES lists the atoms."""
    return ord(atom.GetProp("_CIPCode")) if atom.HasProp("_CIPCode") else 0


_ELEMENTS = {number: Chem.GetPeriodicTable().GetElementSymbol(number) for number in range(119)}
# Each feature: how to get it, and its type or the names of its categories. Small counts are categories too.
ATOM_FEATURES: dict[str, tuple[Any, Any]] = {
    "element": (Chem.Atom.GetAtomicNum, _ELEMENTS),
    "degree": (Chem.Atom.GetTotalDegree, pl.Categorical),
    "charge": (Chem.Atom.GetFormalCharge, pl.Categorical),
    "hydrogens": (Chem.Atom.GetTotalNumHs, pl.Categorical),
    "radicals": (Chem.Atom.GetNumRadicalElectrons, pl.Int8),
    "hybridization": (Chem.Atom.GetHybridization, _names(Chem.HybridizationType)),
    "chirality": (_handedness, {0: "none"} | {ord(letter): letter for letter in "RSrs"}),
    "aromatic": (Chem.Atom.GetIsAromatic, pl.Boolean),
    "in_ring": (Chem.Atom.IsInRing, pl.Boolean),
    "mass": (Chem.Atom.GetMass, pl.Float32),
}
BOND_FEATURES: dict[str, tuple[Any, Any]] = {
    "src": (Chem.Bond.GetBeginAtomIdx, pl.Int64),
    "dst": (Chem.Bond.GetEndAtomIdx, pl.Int64),
    "bond": (Chem.Bond.GetBondType, _names(Chem.BondType)),
    "stereo": (Chem.Bond.GetStereo, _names(Chem.BondStereo)),
    "conjugated": (Chem.Bond.GetIsConjugated, pl.Boolean),
    "ring_bond": (Chem.Bond.IsInRing, pl.Boolean),
}


class InvalidSmilesError(ValueError):
    """Its message is the reason."""


def parse(smiles: str | None) -> tuple[Any, bool]:
    """The molecule, and whether an atom other than carbon has more bonds than RDKit expects.

    Such atoms, as in metal complexes or a nitrogen written without its charge, are common in real tables
    and leave the graph in no doubt.
    """
    if not (text := (smiles or "").strip()):
        raise InvalidSmilesError("it is blank")
    if len(text) > MAX_CHARACTERS:
        raise InvalidSmilesError(f"it has more than {MAX_CHARACTERS:,} characters")
    settings: Any = Chem.SmilesParserParams()
    settings.sanitize = settings.removeHs = settings.parseName = False
    with rdBase.BlockLogs():
        # RDKit stops at some foreign characters without a word.
        molecule = Chem.MolFromSmiles(text, settings) if text.isascii() and text.isprintable() else None
        if molecule is None:
            raise InvalidSmilesError("it has an unknown symbol, or a bracket or ring that is not closed")
        atoms = molecule.GetNumAtoms()
        if atoms > MAX_ATOMS or molecule.GetNumBonds() - atoms + len(Chem.GetMolFrags(molecule)) > MAX_RINGS:
            raise InvalidSmilesError(f"it has more than {MAX_ATOMS:,} atoms or {MAX_RINGS} rings")
        try:
            try:
                return _tidied(Chem.Mol(molecule), Chem.SANITIZE_ALL), False
            except Chem.AtomValenceException:
                for problem in Chem.DetectChemistryProblems(molecule):
                    atom = problem.GetType() == "AtomValenceException" and problem.GetAtomIdx()
                    if atom is not False and molecule.GetAtomWithIdx(atom).GetAtomicNum() == CARBON:
                        raise InvalidSmilesError(f"atom {atom + 1} is a carbon with too many bonds") from None
                return _tidied(molecule, Chem.SANITIZE_ALL ^ Chem.SANITIZE_PROPERTIES), True
        except InvalidSmilesError:
            raise
        except (ValueError, RuntimeError) as error:
            raise InvalidSmilesError("its aromatic atoms or valences fit no molecule") from error


def scaffold(molecule: Any) -> str:
    """The SMILES of its rings and their linkers (Bemis and Murcko, 1996), which is empty without a ring."""
    return Chem.MolToSmiles(Chem.MurckoDecompose(molecule), isomericSmiles=False)


def _tidied(molecule: Any, steps: int) -> Any:
    molecule = Chem.RemoveHs(molecule, updateExplicitCount=True, sanitize=False)
    Chem.SanitizeMol(molecule, steps)
    Chem.AssignStereochemistry(molecule, cleanIt=True)
    return molecule


def collection(molecules: Iterable[Any]) -> Graph:
    """A graph for each RDKit molecule, and an empty one for None."""
    atoms, bonds = ({name: array("d") for name in features} for features in (ATOM_FEATURES, BOND_FEATURES))
    offsets, counts = [0], []
    for molecule in molecules:
        molecule = Chem.Mol() if molecule is None else molecule
        _gather(atoms, ATOM_FEATURES, list(map(molecule.GetAtomWithIdx, range(molecule.GetNumAtoms()))))
        _gather(bonds, BOND_FEATURES, list(map(molecule.GetBondWithIdx, range(molecule.GetNumBonds()))))
        offsets.append(offsets[-1] + molecule.GetNumAtoms())
        counts.append(molecule.GetNumBonds())
    table, starts = _table(bonds, BOND_FEATURES), np.array(offsets)
    src, dst = (
        table.drop_in_place(end).to_numpy() + np.repeat(starts[:-1], counts) for end in ("src", "dst")
    )
    return Graph(
        EdgeTable(src, dst, offsets[-1], columns=table),
        ids=pl.Series("atom", np.arange(offsets[-1]) - np.repeat(starts[:-1], np.diff(starts))),
        columns=_table(atoms, ATOM_FEATURES),
        offsets=starts,
        level="graph",
    )


def _gather(values: dict[str, Any], features: dict[str, tuple[Any, Any]], items: list[Any]) -> None:
    for name, (get, _) in features.items():
        values[name].extend(map(get, items))


def _table(values: dict[str, Any], features: dict[str, tuple[Any, Any]]) -> pl.DataFrame:
    def typed(name: str, kind: Any) -> pl.Series:
        column = pl.Series(name, np.asarray(values[name]))
        if isinstance(kind, dict):
            return column.cast(pl.Int64).replace_strict(kind, return_dtype=pl.String).cast(pl.Categorical)
        return (
            column.cast(pl.Int64).cast(pl.String).cast(kind) if kind == pl.Categorical else column.cast(kind)
        )

    return pl.DataFrame([typed(name, kind) for name, (_, kind) in features.items()])
