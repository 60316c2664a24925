"""The update rules, with a weight decay for each part of a network."""

from typing import Any

import torch
from torch import nn
from torch.optim.adam import adam

from edgewise.nn import GNN
from edgewise.settings import Settings

_USUAL: dict[str, Any] = {"beta1": 0.9, "beta2": 0.999, "eps": 1e-8, "amsgrad": False, "maximize": False}


class FusedAdam:
    """torch's fused Adam without its `Optimizer` class, whose import of the compiler takes a second."""

    def __init__(self, groups: list[dict[str, Any]], lr: float, decoupled: bool) -> None:
        self.param_groups: list[dict[str, Any]] = [group | {"lr": lr} for group in groups]
        self.decoupled = decoupled
        self.state = {
            p: {
                "mean": torch.zeros_like(p),
                "square": torch.zeros_like(p),
                "step": torch.zeros((), device=p.device),
            }
            for group in groups
            for p in group["params"]
        }

    @torch.no_grad()
    def step(self) -> None:
        for group in self.param_groups:
            if used := [p for p in group["params"] if p.grad is not None]:
                means, squares, steps = ([self.state[p][k] for p in used] for k in ("mean", "square", "step"))
                adam(
                    *(used, [p.grad for p in used], means, squares, [], steps),
                    **_USUAL,
                    lr=group["lr"],
                    weight_decay=group["weight_decay"],
                    decoupled_weight_decay=self.decoupled,
                    fused=True,
                )


def optimizer(net: nn.Module, settings: Settings) -> Any:
    """An object with `step()`, `param_groups`, and a `state` of named tensors for each parameter."""
    decays = dict.fromkeys(net.parameters(), settings.weight_decay or 0.0)
    for stack in (module for module in net.modules() if isinstance(module, GNN)):
        for decay, layers in (settings.layer_decay, stack.layers), (settings.first_decay, stack.layers[:1]):
            decays |= {p: decay for layer in layers for p in layer.parameters() if decay is not None}
    groups: list[dict[str, Any]] = [
        {"params": [p for p in decays if decays[p] == decay], "weight_decay": decay}
        for decay in dict.fromkeys(decays.values())
    ]
    lr: Any = settings.lr
    if settings.optimizer == "sgd":
        return torch.optim.SGD(groups, lr, momentum=0.9)
    if settings.optimizer == "rmsprop":
        return torch.optim.RMSprop(groups, lr)
    return FusedAdam(groups, lr, decoupled=settings.optimizer == "adamw")
