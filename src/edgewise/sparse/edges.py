"""`Edges`: the one sparse type that layers see."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from math import prod
from typing import Any

import torch
from torch import Tensor

from edgewise.errors import InputError, unknown
from edgewise.sparse import blocks, checks, normalising
from edgewise.sparse.attention import additive_softmax, softmax
from edgewise.sparse.features import first_rows
from edgewise.sparse.gathered import product
from edgewise.sparse.gradients import maximum, sddmm, spmm
from edgewise.sparse.pattern import Matrix, Pattern, Runs, finest, remembered
from edgewise.sparse.rectified import Terms, rectified_scores, rectified_sum
from edgewise.wording import count

REDUCTIONS = ("sum", "mean", "max", "min")


@dataclass(frozen=True, eq=False, repr=False)
class Edges:
    """Directed edges from `n_src` sources to `n_dst` destinations, immutable and sorted by destination.

    Build them with `from_pairs`, `from_csr` or `from_matrix`. Every value per edge, given to a method or
    returned by one, is in the order of `src` and `dst`. Reducing over no neighbours gives zero.

    Attributes:
        features: A row of numbers per edge.
        kind: A whole number per edge.
        offsets: In a batch, the first node of each graph and then the node count.
        origin: In a block, what it knows of the whole graph.
        stand_ins: Whether the weights only say how many of the whole graph's edges each one stands for.
        opposite: Of one direction of a directed graph, the other. Its in-degrees are these out-degrees.
            Derived edges with other pairs or weights have none.
    """

    matrix: Matrix
    features: Tensor | None = None
    kind: Tensor | None = None
    offsets: Tensor | None = None
    origin: blocks.Origin | None = None
    stand_ins: bool = False
    opposite: Edges | None = None
    _memo: dict[Any, Any] = field(default_factory=dict, init=False)

    @classmethod
    def from_pairs(
        cls,
        src: Any,
        dst: Any,
        n: int | tuple[int, int],
        weight: Any = None,
        *,
        features: Any = None,
        kind: Any = None,
    ) -> Edges:
        """Exactly the edges `src[e] → dst[e]`, on `n` nodes or on `(n_src, n_dst)`."""
        n_src, n_dst = n if isinstance(n, tuple | list) else (n, n)
        with torch.inference_mode(False):
            src, dst = checks.check_pairs(src, dst, n_src, n_dst)
            pattern, order = Pattern.sort(src, dst, int(n_src), int(n_dst))
            return cls._checked(pattern, weight, features, kind).taken(pattern, order)

    @classmethod
    def from_csr(
        cls, indptr: Any, src: Any, n_src: int, weight: Any = None, *, features: Any = None, kind: Any = None
    ) -> Edges:
        """Edges into each node `i` from `src[indptr[i]:indptr[i + 1]]`."""
        with torch.inference_mode(False):
            src = checks.check_index("src", src, checks.check_count("n_src", n_src))
            pattern = Pattern(checks.check_offsets(indptr, len(src)).to(src.device), src, int(n_src))
            return cls._checked(pattern, weight, features, kind)

    @classmethod
    def from_matrix(cls, matrix: Any) -> Edges:
        """The edges for which `sum(x)` is `matrix @ x`: an entry `[i, j]` is the weight of `j → i`."""
        csr = checks.as_features(matrix)
        if csr.layout == torch.strided:
            csr = checks.as_features(csr.to_sparse_coo())
        return cls.from_csr(csr.crow_indices(), csr.col_indices(), csr.shape[1], csr.values())

    @classmethod
    def _checked(cls, pattern: Pattern, weight: Any, features: Any, kind: Any) -> Edges:
        if kind is not None:
            kind = checks.check_index("kind", kind, checks.MAX_NODES).to(pattern.device)
            checks.check_rows("kind", kind, pattern.n_edges, "edge")
        weight = _numbers("weight", weight, pattern, axes=1)
        return cls(Matrix(pattern, weight), _numbers("features", features, pattern, axes=2), kind)

    # What they are

    @property
    def pattern(self) -> Pattern:
        return self.matrix.pattern

    @property
    def n_src(self) -> int:
        return self.matrix.pattern.n_src

    @property
    def n_dst(self) -> int:
        return self.matrix.pattern.n_dst

    @property
    def device(self) -> torch.device:
        return self.matrix.pattern.device

    @property
    def src(self) -> Tensor:
        return self.pattern.src.long()

    @property
    def dst(self) -> Tensor:
        return self.pattern.dst().long()

    @property
    def weight(self) -> Tensor | None:
        return None if self.matrix.values is None else self.matrix.values.clone()

    @property
    def memo(self) -> dict[Any, Any] | None:
        """Where derived edges are kept, unless they would need a gradient."""
        learned = self.matrix.memo is None or (self.features is not None and self.features.requires_grad)
        return None if learned else self._memo

    def __len__(self) -> int:
        return self.matrix.pattern.n_edges

    def __repr__(self) -> str:
        extras = [name for name in ("weight", "features", "kind") if getattr(self, name) is not None]
        return f"Edges({', '.join([f'{len(self):,} from {self.n_src:,} to {self.n_dst:,} nodes', *extras])})"

    # From sources to destinations

    def sum(self, x: Tensor, weight: Tensor | None = None, *, onto: Tensor | None = None) -> Tensor:
        """`onto[i] + Σ w[e] x[j]`. A `weight` per edge, or per edge and head, multiplies the edges' own."""
        if weight is None:
            return product(self.matrix, x, onto)
        checks.check_rows("weight", weight, len(self), "edge")
        if weight.ndim > 2 or weight.device != self.device:
            raise InputError("weight must be a vector or an edges × heads matrix, on the edges' device.")
        weight, own = weight if weight.ndim == 2 else weight[:, None], self.matrix.values
        return spmm(Matrix(self.pattern, weight if own is None else weight * own[:, None]), x, onto)

    def mean(self, x: Tensor, *, onto: Tensor | None = None) -> Tensor:
        """`onto[i] + Σ w[e] x[j] / Σ w[e]`."""
        return product(self.averaging().matrix, x, onto)

    def max(self, x: Tensor) -> Tensor:
        """The largest `x[j]` for each feature."""
        if self.matrix.values is not None and not self.stand_ins:
            raise InputError("max and min cannot use edge weights. Drop them with edges.unweighted().")
        return maximum(self.pattern, x)

    def min(self, x: Tensor) -> Tensor:
        """The smallest `x[j]` for each feature."""
        return -self.max(-x)

    # Between nodes and edges

    def at_src(self, x: Tensor) -> Tensor:
        """`x[j]` for each edge."""
        return _spread(self.pattern.src_to_edges(), x)

    def at_dst(self, x: Tensor) -> Tensor:
        """`x[i]` for each edge. `x` has a row per destination, or per source of a block."""
        return _spread(self.pattern.dst_to_edges(), self.dst_rows(x))

    def dst_rows(self, x: Tensor) -> Tensor:
        """The destinations' own rows of `x`. In a block they are its first sources."""
        return first_rows(x, self.n_dst) if x.shape[0] == self.n_src > self.n_dst else x

    def dot(self, at_src: Tensor, at_dst: Tensor) -> Tensor:
        """`⟨at_src[j], at_dst[i]⟩` for each edge, and for each head if rows are heads × width."""
        at_dst = self.dst_rows(at_dst)
        if at_src.ndim < 2 or at_src.shape[1:] != at_dst.shape[1:]:
            raise InputError(f"Cannot take dot products of rows of {at_src.shape} and {at_dst.shape}.")
        heads = at_src.shape[1:-1]
        return sddmm(self.pattern, at_src.flatten(1), at_dst.flatten(1), prod(heads)).view(len(self), *heads)

    def softmax(self, scores: Tensor) -> Tensor:
        """`exp(scores)`, scaled to sum to one over the edges into each destination."""
        return softmax(self.pattern, scores)

    def attention(self, scores: Tensor) -> Tensor:
        """`w[e] exp(scores[e])` per head, scaled likewise: an edge of weight 2 counts as two edges."""
        bias = self.log_weight()
        checks.check_rows("scores", scores, len(self), "edge")
        shape = len(self), *[1] * (scores.ndim - 1)
        return self.softmax(scores if bias is None else scores + bias.to(scores.dtype).view(shape))

    def additive_attention(self, at_src: Tensor, at_dst: Tensor, slope: float = 0.2) -> Tensor:
        """The `attention` of `LeakyReLU(at_src[j] + at_dst[i])`, in one kernel."""
        return additive_softmax(self.pattern, at_src, self.dst_rows(at_dst), slope, self.log_weight())

    def rectified_scores(
        self, at_src: Tensor, at_dst: Tensor, a: Tensor, edge_map: Tensor | None = None, slope: float = 0.2
    ) -> Tensor:
        """`aᵀ LeakyReLU(at_src[j] + at_dst[i] + features[e] edge_map)` per head: `a` has a row for each."""
        terms = Terms(at_src, self.dst_rows(at_dst), self._mapped(edge_map), edge_map)
        return rectified_scores(self.pattern, terms, a, slope)

    def rectified_sum(self, x: Tensor, edge_map: Tensor | None = None, *, onto: Tensor) -> Tensor:
        """`onto[i] + Σ w[e] ReLU(x[j] + features[e] edge_map)`, without a row per edge in memory."""
        return rectified_sum(self.matrix, Terms(x, None, self._mapped(edge_map), edge_map), onto)

    def features_of_width(self, width: int) -> Tensor:
        """The edge features, which must have so many columns."""
        got = 0 if self.features is None else self.features.shape[1]
        if self.features is None or got != width:
            raise InputError(f"The layer expected {count(width, 'edge feature')}, got {got:,}.")
        return self.features

    def reduce(self, messages: Tensor, how: str = "sum") -> Tensor:
        """The `sum`, `mean`, `max` or `min` of a message per edge, weighted as those methods are."""
        if how not in REDUCTIONS:
            raise unknown("reduction", how, REDUCTIONS)
        checks.check_rows("messages", messages, len(self), "edge")
        return getattr(self.incoming(), how)(messages)

    # Degrees and blocks

    degree = normalising.degree
    with_self_loops = normalising.with_self_loops
    plus_identity = normalising.plus_identity
    normalized = normalising.normalized
    balanced = normalising.balanced
    averaging = normalising.averaging
    refuse_negative_weights = normalising.refuse_negative_weights
    block = blocks.block
    standing_for = blocks.standing_for
    refuse_block = blocks.refuse_block

    # Derived edges

    def with_weight(self, weight: Any) -> Edges:
        """The same edges with these weights, which may need a gradient, or with none."""
        return self.reweighted(_numbers("weight", weight, self.pattern, axes=1))

    @remembered
    def unweighted(self) -> Edges:
        return self.reweighted(None)

    @remembered
    def times(self, factor: float) -> Edges:
        """With every weight multiplied by a number."""
        return self.scaled(torch.full((len(self),), factor, dtype=finest(self.device), device=self.device))

    def with_features(self, features: Any) -> Edges:
        return replace(self, features=_numbers("features", features, self.pattern, axes=2))

    def with_offsets(self, offsets: Any) -> Edges:
        """The same edges as a batch whose graphs begin at these nodes."""
        return replace(self, offsets=checks.check_offsets(offsets, self.n_dst).to(self.device))

    @remembered
    def reversed(self) -> Edges:
        """With every edge turned round."""
        return replace(self.taken(*self.pattern.transposed()), origin=None)

    @remembered
    def of_kind(self, kind: int) -> Edges:
        """Only the edges of one kind. Edges without kinds are all of kind 0."""
        kinds = torch.zeros_like(self.pattern.src) if self.kind is None else self.kind
        origin = self.origin._replace(kind=kind) if self.origin and self.origin.kind is None else self.origin
        return replace(self.where(kinds == kind), kind=None, origin=origin)

    @remembered
    def by_kind(self, kinds: int) -> list[Edges]:
        """The edges of each of so many kinds, which must cover them all."""
        self.kinds_below(kinds)
        return [self.of_kind(kind) for kind in range(kinds)]

    @remembered
    def by_direction(self, kinds: int) -> list[Edges]:
        """`by_kind`, where the second half of the kinds are the first half turned round."""
        parts = self.by_kind(kinds)
        return [replace(part, opposite=parts[k - kinds // 2]) for k, part in enumerate(parts)]

    @remembered
    def kinds_below(self, kinds: int) -> Tensor:
        """Each edge's kind, which must be one of so many."""
        if self.kind is not None and len(self) and (most := int(self.kind.max())) >= kinds:
            raise InputError(f"An edge has kind {most}, and the layer was made with kinds={kinds}.")
        return torch.zeros_like(self.src) if self.kind is None else self.kind.long()

    def where(self, keep: Tensor) -> Edges:
        """Only the edges for which `keep` is true."""
        checks.check_rows("keep", keep, len(self), "edge")
        kept = keep.nonzero()[:, 0]
        indptr = torch.searchsorted(kept, self.pattern.indptr)
        return self.taken(Pattern(indptr, self.pattern.src[kept], self.n_src), kept)

    @remembered
    def pooling(self) -> Edges:
        """Edges from each node to its graph: `edges.pooling().mean(x)` has a row per graph of a batch."""
        offsets = torch.tensor([0, self.n_dst], device=self.device) if self.offsets is None else self.offsets
        return Edges(Matrix(Runs(offsets, self.n_dst)))

    @remembered
    def incoming(self) -> Edges:
        """Edges from each edge to its destination, with its weight: what `reduce` runs on."""
        return Edges(Matrix(self.pattern.edges_to_dst(), self.matrix.values), stand_ins=self.stand_ins)

    def to(self, device: torch.device | str) -> Edges:
        """The same edges on another device."""

        def move(value: Any) -> Any:
            if value is not None and value.is_floating_point():
                return value.to(device, finest(device, value.dtype))
            return None if value is None else value.to(device)

        src = move(self.pattern.src)
        if src is self.pattern.src:
            return self
        matrix = Matrix(Pattern(move(self.pattern.indptr), src, self.n_src), move(self.matrix.values))
        features, kind, offsets = map(move, (self.features, self.kind, self.offsets))
        opposite = None if self.opposite is None else self.opposite.to(device)
        return replace(self, matrix=matrix, features=features, kind=kind, offsets=offsets, opposite=opposite)

    def _mapped(self, edge_map: Tensor | None) -> Tensor | None:
        return None if edge_map is None else self.features_of_width(len(edge_map))

    @remembered
    def log_weight(self) -> Tensor | None:
        self.refuse_negative_weights()
        w = self.matrix.values
        return None if w is None else w.where(w > 0, 1).log().where(w > 0, -torch.inf)

    # For samplers and layers: these trust their input

    def reweighted(self, weight: Tensor | None) -> Edges:
        return replace(self, matrix=Matrix(self.pattern, weight), stand_ins=False, opposite=None)

    def scaled(self, factor: Tensor) -> Edges:
        return self.reweighted(factor if self.matrix.values is None else factor * self.matrix.values)

    def taken(self, pattern: Pattern, entries: Tensor, padding: int = 0) -> Edges:
        """Edges on `pattern` with the values at `entries`, after `padding` neutral values are appended."""

        def pick(values: Tensor | None, neutral: int) -> Tensor | None:
            if values is not None and padding:
                values = torch.cat([values, values.new_full((padding, *values.shape[1:]), neutral)])
            return None if values is None else values.index_select(0, entries)

        matrix, features = Matrix(pattern, pick(self.matrix.values, 1)), pick(self.features, 0)
        return replace(self, matrix=matrix, features=features, kind=pick(self.kind, 0), opposite=None)


def _numbers(name: str, values: Any, pattern: Pattern, axes: int) -> Tensor | None:
    """A checked floating-point copy of one number, or one row of numbers, per edge."""
    if values is None:
        return None
    numbers = checks.as_tensor(name, values)
    checks.check_rows(name, numbers, pattern.n_edges, "edge")
    if numbers.ndim > axes:
        raise InputError(f"{name} has shape {tuple(numbers.shape)}, which is too many axes.")
    checks.check_finite(name, numbers)
    dtype = numbers.dtype if numbers.is_floating_point() else torch.get_default_dtype()
    numbers = numbers.to(pattern.device, finest(pattern.device, dtype), copy=True)
    return numbers[:, None] if numbers.ndim < axes else numbers


def _spread(pattern: Pattern, x: Tensor) -> Tensor:
    """A gather, whose gradient as a sparse product needs no atomic additions."""
    checks.check_rows("The input", x, pattern.n_src, "node")
    return spmm(Matrix(pattern), x) if x.is_floating_point() else x[pattern.src]
