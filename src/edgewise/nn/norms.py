import torch
from torch import Tensor, nn
from torch.nn.functional import batch_norm

from edgewise.sparse.gradients import narrowed, widened
from edgewise.sparse.pointwise import standardize, worth_fusing


class BatchNorm(nn.BatchNorm1d):
    """Batch normalisation (Ioffe and Szegedy, 2015). A lone row takes the running statistics."""

    running_mean: Tensor
    running_var: Tensor
    momentum: float

    def __init__(self, dim: int) -> None:
        super().__init__(dim)

    @property
    def is_moving(self) -> bool:
        """Whether it keeps moving averages, as made. Tools such as torch's `update_bn` change that."""
        return self.momentum is not None and self.track_running_stats

    def forward(self, x: Tensor) -> Tensor:
        n, wide = len(x), widened(x).to(self.weight.dtype)
        learns = self.training and n > 1
        if learns and not self.is_moving:
            return narrowed(super().forward(wide), x)
        if not (learns and x.shape[1:] == self.weight.shape and worth_fusing(wide, self.weight)):
            state = self.running_mean, self.running_var, self.weight, self.bias
            return narrowed(batch_norm(wide, *state, learns, self.momentum or 0.0, self.eps), x)
        out, mean, variance = standardize(wide, self.weight, self.bias, self.eps)
        with torch.no_grad():
            self.running_mean.lerp_(mean, self.momentum)
            self.running_var.lerp_(variance * (n / (n - 1)), self.momentum)
        return narrowed(out, x)
