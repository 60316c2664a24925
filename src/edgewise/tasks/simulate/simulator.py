import os
from dataclasses import asdict, replace
from typing import Any, Self

import numpy as np
import polars as pl
import torch

from edgewise.errors import InputError, unknown
from edgewise.graph import geometry
from edgewise.graph.fingerprint import fingerprint
from edgewise.io.encoding import saved
from edgewise.io.series import SPELLING, given_options
from edgewise.io.timeline import Timeline
from edgewise.io.trajectories import Trajectories, read_trajectories
from edgewise.progress import Progress, showing, within
from edgewise.settings import ReadOptions, Settings
from edgewise.tasks import model_file
from edgewise.tasks.estimator import Estimator
from edgewise.tasks.forecast.errors import Errors, scored
from edgewise.tasks.forecast.paced import OF_A_NETWORK, refuse_unused
from edgewise.tasks.report import Report
from edgewise.tasks.simulate import spans
from edgewise.tasks.simulate.network import Dynamics, Sizes
from edgewise.tasks.simulate.run import CONSTANT, MODEL, Exam, Problem, contest, network
from edgewise.tasks.simulate.scenes import Encoding, Moment, Scene, World
from edgewise.tasks.simulate.system import MOST_ROWS, Springs
from edgewise.wording import count

