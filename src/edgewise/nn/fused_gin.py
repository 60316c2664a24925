"""When a stage of GIN or GINE, batch normalisation and ReLU can train as one fused operation."""

from typing import Any

import torch
from torch import Tensor

from edgewise.nn.gin import GIN
from edgewise.nn.gine import GINE
from edgewise.nn.linear import Linear
from edgewise.nn.norms import BatchNorm
from edgewise.sparse import Edges
from edgewise.sparse.dispatch import backend
from edgewise.sparse.perceptron import perceptron


def is_normalised_gin(stage: Any) -> bool:
    layer = stage.layer
    plain = type(layer) in (GIN, GINE) and not isinstance(layer.epsilon, Tensor) and not layer.epsilon
    return plain and layer.norm is not None and isinstance(stage.norm, BatchNorm) and stage.relu


def fused(stage: Any, x: Tensor, edges: Any) -> Tensor | None:
    """The rows of a stage that `is_normalised_gin` before their dropout, unless the kernels do not suit."""
    layer = stage.layer
    first, second = maps = (layer.first, layer.norm), (layer.second, stage.norm)
    if not (_as_made(*first) and _as_made(*second) and _unhooked(layer)) or layer.epsilon:
        return None
    if not (
        _suits(x, edges, first[0].weight) and backend(x).fuses_perceptron(x.shape[1], *second[0].weight.shape)
    ):
        return None
    onto = stage.skip(x) if stage.skip is not None else x if stage.residual else None
    if isinstance(layer, GINE):
        return perceptron(None, edges.rectified_sum(x, layer.edge, onto=x), onto, *maps)
    return perceptron(edges.plus_identity().matrix.cast(x.dtype), x, onto, *maps)


def _as_made(linear: Any, norm: Any) -> bool:
    """Whether nobody has frozen or replaced these modules, or waits for them to be called."""
    known = type(linear) is Linear and type(norm) is BatchNorm
    return known and norm.training and _unhooked(linear) and _unhooked(norm)


def _unhooked(module: Any) -> bool:
    forwards = module._forward_hooks or module._forward_pre_hooks
    return not (forwards or module._backward_hooks or module._backward_pre_hooks)


def _suits(x: Tensor, edges: Edges, weight: Tensor) -> bool:
    dense = isinstance(x, Tensor) and x.layout == torch.strided and x.dtype == weight.dtype == torch.float32
    if not (dense and backend(x).FUSED and x.device == edges.device and not torch.is_autocast_enabled("cpu")):
        return False
    square = edges.n_src == edges.n_dst > 1
    return square and x.shape == (edges.n_dst, weight.shape[0]) and edges.memo is not None
