import os
from dataclasses import asdict
from typing import Any, Self

import numpy as np
import polars as pl
import torch

from edgewise.errors import InputError, unknown
from edgewise.graph.fingerprint import fingerprint
from edgewise.io.encoding import saved
from edgewise.io.timeline import Timeline
from edgewise.io.trajectories import Trajectories
from edgewise.progress import Progress, showing
from edgewise.settings import ReadOptions, Settings
from edgewise.tasks import model_file
from edgewise.tasks.estimator import Estimator
from edgewise.tasks.report import Report
from edgewise.tasks.run import of_run
from edgewise.tasks.simulate import spans
from edgewise.tasks.simulate.exam import Exam, last_step
from edgewise.tasks.simulate.network import Dynamics, Sizes
from edgewise.tasks.simulate.run import MODEL, Problem, contest, network
from edgewise.tasks.simulate.scenes import Encoding, Moment, Scene, World, usual_radius
from edgewise.tasks.simulate.system import MOST_ROWS
from edgewise.tasks.simulate.tables import check_alike, read_particles, rollout_table
from edgewise.tasks.temporal.errors import Errors, evaluation, scored
from edgewise.wording import count

STEPS, MOST_LOOKBACK = 50, 100
_NOISE = 0.003  # of the usual acceleration
_CHECKED, _SCORED = 400, 20_000  # particles in the rollouts that choose an epoch, and in those that score


