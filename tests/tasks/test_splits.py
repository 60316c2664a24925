import datetime

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import edgewise as ew
from edgewise.tasks import splits


def plan(n, table=None, strata=None, labelled=None, published=(), **settings):
    labelled = np.ones(n, bool) if labelled is None else labelled
    return splits.plan(
        ew.Settings(**settings), pl.DataFrame(table), labelled, strata, (0.6, 0.2, 0.2), published
    )


@given(st.lists(st.integers(0, 3), min_size=10, max_size=200), st.integers(0, 99))
def test_a_random_split_is_a_stratified_partition_of_the_labelled_rows(classes, seed):
    strata = np.array([*classes, 0, 0])
    labelled = np.arange(len(strata)) < len(classes)
    ((split, _),) = plan(len(strata), strata=strata, labelled=labelled, seed=seed).runs
    assert sorted(np.concatenate(split)) == list(range(len(classes)))
    assert len(split.test) == len(split.validation) == round(0.2 * len(classes))
    for value, count in zip(*np.unique(classes, return_counts=True), strict=True):
        assert max(1, 0.6 * count - 2.5) <= np.sum(strata[split.train] == value) <= 0.6 * count + 2.5


def test_ten_positives_in_a_thousand_reach_every_part():
    strata = (np.arange(1000) < 10).astype(int)
    for split, _ in plan(1000, strata=strata, runs=20).runs:
        assert min(strata[part].sum() for part in split) >= 1


def test_folds_test_each_row_once_and_never_train_on_it():
    runs = [split for split, _ in plan(53, folds=5).runs]
    assert sorted(np.concatenate([split.test for split in runs])) == list(range(53))
    assert all(sorted(np.concatenate(split)) == list(range(53)) for split in runs)


@pytest.mark.parametrize("split", [None, "part"])
def test_a_split_column_is_followed_as_typed(split):
    words = ["Train", "train ", "VALID", "test", None, "dev"]
    ((found, _),) = plan(6, {"part": words}, split=split).runs
    assert [part.tolist() for part in found] == [[0, 1], [2, 5], [3]]


def test_a_column_without_validation_rows_gets_them_from_training():
    ((split, _),) = plan(30, {"part": ["train"] * 20 + ["test"] * 10}).runs
    assert (len(split.train), len(split.validation), split.test.tolist()) == (17, 3, list(range(20, 30)))


def test_a_date_column_splits_in_order_and_keeps_a_day_together():
    days = np.random.default_rng(0).integers(1, 12, 100)
    ((split, _),) = plan(100, {"day": [datetime.date(2020, 1, day) for day in days]}, split="day").runs
    assert (
        days[split.train].max()
        < days[split.validation].min()
        <= days[split.validation].max()
        < days[split.test].min()
    )


def test_runs_go_through_the_published_splits():
    published = [ew.Split(*np.roll(np.arange(6), k).reshape(3, 2)) for k in (0, 2)]
    runs = plan(6, published=published, runs=3, seed=5).runs
    assert [(split.train.tolist(), seed) for split, seed in runs] == [([0, 1], 5), ([4, 5], 6), ([0, 1], 7)]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"split": "70/10"}, "three shares"),
        ({"split": "70/20/20"}, "add up to 100"),
        ({"split": "prat", "table": {"part": ["train"] * 6}}, "Did you mean 'part'"),
        ({"split": "part", "table": {"part": ["train"] * 5 + ["tset"]}}, "Row 6 .* says 'tset'"),
        ({"published": [ew.Split([0, 1], [1], [2])]}, "each of them once"),
        ({"labelled": np.arange(6) < 2}, "Only 2 rows"),
    ],
)
def test_a_split_that_cannot_be_made_says_why(arguments, message):
    with pytest.raises(ew.InputError, match=message):
        plan(6, **arguments)
