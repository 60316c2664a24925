"""A picture of what a learned filter does to each frequency."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

from torch import nn

from edgewise.drawing.figures import canvas, save
from edgewise.errors import InputError

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_CURVES = 8


def plot_response(model: nn.Module, path: str | Path | None = None) -> Figure:
    """A panel for each `Poly`, `Cheb` or `Spectral` layer in `model`: its gain against the eigenvalue."""
    filters: dict[str, Any] = {
        name: part for name, part in model.named_modules() if hasattr(part, "response")
    }
    if not filters:
        raise InputError("Only the poly, cheb and spectral models have a filter whose response can be drawn.")
    with canvas(4.5 * len(filters), 3.5) as figure:
        for k, layer in enumerate(filters.values(), 1):
            λ, gains = (t.float().cpu() for t in layer.response())
            axes = figure.add_subplot(1, len(filters), k)
            strongest = axes.plot(λ, gains[:, gains.norm(dim=0).argsort(descending=True)[:_CURVES]], lw=0.8)
            (overall,) = axes.plot(λ, gains.square().mean(1).sqrt(), color="black", lw=2)
            axes.legend([overall, strongest[0]], ["root mean square", "strongest channels"])
            axes.set(xlabel="Eigenvalue of the Laplacian", ylabel="Gain", title=f"{type(layer).__name__} {k}")
    if path is not None:
        save(figure, path)
    return figure
