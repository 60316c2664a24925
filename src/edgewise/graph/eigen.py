"""The lowest eigenpairs of a sparse matrix like a Laplacian, found a connected component at a time.

An iterative solver misses copies of a repeated eigenvalue, and each component brings a copy of zero.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components, reverse_cuthill_mckee
from scipy.sparse.linalg import ArpackNoConvergence, LinearOperator, eigsh, splu

from edgewise.errors import InputError

Array = np.ndarray
_DENSE = 128  # nodes, up to which a component is solved as a dense matrix
_LONG = 1_000  # hops across a graph, from which plain iteration is not worth trying
_MOST_CORE = 5_000
_TRIAL_RESTARTS, _MOST_RESTARTS = 150, 1_000
_MOST_WORK = 2 * 10**11  # a component's nodes × eigenvectors²: a few minutes
_MOST_ENTRIES = 2**30


def lowest(matrix: sparse.csr_array, owner: Array, groups: int, m: int, skip: int = 0) -> tuple[Array, Array]:
    """The `m` lowest eigenpairs within each group of nodes, leaving out each component's lowest `skip`.

    The matrix is symmetric, has no negative eigenvalue and joins no two groups. Values have a row per group,
    padded with NaN. Vectors have a row per node, so that column `k` holds every group's `k`th.
    """
    n = matrix.shape[0]
    if n * m > _MOST_ENTRIES:
        raise InputError(f"{m:,} eigenvectors of {n:,} nodes need too much memory. Ask for fewer.")
    values, vectors = np.full((groups, m), np.nan), np.zeros((n, m))
    parts = [(nodes, λ[:, skip:], U[:, :, skip:]) for nodes, λ, U in _components(matrix, m + skip)]
    if not parts:
        return values, vectors
    found = np.concatenate([λ.ravel() for _, λ, _ in parts])
    group = np.concatenate([owner[nodes[:, 0]].repeat(λ.shape[1]) for nodes, λ, _ in parts])
    order = np.lexsort((found, group))
    rank = np.empty_like(order)
    rank[order] = np.arange(len(order)) - np.searchsorted(group[order], group[order])
    values[group[rank < m], rank[rank < m]] = found[rank < m]
    for (nodes, λ, U), end in zip(parts, np.cumsum([λ.size for _, λ, _ in parts]), strict=True):
        column = rank[end - λ.size : end].reshape(λ.shape)
        component, k = np.nonzero(column < m)
        vectors[nodes[component], column[component, k, None]] = U[component, :, k]
    return values, vectors


def _components(matrix: sparse.csr_array, k: int) -> Iterator[tuple[Array, Array, Array]]:
    """For the components of each size, stacked: their nodes, and their lowest values and vectors."""
    if not matrix.shape[0] or not k:
        return
    _, component = connected_components(matrix, directed=False)
    size = np.bincount(component)[component]
    if (largest := int(size.max())) * min(k, largest) ** 2 > _MOST_WORK:
        most = int((_MOST_WORK / largest) ** 0.5)
        raise InputError(
            f"The limit for {largest:,} connected nodes is {most:,} eigenvectors. Ask for fewer."
        )
    order = np.lexsort((component, size))
    matrix = matrix[order][:, order]
    for s, start, count in zip(*np.unique(size[order], return_index=True, return_counts=True), strict=True):
        is_small = s <= max(_DENSE, 3 * k)
        step = s * max(2**22 // s**2, 1) if is_small else s
        for first in range(start, start + count, step):
            span = slice(first, min(first + step, start + count))
            nodes, block = order[span].reshape(-1, s), matrix[span, span]
            if is_small:
                entries, stack = block.tocoo(), np.zeros((len(nodes), s, s))
                stack[entries.row // s, entries.row % s, entries.col % s] = entries.data
                λ, U = np.linalg.eigh(stack)
                yield nodes, λ[:, :k], U[:, :, :k].copy()
            else:
                λ, U = _iterative(block, k)
                yield nodes, λ[None], U[None]


def _iterative(matrix: sparse.csr_array, k: int) -> tuple[Array, Array]:
    n, bound, width = matrix.shape[0], abs(matrix).sum(1).max(), _bandwidth(matrix)
    cycles = sparse.triu(matrix, 1).nnz - n + 1
    core, vectors = min(width, 2 * cycles), None  # about how many rows factorising would make dense
    # Low eigenvalues crowd together on paths, roads and meshes, which are the graphs that factorise cheaply.
    if n < _LONG * width:
        restarts = _TRIAL_RESTARTS if core <= _MOST_CORE else _MOST_RESTARTS
        with suppress(ArpackNoConvergence):
            vectors = _highest(lambda x: bound * x - matrix @ x, n, k, restarts)
    if vectors is None and core <= _MOST_CORE:
        shifted = (matrix + 1e-9 * bound * sparse.eye_array(n)).tocsc()
        with suppress(ArpackNoConvergence):
            vectors = _highest(splu(shifted, permc_spec="MMD_AT_PLUS_A").solve, n, k, _MOST_RESTARTS)
    if vectors is None:
        raise InputError(
            f"The eigenvalues of {n:,} connected nodes lie too close together to tell apart in "
            f"{_MOST_RESTARTS:,} rounds. Use walk positions, or a polynomial filter with a fixed lambda_max."
        )
    values, rotation = np.linalg.eigh(vectors.T @ (matrix @ vectors))
    return values, vectors @ rotation


def _bandwidth(matrix: sparse.csr_array) -> int:
    """How far apart two neighbours can be when the nodes are numbered breadth first."""
    place = np.argsort(reverse_cuthill_mckee(matrix, symmetric_mode=True))
    pairs = matrix.tocoo()
    return int(abs(place[pairs.row] - place[pairs.col]).max())


def _highest(apply: Callable[[Array], Array], n: int, k: int, restarts: int) -> Array:
    """The eigenvectors of a positive operator's `k` highest eigenvalues, each copy of a repeated one too."""
    random = np.random.default_rng(0)

    def solve(operator: Callable[[Array], Array], k: int) -> tuple[Array, Array]:
        start, kept = random.standard_normal(n), min(n, max(2 * k + 1, 40))
        wrapped = LinearOperator((n, n), operator, dtype=float)
        return eigsh(wrapped, k, which="LA", v0=start, ncv=kept, maxiter=restarts, tol=1e-11)

    def outside(x: Array) -> Array:
        return x - vectors @ (vectors.T @ x)

    values, vectors = solve(apply, k)
    while True:
        (value,), missed = solve(lambda x: outside(apply(outside(x))), 1)
        if value <= values[least := values.argmin()] * (1 + 1e-9):
            return vectors
        values[least], vectors[:, least] = value, missed[:, 0]
