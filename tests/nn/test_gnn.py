from functools import partial

import pytest
import torch
from torch.testing import assert_close

import edgewise as ew
from graphs import dense, normal, random_edges
from nn.equations import affine, gcn


def test_the_plain_stack_is_layer_relu_layer():
    net, edges, x = ew.nn.GNN("gcn", 3, 8, 2, layers=3).double().eval(), random_edges(9), normal(9, 3)
    first, second, last = net.layers
    hidden = gcn(second, gcn(first, x, edges).relu(), edges).relu()
    assert_close(net.embed(x, edges), hidden)
    assert_close(net(x, edges), gcn(last, hidden, edges))


def test_the_residual_joins_before_the_norm_and_the_activation():
    net = (
        ew.nn.GNN("gcn", 3, 4, 2, layers=1, norm="layer", residual=True, encoder=1, decoder=1).double().eval()
    )
    edges, x = random_edges(9), normal(9, 3)
    encoder, layer, decoder = (stage.layer for stage in net.stages)
    h = torch.layer_norm(affine(encoder, x), [4]).relu()
    assert_close(net(x, edges), affine(decoder, torch.layer_norm(gcn(layer, h, edges) + h, [4]).relu()))


def test_the_last_layer_has_one_head():
    assert [layer.heads for layer in ew.nn.GNN("gat", 3, 8, 7, layers=3, heads=4).layers] == [4, 4, 1]


@pytest.mark.parametrize("name", ["gcn", "sage", "gat", "gin"])
@pytest.mark.parametrize("residual", [False, True])
def test_a_receptive_field_gives_the_whole_graphs_rows_with_two_kinds(name, residual):
    base, wanted, x = random_edges(60, m=120, weighted=True), torch.tensor([3, 41]), normal(60, 3)
    edges = ew.Edges.from_pairs(base.src, base.dst, 60, base.weight, kind=base.src % 2)
    net = ew.nn.GNN(name, 3, 4, 2, layers=3, residual=residual, kinds=2).double().eval()
    nodes, blocks = ew.sampling.receptive_field(edges, wanted, net.hops)
    assert len(nodes) < 60
    assert_close(net(x[nodes], blocks), net(x, edges)[wanted])


def test_each_kind_has_its_own_weights():
    edges, x = ew.Edges.from_pairs([0, 1], [1, 0], 2, kind=[0, 1]), normal(2, 3)
    net = ew.nn.GNN("sage", 3, 4, 2, layers=1, kinds=2).double()
    along, back = net.layers[0]
    own = affine(along.own, x) + affine(back.own, x)
    assert_close(
        net(x, edges), own + torch.stack([affine(back.neighbors, x[1]), affine(along.neighbors, x[0])])
    )


def test_a_layer_of_your_own_needs_no_base_class():
    class Mine(torch.nn.Linear):
        def forward(self, x, edges):
            return super().forward(edges.sum(x))

    net, edges, x = ew.nn.GNN(Mine, 3, 4, 2, layers=1).double(), random_edges(5), normal(5, 3)
    assert_close(net(x.to_sparse(), edges), torch.nn.Linear.forward(net.layers[0], dense(edges) @ x))
    assert net.hops is None


def test_dropout_follows_the_seed_and_stops_in_evaluation():
    net, edges, x = ew.nn.GNN("gcn", 3, 8, 2, input_dropout=0.5).double(), random_edges(9), normal(9, 3)

    def run(seed):
        torch.manual_seed(seed)
        return net(x, edges)

    assert torch.equal(run(0), run(0))
    assert not torch.equal(run(0), run(1))
    net.eval()
    assert torch.equal(run(0), run(1))


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("gnc", {}, "Did you mean 'gcn'"),
        ("gcn", {"heads": 2}, "GCN does not take `heads`"),
        ("gat", {"heads": 3}, "3 heads do not divide a width of 8"),
        ("gcn", {"norm": "group"}, "no norm 'group'"),
        ("poly", {"basis": "monomial", "jacobi": (2, 2)}, "does not take `jacobi`"),
        ("gcn", {"layers": 0}, "at least one layer"),
    ],
)
def test_every_argument_is_used_or_refused(name, options, message):
    with pytest.raises(ew.InputError, match=message):
        ew.nn.GNN(name, 3, 8, 2, **options)


def test_attention_keeps_nothing_as_large_as_edges_times_width():
    edges, saved = random_edges(100, m=20_000), []
    with torch.autograd.graph.saved_tensors_hooks(lambda t: saved.append(t.numel()) or t, lambda t: t):
        ew.nn.GAT(64, 64, heads=2)(torch.ones(100, 64), edges)
    assert max(saved) <= len(edges.with_self_loops()) * 2


def test_keywords_bound_to_a_layer_are_not_overridden():
    assert [layer.heads for layer in ew.nn.GNN(partial(ew.nn.GAT, heads=4), 3, 8, 7).layers] == [4, 1]
    assert ew.nn.GNN(partial(ew.nn.GIN, hidden=5), 3, 8, 7).layers[0].first.weight.shape == (3, 5)
    assert len(ew.nn.GNN(partial(ew.nn.RGCN, kinds=3), 3, 8, 7).layers[0].relations) == 3


def test_your_own_layer_gets_a_dense_x0_and_must_return_the_destinations_rows():
    class Mine(torch.nn.Linear):
        def forward(self, x, edges, x0):
            return super().forward(torch.stack([x, x0]).mean(0))

    net, edges, x = ew.nn.GNN(Mine, 3, 4, 2, layers=1).double(), random_edges(9), normal(9, 3)
    assert_close(net(x.to_sparse(), edges), net(x, edges))
    nodes, blocks = ew.sampling.receptive_field(edges, torch.tensor([4, 7]), 1)
    with pytest.raises(ew.InputError, match=r"Mine must return .* \(2, 2\), not"):
        net(x[nodes], blocks)
