"""Each player's share of a score, from as few trials as a budget allows."""

from collections.abc import Callable

import numpy as np

Game = Callable[[np.ndarray], np.ndarray]
"""The score of each trial, from a mask with a row for each trial and a column for each player who stays."""

FEWEST, MOST = 16, 64  # players whose shares are measured


def attribute(game: Game, players: int, trials: int) -> tuple[np.ndarray, np.ndarray]:
    """The players who matter most, and their `gains` in a game where all the others stay."""
    count = int(np.clip(trials // 24, FEWEST, MOST))
    if players <= count:
        return np.arange(players), gains(game, players, trials) if players else np.zeros((1, 0))
    # Players who can stand in for each other pass no screen, so the first few need none.
    chosen = np.union1d(np.arange(count // 4), shortlist(game, players, count - count // 4, trials // 4))

    def among_chosen(stay: np.ndarray) -> np.ndarray:
        masks = np.ones((len(stay), players), bool)
        masks[:, chosen] = stay
        return game(masks)

    return chosen, gains(among_chosen, len(chosen), 2 * trials // 3)


def losses(game: Game, players: int, chosen: np.ndarray) -> np.ndarray:
    """What the score loses when each of the chosen alone leaves."""
    scores = game(np.append(-1, chosen)[:, None] != np.arange(players))
    return scores[0] - scores[1:]


def shortlist(game: Game, players: int, count: int, first: int) -> np.ndarray:
    """Remove `first` groups in turn, and halve the `count` that change most until each is one player.

    Ties go to the earlier players.
    """
    stride = min(players, max(first, 2 * count))
    groups = [np.arange(start, players, stride) for start in range(stride)]
    while True:
        masks = np.ones((1 + len(groups), players), bool)
        for mask, group in zip(masks[1:], groups, strict=True):
            mask[group] = False
        scores = game(masks)
        changes = np.abs(scores[1:] - scores[0]).round(4)
        groups = [groups[k] for k in np.lexsort(([group[0] for group in groups], -changes))[:count]]
        if all(len(group) == 1 for group in groups):
            return np.sort(np.concatenate(groups))
        groups = [half for group in groups for half in (group[::2], group[1::2]) if len(half)]


def gains(game: Game, players: int, trials: int) -> np.ndarray:
    """What each player adds on joining, with a row for each of some random orders and their reverses.

    The mean row is the Shapley values. Every row sums to the score with everybody less that with nobody.
    """
    random = np.random.default_rng(0)
    turns = random.permuted(np.tile(np.arange(players), (max(trials // (2 * players), 1), 1)), axis=1)
    turns = np.concatenate([turns, players - 1 - turns])
    masks = (turns[:, None] < np.arange(players + 1)[:, None]).reshape(-1, players)
    packed = np.packbits(masks, axis=1)
    _, distinct, at = np.unique(packed.view(f"V{packed.shape[1]}")[:, 0], True, True)
    steps = np.diff(game(masks[distinct])[at].reshape(len(turns), -1))
    return np.take_along_axis(steps, turns, 1)
