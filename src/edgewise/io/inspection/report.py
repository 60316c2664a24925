"""`Inspection`: the facts about a graph, as text, HTML, a dictionary or a picture."""

import os
import textwrap
from dataclasses import asdict, dataclass, fields, is_dataclass
from html import escape
from typing import Any, Self

import numpy as np

from edgewise.drawing.markup import tag, untypeset
from edgewise.graph import Graph
from edgewise.io.inspection.problems import listed
from edgewise.io.inspection.targets import TargetSummary
from edgewise.wording import count

WIDTH = 100
MAX_LINES = 60  # of one section; `to_dict` has them all


@dataclass(frozen=True)
class Degrees:
    """Of distinct neighbours in either direction. `histogram` counts the nodes in ranges that double."""

    min: int
    median: float
    mean: float
    max: int
    histogram: dict[str, int]

    @classmethod
    def of(cls, degrees: np.ndarray) -> Self:
        if not len(degrees):
            return cls(0, 0, 0, 0, {})
        histogram = {
            str(bits) if bits < 2 else f"{2 ** (bits - 1)}-{2**bits - 1}": count
            for bits, count in enumerate(np.bincount(np.frexp(degrees)[1]).tolist())
            if count
        }
        middle = float(np.median(degrees)), float(degrees.mean())
        return cls(int(degrees.min()), *middle, int(degrees.max()), histogram)


@dataclass(frozen=True, repr=False, eq=False)
class Inspection:
    """What `inspect` found.

    Attributes:
        edges: Distinct pairs without self-loops, unordered unless the graph is directed.
        self_loops: Nodes that are joined to themselves.
        duplicates: Rows that repeat an earlier pair of their kind.
        features: The columns of the feature matrix, plus the width of the encoded node columns.
        components: Connected components, whatever the direction of the edges.
        splits: The sizes of the training, validation and test part of each published split.
        guesses: What the reader decided.
        encoding: What becomes of each column.
        problems: What looks wrong.
    """

    graph: Graph
    name: str
    graphs: int
    nodes: int
    edges: int
    self_loops: int
    duplicates: int
    features: int
    directed: bool
    weighted: bool
    node_types: dict[str, int]
    edge_kinds: dict[str, int]
    components: int
    largest_component: int
    isolated: int
    degrees: Degrees
    targets: tuple[TargetSummary, ...]
    splits: tuple[tuple[int, ...], ...]
    guesses: tuple[str, ...]
    encoding: tuple[str, ...]
    problems: tuple[str, ...]

    def to_dict(self) -> dict[str, Any]:
        """Everything but the graph itself, ready for `json.dumps`."""
        return {
            field.name: _plain(getattr(self, field.name)) for field in fields(self) if field.name != "graph"
        }

    def picture(self, path: str | os.PathLike[str] | None = None) -> Any:
        """A Matplotlib figure of the graph, its degrees and its labels, saved to `path` if given."""
        from edgewise.drawing.figures import save
        from edgewise.io.inspection.picture import draw

        figure = draw(self)
        if path is not None:
            save(figure, path)
        return figure

    def __repr__(self) -> str:
        lines = [_printable(self.name)]
        for title, rows in self._sections():
            lines += ["", title] if title else []
            for label, text in rows:
                lead = f"  {label:<13}" if label else "  - "
                lines += textwrap.wrap(
                    _printable(text),
                    WIDTH,
                    initial_indent=lead,
                    subsequent_indent=" " * len(lead),
                    break_on_hyphens=False,
                )
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        cell = 'style="text-align:left;vertical-align:top"'
        parts = [tag("h4", self.name)]
        for title, rows in self._sections():
            parts.append(tag("h5", title) if title else "")
            if rows[0][0]:
                cells = (
                    f"<tr><th {cell}>{label}</th><td {cell}>{escape(text)}</td></tr>" for label, text in rows
                )
                parts.append(f"<table>{''.join(cells)}</table>")
            else:
                parts.append(f"<ul>{''.join(tag('li', text) for _, text in rows)}</ul>")
        return untypeset("".join(parts))

    def _sections(self) -> list[tuple[str, list[tuple[str, str]]]]:
        sections = [
            ("", self._facts()),
            ("Labels", [row for each in self.targets[:3] for row in _labels(each)]),
        ]
        if others := [each.name for each in self.targets[3:]]:
            sections[1][1].append(("more targets", listed(others)))
        lists = {"How it was read": self.guesses, "Features": self.encoding}
        for title, lines in (lists | {"What looks wrong": self.problems or ("Nothing.",)}).items():
            more = [f"... and {len(lines) - MAX_LINES:,} more; --json has them all"] * (
                len(lines) > MAX_LINES
            )
            sections.append((title, [("", line) for line in (*lines[:MAX_LINES], *more)]))
        return [(title, rows) for title, rows in sections if rows]

    def _facts(self) -> list[tuple[str, str]]:
        degrees, sizes = self.degrees, " / ".join(f"{size:,}" for split in self.splits[:1] for size in split)
        sort = ("directed" if self.directed else "undirected") + ", weighted" * self.weighted
        middle = f"median {degrees.median:g}, mean {degrees.mean:.1f}"
        facts = {
            "graphs": self.graph.offsets is not None and f"{self.graphs:,}",
            "nodes": f"{self.nodes:,}",
            "node types": _counted(self.node_types),
            "edges": f"{self.edges:,} ({sort})",
            "edge kinds": _counted(self.edge_kinds),
            "self-loops": f"{self.self_loops:,}",
            "duplicates": f"{self.duplicates:,}",
            "features": f"{self.features:,}",
            "components": f"{self.components:,}; the largest has {count(self.largest_component, 'node')}",
            "isolated": f"{self.isolated:,}",
            "degree": f"{degrees.min:,} to {degrees.max:,}; {middle}",
            "by degree": _counted(degrees.histogram, 32),
            "splits": sizes and f"{len(self.splits)} published; train / validation / test {sizes}",
        }
        return [(label, text) for label, text in facts.items() if text]


def _labels(target: TargetSummary) -> list[tuple[str, str]]:
    sort = {"number": "a number", "classes": count(len(target.classes), "class")}
    what = sort.get(target.kind, f"any of {count(len(target.classes), 'label')}")
    rows = [
        ("target", f"{target.name}: {what}, on {target.labelled:,} {target.level}s; {target.blank:,} blank")
    ]
    if target.classes:
        rows.append(("balance", _counted(target.classes)))
    if target.range:
        rows.append(("range", "{0:,.6g} to {2:,.6g}; median {1:,.6g}".format(*target.range)))
    if target.homophily is not None:
        rows.append(("homophily", f"{target.homophily:.2f}, against {target.chance:.2f} by chance"))
    if target.correlation is not None:
        rows.append(("homophily", f"a correlation of {target.correlation:.2f} between neighbours"))
    return rows


def _counted(counts: dict[str, int], limit: int = 10) -> str:
    return listed((f"{name[:40]} ({count:,})" for name, count in counts.items()), limit)


def _plain(value: Any) -> Any:
    if is_dataclass(value) and not isinstance(value, type):
        return {name: _plain(each) for name, each in asdict(value).items()}
    return [_plain(each) for each in value] if isinstance(value, tuple) else value


def _printable(text: str) -> str:
    """Without the control characters by which a label could command a terminal."""
    return "".join(character if character.isprintable() else " " for character in text)
