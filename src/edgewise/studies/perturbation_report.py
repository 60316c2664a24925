"""The table, figure and findings of the perturbation experiment."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from edgewise.drawing.figures import canvas, heading
from edgewise.drawing.style import COLORS
from edgewise.studies import figures
from edgewise.studies.intervals import Estimate, Metric, means
from edgewise.studies.lab import doubts, grid, table_of
from edgewise.studies.runner import Row
from edgewise.studies.study import Study, about, text_table
from edgewise.wording import count


class Change(NamedTuple):
    """The words for a kind of change."""

    kind: str
    doing: str
    done: str
    axis: str
    heading: str
    subject: str = "graph"


CHANGES = {
    "edges": Change(
        "adding edges",
        "adding {:g}% of the edges",
        "edges were removed or added",
        "edges removed (−) or added (+)",
        "edges",
    ),
    "rewire": Change(
        "rewiring edges", "rewiring {:g}% of the edges", "edges were rewired", "edges rewired", "rewired"
    ),
    "features": Change(
        "swapping features",
        "swapping the features of {:g}% of the nodes",
        "nodes swapped their features",
        "nodes with another's features",
        "swapped",
        "features",
    ),
}
BANDS = ("low_degree", "middle_degree", "high_degree")
_SHADES = ("#b8a1d9", "#7d55b5", "#31135e")
_POINT, _LATE = 0.01, 0.8


class Perturbed:
    """Scored by the metric that ranks the first training. The table has accuracy too, where there is one."""

    def __init__(self, rows: list[Row], model: str, change: str, test_only: bool, detail: bool) -> None:
        self.rows, self.model, self.test_only, self.detail = rows, model, test_only, detail
        self.words, self.signed = CHANGES[change], change == "edges"
        self.metric = Metric.shared_by([row["test"] for row in rows])
        self.names, self.levels = (
            list(dict.fromkeys(r[key] for r in rows)) for key in ("dataset", "percent")
        )
        first = "accuracy" if all("accuracy" in row["test"] for row in rows) else self.metric.name
        columns = ["dataset", "percent", "repeat", first, "epochs", self.metric.name]
        columns += ["rewired"] * (change == "rewire")
        columns += ["converged"] * (detail and not test_only) + [*BANDS] * detail
        columns += ["attention"] * any(row.get("attention") is not None for row in rows)
        flat = [row | row["test"] | self._by_degree(row) for row in rows]
        self.results = table_of([{name: row[name] for name in columns} for row in flat])
        self.values = {
            name: grid(self.results, name, len(self.names), len(self.levels))
            for name in self.results.columns[3:]
        }
        self.scores = self.values[self.metric.name]
        spans = {row["dataset"]: zip(BANDS, row.get("spans", ()), strict=False) for row in rows}
        self.spans = [{band: span for band, span in each if span} for each in spans.values()]

    def study(self) -> Study:
        form = "+g" if self.signed else "g"
        summary = [
            [f"{level:{form}}%".replace("-", "−") if level else "unchanged", *map(self.metric.shown, scores)]
            for level, scores in zip(self.levels, self.scores.mean(2).T, strict=True)
        ]
        when = "on the unchanged graph and tested" if self.test_only else "from scratch"
        method = (
            f"Test {self.metric.title} of {self.model}, trained {when} after {self.words.done} at random: "
            f"the mean of {count(self.scores.shape[2], 'repeat')}. ± is a 95% interval over the repeats."
        )
        findings = [each for k, name in enumerate(self.names) for each in about(name, self._findings(k))]
        return Study(
            f"How much does the model owe to the {self.words.subject}?",
            method,
            self.results,
            text_table([self.words.heading, *self.names], summary),
            findings + doubts(self.rows),
            self._figure(),
        )

    def _by_degree(self, row: Row) -> Row:
        return {
            name: scores.get(self.metric.name)
            for name, scores in zip(BANDS, row.get("bands", ()), strict=False)
        }

    # Findings

    def _findings(self, k: int) -> Iterator[str]:
        if 0 not in self.levels or len(self.levels) == 1:
            yield "there is nothing to compare. Give the level 0 and at least one other."
            return
        costs = self._costs(self.scores[k])
        yield "; ".join(self._fall(costs, side) for side in self._sides()) + "." + self._worse_side(costs)
        if (
            "rewired" in self.values
            and (reached := self.values["rewired"][k, -1].mean()) < self.levels[-1] - 1
        ):
            yield f"only {reached:.0f}% of the edges could be rewired, as the rest found no trade."
        if self.detail:
            for part in self._onset, self._degrees, self._attention:
                if texts := [text for side in self._sides() if (text := part(k, side))]:
                    yield "; ".join(texts) + "."
            yield from self._convergence(k)

    def _sides(self) -> list[list[float]]:
        """The levels below zero and those above, each from the smallest change."""
        sides = [sorted((level for level in self.levels if level * sign > 0), key=abs) for sign in (-1, 1)]
        return [side for side in sides if side]

    def _doing(self, level: float) -> str:
        return self.words.doing.format(level) if level > 0 else f"removing {-level:g}% of the edges"

    def _costs(self, scores: np.ndarray) -> dict[float, np.ndarray]:
        return dict(zip(self.levels, self.metric.gain(scores[self.levels.index(0)] - scores), strict=True))

    def _fall(self, costs: dict[float, np.ndarray], side: list[float]) -> str:
        text = f"{self._doing(side[-1])} {Estimate.of(-costs[side[-1]]).effect(self.metric.share)}"
        _, start = bracket([Estimate.of(costs[level]) for level in side], 0)
        return text + (f", and the fall is clear {_from(side, start)}" if start < len(side) - 1 else "")

    def _worse_side(self, costs: dict[float, np.ndarray]) -> str:
        # Removing every edge has no like among the additions.
        if not (gaps := {p: costs[p] - costs[-p] for p in costs if 0 < p < 100 and -p in costs}):
            return ""
        lead, each = Estimate.of(np.mean(list(gaps.values()), 0)), list(map(Estimate.of, gaps.values()))
        adding, removing = (
            [p for p, gap in zip(gaps, each, strict=True) if gap.clear and gap.mean * sign > 0]
            for sign in (1, -1)
        )
        if adding and removing:  # a mean would hide that the curves cross
            listed = (", ".join(f"{p:g}%" for p in levels) for levels in (adding, removing))
            return " Adding clearly hurts more at {}, and removing at {}.".format(*listed)
        sides = ("adding", "removing") if lead.mean > 0 else ("removing", "adding")
        verdict = (
            "{} hurts more than {}, by".format(*sides)
            if lead.clear
            else "neither clearly hurts more: they differ by"
        )
        where = "On average over equal changes of up to" if len(gaps) > 1 else "At"
        return f" {where} {max(gaps):g}%, {verdict} {lead.text(self.metric.share)}."

    def _onset(self, k: int, side: list[float]) -> str:
        """In levels that were run: what lies between two of them is not known."""
        costs, unchanged = self._costs(self.scores[k]), self.scores[k, self.levels.index(0)].mean()
        loss, unit = (
            (_POINT, "a point") if self.metric.share else (_POINT * abs(unchanged), "1% of the score")
        )
        under, over = bracket([Estimate.of(costs[level]) for level in side], loss)
        kind = self.words.kind if side[0] > 0 else "removing edges"
        parts = [f"less than {unit} up to {abs(side[under - 1]):g}%"] if under else []
        parts += [f"more than {unit} {_from(side, over)}"] if over < len(side) else []
        if not parts:
            return f"the runs do not show where {kind} starts to cost {unit}"
        return f"{kind} clearly costs {', and '.join(parts)}"

    def _degrees(self, k: int, side: list[float]) -> str:
        if len(used := list(self.spans[k].items())) < 2:
            return ""
        low, high = (self._costs(self.values[band][k])[side[-1]] for band, _ in (used[0], used[-1]))
        share, lead = self.metric.share, Estimate.of(low - high)
        if np.isnan(lead.mean):
            return ""
        ends = [f"low degrees ({used[0][1]})", f"high degrees ({used[-1][1]})"]
        more, less = ends if lead.mean > 0 else ends[::-1]
        text = f"{self._doing(side[-1])} costs {lead.text(share)} more at {more} than at {less}"
        return text + ", which is no clear difference" * (not lead.clear)

    def _convergence(self, k: int) -> Iterator[str]:
        if "converged" not in self.values:
            return
        converged, epochs = (
            dict(zip(self.levels, self.values[name][k], strict=True)) for name in ("converged", "epochs")
        )
        ends, texts = [side[-1] for side in self._sides()], []
        for level in ends:
            if np.isnan((delay := Estimate.of(converged[level] - converged[0])).mean):
                return
            effect = f"{'delays' if delay.mean > 0 else 'hastens'} that by {delay.text(form='.0f')} epochs"
            if not delay.clear:
                effect = f"has no clear effect on that ({delay.text(form='.0f', signed=True)} epochs)"
            texts.append(f"{self._doing(level)} {effect}")
        if any(means(converged[level] / epochs[level]) > _LATE for level in (0, *ends)):
            yield "the model still improves near its last epoch. Give it more, to see when it converges."
        else:
            yield f"unchanged, the model converges in {means(converged[0]):.0f} epochs; {'; '.join(texts)}."

    def _attention(self, k: int, side: list[float]) -> str:
        if "attention" not in self.values:
            return ""
        measured = [(level, self.values["attention"][k, self.levels.index(level)]) for level in side]
        if not (measured := [(level, ratios) for level, ratios in measured if np.isfinite(ratios).any()]):
            return ""
        level, ratios = measured[-1]
        ratio, lead = Estimate.of(ratios), Estimate.of(ratios - 1)
        verdict = "no clear difference" if not lead.clear else "more" if lead.mean > 0 else "less"
        if lead.clear and lead.mean < 0:
            verdict = "they are all but ignored" if ratio.mean + ratio.margin < 0.1 else "less, but not none"
        return (
            f"after {self._doing(level)}, new edges get {ratio.text(form='.3f')} times the attention of the "
            f"original ones at the same node: {verdict}"
        )

    # The figure

    def _figure(self) -> Any:
        size = (9.6, 4.2 + 2.7 * len(self.names)) if self.detail else (8, 4.6)
        with canvas(*size) as figure:
            top: Any = figure
            if self.detail:
                top, *strips = top.subfigures(
                    1 + len(self.names), height_ratios=[4.2] + [2.7] * len(self.names)
                )
                for k, strip in enumerate(strips):
                    self._draw_detail(strip, k)
            axes = top.subplots()
            figures.ranges(axes, self.levels, dict(zip(self.names, self.scores, strict=True)))
            figures.percent_axis(axes, self.levels, self.signed)
            title = "Mean over the repeats, with bars from the lowest to the highest"
            figures.dress(axes, title, self.words.axis, f"test {self.metric.title}", self.metric)
        return figure

    def _draw_detail(self, strip: Any, k: int) -> None:
        titles = {"converged": "Epochs to converge", "attention": "Attention to new over original edges"}
        titles = {name: title for name, title in titles.items() if name in self.values}
        heading(strip, self.names[k])
        first, *others = strip.subplots(1, 1 + len(titles), squeeze=False)[0]
        spans = self.spans[k]
        lines = figures.curves(
            first, self.levels, (self.values[band][k] for band in spans), _SHADES, self.metric.share
        )
        figures.legend(first, lines, spans.values(), labelspacing=0.2)
        figures.dress(first, "By original degree", self.words.axis, f"test {self.metric.title}", self.metric)
        for axes, (name, title) in zip(others, titles.items(), strict=True):
            figures.curves(axes, self.levels, [self.values[name][k]], [COLORS[k % len(COLORS)]])
            figures.dress(axes, title, self.words.axis)
            if name == "attention":
                axes.axhline(1, color="0.6", linewidth=0.8, linestyle=":")
            axes.set_ylim(0, 1.1 * axes.get_ylim()[1])
        for axes in first, *others:
            figures.percent_axis(axes, self.levels, self.signed, 5)


def bracket(costs: Sequence[Estimate], loss: float) -> tuple[int, int]:
    """Two positions: all costs before the first are clearly under `loss`, and all from the second over it."""
    beyond = [cost._replace(mean=cost.mean - loss) for cost in costs]
    signs = [np.sign(each.mean) if each.clear else 0 for each in beyond]
    under = next((k for k, sign in enumerate(signs) if sign >= 0), len(signs))
    return under, max((k + 1 for k, sign in enumerate(signs) if sign <= 0), default=0)


def _from(side: Sequence[float], k: int) -> str:
    return f"from {abs(side[k]):g}%" + " (the least tried)" * (not k)
