"""Generators and policies that a release wrote open in every later one, and give what they did then.

For a new format, run this file as a script once. The files of older formats are never written again.
"""

from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import edgewise as ew
from edgewise.graph import EdgeTable
from edgewise.tasks.model_file import FORMAT

RELEASED = Path(__file__).parents[1] / "released"
MOLECULES = Path(__file__).parents[2] / "examples" / "data" / "molecules.csv"
SMALL = {"epochs": 10, "hidden": 8, "layers": 2, "lr": 0.02}


def roads():
    """No two weights are alike, so that no move is decided by a rounding error."""
    src, k = np.tile(np.arange(24), 2), np.arange(48)
    dst = (src + np.where(k < 24, 1, 2 + k % 7)) % 24
    return ew.Graph(EdgeTable(src, dst, 24, 2 + np.sin(k)), columns={"cost": 2 + np.cos(k[:24])})


def chains():
    def chain(n):
        rows = EdgeTable(range(n - 1), range(1, n), n, columns=pl.DataFrame({"step": list("abaab")[: n - 1]}))
        return ew.Graph(rows, columns={"role": list("xyyzyz")[:n]}, directed=True)

    return ew.batch([chain(3 + k % 4) for k in range(20)])


def edges_of_samples(model):
    samples = model.sample(4)
    rows, roles = samples.rows, samples.table("node")["role"]
    return samples.table("edge").with_columns(src=rows.src, dst=rows.dst, role=roles.gather(rows.dst))


def molecules_of_samples(model):
    return model.sample(6).table("graph").select("smiles")


def nodes_of_policy(model):
    return model.solve(roads(), exact=0).nodes("policy")


MODELS = {
    "generate/graphs": (lambda: ew.GraphGenerator(**SMALL).fit(chains()), edges_of_samples),
    "generate/molecules": (lambda: ew.GraphGenerator(**SMALL).fit(MOLECULES), molecules_of_samples),
    "solve/vertex-cover": (
        lambda: ew.Solver("vertex-cover", node_weight="cost", **SMALL).fit(roads()),
        nodes_of_policy,
    ),
    "solve/max-cut": (lambda: ew.Solver("max-cut", **SMALL).fit(roads()), nodes_of_policy),
}
FILES = [(path, name) for name in MODELS for path in sorted(RELEASED.glob(f"*/{name}.ew"))]


@pytest.mark.parametrize(("path", "name"), FILES, ids=[f"{path.parts[-3]}-{name}" for path, name in FILES])
def test_a_released_file_gives_what_it_did(path, name):
    expected = pl.read_parquet(path.with_suffix(".parquet"))
    if "smiles" in expected:  # which a later RDKit may spell in another way
        Chem = pytest.importorskip("rdkit.Chem")
        expected = pl.DataFrame({"smiles": [Chem.CanonSmiles(text) for text in expected["smiles"]]})
    assert_frame_equal(MODELS[name][1](ew.load(path)), expected)


def test_the_current_format_has_its_files():
    assert {name for path, name in FILES if path.parts[-3] == str(FORMAT)} == MODELS.keys()


if __name__ == "__main__":
    for task in ("generate", "solve"):
        (RELEASED / str(FORMAT) / task).mkdir(parents=True)
    for name, (fitted, output) in MODELS.items():
        (model := fitted()).save(path := RELEASED / str(FORMAT) / f"{name}.ew")
        output(model).write_parquet(path.with_suffix(".parquet"))
