"""graph6 (McKay): a graph per line, as the bits of its upper triangle."""

from pathlib import Path

import numpy as np

from edgewise.errors import InputError
from edgewise.graph import EdgeTable, Graph
from edgewise.io.formats.parts import read_text
from edgewise.settings import ReadOptions


def read(path: Path, options: ReadOptions) -> Graph:
    import networkx as nx

    pairs, offsets = [], [0]
    for number, line in enumerate(read_text(path, options).splitlines(), 1):
        if not (code := line.strip().removeprefix(">>graph6<<").encode()):
            continue
        try:
            if min(code) < ord("?"):  # NetworkX would decode these to something
                raise ValueError
            one = nx.from_graph6_bytes(code)
        except (nx.NetworkXError, ValueError, IndexError) as error:
            raise InputError(f"Line {number} is not a graph6 code. Correct or remove it.") from error
        pairs += [(a + offsets[-1], b + offsets[-1]) for a, b in one.edges]
        offsets.append(offsets[-1] + len(one))
    src, dst = np.array(pairs, np.int64).reshape(-1, 2).T
    rows = EdgeTable(src, dst, offsets[-1])
    return Graph(rows) if len(offsets) <= 2 else Graph(rows, offsets=np.array(offsets), level="graph")
