"""When a stage of GIN or GINE, batch normalisation and ReLU can train as one fused operation."""

from typing import Any

import torch
from torch import Tensor

from edgewise.nn.gin import GIN
from edgewise.nn.gine import GINE
from edgewise.nn.hooks import watched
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
    """A stage's rows in training, before their dropout, if the kernels compute just what its modules would.

    That is asked at each call, since users edit a stack after it is made.
    """
    if not is_normalised_gin(stage) or stage.activation is not None:
        return None
    layer, skip = stage.layer, stage.skip
    first, second = maps = (layer.first, layer.norm), (layer.second, stage.norm)
    if not (_as_made(*first) and _as_made(*second)) or watched(layer, skip, *first, *second):
        return None
    weight, (hidden, out_dim) = first[0].weight, second[0].weight.shape
    if not (_suits(x, edges, weight) and weight.shape[1] == hidden):
        return None
    if not backend(x).fuses_perceptron(x.shape[1], hidden, out_dim):
        return None
    onto = skip(x) if skip is not None else x if stage.residual else None
    if onto is not None and onto.shape[1] != out_dim:
        return None
    if isinstance(layer, GINE):
        return perceptron(None, edges.rectified_sum(x, layer.edge, onto=x), onto, *maps)
    return perceptron(edges.plus_identity().matrix.cast(x.dtype), x, onto, *maps)


def _as_made(linear: Any, norm: Any) -> bool:
    """Whether nobody has frozen or replaced these modules or their parts, which the kernels trust."""
    if not (type(linear) is Linear and type(norm) is BatchNorm and norm.training and norm.is_moving):
        return False
    weight, scale = linear.weight, norm.weight
    whole = scale is not None and linear.bias is not None and norm.bias is not None
    return whole and scale.shape[0] == weight.shape[1] and scale.dtype == weight.dtype == torch.float32


def _suits(x: Tensor, edges: Edges, weight: Tensor) -> bool:
    dense = isinstance(x, Tensor) and x.layout == torch.strided and x.dtype == weight.dtype
    if not (dense and backend(x).FUSED and x.device == edges.device and not torch.is_autocast_enabled("cpu")):
        return False
    square = edges.n_src == edges.n_dst > 1
    return square and x.shape == (edges.n_dst, weight.shape[0]) and edges.memo is not None
