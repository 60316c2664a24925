"""Two more things for a network to learn from: other nodes' labels, and its own sure predictions."""

import torch
from torch import Tensor

from edgewise.io.encoding.matrices import side_by_side
from edgewise.sparse.features import as_matrix, with_values


class LabelInputs:
    """Features with the known labels beside them (Wang et al., 2021).

    A training step hides the labels of the nodes that it scores, or the network would copy them.
    """

    HIDDEN = 0.35

    def __init__(self, x: Tensor, labels: Tensor, whole: Tensor) -> None:
        """`x` is some rows of `whole`, or all."""
        self.width, self.dense = x.shape[1], x.layout == torch.strided
        if not self.dense and len(values := whole.values()):
            labels = labels * (values.abs().sum() / len(whole)).clamp(max=1).cpu()  # as much as a row has
        self.x = side_by_side([x.cpu(), labels.cpu()], self.dense).to(x.device)

    def hiding(self, nodes: Tensor) -> Tensor:
        if self.dense:
            x = self.x.clone()
            x[:, self.width :].index_fill_(0, nodes, 0)
            return x
        pattern = as_matrix(self.x).pattern
        hidden = torch.zeros(pattern.n_dst, dtype=torch.bool, device=nodes.device).index_fill_(0, nodes, True)
        hidden = hidden.repeat_interleave(pattern.counts(), output_size=pattern.n_edges)
        hidden &= pattern.src >= self.width
        return with_values(self.x, pattern, self.x.values().masked_fill(hidden, 0))


class Consistency:
    """Pulls each node's prediction under dropout towards a sharpened mean of its earlier ones.

    This is temporal ensembling (Laine and Aila, 2017) with the sharpening of GRAND (Feng et al., 2020).
    """

    MEMORY, SHARPNESS, RAMP = 0.9, 3, 100

    def __init__(self, weight: float) -> None:
        self.weight, self.steps = weight, 0
        self.mean: Tensor | None = None

    def state_dict(self) -> dict[str, Tensor]:
        return {} if self.mean is None else {"mean": self.mean, "steps": torch.tensor(self.steps)}

    def load_state_dict(self, state: dict[str, Tensor]) -> None:
        self.mean, self.steps = state["mean"], int(state["steps"])

    def __call__(self, outputs: Tensor) -> Tensor:
        p = outputs.T.softmax(0)  # torch is several times faster along the long axis
        self.mean = p.detach() if self.mean is None else p.detach().lerp(self.mean, self.MEMORY)
        self.steps += 1
        sharp = self.mean**self.SHARPNESS
        gap = torch.nn.functional.mse_loss(p, sharp / sharp.sum(0), reduction="sum") / len(outputs)
        return gap * (self.weight * min(self.steps / self.RAMP, 1))
