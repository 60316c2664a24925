"""An embedding in two dimensions, by t-SNE."""

import os
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl
import polars.selectors as cs

from edgewise.drawing.figures import canvas, check_picture, color_key, save
from edgewise.drawing.projection import tsne
from edgewise.drawing.style import BLUE, GREY, palette, short
from edgewise.errors import unknown
from edgewise.graph import Graph
from edgewise.io.encoding import Target, known
from edgewise.io.tables import names
from edgewise.io.tables.kinds import labels as as_text
from edgewise.wording import count

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_POINTS, MOST_NAMES = 3000, 80


def draw_model(model: Any, graph: Graph, path: str | os.PathLike[str], color: str | None = None) -> None:
    """Draw any model's `embed` of a graph, coloured by a column: by default its target or the data's own."""
    check_picture(path)
    table = graph.table("graph" if model.task == "graph" else "node")
    own = getattr(model, "target", None) or graph.target
    wanted = color or (own if isinstance(own, str) else next(iter(own), ""))
    if (name := names.find(wanted, table.columns) if wanted else None) is None and color:
        raise unknown("column", color, table.columns)
    save(chart(model.embed(graph), table[name] if name else None, graph.name), path)


def chart(embedding: pl.DataFrame, labels: pl.Series | None, name: str, most: int = MOST_POINTS) -> "Figure":
    """The figure of at most so many of the rows, whose first column names them."""
    rows = embedding.select(cs.matches(r"^embedding_\d+$")).to_numpy()
    placed = np.flatnonzero(np.isfinite(rows).all(1))
    shown = np.random.default_rng(0).permutation(placed)[:most]
    x, y = tsne(rows[shown]).T
    with canvas(9, 7) as figure:
        axes: Any = figure.subplots()
        style = {"s": np.clip(20_000 / max(len(shown), 1), 8, 60), "linewidths": 0, "alpha": 0.85}
        if labels is None or not known(labels)[shown].any():
            axes.scatter(x, y, color=BLUE, **style)
        else:
            _coloured(axes, x, y, labels.gather(shown), style)
        if len(shown) <= MOST_NAMES:
            for text, *place in zip(embedding.to_series().gather(shown), x, y, strict=True):
                axes.annotate(short(text, 20), place, (5, 3), textcoords="offset points", size=7, color="0.3")
        some = f"{len(shown):,} of " * (len(shown) < len(rows))
        axes.set_title(
            f"{short(name, 50)}: {some}{len(rows):,} rows of {count(rows.shape[1], 'number')}, by t-SNE"
        )
        axes.set_aspect("equal", "datalim")
        axes.set_axis_off()
    return figure


def _coloured(axes: Any, x: np.ndarray, y: np.ndarray, labels: pl.Series, style: dict[str, Any]) -> None:
    if Target.kind_of(labels) == "number":
        filled, values = known(labels), labels.cast(pl.Float64).to_numpy()
        low, high = np.quantile(values[filled], [0.02, 0.98])
        axes.scatter(x[~filled], y[~filled], color=GREY, **style)
        points = axes.scatter(x[filled], y[filled], c=values[filled], vmin=low, vmax=high, **style)
        axes.figure.colorbar(points, label=short(labels.name, 60), shrink=0.6)
        return
    texts = as_text(labels.list.first() if labels.dtype == pl.List else labels)
    colors = palette(texts)
    named = texts.is_in(list(colors)).fill_null(False).to_numpy()
    axes.scatter(x[~named], y[~named], color=GREY, **style)
    axes.scatter(x[named], y[named], color=[colors[text] for text in texts.filter(named)], **style)
    rest = {} if named.all() else {"other or blank": GREY}
    color_key(axes.figure, colors | rest, loc="outside right upper", title=short(labels.name))