class Simulator(Estimator):
    """Learns how particles move from their trajectories, and moves new ones.

        model = Simulator(seed=0).fit("tracks.csv", edges="springs.csv")
        model.report, model.predict("start.csv", edges="springs.csv", steps=200), model.save("springs.ew")

    Trajectories are a table with a row for each time and particle, and perhaps a column that names the run.
    Without `edges`, or beside them if a `radius` is given, particles are joined anew at each step.

    Args:
        model: `graphnet`, or `auto` to try it at two depths.
        steps: The length of the rollouts that choose and score the model, and by default of predictions.
        options: `settings`, `progress`, `radius`, `noise`, `lookback` and other fields of `Settings`.
    """

    task = "simulate"

    def __init__(self, model: str | None = None, *, steps: int = STEPS, **options: Any) -> None:
        super().__init__(model, **options)
        if self.settings.model not in ("auto", MODEL):
            raise unknown("simulator", self.settings.model, ["auto", MODEL])
        if not 2 <= self._lookback <= MOST_LOOKBACK:
            raise InputError(
                f"A simulator's lookback is from 2 steps, which give a velocity, to {MOST_LOOKBACK}."
            )
        self.steps = checked_steps(steps)

    @property
    def _lookback(self) -> int:
        return self.settings.lookback or 2

    def fit(self, graph: Any, edges: Any = None) -> Self:
        """Train on single steps of these trajectories, and choose and score on rollouts of others."""
        return super().fit(self.read_to_fit(graph, edges=edges))

    def read_to_fit(self, data: Any, options: ReadOptions | None = None, edges: Any = None) -> Any:
        """Trajectories and their edges as one value, which the other methods all take."""
        return read_particles(data, edges, options, {}, None)

    def read(self, data: Any, options: ReadOptions | None = None, edges: Any = None) -> Any:
        self.report  # noqa: B018, which refuses a model that is not fitted
        return read_particles(data, edges, options, self.reading | {"skip_absent": True}, self.timeline)

    def check_start(self, trajectories: Trajectories, start: Any, options: ReadOptions | None = None) -> None:
        """Refuse, before a fit on these trajectories, a start that the model could not go on from."""
        fitted, like = trajectories.reading | {"skip_absent": True}, trajectories.runs[0].timeline
        data = read_particles(start, None, options, fitted, like)
        check_alike(data, trajectories.links is not None, len(trajectories.axes))
        train = spans.split(trajectories, self.settings, self._lookback).train
        Encoding.fit(trajectories, [span.run for span in train]).apply(data)
        spans.ends(data, self._lookback)

    def predict(self, graph: Any, edges: Any = None, steps: int | None = None) -> pl.DataFrame:
        """The positions for so many steps after each run ends, under the columns that it came with."""
        world = self._world(self.read(graph, edges=edges))
        return self._table(world, spans.ends(world.data, self._lookback), steps)

    def replay(self, graph: Any, edges: Any = None, steps: int | None = None) -> pl.DataFrame:
        """As `predict`, but from each run's first step that the model did not learn from."""
        world = self._world(self.read(graph, edges=edges))
        return self._table(world, [(span.run, span.start) for span in self._fresh(world.data)], steps)

    def evaluate(self, graph: Any, edges: Any = None) -> Report:
        """The errors of rollouts over the steps that the model neither learned from nor was chosen on."""
        data = self.read(graph, edges=edges)
        exam = self._exam(self._world(data), self._fresh(data), _SCORED)
        errors, baselines = exam.of(self.net), exam.baselines(self.twin)
        report = evaluation(self.task, self.settings.model, errors, baselines, blind=False)
        report.about, report.notes = f"{data.title}: {exam}", last_step(errors, baselines)
        return report

    def errors(self, graph: Any, edges: Any = None) -> pl.DataFrame:
        """The RMSE of the rollouts of `evaluate` after each step: the model's, then each baseline's."""
        data = self.read(graph, edges=edges)
        exam = self._exam(self._world(data), self._fresh(data), _SCORED)
        every = {"model": exam.of(self.net), **exam.baselines(self.twin)}
        steps = {"step": np.arange(exam.truth.shape[1]) + 1}
        return pl.DataFrame(steps | {name: each.by_step() for name, each in every.items()}, nan_to_null=True)

    def animate(
        self,
        graph: Any,
        path: str | os.PathLike[str],
        edges: Any = None,
        steps: int | None = None,
        *,
        replay: bool = False,
    ) -> None:
        """Draw the first run of `predict`, or of `replay` beside the truth: a .gif, or its last frame."""
        from edgewise.tasks.simulate.animation import animate, check_animation

        check_animation(path)
        world = self._world(self.read(graph, edges=edges))
        steps = checked_steps(self.steps if steps is None else steps)
        first = self._fresh(world.data)[0][:2] if replay else spans.ends(world.data, self._lookback)[0]
        scene, truth = world.scene([first], self._lookback, steps)
        animate(scene, self._rolled(scene, steps), truth, self.net.radius, world.data.axes, path)

    def _fit(self, graph: Any, progress: Progress) -> Report:
        data, parts = graph, spans.split(graph, self.settings, self._lookback)
        (problem, settings), runs = self._prepare(data, parts), []
        tested = spans.moments(data, parts.test, self._lookback)
        test = self._exam(problem.world, parts.test, _SCORED) if tested else None
        for k in range(settings.runs):
            seed = settings.seed + k
            best, twin = contest(problem, settings.replace(seed=seed), of_run(progress, k, settings.runs))
            errors = test.of(best.net) if test else Errors(np.zeros((3, 0, 1)))
            baselines = test.baselines(twin.net) if test and twin else {}
            validation = problem.validation.of(best.net).scores()
            runs.append(scored(errors, baselines, False, seed)._replace(validation=validation))
            if not k:
                self.net: Dynamics = best.net
                self.twin: Dynamics | None = twin and twin.net
                self.built, history, notes = best.settings, best.curves(), last_step(errors, baselines)
        learned = (data.runs[k].positions[start:stop] for k, start, stop in parts.train + parts.validation)
        self.marks = np.unique(np.concatenate([spans.marks(each, self.sizes.low) for each in learned]))

        report = Report.of(
            self.task, settings.model, "rmse", runs, history=history, notes=notes + self._notes()
        )
        report.about = f"{data.title}: {test or problem.validation}, {parts.method}"
        report.about += f", mean of {len(runs)} runs" * (len(runs) > 1)
        for name in "train", "validation", "test":
            report.rows[name] = sum(span.stop - span.start for span in getattr(parts, name))
        report.settings = self.built.replace(runs=1, budget=None, trials=None).to_dict()
        return report

    def _prepare(self, data: Trajectories, parts: spans.Parts) -> tuple[Problem, Settings]:
        """Fit the features and sizes to the training steps, and fill in the settings that follow."""
        self.encoding = Encoding.fit(data, [span.run for span in parts.train])
        self.reading, self.joined, self.timeline = data.reading, data.links is not None, data.runs[0].timeline
        world, train = self.encoding.apply(data), spans.moments(data, parts.train, self._lookback)
        sample, following = world.scene(spans.some(data, train, _SCORED), self._lookback, 1)
        radius = self.settings.radius or (None if self.joined else usual_radius(sample))
        if not len(sample.edges(radius)):
            raise InputError("No two particles are joined. Give --edges, or a larger --radius.")
        self.sizes = Sizes.of(sample, following, radius)
        noise = float(f"{_NOISE * self.sizes.acceleration:.3g}")
        problem = Problem(world, self.sizes, train, self._exam(world, parts.validation, _CHECKED))
        return problem, self.settings.filled({"lookback": self._lookback, "radius": radius, "noise": noise})

    def _notes(self) -> list[str]:
        notes = []
        if self.settings.model == "auto":
            notes.append(f"auto chose {MODEL} with {count(len(self.net.blocks), 'layer')}.")
        if (radius := self.net.radius) and not self.settings.radius:
            notes.append(f"Particles within {radius:g} of each other were joined; --radius changes that.")
        if used := [each.name for each in (*self.encoding.particles, *self.encoding.links)]:
            notes.append(f"Features: {', '.join(used[:12])}.")
        return notes

    def _fingerprint(self, data: Any) -> str:
        runs = (each for run in data.runs for each in (run.positions, run.pairs, run.links))
        return fingerprint(None, self.steps, data.particles, data.links, *runs)

    def _world(self, data: Trajectories) -> World:
        check_alike(data, self.joined, len(self.sizes.low))
        return self.encoding.apply(data)

    def _exam(self, world: World, among: list[spans.Span], particles: int) -> Exam:
        return Exam.over(world, among, self._lookback, self.steps, particles)

    def _fresh(self, data: Trajectories) -> list[spans.Span]:
        return spans.fresh(data, self._lookback, self.marks, self.sizes.low)

    def _rolled(self, scene: Scene, steps: int) -> np.ndarray:
        if len(scene.past) * steps > 5 * MOST_ROWS:
            raise InputError(
                f"A rollout has at most {5 * MOST_ROWS:,} rows. Ask for fewer --steps at a time."
            )
        with showing(self.progress) as progress:
            return self.net.roll_out(scene, steps, lambda done: progress(f"step {done:,}", done / steps))

    def _table(self, world: World, starts: list[Moment], steps: int | None) -> pl.DataFrame:
        scene, _ = world.scene(starts, self._lookback, 0)
        track = self._rolled(scene, checked_steps(self.steps if steps is None else steps))
        return rollout_table(
            world.data, starts, scene, track, {each.name for each in self.encoding.particles}
        )

    def _state(self) -> tuple[dict[str, Any], model_file.Tensors]:
        nets = {"net": self.net} | ({} if self.twin is None else {"twin": self.twin})
        description = {name: getattr(self, name) for name in ("reading", "joined", "steps")} | {
            "built": self.built.to_dict(),
            "encoding": saved.dump(self.encoding),
            "sizes": saved.dump(self.sizes),
            "timeline": asdict(self.timeline),
            "nets": list(nets),
        }
        return description, model_file.flattened(nets) | {"marks": torch.from_numpy(self.marks)}

    def _restore(self, description: dict[str, Any], tensors: model_file.Tensors) -> None:
        self.reading, self.joined = description["reading"], description["joined"]
        self.steps, self.sizes = checked_steps(description["steps"]), saved.load(Sizes, description["sizes"])
        self.encoding = saved.load(Encoding, description["encoding"])
        self.timeline, self.marks = Timeline(**description["timeline"]), tensors["marks"].numpy()
        self.built = Settings().replace(**description["built"] | {"device": self.settings.device})
        nets: dict[str, Any] = {}
        for name in description["nets"]:
            net = network(self.built, self.sizes, self.encoding.widths, blind=name == "twin")
            nets[name] = model_file.restored(net, name, tensors)
        self.net, self.twin = nets["net"], nets.get("twin")


def checked_steps(steps: Any) -> int:
    if not isinstance(steps, int | np.integer) or steps < 1:
        raise InputError(f"steps must be a whole number of at least 1, not {steps!r}.")
    return int(steps)
