"""What each column of a graph is for."""

from collections.abc import Collection

from edgewise.graph import Graph
from edgewise.io.tables import names
from edgewise.io.tables.kinds import kind_of
from edgewise.settings import ReadOptions
from edgewise.settings.reading import COLUMN_KINDS

# The options that `Graph.reading` holds. They describe the data, and none is a path or a file's layout.
READING = ("id", "src", "dst", "weight", "time", "edge_kind", "graph_id", "ignore", "column_kinds")
READING += ("bipartite", "decimal", "date_order", "missing", "feature_count")  # type: ignore[assignment]


def column_roles(graph: Graph, level: str) -> dict[str, str]:
    """For each column of a level, its kind if it is a feature, and otherwise why it is not."""
    table = graph.table(level)
    options = ReadOptions(
        ignore=graph.reading.get("ignore", ()), column_kinds=graph.reading.get("column_kinds", ())
    )
    given = options.kinds() | dict.fromkeys(options.ignore, "ignored")
    given |= dict.fromkeys(graph.target, "target")
    for role in ("weight", "time", "edge_kind", "graph_id") if level == "edge" else ("graph_id",):
        for name in str(graph.reading.get(role, "none")).split(","):
            if name != "none":
                given[name] = role.replace("_", " ")
    spelled = {names.find(name, table.columns): role for name, role in given.items()}
    roles = {}
    for column in table:
        role = spelled.get(column.name) or kind_of(column)
        if role in COLUMN_KINDS and column.null_count() == len(column):
            role = "empty"
        elif (
            role in COLUMN_KINDS and column.head(100).n_unique() == 1 == column.n_unique() and len(column) > 1
        ):
            role = "constant"
        roles[column.name] = role
    return roles


def feature_kinds(graph: Graph, level: str, exclude: Collection[str] = ()) -> dict[str, str]:
    """The kind of each column that is a feature."""
    roles = column_roles(graph, level)
    return {name: role for name, role in roles.items() if role in COLUMN_KINDS and name not in exclude}
