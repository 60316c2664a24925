"""The table, figure and findings of the design study."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from edgewise.errors import InputError
from edgewise.studies import figures
from edgewise.studies.intervals import Estimate, Metric, means
from edgewise.studies.lab import doubts, grid, plural, table_of
from edgewise.studies.page import Section, Table
from edgewise.studies.runner import Row
from edgewise.studies.study import Study, text_table

_RESAMPLES, _SHOWN, _ACROSS = 1000, 10, 3


def indicators(codes: np.ndarray) -> np.ndarray:
    """A column of zeros and ones for each value that occurs in each column of `codes`."""
    return np.hstack([column[:, None] == np.unique(column) for column in codes.T]).astype(float)


def contrast(x: np.ndarray, scores: np.ndarray, weights: np.ndarray, complete: bool = False) -> Estimate:
    """`weights` times the least-squares coefficients of the designs' mean `scores` on `x`.

    Where the designs are `complete`, only the seeds are uncertain. Where they are a draw, the interval comes
    from the residuals (HC2; MacKinnon and White, 1985), which hold the seeds' noise and the interactions.
    """
    inverse, y = np.linalg.pinv(x), scores.mean(1)
    of_designs = weights @ inverse
    if complete:
        return Estimate.of(of_designs @ scores)
    slack = 1 - np.einsum("ij,ji->i", x, inverse)
    residuals = (y - x @ (inverse @ y)) / np.where(slack > 1e-9, slack, np.nan) ** 0.5
    terms, freedom = np.square(of_designs * residuals), len(x) - np.linalg.matrix_rank(x)
    if terms.sum() > 0:  # Satterthwaite's: a variance that rests on a few designs is itself uncertain
        freedom *= min(3 * terms.sum() ** 2 / np.square(terms).sum() / len(x), 1)
    return Estimate.with_error(float(of_designs @ y), float(terms.sum() ** 0.5), freedom)


class _Effects:
    """An additive model of one data set's scores, which are designs × repeats."""

    def __init__(self, codes: np.ndarray, scores: np.ndarray, complete: bool) -> None:
        self.codes, self.x, self.scores, self.complete = codes, indicators(codes), scores, complete
        self.levels = [np.unique(column).tolist() for column in codes.T]

    def at(self, setting: int, level: int) -> np.ndarray:
        """The weights of one value's mean, with every other setting spread evenly."""
        parts = [np.full(len(levels), 1 / len(levels)) for levels in self.levels]
        parts[setting] = np.equal(self.levels[setting], level)
        return np.concatenate(parts, dtype=float)

    def mean(self, setting: int, level: int) -> Estimate:
        return contrast(self.x, self.scores, self.at(setting, level), self.complete)

    def step(self, setting: int, start: int, end: int) -> Estimate:
        return contrast(self.x, self.scores, self.at(setting, end) - self.at(setting, start), self.complete)


