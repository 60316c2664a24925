"""The loops of a `Growth` that pass over a graph's nodes, or its pairs of nodes, at each step."""

from collections.abc import Callable

from edgewise.sparse.jit import Kernel
from edgewise.tasks.generate.typed import Array

FAR = 13  # hops, from which distances are not told apart
TALLIES = 10


@Kernel
def tally_offers() -> Callable[..., None]:
    """For the offer of each node `of[k]` of the graph `graphs[k]` to the new node `i`, a column of `out`."""

    def run(
        part: int,
        parts: int,
        i: int,
        graphs: Array,
        of: Array,
        kinds: Array,
        near: Array,
        lacking: Array,
        out: Array,
    ) -> None:
        for k in range(len(of)):
            b, j = graphs[k], of[k]
            answers, joined, latest, lacks = kinds[b, i], kinds[b, j], kinds[b, i - 1], lacking[b]
            to_come = to_meet = lacked = shared = had = seen = common = met = nearest = kind = 0
            for other in range(j):
                to_come += lacks[other] > 0
                to_meet += (lacks[other] > 0) & (joined[other] > 0)
            for other in range(i):
                lacked += lacks[other] * (joined[other] > 0)
                shared += (joined[other] > 0) & (latest[other] > 0)
            for other in range(i - 1, j, -1):  # those that were offered already
                if lacks[other] > 0:
                    seen, met = seen + 1, met + (joined[other] > 0)
                    if answers[other]:
                        had, common = had + 1, common + (joined[other] > 0)
                        nearest, kind = max(nearest, near[b, j, other]), answers[other] + 0
            for row, value in enumerate(
                (had, seen, common, met, to_come, to_meet, lacked, shared, nearest, kind)
            ):
                out[row, k] = value

    return run


@Kernel
def shorten_paths() -> Callable[..., None]:
    """Bring `near` up to date in these graphs with the edges of their new node `i`."""

    def run(part: int, parts: int, i: int, graphs: Array, kinds: Array, near: Array) -> None:
        for b in graphs:
            own, edges = near[b, i], 0
            for j in range(i):
                if kinds[b, i, j]:
                    edges, row = edges + 1, near[b, j]
                    for other in range(i):
                        own[other] = max(own[other], row[other] - 1)
            for j in range(i):
                row, via = near[b, j], own[j] - FAR
                row[i] = own[j]
                for other in range(i if edges > 1 and own[j] > 1 else 0):
                    row[other] = max(row[other], own[other] + via)
            own[i] = FAR

    return run
