import copy

import numpy as np
import pytest
import torch

import edgewise as ew
from edgewise.sparse.cpu.memory import AVX2
from edgewise.sparse.dispatch import use_reference


def case(layer, n, hidden, residual, weighted):
    torch.manual_seed(0)
    src, dst = np.random.default_rng(0).integers(n, size=(2, 3 * n))
    features = torch.randn(3 * n, 3) if layer == "gine" else None
    edges = ew.Edges.from_pairs(src, dst, n, torch.rand(3 * n) if weighted else None, features=features)
    options = {"edge_dim": 3, "encoder": 1} if layer == "gine" else {}
    net = ew.nn.GNN(layer, 5, hidden, 2, 2, 0.0, norm="batch", residual=residual, decoder=1, **options)
    with torch.no_grad():
        for parameter in net.parameters():
            parameter.add_(0.2 * torch.randn_like(parameter))
    return net, torch.randn(n, 5) + 1, edges


def results(net, x, edges):
    x = x.clone().requires_grad_()
    out = net(x, edges)
    out.sin().sum().backward()
    gradients = [p.grad for p in net.parameters()]
    return [out, x.grad, *gradients, *(each for each in net.buffers() if each.is_floating_point())]


@pytest.mark.parametrize(
    "shape",
    [
        ("gin", 200, 64, "identity", False),
        ("gin", 7, 50, "none", True),
        ("gin", 97, 128, "linear", False),
        ("gine", 300, 64, "identity", True),
    ],
)
def test_a_fused_stack_equals_the_plain_one_in_float64(shape):
    net, x, edges = case(*shape)
    fused = copy.deepcopy(net)
    assert ("Perceptron" in type(fused.embed(x, edges).grad_fn).__name__) == AVX2
    ours = results(copy.deepcopy(net), x, edges)
    for got, expected in zip(ours, results(net.double(), x.double(), edges), strict=True):
        scale = max(float(expected.detach().abs().max()), 1)
        torch.testing.assert_close(got.double(), expected, rtol=0, atol=3e-4 * scale)


def test_the_bits_do_not_depend_on_the_thread_count():
    net, x, edges = case("gin", 4000, 64, "identity", False)
    before, found = torch.get_num_threads(), []
    try:
        for threads in 1, 2:
            torch.set_num_threads(threads)
            fused = copy.deepcopy(net)
            rows = fused.embed(x, edges)
            rows.backward(torch.ones_like(rows))
            found.append([rows, fused.layers[0].first.weight.grad, fused.layers[1].second.weight.grad])
    finally:
        torch.set_num_threads(before)
    assert all(map(torch.equal, *found))


def test_a_fused_stack_goes_backward_twice_and_has_second_derivatives():
    net, x, edges = case("gin", 50, 64, "identity", False)

    def derivatives(net, x):
        loss = net(x.requires_grad_(), edges).sin().sum()
        once, twice = (torch.autograd.grad(loss, x, retain_graph=True)[0] for _ in range(2))
        assert not twice.requires_grad
        (first,) = torch.autograd.grad(loss, x, create_graph=True)
        return once, twice, torch.autograd.grad(first.square().sum(), net.layers[0].first.weight)[0]

    for got, expected in zip(derivatives(net, x.clone()), derivatives(net.double(), x.double()), strict=True):
        torch.testing.assert_close(got.double(), expected, rtol=0, atol=1e-3 * float(expected.abs().max()))


def test_a_frozen_norm_and_a_hook_are_respected():
    (net, x, edges), seen = case("gin", 50, 64, "none", False), []
    frozen = net.stages[0].norm.eval()
    net.layers[1].register_forward_hook(lambda *given: seen.append(given[-1].shape))
    net(x, edges)
    assert not frozen.running_mean.any()
    assert seen == [(50, 64)]


EDITS = {
    "layer": lambda stage: setattr(stage, "layer", ew.nn.GCN(64, 64)),
    "activation": lambda stage: setattr(stage, "activation", torch.nn.Tanh()),
    "no relu": lambda stage: setattr(stage, "relu", False),
    "epsilon": lambda stage: setattr(stage.layer, "epsilon", torch.nn.Parameter(torch.tensor(0.0))),
    "no bias": lambda stage: setattr(stage.layer.second, "bias", None),
    "forward": lambda stage: setattr(stage.layer.second, "forward", torch.tanh),
    "hooked skip": lambda stage: stage.skip.register_forward_hook(lambda *given: 2 * given[-1]),
    "no statistics": torch.func.replace_all_batch_norm_modules_,
    "no momentum": lambda stage: setattr(stage.norm, "momentum", None),
}


@pytest.mark.parametrize("edit", EDITS)
def test_an_edit_after_the_stack_is_made_has_its_effect(edit):
    net, x, edges = case("gin", 50, 64, "linear", False)
    EDITS[edit](net.stages[1])
    ours = results(copy.deepcopy(net), x, edges)
    with use_reference():
        torch.testing.assert_close(ours, results(net, x, edges), rtol=1e-3, atol=1e-3)


def test_a_hook_on_every_module_sees_the_norms():
    (net, x, edges), seen = case("gin", 50, 64, "none", False), []
    with torch.nn.modules.module.register_module_forward_hook(lambda module, *_: seen.append(module)):
        net(x, edges)
    assert net.stages[0].norm in seen


def test_a_norm_without_momentum_averages_all_its_batches():
    norm, batches = case("gin", 50, 64, "none", False)[0].stages[0].norm, torch.randn(3, 10, 64)
    torch.optim.swa_utils.update_bn(batches, norm)
    torch.testing.assert_close(norm.running_mean, batches.mean((0, 1)))
