"""Calibrating predictions and blending models, on validation rows."""

import math
from collections.abc import Callable, Sequence

from torch import Tensor

_STEPS = (0.5, 0.33, 0.2, 0.1)
_WORTHWHILE = 0.003  # the share of the cost that one more step must save
MOST_MEMBERS = 8


def temperature(cost: Callable[[float], float], rows: int) -> float:
    """The temperature with the lowest cost, by golden section.

    It is held near 1 as if by a few more rows: with no validation error, any sharpening would pay.
    """

    def penalised(log: float) -> float:
        return cost(math.exp(log)) + 0.5 * log**2 / rows

    low, high, ratio = -3.5, 3.5, (5**0.5 - 1) / 2
    inner = high - ratio * (high - low)
    inner_cost = penalised(inner)
    for _ in range(14):
        other = low + high - inner
        if (other_cost := penalised(other)) < inner_cost:
            inner, other, inner_cost = other, inner, other_cost
        low, high = (low, other) if inner < other else (other, high)
    return math.exp(inner) if inner_cost < penalised(0) - 1e-9 else 1.0


def weights(predictions: Sequence[Tensor], cost: Callable[[Tensor], float]) -> dict[int, float]:
    """Start from the best model, and mix in whichever helps most for as long as one does."""
    best, first = min((cost(each), k) for k, each in enumerate(predictions))
    chosen, mixed = {first: 1.0}, predictions[first]
    for _ in range(2 * MOST_MEMBERS):
        allowed = range(len(predictions)) if len(chosen) < MOST_MEMBERS else sorted(chosen)
        tried, k, step = min((cost(mixed.lerp(predictions[k], s)), k, s) for k in allowed for s in _STEPS)
        if tried >= best * (1 - _WORTHWHILE):
            break
        best, mixed = tried, mixed.lerp(predictions[k], step)
        chosen = {member: weight * (1 - step) for member, weight in chosen.items()}
        chosen[k] = chosen.get(k, 0) + step
    return chosen
