import numpy as np
import polars as pl
import pytest
import torch
from polars.testing import assert_frame_equal

import edgewise as ew
from edgewise.graph import EdgeTable


def payments(n=60, kinds=("cash", "card")):
    """Amounts in the hundreds, mostly to a few hubs, with some loops."""
    random = np.random.default_rng(0)
    src, dst = random.integers(n, size=4 * n), (n * random.random(4 * n) ** 3).astype(int)
    rows = EdgeTable(src, dst, n, random.lognormal(6, 1, 4 * n), random.integers(2, size=4 * n), kinds)
    labels = pl.DataFrame({"y": random.choice(["a", "b"], n)})
    return ew.Graph(rows, random.standard_normal((n, 3), np.float32), columns=labels, directed=True)


def test_each_direction_is_divided_by_its_own_in_and_out_degrees():
    edges, identity = payments().edges, torch.eye(60)
    for part in edges.by_direction(4):
        A = part.with_self_loops().sum(identity)
        torch.testing.assert_close(part.normalized().sum(identity), A / (A.sum(1)[:, None] * A.sum(0)).sqrt())


def test_derived_edges_are_not_divided_by_the_degrees_of_other_weights():
    part, identity = payments().edges.by_direction(4)[0], torch.eye(60)
    assert torch.equal(part.with_self_loops().normalized().weight, part.normalized().weight)
    for derived in part.unweighted(), part.reversed(), part.where(part.src < 30):
        A = derived.with_self_loops().sum(identity)
        expected = A / (A.sum(1)[:, None] * A.sum(1)).sqrt()
        torch.testing.assert_close(derived.normalized().sum(identity), expected)


@pytest.mark.parametrize("model", ["gcn", "gcnii"])
def test_a_deep_stack_stays_small_and_blocks_give_the_same(model, tmp_path):
    graph, layers = payments(), 2 if model == "gcn" else 32
    fitted = ew.NodePredictor("y", model, layers=layers, hidden=16, epochs=1, baselines=False).fit(graph)
    assert fitted.report.history[0][0] < 5
    fitted.save(tmp_path / "m.ew")
    by_blocks = ew.load(tmp_path / "m.ew", memory="1kB")
    assert_frame_equal(by_blocks.predict(graph), fitted.predict(graph), abs_tol=1e-5)


def test_weights_that_were_trained_on_in_degrees_keep_them():
    graph = payments()
    old, new = (ew.nn.GNN("gcn", 3, 16, 2, kinds=4, directed=directed).eval() for directed in (False, True))
    before = new(graph.x, graph.edges)
    new.load_state_dict({}, strict=False)
    assert torch.equal(new(graph.x, graph.edges), before)
    new.load_state_dict(old.state_dict())
    assert torch.equal(new(graph.x, graph.edges), old(graph.x, graph.edges))
