"""Renders benchmarks/results/ as the tables and the chart of docs/speed.md, and the README's headline table.

python benchmarks/page.py
"""

import re
from itertools import chain, product
from typing import NamedTuple

from harness import HERE, cell, figure, gain, is_peer, recorded
from shapes import FLOORS, LAYERS, SHAPES

PAGE, README, CHART = (HERE.parent / name for name in ("docs/speed.md", "README.md", "docs/images/speed.png"))
HEADLINE = {"Cora": "Cora", "PubMed": "PubMed", "Large": "169,000 nodes, 2.3 million edges"}
KEPT = "Gain on DGL with pages kept"
NAMED = (*HEADLINE, "Million nodes")
NARROWEST, SMALL_FILES = 12, "Readers, small files"


class Row(NamedTuple):
    file: str
    workload: str
    threads: int
    target: float | None
    times: dict

    @property
    def gain(self):
        return gain(self.times)

    @property
    def margin(self):
        return self.gain / (self.target or 1)

    @property
    def kept(self):
        """The gain on a peer that keeps its pages."""
        times = [result["ms"] for name, result in self.times.items() if "pages kept" in name]
        return min(times) / self.times["edgewise"]["ms"] if times else None

    @property
    def kind(self):
        """Its line in the chart. A workload with a target has one of its own."""
        shared = {
            "shapes": f"{self.workload.split(', ')[0]}, other layers",
            "reading": "Readers, large files",
            "tasks": "fit node, from tables",
        }
        return self.workload if self.target else shared.get(self.file, self.workload)

    @property
    def label(self):
        return self.workload + ", 1 thread" * (self.threads == 1)

    def time(self, contender="edgewise"):
        return cell(self.times[contender]) if contender in self.times else ""

    def peer(self, library=""):
        """The time and the name of the fastest peer, or of a library's fastest mode."""
        names = [name for name in self.times if is_peer(name) and name.startswith(library)]
        best = min(names, key=lambda name: self.times[name]["ms"], default="")
        mode = best.removeprefix(library).lstrip(", ")
        return self.time(best) + f" ({mode})" * bool(mode)

    def verdict(self):
        """The gain, in bold if it misses."""
        if not self.gain:
            return ""
        text = fold(self.gain, self.target or 1) + "†" * any("compiled" in name for name in self.times)
        return f"**{text}**" if self.margin < 1 else text

    def goal(self):
        return f"{self.target:g}×" if self.target else ""


def rows(pattern="*"):
    """Every row of the results files with such a name."""
    return [
        Row(path.stem, *key, *value)
        for path in sorted((HERE / "results").glob(f"{pattern}.csv"))
        for key, value in recorded(path).items()
    ]


def steps():
    return {(*row.workload.split(", "), row.threads): row for row in rows("shapes")}


def fold(ratio, target=0):
    """A ratio, with a further digit for a loss, or where rounding would hide a miss."""
    if ratio is None:
        return ""
    return f"{ratio:.{2 if ratio < 1 or ratio < target <= round(ratio, 1) else 1}f}×"


def markdown(header, lines):
    lines = ["|" + "".join(f" {text} |" if text else " |" for text in line) for line in (header, *lines)]
    return "\n".join([lines[0], "|" + "---|" * len(header), *lines[1:]])


def ranked():
    """The comparisons, by kind, with the least margin first. Each format's smallest file comes last."""
    kinds, small = {}, [next(iter(sizes.values())) for sizes in grouped("reading").values()]
    for row in sorted((row for row in rows() if row.gain and row not in small), key=lambda row: row.margin):
        kinds.setdefault(row.kind, []).append(row)
    return kinds | {SMALL_FILES: small}


def narrowest():
    kinds = ranked()
    small, every = kinds.pop(SMALL_FILES), list(chain(*kinds.values()))
    missed, lost = sum(row.margin < 1 for row in every), [row.file for row in every if row.gain < 1]
    delays = [row.times["edgewise"]["ms"] * (1 - row.gain) for row in small if row.gain < 1]
    lines = [
        (row.label, row.verdict(), row.goal() or "1×", row.time(), row.peer(), row.time("floor"))
        for row, *_ in list(kinds.values())[:NARROWEST]
    ]
    return (
        f"Of {len(every)} comparisons, {missed} miss their target. edgewise is the slower in "
        f"{len(lost)}, of which {lost.count('reading')} are [readers](#reading) of large files.\n"
        f"Small files are counted apart, on the chart's last line. It is the slower on {len(delays)} of "
        f"those {len(small)}, by {figure(max(delays, default=0))} at most.\n\n"
        "This is the worst comparison on each of the chart's first lines:\n\n"
    ) + markdown(("Workload", "Gain", "Target", "edgewise", "Fastest peer", "Floor"), lines)


def named():
    found = steps()
    chosen = [found[key] for key in product(NAMED, FLOORS, (2, 1)) if key in found]
    header = (
        "Workload",
        "edgewise",
        "PyG",
        "DGL",
        "Gain",
        "Target",
        KEPT,
        "edgewise with dense features",
    )
    lines = [
        (
            *(row.label, row.time(), row.peer("PyG"), row.peer("DGL"), row.verdict(), row.goal()),
            *(fold(row.kept), row.time("edgewise, dense features")),
        )
        for row in chosen
    ]
    return markdown(header, lines)


