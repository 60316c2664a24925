import pytest
import torch

import edgewise as ew
from edgewise.tasks.loop import Check, Randomness, Training
from edgewise.tasks.optimizers import optimizer


class Scripted:
    """A lesson whose validation scores are given, and which notes the weight at each."""

    def __init__(self, scores):
        self.net, self.scores, self.weights = torch.nn.Linear(1, 1), iter(scores), []

    def losses(self):
        yield self.net(torch.rand(4, 1)).square().mean()

    def validate(self):
        self.weights.append(self.net.weight.item())
        return Check(next(self.scores), 1.0)


def test_training_stops_after_its_patience_and_keeps_the_best_epoch():
    lesson = Scripted([1, 3, 2, 3, 2, 9])
    training = Training(lesson.net, lesson, ew.Settings(lr=0.1, epochs=50, patience=3), Randomness(0))
    while not training.finished:
        training.step()
    assert (len(training.history), training.best_epoch) == (5, 2)
    assert training.result().weight.item() == lesson.weights[1]


def test_a_stream_is_apart_from_the_callers():
    def draws(interrupt):
        stream, drawn = Randomness(7), []
        for _ in range(3):
            with stream():
                drawn.append(torch.rand(()).item())
            torch.rand(interrupt)
        return drawn

    before = torch.get_rng_state()
    assert len(set(draws(0))) == 3
    assert torch.equal(torch.get_rng_state(), before)
    assert draws(0) == draws(5)


@pytest.mark.parametrize(("name", "theirs"), [("adam", torch.optim.Adam), ("adamw", torch.optim.AdamW)])
def test_adam_matches_torchs_with_decay_on_the_first_layer_alone(name, theirs):
    def trained(make):
        torch.manual_seed(0)
        net = ew.nn.GNN("mlp", 3, 4, 2, dropout=0)
        rule = make(net)
        for _ in range(5):
            net.zero_grad()
            net(torch.randn(6, 3), ew.Edges.from_pairs([], [], 6)).square().sum().backward()
            rule.step()
        return list(net.parameters())

    def by_torch(net):
        groups = [
            {"params": layer.parameters(), "weight_decay": d}
            for layer, d in zip(net.layers, (5, 0), strict=True)
        ]
        return theirs(groups, 0.1)

    settings = ew.Settings(optimizer=name, lr=0.1, first_decay=5)
    torch.testing.assert_close(trained(lambda net: optimizer(net, settings)), trained(by_torch))
