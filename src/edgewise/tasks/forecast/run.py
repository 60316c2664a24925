"""One run: the candidates learn from the past, the validation steps choose, and the last steps score."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import mse_loss

from edgewise.progress import Progress, within
from edgewise.settings import Settings
from edgewise.tasks.circumstances import clock
from edgewise.tasks.forecast.network import LINEAR, RECIPES, TCN, Neighbors, Network, Rule, spaced
from edgewise.tasks.forecast.windows import Batch, Windows
from edgewise.tasks.loop import Check, Randomness, Training
from edgewise.tasks.networks import Layer
from edgewise.tasks.run import NO_GRAPH
from edgewise.tasks.temporal.errors import Errors
from edgewise.tasks.temporal.paced import trained

Forecast = Callable[[Tensor], Tensor]
"""From origins to scaled forecasts."""

# Rows are nodes × windows. Past these numbers an epoch, and the check after it, take a sample.
_BATCH_ROWS, _EPOCH_ROWS, _CHECK_ROWS = 3400, 400_000, 100_000
_FEWEST_BATCHES, _GATHERED = 16, 1_000_000
_UPDATES, _EPOCHS = 1400, (12, 50)  # by default, the epochs that make about so many updates


class Origins(NamedTuple):
    train: Tensor
    validation: Tensor
    test: Tensor


@dataclass(frozen=True)
class Problem:
    windows: Windows
    neighbors: Neighbors
    origins: Origins
    rule: Rule
    layer: Layer | None = None

    def forecast(self, model: nn.Module) -> Forecast:
        return lambda origins: model(self.windows.batch(origins), self.neighbors)

    def errors(self, model: nn.Module, origins: Tensor) -> Errors:
        return _errors(self.forecast(model), self.windows, origins)

    def baselines(self, blind: nn.Module | None) -> dict[str, Errors]:
        """The test errors of the forecasts that read no edge."""
        windows = self.windows
        forecasts: dict[str, Forecast] = {"last value": lambda origins: windows.batch(origins).last}
        if windows.shape.season:
            forecasts["seasonal"] = windows.a_season_ago
        forecasts["average"] = lambda origins: torch.zeros_like(windows.truth(origins))
        forecasts[LINEAR] = self.forecast(self.rule)
        forecasts |= {} if blind is None else {NO_GRAPH: self.forecast(blind)}
        return {name: _errors(each, windows, self.origins.test) for name, each in forecasts.items()}

    def training(self, settings: Settings, blind: bool = False) -> Training:
        randomness, directions = Randomness(settings.seed, settings.device), len(self.neighbors.edges)
        with randomness():
            net = Network(
                settings, self.layer, self.windows.shape, self.windows.nodes, directions * (not blind)
            )
        net.rule.load_state_dict(self.rule.state_dict())
        lesson = Lesson(self, net.to(settings.device), settings)
        batches = min(lesson.per_epoch, len(self.origins.train)) / lesson.batch_size
        epochs = min(max(round(_UPDATES / batches), _EPOCHS[0]), _EPOCHS[1])
        return Training(net, lesson, settings.filled({"epochs": epochs}), randomness)


@torch.no_grad()
def _errors(forecast: Forecast, windows: Windows, origins: Tensor) -> Errors:
    horizon, unit = windows.shape.horizon, windows.scales.spread.max()
    parts = [np.zeros((3, 0, horizon))]
    for part in windows.in_parts(origins):
        truth = windows.truth(part)
        known = ~truth.isnan()
        error = ((forecast(part) - truth) * windows.spread[:, None, None]).where(known, 0)
        parts.append(torch.stack([known.sum(0), error.square().sum(0), error.abs().sum(0)]).cpu().numpy())
    return Errors(np.concatenate(parts, 1) * np.array([1, unit**2, unit])[:, None, None], horizon)


class Lesson:
    def __init__(self, problem: Problem, net: nn.Module, settings: Settings) -> None:
        self.problem, self.net, nodes = problem, net, problem.windows.nodes
        most = min(_BATCH_ROWS // nodes, len(problem.origins.train) // _FEWEST_BATCHES)
        self.batch_size = settings.batch_size or max(most, 1)
        self.per_epoch = max(_EPOCH_ROWS // nodes, _FEWEST_BATCHES * self.batch_size)
        # Gathering several batches in a row is quicker, as each update evicts that code from the caches.
        self.together = max(_GATHERED // (nodes * self.batch_size * sum(problem.rule.weight.shape)), 1)
        self.checked = spaced(problem.origins.validation, max(_CHECK_ROWS // nodes, _FEWEST_BATCHES))
        self.weight = problem.windows.spread[:, None, None] / problem.windows.spread.square().mean().sqrt()

    def losses(self) -> Iterator[Tensor]:
        origins = self.problem.origins.train
        parts = origins[torch.randperm(len(origins))[: self.per_epoch]].split(self.batch_size)
        for first in range(0, len(parts), self.together):
            for batch, weight, target in [self._example(part) for part in parts[first:][: self.together]]:
                yield mse_loss(self.net(batch, self.problem.neighbors) * weight, target)

    def _example(self, origins: Tensor) -> tuple[Batch, Tensor, Tensor]:
        truth = self.problem.windows.truth(origins)
        weight = self.weight * ~truth.isnan()
        return self.problem.windows.batch(origins), weight, truth.nan_to_num() * weight

    def validate(self) -> Check | None:
        if not len(self.checked):
            return None
        rmse = self.problem.errors(self.net, self.checked).rmse
        return Check(-rmse, float(rmse**2 / (self.problem.windows.scales.spread**2).mean()))


@dataclass(frozen=True)
class Fitted:
    """A model with the settings that repeat it, and its errors on the validation steps."""

    model: nn.Module
    settings: Settings
    validation: Errors
    best_epoch: int = 0
    history: list[list[float | None]] = field(default_factory=list)

    @property
    def blind(self) -> bool:
        return not getattr(self.model, "directions", 0)


def fit_one(problem: Problem, settings: Settings, blind: bool, seconds: float, progress: Progress) -> Fitted:
    if settings.model == LINEAR:
        return Fitted(problem.rule, settings, problem.errors(problem.rule, problem.origins.validation))
    name, settings = (
        settings.model + " without the graph" * blind,
        settings.filled(RECIPES.get(settings.model, TCN)),
    )
    training = trained(partial(problem.training, blind=blind), settings, seconds, progress, name)
    errors = problem.errors(training.net, problem.origins.validation)
    return Fitted(training.net, training.settings, errors, training.best_epoch, training.curves())


def contest(problem: Problem, settings: Settings, progress: Progress) -> tuple[Fitted, Fitted | None]:
    """The chosen model, and the best network trained again without edges if that was wanted."""
    auto, deadline = settings.model == "auto", clock() + (settings.budget or math.inf)
    names = ["tcn", "gru"][: settings.trials] if auto else [settings.model]
    twinned = auto or (settings.baselines and settings.model != LINEAR)
    jobs, tried = len(names) + twinned, list[Fitted]()

    def attempt(each: Settings, blind: bool) -> None:
        k = len(tried)
        part = within(progress, k / jobs, (k + 1) / jobs)
        tried.append(fit_one(problem, each, blind, (deadline - clock()) / (jobs - k), part))

    for name in names:
        attempt(settings.replace(model=name), blind=False)
    best = min(tried, key=lambda each: each.validation.rmse)
    if not twinned:
        return best, None
    attempt(best.settings, blind=True)
    if auto:
        linear = fit_one(problem, settings.replace(model=LINEAR), True, 0, progress)
        best = min([linear, *tried], key=lambda each: each.validation.rmse)
    return best, tried[-1]


def refitted(problem: Problem, chosen: Fitted, origins: Tensor, progress: Progress) -> Fitted:
    """The chosen model trained on all these windows, for as many epochs as served it best."""
    rule = Rule(problem.windows.shape).to(chosen.settings.device).fit(problem.windows, origins)
    whole = replace(problem, origins=Origins(origins, origins[:0], origins[:0]), rule=rule)
    settings = chosen.settings.replace(stop_at=chosen.best_epoch or None)
    return fit_one(whole, settings, chosen.blind, math.inf, progress)