def matrix():
    found, graphs = steps(), [graph for graph, shape in SHAPES.items() if len(shape.rows) > len(FLOORS)]

    def line(title, layer, text):
        cells = (
            [text(found[graph, layer, threads]) for threads in (2, 1) if (graph, layer, threads) in found]
            if graph not in NAMED or layer not in FLOORS
            else []
            for graph in graphs
        )
        return title, *(" / ".join(filter(None, each)) for each in cells)

    def outcome(row):
        return (
            row.verdict() + "‡" * ("DGL" not in row.times)
            if row.gain
            else figure(row.times["edgewise"]["ms"])
        )

    lines = [line(f"`{layer}`", layer, outcome) for layer in LAYERS]
    lines += [
        line(f"`{layer}`, on DGL with pages kept", layer, lambda row: fold(row.kept)) for layer in FLOORS
    ]
    lines.append(line("The floor, with `gcn`", "gcn", lambda row: row.time("floor")))
    return markdown(("Layer", *graphs), lines)


def trainings():
    header = "Workload", "edgewise", "Fastest peer", "Gain", "Target", KEPT
    chosen = rows("epochs") + rows("perturbation") + rows("embeddings")
    lines = [(row.label, row.time(), row.peer(), row.verdict(), row.goal(), fold(row.kept)) for row in chosen]
    return markdown(header, lines)


def grouped(file):
    """The rows by their name before its last comma, and then by the size after it."""
    groups = {}
    for row in rows(file):
        name, _, size = row.workload.rpartition(", ")
        groups.setdefault(name, {})[size] = row
    return groups


def by_size(file):
    groups = grouped(file)
    sizes = list(dict.fromkeys(size for group in groups.values() for size in group))
    lines = [
        (name, *(group[size].time() if size in group else "" for size in sizes))
        for name, group in groups.items()
    ]
    return markdown(("", *sizes), lines)


def reading():
    def each(group, text):
        return " / ".join(filter(None, map(text, group.values())))

    def peers(group):
        names = (name.split(",")[0] for row in group.values() for name in row.times if is_peer(name))
        return ", ".join(dict.fromkeys(names))

    lines = [
        (
            *(name, re.sub(r" [a-z]+ /", " /", " / ".join(group)), each(group, Row.time)),
            *(each(group, Row.verdict), peers(group)),
        )
        for name, group in grouped("reading").items()
    ]
    return markdown(("Input", "Sizes", "edgewise", "Gain", "Peer"), lines)


def tasks():
    def cells(row):
        python = row.time() + (f", {row.verdict()} on {row.peer()}" if row.gain else "")
        return python, row.time("edgewise, command")

    lines = [
        (
            f"`{name}`",
            *(
                text
                for size in ("small", "large")
                for text in (cells(group[size]) if size in group else ("", ""))
            ),
        )
        for name, group in grouped("tasks").items()
    ]
    return markdown(("Task", "Small, Python", "Small, command", "Large, Python", "Large, command"), lines)


def startup():
    lines = []
    for row in rows("startup"):
        for name, result in row.times.items():
            ratio = result["ms"] / row.times["edgewise"]["ms"] if is_peer(name) else None
            title = name.replace("edgewise", "The fit").replace("floor, i", "I") if row.gain else row.workload
            lines.append((title, row.time(name), fold(ratio)))
    return markdown(("Process", "Time", "Our gain on it"), lines)


def rates():
    lines = [
        (
            row.workload.split(",")[0].capitalize(),
            "GFLOP/s" if "product" in row.workload else "GB/s",
            ", ".join(
                f"{name.split(', ')[1]} {1e3 / result['ms']:.0f}" for name, result in row.times.items()
            ),
        )
        for row in rows("rates")
    ]
    return markdown(("Loop", "Unit", "Rate"), lines)


def limits():
    def bound(row, name):
        return f"{row.time(name)} ({row.times[name]['ms'] / row.times['edgewise']['ms']:.0%})"

    titles = {"spmm": "`spmm`, 128 wide", "step": "A GCN step"}
    lines = [
        (titles[row.workload], row.time(), bound(row, "floor"), bound(row, "floor, ideal"))
        for row in rows("limits")
    ]
    return markdown(("On the large graph", "edgewise", "Limit", "Ideal"), lines)


def loaders():
    lines = [(f"`{row.workload}`", row.time("edgewise, set-up"), row.time()) for row in rows("loaders")]
    return markdown(("Loader", "Set-up", "A step"), lines)


def headline():
    found = steps()
    lines = [
        (title, *(fold(found[graph, layer, 2].gain) for layer in FLOORS)) for graph, title in HEADLINE.items()
    ]
    return markdown(("Graph", *map(str.upper, FLOORS)), lines)


TABLES = {
    each.__name__: each
    for each in (narrowest, named, matrix, trainings, reading, tasks, startup, rates, limits, loaders)
}


def page(text):
    """Fills each pair of markers. A name that has no function here is that of a results file."""

    def filled(found):
        name = found[1]
        return f"<!-- {name} -->\n\n{TABLES[name]() if name in TABLES else by_size(name)}\n\n<!-- end -->"

    return re.sub(r"<!-- (\w+) -->.*?<!-- end -->", filled, text, flags=re.S)


def readme(text):
    return re.sub(r"^\| Graph \| GCN .*(\n\|.*)*", lambda _: headline(), text, flags=re.M)


if __name__ == "__main__":
    import chart

    for path, render in (PAGE, page), (README, readme):
        path.write_text(render(path.read_text("utf-8")), "utf-8", newline="\n")
    chart.draw(ranked(), CHART)
