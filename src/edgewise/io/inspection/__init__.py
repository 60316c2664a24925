"""`inspect`: what was understood of a user's data, and what looks wrong."""

from collections.abc import Sequence
from typing import Any

from edgewise.errors import InputError
from edgewise.graph import Graph, statistics
from edgewise.io.encoding import Schema
from edgewise.io.formats.direction import relations
from edgewise.io.inspection import problems, targets
from edgewise.io.inspection.report import Degrees, Inspection
from edgewise.io.read import read
from edgewise.io.tables.roles import column_roles
from edgewise.settings import ReadOptions
from edgewise.settings.reading import COLUMN_KINDS

__all__ = ["Inspection", "inspect"]


def inspect(
    data: Any,
    options: ReadOptions | None = None,
    /,
    *,
    target: str | Sequence[str] | None = None,
    **overrides: Any,
) -> Inspection:
    """Describe anything that `read` takes, with the same options.

    `target` names the columns to predict, where the data has no labels of its own.
    """
    graph = targets.chosen(read(data, options, **overrides), target)
    rows, directed = relations(graph)
    pairs = statistics.simple_pairs(rows)
    degrees = statistics.degrees(pairs, graph.n_nodes)
    sizes = statistics.component_sizes(pairs, graph.n_nodes)
    counts = statistics.count_rows(rows, directed)
    summaries = tuple(targets.summary(graph, name, pairs) for name in graph.target)
    found = [*problems.in_structure(graph, rows, counts, degrees, sizes), *problems.in_values(graph)]
    found += problems.in_targets(graph, summaries)
    try:
        schema = Schema.fit(graph)
        encoding, encoded = schema.describe().splitlines(), sum(column.width for column in schema.columns)
    except InputError as error:
        encoding, encoded = [], 0
        found.insert(0, f"The features cannot be encoded. {error}")
    kinds = rows.kind_counts().tolist() if rows.kind is not None else []
    return Inspection(
        graph=graph,
        name=graph.name,
        graphs=graph.n_graphs,
        nodes=graph.n_nodes,
        **counts._asdict(),
        features=encoded + (0 if graph.x is None else graph.x.shape[1]),
        directed=directed,
        weighted=rows.weight is not None,
        node_types={name: len(nodes) for name, nodes in graph.types.items()},
        edge_kinds=dict(zip(rows.kinds, kinds, strict=False)),
        components=len(sizes),
        largest_component=int(sizes.max(initial=0)),
        isolated=int((degrees == 0).sum()),
        degrees=Degrees.of(degrees),
        targets=summaries,
        splits=tuple(tuple(map(len, split)) for split in graph.splits),
        guesses=graph.notes,
        encoding=(*encoding, *_left_out(graph)),
        problems=tuple(found),
    )


def _left_out(graph: Graph) -> list[str]:
    reasons: dict[str, list[str]] = {}
    for level in "node", "edge":
        for name, role in column_roles(graph, level).items():
            if role not in (*COLUMN_KINDS, "target"):
                reasons.setdefault(role, []).append(name)
    return [f"no feature ({role}): {problems.listed(names)}" for role, names in reasons.items()]
