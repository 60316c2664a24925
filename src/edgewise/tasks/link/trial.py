"""One candidate of the link task: its losses, and its calibrated scores of the validation pairs."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import softplus

from edgewise.progress import Progress
from edgewise.settings import Settings
from edgewise.tasks import circumstances, metrics, sizing
from edgewise.tasks.link import ends, recipes
from edgewise.tasks.link.problem import Examples, Problem
from edgewise.tasks.link.scorers import GAE, RULES, Scorer, of_encoder, scorer
from edgewise.tasks.link.view import Pairs
from edgewise.tasks.loop import Check, Randomness, Training
from edgewise.tasks.model_file import Tensors, under
from edgewise.tasks.networks import Layer
from edgewise.tasks.task import CUSTOM
from edgewise.tasks.trial import Staged

_LEAST_SLOPE = 0.01  # per standard deviation: calibration never turns a ranking round


class Line(NamedTuple):
    """`slope * logit + offset`."""

    slope: float
    offset: float

    @classmethod
    def fit(cls, logits: Tensor, examples: Examples) -> "Line":
        """Platt's scaling (1999), by Newton's method. His soft labels keep it finite if no pair is wrong."""
        mean, spread = float(logits.mean()), float(logits.std(correction=0)) or 1.0
        x = torch.stack([(logits.double() - mean) / spread, torch.ones(len(logits))], 1)
        links, weight = float(examples.y.sum()), examples.weight.double()
        y = torch.where(examples.y > 0, (links + 1) / (links + 2), 1 / (len(logits) - links + 2)).double()
        soft, line = examples._replace(y=y), torch.tensor([0, examples.odds], dtype=torch.float64)
        for _ in range(20):
            p, loss = (x @ line).sigmoid(), soft.loss(x @ line)
            curvature = x.T @ (x * (weight * p * (1 - p))[:, None]) + 1e-9 * torch.eye(2)
            step = torch.linalg.solve(curvature, x.T @ (weight * (y - p)))
            size = next((s for s in (1, 0.3, 0.05) if soft.loss(x @ (line + s * step)) < loss - 1e-8), 0)
            if not size:
                break
            line += size * step
        slope, offset = line.tolist() if line[0] > _LEAST_SLOPE else (_LEAST_SLOPE, examples.odds)
        return cls(slope / spread, offset - slope * mean / spread)

    def __call__(self, logits: Tensor) -> Tensor:
        return logits * self.slope + self.offset


class _Lesson:
    """The decoders' lesson: each step hides some training links, and asks for them."""

    def __init__(self, problem: Problem, net: Any, settings: Settings) -> None:
        self.problem, self.net, self.settings, self.epoch = problem, net, settings, 0
        self.matched = True  # whether its epochs were validated on non-links from `cold.matched`

    def losses(self) -> Iterator[Tensor]:
        net, rounds = self.net, self.problem.batches
        batches = rounds[self.epoch % len(rounds)]
        if not self.epoch:
            net.decoder.standardise(torch.cat([net.signals(batch.pairs) for batch in batches]))
            net.decoder.last.bias.data.fill_(batches[0].odds)
        self.epoch += 1
        if sizing.is_sampled(self.settings):
            yield from self._in_steps(batches)
            return
        for k in torch.randperm(len(batches)).tolist():
            pairs = batches[k].pairs
            yield batches[k].loss(net(net.encode(pairs.view), pairs))

    def validate(self) -> Check | None:
        if not len(self.problem.validation):
            return None
        examples = self.problem.choice
        logits = logits_of(self.net, examples)
        score = metrics.average_precision if self.problem.links.bipartite else metrics.roc_auc
        return Check(score(examples.y.numpy() > 0, logits.numpy()), float(examples.loss(logits)), logits)

    def state_dict(self) -> Tensors:
        return {"epoch": torch.tensor(self.epoch), "matched": torch.tensor(True)}

    def load_state_dict(self, state: Tensors) -> None:
        self.epoch, self.matched = int(state["epoch"]), "matched" in state

    def _in_steps(self, batches: list[Examples]) -> Iterator[Tensor]:
        """The losses of all these examples, a few pairs of one view at a time."""
        size, steps = self.settings.batch_size or sizing.BATCH, []
        for each in batches:
            steps += [(each, at) for at in torch.randperm(len(each.y)).tensor_split(-(-len(each.y) // size))]
        for k in torch.randperm(len(steps)).tolist():
            (pairs, y, weight), at = steps[k][0], steps[k][1].sort().values
            yield Examples(pairs, y[at], weight[at] * len(y) / len(at)).loss(self.net.of_some(pairs, at))


class Reconstruction(_Lesson):
    """The autoencoders' lesson: the very links that the encoder reads, against as many fresh non-links."""

    def __init__(self, problem: Problem, net: Any, settings: Settings) -> None:
        super().__init__(problem, net, settings)
        self.links = Pairs(problem.view, *problem.links.positives(problem.train))

    def losses(self) -> Iterator[Tensor]:
        net, view, links = self.net, self.problem.view, self.links
        if sizing.is_sampled(self.settings):
            src, dst = self.problem.non_links(links.src, 1)
            pairs = Pairs(view, torch.cat([links.src, src]), torch.cat([links.dst, dst]))
            y, weight = (pairs.order < len(links)).float(), torch.full((len(pairs),), 1 / len(links))
            yield from (loss + net.penalty for loss in self._in_steps([Examples(pairs, y, weight)]))
        else:
            z, others = net.encode(view), Pairs(view, *self.problem.non_links(links.src, 1))
            yield softplus(-net(z, links)).mean() + softplus(net(z, others)).mean() + net.penalty


class LinkTrial(Staged):
    def __init__(self, problem: Problem, settings: Settings, layer: Layer | None) -> None:
        scene = problem.scene
        complete = recipes.completed(settings, scene, layer is not None)
        if settings.model not in (*RULES, "heuristics"):
            width = (complete.hidden or 1) * (1 + scene.schema.directed)
            chosen = ends.sized(of_encoder(complete), problem.view.graph, scene.schema, width, layer)
            complete = sizing.shortened(settings, chosen.replace(model=settings.model), len(problem.train))
        super().__init__(complete)
        self.problem, randomness = problem, Randomness(self.settings.seed, str(scene.device))
        with randomness():
            self.model = scorer(self.settings, layer if settings.model == CUSTOM else None, scene.schema)
        self.models.append(self.model.to(scene.device))
        if settings.model not in RULES:
            make = Reconstruction if isinstance(self.model, GAE) else _Lesson
            lesson = make(problem, self.model, self.settings)
            self.trainings.append(training := Training(self.model, lesson, self.settings, randomness))
            if training.best and not lesson.matched:
                self._validate_again(training)

    def cost(self) -> float:
        return self.calibration()[2]

    def calibration(self) -> tuple[Line, Tensor, float]:
        """The line that calibrates it, its validation logits on that line, and their loss."""
        if self._calibration is None:
            examples = self.problem.choice
            if self.trainings and self.trainings[0].best is None:
                return Line(0, 0), torch.zeros(len(examples.y)), math.inf
            best: Any = self.trainings and self.trainings[0].best
            logits = best.outputs if best else logits_of(self.model, examples)
            line = Line.fit(logits, examples)
            self._calibration = line, line(logits), float(examples.loss(line(logits)))
        return self._calibration

    def _fit_rules(self, progress: Progress) -> None:
        self.epoch = 1

    def _validate_again(self, training: Training) -> None:
        """The logits that an older checkpoint kept from its best epoch may be those of other non-links."""
        state = training.state_dict()
        self.model.load_state_dict(under("kept", state))
        self.model.eval()
        with torch.no_grad(), circumstances.unlogged():
            training.best = training.lesson.validate()
        self.model.load_state_dict(under("net", state))


@torch.no_grad()
def logits_of(model: Scorer, examples: Examples) -> Tensor:
    return model(model.encode(examples.pairs.view), examples.pairs).cpu()
