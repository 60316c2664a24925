"""edgewise: a path to the number of directed edges in its message graph."""

import edgewise as ew


def plain(path, **options):
    return len(ew.read(path, **options).edges)


def encoded(path):
    graph = ew.read(path)
    return len(ew.io.Schema.fit(graph).apply(graph).edges)


def readers(case):
    if case == "points":
        return {"edgewise": lambda path: plain(path, neighbors=8)}
    with_columns = case in ("tables", "graphml", "gexf", "gml", "node_link", "tu", "smiles")
    return {"edgewise": encoded if with_columns else plain}
