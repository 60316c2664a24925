import torch

import edgewise as ew
from edgewise.nn import Linear, dropout
from edgewise.nn.temporal_fused import StepInput, dense, sum_beside


def test_the_fused_steps_have_the_values_and_gradients_of_their_equations():
    """The widths fill no whole vector, and the rows no whole block. Each part is large enough to be fused."""
    torch.manual_seed(0)
    nodes, windows, width = 23, 91, 61
    A = torch.rand(nodes, nodes) * (torch.rand(nodes, nodes) < 0.3)
    edges, first = ew.Edges.from_matrix(A), StepInput(3, width)
    second, third = Linear(2 * width, width), Linear(width, width)
    x, c = torch.randn(2 * nodes * windows, 3), torch.randn(nodes * windows, width, requires_grad=True)
    w, direction = edges.weight.requires_grad_(), torch.randn(c.shape)

    def fused():
        h = dense(second, first.embedded(x, c).view(len(c), -1), relu=True, p=0.25)
        sums, h = sum_beside(h, edges.reweighted(w))
        return dense(third, sums, onto=h)

    def plain():
        h = (x @ first.weight + c.repeat_interleave(2, 0)).relu().view(len(c), -1)
        h = (h @ second.weight + second.bias).relu() * dropout(torch.ones_like(c), 0.25)
        matrix = torch.zeros_like(A).index_put((edges.dst, edges.src), w)
        return h + (matrix @ h.view(nodes, -1)).view(h.shape) @ third.weight + third.bias

    def results(equation):
        torch.manual_seed(1)
        out, inputs = equation(), [c, w, first.weight, *second.parameters(), *third.parameters()]
        return out, *torch.autograd.grad(out, inputs, direction)

    assert "DenseLayer" in fused().grad_fn.name() or not torch.backends.cpu.get_cpu_capability().startswith(
        "AVX"
    )
    for ours, expected in zip(results(fused), results(plain), strict=True):
        torch.testing.assert_close(ours, expected, rtol=0, atol=1e-5 * float(expected.detach().abs().max()))
