"""Graphs whose types are the values of the user's own columns."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from edgewise.errors import InputError, unknown
from edgewise.graph import EdgeTable, Graph
from edgewise.io.formats.direction import relations
from edgewise.io.tables import names
from edgewise.io.tables.kinds import is_whole, kind_of
from edgewise.io.tables.roles import column_roles, feature_kinds
from edgewise.tasks.generate import mmd
from edgewise.tasks.generate.domain import (
    Collection,
    Columns,
    Domain,
    Exam,
    Marks,
    Traits,
    affordable,
    digests,
    variety,
)
from edgewise.tasks.generate.typed import MOST_KINDS, MOST_TYPES, Array, TypedGraphs
from edgewise.tasks.report import Scores

RANDOM, TRAINING = "Erdős-Rényi", "training graphs"
MOST_EDGE_TYPES = 31
_FEW_NUMBERS = 16  # whole numbers with no more values than this are taken for types
_SAMPLES = 400
_OUTWARD = 0x1555555555555555


@dataclass
class Plain(Domain):
    """All the edges between two nodes are one set of bits: `2t` for type `t` outward, and `2t + 1` inward.

    Attributes:
        node_types, edge_types: The columns' values for each.
        loops: The bits of each node type's self-loops.
        kinds: The bits of each kind of pair, from 0.
    """

    node_types: list[dict[str, Any]]
    edge_types: list[dict[str, Any]]
    loops: list[int]
    kinds: list[int]
    directed: bool
    noun = "graph"

    @classmethod
    def read(cls, graph: Graph, node_type: Columns, edge_type: Columns) -> Collection:
        assert graph.offsets is not None
        (rows, directed), sizes, notes = relations(graph), np.diff(graph.offsets), list[str]()
        edges = pl.DataFrame(rows.columns)
        if rows.kind is not None:
            name = graph.reading.get("edge_kind", "none")
            named = pl.Series("kind" if name == "none" else name, rows.kinds, pl.Categorical).gather(
                rows.kind
            )
            edges = pl.DataFrame([*edges.drop(named.name, strict=False), named])
        columns = edges if edges.width else None
        graph = graph.replace(structure=EdgeTable(rows.src, rows.dst, rows.n_nodes, columns=columns))
        of_node, node_types = _types(graph, "node", node_type, MOST_TYPES, notes)
        of_edge, edge_types = _types(graph, "edge", edge_type, MOST_EDGE_TYPES, notes)
        weight = None if graph.reading.get("weight") in edge_types[0] else rows.weight
        of_edges = {"edge weights": weight, "edge times": rows.time, "edge features": rows.features}
        others: dict[str, Any] = {**of_edges, "node features": graph.x}
        if left := [name for name, values in others.items() if values is not None]:
            notes.append(f"Not generated: {', '.join(left)}.")

        pairs, pair = np.unique(rows.pairs(), return_inverse=True)
        (j, i), bits = np.divmod(pairs, rows.n_nodes), np.zeros(len(pairs), np.int64)
        np.bitwise_or.at(bits, pair, (np.where(rows.src >= rows.dst, 1, 2) if directed else 3) << 2 * of_edge)
        loops = np.zeros(rows.n_nodes, np.int64)
        loops[i[i == j]] = bits[i == j]
        types, of_node = np.unique(np.column_stack([of_node, loops]), axis=0, return_inverse=True)
        kinds = np.unique([0, *bits[i != j], *_mirrored(bits[i != j])])
        if len(kinds) - 1 > MOST_KINDS or len(types) > MOST_TYPES:
            raise InputError(
                f"The edges between two nodes come in {len(kinds) - 1:,} mixes of type and direction, and "
                f"the nodes in {len(types):,} of type and self-loop. The limits are {MOST_KINDS} and "
                f"{MOST_TYPES}. Merge rare types, or use --edge-type none."
            )
        domain = cls(
            [node_types[k] for k in types[:, 0]], edge_types, types[:, 1].tolist(), kinds.tolist(), directed
        )
        joined = i[i != j], j[i != j], np.searchsorted(kinds, bits[i != j])
        graphs = TypedGraphs.of(sizes[sizes > 0], of_node.ravel(), *joined, domain.mirror)
        if empty := np.count_nonzero(sizes == 0):
            notes.append(f"Graphs without a node ({empty:,}) are left out.")
        return Collection(domain, graphs, np.flatnonzero(sizes), domain.hashes(graphs), notes)

    def read_alike(self, graph: Graph) -> Collection:
        if relations(graph)[1] != self.directed:
            way, flag = ("directed", "--directed") if self.directed else ("undirected", "--no-directed")
            raise InputError(f"This model makes {way} graphs. Read {graph.name} with {flag}.")
        return self.read(graph, list(self.node_types[0]), list(self.edge_types[0]))

    @property
    def n_types(self) -> int:
        return len(self.node_types)

    @property
    def mirror(self) -> Array:
        return np.searchsorted(self.kinds, _mirrored(np.array(self.kinds)))

    def hashes(self, graphs: TypedGraphs) -> Array:
        """They depend on the types' values and not on their numbers, so they hold in any collection."""

        # As text, since a column of 7 and 007 is text, and one of 7 alone is numbers.
        nodes, edges = (
            [[*map(str, each.values())] for each in types] for types in (self.node_types, self.edge_types)
        )

        def spelled(bits: int) -> list[int]:
            return sorted(digests((edges[b // 2], b % 2) for b in range(62) if bits >> b & 1).tolist())

        of_types = digests(zip(nodes, map(spelled, self.loops), strict=True))
        return graphs.fingerprints(of_types, digests(map(spelled, self.kinds)))

    def to_graph(self, graphs: TypedGraphs, known: Array) -> Graph:
        (i, j, kind), nodes = graphs.pairs(), np.arange(len(graphs.types))
        i, j = np.concatenate([i, nodes]), np.concatenate([j, nodes])
        bits = np.concatenate([np.take(self.kinds, kind), np.take(self.loops, graphs.types)])
        bits = bits if self.directed else bits & _OUTWARD
        at, bit = np.nonzero(bits[:, None] >> np.arange(2 * len(self.edge_types)) & 1)
        src, dst = np.where((bit % 2 == 0) & self.directed, [i[at], j[at]], [j[at], i[at]])
        order = np.lexsort((dst, src))
        return Graph(
            EdgeTable(src[order], dst[order], len(nodes), columns=_values(self.edge_types, bit[order] // 2)),
            ids=pl.Series("id", nodes - graphs.offsets[graphs.owner]),
            columns=_values(self.node_types, graphs.types),
            directed=self.directed,
            offsets=graphs.offsets,
            graph_columns=pl.DataFrame(
                {"graph_id": range(len(graphs)), "novel": ~np.isin(self.hashes(graphs), known)}
            ),
            level="graph",
            name="samples",
        )

    def traits(self, graphs: TypedGraphs) -> Traits:
        return mmd.structure(graphs)

    def mark(self, exam: Exam) -> Marks:
        """Every row gets the same sizes, from the training graphs nearest in size to the held-out ones."""
        times = -(-affordable(exam.outlines, _SAMPLES) // len(exam.sizes))
        alike = _nearest(np.tile(exam.sizes, times), exam.outlines[:, 0], exam.random)

        def distances(graphs: TypedGraphs) -> Scores:
            return mmd.distances(self.traits(graphs), graphs.sizes, exam.held_out, exam.sizes)

        samples = exam.draw(exam.outlines[alike], None)
        test = distances(samples) | variety(self.hashes(samples), exam.known)
        if not exam.baselines:
            return Marks("degree_mmd", test, {}, {}, "")
        baselines = {RANDOM: distances(mmd.erdos_renyi(exam.outlines[alike], exam.random))}
        baselines |= {TRAINING: distances(exam.train.take(alike))} if exam.train else {}
        lost = [name.removesuffix("_mmd") for name, value in baselines[RANDOM].items() if value <= test[name]]
        verdict = (
            f"The {len(samples):,} samples are nearer to the held-out graphs than {RANDOM}'s on all three."
        )
        if lost:
            verdict = f"The {len(samples):,} samples do not beat {RANDOM} on {' or '.join(lost)} MMD."
        return Marks("degree_mmd", test, baselines, {}, f"A lower MMD is better. {verdict}")


def _types(graph: Graph, level: str, given: Columns, most: int, notes: list[str]) -> tuple[Array, list[dict]]:
    """Each row's type, and each type's values. By default: of every column of categories that fits."""
    table, n = graph.table(level), graph.n_nodes if level == "node" else len(graph.rows)
    if given is None:
        own = feature_kinds(graph.replace(target=()), level, graph.table("graph").columns, "graph")
        own |= {
            name: kind_of(table[name])
            for name, role in column_roles(graph, level).items()
            if role == "edge kind"
        }
        chosen: list[str] = []
        for name, kind in own.items():
            if _is_type(table[name], kind) and table.select(*chosen, name).n_unique() <= most:
                chosen.append(name)
        if left := [name for name in own if name not in chosen]:
            listed = ", ".join(left[:8]) + f" and {len(left) - 8:,} more" * (len(left) > 8)
            notes.append(f"Not generated, unless --{level}-type names them: {listed}.")
    else:
        named = [] if given == "none" else given.split(",") if isinstance(given, str) else given
        chosen = list(dict.fromkeys(_column(each, table, level) for each in named))
    if not chosen or not n:
        return np.zeros(n, np.int64), [{}]
    values = pl.DataFrame([_plain(table[name]) for name in chosen])
    types = values.unique().sort(chosen)
    if len(types) > most:
        raise InputError(
            f"{', '.join(chosen)} make {len(types):,} {level} types, and the limit is {most}. "
            "Merge the rare ones."
        )
    notes.append(f"{level.title()} types: {len(types):,}, from {', '.join(chosen)}.")
    numbered = types.with_row_index(number := "_".join([*chosen, "number"]))
    found = values.join(numbered, on=chosen, how="left", nulls_equal=True, maintain_order="left")
    return found[number].to_numpy().astype(np.int64), types.to_dicts()


def _is_type(column: pl.Series, kind: str) -> bool:
    few = kind == "number" and column.dtype.is_numeric() and column.n_unique() <= _FEW_NUMBERS
    return kind in ("category", "boolean") or (few and is_whole(column.drop_nulls()))


def _column(name: str, table: pl.DataFrame, level: str) -> str:
    if level == "node" and not table.width:
        raise InputError(f"There is no node column {name!r}. Give a table that has it with --nodes.")
    if (found := names.find(name.strip(), table.columns)) is None:
        raise unknown(f"{level} column", name, table.columns)
    if table[found].dtype.is_nested():
        raise InputError(f"{found!r} holds lists, and a type is one value. Name another column.")
    return found


def _plain(column: pl.Series) -> pl.Series:
    """As values that JSON keeps."""
    return column if column.dtype == pl.Boolean or column.dtype.is_integer() else column.cast(pl.String)


def _values(types: list[dict[str, Any]], chosen: Array) -> pl.DataFrame | None:
    return pl.DataFrame(types, infer_schema_length=None)[chosen] if types[0] else None


def _mirrored(bits: Array) -> Array:
    return (bits & _OUTWARD) << 1 | bits >> 1 & _OUTWARD


def _nearest(wanted: Array, sizes: Array, random: np.random.Generator) -> Array:
    """For each wanted size, a random position of the nearest one."""
    return np.array([random.choice(np.flatnonzero((gaps := abs(sizes - n)) == gaps.min())) for n in wanted])
