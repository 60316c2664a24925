"""Depth and reach, every named model from its settings, and the stack under compile and autocast."""

import subprocess
import sys

import pytest
import safetensors.torch
import torch
from torch.testing import assert_close

import edgewise as ew
from edgewise.settings.recipes import with_recipe
from edgewise.sparse.checks import as_features
from edgewise.tasks import networks
from graphs import dense, normal, random_edges, undirected
from nn.equations import Mine, affine, gcn, gcnii, mlp

F32 = torch.float32


def shaken(net):
    for seed, parameter in enumerate(net.double().parameters()):
        parameter.data = normal(*parameter.shape, seed=seed) / 2
    return net.eval()


@pytest.mark.parametrize("how", ["concatenate", "max", "lstm"])
def test_jumping_gives_the_decoder_every_layers_output(how):
    net, edges, x = shaken(ew.nn.GNN("gcn", 3, 4, 2, jumping=how)), random_edges(30, m=50), normal(30, 3)
    first = gcn(net.layers[0], x, edges).relu()
    both = torch.stack([first, gcn(net.layers[1], first, edges).relu()])
    if how == "lstm":
        joined = (affine(net.jumping.score, net.jumping.lstm(both)[0]).softmax(0) * both).sum(0)
    else:
        joined = both.amax(0) if how == "max" else torch.cat(list(both), 1)
    assert_close(net(x, edges), affine(net.stages[-1].layer, joined))
    nodes, blocks = ew.sampling.receptive_field(edges, torch.tensor([4, 9]), net.hops)
    assert_close(net(x[nodes], blocks), net(x, edges)[[4, 9]])


def test_a_virtual_node_joins_the_nodes_of_its_own_graph_alone():
    net = shaken(ew.nn.GNN("gcn", 3, 4, 2, layers=3, virtual_node=True))
    graphs, expected = [ew.Graph(random_edges(n), normal(n, 3)) for n in (4, 7)], []
    for graph in graphs:
        h, v = gcn(net.layers[0], graph.x, graph.edges), 0
        for layer, virtual in zip(net.layers[1:], net.virtual.values(), strict=True):
            v = mlp(virtual, v + h.relu().mean(0))
            h = gcn(layer, h.relu() + v, graph.edges)
        expected.append(h)
    joined = ew.batch(graphs)
    assert_close(net(joined.x, joined.edges), torch.cat(expected))


@pytest.mark.parametrize("alpha", [0, 0.1, 1])
def test_gcnii_mixes_the_encoders_output_into_every_depth(alpha):
    net = shaken(ew.nn.GNN("gcnii", 3, 4, 2, layers=3, strength=0.7, alpha=alpha))
    edges, x = random_edges(30, m=40), normal(30, 3)
    h = x0 = affine(net.stages[0].layer, x).relu()
    for depth, layer in enumerate(net.layers, 1):
        h = gcnii(layer, h, edges, x0, torch.tensor(0.7 / depth).double().log1p()).relu()
    assert_close(net(x, edges), affine(net.stages[-1].layer, h))
    nodes, blocks = ew.sampling.receptive_field(edges, torch.tensor([4, 9]), net.hops)
    assert_close(net(x[nodes], blocks), net(x, edges)[[4, 9]])


def test_deep_gcnii_keeps_its_scale_on_a_directed_graph():
    base = random_edges(9)
    edges = ew.Edges.from_pairs(base.src, base.dst, 9, kind=base.src % 2)
    assert (
        ew.nn.GNN("gcnii", 3, 4, 2, layers=64, kinds=2).double().eval()(normal(9, 3), edges).abs().max() < 20
    )


def test_a_stack_of_graph_network_blocks_carries_edges_and_globals():
    net, x = shaken(ew.nn.GNN("graphnet", 3, 4, 2, edge_dim=2)), normal(9, 3)
    edges = random_edges(9).with_features(normal(27, 2))
    h, e, u = net.layers[0](ew.nn.State(x), edges)
    assert_close(net(x, edges), net.layers[1](ew.nn.State(h.relu(), e, u), edges).nodes)


def test_edge_dropout_drops_both_directions_together_and_only_in_training():
    torch.manual_seed(0)
    edges = undirected(torch.triu_indices(100, 100, 1).T.tolist(), 100)
    kept = dense(ew.nn.drop_edges(edges, 0.3))
    assert torch.equal(kept, kept.T)
    assert kept.sum() / len(edges) == pytest.approx(0.7, abs=0.02)
    net, x = ew.nn.GNN("gcn", 3, 4, 2, layers=1, edge_dropout=0.3).double(), normal(100, 3)
    assert not torch.allclose(net(x, edges), net.layers[0](x, edges))
    assert_close(net.eval()(x, edges), net.layers[0](x, edges))


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("cheb", {}),
        ("graphnet", {}),
        ("gin", {"norm": "batch"}),
        ("gcn", {"virtual_node": True}),
        ("gcn", {"edge_dropout": 0.1}),
    ],
)
def test_a_stack_that_blocks_would_change_names_no_hops(name, options):
    assert ew.nn.GNN(name, 3, 4, 2, **options).hops is None


