"""What is particular to the recurrent, spectral, attention and graph network layers."""

import pytest
import safetensors.torch
import torch
from torch.testing import assert_close

import edgewise as ew
from edgewise.nn import State
from graphs import normal, random_edges, undirected
from nn.equations import graphnet_state


def saved_sizes(run):
    sizes = []
    with torch.autograd.graph.saved_tensors_hooks(lambda t: sizes.append(t.numel()) or t, lambda t: t):
        run()
    return sizes


def test_any_start_gives_the_same_recurrent_state_whatever_the_weights():
    layer, edges, x = ew.nn.Recurrent(3, 4, tolerance=1e-10).double(), random_edges(20), normal(20, 3)
    layer.change.data = 100 * normal(16, 16)
    assert_close(layer.state(x, edges, 1e3 * normal(20, 16)), layer.state(x, edges))


def test_recurrent_memory_does_not_grow_with_the_iterations():
    edges, x = random_edges(20), normal(20, 3)
    few, many = (ew.nn.Recurrent(3, 4, κ, 1e-10).double() for κ in (0.1, 0.95))
    assert saved_sizes(lambda: few(x, edges)) == saved_sizes(lambda: many(x, edges))


def test_a_recurrent_state_that_does_not_settle_is_an_error():
    edges, x = random_edges(20), normal(20, 3)
    with pytest.raises(ew.nn.ConvergenceError, match="in 3 steps"):
        ew.nn.Recurrent(3, 4, max_steps=3).double()(x, edges)
    with pytest.raises(ew.nn.ConvergenceError, match="not finite"):
        ew.nn.Recurrent(3, 4).double()(x * torch.nan, edges)
    with pytest.raises(ew.InputError, match="from 0 to below 1"):
        ew.nn.Recurrent(3, 4, contraction=1)


def test_a_saved_spectral_layer_knows_its_graph_from_another_of_the_same_degrees():
    ring = undirected([(k, (k + 1) % 6) for k in range(6)], 6)
    triangles = undirected([(0, 1), (1, 2), (2, 0), (3, 4), (4, 5), (5, 3)], 6)
    (trained, fresh), x = (ew.nn.Spectral(3, 4).double() for _ in range(2)), normal(6, 3)
    out = trained(x, ring)
    fresh.load_state_dict(safetensors.torch.load(safetensors.torch.save(trained.state_dict())))
    with pytest.raises(ew.InputError, match=r"fitted on \(6 nodes, 12 directed edges\)"):
        fresh(x, triangles)
    assert_close(fresh(x, ring), out)


