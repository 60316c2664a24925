"""The table, figure and findings of the design study."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from edgewise.drawing.figures import canvas
from edgewise.drawing.page import Section, Table
from edgewise.drawing.style import BLUE, RED
from edgewise.errors import InputError
from edgewise.studies import figures
from edgewise.studies.intervals import Estimate, Metric, means
from edgewise.studies.lab import doubts, grid, table_of
from edgewise.studies.runner import Row
from edgewise.studies.study import Finding, Study, by_data, text_table
from edgewise.wording import count

_RESAMPLES, _SHOWN, _ACROSS = 1000, 10, 3
_INK = "#1d2330"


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
    if not np.allclose(of_designs @ x, weights, atol=1e-6):  # the designs left cannot part two settings
        return Estimate(np.nan, np.inf)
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

    def joined(self, first: int, second: int, size: int) -> "_Effects":
        """With two settings as one, which comes first. The `second` has `size` values."""
        both = self.codes[:, first] * size + self.codes[:, second]
        codes = np.column_stack([both, np.delete(self.codes, [first, second], 1)])
        return _Effects(codes, self.scores, self.complete)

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
            + f" designs, with {count(self.repeats, 'repeat')} of each. A value's mean has the other "
            "settings spread evenly, by least squares. ± is a 95% interval over the "
            + ("designs." if drawn else "repeats.")
        )
        if self.rates:
            rates = " and ".join(f"{rate:g} for {name}" for name, rate in self.rates.items())
            method += f" The learning rate is {rates}, and all share one weight decay."
        findings, summary, details = [], {}, []
        for name, part in zip(self.names, self.parts, strict=True):
            findings += [Finding(name, *each) for each in part.findings()]
            if lost := self.count - len(part.parameters):
                text = (
                    f"{count(lost, 'design')} diverged. The effects leave that out, and ± is over the rest."
                )
                findings.append(Finding(name, text, True))
            summary[name] = part.summary()
            details.append(Section(f"The best designs for {name}", [part.ranking()]))
        table = by_data(["setting", "value", "mean", "worst design", "median parameters"], summary, 1)
        title, findings = "Which choices of design matter?", findings + doubts(self.rows, not drawn)
        return Study(title, method, self.results, table, findings, self._figure(), details)

    def _figure(self) -> Any:
        across = min(1 + len(self.space), _ACROSS)
        down = -(-(1 + len(self.space)) // across)
        with canvas(0.6 + 3.1 * across, (0.5 + 2.9 * down) * len(self.names)) as figure:
            for part, strip in zip(self.parts, figures.strips(figure, self.names), strict=True):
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

    def findings(self) -> Iterator[tuple[str, bool]]:
        """Each with whether it is a main one: the pick is, and so is a setting with a clear effect."""
        metric, share, best = self.metric, self.metric.share, self.order[0]
        chosen = ", ".join(map("{} {}".format, self.space, self._described(best)))
        score = Estimate.of(self.test.scores[best])
        margin = f" ± {Estimate(score.margin, np.inf).text(share)}" * bool(np.isfinite(score.margin))
        size = f"{self.parameters[best]:,.0f} parameters, and " * bool(self.parameters[best])
        shown = metric.shown(score.mean)
        yield f"validation picks {chosen}. It has {size}a test {metric.title} of {shown}{margin}.", True
        if np.ptp(self.parameters) and self.parameters.all():  # a rule, such as trees, has none to count
            x = np.column_stack([np.ones(len(self.scores)), np.log2(self.parameters)])
            slope = contrast(x, metric.gain(self.test.scores), np.array([0, 1]), self.test.complete)
            trend = f"{slope.text(share)} {'better' if slope.mean > 0 else 'worse'}"
            trend += ", which is no clear trend" * (not slope.clear)
            yield f"designs with twice the parameters score {trend}.", False
        for k in range(len(self.space)):
            if len(self.test.levels[k]) > 1:
                yield self._setting(k)

    def _setting(self, k: int) -> tuple[str, bool]:
        name, values = list(self.space.items())[k]
        test, validation, labels, share = self.test, self.validation, self.labels[k], self.metric.share
        tuned = name == "optimizer" and "lr" in self.space
        if tuned:  # their best rates lie far apart, so a mean over the rates says little about any of them
            rates = self.labels[of_rate := list(self.space).index("lr")]
            test, validation = (each.joined(k, of_rate, len(rates)) for each in (test, validation))
            k, labels = 0, [f"{label} at lr {rate}" for label in labels for rate in rates]
        merits = {level: self._better(validation.mean(k, level)).mean for level in test.levels[k]}
        if np.isnan(list(merits.values())).any():
            return f"there are too few designs to tell what {name} does.", False
        ranked = sorted(merits, key=merits.__getitem__, reverse=True)
        if tuned:
            ranked = sorted({level // len(rates): level for level in ranked[::-1]}.values(), key=ranked.index)
        pick, (low, *_, high) = ranked[0], test.levels[k]
        if isinstance(values[0], int | float) and not isinstance(values[0], bool):
            step = self._better(test.step(k, low, high))
            worst = self._worst_case(k) if name == "layers" else ""
            text = f"raising {name} from {labels[low]} to {labels[high]} {step.effect(share)}{worst}."
            return f"{text} Validation prefers {labels[pick]}.", step.clear
        steps = {labels[each]: self._better(test.step(k, pick, each)) for each in ranked[1:]}
        others = "; ".join(f"{label} {step.effect(share)}" for label, step in steps.items())
        text = f"for {name}, validation prefers {labels[pick]}. In its place, {others}."
        if name == "optimizer" and not tuned:
            text += " Each ran at one learning rate, so vary lr too before ruling one out."
        return text, any(step.clear for step in steps.values())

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

        first, best = panels[0], self.order[0]
        dots = {"s": 14, "color": BLUE, "alpha": 0.4, "linewidths": 0}
        first.scatter(self.parameters, self.scores, **dots)
        star = first.scatter(self.parameters[best], self.scores[best], 130, RED, marker="*", linewidths=0)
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
            ends = figures.interval_ends(mean, margin, self.metric.share)
            axes.vlines(self.test.levels[k], *ends, _INK)
            axes.plot(self.test.levels[k], mean, "D", color=_INK, ms=5)
            axes.set_xticks(
                range(len(self.labels[k])), [label.replace("+", "\n") for label in self.labels[k]]
            )
            axes.set_xlim(-0.6, len(self.labels[k]) - 0.4)
            figures.dress(axes, "Means, with 95% intervals" * (not k), name, metric=self.metric)

    def _described(self, design: int) -> list[str]:
        return [labels[code] for labels, code in zip(self.labels, self.test.codes[design], strict=True)]

    def _better(self, estimate: Estimate) -> Estimate:
        """Turned so that higher is better."""
        return estimate._replace(mean=float(self.metric.gain(np.array(estimate.mean))))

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
