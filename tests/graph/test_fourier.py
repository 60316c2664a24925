"""Laplacians, spectra and positional encodings, against NetworkX and dense algebra."""

import networkx as nx
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.testing import assert_close

import edgewise as ew
from edgewise.graph import laplacian, laplacian_positions, spectrum, walk_positions
from graphs import dense, normal, random_edges, undirected


def edges_of(graph):
    return ew.Edges.from_matrix(nx.to_scipy_sparse_array(graph, dtype=float))


def test_laplacians_match_networkx():
    graph = nx.karate_club_graph()
    for normalized, theirs in (True, nx.normalized_laplacian_matrix), (False, nx.laplacian_matrix):
        assert np.allclose(dense(laplacian(edges_of(graph), normalized)), theirs(graph).toarray())


@given(st.integers(0, 30), st.integers(0, 40), st.integers(0, 35), st.booleans())
def test_the_lowest_eigenpairs_of_any_graph_match_the_dense_ones(n, m, count, normalized):
    A = dense(random_edges(n, m=m, weighted=True))
    L = dense(laplacian(ew.Edges.from_matrix((A + A.T) / 2), normalized))
    λ, U = spectrum(ew.Edges.from_matrix(A), count, normalized=normalized)
    assert_close(λ, torch.linalg.eigvalsh(L)[:count])
    assert_close(L @ U, U * λ)
    assert_close(U.T @ U, torch.eye(len(λ)).double())


def test_the_sparse_solver_finds_every_copy_of_a_repeated_eigenvalue():
    edges = edges_of(nx.disjoint_union(nx.hypercube_graph(8), nx.grid_2d_graph(15, 15, periodic=True)))
    L, (λ, U) = dense(laplacian(edges)), spectrum(edges, 30)
    assert_close(λ, torch.linalg.eigvalsh(L)[:30])
    assert_close(L @ U, U * λ)


def test_the_crowded_eigenvalues_of_a_long_ring_are_found():
    waves = torch.tensor([0, 1, 1, 2, 2]).double()
    expected = 1 - (2 * torch.pi * waves / 6000).cos()
    assert_close(spectrum(edges_of(nx.cycle_graph(6000)), 5).values, expected, rtol=1e-6, atol=1e-12)


def test_the_fourier_transform_is_undone_by_its_inverse():
    basis, x = spectrum(edges_of(nx.karate_club_graph())), normal(34, 2)
    assert_close(basis.inverse(basis.transform(x)), x)


def test_laplacian_positions_are_each_graphs_own_whatever_the_numbering():
    karate, new = edges_of(nx.karate_club_graph()), normal(34).argsort()
    renumbered = ew.Edges.from_pairs(new[karate.src], new[karate.dst], 34, karate.weight)
    pair = ew.Edges.from_pairs([0, 1], [1, 0], 2, [1.0, 1.0])
    joined = laplacian_positions(ew.batch([ew.Graph(e) for e in (karate, pair, renumbered)]).edges, 3)
    U = torch.linalg.eigh(dense(laplacian(karate)))[1][:, 1:4].float()
    assert_close(joined[:34].abs(), U.abs() * 34**0.5)
    assert_close(joined[36:][new], joined[:34])
    assert_close(joined[34:36].abs(), torch.tensor([[1.0, 0, 0]] * 2))


@pytest.mark.parametrize("edges", [undirected([], 0), random_edges(300, m=450, weighted=True)])
def test_walk_positions_are_the_diagonals_of_the_walk_matrixs_powers(edges):
    P = (dense(edges) / dense(edges).sum(1, keepdim=True)).nan_to_num()
    expected = torch.stack([P.matrix_power(k).diagonal() for k in range(1, 5)], 1)
    assert_close(walk_positions(edges, 4), expected.float())


def test_too_many_eigenvectors_are_refused_before_any_is_sought():
    with pytest.raises(ew.InputError, match="limit for 8,000 connected nodes is 5,000 eigenvectors"):
        spectrum(edges_of(nx.path_graph(8000)))


def test_a_graph_that_would_factorise_densely_is_refused_when_iteration_fails(monkeypatch):
    monkeypatch.setattr("edgewise.graph.eigen._MOST_CORE", 50)
    monkeypatch.setattr("edgewise.graph.eigen._MOST_RESTARTS", 1)
    with pytest.raises(ew.InputError, match="too close together"):
        spectrum(edges_of(nx.random_regular_graph(6, 600, seed=0)), 8)