@pytest.mark.parametrize("name", ["poly", "cheb", "spectral"])
def test_a_filters_response_is_its_gain_on_an_eigenvector(name, tmp_path):
    ring, net = undirected([(0, 1), (1, 2), (2, 3), (3, 0)], 4), ew.nn.GNN(name, 1, 1, 1, layers=1).double()
    for key, parameter in net.named_parameters():
        parameter.data = normal(*parameter.shape) * ("bias" not in key)
    wave = torch.tensor([[1.0], [0], [-1], [0]]).double()  # of eigenvalue 1
    out, (layer,) = net(wave, ring), net.layers
    λ, gains = layer.response()
    mixing = layer.linear.weight if name == "spectral" else 1
    assert_close(out, wave * gains[(λ - 1).abs().argmin()] * mixing)
    figure = ew.nn.plot_response(net, tmp_path / "response.png")
    assert figure.axes[0].lines[0].get_ydata() == pytest.approx(gains[:, 0].tolist())
    assert (tmp_path / "response.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("order", [0, 1, 3])
def test_a_polynomial_sees_exactly_its_order_in_hops(order):
    path, x = undirected([(k, k + 1) for k in range(5)], 6), normal(6, 3).requires_grad_()
    ew.nn.Poly(3, 4, order).double()(x, path)[0].sum().backward()
    assert x.grad.any(1).tolist() == [hop <= order for hop in range(6)]


@pytest.mark.parametrize("name", ["gatv2", "transformer", "gine"])
def test_edge_features_need_nothing_as_large_as_edges_times_width(name):
    edges = random_edges(20, m=2000, weighted=True).with_features(normal(2000, 2))
    layer = ew.nn.LAYERS[name](4, 4, edge_dim=2, **({} if name == "gine" else {"heads": 2})).double()
    assert max(saved_sizes(lambda: layer(normal(20, 4), edges))) <= 2 * len(edges.with_self_loops())


@pytest.mark.parametrize("name", ["gat", "gatv2", "transformer"])
def test_attention_weights_sum_to_one_and_are_the_ones_used(name):
    layer, x = ew.nn.LAYERS[name](3, 4, heads=2).double(), normal(9, 3)
    edges, α = layer.attention(x, random_edges(9, m=60))
    assert_close(edges.reduce(α), torch.ones(9, 2).double())
    values = getattr(layer, {"gat": "linear", "gatv2": "src", "transformer": "value"}[name])(x)
    own = layer.own(x) if name == "transformer" else 0
    assert_close(layer(x, random_edges(9, m=60)), edges.sum(values, α) + own)


def test_a_graph_network_block_updates_each_graph_of_a_batch_by_its_equation():
    block = ew.nn.GraphNet(3, 4, edge_dim=2, global_dim=5).double()
    graphs = [ew.Graph(random_edges(n).with_features(normal(3 * n, 2)), normal(n, 3)) for n in (4, 7)]
    joined, u = ew.batch(graphs), normal(2, 5)
    apart = [graphnet_state(block, g.x, g.edges.features, u[k, None], g.edges) for k, g in enumerate(graphs)]
    expected = [torch.cat(parts) for parts in zip(*apart, strict=True)]
    assert_close(list(block(State(joined.x, None, u), joined.edges)), expected)


@pytest.mark.parametrize("off", range(3))
def test_an_update_that_is_off_passes_its_state_through(off):
    updates = ",".join(name for k, name in enumerate(["node", "edge", "global"]) if k != off)
    block = ew.nn.GraphNet(3, 3, edge_dim=2, global_dim=5, updates=updates).double()
    state = State(normal(4, 3), normal(12, 2), normal(1, 5))
    assert [new is old for new, old in zip(block(state, random_edges(4)), state, strict=True)] == [
        k == off for k in range(3)
    ]


def test_nodes_are_predicted_from_edge_features_alone():
    torch.manual_seed(0)
    edges = random_edges(60).with_features(normal(180, 1))
    y, x = (edges.reduce(edges.features)[:, 0] > 0).long(), torch.zeros(60, 0).double()
    net = ew.nn.GNN("graphnet", 0, 16, 2, layers=1, edge_dim=1).double()
    optimizer = torch.optim.Adam(net.parameters(), 0.02)
    for _ in range(60):
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(net(x, edges), y).backward()
        optimizer.step()
    assert (net(x, edges).argmax(1) == y).float().mean() > 0.95
    assert_close(net.layers[0](State(), edges).nodes, net(x, edges))


def test_a_graph_network_block_counts_an_edge_of_weight_two_twice():
    block, state = ew.nn.GraphNet(3, 4).double(), State(normal(3, 3))
    weighted = block(state, ew.Edges.from_pairs([0, 1], [1, 2], 3, [2.0, 1.0]))
    doubled = block(state, ew.Edges.from_pairs([0, 0, 1], [1, 1, 2], 3))
    assert_close((weighted.nodes, weighted.globals), (doubled.nodes, doubled.globals))


@pytest.mark.parametrize("part", State._fields)
def test_a_graph_network_block_refuses_a_state_that_it_would_not_read(part):
    rows = normal({"nodes": 4, "edges": 12, "globals": 1}[part], 2)
    with pytest.raises(ew.InputError, match=f"expected 0 {part[:-1]} features, got 2"):
        ew.nn.GraphNet(0, 4).double()(State(**{part: rows}), random_edges(4))
