"""`Report`: a model's scores beside its baselines', and whether the graph helped."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, NamedTuple

import numpy as np

from edgewise.drawing import markup
from edgewise.tasks import metrics

Scores = dict[str, float]
_RESAMPLES, _MOST_DRAWS = 200, 2_000_000
_Z = 1.96
_CHOSE_BLIND = "The graph did not help: the models that did best on the validation rows read no edge."
_IS_BLIND = "This model reads no edge, so its score does not show whether the graph would help."


class Run(NamedTuple):
    """One run's scores. `errors` are standard errors: of the main metric, and of its lead over `rival`."""

    validation: Scores
    test: Scores
    baselines: dict[str, Scores]
    errors: tuple[float, float] = (np.nan, np.nan)
    rival: str | None = None
    blind: bool = False  # whether the model read no edge


@dataclass
class Report:
    """What a fit or an evaluation found. Each score is its mean over the runs.

    Attributes:
        metric: The score that ranks models.
        uncertainty: Half the width of a 95% interval of the test `metric`, over test rows and runs.
        graph_helped: Whether the model beat the best baseline that reads no edge. None if it is close.
        baselines: Each baseline's test scores.
        runs: Each run's test scores.
        rows: How many rows each part of the first run's split has.
        per_class: The first run's test rows, recall and precision for each class.
        per_target: The first run's test scores for each of several targets.
        settings: The settings that repeat the first run's model exactly.
        history: For each epoch of its heaviest network: training loss, validation loss and score.
    """

    task: str
    model: str
    metric: str
    validation: Scores
    test: Scores
    baselines: dict[str, Scores] = field(default_factory=dict)
    seconds: float = 0.0
    uncertainty: float | None = None
    graph_helped: bool | None = None
    verdict: str = ""
    about: str = ""
    rows: dict[str, int] = field(default_factory=dict)
    runs: list[Scores] = field(default_factory=list)
    per_class: dict[str, Scores] = field(default_factory=dict)
    per_target: dict[str, Scores] = field(default_factory=dict)
    settings: dict[str, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    history: list[list[float | None]] = field(default_factory=list, repr=False)

    @classmethod
    def of(
        cls, task: str, model: str, metric: str, runs: Sequence[Run], folds: int = 1, **rest: Any
    ) -> "Report":
        """The report of these runs. Each `folds` of them in a row were tested on separate rows."""
        baselines = {name: _mean([run.baselines.get(name, {}) for run in runs]) for name in runs[0].baselines}
        tests = [run.test for run in runs]
        report = cls(
            task, model, metric, _mean([run.validation for run in runs]), _mean(tests), baselines, **rest
        )
        report.runs = tests
        if not (scored := [run for run in runs if metric in run.test]):
            report.verdict = "The test rows give no score, so nothing shows whether the graph helped."
            return report
        report.uncertainty = _interval(
            [run.test[metric] for run in scored], [r.errors[0] for r in scored], folds
        )
        if all(run.blind for run in runs):
            report.graph_helped = False if model == "auto" else None
            report.verdict = _CHOSE_BLIND if model == "auto" else _IS_BLIND
        elif rivalled := [run for run in scored if run.rival and metric in run.baselines[run.rival]]:
            leads = [
                metrics.gain(metric, r.test[metric] - r.baselines[r.rival or ""][metric]) for r in rivalled
            ]
            report._judge(float(np.mean(leads)), _interval(leads, [run.errors[1] for run in rivalled], folds))
        return report

    def to_dict(self) -> dict[str, Any]:
        """Everything but the history, as `--json` prints it."""
        return {name: value for name, value in asdict(self).items() if name != "history"}

    def __str__(self) -> str:
        tables = (aligned(table) for table in self.tables())
        return "\n\n".join(part for part in (self.about, *tables, self._closing()) if part)

    __repr__ = __str__

    def _repr_html_(self) -> str:
        about, closing = (markup.each("p", text.splitlines()) for text in (self.about, self._closing()))
        tables = "".join(markup.table(header, rows) for header, *rows in self.tables())
        return markup.untypeset(about + tables + closing)

    def _judge(self, lead: float, margin: float | None) -> None:
        name, size = metrics.title(self.metric), self._gap(abs(lead), margin)
        if margin is None or abs(lead) <= margin:
            side = "better" if lead >= 0 else "worse"
            self.verdict = f"No clear sign that the graph helped: {name} is {size} {side} than without it."
        else:
            self.graph_helped = lead > 0
            start, side = ("The graph helped", "better") if lead > 0 else ("The graph did not help", "worse")
            self.verdict = f"{start}: {name} is {size} {side} than without it."

    def _gap(self, size: float, margin: float | None) -> str:
        unit = " points" * is_share(self.metric)
        return (
            amount(self.metric, size) + ("" if margin is None else f" ± {amount(self.metric, margin)}") + unit
        )

    def tables(self) -> list[list[list[str]]]:
        names = list(self.test or self.validation)
        lines = {self.model: self.test, **self.baselines} if self.test else {self.model: self.validation}
        scores = [["test" if self.test else "validation", *map(metrics.title, names)]]
        scores += [[line, *(shown(name, each.get(name)) for name in names)] for line, each in lines.items()]
        if self.uncertainty is not None and self.metric in names:
            scores[1][1 + names.index(self.metric)] += f" ± {amount(self.metric, self.uncertainty)}"
        if self.per_target:
            targets = [
                [name, *(shown(m, each.get(m)) for m in names)] for name, each in self.per_target.items()
            ]
            return [scores, [["target", *scores[0][1:]], *targets[:20]]]
        counts = [each["rows"] for each in self.per_class.values()]
        if not 1 < len(counts) <= 12 or max(counts) < 5 * min(counts):
            return [scores]
        classes = [["class", "rows", "recall", "precision"]]
        for name, each in self.per_class.items():
            classes.append([name, f"{each['rows']:,}", f"{each['recall']:.1%}", f"{each['precision']:.1%}"])
        return [scores, classes]

    def _closing(self) -> str:
        return "\n".join(line for line in (self.verdict, *self.notes) if line)


def standard_errors(
    score: Callable[[np.ndarray], Sequence[float]], rows: int, seed: int
) -> tuple[float, float]:
    """By the bootstrap: the errors of a model's `score` on some rows, and of its lead over a second one."""
    if rows < 2:
        return np.nan, np.nan
    random, size = np.random.default_rng(seed), min(rows, _MOST_DRAWS // _RESAMPLES)
    drawn = np.array([score(random.integers(rows, size=size)) for _ in range(_RESAMPLES)])
    drawn = drawn[np.isfinite(drawn).all(1)]
    if len(drawn) < 2:
        return np.nan, np.nan
    # A perfect score never varies, yet n rows without an error allow a true error rate of 3 / n.
    own, lead = (
        float(values.std() * (size / rows) ** 0.5) or 3 / _Z / rows
        for values in (drawn[:, 0], drawn[:, 0] - drawn[:, -1])
    )
    return own, lead


def _interval(values: Sequence[float], errors: Sequence[float], folds: int) -> float | None:
    """More runs average out the seeds, and only separate folds average out the choice of test rows."""
    of_rows = metrics.mean(np.square(errors)) / folds
    of_runs = np.var(values, ddof=1) / len(values) if len(values) > 1 else 0.0
    variance = max(of_rows, of_runs) if folds > 1 else of_rows + of_runs
    return float(_Z * variance**0.5) if np.isfinite(variance) else None


def _mean(scores: Sequence[Scores]) -> Scores:
    names = dict.fromkeys(name for each in scores for name in each)
    return {name: float(np.mean([each[name] for each in scores if name in each])) for name in names}


def amount(metric: str, size: float) -> str:
    """A difference or a margin: in points, of which there are at most 100, if the metric is a share."""
    if is_share(metric):
        return f"{min(100 * size, 100):.1f}"
    return f"{size:,.0f}" if size >= 100 else f"{size:.3g}"


def is_share(metric: str) -> bool:
    return metric not in (*metrics.LOWER_IS_BETTER, "r2", "modularity")


def shown(metric: str, value: float | None) -> str:
    if value is None:
        return ""
    if is_share(metric):
        return f"{value:.1%}"
    if abs(value) >= 1000:
        return f"{value:,.0f}"
    return f"{value:.4g}" if metric in metrics.LOWER_IS_BETTER else f"{value:.3f}"


def aligned(table: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    return "\n".join("  " + "   ".join(map(str.ljust, row, widths)).rstrip() for row in table)
