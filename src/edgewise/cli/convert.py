"""`edgewise convert`."""

from json import dumps

from edgewise.cli.options import NO_READING, Data, Json, Output, Reading, Targets, target_of
from edgewise.cli.outputs import check_outputs, noted
from edgewise.wording import count


def convert(
    data: Data, *, output: Output, target: Targets = None, json: Json = False, reading: Reading = NO_READING
) -> None:
    """Read the data once, into a folder that every command opens at once and in little memory.

    Args:
        output: The store's folder. An older store there is replaced; nothing else ever is.
        target: The column to predict, or several between commas, so that later commands need no --target.
    """
    check_outputs(reading, folder=output)
    from edgewise import io

    graph = noted(io.convert(data, output, reading, target=target_of(target), progress=True))
    sizes = {"graphs": graph.n_graphs, "nodes": graph.n_nodes, "edge_rows": len(graph.structure)}
    facts = {"store": str(output), **sizes, "target": graph.target}
    graphs = f"{graph.n_graphs:,} graphs, " if graph.n_graphs > 1 else ""
    summary = f"{graphs}{count(graph.n_nodes, 'node')}, {count(len(graph.structure), 'edge row')}"
    print(dumps(facts, indent=2) if json else f"Wrote {summary} to {output}.")
