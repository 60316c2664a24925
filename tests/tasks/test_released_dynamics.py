"""A forecaster and a simulator that a release wrote open in every later one, and predict what they did then.

For a new format, run this file as a script once. The files of older formats are never written again.
"""

from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import edgewise as ew
from edgewise.sparse.dispatch import use_reference
from edgewise.tasks.model_file import FORMAT

RELEASED = Path(__file__).parents[1] / "released"
SMALL = {"epochs": 2, "hidden": 4, "lr": 0.03}
MODELS = {
    "forecast/tcn": lambda: ew.Forecaster("tcn", horizon=2, **SMALL),
    "forecast/gru": lambda: ew.Forecaster("gru", horizon=2, baselines=False, **SMALL),
    "simulate/graphnet": lambda: ew.Simulator("graphnet", steps=3, radius=1.2, **SMALL),
}


def inputs(folder):
    """They lie beside the models, so that no generator has to stay as it is."""
    edges = folder / "edges.csv"
    if (folder / "series.csv").exists():
        return ew.read(edges, directed=True), folder / "series.csv"
    return folder / "trajectories.csv", edges


def results(model, folder):
    data = inputs(folder)
    return model.predict(*data).with_columns(rmse=model.evaluate(*data).test["rmse"])


@pytest.mark.parametrize(
    "path",
    sorted(path for task in ("forecast", "simulate") for path in RELEASED.glob(f"{task}-*/models/*.ew")),
    ids=lambda path: f"{path.parents[1].name}-{path.stem}",
)
def test_a_released_file_predicts_and_scores_what_it_did(path):
    with use_reference():
        found = results(ew.load(path), path.parents[1])
    assert_frame_equal(found, pl.read_parquet(path.with_suffix(".parquet")), rel_tol=1e-5, abs_tol=1e-5)


def place(name):
    task, model = name.split("/")
    return RELEASED / f"{task}-{FORMAT}" / "models" / f"{model}.ew"


def test_the_current_format_has_its_files():
    assert all(place(name).exists() for name in MODELS)


if __name__ == "__main__":
    import runpy

    from edgewise.tasks.simulate import springs

    river, system = runpy.run_path(str(RELEASED.parent / "rivers.py")), springs(4, runs=1, steps=20)
    for task, tables in {
        "forecast": {"edges": river["RIVER"], "series": river["levels"](120)},
        "simulate": system._asdict(),
    }.items():
        (folder := RELEASED / f"{task}-{FORMAT}").joinpath("models").mkdir(parents=True)
        for name, table in tables.items():
            table.write_csv(folder / f"{name}.csv", float_precision=6 if task == "simulate" else None)
    for name, make in MODELS.items():
        path = place(name)
        model = make().fit(*inputs(path.parents[1]))
        model.save(path)
        results(model, path.parents[1]).write_parquet(path.with_suffix(".parquet"))
