"""A trained link model: calibrated members whose logits add."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import torch

from edgewise.progress import Progress
from edgewise.settings import Settings
from edgewise.tasks import blend
from edgewise.tasks.link.problem import Problem
from edgewise.tasks.link.scorers import Popularity, Scorer
from edgewise.tasks.link.trial import Line, LinkTrial, logits_of
from edgewise.tasks.networks import Layer

_HALF_LIVES = (None, 0.3, 0.1, 0.03)


@dataclass(frozen=True)
class Member:
    """`line` makes the model's logit its part of the log odds, where links and non-links are equally many."""

    settings: Settings
    model: Scorer
    line: Line
    weight: float = 1.0
    best_epoch: int = 0


@dataclass(frozen=True)
class Ensemble:
    """Members with the heaviest first. In a recommender, `newcomer` scores for users who have no link."""

    members: Sequence[Member]
    newcomer: Member | None = None

    @classmethod
    def blend(cls, trials: Sequence[LinkTrial], newcomer: Member | None) -> Self:
        """The blend that suits the validation pairs best."""
        trials = [each for each in trials if math.isfinite(each.cost())] or trials[:1]
        examples = trials[0].problem.choice
        lines, logits, _ = zip(*(each.calibration() for each in trials), strict=True)
        weights = blend.weights(logits, lambda mixed: float(examples.loss(mixed)))
        last = Line.fit(torch.stack([logits[k] * w for k, w in weights.items()]).sum(0), examples)
        members = []
        for k, weight in sorted(weights.items(), key=lambda item: -item[1]):
            trial, (slope, offset) = trials[k], lines[k]
            line = Line(
                weight * last.slope * slope, weight * (last.slope * offset + last.offset - examples.odds)
            )
            best_epoch = max((training.best_epoch for training in trial.trainings), default=0)
            members.append(Member(trial.result()[0], trial.model, line, weight, best_epoch))
        return cls(members, newcomer)

    def refitted(self, problem: Problem, layer: Layer | None, progress: Progress) -> Self:
        """With each member trained afresh on this problem, for as many epochs as served it best."""
        members = []
        for member in self.members:
            trial = LinkTrial(problem, member.settings.replace(stop_at=member.best_epoch or None), layer)
            trial.advance(1.0, math.inf, progress)
            trial.result()
            members.append(replace(member, model=trial.model))
        return replace(self, members=members)

    def describe(self) -> str:
        shares = [f"{member.weight:.0%} " * (len(self.members) > 1) for member in self.members]
        return ", ".join(share + m.settings.model for share, m in zip(shares, self.members, strict=True))


def popular(problem: Problem, recent: bool) -> Member | None:
    """For a recommender's new users: popularity, which may favour recent links if that serves better."""
    if not problem.links.bipartite:
        return None
    examples, members, costs = problem.all_users, [], []
    for half_life in _HALF_LIVES if recent and problem.links.time is not None else (None,):
        model = Popularity(Settings(model="popularity", alpha=half_life))
        line = Line.fit(logits := logits_of(model, examples), examples)
        members.append(Member(model.settings, model, line._replace(offset=line.offset - examples.odds)))
        costs.append(float(examples.loss(line(logits))))
    return members[int(np.argmin(costs))]
