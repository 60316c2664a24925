"""Model files that a release wrote open in every later one, and predict what they did then.

For a new format or model, run this file as a script. A file that exists is never written again.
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
DIRECTED = BANK[0], BANK[1] | {"directed": True, "weight": "amount"}
SMALL = {"epochs": 3, "hidden": 8, "baselines": False}
BLEND = [{"model": "sage", "label_inputs": True, "epochs": 3, "hidden": 8}, {"model": "trees", "epochs": 2}]
MODELS = {
    "node": (BANK, lambda: ew.NodePredictor("segment", "gat", heads=2, **SMALL)),
    "blend": (BANK, lambda: ew.NodePredictor("segment", members=BLEND, baselines=False)),
    "directed": (DIRECTED, lambda: ew.NodePredictor("segment", "gcn", **SMALL)),
    "collection": (BANK, lambda: ew.NodePredictor("segment", "sage", label_inputs=True, **SMALL)),
    "edge": (("ratings.csv", {}), lambda: ew.EdgePredictor("stars", "sage", **SMALL)),
    "link": (BANK, lambda: ew.LinkPredictor("ncn", **SMALL)),
    "graph": (
        ("molecules.csv", {"id": "compound"}),
        lambda: ew.GraphPredictor("solubility", "gine", **SMALL),
    ),
    "cluster": (BANK, lambda: ew.Clusterer("kmeans", clusters=3, target="segment", baselines=False)),
    "embed": (BANK, lambda: ew.Embedder("deepwalk", dimensions=4, epochs=1, baselines=False)),
}


def sample(name, without=""):
    file, options = MODELS[name][0]
    if name != "collection":
        return ew.read(SAMPLES / file, **options)
    nodes = pl.read_csv(options["nodes"]).filter(pl.col("region") != without)
    region = dict(nodes.select("customer_id", "region").iter_rows())
    src, dst = (pl.col(end).replace_strict(region, default=None) for end in ("sender", "receiver"))
    return ew.read(pl.read_csv(SAMPLES / file).filter(src == dst), nodes=nodes, graph_id="region")


def first_predictions(model, name):
    asked = {"pairs": [("C0001", "C0002"), ("C0010", "C0003")]} if name == "link" else {}
    # Without its first graph, the others of a collection stand elsewhere than they did in the fit.
    return model.predict(sample(name, without="east"), **asked).head(10)


@pytest.mark.parametrize("path", sorted(RELEASED.glob("*/*.ew")), ids=lambda p: f"{p.parent.name}-{p.stem}")
def test_a_released_file_predicts_what_it_did(path):
    expected = pl.read_parquet(path.with_suffix(".parquet"))
    assert_frame_equal(first_predictions(ew.load(path), path.stem), expected, abs_tol=1e-3)


def test_the_current_format_has_its_files():
    assert {path.stem for path in (RELEASED / str(FORMAT)).glob("*.ew")} == MODELS.keys()


if __name__ == "__main__":
    (folder := RELEASED / str(FORMAT)).mkdir(exist_ok=True)
    for name, (_, make) in MODELS.items():
        if (folder / f"{name}.ew").exists():
            continue
        model = make().fit(sample(name))
        model.save(folder / f"{name}.ew")
        first_predictions(model, name).write_parquet(folder / f"{name}.parquet")
