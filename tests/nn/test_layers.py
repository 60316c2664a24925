"""The suite that every layer passes."""

import copy
import dataclasses

import pytest
import torch
from torch.func import functional_call
from torch.testing import assert_close

import edgewise as ew
from edgewise.sparse.checks import as_features
from graphs import AWKWARD, dense, normal, random_edges, undirected
from nn.equations import EQUATIONS

pytestmark = pytest.mark.parametrize("name", EQUATIONS)


def make(name, in_dim=3, out_dim=4):
    torch.manual_seed(0)
    layer = EQUATIONS[name][0](in_dim, out_dim).double()
    for parameter in layer.parameters():
        torch.nn.init.normal_(parameter, std=0.7)  # a bias of zeros would hide its misuse
    return layer


def usable(name, edges):
    """The edges with what the layer's name says that it reads."""
    weight = None if "max" in name else edges.weight
    features = normal(len(edges), 2, seed=len(edges)) if "features" in name else None
    kind = (edges.src + edges.dst) % 3 if "kinds" in name else None
    return ew.Edges.from_pairs(edges.src, edges.dst, edges.n_src, weight, features=features, kind=kind)


@pytest.mark.parametrize("graph", AWKWARD)
@pytest.mark.parametrize("widths", [(3, 4), (9, 2)])
def test_matches_its_dense_equation_and_its_gradients(name, graph, widths):
    layer, edges = make(name, *widths), usable(name, AWKWARD[graph]())
    x = normal(edges.n_src, widths[0]).requires_grad_()
    out, expected = layer(x, edges), EQUATIONS[name][1](layer, x, edges)
    assert_close(out, expected)
    inputs, seed = [x, *layer.parameters()], normal(*out.shape, seed=2)
    assert_close(*(torch.autograd.grad(y, inputs, seed, materialize_grads=True) for y in (out, expected)))


def test_first_and_second_gradients_match_finite_differences(name):
    layer, edges = make(name), usable(name, random_edges(5, weighted=True))
    names, values = zip(*layer.named_parameters(), strict=True)

    def run(x, *values):
        return functional_call(layer, dict(zip(names, values, strict=True)), (x, edges))

    inputs = normal(5, 3).requires_grad_(), *values
    assert torch.autograd.gradcheck(run, inputs, fast_mode=True)
    if name == "recurrent":
        with pytest.raises(ew.EdgewiseError, match="first derivatives only"):
            torch.autograd.grad(run(*inputs).sum(), inputs, create_graph=True)
    else:
        assert torch.autograd.gradgradcheck(run, inputs, fast_mode=True)


def test_learned_edge_weights_get_their_gradient(name):
    layer, x, weight = make(name), normal(5, 3), random_edges(5, weighted=True).weight.requires_grad_()
    edges = usable(name, random_edges(5))
    if name in ("sage max", "spectral", "cheb computed"):
        with pytest.raises(ew.InputError, match="edge weights"):
            layer(x, edges.with_weight(weight))
    else:
        assert torch.autograd.gradcheck(lambda w: layer(x, edges.with_weight(w)), weight, fast_mode=True)
    if "features" in name:
        features = edges.features.clone().requires_grad_()
        assert torch.autograd.gradcheck(lambda e: layer(x, edges.with_features(e)), features, fast_mode=True)
        with pytest.raises(ew.InputError, match="expected 2 edge features, got 0"):
            layer(x, random_edges(5))


def test_renumbering_the_nodes_renumbers_the_output(name):
    layer, edges, x = make(name), usable(name, random_edges(12, weighted=True)), normal(12, 3)
    new = normal(12).argsort()
    renumbered = ew.Edges.from_pairs(
        new[edges.src], new[edges.dst], 12, edges.weight, features=edges.features, kind=edges.kind
    )
    assert_close(layer(x[new.argsort()], renumbered)[new], layer(x, edges))


def test_a_batch_equals_its_graphs_one_by_one(name):
    layer = make(name)
    graphs = [ew.Graph(usable(name, random_edges(n, seed=n)), normal(n, 3, seed=n)) for n in (0, 4, 1, 7, 0)]
    joined = ew.batch(graphs)
    together = layer(joined.x, joined.edges)
    if name == "spectral":
        with pytest.raises(ew.InputError, match="only on the graph that it was fitted on"):
            layer(graphs[1].x, graphs[1].edges)
    else:
        assert_close(together, torch.cat([layer(g.x, g.edges) for g in graphs]))


def test_blocks_give_the_whole_graphs_rows(name):
    layer, edges, x = make(name), usable(name, random_edges(30, weighted=True)), normal(30, 3)
    wanted = torch.tensor([7, 2, 19])
    nodes, (block,) = ew.sampling.receptive_field(edges, wanted, 1)
    if layer.hops is None:
        with pytest.raises(ew.InputError, match="Give it a whole graph"):
            layer(x[nodes], block)
        nodes, block, wanted = slice(None), edges, slice(None)
    assert_close(layer(x[nodes], block), layer(x, edges)[wanted])
    if name != "mine":
        assert_close(layer(as_features(x[nodes].to_sparse()), block), layer(x, edges)[wanted])


def test_remembers_nothing_of_an_earlier_graph(name):
    layer, x = make(name), normal(3, 3)
    fresh, triangle = copy.deepcopy(layer), usable(name, undirected([(0, 1), (1, 2), (2, 0)], 3))
    with torch.inference_mode():
        if name != "spectral":
            layer(x, usable(name, undirected([(0, 1), (1, 2)], 3)))
        layer(x, triangle)
    out = layer(x, triangle)
    out.sum().backward()
    assert torch.equal(out, fresh(x, triangle))


def test_self_loops_as_pairs_or_as_a_matrix_are_the_same(name):
    layer, x = make(name), normal(3, 3)
    pairs = ew.Edges.from_pairs([0, 0, 1, 2], [0, 1, 2, 2], 3, [2.0, 1.0, 1.0, 0.5])
    assert_close(layer(x, usable(name, ew.Edges.from_matrix(dense(pairs)))), layer(x, usable(name, pairs)))


def test_the_tuned_kernels_match_plain_torch_on_a_larger_graph(name):
    layer, x = make(name, 16, 16).float(), normal(700, 16, dtype=torch.float32).requires_grad_()
    if name == "recurrent":
        layer.solver = dataclasses.replace(layer.solver, tolerance=1e-5)

    def results():
        out = layer(x, usable(name, random_edges(700, weighted=True)))
        inputs = [x, *layer.parameters()]
        return out, *torch.autograd.grad(out.square().mean(), inputs, materialize_grads=True)

    with ew.sparse.use_reference():
        expected = results()
    assert_close(results(), expected, rtol=1e-4, atol=1e-3)


def test_the_wrong_width_is_named(name):
    refusal = (RuntimeError, "shapes") if name == "mine" else (ew.InputError, "expected 3 features, got 5")
    with pytest.raises(refusal[0], match=refusal[1]):
        make(name)(normal(4, 5), usable(name, AWKWARD["path"]()))
