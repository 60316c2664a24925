"""Fused steps skip the calls of some modules, which is right only while nobody waits for those calls."""

from torch import nn
from torch.nn.modules.module import _has_any_global_hook


def watched(*modules: nn.Module | None) -> bool:
    """Whether any of these modules has a hook, or a `forward` of its own."""
    for each in modules:
        if each is not None and (
            each._forward_hooks
            or each._forward_pre_hooks
            or each._backward_hooks
            or each._backward_pre_hooks
            or "forward" in vars(each)
        ):
            return True
    return bool(_has_any_global_hook())
