"""`edgewise convert`."""

import sys
from json import dumps

from edgewise.cli.options import NO_READING, Json, Output, Reading


def convert(
    data: str, *, output: Output, target: str | None = None, json: Json = False, reading: Reading = NO_READING
) -> None:
    """Read the data once, into a folder that every command opens at once and in little memory.

    Args:
        data: An edge table, a graph file, a folder, or a name such as `cora`.
        output: The store's folder. An older store there is replaced; nothing else ever is.
        target: The column to predict, or several between commas, so that later commands need no --target.
        json: Print one JSON object instead of text.
    """
    from edgewise import io

    graph = io.convert(data, output, reading, target=target, progress=True)
    for note in graph.notes:
        print(note, file=sys.stderr)
    counts = {"graphs": graph.n_graphs, "nodes": graph.n_nodes, "edge_rows": len(graph.structure)}
    facts = {"store": str(output), **counts, "target": graph.target}
    sizes = ", ".join(
        f"{n:,} {name.replace('_', ' ')}" for name, n in counts.items() if n > 1 or name != "graphs"
    )
    print(dumps(facts, indent=2) if json else f"Wrote {sizes} to {output}.")
