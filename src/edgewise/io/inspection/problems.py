"""What looks wrong. Each finding is a sentence or two, with the remedy where there is one."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import torch

from edgewise.graph import EdgeTable, Graph
from edgewise.graph.parts import spans
from edgewise.graph.statistics import RowCounts, count_rows, distinct_keys
from edgewise.io.encoding import giveaways
from edgewise.io.formats.parts import node_ids
from edgewise.io.inspection.targets import TargetSummary
from edgewise.io.tables.roles import feature_kinds

MANY_ISOLATED = 0.05
RARE_CLASS = 0.1  # as a share of the commonest
FEW_EXAMPLES = 5
WEAK_HOMOPHILY = 0.1  # of the way from chance to 1


def in_structure(
    graph: Graph, rows: EdgeTable, counts: RowCounts, degrees: np.ndarray, sizes: np.ndarray
) -> Iterator[str]:
    n, single = graph.n_nodes, graph.offsets is None
    if not counts.edges:
        yield "No edge joins two nodes, so a graph model has nothing to use. Check --src and --dst."
        return
    if (isolated := np.flatnonzero(degrees == 0)).size > MANY_ISOLATED * n:
        yield (
            f"Nodes without a neighbour: {len(isolated):,} of {n:,}, such as "
            f"{node_ids(graph)[int(isolated[0])]!r}. "
            "If they should have some, check that their ids are spelled as in the edges."
        )
    elif single and sizes[0] < n / 2:
        yield f"The largest component has only {sizes[0]:,} of {n:,} nodes. For many graphs, use --graph-id."
    hub = int(degrees.argmax())
    if single and n >= 50 and degrees[hub] > max(n / 2, 20 * np.median(degrees)):
        yield (
            f"Node {node_ids(graph)[hub]!r} is joined to {degrees[hub]:,} of the {n:,} nodes. "
            "If it stands for a blank, name it with --missing."
        )
    if counts.duplicates:
        yield from _repeats(rows, counts)
    if rows.weight is not None and len(negative := np.flatnonzero(rows.weight < 0)):
        yield (
            f"Negative weights: {len(negative):,}, the first in edge row {negative[0] + 1:,}. Layers that "
            "normalise refuse them. Make the column a feature with --weight none."
        )
    if graph.offsets is not None and len(empty := np.flatnonzero(np.diff(graph.offsets) == 0)):
        yield f"Graphs without a node: {len(empty):,}. The first is number {empty[0] + 1:,}."


def _repeats(rows: EdgeTable, counts: RowCounts) -> Iterator[str]:
    arcs = count_rows(rows, directed=True)
    if arcs.duplicates and rows.time is None:
        merged = "Their weights add up." if rows.weight is not None else "They count as one edge."
        yield f"Rows that repeat an earlier one: {arcs.duplicates:,}. {merged}"
    if 0 < (mutual := arcs.edges - counts.edges) < counts.edges:
        yield (
            f"Of {counts.edges:,} pairs, {mutual:,} are listed both ways and the rest one way. "
            "If direction matters, use --directed."
        )


def in_values(graph: Graph) -> Iterator[str]:
    if graph.x is not None:
        values = graph.x if graph.x.layout == torch.strided else graph.x.values()
        if bad := sum(
            int((~values[span].isfinite()).sum()) for span in spans(len(values), values[:1].numel())
        ):
            yield f"Blank or infinite entries in the feature matrix: {bad:,}. They are imputed."
    for level in "node", "edge":
        columns = [graph.table(level)[name] for name in feature_kinds(graph, level)]
        if infinite := [each.name for each in columns if each.dtype.is_float() and each.is_infinite().any()]:
            yield f"Infinite values, which are treated as blank, in the {level} column {listed(infinite)}."
        # Where there are several node types, a column of one is blank for the others.
        several = len(graph.types) > 1 or (level == "edge" and len(graph.rows.kinds) > 1)
        blank = [
            f"{each.name} ({share:.0%})" for each in columns if (share := each.null_count() / len(each)) > 0.2
        ]
        if blank and not several:
            yield f"Many blanks in the {level} column {listed(blank)}."


def in_targets(graph: Graph, targets: Sequence[TargetSummary]) -> Iterator[str]:
    if overlapping := [i for i, split in enumerate(graph.splits) if _overlaps(split)]:
        yield f"The parts of split {overlapping[0] + 1} share rows, so its scores would be too high."
    rare = [each for each in targets if each.kind == "classes" and len(each.classes) > 1]
    rare = [each for each in rare if min(each.classes.values()) < RARE_CLASS * max(each.classes.values())]
    if rare:
        names = listed(each.name for each in rare)
        yield f"Unbalanced classes in {names}. Judge by macro F1 or average precision, not by accuracy."
    for target in targets:
        yield from _in_target(graph, target)


def _in_target(graph: Graph, target: TargetSummary) -> Iterator[str]:
    name = repr(target.name)
    if not target.labelled:
        yield f"The target {name} is blank in every row."
        return
    if len(target.classes) == 1:
        yield f"The target {name} has only one class, so there is nothing to learn."
    elif few := [label for label, count in target.classes.items() if count < FEW_EXAMPLES]:
        yield f"Classes of {name} with fewer than {FEW_EXAMPLES} examples: {listed(few)}."
    observed, chance = target.homophily, target.chance
    if observed is not None and chance is not None and observed - chance < WEAK_HOMOPHILY * (1 - chance):
        yield (
            f"Neighbours share {name} on {observed:.0%} of edges, and would on {chance:.0%} by chance. "
            "Averaging them may not help: try --model sage, and watch the baseline without the graph."
        )
    rows = np.arange(target.labelled + target.blank)
    for column in giveaways(
        graph, target.name, np.delete(rows, graph.splits[0].test) if graph.splits else rows
    ):
        yield f"The column {column!r} alone gives {name} away. Unless it is known beforehand, --ignore it."


def _overlaps(split: Iterable[np.ndarray]) -> bool:
    rows = np.concatenate([distinct_keys(np.array(part)) for part in split]).astype(np.int64)
    return bool(np.bincount(rows).max(initial=0) > 1)


def listed(names: Iterable[str], limit: int = 8) -> str:
    every = list(names)
    return ", ".join(every[:limit]) + (f" and {len(every) - limit:,} more" if len(every) > limit else "")