def test_batch_norm_goes_inside_gins_mlp_and_takes_a_lone_node():
    net = ew.nn.GNN("gin", 3, 4, 2, layers=1, norm="batch").double()
    (layer,), edges, x = net.layers, random_edges(9), normal(9, 3)
    h = affine(layer.first, x + dense(edges) @ x)
    assert_close(
        net(x, edges), affine(layer.second, ((h - h.mean(0)) / (h.var(0, False) + 1e-5).sqrt()).relu())
    )
    assert net(normal(1, 3), undirected([], 1)).isfinite().all()


def table_graph(directed, sparse):
    base, x = random_edges(12, weighted=True), normal(12, 3, dtype=F32)
    ends, e = (base.src.numpy(), base.dst.numpy()), normal(36, 2, dtype=F32).numpy()
    rows = ew.graph.EdgeTable(*ends, 12, base.weight.numpy(), ends[0] % 2, ("a", "b"), features=e)
    return ew.Graph(rows, as_features(x.to_sparse()) if sparse else x, directed=directed)


@pytest.mark.parametrize("name", ew.nn.LAYERS)
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"positional": "walk", "jumping": "max", "norm": "batch"},
        {"positional": "laplacian", "virtual_node": True},
    ],
)
def test_a_named_model_runs_on_a_table_and_is_restored_from_its_state(name, options):
    graph = table_graph(directed="jumping" in options, sparse="virtual_node" in options)
    few = {"hidden": 16, "layers": 2} | ({"heads": 2} if name in ("gat", "gatv2", "transformer") else {})
    settings = with_recipe(ew.Settings(model=name, **few, **options), sparse=False)
    x, kinds = networks.inputs(graph, settings), 4 if graph.directed else 2
    net, fresh = (
        networks.network(settings, None, networks.in_width(3, settings), 16, 2, kinds) for _ in "12"
    )
    net(x, graph.edges).square().mean().backward()
    assert all(p.grad is None or p.grad.isfinite().all() for p in net.parameters())
    fresh.load_state_dict(safetensors.torch.load(safetensors.torch.save(net.state_dict())))
    assert torch.equal(fresh.eval()(x, graph.edges), net.eval()(x, graph.edges))


def outputs(net, x, edges):
    torch.manual_seed(0)
    out = net(x, edges).float()
    gradients = torch.autograd.grad(out.square().mean(), list(net.parameters()), materialize_grads=True)
    return out, torch.cat([each.flatten() for each in gradients])


@pytest.mark.parametrize("name", ew.nn.LAYERS)
def test_autocast_gives_the_eager_results_within_rounding(name):
    torch.manual_seed(0)
    graph, takes = table_graph(False, False), ew.nn.gnn.keywords(ew.nn.LAYERS[name])
    options = {key: 2 for key in ("edge_dim", "heads") if key in takes}
    net = ew.nn.GNN(
        name, 3, 16, 16, dropout=0, kinds=2, residual=True, jumping="lstm", virtual_node=True, **options
    )
    expected = outputs(net, graph.x, graph.edges)
    with torch.autocast("cpu", torch.bfloat16):
        found = outputs(net, graph.x, graph.edges)
    for ours, exact in zip(found, expected, strict=True):
        assert (ours - exact).norm() < 0.1 * exact.norm()


@pytest.mark.filterwarnings("ignore")  # torch's compiler warns of its own internals
@pytest.mark.parametrize("name", ["gcn", "recurrent", "gcn layer", "own layer"])
def test_compiling_gives_the_eager_results(name):
    torch.compiler.reset()
    graph, layers = table_graph(False, False), {"gcn layer": ew.nn.GCN, "own layer": Mine}
    net = layers[name](3, 16) if name in layers else ew.nn.GNN(name, 3, 16, 16, decoder=1)
    compiled = outputs(torch.compile(net, backend="aot_eager"), graph.x, graph.edges)
    assert_close(compiled, outputs(net, graph.x, graph.edges))


def test_an_eager_program_does_not_load_the_compiler():
    script = """if True:
        import sys, torch, edgewise as ew
        for name in "gcn", "recurrent", "spectral":
            net = ew.nn.GNN(name, 3, 16, 16)
            net(torch.randn(3, 3), ew.Edges.from_pairs([0, 1], [1, 2], 3)).sum().backward()
        sys.exit("torch._dynamo" in sys.modules)
    """
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
