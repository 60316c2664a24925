"""Numbering by hashes, against dictionaries."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edgewise.io import lookup

VALUES = st.lists(st.none() | st.integers(-9, 40) | st.integers(-(2**63), 2**63 - 1), max_size=40)


@given(VALUES, VALUES, st.sampled_from([pl.Int64, pl.String]))
def test_positions(values, among, dtype):
    among = list(dict.fromkeys(among))
    found = lookup.positions(*(pl.Series(each, dtype=pl.Int64).cast(dtype) for each in (values, among)))
    assert found.tolist() == [among.index(v) if v is not None and v in among else -1 for v in values]


@pytest.mark.parametrize("dtype", [pl.Int64, pl.String])
def test_values_that_share_slots_across_blocks_stay_apart(monkeypatch, dtype):
    monkeypatch.setattr(lookup, "_CACHED_BITS", 1)
    monkeypatch.setattr(lookup, "_BLOCK", 700)
    column = (
        pl.Series(np.random.default_rng(0).integers(2000, size=3000) << 40).cast(dtype).scatter(2500, None)
    )
    distinct, codes = lookup.factorised(column)
    assert distinct.gather(codes).equals(column) and len(distinct) == len(set(column))
