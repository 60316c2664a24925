import torch

import edgewise as ew
from edgewise.nn import Linear
from edgewise.nn.temporal_fused import embedded, gru, shares, sum_beside


def test_the_fused_steps_have_the_values_and_gradients_of_their_equations():
    """The widths fill no whole vector, and the rows no whole block. Each part is large enough to be fused."""
    torch.manual_seed(0)
    nodes, windows, width = 23, 91, 61
    A = torch.rand(nodes, nodes) * (torch.rand(nodes, nodes) < 0.3)
    edges, first = ew.Edges.from_matrix(A), Linear(6, width, bias=False)
    x, context = torch.randn(2 * nodes * windows, 3), torch.randn(nodes * windows, 5)
    gaps, V, z = 1.0 * (x > 1), *(torch.randn(rows, width, requires_grad=True) for rows in (5, nodes))
    w = edges.weight.index_fill(0, torch.arange(0, len(edges), 5), 0).requires_grad_()
    directions = [torch.randn(len(rows), width) for rows in (x, x, context)]

    def fused():
        h, c = embedded((x, gaps, context), first.weight, V, z)
        sums, rest = sum_beside(h, edges.reweighted(w))
        assert "Embedded" in h.grad_fn.name()
        assert "SumBeside" in sums.grad_fn.name()
        return sums, rest, c

    def plain():
        c = context @ V + z.repeat_interleave(windows, 0)
        h = (torch.cat([x, gaps], 1) @ first.weight + c.repeat_interleave(2, 0)).relu()
        matrix = torch.zeros_like(A).index_put((edges.dst, edges.src), w)
        return (matrix @ h.view(nodes, -1)).view(h.shape), h, c

    def results(equation):
        outs = equation()
        return *outs, *torch.autograd.grad(outs, [V, z, w, first.weight], directions)

    for ours, expected in zip(results(fused), results(plain), strict=True):
        torch.testing.assert_close(ours, expected, rtol=0, atol=1e-5 * float(expected.detach().abs().max()))


def test_the_fused_recurrent_step_has_torchs_values_and_first_and_second_derivatives():
    torch.manual_seed(0)
    cell, rows = torch.nn.GRUCell(61, 61), 2093
    x, state = (scale * torch.randn(rows, 61, requires_grad=True) for scale in (10, 1))
    inputs, direction = [x, state, *cell.parameters()], torch.randn(rows, 61)

    def results(out):
        first = torch.autograd.grad(out, inputs, direction, retain_graph=True)
        (slope,) = torch.autograd.grad(out, x, direction, create_graph=True)
        return out, *first, *torch.autograd.grad(slope.square().sum(), state)

    for ours, expected in zip(results(gru(cell, x, state)), results(cell(x, state)), strict=True):
        torch.testing.assert_close(ours, expected, rtol=0, atol=1e-5 * float(expected.detach().abs().max()))


def test_the_fused_shares_are_a_weighted_softmax_even_where_weights_are_zero():
    torch.manual_seed(0)
    A = torch.rand(30, 30) * (torch.rand(30, 30) < 0.8)
    A[3] = 0
    dst, src = (torch.rand(30, 30) < 0.5).nonzero().T
    edges = ew.Edges.from_pairs(src, dst, 30, A[dst, src])
    keys, z = (torch.randn(30, width, requires_grad=True) for width in (32, 16))
    powers = edges.weight[:, None] * (keys.view(30, 2, 16)[src] * z[dst, None]).sum(2).exp()
    expected = (powers / torch.zeros(30, 2).index_add(0, dst, powers)[dst].clamp(min=1e-12)).T
    ours, direction = shares(edges, keys, z), torch.randn(2, len(src))
    assert "Shares" in ours[0].grad_fn.name()
    results = (
        (out, *torch.autograd.grad(out, (keys, z), direction)) for out in (torch.stack(ours), expected)
    )
    torch.testing.assert_close(*results, rtol=1e-4, atol=1e-5)
