import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import pdist

import edgewise as ew
from edgewise.graph import block_model


@given(st.integers(2, 5), st.floats(0, 1), st.floats(0, 6), st.floats(0, 1.5), st.integers(0, 9))
def test_the_counts_of_edges_are_exact(classes, homophily, degree, skew, seed):
    graph = block_model(101, classes, 1, homophily=homophily, degree=degree, skew=skew, seed=seed)
    src, dst, label = graph.rows.src, graph.rows.dst, graph.y.numpy()
    assert len({frozenset(pair) for pair in zip(src, dst, strict=True) if pair[0] != pair[1]}) == len(src)
    assert len(src) == round(101 * degree / 2)
    assert (label[src] == label[dst]).sum() == round(homophily * len(src))
    assert np.ptp(np.bincount(label)) <= 1


@pytest.mark.parametrize("features", [2, 40])
def test_the_information_does_not_depend_on_the_feature_count(features):
    graph = block_model(12_000, 3, features, information=2, degree=0)
    centers = [graph.x[graph.y == k].mean(0).numpy() for k in range(3)]
    assert np.mean(pdist(centers) ** 2) ** 0.5 == pytest.approx(2, abs=0.07)
    assert float(graph.x[graph.y == 0].std(0).mean()) == pytest.approx(1, abs=0.03)


def test_skew_makes_hubs_and_leaves_the_features_alone():
    even, skewed = block_model(skew=0), block_model(skew=1.5)
    assert float(even.edges.degree().var()) == pytest.approx(4, rel=0.15)  # as a Poisson count's
    assert skewed.edges.degree().max() > 5 * even.edges.degree().max()
    assert even.x.equal(skewed.x)


@pytest.mark.parametrize("arguments", [{"nodes": 20}, {"homophily": 80}, {"nodes": 10**9}, {"classes": 2.5}])
def test_an_impossible_graph_is_refused(arguments):
    with pytest.raises(ew.InputError):
        block_model(**arguments)
