"""Model files that a release wrote open in every later one, and predict what they did then.

For a new format, run this file as a script once. The files of older formats are never written again.
"""

from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import edgewise as ew
from edgewise.tasks.model_file import FORMAT

RELEASED = Path(__file__).parents[1] / "released"
SAMPLES = Path(__file__).parents[2] / "examples" / "data"
BANK = "transfers.csv", {"nodes": SAMPLES / "customers.csv"}
SMALL = {"epochs": 3, "hidden": 8, "baselines": False}
BLEND = [{"model": "sage", "label_inputs": True, "epochs": 3, "hidden": 8}, {"model": "trees", "epochs": 2}]
MODELS = {
    "node": (BANK, lambda: ew.NodePredictor("segment", "gat", heads=2, **SMALL)),
    "blend": (BANK, lambda: ew.NodePredictor("segment", members=BLEND, baselines=False)),
    "edge": (("ratings.csv", {}), lambda: ew.EdgePredictor("stars", "sage", **SMALL)),
    "link": (BANK, lambda: ew.LinkPredictor("ncn", **SMALL)),
    "graph": (
        ("molecules.csv", {"id": "compound"}),
        lambda: ew.GraphPredictor("solubility", "gine", **SMALL),
    ),
    "cluster": (BANK, lambda: ew.Clusterer("kmeans", clusters=3, target="segment", baselines=False)),
    "embed": (BANK, lambda: ew.Embedder("deepwalk", dimensions=4, epochs=1, baselines=False)),
}


def sample(name):
    file, options = MODELS[name][0]
    return ew.read(SAMPLES / file, **options)


def first_predictions(model, name):
    asked = {"pairs": [("C0001", "C0002"), ("C0010", "C0003")]} if name == "link" else {}
    return model.predict(sample(name), **asked).head(10)


@pytest.mark.parametrize("path", sorted(RELEASED.glob("*/*.ew")), ids=lambda p: f"{p.parent.name}-{p.stem}")
def test_a_released_file_predicts_what_it_did(path):
    expected = pl.read_parquet(path.with_suffix(".parquet"))
    assert_frame_equal(first_predictions(ew.load(path), path.stem), expected, abs_tol=1e-3)


def test_the_current_format_has_its_files():
    assert {path.stem for path in (RELEASED / str(FORMAT)).glob("*.ew")} == MODELS.keys()


if __name__ == "__main__":
    (folder := RELEASED / str(FORMAT)).mkdir()
    for name, (_, make) in MODELS.items():
        model = make().fit(sample(name))
        model.save(folder / f"{name}.ew")
        first_predictions(model, name).write_parquet(folder / f"{name}.parquet")
