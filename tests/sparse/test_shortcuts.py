import copy
import pickle

import numpy as np
import pytest
import torch
from torch.testing import assert_close

import edgewise as ew
from edgewise.sparse.cpu import gated
from edgewise.sparse.gathered import Gathered, is_deferred
from edgewise.sparse.linear import linear
from graphs import normal, random_edges

TABLE, ROWS = normal(30, 4, dtype=torch.float32), torch.arange(20).flip(0) + 3
EDGES = random_edges(20, 5, weighted=True, dtype=torch.float32)


@pytest.mark.parametrize(
    "read",
    [
        lambda x: x * 1,
        lambda x: torch.cat([x[:3], x[3:]]),
        lambda x: x.double(),
        lambda x: x.numpy(),
        lambda x: x.tolist(),
        lambda x: pickle.loads(pickle.dumps(x)),
        lambda x: x.t_().T,
        lambda x: x.share_memory_(),
        np.asarray,
        np.from_dlpack,
        copy.deepcopy,
    ],
)
@pytest.mark.parametrize("inferring", [False, True])
def test_gathered_rows_read_as_a_plain_tensor(read, inferring):
    with torch.inference_mode(inferring):
        assert torch.equal(torch.as_tensor(read(Gathered(TABLE, ROWS))).float(), TABLE[ROWS])


def test_a_sum_reads_the_table_until_the_rows_are_changed():
    x, before = Gathered(TABLE, ROWS), TABLE.clone()
    assert_close(EDGES.sum(x), EDGES.sum(TABLE[ROWS]))
    assert is_deferred(x)
    x[:7] = 0
    x *= 2
    changed = TABLE[ROWS] * 2 * (torch.arange(20) >= 7)[:, None]
    assert_close(EDGES.sum(x), EDGES.sum(changed))
    assert torch.equal(EDGES.dst_rows(x), changed[:5])
    assert torch.equal(TABLE, before)


def test_gathered_rows_take_other_data_and_another_shape():
    x = Gathered(TABLE, ROWS)
    x.data = x.double() * 2
    assert_close(EDGES.sum(x), EDGES.sum(TABLE[ROWS].double() * 2))
    assert x.unsqueeze_(0).shape == (1, 20, 4)
    assert copy.deepcopy(x.requires_grad_()).requires_grad


def test_gathered_rows_are_never_read_from_a_changed_table_or_from_no_memory():
    table = TABLE.clone()
    x, copied = Gathered(table, ROWS), Gathered(table, ROWS)
    with pytest.raises(RuntimeError, match="data pointer"):
        torch.utils.dlpack.to_dlpack(x)
    copied.sum()
    table.zero_()
    assert torch.equal(copied, TABLE[ROWS])
    with pytest.raises(ew.InputError, match="was changed after"):
        EDGES.sum(x)


def test_gathered_rows_compile_in_one_graph():
    double = torch.compile(lambda x: x * 2, backend="eager", fullgraph=True)
    assert torch.equal(double(Gathered(TABLE, ROWS)), TABLE[ROWS] * 2)


@pytest.mark.parametrize("name", ["sage", "gat"])
def test_gathered_rows_take_a_gradient(name):
    layer, both = ew.nn.LAYERS[name](4, 2), [Gathered(TABLE, ROWS), TABLE[ROWS]]
    for x in both:
        layer(x.requires_grad_(), EDGES).square().sum().backward()
    assert_close(both[0].grad, both[1].grad)


def test_a_gradient_of_mostly_zeros_gives_the_same_weight_gradient():
    x, weight = normal(4133, 70), normal(70, 9, seed=2).requires_grad_()
    grad = normal(4133, 9, seed=3).sub(1).relu()
    assert gated.pays(x.numpy(), grad.numpy()) == gated.AVX2
    assert_close(torch.autograd.grad(linear(x, weight), weight, grad)[0], x.T @ grad)

    (first,) = torch.autograd.grad(linear(x.requires_grad_(), weight), weight, grad, create_graph=True)
    assert_close(torch.autograd.grad(first.square().sum(), x)[0], 2 * grad @ first.T)

    grad[[5, 4132, 70], [0, 1, 2]] = torch.tensor([torch.nan, torch.inf, -torch.inf]).double()
    assert_close(torch.autograd.grad(linear(x, weight), weight, grad)[0], x.T @ grad, equal_nan=True)
