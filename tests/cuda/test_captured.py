"""CUDA graphs, without a task around them."""

import copy

import pytest
import torch
from torch.testing import assert_close

import edgewise as ew
from edgewise.sparse.cuda.replay import REHEARSALS, Replay
from graphs import normal, random_edges


def end_another_recording(x):
    """As when a search drops one of its candidates."""
    other = Replay(torch.device("cuda"))
    for _ in range(REHEARSALS + 1):
        other(lambda: x.T @ x)
    del other
    torch.cuda.empty_cache()


def trained(net, replay):
    """Each epoch's loss, and the weights and batch statistics at the end."""
    x, edges = normal(20, 3, dtype=torch.float32).to("cuda"), random_edges(20).to("cuda")
    weights, history = list(net.to("cuda").parameters()), []

    def losses():
        yield net(x, edges).sub(1).square().mean()

    for epoch in range(6):
        if replay and epoch == 5:
            end_another_recording(x)
        torch.manual_seed(epoch)
        (loss,) = replay.losses(losses, weights) if replay else losses()
        net.zero_grad()
        loss.backward()
        with torch.no_grad():
            for weight in weights:
                weight -= 0.1 * weight.grad
        history.append(loss.detach())
    return [each.cpu() for each in (*history, *net.state_dict().values())]


@pytest.mark.parametrize(
    ("name", "options", "recorded"), [("gat", {"norm": "batch"}, True), ("gcn", {"edge_dropout": 0.3}, False)]
)
def test_a_replayed_training_is_the_plain_one_and_what_waits_is_not_recorded(
    switches, name, options, recorded
):
    torch.manual_seed(0)
    net, replay = ew.nn.GNN(name, 3, 16, 2, **options), Replay(torch.device("cuda"))
    assert_close(trained(copy.deepcopy(net), replay), trained(net, None), rtol=1e-4, atol=1e-5)
    assert (replay.graph is not None) == recorded