class Designed:
    def __init__(
        self,
        rows: list[Row],
        model: str,
        space: Mapping[str, Sequence[Any]],
        count: int,
        rates: Mapping[str, float],
    ) -> None:
        self.rows, self.model, self.space, self.rates = rows, model, space, rates
        self.metric = Metric.shared_by([row["test"] for row in rows if row["test"]] or [{"mae": 0}])
        self.names = list(dict.fromkeys(row["dataset"] for row in rows))
        self.results = table_of([self._flat(row) for row in rows])
        shape = len(self.names), count
        test, validation, parameters = (
            grid(self.results, name, *shape) for name in (self.metric.name, "validation", "parameters")
        )
        self.count, self.repeats = test.shape[1:]
        self.possible = math.prod(map(len, space.values()))
        designs = [row["values"] for row in rows[: count * self.repeats : self.repeats]]
        codes = np.array([[space[name].index(each[name]) for name in space] for each in designs])
        self.parts = []
        for k, name in enumerate(self.names):
            if (kept := np.isfinite(test[k]).all(1)).sum() < 2:
                raise InputError(f"On {name} nearly every design diverged. Try a lower --lr.")
            tested, validated = (
                _Effects(codes[kept], each[k, kept], kept.sum() == self.possible)
                for each in (test, validation)
            )
            self.parts.append(_Part(self.metric, space, tested, validated, means(parameters[k, kept])))

    def _flat(self, row: Row) -> Row:
        name = self.metric.name
        values = {key: row["values"][key] for key in self.space}
        values = {
            key: _label(value) if isinstance(value, str | tuple) else value for key, value in values.items()
        }
        scores = {name: row["test"].get(name), "validation": row["validation"].get(name)}
        counts = {"epochs_run" if "epochs" in values else "epochs": row.get("epochs")}
        counts |= {key: row.get(key) for key in ("converged", "parameters")}
        return {"dataset": row["dataset"], **values, "repeat": row["repeat"], **scores, **counts}

    def study(self) -> Study:
        drawn = self.count < self.possible
        method = (
            f"Test {self.metric.title} of {'each model' if 'model' in self.space else self.model} in "
            + (f"{self.count:,} of the {self.possible:,}" if drawn else f"all {self.count:,}")
            + f" designs, with {plural(self.repeats, 'repeat')} of each. A value's mean has the other "
            "settings spread evenly, by least squares. ± is a 95% interval over the "
            + ("designs." if drawn else "repeats.")
        )
        if self.rates:
            rates = " and ".join(f"{rate:g} for {name}" for name, rate in self.rates.items())
            method += f" The learning rate is {rates}, and all share one weight decay."
        findings, summary, details = [], [], []
        for name, part in zip(self.names, self.parts, strict=True):
            findings += [f"{name}: {text}" for text in part.findings()]
            if lost := self.count - len(part.parameters):
                findings.append(f"{name}: {plural(lost, 'design')} diverged, and the effects leave them out.")
            summary += [[name, *row] for row in part.summary()]
            details.append(Section(f"The best designs for {name}", [part.ranking()]))
        table = text_table(["data", "setting", "value", "mean", "worst design", "parameters"], summary)
        title = "Which choices of design matter?"
        return Study(
            title, method, self.results, table, findings + doubts(self.rows), self._figure(), details
        )

    def _figure(self) -> Any:
        across = min(1 + len(self.space), _ACROSS)
        down = -(-(1 + len(self.space)) // across)
        figure, strips = figures.strips(self.names, 0.5 + 3.5 * across, 0.5 + 2.9 * down)
        for part, strip in zip(self.parts, strips, strict=True):
            panels = strip.subplots(down, across, sharey=True).ravel()
            part.draw(panels)
            for axes in panels[::across]:
                axes.set_ylabel(f"test {self.metric.title}")
            for axes in panels[1 + len(self.space) :]:
                axes.remove()
        return figure


class _Part:
    """One data set's designs."""

    def __init__(
        self,
        metric: Metric,
        space: Mapping[str, Sequence[Any]],
        test: _Effects,
        validation: _Effects,
        parameters: np.ndarray,
    ) -> None:
        self.metric, self.test, self.validation, self.parameters = metric, test, validation, parameters
        self.space, self.scores = space, test.scores.mean(1)
        self.labels = [list(map(_label, levels)) for levels in space.values()]
        self.order = np.argsort(
            -np.nan_to_num(metric.gain(means(validation.scores)), nan=-np.inf), kind="stable"
        )

    def findings(self) -> Iterator[str]:
        metric, best = self.metric, self.order[0]
        chosen = ", ".join(map("{} {}".format, self.space, self._described(best)))
        score = Estimate.of(self.test.scores[best])
        margin = f" ± {Estimate(score.margin, np.inf).text(metric.share)}" * bool(np.isfinite(score.margin))
        yield (
            f"validation picks {chosen}. It has {self.parameters[best]:,.0f} parameters, and a test "
            f"{metric.title} of {metric.shown(score.mean)}{margin}."
        )
        if np.ptp(self.parameters):
            x = np.column_stack([np.ones(len(self.scores)), np.log2(self.parameters.clip(min=1))])
            slope = contrast(x, metric.gain(self.test.scores), np.array([0, 1]))
            yield f"across the designs, twice the parameters {slope.effect(metric.share)}."
        for k, (name, values) in enumerate(self.space.items()):
            levels, labels = self.test.levels[k], self.labels[k]
            if len(levels) < 2:
                continue
            merits = [metric.gain(np.array(self.validation.mean(k, level).mean)) for level in levels]
            pick = levels[int(np.argmax(merits))]
            if isinstance(values[0], int | float) and not isinstance(values[0], bool):
                worst = self._worst_case(k) if name == "layers" else ""
                yield (
                    f"raising {name} from {labels[levels[0]]} to {labels[levels[-1]]} "
                    f"{self._effect(k, levels[0], levels[-1])}{worst}. Validation prefers {labels[pick]}."
                )
            else:
                others = (f"{labels[each]} {self._effect(k, pick, each)}" for each in levels if each != pick)
                yield f"for {name}, validation prefers {labels[pick]}. In its place, {'; '.join(others)}."

    def summary(self) -> Iterator[list[str]]:
        for k, name in enumerate(self.space):
            for level in self.test.levels[k]:
                has = self.test.codes[:, k] == level
                worst = self.scores[has][self.metric.gain(self.scores[has]).argmin()]
                scores = map(self.metric.shown, (self.test.mean(k, level).mean, worst))
                yield [name, self.labels[k][level], *scores, f"{np.median(self.parameters[has]):,.0f}"]

    def ranking(self) -> Table:
        shown, validation = self.metric.shown, means(self.validation.scores)
        rows = [
            [*self._described(d), f"{self.parameters[d]:,.0f}", shown(validation[d]), shown(self.scores[d])]
            for d in self.order[:_SHOWN]
        ]
        table = text_table([*self.space, "parameters", "validation", "test"], rows)
        return Table(table, f"In the order of their validation {self.metric.title}.", [0])

    def draw(self, panels: Sequence[Any]) -> None:
        from matplotlib.ticker import EngFormatter, LogLocator

        first, best, blue = panels[0], self.order[0], figures.COLORS[0]
        dots = {"s": 14, "color": blue, "alpha": 0.4, "linewidths": 0}
        first.scatter(self.parameters, self.scores, **dots)
        star = first.scatter(
            self.parameters[best], self.scores[best], 130, figures.COLORS[4], marker="*", linewidths=0
        )
        figures.legend(first, [star], ["picked by validation"], handletextpad=0.1)
        figures.dress(first, "A dot for each design", "parameters", metric=self.metric)
        first.set_xscale("log")
        first.xaxis.set_major_locator(
            LogLocator(subs=(1, 2, 5) if np.ptp(np.log10(self.parameters.clip(min=1))) < 2 else (1,))
        )
        first.xaxis.set_major_formatter(EngFormatter(sep=""))
        first.minorticks_off()
        jitter = np.random.default_rng(0).uniform(-0.22, 0.22, len(self.scores))
        for k, (name, axes) in enumerate(zip(self.space, panels[1:], strict=False)):
            axes.scatter(self.test.codes[:, k] + jitter, self.scores, **dots)
            mean, margin = np.array([self.test.mean(k, level) for level in self.test.levels[k]]).T
            axes.errorbar(
                self.test.levels[k], mean, np.nan_to_num(margin, posinf=0), fmt="D", color="#1d2330", ms=5
            )
            axes.set_xticks(
                range(len(self.labels[k])), [label.replace("+", "\n") for label in self.labels[k]]
            )
            axes.set_xlim(-0.6, len(self.labels[k]) - 0.4)
            figures.dress(axes, "Means, with 95% intervals" * (not k), name, metric=self.metric)

    def _described(self, design: int) -> list[str]:
        return [labels[code] for labels, code in zip(self.labels, self.test.codes[design], strict=True)]

    def _effect(self, setting: int, start: int, end: int) -> str:
        step = self.test.step(setting, start, end)
        return step._replace(mean=float(self.metric.gain(np.array(step.mean)))).effect(self.metric.share)

    def _worst_case(self, setting: int) -> str:
        """By the bootstrap over designs: what the highest value does to the mean of the worst quarter."""
        gains, levels = self.metric.gain(self.scores), self.test.levels[setting]
        groups = [gains[self.test.codes[:, setting] == level] for level in (levels[0], levels[-1])]
        if min(map(len, groups)) < 8:
            return ""
        random = np.random.default_rng(0)
        drawn = (np.vstack([each, random.choice(each, (_RESAMPLES, len(each)))]) for each in groups)
        low, high = (np.sort(each)[:, : each.shape[1] // 4].mean(1) for each in drawn)
        change = Estimate.with_error((high - low)[0], (high - low)[1:].std(), min(map(len, groups)) - 1)
        return f" on average, and {change.effect(self.metric.share)} in the worst quarter of the designs"


def _label(value: Any) -> str:
    if isinstance(value, bool | float):
        return str(value).lower() if isinstance(value, bool) else f"{value:g}"
    return "+".join(map(str, value)) if isinstance(value, tuple) else str(value).replace(",", "+")
