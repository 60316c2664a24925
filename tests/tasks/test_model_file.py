import json

import pytest
import safetensors.torch
import torch
from polars.testing import assert_frame_equal

import edgewise as ew
from planted import planted


class Mine(torch.nn.Linear):
    def forward(self, x, edges):
        return super().forward(edges.mean(x))


def fitted(model="gcn", **settings):
    settings |= {} if model == "propagation" else {"epochs": 4}
    return ew.NodePredictor("group", model, baselines=False, **settings).fit(planted())


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "model.ew"
    fitted().save(path)
    return path


def rewritten(source, path, change):
    with safetensors.safe_open(source, "pt") as file:
        description = json.loads(file.metadata()["edgewise"])
    change(description)
    safetensors.torch.save_file(
        safetensors.torch.load_file(source), path, {"edgewise": json.dumps(description)}
    )
    return path


@pytest.mark.parametrize("name", [*ew.nn.LAYERS, "trees", "propagation", "auto"])
def test_every_model_predicts_the_same_once_opened(name, tmp_path):
    model = fitted(name, **{"trials": 2} if name == "auto" else {})
    model.save(tmp_path / "model.ew")
    opened = ew.load(tmp_path / "model.ew")
    assert_frame_equal(opened.predict(planted()), model.predict(planted()), check_exact=True)
    assert (opened.report, opened.settings) == (model.report, model.settings)


def test_a_layer_of_your_own_is_asked_for_and_never_imported(tmp_path):
    model = fitted(Mine)
    model.save(tmp_path / "model.ew")
    with pytest.raises(ew.InputError, match="model=TheLayer"):
        ew.load(tmp_path / "model.ew")
    with pytest.raises(ew.InputError, match="does not match the layer"):
        ew.load(tmp_path / "model.ew", model=ew.nn.GCN)
    assert_frame_equal(
        ew.load(tmp_path / "model.ew", model=Mine).predict(planted()), model.predict(planted())
    )


@pytest.mark.parametrize("kept", [0, 5, 100, -1])
def test_a_file_that_is_cut_short_is_refused(saved, tmp_path, kept):
    (tmp_path / "cut.ew").write_bytes(saved.read_bytes()[:kept])
    with pytest.raises(ew.InputError, match="not an edgewise model, or it was cut short"):
        ew.load(tmp_path / "cut.ew")


def test_other_files_are_not_models(tmp_path):
    safetensors.torch.save_file({"w": torch.ones(1)}, tmp_path / "weights")
    torch.save({"w": torch.ones(1)}, tmp_path / "pickle")
    for name in "weights", "pickle":
        with pytest.raises(ew.InputError, match="not an edgewise model"):
            ew.load(tmp_path / name)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda d: d.update(format=99), "newer edgewise"),
        (lambda d: d.update(task="os.system"), "no task 'os.system'"),
        (lambda d: d["model"].pop("members"), "damaged"),
        (lambda d: d["model"]["members"][0]["settings"].update(hidden=3), "damaged"),
    ],
)
def test_a_newer_or_altered_file_is_refused(saved, tmp_path, change, message):
    with pytest.raises(ew.InputError, match=message):
        ew.load(rewritten(saved, tmp_path / "altered.ew", change))


def test_a_failed_save_leaves_the_old_file_whole(saved, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    before = saved.read_bytes()
    monkeypatch.setattr("os.fsync", full)
    with pytest.raises(ew.InputError, match="No space left"):
        fitted("sage").save(saved)
    assert saved.read_bytes() == before
    assert [path.name for path in saved.parent.iterdir()] == ["model.ew"]
