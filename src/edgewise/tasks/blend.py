"""Calibrating predictions and blending models, on validation rows."""

import math
from collections.abc import Callable, Sequence

import torch
from torch import Tensor

_STEPS = (0.5, 0.33, 0.2, 0.1)
_WORTHWHILE = 0.003  # the share of the cost that one more step must save
_AS_GOOD = 1.03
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
    """Start from the best models, and mix in whichever helps most for as long as one does.

    Validation rows cannot rank models that are nearly as good, so up to three of those start as equals.
    """
    ranked = sorted((cost(each), k) for k, each in enumerate(predictions))
    equals = [k for value, k in ranked[:3] if value <= ranked[0][0] * _AS_GOOD or k == ranked[0][1]]
    chosen = dict.fromkeys(equals, 1 / len(equals))
    mixed = torch.stack([predictions[k] for k in equals]).mean(0)
    best = cost(mixed)
    for _ in range(2 * MOST_MEMBERS):
        allowed = range(len(predictions)) if len(chosen) < MOST_MEMBERS else sorted(chosen)
        tried, k, step = min((cost(mixed.lerp(predictions[k], s)), k, s) for k in allowed for s in _STEPS)
        if tried >= best * (1 - _WORTHWHILE):
            break
        best, mixed = tried, mixed.lerp(predictions[k], step)
        chosen = {member: weight * (1 - step) for member, weight in chosen.items()}
        chosen[k] = chosen.get(k, 0) + step
    return chosen
