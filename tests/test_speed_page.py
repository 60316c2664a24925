"""The published speed figures are the recorded ones. `python benchmarks/page.py` renders them again."""

from importlib import import_module
from pathlib import Path

import pytest


@pytest.fixture
def benchmarks(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "benchmarks")
    return import_module


def test_the_page_shows_the_results(benchmarks):
    page = benchmarks("page")
    text = page.PAGE.read_text("utf-8")
    assert all(f"<!-- {name} -->" in text for name in page.TABLES)
    assert page.page(text) == text


def test_the_readme_shows_the_results(benchmarks):
    page = benchmarks("page")
    assert page.headline() in page.README.read_text("utf-8")


def test_small_files_come_last_and_no_comparison_is_left_out(benchmarks):
    page = benchmarks("page")
    *_, last = lines = page.ranked().values()
    assert len(last) == len(page.grouped("reading")) and {row.file for row in last} == {"reading"}
    assert sum(map(len, lines)) == sum(bool(row.gain) for row in page.rows())


def test_a_rerun_replaces_only_its_own_rows(benchmarks, monkeypatch, tmp_path):
    harness = benchmarks("harness")
    monkeypatch.setattr(harness, "RESULTS", tmp_path)
    rerun = {"edgewise": 2, "PyG, CSR": 9, "DGL": 6, "DGL, pages kept": 3, "floor": 1}
    for threads, times in (2, {"edgewise": 1, "PyG": 1}), (1, {"edgewise": 1, "PyG": 5}), (2, rerun):
        harness.record("steps", "Star, gcn", {name: {"ms": ms} for name, ms in times.items()}, 2, threads)
    rows = harness.recorded(tmp_path / "steps.csv")
    assert {key: harness.gain(times) for key, (_, times) in rows.items()} == {
        ("Star, gcn", 2): 3,
        ("Star, gcn", 1): 5,
    }
