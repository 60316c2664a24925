"""Each claim of docs/equivalences.md."""

import itertools

import numpy as np
import pytest
import torch
from torch.testing import assert_close

import edgewise as ew
from edgewise.graph import spectrum, wl_classes
from graphs import normal, random_edges, undirected


def test_a_relation_for_each_pixel_offset_is_a_convolution():
    height, width = 5, 6
    offsets = [step for step in itertools.product((-1, 0, 1), repeat=2) if step != (0, 0)]
    src, dst, kind = np.transpose(
        [
            ((row + down) * width + column + right, row * width + column, r)
            for r, (down, right) in enumerate(offsets)
            for row, column in itertools.product(range(height), range(width))
            if 0 <= row + down < height and 0 <= column + right < width
        ]
    )
    conv, layer = torch.nn.Conv2d(3, 4, 3, padding=1).double(), ew.nn.RGCN(3, 4, 8, "sum").double()
    layer.own.bias.data = conv.bias.data
    for W, (down, right) in zip([*layer.relations, layer.own], [*offsets, (0, 0)], strict=True):
        W.weight.data = conv.weight.data[:, :, 1 + down, 1 + right].T
    image, grid = normal(3, height, width), ew.Edges.from_pairs(src, dst, height * width, kind=kind)
    assert_close(layer(image.flatten(1).T, grid), conv(image).flatten(1).T)


def test_attention_on_a_complete_graph_is_multihead_attention():
    ours = ew.nn.Transformer(4, 4, heads=2, own=False).double()
    theirs, x = torch.nn.MultiheadAttention(4, 2).double(), normal(7, 4)
    theirs.in_proj_bias.data = normal(12, seed=2)
    maps = ours.query, ours.key, ours.value
    for linear, weight in zip(maps, theirs.in_proj_weight.data.chunk(3), strict=True):
        linear.weight.data = weight.T
    ours.query.bias.data, _, ours.value.bias.data = theirs.in_proj_bias.data.chunk(3)
    complete = ew.Edges.from_matrix(torch.ones(7, 7))
    out, weights = theirs(x, x, x, average_attn_weights=False)
    assert_close(theirs.out_proj(ours(x, complete)), out)
    assert_close(ours.attention(x, complete)[1].T.view(2, 7, 7), weights)


@pytest.mark.parametrize("lambda_max", [2.0, None])
def test_a_chebyshev_filter_is_the_same_filter_in_the_eigenbasis(lambda_max):
    pairs = random_edges(20, m=40)
    edges, x = undirected(torch.stack([pairs.src, pairs.dst], 1).tolist(), 20), normal(20, 3)
    layer, basis = ew.nn.Cheb(3, 4, order=5, lambda_max=lambda_max).double(), spectrum(edges)
    angle = (2 * basis.values / (lambda_max or basis.values[-1]) - 1).clamp(-1, 1).arccos()
    gains = torch.einsum("lk,kio->lio", (angle[:, None] * torch.arange(6)).cos(), layer.weight)
    assert_close(layer(x, edges), basis.inverse(torch.einsum("li,lio->lo", basis.transform(x), gains)))


def gin_classes(collection):
    """A number for each graph, the same where an untrained GIN gives the same row within rounding."""
    torch.manual_seed(0)
    net = ew.nn.GNN("gin", 1, 16, 16, layers=6, activation="tanh").double().eval()
    for name, parameter in net.named_parameters():
        torch.nn.init.normal_(parameter, std=1 if "bias" in name else 0.15)
    with torch.no_grad():
        nodes = net(torch.ones(collection.n_nodes, 1).double(), collection.edges)
        rows = ew.nn.Readout("sum")(nodes, collection.edges)
    order = rows[:, 0].argsort()
    return (rows[order].diff(dim=0, prepend=rows[order[:1]]).abs().amax(1) > 1e-12).cumsum(0)[order.argsort()]


def test_gin_separates_exactly_the_graphs_of_graph8c_that_wl_does(data):
    collection = ew.read(data / "expressivity/graph8c")
    gin, wl = gin_classes(collection).tolist(), wl_classes(collection).tolist()
    assert len(set(gin)) == len(set(wl)) == len(set(zip(gin, wl, strict=True)))
    sizes = np.bincount(wl)
    assert (sizes * (sizes - 1) // 2).sum() == 312  # Balcilar et al., 2021


def test_gin_separates_no_pair_of_sr25(data):
    collection = ew.read(data / "expressivity/sr25")
    assert gin_classes(collection).tolist() == wl_classes(collection).tolist() == [0] * 15