STEPS, MOST_LOOKBACK = 50, 100
_NOISE = 0.003  # of the usual acceleration
_NEIGHBORS = 10  # that most particles have within the radius, where none is given
_CHECKED, _SCORED = 400, 20_000  # particles in the rollouts that choose an epoch, and in those that score
_OPTIONS = {
    *SPELLING,
    "time",
    "id",
    "points",
    "graph_id",
    "ignore",
    "column_kinds",
    "src",
    "dst",
    "header",
    "sheet",
}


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
        refuse_unused(self.settings, (*OF_A_NETWORK, "radius", "noise", "lookback", "trials"), self.task)
        if not 2 <= (self.settings.lookback or 2) <= MOST_LOOKBACK:
            raise InputError(
                f"A simulator's lookback is from 2 steps, which give a velocity, to {MOST_LOOKBACK}."
            )
        self.steps = checked_steps(steps)

    def fit(self, graph: Any, edges: Any = None) -> Self:
        """Train on single steps of these trajectories, and choose and score on rollouts of others."""
        return super().fit(self.read_to_fit(graph, edges=edges))

    def read_to_fit(self, data: Any, options: ReadOptions | None = None, edges: Any = None) -> Any:
        """Trajectories and their edges as one value, which the other methods all take."""
        return _read(data, edges, options, {}, None)

    def read(self, data: Any, options: ReadOptions | None = None, edges: Any = None) -> Any:
        self.report  # noqa: B018, which refuses a model that is not fitted
        return _read(data, edges, options, self.reading | {"skip_absent": True}, self.timeline)

    def predict(self, graph: Any, edges: Any = None, steps: int | None = None) -> pl.DataFrame:
        """The positions for so many steps after each run ends, under the columns that it came with."""
        world = self._world(self.read(graph, edges=edges))
        return self._table(world, self._ends(world.data), steps)

    def replay(self, graph: Any, edges: Any = None, steps: int | None = None) -> pl.DataFrame:
        """As `predict`, but from each run's first step that the model did not learn from."""
        world = self._world(self.read(graph, edges=edges))
        return self._table(world, [(span.run, span.start) for span in self._fresh(world.data)], steps)

    def evaluate(self, graph: Any, edges: Any = None) -> Report:
        """The errors of rollouts over the steps that the model neither learned from nor was chosen on."""
        data = self.read(graph, edges=edges)
        exam = self._exam(self._world(data), self._fresh(data), _SCORED)
        errors, baselines = exam.of(self.net), exam.baselines(self.twin)
        report = Report.of(self.task, self.settings.model, "rmse", [scored(errors, baselines, False, 0)])
        report.about, report.notes = _about(data, exam), _last_step(errors, baselines)
        report.rows = {"test": errors.sums.shape[1]}
        if self.twin is None:
            report.graph_helped, report.verdict = None, ""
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
        first = self._fresh(world.data)[0][:2] if replay else self._ends(world.data)[0]
        scene, truth = world.scene([first], self.net.lookback, steps)
        animate(scene, self._rolled(scene, steps), truth, self.net.radius, world.data.axes, path)

    def _fit(self, graph: Any, progress: Progress) -> Report:
        data, lookback = graph, self.settings.lookback or 2
        parts = spans.split(data, self.settings, lookback)
        train = spans.moments(data, parts.train, lookback)
        if not train or not spans.moments(data, parts.validation, lookback):
            raise InputError(
                f"{data.title} has too few steps in a row to learn from and choose on. A particle must be "
                f"seen {lookback + 1} times in a row to teach anything. Give longer runs."
            )
        self.encoding = Encoding.fit(data, [span.run for span in parts.train])
        self.reading, self.joined, self.timeline = data.reading, data.links is not None, data.runs[0].timeline
        world = self.encoding.apply(data)
        sample, following = world.scene(spans.some(data, train, _SCORED), lookback, 1)
        radius = self.settings.radius or (None if self.joined else _radius(sample))
        self.sizes = Sizes.of(sample, following, radius)
        if not len(sample.edges(radius)):
            raise InputError("No two particles are joined. Give --edges, or a larger --radius.")
        settings = self.settings.filled(
            {
                "lookback": lookback,
                "radius": radius,
                "noise": float(f"{_NOISE * self.sizes.acceleration:.3g}"),
            }
        )
        problem = Problem(world, self.sizes, train, self._exam(world, parts.validation, _CHECKED))
        test = self._exam(world, parts.test, _SCORED) if spans.moments(data, parts.test, lookback) else None
        runs, notes = [], []
        for k in range(settings.runs):
            prefix = f"run {k + 1} of {settings.runs}: " * (settings.runs > 1)
            part = within(progress, k / settings.runs, (k + 1) / settings.runs, prefix)
            best, twin = contest(problem, settings.replace(seed=settings.seed + k), part)
            errors = test.of(best.net) if test else Errors(np.zeros((3, 0, 1)))
            baselines = test.baselines(twin.net) if test and twin else {}
            run = scored(errors, baselines, False, settings.seed + k)
            runs.append(run._replace(validation=problem.validation.of(best.net).scores()))
            if not k:
                self.net: Dynamics = best.net
                self.twin: Dynamics | None = twin and twin.net
                self.built, history, notes = best.settings, best.curves(), _last_step(errors, baselines)
        learned = (data.runs[k].positions[start:stop] for k, start, stop in parts.train + parts.validation)
        self.marks = np.unique(np.concatenate([spans.marks(each, self.sizes.low) for each in learned]))
        report = Report.of(self.task, settings.model, "rmse", runs, history=history, notes=notes)
        report.about = f"{_about(data, test or problem.validation)}, {parts.method}"
        report.about += f", mean of {len(runs)} runs" * (len(runs) > 1)
        report.rows = {
            name: sum(s.stop - s.start for s in part)
            for name, part in zip(parts._fields, parts[:3], strict=False)
        }
        report.settings = self.built.replace(runs=1, budget=None, trials=None).to_dict()
        if settings.model == "auto":
            report.notes.append(f"auto chose {MODEL} with {count(len(self.net.blocks), 'layer')}.")
        if radius and not self.settings.radius:
            report.notes.append(
                f"Particles within {radius:g} of each other were joined; --radius changes that."
            )
        if used := [each.name for each in (*self.encoding.particles, *self.encoding.links)]:
            report.notes.append(f"Features: {', '.join(used[:12])}.")
        return report

    def _fingerprint(self, data: Any) -> str:
        runs = (each for run in data.runs for each in (run.positions, run.pairs, run.links))
        return fingerprint(None, self.steps, data.particles, data.links, *runs)

    def _world(self, data: Trajectories) -> World:
        if self.joined != (data.links is not None):
            how = "given edges. Give these particles' with" if self.joined else "a radius alone. Leave out"
            raise InputError(f"The model was fitted on {how} --edges.")
        if len(data.axes) != len(self.sizes.low):
            raise InputError(f"The model moves particles along {count(len(self.sizes.low), 'coordinate')}.")
        return self.encoding.apply(data)

    def _exam(self, world: World, among: list[spans.Span], particles: int) -> Exam:
        lookback = self.settings.lookback or 2
        starts, steps = spans.rollouts(world.data, among, lookback, self.steps, particles)
        if not starts:
            starts, steps = spans.rollouts(world.data, among, lookback, 1, particles)
        if not starts:
            raise InputError(f"No particle of {world.data.title} is seen {lookback + 1} times in a row.")
        return Exam(*world.scene(starts, lookback, steps))

    def _ends(self, data: Trajectories) -> list[Moment]:
        lookback = self.net.lookback
        for run in data.runs:
            recent = ~np.isnan(run.positions[-lookback:, :, 0])
            if (
                len(lacking := np.flatnonzero(recent[-1] & (recent.sum(0) < lookback)))
                or not recent[-1].any()
            ):
                named = data.ids.row(int(run.rows[lacking[0] if len(lacking) else 0]), named=True)
                raise InputError(
                    f"A start needs each particle at the last {lookback} steps, which give its velocity, and "
                    f"{data.title} lacks one for {', '.join(f'{k} {v}' for k, v in named.items())}. Add it."
                )
        return [(k, len(run.positions)) for k, run in enumerate(data.runs)]

    def _fresh(self, data: Trajectories) -> list[spans.Span]:
        """What is left of each run after the steps that the model learned from."""
        lookback, found = self.net.lookback, []
        for k, run in enumerate(data.runs):
            seen = np.isin(spans.marks(run.positions[lookback:], self.sizes.low), self.marks)
            lead = np.cumsum(np.where(seen, 1, -1))
            start = lookback + (int(lead.argmax()) + 1 if lead.max(initial=0) > 0 else 0)
            found += [spans.Span(k, start, len(run.positions))] * (start < len(run.positions))
        if not found:
            raise InputError(
                f"{data.title} has no step to compare with, after a start of {lookback} and those that the "
                "model learned from. Give other runs."
            )
        return found

    def _rolled(self, scene: Scene, steps: int) -> np.ndarray:
        if len(scene.past) * steps > 5 * MOST_ROWS:
            raise InputError(
                f"A rollout has at most {5 * MOST_ROWS:,} rows. Ask for fewer --steps at a time."
            )
        with showing(self.progress) as progress:
            return self.net.roll_out(scene, steps, lambda done: progress(f"step {done:,}", done / steps))

    def _table(self, world: World, starts: list[Moment], steps: int | None) -> pl.DataFrame:
        data, steps = world.data, checked_steps(self.steps if steps is None else steps)
        scene, _ = world.scene(starts, self.net.lookback, 0)
        track = self._rolled(scene, steps)
        particle, step = np.divmod(
            np.argsort(
                np.repeat(scene.groups * steps, steps) + np.tile(np.arange(steps), len(track)), kind="stable"
            ),
            steps,
        )
        times = [data.runs[k].timeline.times(start + np.arange(steps)).to_frame() for k, start in starts]
        time = (
            pl.concat(times, how="vertical_relaxed").to_series().gather(scene.groups[particle] * steps + step)
        )
        *run, id = data.ids[scene.rows[particle]]
        places = [
            pl.Series(axis, values) for axis, values in zip(data.axes, track[particle, step].T, strict=True)
        ]
        kept = [
            column.gather(scene.rows[particle])
            for column in data.particles
            if column.name in {each.name for each in self.encoding.particles}
        ]
        return pl.DataFrame([*run, time, id, *places, *kept])

    def _state(self) -> tuple[dict[str, Any], model_file.Tensors]:
        description = {
            "reading": self.reading,
            "joined": self.joined,
            "steps": self.steps,
            "built": self.built.to_dict(),
        }
        description |= {
            "encoding": saved.dump(self.encoding),
            "sizes": saved.dump(self.sizes),
            "timeline": asdict(self.timeline),
        }
        nets = {"net": self.net} | ({} if self.twin is None else {"twin": self.twin})
        return description | {"nets": list(nets)}, model_file.flattened(nets) | {
            "marks": torch.from_numpy(self.marks)
        }

    def _restore(self, description: dict[str, Any], tensors: model_file.Tensors) -> None:
        self.reading, self.joined, self.steps = (
            description["reading"],
            description["joined"],
            checked_steps(description["steps"]),
        )
        self.encoding, self.sizes = (
            saved.load(Encoding, description["encoding"]),
            saved.load(Sizes, description["sizes"]),
        )
        self.timeline, self.marks = Timeline(**description["timeline"]), tensors["marks"].numpy()
        self.built = Settings().replace(**description["built"] | {"device": self.settings.device})
        nets: dict[str, Any] = {
            name: model_file.restored(
                network(self.built, self.sizes, self.encoding.widths, name == "twin"), name, tensors
            )
            for name in description["nets"]
        }
        self.net, self.twin = nets["net"], nets.get("twin")


