from collections.abc import Sequence
from functools import reduce

import torch
from torch import Tensor, nn

from edgewise.errors import unknown
from edgewise.nn.linear import Linear
from edgewise.sparse.pointwise import concatenate

JUMPS = ("concatenate", "max", "lstm")


class Jumping(nn.Module):
    """Jumping knowledge (Xu et al., 2018): each node combines the outputs `h_1 … h_L` of all the layers.

        concatenate:  [h_1, …, h_L]
        max:          max_l h_l
        lstm:         Σ_l softmax_l(aᵀ BiLSTM(h_1 … h_L)_l) h_l

    `dim` is the width of each, and `out_dim` that of the result.
    """

    def __init__(self, how: str, dim: int, layers: int) -> None:
        super().__init__()
        if how not in JUMPS:
            raise unknown("jumping", how, JUMPS)
        self.how, self.out_dim = how, dim * layers if how == "concatenate" else dim
        if how == "lstm":
            half = max(dim // 2, 1)
            self.lstm, self.score = nn.LSTM(dim, half, bidirectional=True), Linear(2 * half, 1, bias=False)

    def forward(self, outputs: Sequence[Tensor]) -> Tensor:
        if self.how == "concatenate":
            return concatenate(outputs, 1)
        if self.how == "max":
            return reduce(torch.maximum, outputs)
        h = torch.stack(list(outputs))
        with torch.autocast(h.device.type, enabled=False):  # many processors have no LSTM in half precision
            # cuDNN has no gradients in eval mode, and explanations need them.
            read = self.lstm.train(torch.is_grad_enabled())(h.to(self.score.weight.dtype))[0]
        return (self.score(read.flatten(0, 1)).view(*h.shape[:2], 1).softmax(0) * h).sum(0)
