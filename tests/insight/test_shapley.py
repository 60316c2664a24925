from itertools import permutations

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from edgewise.insight.shapley import attribute, gains, shortlist


def table_game(players, seed):
    values = np.random.default_rng(seed).normal(size=2**players)
    return values, lambda stay: values[stay @ 2 ** np.arange(players)]


def test_the_mean_gains_are_the_shapley_values_of_the_definition():
    values, game = table_game(4, 0)
    exact = np.zeros(4)
    for order in permutations(range(4)):
        joined = np.cumsum([0, *(2**player for player in order)])
        exact[list(order)] += np.diff(values[joined]) / 24
    assert np.allclose(gains(game, 4, 40_000).mean(0), exact, atol=0.04)


@given(st.integers(1, 10), st.integers(0, 99), st.integers(0, 200))
def test_the_gains_add_up_to_the_whole_change_however_few_the_trials(players, seed, trials):
    values, game = table_game(players, seed)
    assert np.allclose(gains(game, players, trials).sum(1), values[-1] - values[0])


@given(st.sets(st.integers(0, 1999), min_size=1, max_size=8))
def test_the_few_players_who_matter_are_found_among_thousands_in_few_trials(needles):
    tried = []

    def game(stay):
        tried.append(len(stay))
        return stay[:, sorted(needles)] @ (1 + np.arange(len(needles)))

    assert needles <= set(shortlist(game, 2000, 12, 100))
    assert sum(tried) < 250


def test_the_nearest_players_get_a_share_though_each_could_stand_in_for_the_other():
    chosen, each = attribute(lambda stay: stay[:, :2].any(1) + stay[:, 20:] @ np.full(80, 0.01), 100, 400)
    assert list(chosen[:2]) == [0, 1]
    assert np.allclose(each.mean(0)[:2], 0.5)