def _read(
    data: Any, edges: Any, options: ReadOptions | None, fitted: dict[str, Any], like: Timeline | None
) -> Trajectories:
    if isinstance(data, Trajectories):
        return data
    if isinstance(data, Springs):
        own = data.edges if edges is None and not (options and options.edges) else edges
        return replace(_read(data.trajectories, own, options, fitted, like), title="springs", notes=())
    given = given_options(options)
    if len(listed := given.pop("edges", ())) + (edges is not None) > 1:
        raise InputError("A simulator takes one table of edges. Tell kinds apart by a column in it.")
    if unused := sorted(given.keys() - _OPTIONS):
        raise InputError(f"A simulator has no use for the read option `{unused[0]}`. Leave it out.")
    return read_trajectories(data, listed[0] if listed else edges, ReadOptions(**fitted | given), like)


def checked_steps(steps: Any) -> int:
    if not isinstance(steps, int | np.integer) or steps < 1:
        raise InputError(f"steps must be a whole number of at least 1, not {steps!r}.")
    return int(steps)


def _radius(sample: Scene) -> float:
    """One that gives most particles several neighbours. So few that each is another's neighbour all are."""
    groups = np.split(sample.past[:, -1], np.flatnonzero(np.diff(sample.groups)) + 1)
    few, reach = max(map(len, groups)) <= _NEIGHBORS + 1, [np.zeros(1)]
    for points in (each for each in groups[:: len(groups) // 30 + 1] if len(each) > 1):
        lengths: Any = geometry.nearest(points, _NEIGHBORS).features
        reach.append(lengths.reshape(len(points), -1).max(1))
    every = np.concatenate(reach)
    return float(f"{3 * every.max() if few else np.median(every):.3g}") or 1.0


def _about(data: Trajectories, exam: Exam) -> str:
    rollouts = count(len(np.unique(exam.scene.groups)), "rollout")
    steps = count(exam.truth.shape[1], "step")
    return f"{data.title}: distance from the true position over {rollouts} of {steps}"


def _last_step(errors: Errors, baselines: dict[str, Errors]) -> list[str]:
    if not baselines or not (plain := baselines[CONSTANT].by_step()[-1]) > 0:
        return []
    own, steps = errors.by_step()[-1], count(errors.sums.shape[2], "step")
    return [f"After {steps} RMSE is {own:.3g}, which is {own / plain:.1%} of that of {CONSTANT}."]
