"""The tables, figures and findings of the expressivity study."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from edgewise.drawing.figures import canvas, color_key, heading, lines, name_rows
from edgewise.drawing.layout import layout
from edgewise.drawing.page import Picture, Section
from edgewise.drawing.style import BLUE, COLORS, short
from edgewise.graph import Graph, select, statistics
from edgewise.settings import Settings
from edgewise.studies.lab import table_of
from edgewise.studies.runner import Row
from edgewise.studies.study import Finding, Study, text_table
from edgewise.wording import count

WL = "1-WL"
_EXAMPLES, _MOST_DRAWN = 4, 60


def refined(partitions: Sequence[Any]) -> np.ndarray:
    """For each graph, the first one that every partition puts with it."""
    _, first, group = np.unique(np.array(partitions), axis=1, return_index=True, return_inverse=True)
    return first[group.ravel()]


def alike(*partitions: Any) -> int:
    """The pairs that none of these partitions tells apart."""
    sizes = np.bincount(refined(partitions))
    return int((sizes * (sizes - 1) // 2).sum())


class Verdicts:
    """What each model makes of a collection's different graphs, which are at `positions` in `whole`."""

    def __init__(
        self, graph: Graph, positions: np.ndarray, whole: Graph, wl: np.ndarray, rows: list[Row]
    ) -> None:
        self.graph, self.positions, self.whole = graph, positions, whole
        self.pairs = graph.n_graphs * (graph.n_graphs - 1) // 2
        self.draws: dict[str, list[Any]] = {WL: [wl]}
        for row in rows:
            self.draws.setdefault(row["label"], []).append(row["classes"])
        self.groups = {label: refined(draws) for label, draws in self.draws.items()}
        self.unsteady = {row["label"] for row in rows if row["unsteady"]}
        self.rows = {label: self._row(label) for label in self.draws}

    def _row(self, label: str) -> Row:
        own, wl = self.groups[label], self.groups[WL]
        each, both = [alike(draw) for draw in self.draws[label]], alike(own, wl)
        return {
            "model": label,
            "graphs": self.graph.n_graphs,
            "pairs": self.pairs,
            "alike": alike(own),
            "short_of_wl": alike(own) - both,
            "beyond_wl": alike(wl) - both,
            "fewest_in_a_draw": min(each),
            "most_in_a_draw": max(each),
            "order_matters": label in self.unsteady,
        }

    def findings(self) -> Iterator[tuple[str, bool]]:
        """Each with whether it is a main one."""
        text = f"1-WL cannot tell apart {self.rows[WL]['alike']:,} of {count(self.pairs, 'pair')}"
        copies = self.whole.n_graphs - self.graph.n_graphs
        text += f", leaving out {count(copies, 'graph')} that an earlier one equals" * bool(copies)
        steady = {k: row for k, row in self.rows.items() if k != WL and k not in self.unsteady}
        equal = [k for k, row in steady.items() if not row["short_of_wl"] and not row["beyond_wl"]]
        if equal:
            agreed = "Missing exactly those" if self.rows[WL]["alike"] else "Missing none either"
            text += f". {agreed}: {', '.join(equal)}"
        yield f"{text}.", True
        if beyond := self._counted(steady, "beyond_wl"):
            yield f"pairs told apart that 1-WL misses: {beyond}.", True
        if short := self._counted(steady, "short_of_wl"):
            yield f"pairs missed that 1-WL tells apart: {short}.", True
        if lucky := [k for k, row in steady.items() if row["alike"] < row["fewest_in_a_draw"]]:
            yield (
                f"the draws of weights disagree for {', '.join(lucky)}, so more may tell more pairs apart.",
                False,
            )
        if self.unsteady:
            text = (
                f"the output of {', '.join(sorted(self.unsteady))} changes with the order of a graph's nodes"
            )
            yield f"{text}, so a difference between two outputs proves nothing.", True

    def table(self) -> pl.DataFrame:
        """Each graph's number and id, and for each model the first graph that it cannot be told from."""
        table = self.whole.table("graph")
        names = [self.whole.reading.get(key) for key in ("graph_id", "smiles")]
        ids = next((table[name][self.positions] for name in (*names, "file") if name and name in table), None)
        columns = {"graph": self.positions, "id": None if ids is None else ids.cast(pl.String)}
        groups = {label: self.positions[group] for label, group in self.groups.items()}
        return pl.DataFrame(columns | groups, schema_overrides={"id": pl.String})

    def examples(self) -> Picture | None:
        """Small pairs that few models miss, and then pairs that other sets of models miss."""
        sizes, found = np.diff(np.asarray(self.graph.offsets)), {}
        steady = {label: group for label, group in self.groups.items() if label not in self.unsteady}
        for group in steady.values():
            second = np.flatnonzero(
                (group != np.arange(len(group))) & (np.maximum(sizes, sizes[group]) <= _MOST_DRAWN)
            )
            missed = np.column_stack([each[second] == each[group[second]] for each in steady.values()])
            for k in np.lexsort((sizes[second], missed.sum(1)))[:1]:
                found[tuple(np.array(list(steady))[missed[k]].tolist())] = group[second[k]], second[k]
        if not (shown := sorted(found, key=len, reverse=True)[:_EXAMPLES]):
            return None
        across, down = min(len(shown), 2), -(-len(shown) // 2)
        with canvas(4.7 * across, 2.6 * down) as figure:
            parts = figure.subfigures(down, across, squeeze=False, wspace=0.04, hspace=0.05).flat
            for labels, part in zip(shown, parts, strict=False):
                others = [label for label in steady if label not in labels]
                title = f"Alike only to {', '.join(labels)}"
                if len(others) < len(labels):
                    title = f"Told apart only by {', '.join(others)}" if others else "Alike to all"
                part.suptitle(short(title, 60), fontsize=10)
                part.set_facecolor("#f5f6f8")
                for axes, k in zip(part.subplots(1, 2), found[labels], strict=True):
                    _draw(axes, select(self.graph, [k]), f"graph {self.positions[k]}")
        return Picture(figure, "Pairs of different graphs. Nodes of one colour have the same features.")

    @staticmethod
    def _counted(rows: Mapping[str, Row], column: str) -> str:
        models: dict[int, list[str]] = {}
        for label, row in rows.items():
            models.setdefault(row[column], []).append(label)
        return "; ".join(f"{count:,} by {', '.join(models[count])}" for count in sorted(models) if count)


def expressed(verdicts: Mapping[str, Verdicts], settings: Settings, repeats: int) -> Study:
    labels = list(next(iter(verdicts.values())).rows)
    method = (
        "Pairs of different graphs that get the same output, to within rounding, from an untrained model of "
        f"{count(settings.layers or 1, 'layer')} of width {settings.hidden} with a {settings.readout} "
        f"readout, in every draw of its weights ({repeats:,}). Nodes without features start alike."
    )
    summary = [["all pairs", *(f"{each.pairs:,}" for each in verdicts.values())]]
    summary += [[label, *(_count(each.rows[label]) for each in verdicts.values())] for label in labels]
    groups = pl.concat(
        each.table().select(pl.lit(name).alias("dataset"), pl.all()) for name, each in verdicts.items()
    )
    return Study(
        "Which graphs can each model tell apart?",
        method,
        table_of([{"dataset": name} | row for name, each in verdicts.items() for row in each.rows.values()]),
        text_table(["alike to", *verdicts], summary),
        [Finding(name, *found) for name, each in verdicts.items() for found in each.findings()],
        _figure(verdicts, labels),
        [
            Section(f"Examples from {name}", [picture])
            for name, each in verdicts.items()
            if (picture := each.examples())
        ],
        {"groups": groups.drop("id") if groups["id"].is_null().all() else groups},
    )


def _count(row: Row) -> str:
    return f"{row['alike']:,}" + " (order matters)" * row["order_matters"]


def _figure(verdicts: Mapping[str, Verdicts], labels: Sequence[str]) -> Any:
    across = min(len(verdicts), 4)
    down = -(-len(verdicts) // across)
    with canvas(max(1.5 + 2.4 * across, 8.5), 0.7 + down * (0.7 + 0.3 * len(labels))) as figure:
        panels = figure.subplots(down, across, sharey=True, squeeze=False).ravel()
        for axes, (name, each) in zip(panels, verdicts.items(), strict=False):
            _bars(axes, name, each)
        for axes in panels[len(verdicts) :]:
            axes.remove()
        heading(figure, "Pairs not told apart, on a logarithmic scale")
        key = {"misses more pairs than 1-WL": COLORS[1], "as many": COLORS[0], "fewer": COLORS[2]}
        color_key(figure, key, 40, loc="outside lower center", ncols=3)
    return figure


def _bars(axes: Any, name: str, verdicts: Verdicts) -> None:
    rows, longest = verdicts.rows.values(), np.log1p(verdicts.pairs)
    counts = np.array([row["alike"] for row in rows])
    colors = np.array(COLORS[:3])[np.sign(counts - counts[0])]
    colors[0], colors[[row["order_matters"] for row in rows]] = "#595959", "#cccccc"
    lengths = np.maximum(np.log1p(counts), longest / 60)  # a stub shows the colour of 0
    bars = axes.barh(range(len(rows)), lengths, 0.68, color=colors)
    axes.bar_label(bars, list(map(_count, rows)), padding=3, fontsize=9)
    axes.set_title(f"{short(name, 26)}\n{count(verdicts.pairs, 'pair')}", fontsize=10)
    axes.set(xlim=(0, 1.3 * longest), xticks=[])
    name_rows(axes, list(map(short, verdicts.rows)))
    axes.spines["bottom"].set_visible(False)


def _draw(axes: Any, graph: Any, name: str) -> None:
    pairs = statistics.simple_pairs(graph.rows).T
    at = layout(graph.n_nodes, pairs)
    # Equal features get one colour in every drawing.
    colors = [BLUE if row == [1.0] else COLORS[hash(tuple(row)) % len(COLORS)] for row in graph.x.tolist()]
    lines(axes, at[pairs], color="0.55", lw=min(1, 6 / max(len(pairs), 1) ** 0.5))
    axes.scatter(*at.T, 40, color=colors, zorder=3)
    axes.set_title(name, loc="center", fontsize=8, color="0.35", y=-0.12)
    axes.margins(0.1)
    axes.set_axis_off()
    axes.set_aspect("equal", "datalim")
